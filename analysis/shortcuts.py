"""Rules with no theory of mind. A score means little unless it stands beside its set's shortcut."""

from doxa.simulator.events import Leave, Place
from doxa.simulator.problem import Problem
from doxa.simulator.reading.reader import read


def first_to_leave(problem: Problem) -> str | None:
    """Where the thing was when the first of the chain's people left. Returns and claims are ignored."""
    reading = read(problem)
    chain, thing = set(reading.question.chain), reading.question.subject
    place = None
    for event in (event for step in reading.steps for event in step.events):
        if isinstance(event, Place) and event.thing == thing:
            place = event.spot.holder
        elif isinstance(event, Leave) and place and chain.intersection(event.people):
            break
    return place
