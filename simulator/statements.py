"""What a text says of one fact and what is asked about it: the labels of the learned reader."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from enum import IntEnum
from itertools import permutations

from doxa.simulator.annotation import (
    AWARE,
    EXCEPTIONS,
    FACT,
    WITNESSES,
    Annotation,
    Awareness,
    PersonLabel,
    QuestionType,
    ValueKind,
    ValueLabel,
)
from doxa.simulator.logic.formula import Believes, Formula
from doxa.simulator.query import WHO, After, Holds, Is, KnowsValue, Mistaken, Query, Time, ValueOf, When, Who, believed
from doxa.simulator.reader import PROSE, Reading
from doxa.simulator.story import Access, Audience, Chain, Entity, Event, Span, Story


@dataclass(frozen=True, slots=True)
class Statement:
    """Words that give the fact a value, with those who take it in there."""

    span: Span
    value: str | None
    """None where the thing is found missing."""
    kind: ValueKind
    people: Mapping[str, Awareness]
    named: bool = True
    """False where the words only refer to an earlier value, as in "told her everything"."""
    confidence: float = 1.0


class Attitude(IntEnum):
    VALUE = 0
    IS = 1
    KNOWS = 2
    WRONG = 3
    OTHER = 4


class Sought(IntEnum):
    ANSWER = 0
    WHO = 1
    WHEN = 2


class Tense(IntEnum):
    END = 0
    FIRST = 1
    EVER = 2
    AT = 3


@dataclass(frozen=True, slots=True)
class Asked:
    attitude: Attitude
    chain: Chain = ()
    values: tuple[str, ...] = ()
    """Those that `IS` asks about."""
    sought: Sought = Sought.ANSWER
    negated: bool = False
    tense: Tense = Tense.END
    moment: Span | None = None

    def query(self) -> Query | None:
        at: Time = "start" if self.tense is Tense.FIRST else After((self.moment,)) if self.moment else "end"
        chain = (*self.chain, WHO) if self.sought is Sought.WHO else self.chain
        if self.attitude is Attitude.VALUE:
            return ValueOf(self.chain, FACT, at)
        if self.attitude is Attitude.OTHER or not (chain or self.attitude is Attitude.IS):
            return None
        held: Formula = Is(FACT, self.values)
        if chain and self.attitude is Attitude.IS:
            held = Believes(chain[-1], held)
        elif chain:
            held = (KnowsValue if self.attitude is Attitude.KNOWS else Mistaken)(chain[-1], FACT)
        formula = believed(chain[:-1], ~held if self.negated else held)
        if self.sought is Sought.ANSWER:
            return Holds(formula, at)
        return Who(formula, at) if self.sought is Sought.WHO else When(formula, at)


def reading_of(
    steps: Sequence[str], people: Sequence[Entity], statements: Sequence[Statement], asked: Asked, assumed: str | None
) -> Reading:
    """`statements` are in the text's order. `assumed` is what everyone takes for granted until they have news."""
    if asked.tense is Tense.EVER and asked.attitude is Attitude.IS:
        held = [each for each in statements if each.value in asked.values]
        is_of_belief = asked.chain or asked.sought is Sought.WHO
        statements = held if any(is_of_belief or each.kind is not ValueKind.CLAIM for each in held) else statements
    events = list(_events(statements))
    if assumed:
        is_so = all(each.kind is ValueKind.CLAIM for each in statements)
        everyone = Audience(frozenset(person.name for person in people))
        events.insert(
            0, Event(Span(0, 0, 0), -len(events) - 1, "change" if is_so else "claim", {FACT: assumed}, everyone)
        )
    named = {event.facts[FACT]: event.span.step for event in reversed(events)}
    values = (Entity(value, "value", step) for value, step in reversed(named.items()) if isinstance(value, str))
    return Reading(Story(tuple(steps), (*people, *values), tuple(events), reader=PROSE), asked.query())


def annotation_of(story: Story, statements: Sequence[Statement], asked: Asked) -> Annotation:
    """As an answer's `estimate` gives them. Its question has fewer forms, so this is the nearest."""
    labels = (
        ValueLabel(s.value, s.kind, s.span.step, {who: PersonLabel(how, s.span.step) for who, how in s.people.items()})
        for s in statements
    )
    if asked.attitude is Attitude.VALUE:
        form = QuestionType.FIRST if asked.tense is Tense.FIRST else QuestionType.VALUE
    elif asked.sought is Sought.WHO:
        form = QuestionType.WHO_KNOWS
    else:
        form = QuestionType.WHETHER if asked.attitude is Attitude.IS else QuestionType.KNOWS
    others = ((alias, person.name) for person in story.entities for alias in person.aliases)
    return Annotation(len(story.steps), tuple(labels), story.people, asked.chain, form, asked.values, tuple(others))


def _events(statements: Sequence[Statement]) -> Iterator[Event]:
    real: Statement | None = None
    for time, each in enumerate(statements):
        access = [Access((who,), EXCEPTIONS[how]) for who, how in each.people.items() if how in EXCEPTIONS]
        doubters = [who for who, how in each.people.items() if how is Awareness.REJECTS]
        # Whoever saw another learn the truth does not take them to be fooled.
        access += [
            Access((who, other), "rejects")
            for who, other in permutations(doubters, 2)
            if real and real.people.get(who) in AWARE and real.people.get(other) is Awareness.OPEN
        ]
        audience = Audience(frozenset(who for who, how in each.people.items() if how in WITNESSES), tuple(access))
        is_news = each.value and (each.kind is ValueKind.PAST or not real or real.value != each.value)
        yield Event(
            each.span,
            time - len(statements) if each.kind is ValueKind.PAST else time,
            "claim" if each.value and each.kind is ValueKind.CLAIM else "change" if is_news else "observation",
            {FACT: each.value},
            audience,
            confidence=each.confidence,
        )
        real = each if each.value and each.kind is ValueKind.REAL else real
