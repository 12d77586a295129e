from contextlib import suppress
from xml.etree import ElementTree

import pytest
from hypothesis import given
from hypothesis import strategies as st

from doxa.simulator import Convention, InputError, Problem
from doxa.simulator.belief.diagram import Diagram, diagrams
from doxa.simulator.belief.explanation import BeliefGrid, changed_beliefs, why
from doxa.simulator.grammar.reader import GrammarReader
from doxa.simulator.reader import Reading
from doxa.simulator.synthetic.writer import write_story
from doxa.simulator.text.sentences import split_sentences
from doxa.simulator.what_if.edit import edited
from doxa.simulator.what_if.revisions import revisions
from doxa.simulator.what_if.supposition import supposed

SALLY = (
    "Sally puts her marble in the basket and goes outside. "
    "While she's away, Anne takes it out and hides it in the box. Sally comes back."
)
PUT, HIDE = "Sally puts her marble in the basket", "Anne takes it out and hides it in the"


def simulated(story, question=None):
    return GrammarReader().read(Problem.from_text(story, question))


def retold(story, supposition):
    return [edited(story, way.edits).steps for way in revisions(Reading(story, None), supposed(supposition))]


def rewritten(text, supposition):
    story = GrammarReader().story(split_sentences(text), Convention.EVERYDAY)
    return list(map(" ".join, retold(story, supposition)))


@pytest.mark.parametrize(
    ("supposition", "story"),
    [
        ("Sally had stayed", f"{PUT} and stays. {HIDE} box."),
        ("sally hadn't left", f"{PUT} and stays. {HIDE} box."),
        ("Anne had not moved it", f"{PUT} and goes outside. While Sally is away, Anne does nothing. Sally comes back."),
        (
            "Anne had hidden it in the jar",
            f"{PUT} and goes outside. While Sally is away, {HIDE} jar. Sally comes back.",
        ),
        ("Sally had been watching", SALLY.replace("box.", "box. Sally was secretly watching.")),
        ("Sally never came back", SALLY.removesuffix(" Sally comes back.")),
        ("Sally looks in the box", SALLY + " Sally looks in the box."),
    ],
)
def test_a_supposition_rewrites_the_story(supposition, story):
    assert rewritten(SALLY, supposition) == [story]


@pytest.mark.parametrize(
    "supposition",
    [
        *(
            f"Sally had {done}"
            for done in ("heard a noise", "looked behind the box", "hearing aids", "been watching TV")
        ),
        *(f"Sally had stayed {where}" for where in ("outside", "away", "asleep", "in the garden")),
        *(f"Anne hadn't {done}" for done in ("touched the lamp", "changed her mind")),
    ],
)
def test_a_supposition_about_something_else_changes_nothing(supposition):
    assert rewritten(SALLY, supposition) == []


@pytest.mark.parametrize(
    ("supposition", "same_as"),
    [
        ("Sally had stayed behind with Anne", "Sally had stayed"),
        ("Sally had been in the room", "Sally had stayed"),
        ("Sally had not gone outside", "Sally had stayed"),
        ("Anne hadn't moved the marble to the box", "Anne had not moved it"),
        ("Anne had left it alone", "Anne had not moved it"),
        ("Sally had seen Anne move the marble", "Sally had been watching"),
        ("Sally had seen Anne hide it", "Sally had been watching"),
        ("Sally had looked through the window", "Sally had been watching"),
    ],
)
def test_other_wordings_of_one_supposition(supposition, same_as):
    assert rewritten(SALLY, supposition) == rewritten(SALLY, same_as) != []


def test_nobody_stays_in_the_room_that_they_went_to():
    story = "Al and Bo are in the den. Al puts the pen in the cup. Al goes to the attic."
    assert [len(rewritten(story, f"Al had stayed in the {room}")) for room in ("den", "attic")] == [1, 0]


def test_an_earlier_return_is_moved_not_doubled():
    story = "Al puts the pen in the cup. Al leaves. Bo moves it to the jar. Al returns."
    assert rewritten(story, "Al had come back earlier") == [
        "Al puts the pen in the cup. Al leaves. Al came back. Bo moves it to the jar."
    ]


def test_only_the_one_person_of_a_group_stays():
    story = "Al, Bo and Cy are in the den. The pen is in the cup. Al and Bo left the den."
    assert rewritten(story, "Al had stayed") == [story.replace("Al and Bo left", "Bo left")]


def test_each_of_two_departures_is_offered_and_nonsense_is_not():
    assert len(rewritten("Al puts the pen in the cup. Al leaves. Al returns. Al leaves.", "Al had stayed")) == 2
    assert rewritten(SALLY, "Sally had wings") == []
    with pytest.raises(InputError, match="Sally, Anne"):
        rewritten(SALLY, "Zed had stayed")


@given(st.integers(0, 999), st.randoms(use_true_random=False))
def test_a_rewritten_story_is_answered_or_refused_and_can_be_explained(number, rng):
    story = write_story(6, number)
    deed = rng.choice(["had stayed", "hadn't moved it", "had been watching", "had come back earlier", "never told Al"])
    with suppress(InputError):
        before = GrammarReader().read(story.problem)
        for steps in retold(before.story, f"{rng.choice(before.story.people)} {deed}"):
            after = GrammarReader().read(Problem.from_steps(steps, story.problem.question, story.convention))
            assert why(after)
            assert before.beliefs[-1] == after.beliefs[-1] or changed_beliefs(before, after)


def test_which_beliefs_changed():
    question = "Where will Sally look?"
    changes = changed_beliefs(
        simulated(SALLY, question), simulated(f"{PUT} and stays. Anne moves it to the box.", question)
    )
    assert [whose for whose, *_ in changes] == ["Sally thinks", "Sally thinks Anne thinks", "Anne thinks Sally thinks"]
    assert {(before, after) for _, before, after in changes} == {("basket", "box")}


def test_why_names_the_forming_step_and_those_missed(chocolate):
    formed, missed = why(simulated(chocolate)).splitlines()
    assert "formed at step 4" in formed
    assert missed.startswith("Mary missed step 6")
    assert "Anne thinks Sally missed step 2" in why(simulated(SALLY, "Where does Anne think Sally will look?"))
    doubted = SALLY + " Anne tells Sally that it is in the jar. Sally doesn't believe Anne."
    assert "Sally was not swayed by step 4" in why(simulated(doubted, "Where will Sally look?"))


def test_the_grid_marks_false_beliefs(chocolate):
    grid = BeliefGrid(simulated(chocolate))
    chains = [("Alice",), ("Mary",), ("Alice", "Mary"), ("Mary", "Alice")]
    assert [grid.cell(chain, 5).false for chain in chains] == [False, True, False, True]
    assert not grid.cell(("Mary",), 3).false


def test_following_the_arrows_gives_the_answer():
    stories = [write_story(4, number, convention=Convention.HITOM) for number in range(60)]
    for story in (s for s in stories if s.question.fact.attribute != "contents" and s.question.at == "end"):
        worlds, here = diagrams(GrammarReader().read(story.problem))[-1], 0
        for person in story.question.chain:
            (here,) = (
                target for (source, target), people in worlds.arrows.items() if source == here and person in people
            )
        assert worlds.labels[here] == (story.beliefs[-1] or "unknown")


def test_exports_keep_names_as_text():
    worlds = Diagram(['<b>"box"', "jar"], {(0, 1): ["A&B"], (1, 1): ["A&B"]})
    texts = [node.text for node in ElementTree.fromstring(worlds.to_svg()).iter("{http://www.w3.org/2000/svg}text")]
    assert texts == ["A&B", "A&B", '<b>"box" (actual)', "jar"]
    assert r'w0 [label="<b>\"box\"", peripheries=2];' in worlds.to_dot()
    assert 'w0 -> w1 [label="A&B"];' in worlds.to_dot()
