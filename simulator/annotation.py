"""Labels on a text in prose: the words that give one fact its values, and who learns each.

The training scripts carry these labels, and the prose network predicts them. Either way they become a `Story`.
"""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from enum import IntEnum
from typing import Any, NamedTuple

from doxa.simulator.convention import Convention
from doxa.simulator.query import WHO, Holds, Is, KnowsValue, Query, ValueOf, Who, believed
from doxa.simulator.reader import PROSE, Reading
from doxa.simulator.story import Access, Audience, Chain, Entity, Event, Fact, Span, Stance, Story

FACT = Fact("what is asked about", "value")
"""The labels do not name their fact."""


class ValueKind(IntEnum):
    REAL = 0
    CLAIM = 1
    PAST = 2
    """Real before the values that the text has already given."""
    BACK = 3
    """The real value before the last one returns, without being named."""


class Awareness(IntEnum):
    UNAWARE = 0
    OPEN = 1
    SECRET = 2
    MISSED = 3
    REJECTS = 4


BELIEVES = (Awareness.OPEN, Awareness.SECRET)
AWARE = (*BELIEVES, Awareness.REJECTS)
WITNESSES = (Awareness.OPEN, Awareness.MISSED, Awareness.REJECTS)
EXCEPTIONS: dict[Awareness, Stance] = {
    Awareness.SECRET: "accepts",
    Awareness.MISSED: "unaware",
    Awareness.REJECTS: "rejects",
}


class QuestionType(IntEnum):
    VALUE = 0
    FIRST = 1
    KNOWS = 2
    """Whether the last of the chain has the right value, as far as the others can tell."""
    WHO_KNOWS = 3
    WHETHER = 4
    """Whether the value is the one that the question gives."""
    OTHER = 5
    """Something that beliefs about one fact cannot answer."""


class PersonLabel(NamedTuple):
    awareness: Awareness
    step: int
    """When they learn of the value, which may be long after the text gives it."""


@dataclass(frozen=True, slots=True)
class ValueLabel:
    """A value coming up once. A value of None is the expected place found empty."""

    value: str | None
    kind: ValueKind
    step: int
    people: Mapping[str, PersonLabel]
    characters: tuple[int, int | None] = field(default=(0, None), compare=False)
    """Of its words in the step."""
    confidence: float = field(default=1.0, compare=False)

    def is_believed_by(self, person: str) -> bool:
        return person in self.people and self.people[person].awareness in BELIEVES


def restored(earlier: Sequence[tuple[str | None, ValueKind]]) -> str | None:
    """The value that "put it back" means, after the earlier values."""
    real = [value for value, kind in earlier if kind in (ValueKind.REAL, ValueKind.BACK)]
    return next((value for value in reversed(real) if value != real[-1]), real[-1] if real else None)


@dataclass(frozen=True, slots=True)
class Annotation:
    """The labels of a story and its question."""

    steps: int
    values: tuple[ValueLabel, ...]
    """In the order of the text."""
    people: tuple[str, ...] = ()
    chain: Chain = ()
    question_type: QuestionType = QuestionType.VALUE
    about: tuple[str, ...] = ()
    """The values that make the answer yes, for a question of whether."""
    other_names: tuple[tuple[str, str], ...] = ()
    """Each further wording that the story has for someone, with that person."""

    def reading(self, steps: Sequence[str], convention: Convention = Convention.EVERYDAY) -> Reading:
        people = (
            Entity(person, "person", aliases=tuple(name for name, who in self.other_names if who == person))
            for person in self.people
        )
        values = (Entity(label.value, "value", label.step) for label in self.values if label.value)
        return Reading(Story(tuple(steps), (*people, *values), self._events(), (), convention, PROSE), self._query())

    def _events(self) -> tuple[Event, ...]:
        """Flashbacks come first. A claim dates from when it was made, so a label read late yields to a look."""
        dated = [
            ((label.kind is not ValueKind.PAST, label.step if event.kind == "claim" else event.span.step, at), event)
            for at, label in enumerate(self.values)
            for event in _events(label)
        ]
        times = {date: time for time, date in enumerate(sorted({date for date, _ in dated}))}
        return tuple(sorted((replace(event, time=times[date]) for date, event in dated), key=lambda e: e.span.step))

    def _query(self) -> Query | None:
        match self.question_type:
            case QuestionType.OTHER:
                return None
            case QuestionType.WHO_KNOWS:
                return Who(KnowsValue(WHO, FACT))
            case QuestionType.KNOWS if self.chain:
                return Holds(believed(self.chain[:-1], KnowsValue(self.chain[-1], FACT)))
            case QuestionType.WHETHER:
                return Holds(believed(self.chain, Is(FACT, self.about)))
        return ValueOf(self.chain, FACT, "start" if self.question_type is QuestionType.FIRST else "end")

    def to_json(self) -> dict[str, Any]:
        """An answer's `estimate`."""
        news = [
            {
                "value": label.value,
                "standing": label.kind.name.lower(),
                "step": label.step,
                "people": {who: {"role": how.name.lower(), "step": at} for who, (how, at) in label.people.items()},
            }
            for label in self.values
        ]
        asked = {"chain": list(self.chain), "sort": self.question_type.name.lower(), "about": list(self.about)}
        cast = {"people": list(self.people), "other_names": dict(self.other_names)}
        return {"steps": self.steps, **cast, **asked, "news": news}

    @classmethod
    def from_json(cls, stored: dict[str, Any]) -> "Annotation":
        """Raises `ValueError` for anything but what `to_json` gives."""

        def label(item: dict[str, Any]) -> ValueLabel:
            people = {
                who: PersonLabel(Awareness[how["role"].upper()], int(how["step"]))
                for who, how in item["people"].items()
            }
            return ValueLabel(item["value"], ValueKind[item["standing"].upper()], int(item["step"]), people)

        try:
            told = int(stored["steps"]), tuple(map(label, stored["news"])), tuple(stored["people"])
            asked = tuple(stored["chain"]), QuestionType[stored["sort"].upper()], tuple(stored["about"])
            return cls(*told, *asked, tuple(stored.get("other_names", {}).items()))
        except (KeyError, TypeError, AttributeError) as error:
            raise ValueError(f"this is no estimate ({error!r})") from None


def _events(label: ValueLabel) -> Iterator[Event]:
    """One where the text gives the value, and one at each later step where somebody learns of it."""
    people = {who: each for who, each in label.people.items() if each.awareness is not Awareness.UNAWARE}
    steps = {each.step for each in people.values()} | ({label.step} if label.value else set())
    for step in sorted(steps):
        so_far = {who: each for who, each in people.items() if each.step <= step}
        audience = Audience(
            frozenset(who for who, (how, _) in so_far.items() if how in WITNESSES),
            tuple(Access((who,), EXCEPTIONS[how]) for who, (how, _) in so_far.items() if how in EXCEPTIONS),
            frozenset(who for who, each in so_far.items() if each.step < step),
        )
        given = bool(label.value) and step == label.step
        claimed = bool(label.value) and label.kind is ValueKind.CLAIM
        yield Event(
            Span(step, *label.characters) if given else Span(step),
            0,
            "claim" if claimed else "change" if given else "report" if label.value else "observation",
            {FACT: label.value},
            audience,
            confidence=label.confidence,
        )
