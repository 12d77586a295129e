"""One story for each rule of the `exploretom` convention."""

import pytest

from doxa.simulator import InputError, NotUnderstood, solve
from doxa.simulator.synthetic.writer import write_story

THING, ROOM = "long, brass spyglass", "chart room of the ferry"
WATCHES = "While this action was happening, Ebba witnessed this action in secret (and only this action). "
LAPSES = (
    "While this action was happening, Ulf got distracted and did not realize what happened, without anyone noticing "
    "the brief lack of attention, and going back to paying attention immediately after the action was finished. "
)


def move(container, room=ROOM):
    return f"Ida moved the {THING} to the {container}, which is also located in the {room}. "


MEET = f"Ida entered the {ROOM}. Ulf entered the {ROOM}. "
START = MEET + move("oak coffer")
MISSED = f"{START}Ulf left the {ROOM}. {move('net sling')}"
CARRY = f"Ida moved the {THING} to the upper deck, leaving the oak coffer in its original location. "


def ask(story, question):
    return solve(story, question, convention="exploretom").answer


def search(story, chain, kind="container", thing=THING):
    first, *second = chain.split()
    asking = f"does {first} think that {second[0]} will" if second else f"will {first}"
    return ask(story, f"In which {kind} {asking} search for the {thing}?")


@pytest.mark.parametrize(
    ("story", "chain", "container"),
    [
        (MISSED + f"Ulf entered the {ROOM}.", "Ulf", "oak coffer"),
        (MISSED + f"Ida told privately to Ulf that the {THING} is in the net sling.", "Ida Ulf", "net sling"),
        (MISSED + f"Ida told out loud that the {THING} is in the net sling.", "Ulf", "oak coffer"),
        (START + move("net sling") + LAPSES, "Ulf", "oak coffer"),
        (START + move("net sling") + LAPSES, "Ida Ulf", "net sling"),
        (START + WATCHES + move("net sling"), "Ebba Ulf", "oak coffer"),
        (START + WATCHES, "Ida Ebba", "unknown"),
        (START + "Ulf entered the upper deck. " + CARRY, "Ulf", "oak coffer"),
        (START + CARRY + move("oak coffer", "upper deck"), "Ida", "oak coffer"),
    ],
)
def test_containers(story, chain, container):
    assert search(story, chain) == container


def test_rooms():
    assert (search(START + CARRY, "Ida", "room"), search(START + CARRY, "Ulf", "room")) == ("upper deck", "unknown")
    assert search(START + "Ulf entered the upper deck. " + CARRY, "Ida Ulf", "room") == "upper deck"
    assert search(START + f"Ulf left the {ROOM}. " + CARRY, "Ida Ulf", "room") == ROOM
    assert search(START + CARRY + "Ebba entered the upper deck.", "Ebba Ida", "room") == "unknown"
    late = START + f"Ebba entered the {ROOM}."
    assert (search(late, "Ebba Ida", "room", "oak coffer"), search(late, "Ebba Ida", "room")) == (ROOM, "unknown")


def test_earlier_times():
    story = START + move("net sling") + move("oak coffer") + CARRY
    assert ask(story, f"In which container was the {THING} at the beginning?") == "oak coffer"
    assert ask(story, f"In which room was the {THING} at the beginning?") == ROOM
    assert (
        ask(story, f"In which container was the {THING} before Ida moved the {THING} to the oak coffer?") == "net sling"
    )
    assert ask(story, f"In which container was the {THING} before {CARRY[:-2]}?") == "oak coffer"


@pytest.mark.parametrize(
    ("talk", "knowers", "ida_thinks_ulf_knows"),
    [
        ("Ida told out loud about the tide tables. ", "Ida and Ulf", True),
        ("Ida told out loud about the tide tables. " + LAPSES, "Ida", True),
        ("Ida told privately to Ebba about the tide tables. ", "Ida and Ebba", False),
        ("Ida told privately to Ulf about the tide tables. " + WATCHES, "Ida, Ulf and Ebba", True),
        (f"Ida told out loud about the tide tables. Ebba entered the {ROOM}.", "Ida and Ulf", True),
    ],
)
def test_topics(talk, knowers, ida_thinks_ulf_knows):
    assert ask(MEET + talk, "Who knows about the tide tables?") == knowers
    assert ask(MEET + talk, "Does Ulf know about tide tables? Answer yes or no.") == (
        "yes" if "Ulf" in knowers else "no"
    )
    opinion = "What does Ida think about Ulf's belief on tide tables? (knows about it / does not know about it)"
    assert ask(MEET + talk, opinion) == ("knows about it" if ida_thinks_ulf_knows else "does not know about it")


@pytest.mark.parametrize(
    "sentence",
    [
        f"Ida never moved the {THING} to the net sling, which is also located in the {ROOM}.",
        f"Ida moved the {THING} halfway to the net sling, which is also located in the {ROOM}.",
        f"Ida moved the contents of the oak coffer to the net sling, which is also located in the {ROOM}.",
        move("net sling", "upper deck"),
        f"Ida polished the {THING}.",
        f"Ida moved the _ to the net sling, which is also located in the {ROOM}.",
        f"Ulf left the {ROOM} unnoticed.",
        "Ulf entered the sailing contest.",
        "Ulf told out loud about the tides before leaving the ferry.",
        "Ulf told out loud about the tides, but nobody listened.",
        f"Ida told privately to Ulf about the new home of the {THING}.",
        f"Ida told privately to Ulf that the {THING} is not in the oak coffer.",
        f"Ida told privately to Ulf that the {THING} is in the net sling.",
    ],
)
def test_a_template_with_more_in_it_is_declined(sentence):
    with pytest.raises(NotUnderstood) as refusal:
        search(START + sentence, "Ulf")
    assert refusal.value.number == 4


def test_no_stories_are_written_under_it():
    with pytest.raises(InputError, match="writes no stories"):
        write_story(0, 0, convention="exploretom")
