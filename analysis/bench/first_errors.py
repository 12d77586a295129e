"""Where a trace first parts from the simulator, and at what kind of event."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from typing import Any

from doxa.simulator.problem import Problem
from doxa.simulator.result import TraceStep
from doxa.simulator.solver import simulate
from doxa.simulator.support.errors import NotUnderstood
from doxa.simulator.world import actions as events
from doxa.verifier.protocol import wrong_steps

_KINDS: dict[type, str] = {
    events.Enter: "arrival",
    events.Leave: "exit",
    events.Stay: "presence",
    events.Away: "absence",
    events.Place: "move",
    events.Carry: "move",
    events.Look: "look",
    events.Label: "label",
    events.ReadLabel: "label",
    events.Tell: "claim",
    events.TellWhere: "claim",
    events.Discuss: "talk",
    events.ReadMessage: "claim",
    events.Attention: "attention",
    events.Aside: "attention",
}


@dataclass(frozen=True, slots=True)
class GoldTrace:
    """Consulted only after an answer has been given."""

    beliefs: tuple[str | None, ...]
    kinds: tuple[str, ...]

    @classmethod
    def of(cls, problem: Problem) -> "GoldTrace | None":
        try:
            simulation = simulate(problem)
        except NotUnderstood:
            return None
        # With options, a trace ends on an option's words and not on the simulator's.
        if (answer := simulation.answer(problem.choices)) is None:
            return None
        return cls((*simulation.beliefs[:-1], answer), tuple(map(_kind, simulation.reading.steps)))

    def first_wrong(self, trace: Sequence[TraceStep]) -> dict[str, Any] | None:
        """The step is counted from 1."""
        wrong = wrong_steps(trace, self.beliefs)
        return {"step": wrong[0] + 1, "event": self.kinds[wrong[0]]} if wrong else None

    def tracking(self, traces: Iterable[tuple[Sequence[TraceStep], int]]) -> dict[str, list[int]]:
        """For each kind of event, how many traces came to one without a fault, and how many of those got past it."""
        counts: dict[str, list[int]] = {}
        for trace, draws in traces:
            lost = next(iter(wrong_steps(trace, self.beliefs)), len(trace))
            for at, kind in enumerate(self.kinds[: lost + 1]):
                met, passed = counts.get(kind, (0, 0))
                counts[kind] = [met + draws, passed + draws * (at != lost)]
        return counts


def _kind(step: events.Step) -> str:
    """A sentence with several events goes by the one that can change a belief most."""
    kinds = ["stated place" if isinstance(e, events.Place) and not e.person else _KINDS[type(e)] for e in step.events]
    return min(kinds, key=lambda kind: kind not in ("move", "claim", "stated place"), default="no event")
