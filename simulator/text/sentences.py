"""Cuts text into the sentences that become steps, and tells whether it is English."""

import re
import unicodedata
from itertools import pairwise

_TYPOGRAPHY = str.maketrans({"‘": "'", "’": "'", "“": '"', "”": '"', "\ufeff": None, "\u200b": None})
_BULLET = re.compile(r"^[-*•①-⑳]\s+")
_LINE_NUMBER = re.compile(r"^(?:\(?(?P<marked>\d{1,9})[.):]|(?P<bare>\d{1,9}))\s+")
_ENDS_SENTENCE = re.compile(r"[.!?][\"')]*$")
_TITLE = re.compile(r"(?:Dr|Mr|Mrs|Ms|Mx|Prof|St|e\.g|i\.e)\.", re.IGNORECASE)


def split_sentences(text: str) -> list[str]:
    """Line numbers, bullets and rules such as `***` are dropped. Wrapped lines are rejoined."""
    # In pieces, since normalising takes quadratic time in a run of accents.
    text = re.sub(r"\S{1,200}", lambda piece: unicodedata.normalize("NFC", piece[0]), text).translate(_TYPOGRAPHY)
    lines = [line.strip() for line in text.splitlines()]
    paragraphs: list[list[str]] = [[]]
    for line, bare in zip(lines, _without_list_marks(lines), strict=True):
        if bare != line or not _has_words(line):
            paragraphs.append([])
        if _has_words(bare):
            paragraphs[-1].append(bare)
    sentences = []
    for paragraph in filter(None, paragraphs):
        # Someone who types no full stops ends each sentence with the line.
        punctuated = any(re.search(r"[.!](?:[\"')]*\s|[\"')]*$)", line) for line in paragraph)
        for block in [" ".join(paragraph)] if punctuated else paragraph:
            sentences += _split_block(block)
    return [sentence for sentence in sentences if _has_words(sentence)]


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
