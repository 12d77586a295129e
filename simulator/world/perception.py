"""Who sees an action, and the record of what each was shown."""

from collections.abc import Collection, Iterable

from doxa.simulator.belief.view import revised
from doxa.simulator.story import Access, Audience, Chain, Event, Fact, Stance, Value


def exceptions(people: Iterable[str], stance: Stance) -> tuple[Access, ...]:
    return tuple(Access((person,), stance) for person in people)


def witnessed(witnesses: Collection[str], distracted: Collection[str] = (), unseen: Collection[str] = ()) -> Audience:
    """Common belief among the witnesses, who think that the distracted saw it too."""
    if not distracted and not unseen:
        return Audience(frozenset(witnesses))
    unaware = (person for person in distracted if person not in witnesses and person not in unseen)
    return Audience(
        frozenset([*witnesses, *distracted]), exceptions(unaware, "unaware") + exceptions(unseen, "accepts")
    )


class Past(list[Event]):
    """The events so far, which are only ever added to."""

    def __init__(self) -> None:
        self._beliefs: dict[tuple[Fact, Chain], tuple[Value | None, int]] = {}

    def belief(self, fact: Fact, *chain: str) -> Value | None:
        """Goes on from where it was last asked, since every claim asks this of every hearer."""
        value, seen = self._beliefs.get((fact, chain), (None, 0))
        value = revised(value, fact, chain, self[seen:])
        self._beliefs[fact, chain] = value, len(self)
        return value
