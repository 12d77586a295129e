"""The ways in which a what-if or a correction can be made true: in the text, or in its reading."""

from contextlib import suppress
from dataclasses import replace
from typing import NamedTuple

from doxa.agent.chat.context import Context
from doxa.agent.chat.exchange import Exchange
from doxa.agent.chat.people import cast_of, named_in
from doxa.simulator.problem import check_story
from doxa.simulator.reader import Reading
from doxa.simulator.support.errors import InputError
from doxa.simulator.text.clauses import matches, stems
from doxa.simulator.what_if.edit import Add, edited
from doxa.simulator.what_if.revisions import people_called, revisions, values_of
from doxa.simulator.what_if.rewriting import is_counterfactual, rewritten
from doxa.simulator.what_if.supposition import Supposition, corrected, supposed


class Way(NamedTuple):
    label: str
    context: Context


def what_ifs(words: str, base: Context, exchange: Exchange) -> list[Way]:
    """The grammar's stories are retold in its own sentences, and so stay exact. In prose, a counterfactual changes
    the reading if it can. Anything else goes into the text in the user's words.
    """
    reading, supposition, contrary = _reading(base, exchange), supposed(words), is_counterfactual(words)
    is_exact = reading is not None and not reading.is_estimate
    ways = []
    if supposition and (is_exact or contrary or base.suppositions):
        ways = _revising(reading, supposition, base) if reading else []
        ways = ways or ([] if is_exact else _in_the_table(supposition, base, exchange))
    return ways or [_rewriting(words, base.but(original=base.original or base.story), contrary)]


def corrections(words: str, step: int | None, base: Context, exchange: Exchange) -> list[Way] | str:
    """Or why there is none."""
    if step is None:
        reading, said = exchange.reading(base), supposed(words)
        found = _step_changed(reading, said) if reading and reading.is_estimate and said else None
        ways = _revising(reading, replace(said, step=found), base) if reading and said and found is not None else []
        return ways or [_rewriting(words, base, is_counterfactual(words))]
    if (reading := exchange.reading(base)) is None:
        return "I read such a story with a question in mind, so ask one first."
    if not reading.is_estimate:
        return "That answer rests on no estimate that I could change."
    correction = corrected(words, step, lambda name: bool(people_called(reading, name)))
    return _revising(reading, correction, base, strict=True) or "That changes nothing in how I read the story."


def _reading(base: Context, exchange: Exchange) -> Reading | None:
    """The grammar may have declined only the last question. The story can then be retold all the same."""
    reading = exchange.reading(base)
    told = reading and reading.is_estimate and exchange.reading(base.but(question=None))
    return replace(told, query=reading.query) if reading and told and not base.suppositions else reading


def _revising(reading: Reading, supposition: Supposition, base: Context, strict: bool = False) -> list[Way]:
    try:
        found = revisions(reading, supposition)
    except InputError:
        if strict:
            raise
        return []
    ways, base = [], base.but(original=base.original or base.story)
    for way in found:
        if (story := edited(reading.story, way.edits)).steps != reading.story.steps:
            ways.append(Way(way.description, base.but(story=list(story.steps))))
        elif reading.is_estimate and story != reading.story:
            kept = [*base.suppositions, replace(supposition, among=values_of(reading))]
            ways.append(Way(way.description, base.but(suppositions=kept)))
    return ways


def _in_the_table(supposition: Supposition, base: Context, exchange: Exchange) -> list[Way]:
    """For a what-if that leaves the last question's fact alone, or that comes before any question."""
    if supposition.verb is None:
        return []
    facts, last = exchange.facts(base, grammar=False), len(base.story) - 1
    table, cast = facts.table(), base.but(people=facts.table().people)
    named = stems(supposition.complement) - stems(" ".join(cast_of(cast)))
    steps = [at for at, step in enumerate(base.story) if stems(step) & named]
    rows = [row for row in table.main_rows(last) if not set(row.steps).isdisjoint(steps)]
    senders = [who for step in steps for who in named_in(base.story[step], cast) if who != supposition.person]
    if supposition.verb == "read" and senders and not rows:
        # A message tells what its sender knew, and none of what they never fell for.
        cells = ((row, row.cell(senders[0], steps[0]).state) for row in table.main_rows(last))
        rows = [row for row, state in cells if state == "knows" or (state == "unaware" and not row.truth)]
    if supposition.denied and not rows:
        # To have missed something is to have missed one thing: the last before the words that are denied.
        denied = next(iter(matches(f"{supposition.person} {supposition.predicate}", base.story, cast_of(cast))), None)
        told = table.main_rows(until := denied.step if denied else last)
        rows = sorted(told, key=lambda row: max(step for step in row.steps if step <= until))[-1:]
    scoped = replace(supposition, scope=tuple(sorted({step for row in rows for step in row.steps})))
    return [way for reading in facts.main for way in _revising(reading, scoped, base)][:1]


def _step_changed(reading: Reading, supposition: Supposition) -> int | None:
    with suppress(InputError):
        for edit in (edit for way in revisions(reading, supposition) for edit in way.edits):
            if isinstance(edit, Add):
                return edit.event.span.step
            if isinstance(at := getattr(edit, "event", None), int):
                return reading.story.events[at].span.step
    return None


def _rewriting(words: str, base: Context, contrary: bool) -> Way:
    check_story(story := rewritten(base.story, words, cast_of(base), contrary))
    keeps_numbers = story[: len(base.story)] == base.story
    return Way(words, base.but(story=story, suppositions=base.suppositions if keeps_numbers else []))
