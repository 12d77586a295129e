"""From a story's actions to its events, by the rules of its convention."""

from collections.abc import Sequence

from doxa.simulator.convention import Convention
from doxa.simulator.story import Story
from doxa.simulator.support.errors import NotUnderstood
from doxa.simulator.world.actions import Step
from doxa.simulator.world.exploretom import ExploreToMSimulation
from doxa.simulator.world.hindsight import named_rooms, openings, with_hindsight
from doxa.simulator.world.simulation import Simulation


def simulate(
    steps: Sequence[Step],
    convention: Convention,
    simulation: type[Simulation] | None = None,
    more_rooms: Sequence[str] = (),
    opening: str | None = None,
) -> Story:
    """Raises `NotUnderstood` at the first action that does not fit what came before."""
    rooms = [*named_rooms(steps), *more_rooms]
    occurrences = with_hindsight(steps, frozenset(rooms))
    simulation = simulation or (ExploreToMSimulation if convention is Convention.EXPLORETOM else Simulation)
    failures = []
    for room in [opening] if opening else openings(occurrences, rooms):
        try:
            return simulation(occurrences, convention, frozenset(rooms), room).play(steps)
        except NotUnderstood as failure:
            failures.append(failure)
    raise max(failures, key=lambda failure: failure.number or 0)
