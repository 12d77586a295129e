"""The prose network's fast paths against plain ones, and its training."""

from itertools import product
from math import prod
from random import Random

import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st

from doxa.simulator import Cancelled, Monitor, Problem
from doxa.simulator.annotation import Annotation, Awareness, PersonLabel, QuestionType, ValueKind, ValueLabel
from doxa.simulator.scripts.corpus import draw_examples, sources
from doxa.verifier.prose import network as network_module
from doxa.verifier.prose import trainer as training
from doxa.verifier.prose.backbone import encode, upper_layers
from doxa.verifier.prose.beliefs import Chances
from doxa.verifier.prose.examples import targets_of
from doxa.verifier.prose.passage import passage
from doxa.verifier.settings import TrainSettings

STEPS, VALUES, PEOPLE = 3, 2, 2


@pytest.fixture(scope="module")
def encoder(pbm):
    return pbm.prose[1]


@torch.no_grad()
def test_the_backbone_is_that_of_transformers(encoder):
    tokens = torch.randint(5000, (2, 150), generator=torch.Generator().manual_seed(0))
    mask = torch.arange(150) < torch.tensor([[150], [90]])
    expected = encoder.model(tokens, attention_mask=mask).last_hidden_state
    found = encode(encoder.model, upper_layers(encoder.model, 2), tokens, mask)
    torch.testing.assert_close(found[mask], expected[mask], atol=1e-3, rtol=0)


def beliefs(labels, chain, at_start=False):
    asks = QuestionType.FIRST if at_start else QuestionType.VALUE
    return Annotation(STEPS, tuple(labels), chain=chain, question_type=asks).reading([""] * STEPS).beliefs


def ways(chances, value, chain):
    """Each way in which one value can turn out, with its probability."""
    people = sorted(set(chain))
    step = int(chances.steps[value])
    # Indexing a tensor costs more than everything else here.
    exists, kinds = float(chances.exists[value]), chances.kinds[value].tolist()
    roles, times = chances.roles[:, value].tolist(), chances.times[:, value].tolist()
    yield None, 1 - exists
    labels = [PersonLabel(role, when) for role in Awareness for when in range(step, STEPS)]
    for kind, *taken in product(ValueKind, *[labels] * len(people)):
        odds = [exists, kinds[kind]]
        for who, (role, when) in zip(people, taken, strict=True):
            odds += [roles[who][role], times[who][when]]
        yield ValueLabel(str(value), kind, step, dict(zip(people, taken, strict=True))), prod(odds)


@given(st.integers(0, 10**6), st.sampled_from([(), (0,), (0, 0), (1, 0), (0, 1, 0)]), st.booleans())
def test_soft_updates_average_the_engines(seed, chain, at_start):
    rng = torch.Generator().manual_seed(seed)
    steps = torch.tensor([*sorted(torch.randint(STEPS, (VALUES,), generator=rng).tolist()), 0])
    times = torch.rand(PEOPLE, VALUES + 1, STEPS, generator=rng) * (torch.arange(STEPS) >= steps[:, None])
    exists = torch.rand(VALUES + 1, generator=rng) * torch.tensor([1, 1, 0])
    kinds = torch.randn(VALUES + 1, len(ValueKind), generator=rng).softmax(-1)
    roles = torch.randn(PEOPLE, VALUES + 1, len(Awareness), generator=rng).softmax(-1)
    chances = Chances(exists, steps, kinds, roles, times / times.sum(-1, keepdim=True))

    outcomes = []
    for value in range(VALUES):
        alike = {}
        for label, odds in ways(chances, value, chain):
            effect = label and (tuple(beliefs([label], chain)), label.kind)
            alike[effect] = label, odds + alike.get(effect, (None, 0))[1]
        outcomes.append(alike.values())
    expected = torch.zeros(STEPS, VALUES + 1)
    for world in product(*outcomes):
        for step, belief in enumerate(beliefs([label for label, _ in world if label], chain, at_start)):
            expected[step, int(belief or VALUES)] += prod(odds for _, odds in world)
    torch.testing.assert_close(chances.sources(chain, at_start), expected, atol=1e-4, rtol=0)


def test_an_examples_tokens_are_the_marked_words(encoder):
    for number, source in enumerate(sources("train")[::40]):
        (example,) = draw_examples(Random(number), source, 0, 1)
        taught = targets_of(Random(0), example, encoder.tokenizer)
        text = " ".join(example.variant.steps)
        for tokens, (start, end, _), label in zip(
            taught.spans.values, example.variant.spans, taught.labels, strict=False
        ):
            assert text[start:end].strip("\"'.,!?") in taught.passage.words(tokens)
            assert taught.passage.steps[tokens.start] == label.step


@torch.no_grad()
def test_windows_keep_each_token_in_its_place(pbm, encoder, monkeypatch):
    network = pbm.prose[0].network
    monkeypatch.setattr(network, "read", lambda base, rows: torch.tensor(rows)[..., None])
    for sentences in (3, 48, 49, 200):
        story = " ".join(f"Ida counts to {number} in the den." for number in range(sentences))
        tokens = passage(Problem.from_text(story, "Where is Ida?", choices=["den", "hall"]), encoder.tokenizer)
        assert network.read_whole(encoder, tokens).flatten().tolist() == tokens.tokens
    assert len(tokens.story) > 3 * network_module._WINDOW


def test_training_learns_and_resumes_to_the_same_weights(encoder, tmp_path, monkeypatch):
    monkeypatch.setattr(training, "_ROUND", 8)
    monkeypatch.setattr(training, "_BATCH", 8)
    settings = TrainSettings(tales=16, tuned_layers=1)
    before = [weights.clone() for weights in encoder.model.encoder.layer[-1].parameters()]
    unbroken = training.train_prose(encoder, settings, tmp_path / "a", Monitor())

    def stop_at_the_second_round(progress):
        if progress.done:
            raise Cancelled

    with pytest.raises(Cancelled):
        training.train_prose(encoder, settings, tmp_path / "b", Monitor(stop_at_the_second_round))
    reports = []
    resumed = training.train_prose(encoder, settings, tmp_path / "b", Monitor(reports.append))
    assert reports[0].done == 8
    torch.testing.assert_close(resumed.state_dict(), unbroken.state_dict(), atol=1e-4, rtol=0)
    assert all(map(torch.equal, before, encoder.model.encoder.layer[-1].parameters()))

    torch.manual_seed(settings.seed)
    (batch,) = training._round(encoder, settings, 0)
    fresh, taught = (
        training._learn(n, encoder, batch)[1].total() for n in (type(unbroken)(encoder.model, 1), unbroken)
    )
    assert taught < 0.98 * fresh
