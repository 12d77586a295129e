"""Rules with no theory of mind. A score means little unless it stands beside its set's shortcut."""

from doxa.simulator.events import Enter, Leave, Place
from doxa.simulator.problem import Problem
from doxa.simulator.reading.reader import read


def first_to_leave(problem: Problem) -> str | None:
    """Where the thing was when the first of the chain's people left its room. Every claim is ignored."""
    reading = read(problem)
    chain, thing = set(reading.question.chain), reading.question.subject
    place = None
    present: set[str] = set()
    for event in (event for step in reading.steps for event in step.events):
        if isinstance(event, Enter):
            present = set(event.people)
        elif isinstance(event, Leave):
            present.difference_update(event.people)
        elif isinstance(event, Place) and event.thing == thing and chain <= present:
            place = event.spot.holder
    return place
