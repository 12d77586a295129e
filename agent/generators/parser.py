"""Reads steps out of what a model wrote. What cannot be read is marked, never guessed."""

import re
from collections.abc import Sequence

from doxa.simulator.result import TraceStep
from doxa.simulator.text.answers import UNKNOWN, answer_key

NEXT_STEP = "\nStep"
_LONGEST = 2_000
"""Of a remark or a belief. Normalising a run of accents takes quadratic time."""
_STEP = re.compile(r"(?P<remark>[^\[\]]*)\[(?P<belief>[^\[\]\n]*)\]")
_NAMED_HEADING = re.compile(r"(?im)^[\s*#_-]{0,8}step (\d{1,4})\b[*_]*[:.)]?[*_]*")
_BARE_HEADING = re.compile(r"(?m)^[\s*#_-]{0,8}(\d{1,4})[:.)](?!\d)[*_]*")
_REMARK = re.compile(r"(?i)\bremark[*_]*:[*_]*")
_LAST_BRACKETS = re.compile(r"(?s)(?P<remark>.*)\[(?P<belief>[^\[\]\n]*)\]")
_DOUBT = re.compile(
    r"(?i)\b(?:not?|never|cannot|neither|n?or|whether|if|except|but|than|instead|unable|unclear|unsure)\b|n['’]t\b|\?"
)
_NOT_CHOSEN = re.compile(
    r"(?i)(?:\] ?[,/|]|\b(?:not|never|n?or|than|no longer|instead of)|n['’]t)(?: (?:in|on|at))?(?: the)? ?[*_]{0,2}\Z"
)
"""What comes before brackets that are denied, or are one of a list."""


def parse_step(sentence: str, written: str) -> TraceStep:
    """What follows a step's cue: a remark, then the belief in square brackets."""
    match = _STEP.match(written)
    if not match or not _may_be_belief(match["belief"]):
        return _unparsed(sentence, written)
    belief = None if answer_key(match["belief"]) == UNKNOWN else _one_line(match["belief"])
    return TraceStep(sentence, belief, remark=_one_line(match["remark"]))


def parse_trace(sentences: Sequence[str], written: str, first: int = 1) -> tuple[TraceStep, ...]:
    """A chat reply with a numbered section for each sentence. A reply about one sentence needs no number."""
    # Beside "Step 2", a bare "2." is an item of some list.
    headings = list(_NAMED_HEADING.finditer(written)) or list(_BARE_HEADING.finditer(written))
    sections: dict[int, str] = {}
    for heading, following in zip(headings, [*headings[1:], None], strict=False):
        sections.setdefault(int(heading[1]), written[heading.end() : following.start() if following else None])
    if len(sentences) == 1 and not headings:
        sections[first] = written
    steps = []
    for number, sentence in enumerate(sentences, first):
        section = sections.get(number, "").strip().removeprefix(sentence)
        steps.append(parse_step(sentence, _REMARK.split(section, maxsplit=1)[-1]))
    return tuple(steps)


def parse_choice(sentence: str, written: str, options: Sequence[str | None]) -> TraceStep:
    """The option in the last square brackets, or the whole reply, or else the only one that the reply affirms."""
    by_key = {answer_key(option): option for option in options}
    bracketed = _LAST_BRACKETS.match(written)
    said = bracketed["belief"] if bracketed else written.partition("]")[0]
    if _may_be_belief(said) and not (bracketed and _NOT_CHOSEN.search(bracketed["remark"])):
        if (key := answer_key(said)) in by_key:
            return TraceStep(sentence, by_key[key])
        named = [option for option in by_key if f" {option} " in f" {key} "]
        only_retells = key == answer_key(sentence)
        if len(named) == 1 and not only_retells and not _DOUBT.search(said):
            return TraceStep(sentence, by_key[named[0]])
    return _unparsed(sentence, written)


def _may_be_belief(text: str) -> bool:
    return len(text) <= _LONGEST and bool(re.search(r"[^\W_]", text))


def _unparsed(sentence: str, written: str) -> TraceStep:
    return TraceStep(sentence, None, remark=_one_line(written), parsed=False)


def _one_line(text: str) -> str:
    return " ".join(text.split())[:_LONGEST]
