"""One turn in the making: what its tools share. Nothing is read twice that an earlier turn has read."""

from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass, field, replace
from functools import reduce

from doxa.agent.api import answer, read
from doxa.agent.chat.context import Context
from doxa.agent.chat.turns import Turn
from doxa.agent.facts import Facts, read_facts
from doxa.agent.records import AnswerRecord
from doxa.agent.settings import Settings
from doxa.simulator.belief.table import Table
from doxa.simulator.convention import Convention
from doxa.simulator.grammar.reader import GrammarReader
from doxa.simulator.problem import Problem
from doxa.simulator.reader import TRACKER, Reading
from doxa.simulator.result import Result, Status, TraceStep
from doxa.simulator.story import Story
from doxa.simulator.support.errors import InputError, NotUnderstood
from doxa.simulator.support.progress import Monitor
from doxa.simulator.text.answers import UNKNOWN
from doxa.simulator.what_if.edit import edited
from doxa.simulator.what_if.revisions import revisions
from doxa.simulator.what_if.supposition import Supposition

AN_ESTIMATE = "This is an estimate, from a reading of the story that may be wrong."


@dataclass(frozen=True, slots=True)
class Exchange:
    earlier: Sequence[Turn]
    turn: Turn
    settings: Settings
    monitor: Monitor
    _readings: dict[Problem, Reading | None] = field(default_factory=dict)
    _facts: dict[tuple[tuple[str, ...], bool], Facts] = field(default_factory=dict)

    @classmethod
    def after(cls, earlier: Sequence[Turn], said: str, settings: Settings, monitor: Monitor) -> "Exchange":
        return cls(earlier, Turn(said=said, context=earlier[-1].context if earlier else Context()), settings, monitor)

    @property
    def context(self) -> Context:
        """As the calls so far have left it."""
        return self.turn.context

    @property
    def convention(self) -> Convention:
        return self.settings.convention or Convention.EVERYDAY

    def problem(self, context: Context) -> Problem:
        return Problem.from_steps(context.story, context.question, self.convention)

    def answer(self, context: Context) -> AnswerRecord:
        problem = self.problem(context)
        if context.suppositions and (reading := self.reading(context)) and reading.query:
            return AnswerRecord.of(problem.question, _from_reading(reading, problem.question))
        result = answer(problem, self.settings, self.monitor)
        self._readings[problem] = result.reading
        return AnswerRecord.of(problem.question, result)

    def earlier_answer(self, context: Context) -> AnswerRecord | None:
        alike = (turn for turn in (self.turn, *reversed(self.earlier)) if turn.context.tells_the_same(context))
        asked = Problem(tuple(context.story), context.question or "", self.convention)
        records = (record for turn in alike for record in turn.answers if record.question == asked.question)
        return next((record for record in records if record.problem() == asked), None)

    def reading(self, context: Context) -> Reading | None:
        """With the context's suppositions. None where the story cannot be read without a question."""
        grammar = self._tries_grammar(context)
        if context.question is None:
            with suppress(NotUnderstood):
                return Reading(GrammarReader().story(context.story, self.convention), None) if grammar else None
            return None
        problem = self.problem(context)
        reading = self._readings.get(problem)
        if not reading and (earlier := self.earlier_answer(context.but(suppositions=[]))):
            reading = self._readings[problem] = earlier.read()
        if not reading or reading.story.reader == TRACKER or not (grammar or reading.is_estimate):
            reading = self._readings[problem] = read(problem, self.settings, self.monitor, grammar)
        return reduce(_supposing, context.suppositions, reading)

    def facts(self, context: Context, grammar: bool = True) -> Facts:
        key = tuple(context.story), grammar and self._tries_grammar(context)
        if key not in self._facts:
            self._facts[key] = read_facts(context.story, self.settings, self.monitor, key[1])
        if context.tells_the_same(self.context):
            for reading in self._facts[key].main[:1]:
                self.meet_those_of(reading.story)
        return self._facts[key].changed(lambda reading: reduce(_supposing, context.suppositions, reading))

    def table(self, context: Context) -> Table:
        """That of the turn's own context is kept with the turn."""
        known = (turn.table for turn in reversed(self.earlier) if turn.table and turn.context.tells_the_same(context))
        table = next(known, None) or self.facts(context).table()
        if context.tells_the_same(self.context):
            self.turn.table = table
            self.meet(table.people)
        return table

    def meet(self, people: Sequence[str], first: bool = False) -> None:
        """`first` makes them the last spoken of."""
        known = self.context.people
        merged = dict.fromkeys([*people, *known] if first else [*known, *people])
        self.turn.context = self.context.but(people=list(merged))

    def meet_those_of(self, story: Story) -> None:
        aliases = {alias: each.name for each in story.entities if each.kind == "person" for alias in each.aliases}
        self.turn.context = self.context.but(aliases=aliases | self.context.aliases)
        self.meet(story.people)

    def move_to(self, context: Context) -> None:
        if not context.tells_the_same(self.context):
            self.turn.table, self.turn.shows_table = None, False
        self.turn.context = context

    def _tries_grammar(self, context: Context) -> bool:
        unverified = (self.settings.reader, self.settings.verifier) == ("auto", "none")
        return (self.settings.tries_grammar or unverified) and not context.suppositions


def _supposing(reading: Reading, supposition: Supposition) -> Reading:
    """The reading for one question may leave out someone whom the reading for another had."""
    with suppress(InputError):
        for way in revisions(reading, supposition)[:1]:
            return replace(reading, story=edited(reading.story, way.edits))
    return reading


def _from_reading(reading: Reading, question: str) -> Result:
    steps = tuple(map(TraceStep, reading.story.steps, reading.beliefs))
    reason = "This is an estimate, from the reading with your changes."
    result = Result(reading.answer.text or UNKNOWN, Status.UNVERIFIED, reading.story.convention, steps, reason=reason)
    return result.with_reading(reading, question)
