"""The shipped learned reader, on texts that it was not trained on."""

import pytest

from doxa.agent import ask
from doxa.simulator import Cancelled, Monitor, Problem
from doxa.simulator.passages.held_out import held_out_questions
from doxa.simulator.reader import options
from doxa.simulator.text.answers import same_answer
from doxa.verifier.reader.scorer import scorer_of

SWEETS = (
    "Noemi tucked her toffees into the sewing tin and cycled to the pool. "
    "While she was out, her brother ate two and hid the rest in the coal scuttle."
)
CHAT = """[18:02] Sunniva: match is on pitch 2 tonight
[18:03] Ravi: great, see you there
[18:03] Odile: ok
[18:05] Ravi left the group
[18:20] Sunniva: change of plan, we're on pitch 7
[18:21] Odile: fine. I can only watch, I broke my wrist this morning
[18:22] Sunniva: oh no!"""
MAIL = """From: Wren Adeyemi
To: Lucian Roth, Bashir Nour
Subject: Audit

The audit is on Monday.

From: Bashir Nour
To: Wren Adeyemi
Subject: Re: Audit

The auditors have put it back to Thursday."""
PLAY = """COUNTESS. Polish my rubies, Mabel. I am going for a drive.

[Exit the Countess.]

JEWELLER. A word in your ear, girl. These rubies are fake.

MABEL. Lord! I shall never dare tell her."""


def answer(story, question, **options):
    return ask(story, question, **{"verifier": "pbm", "generator": "uniform"} | options)


def test_accuracy_on_held_out_material(pbm, public_data):
    public_data("fairytales")
    rights = []
    for held in held_out_questions(99)[:60]:
        scorer = scorer_of(pbm.prediction(held.problem))
        best = max(options(scorer.reading, held.problem.choices)[-1], key=lambda option: scorer.probability(option, -1))
        rights.append(held.is_right(best or "unknown"))
    assert sum(rights) > 0.65 * len(rights)


@pytest.mark.parametrize(
    ("text", "question", "expected"),
    [
        (CHAT, "Which pitch does Ravi think the match is on?", "pitch 2"),
        (CHAT, "Which pitch does Odile think the match is on?", "pitch 7"),
        (CHAT, "Does Ravi know that Odile has broken her wrist?", "no"),
        (CHAT, "Who knows about the broken wrist?", "Sunniva and Odile"),
        (CHAT, "Who doesn't know that the pitch has changed?", "Ravi"),
        (MAIL, "What day does Lucian think the audit is?", "Monday"),
        (MAIL, "What day does Wren think the audit is?", "Thursday"),
        (MAIL, "Does Bashir know that the audit was moved?", "yes"),
        (MAIL, "What day does Lucain think the audit is?", "Monday"),
        (PLAY, "Does the Countess know that the rubies are fake?", "no"),
        (PLAY, "Does Mabel know that the rubies are fake?", "yes"),
    ],
    ids=lambda value: value[:30],
)
def test_laid_out_texts(text, question, expected):
    result = answer(text, question)
    assert same_answer(result.answer, expected)
    assert result.evidence or expected == "no"


def test_a_text_is_read_once_and_the_same_people_perceive_it_whatever_is_asked(pbm, monkeypatch):
    first = scorer_of(pbm.prediction(Problem.from_text(CHAT, "Which pitch does Ravi think the match is on?")))
    monkeypatch.delattr("doxa.verifier.reader.backbone.Backbone.read")
    second = scorer_of(pbm.prediction(Problem.from_text(CHAT, "Which pitch will Odile go to?")))
    assert first.reading.story.people == second.reading.story.people == ("Sunniva", "Ravi", "Odile")
    assert first.reading.story.events[-1].audience == second.reading.story.events[-1].audience


def test_a_long_text_keeps_its_first_scene_and_the_generator_sees_only_an_excerpt():
    from reader_speed import QUESTIONS, text

    story = text(2_000, "piano stool")
    absent, present = (ask(story, question) for question in QUESTIONS)
    assert (absent.answer, present.answer) == ("piano stool", "bread oven")
    assert [step.text for step in absent.steps] == list(Problem.from_text(story, QUESTIONS[0]).steps)
    assert absent.evidence == (0,)
    assert absent.tokens.prompt < len(story.split()) / 2


def test_reading_a_long_text_shows_progress_and_can_be_cancelled(pbm):
    reports = []
    monitor = Monitor(lambda report: reports.append(report) or (report.done and monitor.stop.set()))
    with pytest.raises(Cancelled):
        problem = Problem.from_text("The rain came down on the town. " * 400, "Is it raining?")
        pbm.reader[0].predict(problem, pbm.reader[1], monitor)
    assert [(report.task, report.done) for report in reports] == [("Reading", 0), ("Reading", 1)]


@pytest.mark.parametrize(
    ("story", "question", "convention", "objection"),
    [
        (SWEETS, "Why did her brother do that?", "everyday", "something else"),
        (SWEETS, "Does Noemi know where the toffees are?", "hitom", "everyday convention"),
        (SWEETS + " It rained and rained and rained." * 150, "Where will Noemi look?", "everyday", "tokens"),
        ("Elle met la clé dans le tiroir et sort.", "Où est la clé?", "everyday", "English"),
    ],
    ids=["question", "convention", "length", "language"],
)
def test_what_is_out_of_scope(pbm, story, question, convention, objection):
    assert objection in scorer_of(pbm.prediction(Problem.from_text(story, question, convention))).out_of_scope
