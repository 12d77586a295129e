"""One question of a set."""

from dataclasses import dataclass

from doxa.simulator.conventions import Convention
from doxa.simulator.problem import Problem


@dataclass(frozen=True, slots=True)
class Item:
    id: str
    story: str
    question: str
    gold: str | None
    convention: Convention = Convention.EVERYDAY
    choices: tuple[str, ...] = ()
    order: int | None = None

    def problem(self, convention: Convention | None = None) -> Problem:
        """All that the reasoner is given. The gold answer stays behind."""
        return Problem.from_text(self.story, self.question, convention or self.convention, self.choices)
