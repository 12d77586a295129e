"""Who knows what: a story's main facts by its people, at every step."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from typing import Literal, NamedTuple

from pydantic import BaseModel

from doxa.simulator.annotation import FACT
from doxa.simulator.belief.beliefs import Beliefs
from doxa.simulator.belief.explanation import fact_words
from doxa.simulator.belief.timeline import Moment, Timeline
from doxa.simulator.reader import Reading
from doxa.simulator.story import Chain, value_words
from doxa.simulator.support import limits
from doxa.simulator.support.errors import quoted
from doxa.simulator.text.answers import listed
from doxa.simulator.text.clauses import clause_around, what_is_said
from doxa.simulator.text.turns import turns

State = Literal["knows", "mistaken", "unaware"]
History = list[tuple[int, str | None]]
"""Each step at which a value changes, with the new one."""
MOST_PEOPLE = 12
_END = limits.STORY_STEPS


class Cell(NamedTuple):
    state: State
    belief: str | None
    since: int | None
    """The step from which they have held it."""

    def __str__(self) -> str:
        return {"knows": "knows", "unaware": "unaware"}.get(self.state, f"mistaken: {self.belief}")


class Row(BaseModel):
    topic: str | None
    """Such as "where the key is". A network names no fact, so its rows go by their `wordings`."""
    wordings: dict[str, str] = {}
    """For each value, the clause that first gives it."""
    truth: History
    beliefs: dict[str, History]
    doubters: dict[str, int] = {}
    """Those who see through a claim, with its step. Where the story gives no truth, that is all there is to know."""
    steps: list[int]
    """That speak of the fact."""
    is_minor: bool = False

    @classmethod
    def of(cls, reading: Reading, is_minor: bool = False) -> "Row":
        """Of the fact that the reading's query is about."""
        assert reading.query
        # What is only taken for granted has no words, and to rest in it is to be unaware.
        told = tuple(event for event in reading.story.events if event.span.end != 0)
        story, fact = replace(reading.story, events=told), reading.query.fact
        timeline = Timeline(story)

        def history(chain: Chain) -> History:
            found: History = []
            for step in sorted({event.span.step for event in story.events}):
                value = Beliefs(timeline, chain, Moment(step), []).words(fact)
                found += [(step, value)] * (value != (found[-1][1] if found else None))
            return found

        events = [event for event in story.events if fact in event.facts]
        speakers, wordings = turns(story.steps), dict[str, str]()
        for event in events if fact == FACT else ():
            clause, speaker = clause_around(story.steps, event.span, whole=True), speakers[event.span.step].speaker
            clause = what_is_said(clause) if event.kind == "claim" else clause
            is_said = speaker and not clause.startswith(speaker)
            wordings.setdefault(value_words(event.facts[fact]) or "", f"{speaker}: {clause}" if is_said else clause)
        truth, people = history(()), story.people[:MOST_PEOPLE]
        doubts = ((who, e.span.step) for e in events[::-1] for who in people if e.audience.stance(who) == "rejects")
        return cls(
            topic=None if fact == FACT else fact_words(fact),
            wordings=wordings,
            truth=truth,
            beliefs={person: history((person,)) for person in people},
            doubters=dict(doubts),
            steps=sorted({event.span.step for event in events} or {step for step, _ in truth}),
            is_minor=is_minor,
        )

    def title(self, step: int) -> str:
        """What there is to know at that step."""
        _, truth = _at(self.truth, step)
        if self.topic:
            return f"{self.topic}: {truth}" if truth else self.topic
        if truth in self.wordings:
            return self.wordings[truth]
        return f"untrue: {next(iter(self.wordings.values()), truth)}"

    def cell(self, person: str, step: int) -> Cell:
        since, belief = _at(self.beliefs.get(person, []), step)
        _, truth = _at(self.truth, step)
        if belief is not None:
            return Cell("knows" if belief == truth else "mistaken", belief, since)
        doubted = self.doubters.get(person, step + 1)
        return Cell("knows", None, doubted) if truth is None and doubted <= step else Cell("unaware", None, since)

    def reason(self, person: str, step: int, story: Sequence[str]) -> list[str]:
        """The sentences that the cell rests on."""

        def told(at: int) -> str:
            return f"step {at + 1}, {quoted(story[at])}"

        state, belief, since = self.cell(person, step)
        changed, truth = _at(self.truth, step)
        if state == "knows":
            return [f"{person} {'knows this from' if belief else 'does not believe'} {told(since or 0)}"]
        lines = [f"{person} believes {quoted(belief)}, from {told(since or 0)}"] if belief else []
        if changed is None or truth is None:
            return lines or [f"{person} has not heard {told(self.steps[0])}"]
        was_misled = belief and (since or 0) >= changed
        return [*lines, f"{'The truth is in' if was_misled else f'{person} missed'} {told(changed)}"]


class Table(BaseModel):
    people: list[str]
    rows: list[Row]
    is_estimate: bool

    @classmethod
    def of(cls, rows: Sequence[Row], is_estimate: bool) -> "Table":
        kept = sorted((row for row in rows if row.steps), key=lambda row: (row.is_minor, row.steps[0]))
        people = dict.fromkeys(person for row in kept for person in row.beliefs)
        return cls(people=list(people), rows=kept, is_estimate=is_estimate)

    def with_row(self, row: Row) -> "Table":
        """In place of those that speak of the same steps, unless they have more."""
        others = [each for each in self.rows if set(each.steps).isdisjoint(row.steps)]
        is_whole = row.beliefs.keys() == set(self.people) and all(
            each in others or {*each.steps} <= {*row.steps} for each in self.rows
        )
        return Table.of([row, *others], self.is_estimate) if is_whole else self

    def main_rows(self, step: int) -> list[Row]:
        """Those that the story has come to."""
        return [row for row in self.rows if not row.is_minor and row.steps[0] <= step]

    def having(self, state: State, row: Row, step: int) -> list[str]:
        return [person for person in self.people if row.cell(person, step).state == state]

    def grid(self, step: int) -> list[list[str]]:
        """With a row of headings."""
        cells = ([row.title(step), *(str(row.cell(who, step)) for who in self.people)] for row in self.main_rows(step))
        return [["fact", *self.people], *cells]

    def sentences(self, step: int) -> Iterator[str]:
        """One for each main fact."""
        for row in self.main_rows(step):
            knowers, outsiders = (self.having(state, row, step) for state in ("knows", "unaware"))
            wrong = (
                f"{who} wrongly believes {quoted(row.cell(who, step).belief or '')}"
                for who in self.having("mistaken", row, step)
            )
            parts = [f"known to {listed(knowers)}", *wrong, *[f"unknown to {listed(outsiders)}"] * bool(outsiders)]
            yield f"{quoted(row.title(step))}: {'; '.join(parts)}."


def changed_cells(before: Table, after: Table) -> Iterator[tuple[str, str, str]]:
    """Whose final state differs, and on what. Rows are the same fact if they share their topic or a value."""
    for row in after.main_rows(_END):
        alike = (
            old for old in before.rows if old.topic == row.topic and (row.topic or old.wordings.keys() & row.wordings)
        )
        old = next(alike, None)
        for person in after.people:
            was, now = str(old.cell(person, _END)) if old else "unaware", str(row.cell(person, _END))
            if was != now:
                yield f"{person}, on {quoted(row.topic or row.title(_END), 70)}", was, now


def _at(history: History, step: int) -> tuple[int | None, str | None]:
    return next((change for change in reversed(history) if change[0] <= step), (None, None))
