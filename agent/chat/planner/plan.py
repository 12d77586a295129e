"""Which planner gets a message. The documented commands, and a pick among options, need neither."""

import re

from doxa.agent.chat.calls import Ask, Back, Call, Correct, Edit, Plan, Undo
from doxa.agent.chat.context import Context
from doxa.agent.chat.exchange import Exchange
from doxa.agent.chat.guidance import ASK, START, WHICH
from doxa.agent.chat.planner.learned import learned_plan
from doxa.agent.chat.planner.model import model_plan
from doxa.agent.chat.planner.parts import parts_of
from doxa.simulator.problem import check_size
from doxa.simulator.text.questions import as_in_story
from doxa.simulator.text.sentences import ONLY_ENGLISH, is_english, split_sentences

_EDIT = re.compile(r"(?is)(?:edit|change) (?:step )?(?P<number>\d{1,9})(?::| to )\s*(?P<text>.*)")
_DELETE = re.compile(r"(?i)(?:delete|remove) (?:step )?(?P<number>\d{1,9})(?P<text>)\.?")
_FIX = re.compile(r"(?is)(?:fix|correct) (?:step )?(?P<number>\d{1,9}):\s*(?P<text>.+)")
_SURE_OF_LANGUAGE = 7
"""Fewer words may be English with no English word, such as "Ann, likewise"."""


def plan_for(message: str, exchange: Exchange) -> Plan:
    check_size(message)
    message, context, last = message.strip().replace("’", "'"), exchange.context, exchange.earlier[-1:]
    bare = message.casefold().strip(" ?.!")
    if bare.isdecimal() and last and last[0].offers:
        offered = {str(at + 1): at for at in range(len(last[0].offers))}
        if (at := offered.get(bare)) is None:
            exchange.turn.suggestions = last[0].suggestions
            return Plan(reply=WHICH, options=last[0].options)
        if last[0].options:
            return Plan(calls=last[0].options[at].calls)
        message = last[0].suggestions[at]
    elif bare.isdecimal() or not split_sentences(message):
        return Plan(reply=ASK if context.story else START)
    if call := _command(message, bare, context):
        return Plan(calls=[call])
    is_short = context.story and message.isascii() and len(message.split()) < _SURE_OF_LANGUAGE
    if exchange.settings.english_only and not (is_short or is_english(message)):
        return Plan(reply=ONLY_ENGLISH)
    parts = parts_of(message, context, exchange.monitor)
    plan = learned_plan(parts, context, last[0].options if last else [])
    # A served model never sees a story's text, so nothing in one can speak to it.
    is_request = not any(part.intent == "story" and part.is_sure for part in parts) and not (last and last[0].options)
    return (is_request and model_plan(message, plan, exchange)) or plan


def _command(message: str, bare: str, context: Context) -> Call | None:
    if edit := _EDIT.fullmatch(message) or _DELETE.fullmatch(message):
        # "Change 3 to 4 pm" is about a number in the story.
        may_be_told = re.match(r"(?i)change \d+ to", message) and as_in_story(edit["number"], context.story)
        if not (may_be_told or edit["text"].startswith("say ")):
            return Edit(step=int(edit["number"]), text=edit["text"])
    if fix := _FIX.fullmatch(message):
        return Correct(what=fix["text"], step=int(fix["number"]))
    again = Ask(question=context.question, before=context.before) if context.question else None
    return {"back": Back(), "undo": Undo(), "again": again}.get(bare)
