"""Cuts text into the sentences that become steps."""

import re
import unicodedata

_TYPOGRAPHY = str.maketrans({"‘": "'", "’": "'", "“": '"', "”": '"', "\ufeff": None, "\u200b": None})
_LIST_MARK = re.compile(r"^(?:\(?\d+[.):]|[-*•]|[①-⑳])\s+")
_BARE_NUMBER = re.compile(r"^\d+\s+")
_ENDS_SENTENCE = re.compile(r"[.!?][\"')]*$")
_TITLE = re.compile(r"(?:Dr|Mr|Mrs|Ms|Mx|Prof|St|e\.g|i\.e)\.", re.IGNORECASE)


def split_sentences(text: str) -> list[str]:
    """Line numbers, bullets and rules such as `***` are dropped. Wrapped lines are rejoined."""
    # In pieces, since normalising takes quadratic time in a run of accents.
    text = re.sub(r"\S{1,200}", lambda piece: unicodedata.normalize("NFC", piece[0]), text).translate(_TYPOGRAPHY)
    lines = [line.strip() for line in text.splitlines()]
    numbered = sum(bool(_BARE_NUMBER.match(line)) for line in lines) > 1
    paragraphs: list[list[str]] = [[]]
    for line in lines:
        bare = _LIST_MARK.sub("", line) if not (numbered and _BARE_NUMBER.match(line)) else _BARE_NUMBER.sub("", line)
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


def _has_words(text: str) -> bool:
    return any(character.isalnum() for character in text)


def _split_block(block: str) -> list[str]:
    sentences: list[list[str]] = [[]]
    words = block.split()
    for word, following in zip(words, [*words[1:], ""], strict=True):
        sentences[-1].append(word)
        speech_goes_on = word.endswith(('?"', '!"')) and following[:1].islower()
        if _ENDS_SENTENCE.search(word) and not _TITLE.fullmatch(word) and not speech_goes_on:
            sentences.append([])
    return [" ".join(sentence) for sentence in sentences]
