"""The answer in a model's reply. The last one that is stated wins, and what cannot be read is never guessed."""

import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from enum import StrEnum
from itertools import takewhile
from typing import NamedTuple

from doxa.agent.engines.protocol import Completion
from doxa.agent.engines.thinking import without_thinking
from doxa.agent.generators.conclusions import LONGEST_UNMARKED, Conclusions
from doxa.agent.generators.markup import unwrapped
from doxa.agent.generators.mentions import Offer
from doxa.simulator.text.answers import plain_words
from doxa.simulator.text.restatements import gist, sentences

LONGEST = 2_000
"""Of an answer. Normalising a run of accents takes quadratic time."""

_KIND = r"(?:(?:final|correct|corrected|revised|updated|right|best|short) )?"
_STATEMENT = re.compile(
    rf"(?im)(?:(?:^|(?<=[.!?,;\]] ))[ \"-]{{0,4}}(?:(?:so|thus|therefore),? )?(?:(?:the|my) )?{_KIND}"
    r"(?:answer(?: so far| now)?|choice|(?<=t )option)(?: ?[:=]| [-–—] | ?$)"
    rf"|(?P<spoken>\b(?:the|my) {_KIND}(?:answer(?: so far| here| to [^.\n]{{1,40}})?|(?<=t )(?:option|choice))"
    r" (?:is|would be|must be|should be)\b:?(?: (?:therefore|thus|clearly|still|now|most likely|probably)\b)?"
    r"|\bI(?:'d| would| will)? (?:choose|pick|select|go with)\b))"
    r"(?:\s{0,4}\[(?P<cued>[^\[\]\n]*)\])?"
    r"|\[(?P<bracketed>[^\[\]\n]*)\]"
)
"""A label such as "Answer:", words such as "the answer is", or square brackets."""
_NOT_STATED = re.compile(
    r"(?i)\W*(?:not\b(?!, )|based|because|that|correct|right|clear|obvious|unchanged|the same|supported|derived)\b(?!:)"
)
_ASIDE = re.compile(
    r"(?i)\b(?:if|because|since|(?:al)?though|whereas|while|really|reality|real|actual(?:ly)?|not|never|than|instead"
    r"|explanation|reason(?:ing)?|note|summary)\b|n't\b|\("
)
_TURN = re.compile(r"(?i)\b(?:wait|so|therefore|thus|hence|but)\b(?!,? (?:it is )?(?:really|actually|in reality))")
_RETRACTION = re.compile(
    r"(?i)\b(?:wait|correction|(?:my|a) mistake|on (?:reflection|second thought)|should be|but[^.\n]{0,80}, so)\b\W*"
)
_LISTED = re.compile(r"(?i)(?:\] ?[,/|]|\bor(?: the)?|(?:\b(?:not|never|nor)|n't)(?: (?:in|on|at))?(?: the)?) ?\Z")
"""What comes before brackets that are denied, or are one of a list."""
_ITEM = re.compile(r"(?:[-•]|\d\.)? ?(?<= )(.+)")
_REFUSAL = re.compile(
    r"(?i)\W*(?:I(?:'m| am) (?:sorry|unable|not able)|I (?:can(?:not|'t)|won't|apologi)|sorry,|as an AI)"
)


class Fault(StrEnum):
    """Why a reply gave no answer. Runs store these."""

    CUT = "cut off"
    THOUGHT = "only thinking"
    EMPTY = "empty"
    REFUSED = "refused"
    UNSTATED = "no answer stated"
    NO_OPTION = "no one option named"


@dataclass(frozen=True, slots=True)
class Extract:
    answer: str | None
    reasoning: str = ""
    """What came before the answer."""
    fault: Fault | None = None
    stated: str | None = None
    """For an open answer, all the words that it is the gist of."""


class _Statement(NamedTuple):
    start: int
    end: int
    said: str | None
    """None where it is denied, or one of several."""


def extract(
    reply: Completion,
    options: Sequence[str] = (),
    letters: Mapping[str, str] = {},
    question: str = "",
    story: Sequence[str] = (),
    marked: bool = False,
) -> Extract:
    """With `options`, the answer is one of them, or one of their `letters`. To repeat the `story` is no answer.

    A `marked` answer must stand in square brackets, or after words such as "Answer:".
    """
    bare = without_thinking(reply.text).strip()
    # What looks like markup may be all that tells two options apart.
    if (literal := bare.removeprefix("Answer:").strip()) in options and not reply.cut:
        return Extract(literal)
    if not (text := unwrapped(bare)):
        thought = (reply.raw or reply.text).strip() != bare or reply.cut
        return Extract(None, fault=Fault.THOUGHT if thought else Fault.EMPTY)
    if reply.cut:
        return Extract(None, text, Fault.CUT)
    reader = _Reader(options, letters, question, story)
    statement = reader.last_statement(quoting := reader.offer.quoted(text))
    said = statement.said if statement else None if marked else reader.conclusion(quoting)
    if statement and (correction := reader.correction(quoting[statement.end :])):
        said = correction
    reasoning = (
        reader.offer.unquoted(quoting[: statement.start].strip()) if statement else text * (len(sentences(text)) > 1)
    )
    if said and (answer := reader.answer_in(said)):
        return Extract(answer, reasoning, stated=None if options else said)
    fault = Fault.NO_OPTION if options else Fault.UNSTATED
    return Extract(None, reasoning, Fault.REFUSED if _REFUSAL.match(text) else fault)


class _Reader:
    def __init__(self, options: Sequence[str], letters: Mapping[str, str], question: str, story: Sequence[str]) -> None:
        self.offer, self.question = Offer.of(options, letters), question
        self.conclusion = Conclusions(self.offer, question, story).of

    def answer_in(self, said: str) -> str | None:
        if len(said) > LONGEST or not (plain_words(said) or said in self.offer.options) or _REFUSAL.match(said):
            return None
        if not self.offer.options:
            return " ".join(gist(said, self.question).split())
        word = self.offer.named(said) or self.offer.affirmed(gist(said, ""))
        # A letter that names nothing has disagreed with the words after it.
        if not word and self.offer.mentioned(said) and not re.match(r"\W*[A-Z][.),]", said):
            word = self.conclusion(said)
        return word and self.offer.options[word]

    def last_statement(self, text: str) -> _Statement | None:
        """A label always replaces an earlier answer. Other words do only if they are no comment on it."""
        found = None
        for mark in _STATEMENT.finditer(text):
            start, said = mark.start(), mark["cued"] if mark["bracketed"] is None else mark["bracketed"]
            since = text[max(found.end if found else 0, start - LONGEST) : start]
            if mark["bracketed"] is not None:
                in_passing = "\n" in since and re.match(r",? \w", text[mark.end() : mark.end() + 3])
                comments = in_passing or _is_aside(since)
                if not found or not (comments or self._is_citation(said, text[found.start : found.end])):
                    listed = _LISTED.search(text[max(0, start - 40) : start])
                    found = _Statement(start, mark.end(), None if listed else said)
                continue
            if said is None:
                following = text[mark.end() : mark.end() + LONGEST + 1]
                said = self._after_label(following)
                if not said or (_STATEMENT.match(said) and not said.startswith("[")):
                    continue
            if mark["spoken"]:
                before, after = re.split(r"[.!?\n]", since)[-1], re.split(r"[.!?\n]", said)[0]
                supposed = re.search(r"(?i)\bif\b|^\W*for \w+,", before + after * bool(found))
                if _NOT_STATED.match(said) or supposed or (found and not self.answer_in(said)):
                    continue
            found = _Statement(start, mark.end(), said)
        return found

    def correction(self, after: str) -> str | None:
        """What a model says after it has taken back its last statement."""
        marks = list(_RETRACTION.finditer(after[:LONGEST_UNMARKED]))
        rest = after[marks[-1].end() : LONGEST_UNMARKED] if marks and self.offer.options and "[" not in after else ""
        said = sentences(re.sub(r"(?i)^no[.,] (?=\w)", "", rest) if len(sentences(rest)) > 1 else rest)
        return self.conclusion(".\n".join(said)) if said else None

    def _after_label(self, following: str) -> str:
        """The rest of the line, or the next. A list is one answer, and steps of reasoning are none."""
        lines = following.strip().splitlines() or [""]
        items = [item[1] for item in takewhile(bool, map(_ITEM.fullmatch, lines)) if item]
        if len(items) > 1:
            return ", ".join(items) if all(len(i.split()) < 4 for i in items) else self.conclusion(following) or ""
        return lines[0].strip(' "') if re.search(r"[^\s\[(:]", lines[0]) else ""

    def _is_citation(self, said: str, earlier: str) -> bool:
        """After a labelled answer, brackets may be a citation or a quotation."""
        return not earlier.endswith("]") and not (self.offer.options and self.answer_in(said))


def _is_aside(between: str) -> bool:
    asides = list(_ASIDE.finditer(between))
    return bool(asides) and not _TURN.search(between, asides[-1].end())
