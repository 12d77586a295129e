"""The tools that read a story in, or put it away."""

from itertools import groupby

from doxa.agent.chat.calls import Clear, Library, Option, Tell
from doxa.agent.chat.context import Context
from doxa.agent.chat.exchange import Exchange
from doxa.agent.chat.guidance import suggestions
from doxa.agent.chat.library import TASKS, task_called
from doxa.agent.chat.people import named_in, put_forward
from doxa.simulator.problem import check_size, check_story
from doxa.simulator.support.errors import Cancelled, DoxaError
from doxa.simulator.text.sentences import split_sentences
from doxa.simulator.text.turns import Turn, turns

_MESSAGE_WORDS, _MOST_SHOWN = 40, 6
_UNDO = 'Say "undo" to have the last one back.'


def tell(call: Tell, exchange: Exchange) -> None:
    check_size(call.text)
    turn, before, steps = exchange.turn, exchange.context, steps_of(call.text)
    is_new = call.new or not before.story
    check_story(story := steps if is_new else before.story + steps)
    exchange.move_to(Context(story=story) if is_new else before.but(story=story, factual=None))
    size = f"{len(story)} step{'s' * (len(story) != 1)}"
    if not is_new:
        known = named_in(" ".join(before.story), before)
        named = named_in(call.text, exchange.context)
        newcomers, focus = [who for who in named if who not in known], put_forward(call.text, exchange.context).focus
        exchange.meet(newcomers, first=True)
        turn.context = exchange.context.but(focus=list(dict.fromkeys([*newcomers, *focus])))
        turn.say(*(f"+ {step}" for step in steps[:_MOST_SHOWN]), *["+ …"] * (len(steps) > _MOST_SHOWN))
    if not is_new or before.story or call is turn.calls[-1]:
        turn.say(
            f"This is a new story, of {size}. {_UNDO}" if is_new and before.story else f"The story now has {size}."
        )
    if call is turn.calls[-1] and is_new:
        _survey(exchange)


def steps_of(text: str) -> list[str]:
    """Sentences, except that a short message of a chat is one step."""
    steps, lines = split_sentences(text), [line for line in text.splitlines() if line.strip()]
    by_line = [split_sentences(line) for line in lines]
    if [step for own in by_line for step in own] != steps:
        return steps
    owners = [at for at, own in enumerate(by_line) for _ in own]
    joined: list[str] = []
    for _, group in groupby(zip(owners, steps, turns(steps), strict=True), lambda each: each[0]):
        _, sentences, said = zip(*group, strict=True)
        is_message = said[0].speaker and set(said) == {Turn(said[0].speaker)}
        joined += [line] if is_message and len((line := " ".join(sentences)).split()) <= _MESSAGE_WORDS else sentences
    return joined


def _survey(exchange: Exchange) -> None:
    """The story is kept even if nothing can read it yet."""
    turn, last = exchange.turn, len(exchange.context.story) - 1
    try:
        table = exchange.table(exchange.context)
    except Cancelled:
        raise
    except DoxaError as error:
        turn.say(f"I cannot show who knows what. {error}")
        return
    if table.main_rows(last):
        turn.shows_table, turn.suggestions = True, suggestions(table, last)
    else:
        turn.say("Go on with it, or ask about it.")


def clear(call: Clear, exchange: Exchange) -> None:
    exchange.move_to(Context())
    exchange.turn.say(f"Type or paste the new story. {_UNDO}")


def library(call: Library, exchange: Exchange) -> None:
    turn = exchange.turn
    if task := task_called(call.task or ""):
        had_one = bool(exchange.context.story)
        exchange.move_to(Context(story=split_sentences(task.story)))
        turn.say(f"{task.name}: {task.tests}", *(f"+ {step}" for step in exchange.context.story), _UNDO * had_one)
        turn.say("The first question is the test, and the others are its controls.")
        turn.suggestions = [task.question, *task.controls]
    else:
        turn.say("These are the classic tasks. Reply with a number.")
        turn.options = [Option(label=f"{each.name}: {each.tests}", calls=[Library(task=each.name)]) for each in TASKS]
