"""The answer in a model's reply. The last one that is stated wins, and what cannot be read is never guessed."""

import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from enum import StrEnum
from typing import NamedTuple

from doxa.agent.engines.protocol import Completion
from doxa.agent.engines.thinking import without_thinking
from doxa.simulator.text.answers import meaning, plain_words, read_alike
from doxa.simulator.text.choices import is_told_otherwise, matching_choice

LONGEST = 2_000
"""Of an answer. Normalising a run of accents takes quadratic time."""

_GROUP = r"(?:[^{}\n]|\{[^{}\n]{0,200}\}){0,400}"
_WRAPPERS = (
    (r"\\(?:text\w{0,4}|math\w{0,4})\{([^{}\n]{0,400})\}", r"\1"),
    (rf"\\(?:boxed|fbox)\{{({_GROUP})\}}", r"\nAnswer: \1\n"),
    (r"(?is)<((?:final_)?answer)>\s*([^<]{0,400})(?:</\1>|\Z)", r"\nAnswer: \2\n"),
    (r'(?i)"(?:final_)?answer": ?"?([^"\n{}]{0,400})"?', r"\nAnswer: \1\n"),
    (r"\\\[\s*", "["),
    (r"\s?\\\]", "]"),
    (r"\\([_ ])", r"\1"),
    (r"\*+|`+|\$(?!\d)|\\[()]|\b__|__\b", ""),
    (r"(?i)\[(?:final )?(?:answer|belief): ?", "Answer: ["),
)
_STATEMENT = re.compile(
    r"(?im)(?=[\[ #>a-z])(?P<cue>^[ #>]{0,8}(?:final |correct )?answer ?$"
    r"|\b(?:final )?(?:answer(?: so far| now)?|(?:correct|right|best) (?:option|choice))"
    r"(?: ?[:=]| [-–—] |(?P<verb> (?:to [^.\n]{1,40} )?(?:is|would be|must be|should be)\b:?)))?"
    r"(?:(?(cue)\s{0,4})\[(?P<bracketed>[^\[\]\n]*)\]|(?(cue)|(?!)))"
)
"""A cue such as "Answer:", square brackets, or both."""
_NOT_STATED = re.compile(r"(?i)(?:not|based|because|correct|right|clear|obvious|supported|derived)\b|[^.]*\bif\b")
_EXPLANATION = re.compile(
    r"(?i)\b(?:because|since|although|(?:even )?though|whereas|unaware)\b|, (?:as|where|which|while)\b"
    r"|\b(?:explanation|reason(?:ing)?|rationale|note):| [-–—] "
)
_SECOND_THOUGHT = re.compile(r"(?i)\b(?:wait|correction|on reflection|on second thought|so|therefore|thus|hence)\b")
_SENTENCE_END = re.compile(r"(?:(?<!\b[A-Z])(?<!\b(?:Mr|Dr|Ms|St))(?<!\bMrs)\.|[!?])(?=\s|\Z)|\n")
_DOUBT = re.compile(
    r"(?i)\b(?:not?|never|cannot|neither|n?or|either|whether|if|except|but|than|instead|unable|unclear|unsure)\b"
    r"|n['’]t\b|\?"
)
_DENIED = r"(?:\b(?:not|never|nor|than|no longer|instead of)|n['’]t)(?: (?:in|on|at))?(?: the)? ?"
_NOT_CHOSEN = re.compile(rf"(?i)(?:\] ?[,/|]|\bor(?: the)?|{_DENIED}) ?\Z")
"""What comes before brackets that are denied, or are one of a list."""
_ASIDE = re.compile(r"(?i)[,;(] ?(?:and )?(?:not|rather than|instead of)\b[^,;]*\Z| (?:rather than|instead of) .*")
_LETTER = re.compile(r"(?is)(?:(?:option|choice) )?[(\[]?([a-z])(?:[)\].:,]+|\Z| [-–]| (?=\()) ?(.*)")
_YES_OR_NO = re.compile(r"(?i)(yes|no|true|false)\b(?!\W*(?:/|or\b|one\b|idea\b|way\b|answer\b))")


class Fault(StrEnum):
    """Why a reply gave no answer. Runs store these."""

    CUT = "cut off"
    THOUGHT = "only thinking"
    EMPTY = "empty"
    UNSTATED = "no answer stated"
    NO_OPTION = "no one option named"


@dataclass(frozen=True, slots=True)
class Extract:
    answer: str | None
    reasoning: str = ""
    """What came before the answer."""
    fault: Fault | None = None


class _Statement(NamedTuple):
    start: int
    said: str | None
    """None where it is denied, or one of several."""
    bracketed: bool


def extract(
    reply: Completion,
    options: Sequence[str] = (),
    letters: Mapping[str, str] = {},
    story: Sequence[str] = (),
    marked: bool = False,
) -> Extract:
    """With `options`, the answer is one of them, or one of their `letters`. To repeat the `story` is no answer.

    A `marked` answer must stand in square brackets, or after a cue such as "Answer:".
    """
    text = _unwrapped(without_thinking(reply.text))
    if not text:
        thought = (reply.raw or reply.text).strip() or reply.cut
        return Extract(None, fault=Fault.THOUGHT if thought else Fault.EMPTY)
    if reply.cut:
        return Extract(None, text, Fault.CUT)
    if options and (whole := _named(text, options, letters)):
        return Extract(whole)
    if statement := _last_statement(text):
        start, said, bracketed = statement
        answer = said and (_chosen(said, options, letters) if options else _bare(said) if bracketed else _phrase(said))
        return Extract(answer or None, text[:start].strip(), None if answer else _fault(options))
    answer = None if marked else _concluded(text, options, letters, story)
    return Extract(answer, text * (answer not in (text, text.rstrip("."))), None if answer else _fault(options))


def _fault(options: Sequence[str]) -> Fault:
    return Fault.NO_OPTION if options else Fault.UNSTATED


def _unwrapped(text: str) -> str:
    for wrapper, bare in _WRAPPERS:
        text = re.sub(wrapper, bare, text)
    return text.strip()


def _last_statement(text: str) -> _Statement | None:
    """Passing over what only explains an earlier one, or says what the answer is not."""
    found = None
    for mark in _STATEMENT.finditer(text):
        start = mark.start()
        before, after = text[max(0, start - 40) : start], text[mark.end() : mark.end() + LONGEST + 1]
        said = after.strip().partition("\n")[0] if mark["bracketed"] is None else mark["bracketed"]
        if mark["bracketed"] is None and (not re.search(r"[^\s\[(:]", said) or _STATEMENT.match(said.strip())):
            continue
        if found and not mark["cue"] and _is_explaining(text[max(found.start, start - LONGEST) : start]):
            continue
        if _NOT_STATED.match(said) if mark["verb"] else found and re.search(rf"(?i){_DENIED}\Z", before):
            continue
        chosen = mark["cue"] or not _NOT_CHOSEN.search(before)
        found = _Statement(start, said if chosen else None, mark["bracketed"] is not None)
    return found


def _is_explaining(between: str) -> bool:
    reasons = list(_EXPLANATION.finditer(between))
    return bool(reasons) and not _SECOND_THOUGHT.search(between, reasons[-1].end())


def _concluded(text: str, options: Sequence[str], letters: Mapping[str, str], story: Sequence[str]) -> str | None:
    """Of a reply that marks no answer: its conclusion, or a line that is an option, or the one that it affirms."""
    if len(text) > 20 * LONGEST:
        return None
    told = set(map(plain_words, story))
    sentences = [sentence for sentence in _sentences(text) if plain_words(sentence) not in told]
    concluding = [each[found.end() :] for each in sentences if (found := _SECOND_THOUGHT.match(each))]
    if not options:
        said = concluding[-1:] or [first for first in sentences[:1] if len(sentences) == 1 or len(first.split()) < 5]
        return _phrase(said[0]) if said else None
    if concluding and (answer := _chosen(concluding[-1], options, letters)):
        return answer
    lines = {_named(line, options, letters) for line in text.splitlines()} - {None}
    affirmed = lines or {_chosen(sentence, options, letters) for sentence in sentences} - {None}
    return affirmed.pop() if len(affirmed) == 1 else None


def _sentences(text: str) -> list[str]:
    """A question keeps its mark, since it affirms nothing."""
    marked = _SENTENCE_END.sub(lambda end: "?\n" if end[0] == "?" else "\n", text)
    return [sentence.strip() for sentence in marked.splitlines() if sentence.strip()]


def _phrase(said: str) -> str | None:
    """Without the reasons that follow it, and the marks around it."""
    first = next(iter(_sentences(said[: LONGEST + 1])), "")
    phrase = _ASIDE.sub("", _EXPLANATION.split(first, maxsplit=1)[0]) or first
    return _bare(re.sub(r" \(.*", "", phrase).strip(" \"'“”‘’.,;:_()[]")) if len(said) <= LONGEST else None


def _bare(said: str) -> str | None:
    return " ".join(said.split()) if len(said) <= LONGEST and re.search(r"[^\W_]", said) else None


def _named(said: str, options: Sequence[str], letters: Mapping[str, str]) -> str | None:
    """The option that is all of what was said: its text, its letter, or both if they agree."""
    said = said.strip()
    if len(said) > LONGEST or not plain_words(said):
        return said if said in options else None
    lettered = _LETTER.fullmatch(said)
    if said in options or not lettered or not (option := letters.get(lettered[1].upper())):
        return matching_choice(said, options)
    return option if not plain_words(lettered[2]) or matching_choice(lettered[2], options) == option else None


def _chosen(said: str, options: Sequence[str], letters: Mapping[str, str]) -> str | None:
    """The option that is named, or else the only one that is affirmed."""
    for words in filter(None, [said, phrase := _phrase(said)]):
        if option := _named(words, options, letters):
            return option
    if not phrase:
        return None
    if (lead := _YES_OR_NO.match(phrase)) and (option := matching_choice(lead[1], options)):
        return option
    lettered = _LETTER.fullmatch(phrase)
    mentioned = _mentioned(lettered[2] if lettered and lettered[1].upper() in letters else phrase, options)
    capitals = re.findall(r"(?:^|\b[Oo]ption |\bis |\()([A-Z])(?=[).:,]| or\b|\Z)", phrase)
    mentioned |= {letters[letter] for letter in capitals if letter in letters}
    if len(mentioned) != 1:
        return None
    (option,) = mentioned
    return None if len(_DOUBT.findall(phrase)) > len(_DOUBT.findall(option)) else option


def _mentioned(phrase: str, options: Sequence[str]) -> set[str]:
    """A mention of "the red box" is none of "box", nor is one of "under the bed" a mention of "on the bed"."""
    words = f" {plain_words(phrase)} "
    names = {option: " ".join(meaning(option).names) for option in options if not read_alike(option, "no")}
    mentioned = set()
    for name in sorted(set(names.values()), key=len, reverse=True):
        if f" {name} " in words:
            words = words.replace(f" {name} ", " \0 ")
            mentioned |= {o for o in names if names[o] == name and not is_told_otherwise(o, [phrase])}
    return mentioned
