"""The tool that says who lied. To lie is to claim what one does not believe."""

import re
from collections.abc import Iterator
from typing import NamedTuple

from doxa.agent.chat.calls import Lies
from doxa.agent.chat.context import Context
from doxa.agent.chat.exchange import AN_ESTIMATE, Exchange
from doxa.agent.chat.people import cast_of, named_in, person_in
from doxa.agent.chat.tools.beliefs import one_of, status_of
from doxa.agent.chat.turns import Finding
from doxa.simulator.belief.table import Row
from doxa.simulator.reader import Reading
from doxa.simulator.story import value_words
from doxa.simulator.support.errors import quoted
from doxa.simulator.text.answers import listed
from doxa.simulator.text.clauses import SPEECH, clause_around
from doxa.simulator.text.turns import turns

_NO_NAME_FIRST = re.compile(r"(?i)\W*(?:(?:and|but|then) )?(?:s?he|they|i|t[eo]l|sa[iy])")


class _Claim(NamedTuple):
    speaker: str
    step: int
    is_lie: bool = False
    """By the reading."""
    is_passed_on: bool = False
    """The speaker believed it already."""


def lies(call: Lies, exchange: Exchange) -> None:
    turn, context, facts = exchange.turn, exchange.context, exchange.facts(exchange.context)
    person = call.person and one_of(facts.table().people or cast_of(context), call.person, exchange)
    claims = [each for reading in facts.main for each in _claims(reading, context) if person in (None, each.speaker)]
    if facts.is_estimate and not context.suppositions:
        # A reading often misses whether a speaker means it, and the whole panel judges that better.
        claims = claims or ([*_speeches(person, context)][-1:] if person else [])
        claims = [each._replace(is_lie=not (each.is_passed_on or _is_sincere(each, exchange))) for each in claims]
    told = list(dict.fromkeys((each.speaker, each.step) for each in claims if each.is_lie))
    turn.say(*(f"{who} lies in step {step + 1}, {quoted(context.story[step])}" for who, step in told))
    if not told:
        turn.say(f"I find no lie{f' by {person}' if person else ''}.")
        turn.say(*(f"{each.speaker} believes what they say in step {each.step + 1}." for each in claims))
    turn.say(AN_ESTIMATE * facts.is_estimate)
    liars = list(dict.fromkeys(who for who, _ in told))
    answer = ("yes" if liars else "no") if person else listed(liars)
    turn.finding = Finding(answer=answer, status=status_of(facts.is_estimate))
    exchange.meet(liars, first=True)


def _claims(reading: Reading, context: Context) -> Iterator[_Claim]:
    assert reading.query
    story, row, fact = reading.story, Row.of(reading), reading.query.fact
    speakers, cast = turns(story.steps), context.but(people=list(story.people), question=None)
    for event in (each for each in story.events if each.kind == "claim" and fact in each.facts and each.span.end):
        step = event.span.step
        words = speakers[step].speaker or clause_around(story.steps, event.span, whole=True)
        doubters = [who for who in story.people if event.audience.stance(who) == "rejects"]
        speaker = event.speaker or person_in(words, cast)
        if speaker not in doubters and _NO_NAME_FIRST.match(words):
            speaker = next((who for who in doubters if who not in named_in(words, cast)), speaker)
        if speaker in story.people and (speakers[step].speaker or event.speaker or SPEECH.search(story.steps[step])):
            held, said = row.cell(speaker, step - 1).belief, value_words(event.facts[fact])
            yield _Claim(speaker, step, speaker in doubters or held not in (None, said), held == said)


def _speeches(person: str, context: Context) -> Iterator[_Claim]:
    for step, text in enumerate(context.story):
        if (said := SPEECH.search(text)) and person_in(text[: said.start()], context.but(focus=[person])) == person:
            yield _Claim(person, step)


def _is_sincere(claim: _Claim, exchange: Exchange) -> bool:
    question = f"Does {claim.speaker} believe what {claim.speaker} said?"
    return exchange.answer(exchange.context.but(question=question)).answer != "no"
