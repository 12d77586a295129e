"""What a conversation stores. It is written as plain JSON values, and validated when read.

LangGraph would store a pydantic object by its class name, and silently return an empty one after a rename.
"""

from typing import Any, Literal
from uuid import uuid4

from pydantic import BaseModel, Field

from doxa.agent.records import AnswerRecord
from doxa.simulator.what_if.supposition import Supposition

FORMAT = 2


class Context(BaseModel):
    """What the next message builds on."""

    story: list[str] = []
    question: str | None = None
    original: list[str] | None = None
    """The story that this one branched from."""
    supposing: bool = False
    """The branch is a bare what-if, which the next what-if replaces rather than adds to."""
    retold: bool = False
    """An earlier one of the branch's what-ifs changed the text, so replacing them restores the original."""
    suppositions: list[Supposition] = []
    """Corrections and what-ifs that change the reading and not the text. Each question's reading gets them afresh."""


class Plan(BaseModel):
    """What a message was taken to mean."""

    action: Literal["tell", "ask", "explain", "branch"]
    context: Context
    label: str = ""
    earlier_questions: list[str] = []
    """Asked in the same message, before the context's."""


class Change(BaseModel):
    whose: str
    before: str
    after: str


class Turn(BaseModel):
    id: str = Field(default_factory=lambda: uuid4().hex)
    said: str
    context: Context
    reply: str = ""
    answers: list[AnswerRecord] = []
    changes: list[Change] = []
    options: list[Plan] = []
    """What the message might have meant. The next message can pick one by its number."""

    @property
    def answer(self) -> AnswerRecord | None:
        """To the last question of the message."""
        return self.answers[-1] if self.answers else None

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


def migrated(stored: dict[str, Any], version: int) -> dict[str, Any]:
    """A stored turn or plan in today's format. Format 1 had `amendments`, and an action of their own for them."""
    if version == FORMAT:
        return stored
    context = dict(stored["context"])
    context["suppositions"] = [each | _AMENDMENTS[each["kind"]] for each in context.pop("amendments", [])]
    changes = {"context": context, "options": [migrated(plan, version) for plan in stored.get("options", [])]}
    return stored | changes | ({"action": "branch"} if stored.get("action") == "amend" else {})
