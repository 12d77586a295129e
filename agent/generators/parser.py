"""Reads steps out of what a model wrote. What cannot be read is marked, never guessed."""

import re
from collections.abc import Sequence

from doxa.agent.engines.protocol import Completion
from doxa.agent.engines.thinking import without_thinking
from doxa.agent.generators.extractor import LONGEST, extract
from doxa.simulator.result import TraceStep
from doxa.simulator.text.answers import UNKNOWN, read_alike

NEXT_STEP = "\nStep"
_NAMED_HEADING = re.compile(r"(?im)^[\s*#_-]{0,8}(?:step|sentence) (\d{1,4})\b[*_]*[:.)]?[*_]*")
_BARE_HEADING = re.compile(r"(?m)^[\s*#_|-]{0,8}(\d{1,4})(?:[:.)](?!\d)| \|)[*_]*")
_REMARK = re.compile(r"(?i)\bremark[*_]*:[*_]*")


def parse_step(sentence: str, written: Completion, question: str = "") -> TraceStep:
    """What follows a step's cue: a remark, then the belief in square brackets."""
    found = extract(written, question=question, marked=True)
    if found.answer is None:
        return _unparsed(sentence, written)
    belief = None if read_alike(found.answer, UNKNOWN) else found.answer
    return TraceStep(sentence, belief, remark=_one_line(found.reasoning))


def parse_trace(
    sentences: Sequence[str], reply: Completion, first: int = 1, question: str = ""
) -> tuple[TraceStep, ...]:
    """A chat reply with a numbered section for each sentence. A reply about one sentence needs no number."""
    written = without_thinking(reply.text).partition("\nStory:")[0]
    # Beside "Step 2", a bare "2." is an item of some list.
    headings = list(_NAMED_HEADING.finditer(written)) or list(_BARE_HEADING.finditer(written))
    sections = [
        (
            int(heading[1]),
            written[heading.end() : following.start() if following else None],
            reply.cut and not following,
        )
        for heading, following in zip(headings, [*headings[1:], None], strict=False)
    ] or [(first, written, reply.cut)] * (len(sentences) == 1)
    steps = {number: _unparsed(sentence, Completion("")) for number, sentence in enumerate(sentences, first)}
    for number, text, cut in sections:
        if before := steps.get(number):
            remarked = _REMARK.split(text.strip().removeprefix(before.text), maxsplit=1)[-1]
            step = parse_step(before.text, Completion(remarked, cut), question)
            steps[number] = step if step.parsed or not before.parsed else before
    return tuple(steps.values())


def parse_choice(sentence: str, written: Completion, options: Sequence[str | None], question: str = "") -> TraceStep:
    named = {option or UNKNOWN: option for option in options}
    answer = extract(written, list(named), question=question, story=[sentence]).answer
    return _unparsed(sentence, written) if answer is None else TraceStep(sentence, named[answer])


def _unparsed(sentence: str, written: Completion) -> TraceStep:
    return TraceStep(sentence, None, remark=_one_line(written.text), parsed=False)


def _one_line(text: str) -> str:
    return " ".join(text.split())[:LONGEST]
