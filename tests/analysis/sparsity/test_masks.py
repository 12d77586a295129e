"""The Fisher diagonal, the mask, its controls and the patch, each against the plain way."""

from dataclasses import replace
from random import Random
from threading import Thread

import pytest
import torch

from doxa.agent.models.mask_card import MaskCard, mask_card
from doxa.agent.models.masks import lesioned, save_mask
from doxa.agent.models.pool import shared_pool
from doxa.analysis.sparsity.compression import Compression, damage, methods
from doxa.analysis.sparsity.fisher import Ranking, Sample, diagonal_bytes, fisher_diagonal, layers_of, rankings
from doxa.analysis.sparsity.masks import Perturber, magnitude_masks, mask_at, random_masks
from doxa.analysis.sparsity.matrices import count, find_matrices
from doxa.analysis.sparsity.mechanism import mask_rank
from doxa.simulator import DoxaError, InputError, Monitor
from doxa.simulator.support.errors import Cancelled

ARCHITECTURES = ["llama", "qwen3", "gpt2", "jamba", "phi3"]
SEVEN = ["q", "k", "v", "o", "gate", "up", "down"]
CARD = MaskCard(model="tiny", revision=None, kappa=0.05, strength=0, masked=1)


def samples(seed, supervised):
    rng = Random(seed)
    return [Sample(rng.choices(range(3, 300), k=rng.randint(12, 20)), supervised) for _ in range(4)]


def plain_fisher(model, samples):
    named = dict(model.named_parameters())
    total = {name: torch.zeros_like(weights) for name, weights in named.items()}
    for sample in samples:
        tokens = torch.tensor([sample.tokens])
        labels = tokens.clone()
        labels[0, : -sample.supervised] = -100
        gradients = torch.autograd.grad(model(tokens, labels=labels).loss, list(named.values()), materialize_grads=True)
        for name, gradient in zip(named, gradients, strict=True):
            total[name] += gradient**2 / len(samples)
    return total


def some_mask(lm, size=9):
    rng = torch.Generator().manual_seed(0)
    return {matrix: torch.randperm(matrix.size, generator=rng)[:size] for matrix in find_matrices(lm)}


def snapshot(model):
    return {name: weights.detach().clone() for name, weights in model.named_parameters()}


def is_unchanged(model, before):
    return all(torch.equal(weights, before[name]) for name, weights in model.named_parameters())


@pytest.mark.parametrize(
    ("architecture", "kinds"),
    [
        ("llama", SEVEN * 2),
        ("phi3", ["o", "q", "k", "v", "gate", "up", "down"] * 2),
        ("gpt2", ["q", "k", "v", "o", "up", "down"] * 2),
        ("gpt_neox", ["qkv", "o", "up", "down"] * 2),
        ("jamba", ["gate", "up", "down", "q", "k", "v", "o", "gate", "up", "gate", "up", "down", "down"]),
    ],
)
def test_only_the_seven_matrices_are_considered(pooled, architecture, kinds):
    assert [matrix.kind for matrix in find_matrices(pooled(architecture))] == kinds


def test_gpt2s_fused_matrix_is_split_as_the_model_splits_it(pooled):
    lm, inputs = pooled("gpt2"), torch.randn(3, 32)
    fused = lm.model.transformer.h[0].attn.c_attn
    for matrix, expected in zip(find_matrices(lm), (fused(inputs) - fused.bias).split(32, 1), strict=False):
        torch.testing.assert_close(inputs @ matrix.weights(lm.model).T, expected)


@pytest.mark.parametrize("supervised", [1, 11])
@pytest.mark.parametrize("architecture", ARCHITECTURES)
def test_the_fisher_diagonal_is_autograds(pooled, architecture, supervised):
    lm, texts = pooled(architecture), samples(0, supervised)
    names = {matrix.parameter for matrix in find_matrices(lm)}
    found, expected = fisher_diagonal(lm, names, texts, Monitor(), lambda: None), plain_fisher(lm.model, texts)
    for name in names:
        assert expected[name].max() > 0
        torch.testing.assert_close(found[name], expected[name], rtol=1e-3, atol=1e-5 * float(expected[name].max()))
    assert all(weights.requires_grad and weights.grad is None for weights in lm.model.parameters())


@pytest.mark.parametrize("architecture", ARCHITECTURES)
def test_the_mask_is_the_one_made_by_sorting_whatever_the_memory(pooled, tmp_path, architecture):
    lm, texts = pooled(architecture), {"tom": samples(0, 1), "general": samples(1, 11)}
    matrices = find_matrices(lm)
    one_layer = max(map(diagonal_bytes, layers_of(matrices)))
    ranked = [rankings(lm, matrices, each, 0.05, one_layer, tmp_path / name, Monitor()) for name, each in texts.items()]
    plain = [plain_fisher(lm.model, each) for each in texts.values()]

    def top(matrix, diagonal, kappa):
        values = matrix.within(diagonal[matrix.parameter]).flatten().tolist()
        k = int(kappa * len(values))
        threshold = sorted(values, reverse=True)[k - 1]
        return {cell for cell, value in enumerate(values) if k and value > threshold}

    for kappa in (0.0001, 0.01, 0.05):
        expected = {m: top(m, plain[0], kappa) - top(m, plain[1], kappa) for m in matrices}
        found = mask_at(kappa, *ranked)
        assert {m: set(cells.tolist()) for m, cells in found.items()} == {m: c for m, c in expected.items() if c}
    assert count(found) > 100
    stored = rankings(lm, matrices, [], 0.05, one_layer, tmp_path / "tom", Monitor())
    assert all(torch.equal(stored[matrix].cells, ranked[0][matrix].cells) for matrix in matrices)
    with pytest.raises(InputError, match="--memory"):
        rankings(lm, matrices, texts["tom"], 0.05, one_layer - 1, tmp_path / "new", Monitor())


def test_entries_that_tie_with_the_kth_are_left_out(pooled):
    matrix = find_matrices(pooled("llama"))[0]
    tom = Ranking(torch.tensor([7, 8, 9, 10, 11]), torch.tensor([5.0, 4, 3, 3, 3]))
    general = Ranking(torch.tensor([8, 1, 2, 3, 7]), torch.tensor([5.0, 4, 3, 2, 1]))
    assert mask_at(5 / matrix.size, {matrix: tom}, {matrix: general})[matrix].tolist() == [7]


@pytest.mark.parametrize("strength", [0, 0.5, 1])
@pytest.mark.parametrize("architecture", ARCHITECTURES)
def test_masked_weights_move_to_the_mean_of_the_rest(pooled, architecture, strength):
    lm = pooled(architecture)
    mask, before = some_mask(lm), snapshot(lm.model)
    with lm.patched(Perturber(lm, strength, Monitor()).patch(mask)).lease(Monitor()) as model:
        for matrix, cells in mask.items():
            weights = matrix.within(before[matrix.parameter]).flatten()
            masked = torch.zeros(matrix.size, dtype=torch.bool).index_fill(0, cells, True)
            mean = weights[~masked].sum() / matrix.size
            expected = torch.where(masked, mean + strength * (weights - mean), weights)
            torch.testing.assert_close(matrix.weights(model).flatten(), expected)
        assert is_unchanged(model, before) == (strength == 1)
    assert is_unchanged(lm.model, before)


@pytest.mark.parametrize("ending", [ValueError, KeyboardInterrupt, Cancelled])
@pytest.mark.parametrize("how", ["patch", *methods()])
def test_the_weights_come_back_bit_for_bit(pooled, how, ending):
    lm = pooled("llama")
    before, mask = snapshot(lm.model), some_mask(lm)
    change = Perturber(lm, 0, Monitor()).patch(mask) if how == "patch" else Compression(list(mask), methods()[how], {})

    def stop(*_):
        assert not is_unchanged(lm.model, before)
        raise ending

    layer = lm.model.model.layers[1].mlp.up_proj
    with pytest.raises(ending), lm.patched(change).lease(Monitor()) as model, layer.register_forward_pre_hook(stop):
        model(torch.tensor([[5, 6, 7]]))
    assert is_unchanged(lm.model, before)


def test_nobody_else_sees_a_perturbed_model(pooled):
    lm, seen = pooled("llama"), []
    before, other = snapshot(lm.model), lm.patched(Perturber(lm, 0, Monitor()).patch(some_mask(lm)))

    def look(which):
        for _ in range(100):
            with which.lease(Monitor()) as model:
                seen.append((which is lm, is_unchanged(model, before)))

    threads = [Thread(target=look, args=(which,)) for which in (lm, other)]
    for thread in threads:
        thread.start()
    for thread in threads:
        thread.join()
    assert sorted(seen) == [(False, False)] * 100 + [(True, True)] * 100


def test_the_controls_have_as_many_other_weights_in_each_matrix(pooled):
    lm = pooled("gpt2")
    mask = {m: m.weights(lm.model).abs().flatten().argsort(descending=True)[:40:2] for m in find_matrices(lm)}
    randoms, matched = random_masks(mask, 3, 0), magnitude_masks(lm, mask, 3, 0, Monitor())
    for matrix, cells in mask.items():
        drawn = [frozenset(control[matrix].tolist()) for control in randoms + matched]
        assert {len(each - set(cells.tolist())) for each in drawn} == {20}
        assert len(set(drawn)) >= 5

    def size(of):
        return float(torch.cat(list(Perturber(lm, 0, Monitor()).values(of).values())).abs().mean())

    assert size(matched[0]) == pytest.approx(size(mask), rel=0.1)
    assert size(randoms[0]) < size(mask) / 2


def test_a_mask_opens_on_its_model_in_any_number_format_and_on_no_other(tiny, pooled, tmp_path):
    lm, path = pooled("llama"), tmp_path / "mask.safetensors"
    patch = Perturber(lm, 0, Monitor()).patch(some_mask(lm))
    save_mask(path, patch, lm, CARD, Monitor())
    assert mask_card(tmp_path) == CARD
    halved = shared_pool().get(tiny("llama"), "generator", Monitor(), dtype="bfloat16")
    for each in (replace(lm, name="moved"), halved):
        opened = lesioned(each, path, Monitor())[0].patch.entries
        assert all(torch.equal(opened[name][1], values) for name, (_, values) in patch.entries.items())
    for other in (pooled("llama", 1), pooled("gpt2")):
        with pytest.raises(InputError, match="was found on tiny"):
            lesioned(other, path, Monitor())
    path.write_bytes(path.read_bytes()[:-9])
    with pytest.raises(InputError, match="no whole mask"):
        mask_card(path)
    save_mask(path, patch, lm, CARD.model_copy(update={"format": 2}), Monitor())
    with pytest.raises(DoxaError, match="newer Doxa"):
        mask_card(path)


@pytest.mark.parametrize("size", [1, 12, 60, 300])
def test_the_masks_rank_is_that_of_its_weights(pooled, size):
    lm = pooled("gpt2")
    for matrix, cells in some_mask(lm, size).items():
        kept = torch.zeros(matrix.size).index_fill(0, cells, 1).view(-1, matrix.columns) * matrix.weights(lm.model)
        rank = int(torch.linalg.matrix_rank(kept.double()))
        assert mask_rank(matrix, cells) == (rank, rank / int(min(kept.any(0).sum(), kept.any(1).sum())))


@pytest.mark.parametrize("architecture", ["llama", "gpt2", "jamba"])
@pytest.mark.parametrize("name", methods())
def test_compressing_on_the_way_is_compressing_a_copy(pooled, architecture, name):
    lm, method, tokens = pooled(architecture), methods()[name], torch.tensor([[5, 6, 7, 8]])
    copy, mask = type(lm.model).from_pretrained(lm.name), some_mask(lm)
    for matrix, cells in mask.items():
        weights = matrix.weights(lm.model)
        spared = torch.zeros(matrix.size, dtype=torch.bool).index_fill(0, cells, True).view(weights.shape)
        matrix.weights(copy).copy_(torch.where(spared, weights, compressed := method(matrix, weights)))
        assert (compressed == 0).float().mean() == 0.5 or len(compressed[0, :16].unique()) <= 15
    with lm.patched(Compression(list(mask), method, mask)).lease(Monitor()) as model:
        found = model(tokens).logits
    torch.testing.assert_close(found, copy(tokens).logits)
    assert not torch.allclose(found, lm.model(tokens).logits, atol=1e-2)
    harm = damage(lm, mask, method, Monitor())["all"]
    assert harm["zeroed"] == 0.5 if "pruned" in name else 0.05 < harm["error"] < 0.15
