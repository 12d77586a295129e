"""The tools that say who knows what, and how they came to."""

from collections.abc import Iterator, Sequence

from doxa.agent.chat.calls import Beliefs, Discovery, Truth
from doxa.agent.chat.context import Context
from doxa.agent.chat.exchange import AN_ESTIMATE, Exchange
from doxa.agent.chat.guidance import ASK
from doxa.agent.chat.people import named_in, person_in
from doxa.agent.chat.turns import Finding
from doxa.simulator.belief.answer import NEVER
from doxa.simulator.belief.table import Row, State, Table
from doxa.simulator.query import ValueOf
from doxa.simulator.result import Status
from doxa.simulator.support.errors import InputError, quoted
from doxa.simulator.text.answers import NOTHING, UNKNOWN, listed
from doxa.simulator.text.clauses import SPEECH
from doxa.simulator.text.turns import turns

_NOBODY = {
    "knows": "Nobody knows all of the main facts.",
    "mistaken": "Nobody is mistaken about the main facts.",
    "unaware": "Everyone knows the main facts.",
}


def beliefs(call: Beliefs, exchange: Exchange) -> None:
    turn, story, table = exchange.turn, exchange.context.story, exchange.table(exchange.context)
    asked = exchange.reading(exchange.context) if table.is_estimate and exchange.context.question else None
    if asked and asked.is_estimate and isinstance(asked.query, ValueOf):
        # A question says which fact matters, and its reading is the better one.
        turn.table = table = table.with_row(Row.of(asked))
    if call.of_last and (row := _asked_row(exchange)):
        table = Table.of([row], table.is_estimate)
    if not table.main_rows(last := len(story) - 1):
        turn.say(f"I found no fact in this story that people could differ on. {ASK}")
        return
    if not (call.person or call.state):
        turn.shows_table = True
        return
    # Whoever is mistaken does not know either.
    states: Sequence[State] = ["mistaken", "unaware"] if call.state == "unaware" else [call.state or "knows"]
    if call.person:
        person = one_of(table.people, call.person, exchange)
        states = states if call.state else ["knows", "mistaken", "unaware"]
        rows = table.rows if call.state == "unaware" else table.main_rows(last)
        found = [(person, row) for state in states for row in rows if row.cell(person, last).state == state]
        held = [row.cell(person, last).belief or UNKNOWN for _, row in found]
        answer = "; ".join([row.title(last) for _, row in found] if call.state == "unaware" else held) or NOTHING
        nothing = f"{person} {'knows none of' if call.state == 'knows' else 'is right about all'} the main facts."
    else:
        rows = table.main_rows(last)
        found = [(who, row) for state in states for row in rows for who in table.having(state, row, last)]
        if call.state == "knows":
            found = [(who, row) for who, row in found if all(each.cell(who, last).state == "knows" for each in rows)]
        answer, nothing = listed(list(dict.fromkeys(who for who, _ in found))), _NOBODY[call.state or "knows"]
    turn.say(*(list(_cells(found, story)) or [nothing]), AN_ESTIMATE * table.is_estimate)
    turn.finding = Finding(answer=answer, status=status_of(table.is_estimate))
    exchange.meet([who for who, _ in found], first=True)


def _cells(found: Sequence[tuple[str, Row]], story: Sequence[str]) -> Iterator[str]:
    last = len(story) - 1
    for row in {id(row): row for _, row in found}.values():
        people = [who for who, own in found if own is row]
        # Not to have heard a lie is to miss nothing.
        if (outsiders := [who for who in people if row.cell(who, last).state == "unaware"]) and row.truth:
            step = row.truth[-1][0] if row.truth else row.steps[0]
            verb = "does" if len(outsiders) == 1 and outsiders != ["I"] else "do"
            yield f"{listed(outsiders)} {verb} not know {quoted(row.title(last))} (step {step + 1})"
        for person in (who for who in people if who not in outsiders):
            is_wrong = row.cell(person, last).state == "mistaken"
            yield f"{person} {'does not know' if is_wrong else 'knows'} {quoted(row.title(last))}"
            yield from (f"  {line}" for line in row.reason(person, last, story))


def discovery(call: Discovery, exchange: Exchange) -> None:
    turn, context, last = exchange.turn, exchange.context, len(exchange.context.story) - 1
    question = f"Does {call.person} know {call.matter}?" if call.matter else context.question
    reading = exchange.reading(context.but(question=question)) if question else None
    if reading and reading.query and reading.story.events:
        table = Table.of([Row.of(reading)], reading.is_estimate)
    else:
        table = exchange.table(context)
    person = one_of(table.people, call.person, exchange)
    cells = [(row, row.cell(person, last)) for row in table.main_rows(last)]
    # One may also be told something false.
    wanted = ("knows", "mistaken") if call.teller else ("knows",)
    known = [(cell.since or 0, row) for row, cell in cells if cell.state in wanted]
    for _, row in known:
        turn.say(row.title(last) * (len(known) > 1), *row.reason(person, last, context.story))
    if not known:
        turn.say(f"{person} has not found out.", *(cells[0][0].reason(person, last, context.story) if cells else ()))
    turn.say(AN_ESTIMATE * table.is_estimate)
    answer = f"step {max(step for step, _ in known) + 1}" if known else NEVER
    if call.teller:
        answer = listed(_tellers(person, max(step for step, _ in known), context) if known else [])
    turn.finding = Finding(answer=answer, status=status_of(table.is_estimate))
    exchange.meet([person], first=True)


def _tellers(hearer: str, step: int, context: Context) -> list[str]:
    """Nobody, if the step has no speech: the hearer then saw it."""
    speaker, text = turns(context.story)[step].speaker, context.story[step]
    before = text[: found.start()] if (found := SPEECH.search(text)) else ""
    named = [who for who in named_in(speaker or before, context) if who != hearer]
    teller = named[-1] if named else person_in(before, context)
    return [teller] if teller and teller != hearer else []


def truth(call: Truth, exchange: Exchange) -> None:
    story, row = exchange.context.story, _asked_row(exchange)
    if not row or not row.truth or row.truth[-1][1] is None:
        beliefs(Beliefs(), exchange)
        return
    step, value = row.truth[-1]
    reading = exchange.reading(exchange.context)
    is_estimate = bool(reading and reading.is_estimate)
    exchange.turn.say(f"In reality: {value}, from step {step + 1}, {quoted(story[step])}", AN_ESTIMATE * is_estimate)
    exchange.turn.finding = Finding(answer=value or UNKNOWN, status=status_of(is_estimate))


def _asked_row(exchange: Exchange) -> Row | None:
    reading = exchange.reading(exchange.context) if exchange.context.question else None
    return row if reading and reading.query and (row := Row.of(reading)).steps else None


def status_of(is_estimate: bool) -> Status | None:
    """Only a search gives `exact` or `verified`."""
    return Status.UNVERIFIED if is_estimate else None


def one_of(people: Sequence[str], words: str, exchange: Exchange) -> str:
    if words in people:
        return words
    found = [who for who in named_in(words, exchange.context.but(people=list(people))) if who in people]
    if not found:
        raise InputError(f"I cannot tell who {quoted(words)} is. Use one of: {', '.join(people)}.")
    return found[0]
