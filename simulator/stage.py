"""Plays a story's events under a convention, and records what each shows to whom."""

from collections.abc import Sequence

from doxa.simulator.conventions import Convention
from doxa.simulator.errors import NotUnderstood
from doxa.simulator.events import Step
from doxa.simulator.hindsight import cue_sheet, named_rooms, openings
from doxa.simulator.staging.exploretom import ExploreToMPerformance
from doxa.simulator.staging.performance import Performance
from doxa.simulator.timeline import Timeline


def stage(
    steps: Sequence[Step],
    convention: Convention,
    performance: type[Performance] | None = None,
    more_rooms: Sequence[str] = (),
    opening: str | None = None,
) -> Timeline:
    """Raises `NotUnderstood` at the first event that does not fit what came before."""
    rooms = [*named_rooms(steps), *more_rooms]
    cues = cue_sheet(steps, frozenset(rooms))
    performance = performance or (ExploreToMPerformance if convention is Convention.EXPLORETOM else Performance)
    failures = []
    for room in [opening] if opening else openings(cues, rooms):
        try:
            return performance(cues, convention, frozenset(rooms), room).play(steps)
        except NotUnderstood as failure:
            failures.append(failure)
    raise max(failures, key=lambda failure: failure.number or 0)
