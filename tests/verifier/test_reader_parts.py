"""The learned reader's fast paths against plain ones, and its training."""

from itertools import chain

import numpy as np
import pytest
import torch
from hypothesis import given, settings
from hypothesis import strategies as st
from transformers import AutoModel, DebertaV2Config

from doxa.simulator import Cancelled, Monitor
from doxa.simulator.annotation import Awareness, ValueKind
from doxa.simulator.passages import curriculum
from doxa.simulator.passages.corpus import sources, tale_of
from doxa.simulator.passages.passage import parse_passage
from doxa.simulator.statements import Asked, Attitude, Statement, Tense, reading_of
from doxa.simulator.story import Entity, Span
from doxa.verifier.encoder import Encoder
from doxa.verifier.reader import trainer
from doxa.verifier.reader.backbone import Adapters, Backbone, Probes, backbone_of
from doxa.verifier.reader.cast import Person
from doxa.verifier.reader.document import Document
from doxa.verifier.reader.draws import NONE, Draws
from doxa.verifier.reader.groups import among, option_groups
from doxa.verifier.reader.network import ReaderNetwork
from doxa.verifier.reader.probes import read
from doxa.verifier.settings import TrainSettings

CAST = [Person(Entity(name, "person"), [], None) for name in ("Ida Berg", "Ulf", "the cook", "Ulf's sister", "Omar")]


@pytest.fixture(scope="module")
def encoder(pbm):
    return pbm.reader[1]


@pytest.fixture(scope="module")
def tiny_encoder(encoder):
    shape = {"hidden_size": 32, "intermediate_size": 64, "num_hidden_layers": 3, "num_attention_heads": 2}
    with torch.random.fork_rng([]):
        torch.manual_seed(0)
        config = DebertaV2Config(**encoder.model.config.to_dict() | shape | {"initializer_range": 0.3})
        return Encoder(
            AutoModel.from_config(config, dtype=torch.float32).eval().requires_grad_(False), encoder.tokenizer
        )


@torch.no_grad()
def test_the_backbone_is_that_of_transformers(encoder):
    tokens = torch.randint(5, 5000, (150,), generator=torch.Generator().manual_seed(0)).tolist()
    expected = encoder.model(torch.tensor([[1, *tokens, 2]])).last_hidden_state[0, 1:-1]
    backbone, adapters = Backbone(encoder.model, (1, 2), torch.float32), Adapters(encoder.model.config, 2)
    _, section = backbone.read(adapters, [[7, 8, 9], tokens])
    torch.testing.assert_close(section.hidden[:, 768:], expected, atol=2e-3, rtol=0)


@torch.no_grad()
def test_a_probe_is_a_plain_pass_in_which_the_text_cannot_see_it(tiny_encoder, monkeypatch):
    """A probe of one token stands just after the text, where transformers would have it."""
    monkeypatch.setattr("doxa.verifier.reader.backbone._PROBE_DISTANCE", 0)
    model, text = tiny_encoder.model, list(range(100, 140))
    mask = torch.ones(1, 43, 43)
    mask[0, :42, 42] = 0
    embedded = model.embeddings(torch.tensor([[1, *text, 2, 77]]))
    expected = model.encoder(embedded, mask).last_hidden_state[0, 42]
    backbone, adapters = Backbone(model, (1, 2), torch.float32), Adapters(model.config, 1)
    (section,) = backbone.read(adapters, [text])
    (probed,) = backbone.probe(adapters, [(section, Probes([[5, 6], [77], [8]], [range(2, 3)]))])
    torch.testing.assert_close(probed.hidden[2, 32:], expected, atol=1e-4, rtol=0)


@torch.no_grad()
@pytest.mark.parametrize("sentences", [3, 40, 41, 300])
def test_windows_and_sections_keep_each_token_in_its_place(tiny_encoder, sentences, monkeypatch):
    document = Document([f"Ida counts to {number} in the den." for number in range(sentences)], tiny_encoder.tokenizer)
    monkeypatch.setattr(Backbone, "_encoded", lambda self, adapters, rows, attend: torch.tensor([*chain(*rows)]))
    (text,) = read(backbone_of(tiny_encoder), None, [document], Monitor())
    assert torch.cat([section.hidden for section in text.sections]).tolist() == document.tokens
    assert [at for section in text.sections for at in section.tokens] == list(range(len(document.tokens)))


def test_a_statements_tokens_are_its_marked_words(encoder):
    for passage in map(parse_passage, [source for source in sources("train") if not tale_of(source)][::25]):
        document = Document(passage.steps, encoder.tokenizer)
        for step, start, end in (each.span for fact in passage.facts for each in fact.statements):
            found = document.span(document.locate(Span(step, start, end)))
            assert passage.steps[step][start:end] in passage.steps[step][found.start : found.end]
            assert found.end - found.start < end - start + 20


STATEMENTS = st.lists(
    st.tuples(
        st.booleans(),
        st.sampled_from([0, 1, 2, NONE]),
        st.sampled_from([ValueKind.REAL, ValueKind.CLAIM, ValueKind.PAST]),
        st.lists(st.sampled_from([*Awareness, Awareness.OPEN, Awareness.REJECTS]), min_size=3, max_size=3),
    ),
    max_size=6,
)


@settings(max_examples=1000)
@given(
    STATEMENTS,
    st.booleans(),
    st.lists(st.integers(0, 2), max_size=3),
    st.sampled_from(list(Attitude)[:-1]),
    st.sampled_from(Tense),
    st.integers(1, 7),
)
def test_draws_give_the_engines_answers(rows, assumed, believers, attitude, tense, moment):
    attitude = Attitude.IS if attitude > Attitude.IS and not believers else attitude
    rows = [(there, value, ValueKind.CLAIM if value == NONE else kind, who) for there, value, kind, who in rows]
    exists, values, kinds, awareness = zip((assumed, 0, ValueKind.CLAIM, [Awareness.OPEN] * 3), *rows, strict=True)
    draws = Draws(
        *(np.array([each]) for each in (exists, values, kinds)), np.array([values]) == 1, np.array(awareness).T[:, None]
    )
    statements = [
        Statement(
            Span(step), None if value == NONE else str(value), kind, {str(at): how for at, how in enumerate(who) if how}
        )
        for step, (there, value, kind, who) in enumerate(rows, 1)
        if there
    ]
    asked = Asked(
        attitude,
        tuple(map(str, believers)),
        ("1",),
        tense=tense,
        moment=Span(moment, 0, 0) if tense is Tense.AT else None,
    )
    people = [Entity(str(at), "person") for at in range(3)]
    expected = reading_of([""] * (len(rows) + 1), people, statements, asked, "0" if assumed else None).beliefs
    names = ["0", "1", "2", None] if attitude is Attitude.VALUE else ["no", "yes", None]
    found = [names[answer] for answer in draws.answers(believers, attitude, tense, moment)[:, 0]]
    assert found == list(expected)


@pytest.mark.parametrize(
    ("choice", "negated", "people"),
    [
        ("Ida and the cook only", False, {0, 2}),
        ("just Ulf's sister", False, {3}),
        ("everyone except Ulf", False, {0, 2}),
        ("nobody but the cook", False, {2}),
        ("all three of them", False, {0, 1, 2}),
        ("nobody, all know", True, set()),
        ("they all know", True, set()),
    ],
)
def test_the_people_of_an_option(choice, negated, people):
    assert option_groups(CAST, [choice, "Ida, Ulf and the cook"], range(5), negated)[0] == people


def test_a_question_may_list_those_whom_it_asks_about():
    assert among(CAST, "Which of Ida, Omar and the cook know the date?", []) == [0, 2, 4]
    assert among(CAST, "Who does Ulf think knows about Ida and Omar?", [1]) == [0, 2, 3, 4]
    assert among(CAST, "Who knows of the quarrel between Ida and Omar?", []) == [0, 1, 2, 3, 4]
    assert among(CAST, "Of Omar and Ida Berg, who knows that Ulf left?", []) == [0, 4]


def test_the_layout_shuts_out_only_whom_it_surely_means(encoder):
    steps = ["Ann Smith: hi", "Bob Smith: hi", "Anna: hi", "Ann Smith left the chat", "Cy: psst"]
    document, names = Document(steps, encoder.tokenizer), ["Ann Smith", "Bob Smith", "Anna"]
    assert document.shut_out(["Ann Smith"], ["Bob Smith"])[-1]
    assert not any(document.shut_out([name], [*{*names} - {name}])[-1] for name in names[1:])


def test_training_learns_and_resumes_to_the_same_weights(tiny_encoder, tmp_path, monkeypatch):
    written = [source for source in sources("train") if source.startswith("# short")]
    monkeypatch.setattr(curriculum, "_CYCLE", "psc")
    monkeypatch.setattr(curriculum.corpus, "sources", lambda split: written)
    monkeypatch.setattr(curriculum, "_shuffled", curriculum._shuffled.__wrapped__)
    monkeypatch.setattr(trainer, "_ROUND", 8)
    monkeypatch.setattr(trainer, "_REMEMBERED", 2)
    monkeypatch.setattr(trainer, "_PACK_TOKENS", 200)
    options = TrainSettings(passages=16, tuned_layers=1)
    before = [weights.clone() for weights in tiny_encoder.model.encoder.parameters()]
    unbroken = trainer.train_reader(tiny_encoder, options, tmp_path / "a", Monitor())

    def stop_in_the_second_round(progress):
        if progress.done > 8:
            raise Cancelled

    with pytest.raises(Cancelled):
        trainer.train_reader(tiny_encoder, options, tmp_path / "b", Monitor(stop_in_the_second_round))
    reports = []
    resumed = trainer.train_reader(tiny_encoder, options, tmp_path / "b", Monitor(reports.append))
    assert reports[0].done > 8
    torch.testing.assert_close(resumed.state_dict(), unbroken.state_dict(), atol=1e-4, rtol=0)
    assert all(map(torch.equal, before, tiny_encoder.model.encoder.parameters()))

    torch.manual_seed(options.seed)
    pack = trainer._batches(tiny_encoder, options, range(8))[0][0]
    networks = ReaderNetwork(tiny_encoder.model.config, 1), unbroken
    fresh, taught = (trainer._learn(each, backbone_of(tiny_encoder), pack)[1].total() for each in networks)
    assert taught < 0.9 * fresh
