import csv

import pytest

from doxa.agent.facts import read_facts
from doxa.agent.settings import Settings
from doxa.analysis.report.knowledge import table_formats
from doxa.simulator import Monitor, solve
from doxa.simulator.annotation import Awareness, ValueKind
from doxa.simulator.belief.table import Row, Table, changed_cells
from doxa.simulator.belief.wording import matter_of
from doxa.simulator.statements import Asked, Attitude, Statement, reading_of
from doxa.simulator.story import Entity, Span
from doxa.simulator.text.clauses import matches, words_of
from doxa.simulator.text.sentences import split_sentences
from doxa.simulator.what_if.rewriting import rewritten

STEPS = split_sentences(
    "Ida and Ulf are in the den. Ida puts the key in the box. Ida leaves. Ulf moves the key to the jar. "
    "Ida comes back. Ulf tells Ida that the key is in the jar."
)


def table(steps=STEPS):
    return read_facts(steps, Settings(verifier="exact"), Monitor(), True).table()


def test_each_cell_at_each_step_is_what_the_simulator_answers():
    (row,) = table().rows
    for step in range(1, len(STEPS)):
        story = " ".join(STEPS[: step + 1])
        truth = solve(story, "Where is the key?").answer
        for person in ("Ida", "Ulf"):
            belief = solve(story, f"Where does {person} think the key is?").answer
            assert row.cell(person, step)[:2] == ("knows" if belief == truth else "mistaken", belief)
    assert row.cell("Ida", 0).state == "unaware" and not table().is_estimate


def test_a_cell_s_reason_names_its_sentences():
    (row,) = table().rows
    believed, missed = row.reason("Ida", 4, STEPS)
    assert believed.startswith('Ida believes "box", from step 2') and missed.startswith("Ida missed step 4")
    assert row.reason("Ida", 5, STEPS)[0].startswith("Ida knows this from step 6")


def test_a_table_that_hangs_on_a_default_is_an_estimate():
    assert table(["Ida puts the key in the box.", "Ulf moves it to the jar."]).is_estimate


def test_what_changes_between_two_tables():
    assert list(changed_cells(table(STEPS[:5]), table())) == [('Ida, on "where the key is"', "mistaken: box", "knows")]


@pytest.fixture
def lie():
    heard = {"Ann": Awareness.REJECTS, "=Bob": Awareness.OPEN}
    said = Statement(Span(0, 14, 17), "=1+1", ValueKind.CLAIM, heard)
    people = [Entity(name, "person") for name in ("Ann", "=Bob", "Cy")]
    reading = reading_of(["Ann says that <b>, $x^$ | y."], people, [said], Asked(Attitude.VALUE), None)
    return Table.of([Row.of(reading)], True)


def test_of_a_bare_lie_there_is_only_its_falsehood_to_know(lie):
    assert lie.grid(0)[1] == ["untrue: <b>", "knows", "mistaken: =1+1", "unaware"]


def test_exports_keep_the_user_s_text_as_text(lie, tmp_path):
    for ending, write in table_formats(lie, 0).items():
        write(tmp_path / f"table{ending}")
    assert r"| untrue: \<b\> | knows |" in (tmp_path / "table.md").read_text("utf-8")
    assert next(csv.reader((tmp_path / "table.csv").read_text("utf-8-sig").splitlines()))[2] == "'=Bob"
    assert (tmp_path / "table.png").read_bytes().startswith(b"\x89PNG")


PIE = split_sentences("Mia baked a pie and went to bed. Leo ate the pie, but left no note. Mia woke at six.")


@pytest.mark.parametrize(
    ("words", "clause"),
    [("she left", "went to bed"), ("the pie was eaten", "Leo ate the pie"), ("Mia wakes up", "Mia woke at six")],
)
def test_a_clause_is_found_from_other_words(words, clause):
    assert words_of(PIE, matches(words, PIE, ["Mia", "Leo"])[0]) == clause


def test_a_name_alone_finds_no_clause():
    assert matches("Leo sings", PIE, ["Mia", "Leo"]) == []


@pytest.mark.parametrize(
    ("words", "middle"),
    [
        ("Leo had left a note", ["Leo ate the pie.", "Leo had left a note."]),
        ("Leo hadn't eaten the pie", ["Leo hadn't eaten the pie.", "Leo left no note."]),
    ],
)
def test_a_what_if_takes_the_place_of_the_clause_that_it_contradicts(words, middle):
    assert rewritten(PIE, words, ["Mia", "Leo"], True) == [PIE[0], *middle, PIE[2]]


@pytest.mark.parametrize(
    ("question", "matter"),
    [
        ("Where will Ann look for her coat?", "where|her coat is"),
        ("What day does Dan think the call is?", "what day|the call is"),
        ("Does Ann know where the key is?", "where|the key is"),
        ("Has Ann heard that the show is off?", "that the show is off"),
        ("Who knows about the party?", "about the party"),
        ("Does Ann know?", None),
    ],
)
def test_what_a_question_is_about(question, matter):
    assert matter_of(question) == matter


@pytest.mark.parametrize(
    ("question", "taken"),
    [
        ("Where does Ulf think Ida will look for the key?", "where Ulf thinks Ida thinks the key is, at the end"),
        ("Where was the key at first?", "where the key is in reality, at the start"),
        ("Does Ida know where the key is?", "whether Ida knows where the key is, at the end"),
        ("Who knows where the key is?", "who knows where the key is, at the end"),
    ],
)
def test_a_question_is_shown_back(question, taken):
    assert solve(" ".join(STEPS), question).taken_as == taken
