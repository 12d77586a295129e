"""What the next message builds on."""

from typing import Any, Self

from pydantic import BaseModel

from doxa.simulator.what_if.supposition import Supposition


class Context(BaseModel):
    story: list[str] = []
    original: list[str] | None = None
    """The story that this one branched from."""
    factual: list[str] | None = None
    """Under a what-if, the story without it. The next what-if starts from that."""
    suppositions: list[Supposition] = []
    """Corrections and what-ifs that change the reading and not the text. Each question's reading gets them afresh."""
    question: str | None = None
    before: str | None = None
    """The event before which it was asked, if any."""
    matter: str | None = None
    """What the questions were last about, such as "where|the key is" or "about the party"."""
    people: list[str] = []
    """Those whom a reader has found, and the last spoken of first."""

    def but(self, **changes: Any) -> Self:
        return self.model_copy(update=changes)

    def without_what_ifs(self) -> Self:
        """Corrections stay."""
        if self.factual is None:
            return self
        kept = [each for each in self.suppositions if each.step is not None]
        return self.but(story=self.factual, factual=None, suppositions=kept)

    def tells_the_same(self, other: "Context") -> bool:
        return self.story == other.story and self.suppositions == other.suppositions
