"""What an event shows, and to whom. Both belief engines run on these."""

from collections.abc import Collection, Iterable, Mapping
from dataclasses import dataclass, field
from typing import Literal, NamedTuple

from doxa.simulator.world.actions import Spot


class Fact(NamedTuple):
    """`label` is what a container's label says; `inspected`, that its inside was seen or told.

    `room` is the room that a container was seen in; `topic`, that a subject of conversation was heard of.
    """

    kind: Literal["place", "person", "label", "inspected", "room", "topic"]
    subject: str


Value = Spot | str


@dataclass(frozen=True, slots=True, eq=False)
class View:
    """An event from one standpoint, and so one event of an action model.

    `accepts` says whether the facts change from here. The people in `shared` are thought to have
    this same view, those in `others` a view of their own, and the rest to notice nothing.
    """

    accepts: bool
    others: Mapping[str, "View"] = field(default_factory=dict)
    shared: frozenset[str] = frozenset()

    def of(self, person: str) -> "View":
        return self if person in self.shared else self.others.get(person, UNAWARE)

    def of_chain(self, chain: Iterable[str]) -> "View":
        view = self
        for person in chain:
            view = view.of(person)
        return view

    def reaches(self, chain: Iterable[str]) -> bool:
        return self.of_chain(chain).accepts


UNAWARE = View(accepts=False)


@dataclass(frozen=True, slots=True)
class Update:
    """Where the view accepts it, `shown` facts take their values (None is unknown), and anything
    else that was thought to be at an `emptied` spot becomes unknown."""

    view: View
    shown: Mapping[Fact, Value | None]
    emptied: frozenset[Spot] = frozenset()


def _own_view(person: str, accepts: bool, others: Mapping[str, View]) -> View:
    return View(accepts, others, frozenset([person]))


def witnessed(witnesses: Collection[str], distracted: Collection[str] = (), unseen: Collection[str] = ()) -> View:
    """A real event: common belief among its witnesses, who think that the distracted saw it too."""
    common = View(True, shared=frozenset(witnesses).union(distracted))
    views = dict.fromkeys(witnesses, common)
    watched = dict.fromkeys(common.shared, common) if unseen else {}
    views |= {watcher: _own_view(watcher, True, watched) for watcher in unseen}
    return View(True, views)


def claimed(
    speaker: str,
    hearers: Collection[str],
    *,
    speaker_accepts: bool,
    doubters: Collection[str] = (),
    deaf: Collection[str] = (),
    unseen: Iterable[str] = (),
) -> View:
    """An everyday claim. The speaker assumes that every hearer, even a `deaf` one, believed it."""
    common = View(True, shared=frozenset([speaker, *hearers]))
    persuaded = dict.fromkeys(hearers, common)
    views = {hearer: common for hearer in hearers if hearer not in deaf}
    views[speaker] = _own_view(speaker, speaker_accepts, persuaded)
    overheard = persuaded | {speaker: common}
    views |= {eavesdropper: _own_view(eavesdropper, True, overheard) for eavesdropper in unseen}
    seen_through = persuaded | {speaker: _own_view(speaker, False, persuaded)}
    views |= {doubter: _own_view(doubter, False, seen_through) for doubter in doubters if doubter in views}
    return View(False, views)


def claimed_by_exit_order(speaker: str, listeners: Iterable[str], trusting: Iterable[str]) -> View:
    """A Hi-ToM claim, which reaches no chain longer than two."""
    views = {who: _own_view(who, True, {speaker: _own_view(speaker, True, {})}) for who in trusting}
    views[speaker] = _own_view(speaker, False, {who: _own_view(who, True, {}) for who in listeners})
    return View(False, views)


def revised(value: Value | None, fact: Fact, chain: tuple[str, ...], updates: Iterable[Update]) -> Value | None:
    """The chain's belief after the updates. This is the fast path: no worlds are built."""
    for update in updates:
        if fact in update.shown:
            if update.view.reaches(chain):
                value = update.shown[fact]
        elif value in update.emptied and update.view.reaches(chain):
            value = None
    return value


class Past(list[Update]):
    """The updates so far, which are only ever added to."""

    def __init__(self) -> None:
        self._beliefs: dict[tuple[Fact, tuple[str, ...]], tuple[Value | None, int]] = {}

    def belief(self, fact: Fact, *chain: str) -> Value | None:
        """Goes on from where it was last asked, since every claim asks this of every hearer."""
        value, seen = self._beliefs.get((fact, chain), (None, 0))
        value = revised(value, fact, chain, self[seen:])
        self._beliefs[fact, chain] = value, len(self)
        return value
