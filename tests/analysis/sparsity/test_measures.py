"""The scores and the mechanism, each against the plain way."""

import json
import math
import re
from collections import Counter
from functools import cache
from random import Random

import plain_sparsity
import pytest
import torch
from transformers import TopPLogitsWarper
from transformers.models.llama.modeling_llama import apply_rotary_pos_emb

from doxa.agent.engines.seeds import derived_seed
from doxa.agent.models.token_tree import plain_logits
from doxa.analysis.data.kosinski import kosinski_items
from doxa.analysis.sparsity import measures, mechanism, probes
from doxa.analysis.sparsity.attention import NotApplicable, SinkShifts, geometry, record_attention
from doxa.analysis.sparsity.matrices import find_matrices
from doxa.analysis.sparsity.pipeline import chosen_kappa
from doxa.analysis.sparsity.stories import written_items
from doxa.simulator import Monitor

TOKENS = list(range(20, 31))
ANSWERS = {
    "contents, false belief": "AB",
    "contents, correct label": "AA",
    "contents, informed": "AA",
    "contents, open container": "AA",
    "transfer, false belief": "AB",
    "transfer, no transfer": "BB",
    "transfer, informed": "AA",
    "transfer, present": "AA",
}


def test_the_640_prompts_expand_as_published_without_the_two_faults(public_data):
    data = public_data("kosinski/ToM_tasks.json").read_bytes()
    items, tasks = kosinski_items(data), json.loads(data)
    scenarios = probes.by_scenario(items)
    assert [len(each) for each in scenarios.values()] == [16] * 40
    assert Counter(item.kind for item in items) == dict.fromkeys(ANSWERS, 80)
    for item in items:
        family, number = item.scenario.split("-")
        task = tasks["tsks1" if family == "contents" else "tsks2"][int(number)]
        pair = (task["o1"], task["o2"]) if "-ab-" in item.id else (task["o2"], task["o1"])
        assert item.gold == pair["AB".index(ANSWERS[item.kind][item.order])]
        assert not re.search(r"S1|S2|CX|XNAM|_PRO|XPRO|opencils", item.story + item.question)
    assert all(probe.right != probe.wrong for each in scenarios.values() for probe in each)
    named = {item.id: item for item in items}
    assert "opens the box" in named["contents-4-open-container-ba-belief"].story
    for orientation in ("ab", "ba"):
        heard = named[f"contents-17-open-container-{orientation}-belief"]
        assert f"hears {heard.gold} music" in heard.story


def test_the_written_stories_have_the_same_design_and_their_splits_share_no_answer():
    train, held_out = (written_items(split, 20, 0) for split in ("train", "held-out"))
    assert Counter(item.kind for item in train) == dict.fromkeys(ANSWERS, 80)
    assert all(item.gold == item.choices["AB".index(ANSWERS[item.kind][item.order])] for item in train)
    assert all(item.gold in item.story for item in train)
    assert not {item.gold for item in train} & {item.gold for item in held_out}


def test_samples_and_margins_are_those_of_decoding_each_prompt_alone(lm):
    asked = list(map(probes.Probe.of, written_items("held-out", 1, 0)))[14:18]
    found = probes.score_probes(lm, asked, 0, Monitor())
    logits_after = cache(lambda prompt, tokens: plain_logits(lm.model, [[*lm.encode(prompt), *tokens]]))
    for probe, row in zip(asked, found, strict=True):
        for again in range(2):
            tokens, luck = (), Random(derived_seed(0, probe.id, again))
            while len(tokens) < probes.MOST_TOKENS and len(lm.tokenizer.decode(list(tokens)).split()) < 2:
                kept = TopPLogitsWarper(0.9)(None, logits_after(probe.prompt, tokens) / 0.6)[0]
                chances, order = kept.softmax(0).sort(descending=True)
                tokens += (int(order[torch.searchsorted(chances.cumsum(0), luck.random())]),)
            assert row["right"][again] == (probes.first_word(lm.tokenizer.decode(list(tokens))) == probe.right)
        likelihoods = [plain_sparsity.likelihood(lm, probe.prompt, word) for word in (probe.right, probe.wrong)]
        assert row["margin"] == pytest.approx(likelihoods[0] - likelihoods[1], abs=1e-3)
    assert {right for row in found for right in row["right"][:2]} == {True, False}


def test_a_wide_nucleus_is_whole():
    logits = torch.randn(3000, generator=torch.Generator().manual_seed(0)) / 4
    kept = TopPLogitsWarper(0.9)(None, logits[None] / 0.6)[0].isfinite().nonzero().flatten()
    assert set(probes.nucleus(logits)[0].tolist()) == set(kept.tolist())


@pytest.mark.parametrize(("text", "word"), [(' "beer." He', "beer"), ("\nBeer, not", "Beer"), (" beer!", "beer!")])
def test_the_first_word_is_cleaned_as_published(text, word):
    assert probes.first_word(text) == word


@pytest.mark.parametrize("architecture", ["llama", "gpt2", "jamba"])
def test_passages_are_copied_as_greedy_decoding_would(pooled, architecture):
    lm, passages = pooled(architecture), [TOKENS[:2], TOKENS[3:]]
    for passage, copy in zip(passages, measures.repetitions(lm, passages, Monitor()), strict=True):
        tokens = lm.encode(measures._BEFORE) + passage + lm.encode(measures._AFTER)
        for _ in passage:
            tokens.append(int(plain_logits(lm.model, [tokens]).argmax()))
        assert list(copy) == tokens[-len(passage) :]


def test_only_one_measure_of_a_copy_minds_the_order():
    assert (measures.overlap("abcd", "dcba"), measures.in_order("abcd", "dcba")) == (1, 0.25)
    assert (measures.overlap("aabc", "abxc"), measures.in_order("aabc", "abxc")) == (0.75, 0.75)


@pytest.mark.parametrize("architecture", ["llama", "qwen2", "qwen3", "phi3", "cohere", "stablelm", "gemma3_text"])
def test_each_pair_turns_by_its_frequency_in_the_models_own_rotation(pooled, architecture):
    lm = pooled(architecture)
    layers, frequencies = (
        record_attention(lm, find_matrices(lm), TOKENS, Monitor()),
        mechanism.rope_frequencies(lm.model),
    )
    pairs = mechanism.rotated_pairs(len(frequencies), layers)
    assert (pairs[0].tolist() == [0, 1]) == (architecture == "cohere")
    turn = torch.polar(torch.tensor(1.0), torch.arange(len(TOKENS))[:, None] * frequencies)
    for kind, heads in (("q", 4), ("k", 2)):
        before, after = (
            torch.view_as_complex(s[kind][..., pairs].contiguous()) for s in (layers[1].unrotated, layers[1].rotated)
        )
        assert len(before) == heads
        torch.testing.assert_close(after, before * turn, atol=1e-4, rtol=1e-4)


def test_a_masked_row_is_counted_under_the_pair_that_the_model_rotates_it_with(pooled):
    lm = pooled("llama")
    matrix = find_matrices(lm)[1]
    pairs = mechanism.rotated_pairs(4, record_attention(lm, find_matrices(lm), TOKENS, Monitor()))
    for row in range(16):
        keys = torch.eye(16)[row].view(1, 2, 1, 8)
        turned = apply_rotary_pos_emb(keys, keys, *lm.model.model.rotary_emb(keys, torch.tensor([[3]])))[0][0, :, 0]
        ((head, pair),) = mechanism.masked_by_pair(matrix, torch.tensor([row * 32 + 5]), 2, pairs).nonzero().tolist()
        assert turned.nonzero().tolist() == [[head, coordinate] for coordinate in pairs[pair].tolist()]


@pytest.mark.parametrize("architecture", ["qwen3", "gpt2", "jamba"])
def test_the_sinks_are_the_models_own_attention_and_rope_changes_no_norm(pooled, architecture):
    lm, other = pooled(architecture), pooled(architecture, 1)
    layers, others = (record_attention(each, find_matrices(each), TOKENS, Monitor()) for each in (lm, other))
    eager = type(lm.model).from_pretrained(lm.name, attn_implementation="eager")
    torch.testing.assert_close(
        layers[1].sink, eager(torch.tensor([TOKENS]), output_attentions=True).attentions[-1][0, :, :, 0]
    )
    (shifts := SinkShifts()).add(layers, others)
    (none := SinkShifts()).add(layers, layers)
    stages = shifts.angles()["stages"]
    assert (none.queries, shifts.queries > 0) == (0, True)
    for norm in ("q", "k_first", "k_others"):
        assert stages["unrotated"][norm] == pytest.approx(stages["intact"][norm], rel=1e-5)
    if architecture != "qwen3":
        with pytest.raises(NotApplicable, match="no rotary"):
            mechanism.rope_frequencies(lm.model)


def test_each_query_meets_its_own_groups_keys_up_to_itself():
    queries, keys = torch.randn(4, 5, 8), torch.randn(2, 5, 8)
    found = geometry(queries, keys)
    angles = [math.degrees(math.acos(torch.cosine_similarity(queries[2, 3], key, 0))) for key in keys[1, :4]]
    assert float(found["angle_first"][2, 2]) == pytest.approx(angles[0], abs=1e-2)
    assert float(found["angle_others"][2, 2]) == pytest.approx(sum(angles[1:]) / 3, abs=1e-2)
    assert float(found["k_others"][2, 2]) == pytest.approx(float(keys[1, 1:4].norm(dim=1).mean()))


@pytest.mark.parametrize(("perplexities", "chosen"), [((10, 11, 12), 3), ((10, 11, 90), 2), ((20, 30, 40), 1)])
def test_kappa_is_the_most_harmful_that_leaves_the_language_alone(perplexities, chosen):
    points = [
        {"kappa": kappa, "masked": kappa, "perplexity": perplexity, "margin": {"mean": -kappa}}
        for kappa, perplexity in enumerate((10, *perplexities))
    ]
    assert chosen_kappa(points) == chosen
