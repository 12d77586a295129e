"""The tools that change the story or its reading, and show what that does to people's beliefs."""

import re
from collections.abc import Sequence
from difflib import SequenceMatcher

from doxa.agent.chat.calls import Ask, Back, Branch, Correct, Edit, Option, Replace, Suppose, Undo
from doxa.agent.chat.context import Context
from doxa.agent.chat.exchange import AN_ESTIMATE, Exchange
from doxa.agent.chat.guidance import EDIT, WHICH
from doxa.agent.chat.people import cast_of, put_forward
from doxa.agent.chat.tools.answers import ask
from doxa.agent.chat.tools.suppositions import Way, corrections, what_ifs
from doxa.agent.chat.turns import Change
from doxa.simulator.belief.explanation import changed_beliefs, paraphrases
from doxa.simulator.belief.table import changed_cells
from doxa.simulator.problem import check_story
from doxa.simulator.support.errors import InputError, quoted
from doxa.simulator.text.clauses import matches, stems
from doxa.simulator.text.sentences import split_sentences
from doxa.simulator.what_if.rewriting import with_clause

_BRANCHED = 'The story has branched. Say "back" to return.'
_MENDED = 'The story has changed. Say "undo" to take that back.'
_MOST_LINES = 12


def suppose(call: Suppose, exchange: Exchange) -> None:
    """A what-if takes the place of those before it, unless it is added to them. Corrections stay."""
    context = exchange.context.but(question=call.question or exchange.context.question)
    base = context if call.also else context.without_what_ifs()
    _choose(what_ifs(call.what, base.but(factual=base.factual or base.story), exchange), base, exchange)
    exchange.turn.context = exchange.context if call.question else put_forward(call.what, exchange.context)


def correct(call: Correct, exchange: Exchange) -> None:
    base = exchange.context.but(factual=None)
    if call.step is None or _has_step(call.step, exchange):
        _choose(corrections(call.what, call.step and call.step - 1, base, exchange), base, exchange)
        if not exchange.context.tells_the_same(base):
            exchange.turn.context = put_forward(call.what, exchange.context)


def _choose(ways: Sequence[Way] | str, base: Context, exchange: Exchange) -> None:
    if isinstance(ways, str):
        exchange.turn.say(f"{ways} {EDIT}")
    elif len(ways) > 1:
        exchange.turn.say(WHICH)
        exchange.turn.options = [Option(label=way.label, calls=[Branch(context=way.context)]) for way in ways]
    else:
        _move(base, ways[0].context, _BRANCHED if ways[0].context.original else "The story has changed.", exchange)


def branch(call: Branch, exchange: Exchange) -> None:
    after, now = call.context, exchange.context
    if after.tells_the_same(now):
        exchange.move_to(after)
        return
    before = after.without_what_ifs() if after.factual else now
    _move(before, after, _BRANCHED if after.original else "The story has changed.", exchange)


def edit(call: Edit, exchange: Exchange) -> None:
    if _has_step(call.step, exchange):
        now = exchange.context
        story = [*now.story[: call.step - 1], *split_sentences(call.text), *now.story[call.step :]]
        original = now.original if call.mends else now.original or now.story
        _move(now, _retold(now, story, original), _MENDED if call.mends else _BRANCHED, exchange)


def replace_words(call: Replace, exchange: Exchange) -> None:
    """This mends the story as it was meant, so it starts no branch."""
    now = exchange.context
    pattern = re.compile(rf"(?i)(?<!\w){re.escape(call.old)}(?!\w)")
    if call.new:
        story = [pattern.sub(lambda _: call.new, step) for step in now.story]
    elif found := matches(call.old, now.story, cast_of(now)):
        story = with_clause(now.story, found[0])
    else:
        story = [step for step in now.story if not stems(step) & stems(call.old)]
    if story == now.story:
        exchange.turn.say(f"I find no {quoted(call.old)} in the story. {EDIT}")
    else:
        after = _retold(now, story, now.original)
        if call.new:
            # Every step keeps its number, so what was supposed or corrected still holds.
            factual, original = (
                each and [pattern.sub(lambda _: call.new, step) for step in each]
                for each in (now.factual, now.original)
            )
            after = after.but(factual=factual, original=original, suppositions=now.suppositions)
        _move(now, after, _MENDED, exchange)


def _retold(context: Context, story: list[str], original: list[str] | None) -> Context:
    check_story(story)
    return context.but(story=story, original=original, factual=None, suppositions=[])


def back(call: Back, exchange: Exchange) -> None:
    now = exchange.context
    if now.original is None:
        exchange.turn.say('This is the original story. "undo" takes back the last change to it.')
    else:
        _move(now, _retold(now, now.original, None), "Back to the original story.", exchange)


def undo(call: Undo, exchange: Exchange) -> None:
    now, stack = exchange.context, [Context()]
    for turn in exchange.earlier:
        del stack[max(1, len(stack) - sum(isinstance(each, Undo) for each in turn.calls)) :]
        if turn.context.tells_the_same(stack[-1]):
            stack.pop()
        stack.append(turn.context)
    # Earlier calls of this turn may have undone some already, or changed the story again.
    made = next(at for at, each in enumerate(exchange.turn.calls) if each is call)
    del stack[max(1, len(stack) - sum(isinstance(each, Undo) for each in exchange.turn.calls[:made])) :]
    if not (earlier := stack[:-1] if now.tells_the_same(stack[-1]) else stack):
        exchange.turn.say("There is no change to take back.")
        return
    restored = earlier[-1]
    if 2 * len(set(restored.story) & set(now.story)) >= len(restored.story) > 0:
        restored = restored.but(question=now.question, matter=now.matter, people=now.people, asked=now.asked)
    _move(now, restored, "I took back the last change.", exchange)


def _has_step(number: int, exchange: Exchange) -> bool:
    if not (has_it := 1 <= number <= len(exchange.context.story)):
        exchange.turn.say(f"The story has steps 1 to {len(exchange.context.story)}.")
    return has_it


def _move(before: Context, after: Context, heading: str, exchange: Exchange) -> None:
    """Shows the change. Unless another call follows, it also shows what becomes of the last question or the table."""
    turn = exchange.turn
    exchange.move_to(after)
    turn.say(heading, *_differences(before.story, after.story))
    is_last = not isinstance(turn.calls[-1], Ask)
    try:
        if after.story and after.question and is_last:
            ask(Ask(question=after.question), exchange)
            _compare_answers(before.but(question=after.question), after, exchange)
        elif after.factual and is_last:
            _compare_tables(before, after, exchange)
    except InputError as error:
        # The question may be about someone who is no longer there.
        turn.say(str(error))


def _differences(old: Sequence[str], new: Sequence[str]) -> list[str]:
    lines = []
    for kind, start, end, new_start, new_end in SequenceMatcher(None, old, new).get_opcodes():
        if kind != "equal":
            lines += [f"- {text}" for text in old[start:end]] + [f"+ {text}" for text in new[new_start:new_end]]
    return lines if len(lines) <= _MOST_LINES else [*lines[:_MOST_LINES], f"… and {len(lines) - _MOST_LINES} more"]


def _compare_answers(before: Context, after: Context, exchange: Exchange) -> None:
    turn, old, new = exchange.turn, exchange.reading(before), exchange.reading(after)
    if not (old and old.query and new and new.query):
        return
    turn.changes = [Change(whose=whose, before=was, after=now) for whose, was, now in changed_beliefs(old, new)]
    if after.suppositions:
        numbered = ([f"{at}. {words}" for at, words in enumerate(paraphrases(each.story), 1)] for each in (old, new))
        turn.say(*_differences(*numbered))
    if after.factual and after.suppositions and not turn.changes:
        _compare_tables(before, after, exchange)
    else:
        turn.say("No belief changed." * (not turn.changes), AN_ESTIMATE * (old.is_estimate or new.is_estimate))


def _compare_tables(before: Context, after: Context, exchange: Exchange) -> None:
    old, new = exchange.facts(before, grammar=not after.suppositions).table(), exchange.table(after)
    exchange.turn.changes = [Change(whose=whose, before=was, after=now) for whose, was, now in changed_cells(old, new)]
    exchange.turn.say("No belief changed." * (not exchange.turn.changes), AN_ESTIMATE * new.is_estimate)
