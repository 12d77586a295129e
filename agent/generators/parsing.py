"""Reads steps out of what a model wrote. What cannot be read is marked, never guessed."""

import re
from collections.abc import Sequence

from doxa.simulator.answers import UNKNOWN, answer_key
from doxa.simulator.trace import TraceStep

NEXT_STEP = "\nStep"
_LONGEST_REMARK = 2_000
_STEP = re.compile(r"(?P<remark>[^\[\]]*)\[(?P<belief>[^\[\]\n]*)\]")
_HEADING = re.compile(r"(?im)^[\s*#_-]{0,8}(?:step (\d{1,4})\b[*_]*[:.)]?|(\d{1,4})[:.)])[*_]*")
_REMARK = re.compile(r"(?i)\bremark[*_]*:[*_]*")
_LAST_BRACKETS = re.compile(r"(?s)(?P<remark>.*)\[(?P<belief>[^\[\]\n]*)\]")


def parse_step(sentence: str, written: str) -> TraceStep:
    """What follows a step's cue: a remark, then the belief in square brackets."""
    return _step(sentence, written, _STEP.match(written))


def parse_trace(sentences: Sequence[str], written: str, first: int = 1) -> tuple[TraceStep, ...]:
    """A chat reply with a numbered section for each sentence. A reply about one sentence needs no number."""
    headings = list(_HEADING.finditer(written))
    sections: dict[int, str] = {}
    for heading, following in zip(headings, [*headings[1:], None], strict=False):
        section = written[heading.end() : following.start() if following else None]
        sections.setdefault(int(heading[1] or heading[2]), section)
    if len(sentences) == 1 and not headings:
        sections[first] = written
    steps = []
    for number, sentence in enumerate(sentences, first):
        section = _REMARK.split(sections.get(number, "").strip().removeprefix(sentence), maxsplit=1)[-1]
        steps.append(_step(sentence, section, _STEP.match(section)))
    return tuple(steps)


def parse_choice(sentence: str, written: str, options: Sequence[str | None]) -> TraceStep:
    """The option in the last square brackets, or the whole reply, or else the only one that the reply names."""
    by_key = {answer_key(option): option for option in options}
    bracketed = _LAST_BRACKETS.match(written)
    said = bracketed["belief"] if bracketed else written.partition("]")[0]
    if re.search(r"[^\W_]", said):
        key = answer_key(said)
        named = [key] if key in by_key else [option for option in by_key if f" {option} " in f" {key} "]
        if len(named) == 1 and (named == [key] or not re.search(r"(?i)\b(?:not|no|never)\b|n['’]t\b", said)):
            return TraceStep(sentence, by_key[named[0]])
    return _step(sentence, written, None)


def _step(sentence: str, written: str, match: re.Match[str] | None) -> TraceStep:
    if not match or not re.search(r"[^\W_]", match["belief"]):
        return TraceStep(sentence, None, remark=" ".join(written.split())[:_LONGEST_REMARK], parsed=False)
    belief = None if answer_key(match["belief"]) == UNKNOWN else match["belief"].strip()
    return TraceStep(sentence, belief, remark=" ".join(match["remark"].split()))
