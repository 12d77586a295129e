"""Where a trace first parts from the simulator, and at what kind of event."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from typing import Any

from doxa.simulator.grammar.choices import chosen_option
from doxa.simulator.grammar.reader import GrammarReader, parse
from doxa.simulator.problem import Problem
from doxa.simulator.result import TraceStep
from doxa.simulator.support.errors import NotUnderstood
from doxa.simulator.world import actions
from doxa.verifier.protocol import wrong_steps

_KINDS: dict[type, str] = {
    actions.Enter: "arrival",
    actions.Leave: "exit",
    actions.Stay: "presence",
    actions.Away: "absence",
    actions.Place: "move",
    actions.Carry: "move",
    actions.Look: "look",
    actions.Label: "label",
    actions.ReadLabel: "label",
    actions.Tell: "claim",
    actions.TellWhere: "claim",
    actions.Discuss: "talk",
    actions.ReadMessage: "claim",
    actions.Attention: "attention",
    actions.Aside: "attention",
}


@dataclass(frozen=True, slots=True)
class GoldTrace:
    """Consulted only after an answer has been given."""

    beliefs: tuple[str | None, ...]
    kinds: tuple[str, ...]

    @classmethod
    def of(cls, problem: Problem) -> "GoldTrace | None":
        try:
            reading = GrammarReader().read(problem)
        except NotUnderstood:
            return None
        # With options, a trace ends on an option's words and not on the simulator's.
        if (answer := chosen_option(reading, problem.choices)) is None:
            return None
        return cls((*reading.beliefs[:-1], answer), tuple(map(_kind, parse(problem)[0].steps)))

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


def _kind(step: actions.Step) -> str:
    """A sentence with several events goes by the one that can change a belief most."""
    kinds = ["stated place" if isinstance(e, actions.Place) and not e.person else _KINDS[type(e)] for e in step.actions]
    return min(kinds, key=lambda kind: kind not in ("move", "claim", "stated place"), default="no event")
