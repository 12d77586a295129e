"""Cuts text into the sentences that become steps, and tells whether it is English."""

import re
import unicodedata
from itertools import pairwise

from doxa.simulator.text.layout import is_label, is_title, may_go_on, mended, unwrapped
from doxa.simulator.text.markdown import Line, unmarked_lines, without_emphasis

_TYPOGRAPHY = str.maketrans(
    {"‘": "'", "’": "'", "“": '"', "”": '"', "\ufeff": None, "\u200b": None, "\u2010": "-", "\u2011": "-"}
    | {ligature: unicodedata.normalize("NFKC", ligature) for ligature in "ﬀﬁﬂﬃﬄ"}
)
_BULLET = re.compile(r"^[-+*•①-⑳]\s+(?:\[[ x]\] )?")
_STORY_LABEL = re.compile(r"(?i)^(?:story|context|passage|narrative|scenario|vignette)(?: \d+)?: +")
_DIRECTION = re.compile(r"\*[A-Z][^*]* [^*]*\*")
_LINE_NUMBER = re.compile(r"^(?:\(?(?P<marked>\d{1,9})[.):]|(?P<bare>\d{1,9}))\s+")
_ENDS_SENTENCE = re.compile(r"[.!?][\"')]*$")
_TITLE = re.compile(r"[\"'(\[]*(?:Dr|Mr|Mrs|Ms|Mx|Prof|St|e\.g|i\.e)\.", re.IGNORECASE)


def split_sentences(text: str) -> list[str]:
    """Titles, Markdown, line numbers, bullets and rules such as `***` are dropped. Wrapped lines are rejoined."""
    # Text that is copied from a terminal may have colour codes.
    text = re.sub(r"\x1b\[[\d;]*m", "", text)
    # In pieces, since normalising takes quadratic time in a run of accents.
    text = re.sub(r"\S{1,200}", lambda piece: unicodedata.normalize("NFC", piece[0]), text).translate(_TYPOGRAPHY)
    sentences: list[str] = []
    for paragraph in _paragraphs(_untitled(list(unmarked_lines(text)))):
        lines = [line.strip() for line in without_emphasis("\n".join(mended(paragraph))).split("\n") if line.strip()]
        # Someone who types no full stops ends each sentence with the line.
        punctuated = any(re.search(r"[.!](?:[\"')]*\s|[\"')]*$)", line) for line in lines)
        for block in unwrapped(lines) if punctuated else lines:
            sentences += _split_block(block if sentences else _STORY_LABEL.sub("", block))
    return [sentence for sentence in sentences if _has_words(sentence)]


def _untitled(lines: list[Line]) -> list[Line]:
    """A title needs something to head, so the last line is never one."""
    last = max((at for at, line in enumerate(lines) if _has_words(line.text)), default=0)
    kept: list[Line] = []
    first = True
    for line, following in pairwise(lines[: last + 1]):
        apart = not kept or not _has_words(kept[-1].text) or bool(_ENDS_SENTENCE.search(kept[-1].text))
        if _has_words(line.text) and (line.heading or (apart and (first or is_label(line.text)))):
            words = without_emphasis(line.text) if line.heading or line.text.endswith(("*", "_")) else line.text
            alone = line.heading or not _has_words(following.text) or not may_go_on(line.text, following.text)
            if alone and not _is_listed(line) and is_title(words, line.heading, first):
                line = Line("")
        first = first and not _has_words(line.text)
        kept.append(line)
    return kept + lines[last:]


def _is_listed(line: Line) -> bool:
    return not line.heading and bool(_BULLET.match(line.text) or _LINE_NUMBER.match(line.text))


def _paragraphs(lines: list[Line]) -> list[list[str]]:
    paragraphs: list[list[str]] = [[]]
    for line, bare in zip(lines, _without_list_marks([line.text for line in lines]), strict=True):
        alone = line.heading or bool(_DIRECTION.fullmatch(bare))
        if alone or bare != line.text or not _has_words(bare):
            paragraphs.append([])
        if _has_words(bare):
            paragraphs[-1].append(bare)
        if alone:
            paragraphs.append([])
    return list(filter(None, paragraphs))


def _without_list_marks(lines: list[str]) -> list[str]:
    """A lone bare number is part of its sentence. Numbers that are out of order stay, since they may give the times."""
    marks = [_LINE_NUMBER.match(line) for line in lines]
    if sum(bool(mark and mark["bare"]) for mark in marks) == 1:
        marks = [mark if mark and mark["marked"] else None for mark in marks]
    numbers = [int(mark["marked"] or mark["bare"]) for mark in marks if mark]
    in_order = all(number >= before or number == numbers[0] for before, number in pairwise(numbers))
    return [
        line[mark.end() :] if mark and in_order else _BULLET.sub("", line)
        for line, mark in zip(lines, marks, strict=True)
    ]


def _has_words(text: str) -> bool:
    """An emoji may say as much as a word. The lines of a drawn box or rule do not."""
    return any(sign.isalnum() or (unicodedata.category(sign) == "So" and not "─" <= sign <= "▟") for sign in text)


def _split_block(block: str) -> list[str]:
    sentences: list[list[str]] = [[]]
    words = block.split()
    for word, following in zip(words, [*words[1:], ""], strict=True):
        sentences[-1].append(word)
        speech_goes_on = word.endswith(('?"', '!"')) and following[:1].islower()
        if _ENDS_SENTENCE.search(word) and not _TITLE.fullmatch(word) and not speech_goes_on:
            sentences.append([])
    return [" ".join(sentence) for sentence in sentences]


_ENGLISH = frozenset(
    """the an and of to into is are were it its she he her his him they their that this with while when where what who
    not does did has have had on at from out away then but puts put moves moved leaves left goes went thinks think
    look looks sees saw takes took comes came enters entered""".split()
)
_OTHER = frozenset(
    """el la los las una uno y en del que su dónde está le les une et dans du où est elle il pendant der das den dem
    und ein eine einen ist wo ihre ihren nicht lo gli nel nella e di che dove è os um uma na onde ela het een waar
    zijn och att är og er jest się nie gdzie ve bir yang dan ja""".split()
)
_ENOUGH_WORDS, _LONGEST_NAME = 12, 12
ONLY_ENGLISH = (
    "This does not look like English, which is all that Doxa can check. Translate it, or for an unchecked answer "
    "choose a multilingual --model with --generator free --verifier none."
)


def is_english(text: str) -> bool:
    words = re.findall(r"[^\W\d_]+", text.casefold())
    english, other = (sum(word in common for word in words) for common in (_ENGLISH, _OTHER))
    if english:
        return other <= 2 * english and english > len(words) / 25
    other_script = sum("LATIN" not in unicodedata.name(letter, "") for word in words for letter in word)
    return other < 2 and other_script < _LONGEST_NAME and len(words) < _ENOUGH_WORDS
