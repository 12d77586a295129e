"""The grammar as a `Reader`."""

from collections.abc import Iterator, Sequence

from doxa.simulator.convention import Convention
from doxa.simulator.grammar.aliases import (
    Doubt,
    doubtful_containers,
    doubtful_list_heads,
    doubtful_people,
    doubtful_things,
)
from doxa.simulator.grammar.questions import read_question
from doxa.simulator.grammar.rivals import check_rivals
from doxa.simulator.grammar.sentences import ParsedStory, parse_story
from doxa.simulator.problem import Problem
from doxa.simulator.query import Query
from doxa.simulator.reader import Reading
from doxa.simulator.story import Story
from doxa.simulator.support.errors import NotUnderstood, Unclear


class GrammarReader:
    def read(self, problem: Problem) -> Reading:
        """Raises `NotUnderstood` unless it reads all of the text, and no fair reading gives another answer."""
        parsed, reading = _read(problem, "in")
        if parsed.guesses and _read(problem, "on")[1].beliefs != reading.beliefs:
            why = 'the answer depends on whether that is in plain view; say "in" or "on"'
            raise NotUnderstood(problem.steps[parsed.guesses[0]], why, parsed.guesses[0] + 1)
        check_rivals(problem, parsed, reading)
        return reading

    def story(self, steps: Sequence[str], convention: Convention) -> Story:
        """With no question yet."""
        return parse_story(tuple(steps), convention, "in").story


def is_grammatical(problem: Problem) -> bool:
    try:
        GrammarReader().read(problem)
    except NotUnderstood:
        return False
    return True


def parse(problem: Problem, guess: str = "in") -> tuple[ParsedStory, Query]:
    """The actions and the query, before anything is played."""
    parsed = parse_story(problem.steps, problem.convention, guess)
    try:
        query = read_question(problem.question, parsed.interpreter, parsed.steps)
    except Unclear as why:
        raise NotUnderstood(problem.question, str(why)) from None
    if doubt := min(_doubtful_names(parsed, query), default=None):
        index, why_not = doubt
        raise NotUnderstood(problem.steps[index], why_not, index + 1)
    return parsed, query


def _read(problem: Problem, guess: str) -> tuple[ParsedStory, Reading]:
    parsed, query = parse(problem, guess)
    reading = Reading(parsed.story, query)
    if reading.answer.doubt:
        raise NotUnderstood(problem.question, reading.answer.doubt)
    return parsed, reading


def _doubtful_names(parsed: ParsedStory, query: Query) -> Iterator[Doubt]:
    clauses = [[each.clause for each in step] for step in parsed.clauses]
    yield from doubtful_things(clauses, query, parsed.interpreter.origin_untold)
    yield from doubtful_list_heads(clauses, parsed.steps, query)
    if parsed.convention is Convention.EVERYDAY:
        yield from doubtful_containers(parsed.steps, query)
    # Its templates introduce nobody who only talks or watches.
    if parsed.convention is not Convention.EXPLORETOM:
        yield from doubtful_people(parsed.steps, query)
