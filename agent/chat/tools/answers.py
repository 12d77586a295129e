"""The tools that answer a question by the verified search, and say what the answer rests on."""

import re
from collections.abc import Sequence

from doxa.agent.chat.calls import Ask, Explain, Justify, Passage
from doxa.agent.chat.context import Context
from doxa.agent.chat.exchange import AN_ESTIMATE, Exchange
from doxa.agent.chat.guidance import ASK
from doxa.agent.chat.people import cast_of, named_in
from doxa.agent.chat.turns import Finding
from doxa.agent.records import AnswerRecord
from doxa.simulator.belief.explanation import why
from doxa.simulator.query import ValueOf
from doxa.simulator.reader import Reading
from doxa.simulator.result import Status
from doxa.simulator.support.errors import quoted
from doxa.simulator.text.answers import UNKNOWN, answer_key
from doxa.simulator.text.clauses import matches, stems, words_of

_MOST_PASSAGES, _MOST_CAUSES = 4, 2
_MISSING = re.compile(
    r"(?i)\b(?:not|no|never|nobody|le(?:ft|aves)|away|out|off|asleep|dead|die[sd]|later|only)\b|n'?t\b"
)
_PROMISES = {
    Status.EXACT: "The simulator read every sentence, and no fair reading gives another answer.",
    Status.VERIFIED: "A learned reading passed every check.",
    Status.UNVERIFIED: "It is a best guess.",
}
_ASSUMED = "I assumed that people learn only what the text lets them see or hear, and that they forget nothing."


def ask(call: Ask, exchange: Exchange) -> None:
    context = exchange.context.asking(call.question, call.before)
    record = _before(call.before, context, exchange) if call.before else exchange.answer(context)
    if call.guess and record.status is not Status.UNVERIFIED:
        # The answer was checked, but perhaps to another question than the user's.
        changes = {
            "status": Status.UNVERIFIED,
            "confidence": None,
            "reason": "I had to guess which question you meant.",
        }
        record = record.model_copy(update=changes)
    exchange.turn.answers.append(record)
    exchange.turn.context = context
    if reading := record.read():
        exchange.meet_those_of(reading.story)
    if answer_key(record.answer) == UNKNOWN and not (reading and reading.query):
        exchange.turn.say(*(f"This may help. {line}" for line in _quotes(context, _about(call.question, context)[:1])))
    is_of_a_person = re.match(r"(?i)who (?!(?:does|do|did|will|would) (?!not))", call.question)
    spoken_of = named_in(f"{record.answer} {call.question}" if is_of_a_person else call.question, exchange.context)
    # A capital letter alone, as in "Elm Street", makes nobody whom a pronoun could mean.
    spoken_of = [who for who in spoken_of if who in exchange.context.people or not reading]
    # The reader may have been left to say who "she" is.
    believer = reading.query.chain[:1] if reading and isinstance(reading.query, ValueOf) else ()
    exchange.meet([*spoken_of, *believer], first=True)


def _before(event: str, context: Context, exchange: Exchange) -> AnswerRecord:
    """On the story as far as the event, if that can be found. Otherwise the reader has to place it."""
    span = next(iter(matches(event, context.story, cast_of(context))), None)
    opening = context.story[span.step][: span.start].rstrip(" ,;").removesuffix(" and") if span else ""
    if span is None or not (told := [*context.story[: span.step], *[f"{opening}."] * bool(opening)]):
        return exchange.answer(context.but(question=f"{(context.question or '').rstrip('?')} before {event}?"))
    corrections = [each for each in context.suppositions if (each.step or 0) < len(told)]
    record = exchange.answer(context.but(story=told, suppositions=corrections))
    moment = f"just before {quoted(words_of(context.story, span))} in step {span.step + 1}"
    taken = record.taken_as and record.taken_as.replace("at the end", moment)
    changes = {"status": Status.UNVERIFIED, "confidence": None, "reason": f"I took this to ask about {moment}."}
    return record.model_copy(update=changes | {"taken_as": taken})


def explain(call: Explain, exchange: Exchange) -> None:
    if not (record := last_answer(exchange, call.question)):
        return
    if not (reading := record.read()) or not reading.query:
        reading = exchange.reading(exchange.context)
    if reading is None or reading.query is None:
        exchange.turn.say(
            record.steps[-1].remark or "That question is not about beliefs, so no step explains its answer."
        )
        exchange.turn.say(
            *_quotes(exchange.context, _about(f"{record.question} {record.answer}", exchange.context)[:2])
        )
        return
    differs = answer_key(record.answer) != answer_key(reading.answer.text)
    disagreement = f"This reading disagrees with the answer {quoted(record.answer)}."
    exchange.turn.say(AN_ESTIMATE * reading.is_estimate, disagreement * differs, why(reading))
    exchange.turn.say(*_quotes(exchange.context, _whereabouts(reading, exchange.context)))


def _whereabouts(reading: Reading, context: Context) -> list[int]:
    """The steps that give no event, but may say why the believer missed one."""
    assert reading.query
    told = {event.span.step for event in reading.story.events}
    others = (at for at, step in enumerate(context.story) if at not in told and _MISSING.search(step))
    return [at for at in others if set(reading.query.chain) & set(named_in(context.story[at], context))][-_MOST_CAUSES:]


def justify(call: Justify, exchange: Exchange) -> None:
    if not (record := last_answer(exchange)):
        return
    turn, is_stated = exchange.turn, record.confidence is not None and record.status is not Status.EXACT
    sureness = f"About {min(record.confidence or 0, 0.99):.0%} of such answers are right." * is_stated
    promise = " ".join(filter(None, [_PROMISES[record.status], record.reason, sureness]))
    turn.say(f"The answer {quoted(record.answer)} is {record.status}. {promise}")
    turn.say(f"The question was taken as: {record.taken_as}." if record.taken_as else "")
    if (reading := record.read()) and reading.query:
        turn.say(why(reading), _ASSUMED)
    turn.finding = Finding(answer=record.answer, status=record.status)


def passage(call: Passage, exchange: Exchange) -> None:
    context, steps = exchange.context, _about(call.words or "", exchange.context)
    if not steps and call.words and stems(call.words):
        exchange.turn.say(f"I find nothing about {quoted(call.words)} in the story.")
        return
    if not steps and (record := last_answer(exchange)):
        steps = record.evidence or _about(f"{record.question} {record.answer}", context)[:1]
        exchange.turn.say("No sentence says that. The answer comes from what the story leaves out." * (not steps))
    exchange.turn.say(*_quotes(context, steps[:_MOST_PASSAGES]))


def last_answer(exchange: Exchange, question: str | None = None) -> AnswerRecord | None:
    """To the question, by default the last. It is asked if the story has changed since."""
    context = exchange.context.but(question=question or exchange.context.question)
    if context.question is None:
        exchange.turn.say(f"There is no question yet. {ASK}")
        return None
    if context.before and not question:
        alike = (turn for turn in (exchange.turn, *reversed(exchange.earlier)) if turn.context.tells_the_same(context))
        if record := next((turn.answer for turn in alike if turn.answer), None):
            return record
    if record := exchange.earlier_answer(context):
        exchange.turn.context = context
        return record
    ask(Ask(question=context.question), exchange)
    return exchange.turn.answer


def _about(words: str, context: Context) -> list[int]:
    found = [span.step for span in matches(words, context.story, cast_of(context))]
    named = (at for at, step in enumerate(context.story) if stems(step) & stems(words))
    return list(dict.fromkeys(found or named))


def _quotes(context: Context, steps: Sequence[int]) -> list[str]:
    return [f"Step {step + 1}: {context.story[step]}" for step in sorted(steps)]
