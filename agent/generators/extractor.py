"""The answer in a model's reply. The last one that is stated wins, and what cannot be read is never guessed."""

import re
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from enum import StrEnum
from itertools import takewhile
from typing import NamedTuple

from doxa.agent.engines.protocol import Completion
from doxa.agent.engines.thinking import without_thinking
from doxa.agent.generators.markup import unwrapped
from doxa.agent.generators.mentions import DOUBT, Offer
from doxa.simulator.text.answers import plain_words, polarity
from doxa.simulator.text.restatements import gist, sentences

LONGEST = 2_000
"""Of an answer. Normalising a run of accents takes quadratic time."""
_READ = 8_000
"""Characters of a reply that states no answer, beyond which none is looked for."""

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
_SUBORDINATE = r"because|since|(?:al|even )?though|if|unless|while|whereas|unaware|after|before|when|where|which|as"
_CLAUSE = re.compile(
    rf"(?i)^(?:{_SUBORDINATE})\b[^,]*,|,? \b(?:because|since|(?:al|even )?though|unaware|rather than|instead of)\b[^,]*"
    rf"|, (?:{_SUBORDINATE}|not|no longer)\b[^,]*|(?:^|[,;] )(?:and|but|so|however|therefore|thus|hence)\b,?"
    r"| and (?=will|would)|[;:—]|\((?![A-Z]\))[^()]*\)"
)
"""What parts the main clauses of a sentence, including all of any other clause."""
_MENTAL = re.compile(r"(?i)(?<!\bI )\b(?:look|search|check|think|believ|expect|assum|feel|know)\w*|\bwill go\b")
_NO_CLAIM = re.compile(r"(?:\?|\b(?:incorrect|wrong)\W*|^(?:Sure|Of course|Okay|Oh no|Let's|Let me)\b.*)\Z")
_ITEM = re.compile(r"(?:[-•]|\d\.)? ?(?<= )(.+)")
_REFUSAL = re.compile(
    r"(?i)\W*(?:I(?:'m| am) (?:sorry|unable|not able)|I (?:can(?:not|'t)|won't|apologi)|sorry|as an AI)"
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
    statement = reader.last_statement(quoting := reader.with_options_quoted(text))
    said = statement.said if statement else None if marked else reader.conclusion(quoting)
    if statement and (correction := reader.correction(quoting[statement.end :])):
        said = correction
    reasoning = reader.unquoted(quoting[: statement.start].strip()) if statement else text * (len(sentences(text)) > 1)
    if said and (answer := reader.answer_in(said)):
        return Extract(answer, reasoning, stated=None if options else said)
    fault = Fault.NO_OPTION if options else Fault.UNSTATED
    return Extract(None, reasoning, Fault.REFUSED if _REFUSAL.match(text) else fault)


class _Reader:
    def __init__(self, options: Sequence[str], letters: Mapping[str, str], question: str, story: Sequence[str]) -> None:
        # An option that is a sentence may hold any cue or denial, so it is read as one word.
        self.words = {
            option: f"Option{at}x" if len(option.split()) > 3 else option for at, option in enumerate(options)
        }
        self.options = {word: option for option, word in self.words.items()}
        self.offer = Offer(list(self.options), {letter: self.words[option] for letter, option in letters.items()})
        self.question, self.told = question, set(map(plain_words, story))

    def with_options_quoted(self, text: str) -> str:
        for option in sorted((option for option, word in self.words.items() if word != option), key=len, reverse=True):
            spelt = r"\W{1,4}".join(map(re.escape, re.findall(r"\w+", option))).replace(r"\W{1,4}not", r"(?: not|n't)")
            text = re.sub(rf"(?i)(?<!\w){spelt}(?!\w)", self.words[option], text) if spelt else text
        return text

    def unquoted(self, text: str) -> str:
        return re.sub(r"Option\d+x", lambda word: self.options.get(word[0], word[0]), text)

    def answer_in(self, said: str) -> str | None:
        if len(said) > LONGEST or not (plain_words(said) or said in self.options) or _REFUSAL.match(said):
            return None
        if not self.options:
            return " ".join(gist(said, self.question).split())
        ways = (self.offer.named(said), self.offer.affirmed(gist(said, "")), self._affirmed(said))
        word = next(filter(None, ways), None) or self._by_polarity(said)
        return word and self.options[word]

    def last_statement(self, text: str) -> _Statement | None:
        """A label always replaces an earlier answer. Other words do only if they are no comment on it."""
        found = None
        for mark in _STATEMENT.finditer(text):
            start, said = mark.start(), mark["cued"] if mark["bracketed"] is None else mark["bracketed"]
            since = text[max(found.end if found else 0, start - LONGEST) : start]
            if mark["bracketed"] is not None:
                in_passing = "\n" in since and re.match(r",? \w", text[mark.end() : mark.end() + 3])
                if found and (
                    in_passing or _is_aside(since) or not self._is_belief(said, text[found.start : found.end])
                ):
                    continue
                found = _Statement(
                    start, mark.end(), None if _LISTED.search(text[max(0, start - 40) : start]) else said
                )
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
        marks = list(_RETRACTION.finditer(after[:_READ]))
        rest = after[marks[-1].end() : _READ] if marks and self.options and "[" not in after else ""
        said = sentences(re.sub(r"(?i)^no[.,] (?=\w)", "", rest) if len(sentences(rest)) > 1 else rest)
        return self.conclusion(".\n".join(said)) if said else None

    def conclusion(self, text: str) -> str | None:
        """Of a reply that marks no answer: a bare answer, or else the last clause that answers the question."""
        if len(text) > _READ:
            return None
        said = [each for each in sentences(text) if plain_words(each) not in self.told and not _NO_CLAIM.search(each)]
        clauses = [clause for sentence in said for clause in _clauses(sentence)]
        return self._option_among(text, said, clauses) if self.options else self._words_among(text, said, clauses)

    def _words_among(self, text: str, said: Sequence[str], clauses: Sequence[str]) -> str | None:
        lines = text.splitlines()
        if responsive := [clause for clause in clauses if self._responds(clause) and not DOUBT.search(clause)]:
            return text if text.startswith(responsive[-1]) and len(lines) == 1 else responsive[-1]
        short = [line for line in takewhile(bool, lines) if len(line.split()) < 5]
        return lines[0] if len(said) == 1 else ", ".join(short) if said and short[:1] == lines[:1] else None

    def _option_among(self, text: str, said: Sequence[str], clauses: Sequence[str]) -> str | None:
        lines = [line for line in text.splitlines() if len(line.split()) < 12 and not _NO_CLAIM.search(line)]
        named = {self.offer.named(each) or self._by_polarity(each) for each in (*lines, *said[:1])} - {None}
        if len(named) == 1:
            return named.pop()
        if said and (closing := re.search(r"(?i)(?:,| so) (yes|no)\W*\Z", said[-1])):
            return self._by_polarity(closing[1])
        affirming = [(clause, option) for clause in clauses if (option := self.offer.affirmed(clause))]
        if responsive := [option for clause, option in affirming if self._responds(clause) or self.offer.named(clause)]:
            return None if named else responsive[-1]
        # To tell where the thing went is no answer to where someone thinks it is.
        answering = [
            option for clause, option in affirming if re.match(r"(?i)(?:it|I|\w+ will)\b|\S+(?: \S+){0,3}\Z", clause)
        ]
        return answering[0] if answering and len(set().union(*map(self.offer.mentioned, clauses))) == 1 else None

    def _affirmed(self, said: str) -> str | None:
        return self.conclusion(said) if self.offer.mentioned(said) and not re.match(r"\W*[A-Z][.),]", said) else None

    def _by_polarity(self, said: str) -> str | None:
        fitting = [word for word, option in self.options.items() if polarity(option) == polarity(said) is not None]
        return fitting[0] if len(fitting) == 1 else None

    def _after_label(self, following: str) -> str:
        """The rest of the line, or the next. A list is one answer, and steps of reasoning are none."""
        lines = following.strip().splitlines() or [""]
        items = [item[1] for item in takewhile(bool, map(_ITEM.fullmatch, lines)) if item]
        if len(items) > 1:
            return ", ".join(items) if all(len(i.split()) < 4 for i in items) else self.conclusion(following) or ""
        return lines[0].strip(' "') if re.search(r"[^\s\[(:]", lines[0]) else ""

    def _is_belief(self, said: str, earlier: str) -> bool:
        """After a labelled answer, brackets may be a citation or a quotation."""
        return earlier.endswith("]") or bool(self.options and self.answer_in(said))

    def _responds(self, clause: str) -> bool:
        """It is about a belief if the question is, and about nobody whom the question leaves out."""
        if re.search(r"(?i)\b(?:is (?:the )?(?:correct|right|answer)|(?:it(?:'s| is)|one is) [A-Z]\b)", clause):
            return True
        if not _MENTAL.search(self.question):
            return not _MENTAL.search(clause) and bool(re.search(r"\b(?:is|are|was|has)\b|'s\b", clause))
        mental = _MENTAL.search(clause)
        subjects = re.findall(
            r"\b(?!(?:She|He|They|The|It|Now|Then)\b)[A-Z][a-z]+", clause[: mental.start()] if mental else ""
        )
        return bool(mental) and all(name in self.question for name in subjects[-1:])


def _clauses(sentence: str) -> Iterator[str]:
    return (clause.strip() for clause in _CLAUSE.split(sentence) if clause.strip(" ,"))


def _is_aside(between: str) -> bool:
    asides = list(_ASIDE.finditer(between))
    return bool(asides) and not _TURN.search(between, asides[-1].end())
