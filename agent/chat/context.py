"""What the next message builds on."""

from typing import Any, Self

from pydantic import BaseModel

from doxa.simulator.belief.wording import matter_of
from doxa.simulator.text.clauses import stems
from doxa.simulator.what_if.supposition import Supposition

_KEPT_QUESTIONS = 5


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
    focus: list[str] = []
    """Whom the user has put forward since the last question. A pronoun means the first that it fits."""
    aliases: dict[str, str] = {}
    """What else the story calls them, such as "the cook"."""
    asked: list[str] = []
    """The first question about this story, and the last few."""

    def but(self, **changes: Any) -> Self:
        return self.model_copy(update=changes)

    def asking(self, question: str, before: str | None = None) -> Self:
        """A question such as "Where is it?" keeps the matter that was named before."""
        matter, asked = matter_of(question), [*self.asked, *[question] * (self.asked[-1:] != [question])]
        is_vaguer = self.matter and (not matter or not stems(matter.rpartition("|")[2]) - {"it", "its"})
        kept = asked[:1] + asked[1:][-_KEPT_QUESTIONS:]
        matter = self.matter if is_vaguer else matter
        return self.but(question=question, before=before, matter=matter, asked=kept, focus=[])

    def without_what_ifs(self) -> Self:
        """Corrections stay."""
        if self.factual is None:
            return self
        kept = [each for each in self.suppositions if each.step is not None]
        return self.but(story=self.factual, factual=None, suppositions=kept)

    def tells_the_same(self, other: "Context") -> bool:
        return self.story == other.story and self.suppositions == other.suppositions
