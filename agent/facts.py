"""A story's main facts, from whichever reader the settings allow, and the table of who knows them."""

from collections.abc import Callable, Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace

from doxa.agent.engines.backends import open_engine
from doxa.agent.engines.protocol import Engine
from doxa.agent.settings import Settings
from doxa.simulator.belief.table import Row, Table
from doxa.simulator.convention import Convention
from doxa.simulator.grammar.reader import GrammarReader, is_grammatical
from doxa.simulator.problem import Problem
from doxa.simulator.query import ValueOf
from doxa.simulator.reader import Reading
from doxa.simulator.story import Fact, Spot, Story
from doxa.simulator.support.errors import InputError, NotUnderstood
from doxa.simulator.support.progress import Monitor

_MOST_FACTS, _MOST_CHECKS = 12, 60


@dataclass(frozen=True, slots=True)
class Facts:
    """Each is a reading whose query is about it."""

    main: Sequence[Reading]
    minor: Sequence[Reading] = ()
    is_estimate: bool = True

    def changed(self, change: Callable[[Reading], Reading]) -> "Facts":
        return replace(self, main=list(map(change, self.main)), minor=list(map(change, self.minor)))

    def table(self) -> Table:
        rows = [*map(Row.of, self.main), *(Row.of(each, is_minor=True) for each in self.minor)]
        return Table.of(rows, self.is_estimate)


def read_facts(
    steps: Sequence[str], settings: Settings, monitor: Monitor, grammar: bool, engine: Engine | None = None
) -> Facts:
    """The grammar's, if it is allowed and would answer for every person and fact. Otherwise they are an estimate."""
    convention = settings.convention or Convention.EVERYDAY
    if settings.only_grammar:
        return _of_the_grammar(steps, convention)
    with suppress(NotUnderstood):
        if grammar and (facts := _of_the_grammar(steps, convention)).main and not facts.is_estimate:
            return facts
    if settings.reader == "model":
        from doxa.agent.readers.model import ModelReader

        story = ModelReader(engine or open_engine(settings, monitor), monitor).story(tuple(steps), convention)
        return Facts(_readings(story, [fact for event in story.events for fact in event.facts]))
    from doxa.agent.models.pbm import PooledPBM, compact_folder

    return Facts(*PooledPBM(compact_folder(settings.verifier), settings.verifier_device, monitor).facts(tuple(steps)))


def question_about(fact: Fact, person: str | None = None) -> str:
    """For a fact of the grammar's."""
    if fact.attribute == "contents":
        return f"What {f'does {person} think is' if person else 'is'} in the {fact.subject}?"
    verb = "are" if fact.subject.endswith("s") and not fact.subject.endswith("ss") else "is"
    return f"Where does {person} think the {fact.subject} {verb}?" if person else f"Where {verb} the {fact.subject}?"


def _of_the_grammar(steps: Sequence[str], convention: Convention) -> Facts:
    story = GrammarReader().story(steps, convention)
    main = _readings(story, list(_placings(story)))
    asked = [question_about(each.query.fact, who) for each in main if each.query for who in (None, *story.people)]
    try:
        is_sure = len(asked) <= _MOST_CHECKS and all(is_grammatical(Problem(story.steps, q, convention)) for q in asked)
    except InputError:
        is_sure = False
    return Facts(main, is_estimate=not is_sure)


def _placings(story: Story) -> Iterator[Fact]:
    """Where each thing is or, if it stays in something with a label, what that holds."""
    facts = [pair for event in story.events for pair in event.facts.items()]
    labelled = {fact.subject for fact, _ in facts if fact.attribute == "label"}
    yield from (Fact(container, "contents") for container in sorted(labelled))
    for fact, value in facts:
        if fact.attribute == "place" and not (isinstance(value, Spot) and value.holder in labelled):
            yield fact


def _readings(story: Story, facts: Sequence[Fact]) -> list[Reading]:
    """Of many facts, those that come up most often."""
    kept = sorted(dict.fromkeys(facts), key=lambda fact: -facts.count(fact))[:_MOST_FACTS]
    return [Reading(story, ValueOf((), fact)) for fact in kept]
