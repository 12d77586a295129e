"""Labels on prose become a story, which has every view and edit that a template has."""

import json
from dataclasses import replace

import pytest

from doxa.simulator import InputError, Problem
from doxa.simulator.annotation import Annotation, Awareness, PersonLabel, QuestionType, ValueKind, ValueLabel
from doxa.simulator.belief.diagram import diagrams
from doxa.simulator.belief.explanation import BeliefGrid, changed_beliefs, paraphrases, why
from doxa.simulator.grammar.reader import GrammarReader
from doxa.simulator.reader import options
from doxa.simulator.what_if.edit import edited
from doxa.simulator.what_if.revisions import people_called, revisions
from doxa.simulator.what_if.supposition import corrected, supposed

STEPS = ["Ida left the key in the box.", "Off she went.", "Her uncle hid it in the jar.", "He rang Vera."]
IN_BOX = ValueLabel(
    "box", ValueKind.REAL, 0, {"Ida": PersonLabel(Awareness.OPEN, 0), "her uncle": PersonLabel(Awareness.OPEN, 0)}
)
IN_JAR = ValueLabel(
    "jar", ValueKind.REAL, 2, {"her uncle": PersonLabel(Awareness.OPEN, 2), "Vera": PersonLabel(Awareness.OPEN, 3)}
)
LABELS = Annotation(4, (IN_BOX, IN_JAR), ("Ida", "her uncle", "Vera"), ("Ida",))
READING = LABELS.reading(STEPS)


def finals(reading):
    chains = [(), ("Ida",), ("her uncle", "Ida"), ("Vera",)]
    return " ".join(BeliefGrid(reading).belief(chain, 3) or "?" for chain in chains)


def revised(reading, supposition):
    (way,) = revisions(reading, supposition)
    return replace(reading, story=edited(reading.story, way.edits))


@pytest.mark.parametrize(
    ("changes", "answers"),
    [
        ({}, ["box"] * 4),
        ({"question_type": QuestionType.KNOWS}, ["yes", "yes", "no", "no"]),
        ({"question_type": QuestionType.WHETHER, "about": ("jar",), "chain": ("Vera",)}, ["no", "no", "no", "yes"]),
        ({"question_type": QuestionType.FIRST, "chain": ()}, ["box"] * 4),
        ({"question_type": QuestionType.WHO_KNOWS}, ["Ida and her uncle"] * 2 + ["her uncle", "her uncle and Vera"]),
    ],
)
def test_each_sort_of_question(changes, answers):
    labels = replace(LABELS, **changes)
    reading = labels.reading(STEPS)
    assert list(reading.beliefs) == answers
    assert all(answer in offered for answer, offered in zip(answers, options(reading), strict=True))
    assert Annotation.from_json(json.loads(json.dumps(labels.to_json()))) == labels


@pytest.mark.parametrize(
    ("supposition", "expected"),
    [
        ("Ida had stayed", "jar jar jar jar"),
        ("she hadn't left", "jar jar jar jar"),
        ("Ida had been watching through the window", "jar jar box jar"),
        ("Ida had stayed behind", "jar jar jar jar"),
        ("her uncle had left it alone", "box box box ?"),
        ("her uncle had secretly told Ida", "jar jar jar jar"),
        ("Ida had been told", "jar jar jar jar"),
        ("her uncle had told Ida", "jar jar jar jar"),
        ("the uncle had not moved it", "box box box ?"),
        ("her uncle had put it in the tin instead", "tin box box tin"),
        ("her uncle hadn't rung", "jar box box ?"),
        ("Vera had not been told", "jar box box ?"),
    ],
)
def test_suppositions(supposition, expected):
    assert finals(revised(READING, supposed(supposition))) == expected


@pytest.mark.parametrize(
    ("step", "words", "expected"),
    [
        (2, "Ida saw it", "jar jar jar jar"),
        (3, "Vera missed it", "jar box box ?"),
        (2, "no change", "box box box ?"),
        (2, "the flour bin", "flour bin box box flour bin"),
        (3, "shed", "shed box box jar"),
        (2, "the reading room", "reading room box box reading room"),
        (2, "the little sleeping bag", "little sleeping bag box box little sleeping bag"),
        (2, "the old open drawer", "old open drawer box box old open drawer"),
        (2, "the fire exit", "fire exit box box fire exit"),
        (2, "the tax return", "tax return box box tax return"),
        (3, "Ida secretly saw it", "jar jar box jar"),
        (2, "Ida was secretly there", "jar jar box jar"),
        (2, "Ida peeked in", "jar jar box jar"),
        (2, "Ida watched", "jar jar jar jar"),
    ],
)
def test_corrections(step, words, expected):
    assert finals(revised(READING, corrected(words, step, lambda name: bool(people_called(READING, name))))) == expected


def test_a_corrected_value_stays_out_of_the_reading_of_another_fact():
    fix = replace(corrected("the flour bin", 2, bool), among=("tuesday", "friday"))
    assert revised(READING, fix) == READING
    assert finals(revised(READING, replace(fix, among=("jar", "shed")))).startswith("flour bin")


def test_a_label_yields_to_having_looked_even_if_read_later():
    inside = ValueLabel("nails", ValueKind.REAL, 0, {"Ida": PersonLabel(Awareness.OPEN, 2)})
    label = ValueLabel("tea", ValueKind.CLAIM, 1, {"Ida": PersonLabel(Awareness.OPEN, 3)})
    assert Annotation(4, (inside, label), chain=("Ida",)).reading(STEPS).beliefs == (None, None, "nails", "nails")


def test_what_fits_nothing_is_refused():
    assert revisions(READING, supposed("it were Tuesday")) == []
    with pytest.raises(InputError, match="Ida, her uncle, Vera"):
        revised(READING, supposed("Zed had stayed"))
    with pytest.raises(ValueError, match="no estimate"):
        Annotation.from_json({"steps": 1})


def test_prose_has_the_views_of_a_template():
    assert (model := diagrams(READING)[-1]).labels[0] == "jar"
    assert [model.labels[to] for (start, to), who in model.arrows.items() if start == 0 and "Ida" in who] == ["box"]
    assert "Ida missed step 3" in why(READING)
    assert BeliefGrid(READING).cell(("Ida",), 3).false
    assert ("Ida thinks", "box", "jar") in changed_beliefs(READING, revised(READING, supposed("Ida had stayed")))
    assert paraphrases(READING.story)[2:] == ["really jar, known to her uncle", "jar (step 3) is now known to Vera"]


def test_the_grammars_reading_in_words():
    problem = Problem.from_text("Ida puts the key in the box and leaves. Ulf smiles. Where is the key?")
    glosses = paraphrases(GrammarReader().read(problem).story)
    assert glosses[0] == "Ida puts the key in the box; Ida out"
