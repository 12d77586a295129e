"""An event from each standpoint, and what it does to a belief."""

from collections import defaultdict
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field
from functools import lru_cache

from doxa.simulator.story import Audience, Chain, Event, Fact, Value


@dataclass(frozen=True, slots=True, eq=False)
class View:
    """An event from one standpoint, and so one action of an action model.

    `accepts` says whether the facts change from here. The people in `shared` are thought to have
    this same view, those in `others` a view of their own, and the rest to notice nothing.
    """

    accepts: bool
    others: Mapping[str, "View"] = field(default_factory=dict)
    shared: frozenset[str] = frozenset()

    def of(self, person: str) -> "View":
        return self if person in self.shared else self.others.get(person, UNAWARE)


UNAWARE = View(accepts=False)


def view(event: Event, chain: Iterable[str] = ()) -> View:
    """The event as the chain takes it."""
    found = _compiled(event.audience, event.is_real)
    for person in chain:
        found = found.of(person)
    return found


def reaches(event: Event, chain: Iterable[str]) -> bool:
    return view(event, chain).accepts


def revised(value: Value | None, fact: Fact, chain: Chain, events: Iterable[Event]) -> Value | None:
    """The chain's belief after the events. This is the fast path: no worlds are built."""
    for event in events:
        if fact in event.facts:
            if reaches(event, chain):
                value = event.facts[fact]
        elif value in event.emptied and reaches(event, chain):
            value = None
    return value


@lru_cache(maxsize=4096)
def _compiled(audience: Audience, real: bool) -> View:
    """Each chain on the way to an exception has a view of its own. Past those, all is common among the witnesses."""
    witnesses, knew, stances = audience.witnesses, audience.already_knew, dict(audience.access)
    news = View(True, shared=witnesses)
    no_news = View(False, dict.fromkeys(witnesses - knew, news), witnesses & knew)
    following: defaultdict[Chain, set[str]] = defaultdict(set)
    for chain in stances:
        for depth, person in enumerate(chain):
            following[chain[:depth]].add(person)

    def others(chain: Chain) -> dict[str, View]:
        people = witnesses.union(following.get(chain, ())).difference(chain[-1:])
        return {person: of((*chain, person)) for person in people}

    def of(chain: Chain) -> View:
        stance = stances.get(chain, "accepts" if chain[-1] in witnesses else "unaware")
        if stance == "unaware":
            return UNAWARE
        is_news = not knew.issuperset(chain)
        if chain not in stances and chain not in following:
            return news if is_news else no_news
        return View(stance == "accepts" and is_news, others(chain), frozenset(chain[-1:]))

    return View(real, others(()))
