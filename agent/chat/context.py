"""What the next message builds on."""

from typing import Any, Self

from pydantic import BaseModel

from doxa.simulator.what_if.supposition import Supposition


class Context(BaseModel):
    story: list[str] = []
    original: list[str] | None = None
    """The story that this one branched from."""
    supposing: bool = False
    """The branch is a bare what-if, which the next what-if replaces rather than adds to."""
    retold: bool = False
    """An earlier one of the branch's what-ifs changed the text, so replacing them restores the original."""
    suppositions: list[Supposition] = []
    """Corrections and what-ifs that change the reading and not the text. Each question's reading gets them afresh."""
    question: str | None = None
    matter: str | None = None
    """What the questions were last about, such as "where|the key is" or "about the party"."""
    people: list[str] = []
    """Those whom a reader has found, and the last spoken of first."""

    def but(self, **changes: Any) -> Self:
        return self.model_copy(update=changes)

    def tells_the_same(self, other: "Context") -> bool:
        return self.story == other.story and self.suppositions == other.suppositions
