"""Finds what a request to change the story names: a step, or old words and new ones."""

import re

from doxa.agent.chat.calls import Call, Edit, Replace
from doxa.agent.chat.context import Context
from doxa.agent.chat.people import named_in
from doxa.simulator.text.clauses import matches
from doxa.simulator.text.questions import as_in_story

_ORDINALS = "first second third fourth fifth sixth seventh eighth ninth tenth".split()
_UNIT = "(?:step|sentence|line|message|bit|part)"
_STEP = re.compile(
    rf"(?i)\b{_UNIT} (?:number |#)?(?P<number>\d{{1,9}})\b|\b(?P<nth>{'|'.join(_ORDINALS)}|last|final) {_UNIT}"
)
_NEW_TEXT = re.compile(
    r"(?i)(?:: ?|\b(?:with|to say|to read|says?|reads?|should be|to|into)\b:? )(?:that )?(?P<text>.+)"
)
_PAIRS = [
    re.compile(r"(?i)\b(?:change|replace|swap|switch|turn|rename)\b(?P<old>.+?) (?:to|with|for|into|by) (?P<new>.+)"),
    re.compile(r"(?i)(?:\bnot|n'?t)\b(?P<old>.+?)(?:[,;] (?:but )?| but | (?=it was |it's |its ))(?P<new>.+)"),
    re.compile(r"(?i)(?P<new>.+?),? (?:and )?(?:not|instead of|rather than) (?P<old>.+)"),
    re.compile(r"(?i)(?P<old>.+?) (?:should (?:be|say|read|have been)|->|→) (?P<new>.+)"),
]
_DETERMINER = r"\b(?:the|an?|his|her|their|my)\b"
_BEFORE_A_NAME = re.compile(rf"(?i)^.*(?:{_DETERMINER}|\b(?:was|is|be|it'?s|meant?|said|make it|in|on|at|to)\b) ")
_TOPIC = re.compile(r"(?i)^.*?\b(?:about|where|when|with|that says|that|mentioning|of) |^\W*\w+(?: out)? ")


def edit_in(sentence: str, context: Context) -> Call | None:
    words = re.sub(r"[\"“”]|(?<!\w)'|'(?!\w)", "", sentence).rstrip(".!")
    step, rest = _step_in(words, context)
    for found in filter(None, (pattern.search(rest) for pattern in _PAIRS)):
        old = _as_told(found["old"], context)
        if old and (new := _like(found["new"], old, context)) and new.casefold() != old.casefold():
            return _in_one_step(old, new, step, rest, context) or Replace(old=old, new=new)
    text = step and _NEW_TEXT.search(rest)
    return Edit(step=step, text=f"{text['text'][:1].upper()}{text['text'][1:]}.") if step and text else None


def deletion_in(sentence: str, context: Context) -> Call:
    step, _ = _step_in(sentence, context)
    return Edit(step=step) if step else Replace(old=_TOPIC.sub("", sentence).strip(" .!") or sentence)


def _step_in(words: str, context: Context) -> tuple[int | None, str]:
    """With the words after it."""
    if not (found := _STEP.search(words)):
        return None, words
    nth = (found["nth"] or "").casefold()
    number = int(found["number"] or (_ORDINALS.index(nth) + 1 if nth in _ORDINALS else len(context.story)))
    return number, words[found.end() :]


def _as_told(words: str, context: Context) -> str | None:
    """The longest start of the words that the story has, less any that only lead up to a name."""
    parts = _BEFORE_A_NAME.sub("", f" {words.strip(' ,')}").split()
    runs = (" ".join(parts[:end]).strip(",") for end in range(len(parts), 0, -1))
    return next(filter(None, (as_in_story(run, context.story) for run in runs)), None)


def _like(words: str, old: str, context: Context) -> str:
    """The new words that stand where the old ones did."""
    if named_in(old, context) and (people := named_in(words, context)):
        return people[0]
    words = re.sub(r"(?i),? (?:instead|please|pls|sorry|actually)\b.*", "", words).strip(" ,")
    return _BEFORE_A_NAME.sub("", words.rsplit(", ", 1)[-1])


def _in_one_step(old: str, new: str, step: int | None, words: str, context: Context) -> Edit | None:
    """To put one of the story's people for another everywhere would make them one."""
    if step is None and named_in(old, context) and named_in(new, context):
        holding = [at for at, text in enumerate(context.story) if old in text]
        about = [span.step for span in matches(words, context.story, [old, new]) if span.step in holding]
        step = (about or holding[::-1] or [-1])[0] + 1
    if not step or step > len(context.story):
        return None
    return Edit(step=step, text=context.story[step - 1].replace(old, new))
