"""From a story's actions to its events, by the rules of its convention."""

from collections.abc import Sequence

from doxa.simulator.convention import Convention
from doxa.simulator.story import Story
from doxa.simulator.support.errors import NotUnderstood
from doxa.simulator.world.actions import Step
from doxa.simulator.world.exploretom import ExploreToMRules
from doxa.simulator.world.hindsight import named_rooms, openings, with_hindsight
from doxa.simulator.world.rules import Rules


def simulate(
    steps: Sequence[Step],
    convention: Convention,
    rules: type[Rules] | None = None,
    more_rooms: Sequence[str] = (),
    opening: str | None = None,
) -> Story:
    """Raises `NotUnderstood` at the first action that does not fit what came before."""
    rooms = [*named_rooms(steps), *more_rooms]
    occurrences = with_hindsight(steps, frozenset(rooms))
    rules = rules or (ExploreToMRules if convention is Convention.EXPLORETOM else Rules)
    failures = []
    for room in [opening] if opening else openings(occurrences, rooms):
        try:
            return rules(occurrences, convention, frozenset(rooms), room).play(steps)
        except NotUnderstood as failure:
            failures.append(failure)
    raise max(failures, key=lambda failure: failure.number or 0)
