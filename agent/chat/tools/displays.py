"""The tools that only show something. The app opens a screen for some, and the reply says it in text."""

from doxa.agent.chat.calls import Analyse, Export, Show
from doxa.agent.chat.exchange import AN_ESTIMATE, Exchange
from doxa.agent.chat.guidance import ABILITIES, START, suggestions
from doxa.agent.chat.library import CLASSICS
from doxa.agent.chat.tools.answers import last_answer
from doxa.agent.chat.turns import Finding
from doxa.agent.facts import question_about
from doxa.simulator.belief.diagram import diagrams
from doxa.simulator.reader import Reading
from doxa.simulator.text.answers import UNKNOWN, listed

_MOST_STEPS, _MOST_WORLDS = 60, 12


def show(call: Show, exchange: Exchange) -> None:
    {"story": _story, "people": _people, "trace": _trace, "kripke": _kripke, "help": _help}[call.what](exchange)


def _story(exchange: Exchange) -> None:
    story = exchange.context.story
    exchange.turn.say(*(f"{number}. {step}" for number, step in enumerate(story[:_MOST_STEPS], 1)))
    exchange.turn.say(f"… and {len(story) - _MOST_STEPS} more steps" * (len(story) > _MOST_STEPS))


def _people(exchange: Exchange) -> None:
    people = listed(exchange.table(exchange.context).people)
    exchange.turn.say(f"I find {people} in the story.")
    exchange.turn.finding = Finding(answer=people)


def _trace(exchange: Exchange) -> None:
    if record := last_answer(exchange, _first_question(exchange)):
        beliefs = [step.belief for step in record.steps]
        changed = (at for at, belief in enumerate(beliefs) if belief != (beliefs[at - 1] if at else None))
        exchange.turn.say(f"The trace of: {record.question}")
        exchange.turn.say(*(f"{at + 1}. {record.steps[at].text} → {beliefs[at] or UNKNOWN}" for at in changed))


def _kripke(exchange: Exchange) -> None:
    if not last_answer(exchange, _first_question(exchange)):
        return
    reading = exchange.reading(exchange.context)
    if not (reading and reading.query):
        exchange.turn.say("That question is not about beliefs, so it has no Kripke model.")
        return
    worlds = diagrams(reading)[-1]
    exchange.turn.say("In the Kripke model, an arrow leads from a world to the one that a person believes in there.")
    for source, label in enumerate(worlds.labels[:_MOST_WORLDS]):
        arrows = (f"{listed(people)} → w{end}" for (start, end), people in worlds.arrows.items() if start == source)
        exchange.turn.say(f"w{source}{' (actual)' * (not source)}, {label}: {'; '.join(arrows)}")
    exchange.turn.say(AN_ESTIMATE * reading.is_estimate)


def _first_question(exchange: Exchange) -> str | None:
    """Before any is asked, one on the first main fact will do."""
    if exchange.context.question:
        return None
    facts = exchange.facts(exchange.context)
    first: Reading | None = next(iter(facts.main), None)
    if first and first.query and not first.is_estimate:
        return question_about(first.query.fact)
    last = len(exchange.context.story) - 1
    return next((f"Who knows that {row.title(last)}?" for row in facts.table().main_rows(last) if row.truth), None)


def _help(exchange: Exchange) -> None:
    turn, story = exchange.turn, exchange.context.story
    turn.say(ABILITIES, "Try one of these:" if story else START)
    turn.suggestions = suggestions(exchange.table(exchange.context), len(story) - 1) if story else []
    turn.suggestions += [CLASSICS] * (not story)


def export(call: Export, exchange: Exchange) -> None:
    exchange.turn.say(f"In the app, this offers to save the {call.what}. Nothing is saved until you name a file.")
    if call.what == "table":
        exchange.table(exchange.context)
        exchange.turn.shows_table = True


def analyse(call: Analyse, exchange: Exchange) -> None:
    command = " ".join(["doxa", call.name, *[call.data or "hitom"] * (call.name == "bench")])
    exchange.turn.say(f"Nothing has started. Press Ctrl+R in the app's form, which is filled in, or run: {command}")
