"""One question of a set."""

import hashlib
import re
from collections.abc import Iterable
from dataclasses import dataclass, field, replace
from random import Random
from typing import Any, Literal

from doxa.simulator.convention import Convention
from doxa.simulator.problem import Problem
from doxa.simulator.text.answers import answer_key
from doxa.simulator.text.grading import is_right

Half = Literal["study", "report"]
_LABEL = r"\(?\b(?:[A-H]|[b-h]|a(?! \w{4})|[1-9]|(?i:i{1,3}|iv))\b\)?"
_REFERS_TO_OTHERS = re.compile(
    r"(?i:\b(?:the|all|of) (?:above|below|preceding|foregoing|former|latter)\b(?! (?:the|an?|his|her|their)\b)"
    r"|^(?:all|none|both|neither|either)(?: of)?(?: the| these| those| them)?(?: other)?"
    r"(?: options| choices| answers)?(?: (?:is|are) (?:correct|true|right))?\W*$"
    r"|\b(?:option|choice|answer)s? \(?[a-h1-9]\b(?! \w{4}))"
    rf"|{_LABEL} ?(?:,? (?:and|or|nor|but not) |[&+] ?){_LABEL}|^(?i:only ){_LABEL}\W*$|^{_LABEL} only\W*$"
    r"|^[A-H](?:, ?[A-H])+$"
)


@dataclass(frozen=True, slots=True)
class Item:
    id: str
    story: str
    question: str
    gold: str | None
    convention: Convention = Convention.EVERYDAY
    choices: tuple[str, ...] = ()
    order: int | None = None
    half: Half | None = None
    kind: str | None = None
    false_belief: bool | None = None
    """None where the set does not say, or no belief is at stake."""
    group: str | None = None
    """Shared by the items that count only if all are right: a pair, or a cell."""
    shortcut: str | None = None
    """The answer of the set's shallow rule, which has no theory of mind. A score means little except beside it."""
    aliases: tuple[str, ...] = ()
    """Other wordings of the gold answer."""
    scenario: str | None = None
    """Shared by the versions of one story, where their texts differ."""
    human: float | None = None
    """The share of people who were right."""
    columns: dict[str, Any] = field(default_factory=dict)
    """A user's further columns."""

    @property
    def story_id(self) -> str:
        """Questions that share it are not independent."""
        return self.scenario or hashlib.sha256(answer_key(self.story).encode(errors="replace")).hexdigest()[:12]

    def is_right(self, answer: str | None) -> bool:
        return self.gold is not None and is_right(answer, (self.gold, *self.aliases), self.question, self.choices)

    def shuffled(self) -> "Item":
        """The options' order then depends on neither the file's order nor the gold answer.

        Options that refer to others, by place or by label, keep theirs.
        """
        if any(map(_REFERS_TO_OTHERS.search, self.choices)):
            return self
        choices = sorted(self.choices)
        Random(ascii((self.story.split(), self.question))).shuffle(choices)
        return replace(self, choices=tuple(choices))

    def problem(self, convention: Convention | None = None) -> Problem:
        """All that the reasoner is given. The gold answer stays behind."""
        return Problem.from_text(self.story, self.question, convention or self.convention, self.choices)


def half_of(story_number: int) -> Half:
    return "report" if story_number % 2 else "study"


def halved(items: Iterable[Item]) -> list[Item]:
    """Gives a half to the items that have none, by the order in which their stories first appear."""
    numbers: dict[str, int] = {}
    return [replace(item, half=item.half or half_of(numbers.setdefault(item.story, len(numbers)))) for item in items]
