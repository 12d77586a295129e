"""Plays a story's events under a convention, and records what each shows to whom."""

from collections.abc import Sequence

from doxa.simulator.belief.timeline import Timeline
from doxa.simulator.convention import Convention
from doxa.simulator.support.errors import NotUnderstood
from doxa.simulator.world.actions import Step
from doxa.simulator.world.exploretom import ExploreToMPerformance
from doxa.simulator.world.hindsight import cue_sheet, named_rooms, openings
from doxa.simulator.world.performance import Performance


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
