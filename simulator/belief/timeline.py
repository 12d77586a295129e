"""A staged story: who believes what after each step."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from functools import cached_property

from doxa.simulator.text.answers import NOTHING
from doxa.simulator.updates import Fact, Update, Value, View, revised
from doxa.simulator.world.actions import Question, Spot

HEARD = "heard of it"

History = Callable[[Fact, tuple[str, ...]], list[Value | None]]


@dataclass(frozen=True)
class Timeline:
    """The updates of each step. Beliefs use hindsight: "she was watching" counts at the step she saw."""

    updates: Sequence[Sequence[Update]]
    people: tuple[str, ...]
    rooms: frozenset[str] = frozenset()
    _bearing: dict[Fact, list[list[Update]]] = field(default_factory=dict, init=False, repr=False, compare=False)

    def history(self, fact: Fact, chain: tuple[str, ...]) -> list[Value | None]:
        value: Value | None = None
        return [value := revised(value, fact, chain, step) if step else value for step in self.bearing_on(fact)]

    def values(self, fact: Fact) -> list[Value]:
        """Those that the fact is ever shown to have, in story order."""
        return [value for shown, value in self.ever_shown if shown == fact and value is not None]

    def bearing_on(self, fact: Fact) -> list[list[Update]]:
        """For each step, the updates that can change a belief about the fact."""
        if fact not in self._bearing:
            values = set(self.values(fact))
            self._bearing[fact] = [
                [update for update in step if fact in update.shown or not update.emptied.isdisjoint(values)]
                for step in self.updates
            ]
        return self._bearing[fact]

    def beliefs(self, question: Question, history: History | None = None) -> list[str | None]:
        """The belief after each step, None while there is none. `history` swaps in another engine."""
        history = history or self.history
        if question.matter == "contents":
            beliefs = self._contents(question.subject, question.chain, history)
        elif question.matter == "topic":
            beliefs = [HEARD if value else None for value in history(Fact("topic", question.subject), question.chain)]
        else:
            beliefs = self._places(Fact(question.matter, question.subject), question.chain, history)
        if question.at_start:
            first: str | None = None
            return [first := first or belief for belief in beliefs]
        return beliefs

    def news(self, question: Question) -> list[list[View]]:
        """For each step, the views of its updates that bear on the question's matter."""

        def bears(update: Update) -> bool:
            if question.matter != "contents":
                return Fact(question.matter, question.subject) in update.shown
            about_it = any(Fact(kind, question.subject) in update.shown for kind in ("label", "inspected"))
            return about_it or Spot("in", question.subject) in update.shown.values()

        return [[update.view for update in updates if bears(update)] for updates in self.updates]

    def _places(self, fact: Fact, chain: tuple[str, ...], history: History) -> list[str | None]:
        places = [spot.answer if isinstance(spot, Spot) else None for spot in history(fact, chain)]
        for _, container in self._facts(lambda shown, value: shown.kind == "label" and value == fact.subject):
            labelled = self._by_label(container, chain, history)
            places = [
                place or (container if says == fact.subject else None)
                for place, says in zip(places, labelled, strict=True)
            ]
        return places

    def _contents(self, container: str, chain: tuple[str, ...], history: History) -> list[str | None]:
        inside = Spot("in", container)
        things = {fact.subject: history(fact, chain) for fact in self._facts(lambda _, value: value == inside)}
        inspected = history(Fact("inspected", container), chain)
        labelled = self._by_label(container, chain, history)
        return [
            " and ".join(thing for thing, spots in things.items() if spots[step] == inside)
            or (NOTHING if inspected[step] else labelled[step])
            for step in range(len(self.updates))
        ]

    def _by_label(self, container: str, chain: tuple[str, ...], history: History) -> list[str | None]:
        """What the chain takes from the label, which yields to looking and to being told."""
        if not chain:
            return [None] * len(self.updates)
        pairs = zip(history(Fact("label", container), chain), history(Fact("inspected", container), chain), strict=True)
        return [says if isinstance(says, str) and not inspected else None for says, inspected in pairs]

    def _facts(self, wanted: Callable[[Fact, Value | None], bool]) -> list[Fact]:
        return list(dict.fromkeys(fact for fact, value in self.ever_shown if wanted(fact, value)))

    @cached_property
    def ever_shown(self) -> list[tuple[Fact, Value | None]]:
        """Each fact with each value that it takes, in story order."""
        shown = (item for updates in self.updates for update in updates for item in update.shown.items())
        return list(dict.fromkeys(shown))
