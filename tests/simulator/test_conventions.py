"""One story for each rule of each convention."""

import pytest

from doxa.simulator import NotUnderstood, Problem, solve
from doxa.simulator.grammar.reader import parse
from doxa.simulator.reader import Reading

START = "Ann, Bob and Cy are in the kitchen. Ann puts the key in the box. "
UNSEEN_MOVE = START + "Ann leaves. Bob moves the key to the jar. "
BAG = 'A bag is full of rice, but its label says "tea". Sam finds the bag. '
HITOM = (
    "Ann, Bob and Cy entered the den. The key is in the box. Ann exited the den. Bob moved the key to the jar. "
    "Bob exited the den. Cy exited the den. Ann, Bob, Cy and Di entered the waiting_room. "
)


def beliefs(story, chains, convention="everyday", matter="Where {}the key is?"):
    """The convention's own answers, whatever a rival reading gives, for chains written as in "Ann Bob, Cy"."""

    def answer(question):
        parsed, query = parse(Problem.from_text(story, question, convention))
        return Reading(parsed.story, query).answer.text or "unknown"

    def question(chain):
        first, *rest = chain.split()
        return matter.format(f"does {first} think " + "".join(f"{person} thinks " for person in rest))

    return ", ".join(answer(question(chain)) for chain in chains.split(", "))


@pytest.mark.parametrize(
    ("story", "chains", "expected"),
    [
        (UNSEEN_MOVE, "Ann, Bob, Bob Ann, Ann Bob, Bob Cy Bob, Bob Bob", "box, jar, box, box, jar, jar"),
        ("Ann and Bob are in the hall. The key is in the box.", "Ann Bob Ann", "box"),
        (START + "Di enters the kitchen.", "Di, Ann Di, Di Ann", "unknown, unknown, unknown"),
        (UNSEEN_MOVE + "Ann comes back.", "Ann", "box"),
        (START + "Ann leaves. Bob puts the key on the table. Ann returns.", "Ann, Bob Ann", "table, table"),
        (START + "Ann leaves. Bob puts the key under the table. Ann returns.", "Ann", "box"),
        (START + "Ann puts the key on the desk and leaves. Bob hides it in the jar. Ann returns.", "Ann", "unknown"),
        (UNSEEN_MOVE + "Ann returns and looks in the box.", "Ann, Bob, Bob Ann", "unknown, jar, unknown"),
        (UNSEEN_MOVE + "Ann returns and looks in the jar.", "Ann, Bob Ann", "jar, jar"),
        (UNSEEN_MOVE + "Ann returns and secretly looks in the jar.", "Ann, Bob Ann", "jar, box"),
        (
            UNSEEN_MOVE + "Ann was watching through the window.",
            "Ann, Ann Bob, Bob Ann, Ann Bob Ann",
            "jar, jar, box, box",
        ),
        (START + "Bob moves the key to the jar. Ann doesn't notice.", "Ann, Bob Ann, Ann Bob", "box, jar, box"),
        (START + "Ann is distracted. Bob moves the key to the jar.", "Ann, Bob Ann", "box, jar"),
        (START + "Ann falls asleep. Bob moves the key to the jar. Ann wakes up.", "Ann, Bob Ann", "box, box"),
        (START + "Ann falls asleep. Bob moves the key to the table. Ann wakes up.", "Ann", "table"),
        (START + "Bob secretly moves the key to the jar.", "Ann, Bob, Bob Ann", "box, jar, box"),
        (START + "Ann leaves. Bob carries the box to the garden.", "Ann, Bob", "box, box"),
        (START + "Ann leaves. Bob takes the key.", "Ann, Cy", "box, with Bob"),
    ],
)
def test_everyday_perception(story, chains, expected):
    assert beliefs(story, chains) == expected


@pytest.mark.parametrize(
    ("talk", "chains", "expected"),
    [
        ("Bob calls Ann to say that the key is in the jar.", "Ann, Bob Ann Bob, Cy Ann", "jar, jar, box"),
        ("Ann returns. Bob tells Ann that the key is in the jar.", "Cy Ann", "jar"),
        ("Ann returns. Bob whispers to Ann that the key is in the jar.", "Ann, Cy Ann", "jar, box"),
        (
            "Ann returns. Bob lies to Ann that the key is in the tin.",
            "Ann, Bob, Cy, Ann Bob, Bob Ann",
            "tin, jar, jar, tin, tin",
        ),
        ("Ann returns. Bob tells Ann that the key is in the tin. Ann doesn't believe Bob.", "Ann, Bob Ann", "box, tin"),
        (
            "Cy puts a cup on the desk. Ann returns. Bob tells Ann that the key is on the desk.",
            "Ann, Bob Ann",
            "box, desk",
        ),
        ("Bob leaves. Ann calls Bob to say that the key is in the box.", "Bob, Ann Bob", "jar, box"),
        ("Bob texts Ann that the key is in the jar.", "Ann, Bob Ann", "box, jar"),
        ("Bob texts Ann that the key is in the jar. Ann reads the message.", "Ann, Ann Bob", "jar, jar"),
    ],
)
def test_everyday_talk(talk, chains, expected):
    assert beliefs(UNSEEN_MOVE + talk, chains) == expected


@pytest.mark.parametrize(
    ("ending", "expected"),
    [
        ("", "unknown"),
        ("Sam reads the label.", "tea"),
        ("Sam opens it. Sam reads the label.", "rice"),
        ("Sam reads the label. Jo calls Sam to say that the bag contains salt.", "salt"),
        ("Sam moves the rice to the jar.", "nothing"),
    ],
)
def test_a_label_yields_to_looking_and_to_being_told(ending, expected):
    assert beliefs(BAG + ending, "Sam", matter="What {}is in the bag?") == expected


def test_a_label_does_not_change_what_was_inside():
    assert solve(BAG + "Sam reads the label.", "What was in the bag at the start?").answer == "rice"


def test_where_people_and_containers_are():
    story = START + "Cy leaves. Bob carries the box to the garden. Ann goes to the attic."
    assert beliefs(story, "Ann, Cy", matter="Where {}Bob is?") == "garden, kitchen"
    assert beliefs(story, "Bob", matter="Where {}Ann is?") == "kitchen"
    assert beliefs(story, "Ann", matter="Where {}the box is?") == "garden"
    assert solve(story, "Where is Ann?").answer == "attic"


@pytest.mark.parametrize(("convention", "expected"), [("everyday", "box"), ("tomi", "jar"), ("hitom", "jar")])
def test_what_entering_shows(convention, expected):
    assert beliefs(UNSEEN_MOVE + "Ann enters the kitchen.", "Ann", convention) == expected


def test_tomi_has_no_talk():
    with pytest.raises(NotUnderstood, match="no talk"):
        beliefs(START + "Ann tells Bob that the key is in the jar.", "Bob", "tomi")


def test_hitom_trust_follows_exit_order():
    story = HITOM + "Bob publicly claimed that key is in the tin."
    assert beliefs(story, "Ann, Di, Cy, Bob", "hitom") == "tin, tin, jar, jar"
    assert beliefs(story, "Ann Bob, Cy Bob, Bob Cy, Ann Cy, Ann Bob Ann", "hitom") == "tin, jar, tin, box, box"


def test_hitom_exit_order_is_that_of_the_latest_chapter():
    chapter = "Ann and Bob entered the attic. The pen is in the cup. Bob exited the attic. Ann exited the attic. "
    story = HITOM + chapter + "Ann privately told Bob that the key is in the tin."
    assert beliefs(story, "Bob", "hitom") == "tin"
    assert beliefs(story.replace(chapter, ""), "Bob", "hitom") == "jar"
