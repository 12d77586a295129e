"""A story boiled down to one matter: the values that it takes, and who learns of each.

Scripts give an account by their marks, and the PBM estimates one from prose. It needs no rooms or containers,
so it also serves for a meeting's time or the state of an oven.
"""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from enum import IntEnum
from typing import NamedTuple

from doxa.simulator.updates import View


class Standing(IntEnum):
    """How a value comes up."""

    REAL = 0
    CLAIM = 1
    PAST = 2
    """Real before the values that the text has already given."""
    BACK = 3
    """The real value before the last one returns, without being named."""


class Role(IntEnum):
    """How a person takes a value."""

    UNAWARE = 0
    OPEN = 1
    SECRET = 2
    MISSED = 3
    REJECTS = 4


BELIEVES = (Role.OPEN, Role.SECRET)
AWARE = (Role.OPEN, Role.SECRET, Role.REJECTS)
THOUGHT_TO_BELIEVE = (Role.OPEN, Role.MISSED, Role.REJECTS)


class Sort(IntEnum):
    """What a question wants of an account."""

    VALUE = 0
    FIRST = 1
    KNOWS = 2
    """Whether the last of the chain has the right value, as far as the others can tell."""
    WHO_KNOWS = 3
    WHETHER = 4
    """Whether the value is the one that the question gives."""
    OTHER = 5
    """Something that an account cannot answer."""


class Uptake(NamedTuple):
    role: Role
    step: int


@dataclass(frozen=True, slots=True)
class News:
    """A value coming up once. A value of None is the expected place found empty."""

    value: str | None
    standing: Standing
    step: int
    uptakes: Mapping[str, Uptake]

    @property
    def view(self) -> View:
        roles = {person: uptake.role for person, uptake in self.uptakes.items()}
        common = View(True, shared=frozenset(person for person, role in roles.items() if role in THOUGHT_TO_BELIEVE))
        others = dict.fromkeys(common.shared, common)
        aware = {who: View(role in BELIEVES, others, frozenset([who])) for who, role in roles.items() if role in AWARE}
        return View(self.standing is not Standing.CLAIM, aware)

    def reaches(self, chain: Sequence[str]) -> int | None:
        """The step at which the chain takes the value, if it does."""
        if not self.view.reaches(chain):
            return None
        return max((self.uptakes[person].step for person in chain), default=self.step)


@dataclass(frozen=True, slots=True)
class Account:
    steps: int
    news: tuple[News, ...]
    """In the order of the text."""

    def sources(self, chain: Sequence[str], at_start: bool = False) -> list[int | None]:
        """After each step, which of the news gives the chain its belief."""
        arrivals = [(step, at) for at, news in enumerate(self.news) if (step := news.reaches(chain)) is not None]

        def recency(arrival: tuple[int, int]) -> tuple[bool, int, int]:
            step, at = arrival
            news = self.news[at]
            # A claim is as old as its making, however late it is read. So a label yields to having looked.
            made = news.standing is Standing.CLAIM and news.value is not None
            return news.standing is not Standing.PAST, news.step if made else step, at

        so_far = ([arrival for arrival in arrivals if arrival[0] <= step] for step in range(self.steps))
        return [(min if at_start else max)(known, key=recency)[1] if known else None for known in so_far]

    def beliefs(self, chain: Sequence[str], at_start: bool = False) -> list[str | None]:
        return [None if at is None else self.news[at].value for at in self.sources(chain, at_start)]


def restored(earlier: Sequence[tuple[str | None, Standing]]) -> str | None:
    """The value that "put it back" means, after the earlier values."""
    real = [value for value, standing in earlier if standing in (Standing.REAL, Standing.BACK)]
    return next((value for value in reversed(real) if value != real[-1]), real[-1] if real else None)
