"""What a reader makes of a problem, and what the search may propose from that."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from functools import cached_property
from typing import Protocol

from doxa.simulator.belief.answer import NEVER, Answer, answer, answers
from doxa.simulator.belief.timeline import Timeline
from doxa.simulator.problem import Problem
from doxa.simulator.query import Holds, Query, ValueOf, When, Who
from doxa.simulator.story import Story
from doxa.simulator.text.answers import NOTHING, answer_key, listed
from doxa.simulator.text.choices import matching_choice

GRAMMAR, PROSE, TRACKER, MODEL = "grammar", "prose", "tracker", "model"
"""The readers, as `Story.reader` names them."""


@dataclass(frozen=True)
class Reading:
    story: Story
    query: Query | None
    """None where the story cannot answer the question: it is not about beliefs, or no events were read."""
    guesses: tuple[str, ...] = field(default=(), compare=False)
    """Other answers that are worth proposing, though this reading may give none of them."""

    @property
    def is_estimate(self) -> bool:
        """Only the grammar declines what it is not sure of."""
        return self.story.reader != GRAMMAR

    @cached_property
    def timeline(self) -> Timeline:
        return Timeline(self.story)

    @cached_property
    def answer(self) -> Answer:
        return answer(self.timeline, self.query) if self.query else Answer(None)

    @property
    def evidence(self) -> list[int]:
        """The steps that the answer rests on."""
        return sorted({event.span.step for event in self.answer.evidence})

    @cached_property
    def beliefs(self) -> tuple[str | None, ...]:
        """The answer after each step. The grammar gives none where that is in doubt."""
        if self.query is None:
            return (None,) * len(self.story.steps)
        return tuple(None if a.doubt and not self.is_estimate else a.text for a in answers(self.timeline, self.query))


class Reader(Protocol):
    def read(self, problem: Problem) -> Reading:
        """Raises `NotUnderstood` if it declines the text."""


def options(reading: Reading, choices: Sequence[str] = ()) -> list[list[str | None]]:
    """For each step, the beliefs worth proposing. A trace has to end on one of the choices, if there are any."""
    by_step = [list(dict.fromkeys(_candidates(reading, step))) for step in range(len(reading.story.steps))]
    known = set(map(answer_key, by_step[-1]))
    by_step[-1] += [guess for guess in reading.guesses if answer_key(guess) not in known]
    unknown = matching_choice(None, choices)
    return [*by_step[:-1], [None if choice == unknown else choice for choice in choices] or by_step[-1]]


def _candidates(reading: Reading, step: int) -> list[str | None]:
    query, belief = reading.query, reading.beliefs[step]
    if isinstance(query, Holds):
        return [*query.replies, *([] if reading.is_estimate else [belief])]
    if isinstance(query, Who):
        # Every set of people would be too many, so these differ from the story's own by one person.
        people = query.among or reading.story.people
        found = {person for person in people if f" {person} " in f" {belief} ".replace(",", "")}
        return [belief, *(listed([each for each in people if (each in found) != (each == who)]) for who in people)]
    if isinstance(query, When):
        return [NEVER, belief]
    fact = query.fact if isinstance(query, ValueOf) else None
    contents = fact is not None and fact.attribute == "contents"
    kinds = ("value", "thing") if contents else ("value", "place", "room")
    named = (entity for entity in reading.story.entities if entity.kind in kinds and entity.step <= step)
    names = (entity.name for entity in named if not fact or entity.name != fact.subject)
    # A room and a container may both be "the pantry".
    spelt = (belief if belief and answer_key(name) == answer_key(belief) else name for name in names)
    return [None, *[NOTHING] * contents, *spelt, belief]
