"""What a conversation stores. It is written as plain JSON values, and validated when read.

LangGraph would store a pydantic object by its class name, and silently return an empty one after a rename.
"""

from typing import Any
from uuid import uuid4

from pydantic import BaseModel, Field

from doxa.agent.chat.calls import Call, Option
from doxa.agent.chat.context import Context
from doxa.agent.records import AnswerRecord
from doxa.simulator.belief.table import Table
from doxa.simulator.result import Status

FORMAT = 3


class Change(BaseModel):
    whose: str
    before: str
    after: str


class Finding(BaseModel):
    """A short answer that a tool gave without a search."""

    answer: str
    status: Status | None = None


class Turn(BaseModel):
    id: str = Field(default_factory=lambda: uuid4().hex)
    said: str
    context: Context
    calls: list[Call] = []
    reply: str = ""
    answers: list[AnswerRecord] = []
    finding: Finding | None = None
    changes: list[Change] = []
    table: Table | None = None
    """Of the context's story, if a tool needed it."""
    shows_table: bool = False
    options: list[Option] = []
    """What the message might have meant. The next message can pick one by its number."""
    suggestions: list[str] = []
    """Messages to try, which are picked likewise."""

    @property
    def answer(self) -> AnswerRecord | None:
        """To the last question of the message."""
        return self.answers[-1] if self.answers else None

    @property
    def offers(self) -> list[str]:
        return [option.label for option in self.options] or self.suggestions

    def say(self, *lines: str) -> None:
        self.reply = "\n".join(filter(None, [self.reply, *lines]))

    def stored(self) -> dict[str, Any]:
        return self.model_dump(mode="json")


_AMENDMENTS: dict[str, dict[str, Any]] = {
    "sees": {"verb": "watch"},
    "spies": {"verb": "spy"},
    "is told": {"verb": "learn"},
    "misses": {"verb": "miss"},
    "unmoved": {"verb": "move", "denied": True},
    "unsaid": {"verb": "tell", "denied": True},
    "value": {"verb": "move"},
}


def migrated(turn: dict[str, Any], version: int) -> dict[str, Any]:
    """A stored turn in today's format. Before format 3 an option was an action and the context that it led to."""
    if version == FORMAT:
        return turn

    def context(stored: dict[str, Any]) -> dict[str, Any]:
        amended = [each | _AMENDMENTS[each["kind"]] for each in stored.get("amendments", [])]
        stored = stored | {"suppositions": amended} if version == 1 else stored
        is_retold = stored.get("retold") or not stored.get("suppositions")
        return stored | {"factual": stored["original" if is_retold else "story"] if stored.get("supposing") else None}

    def option(plan: dict[str, Any]) -> dict[str, Any]:
        asked = [*plan.get("earlier_questions", []), plan["context"].get("question")]
        calls = {"ask": [{"tool": "ask", "question": each} for each in asked], "explain": [{"tool": "explain"}]}
        branch = {"tool": "branch", "context": context(plan["context"])}
        return {"label": plan.get("label", ""), "calls": [branch, *calls.get(plan["action"], [])]}

    return turn | {"context": context(turn["context"]), "options": list(map(option, turn.get("options", [])))}
