"""Takes the marks out of a passage's text, and finds where each stands once the text is cut into steps."""

import csv
import io
import re
from bisect import bisect_left, bisect_right
from collections.abc import Sequence
from difflib import SequenceMatcher
from typing import NamedTuple

from doxa.simulator.story import Span
from doxa.simulator.support.errors import InputError, quoted
from doxa.simulator.support.files import data_home, read_text

_MARK = re.compile(r"(?:«(?P<words>[^«»{}]*)»)?(?P<notes>(?:\{[^{}]*\})+)")
_TOKEN = re.compile(r"[^\W_]+|[^\w\s]")
_OFFSETS = re.compile(r"(\d+)-(\d+)")


class Mark(NamedTuple):
    start: int
    end: int
    note: str


def unmarked(source: str) -> tuple[str, list[Mark]]:
    text, marks, position = "", [], 0
    for mark in _MARK.finditer(source):
        text += source[position : mark.start()]
        words, position = mark["words"] or "", mark.end()
        marks += [Mark(len(text), len(text + words), note) for note in _notes(mark)]
        text += words
    text += source[position:]
    if stray := re.search(r"[«»{}]", text):
        raise InputError(f"There is a stray {stray[0]} in {quoted(text[max(0, stray.start() - 25) :], 70)}.")
    return text, marks


def tale_file(name: str, split: str = "train") -> str:
    """Its place under `DOXA_DATA`."""
    return f"fairytales/{split}/{name}.csv"


def tale_text(reference: str, split: str = "train") -> str:
    """Of a name and a range of sections, such as "golden-goose-story 3-4"."""
    if not (parts := re.fullmatch(r"(\S+) (\d+)(?:-(\d+))?", reference)):
        raise InputError(f"{quoted(reference)} should be a tale's name and a range of sections.")
    rows = csv.DictReader(io.StringIO(read_text(data_home() / tale_file(parts[1], split))))
    wanted = range(int(parts[2]), int(parts[3] or parts[2]) + 1)
    return "\n\n".join(" ".join(row["text"].split()) for row in rows if int(row["section"]) in wanted)


def standoff_marks(text: str, lines: str) -> list[Mark]:
    """Each line gives words of the text, or their offsets."""
    marks: list[Mark] = []
    for line in filter(None, map(str.strip, lines.splitlines())):
        if not (mark := _MARK.fullmatch(line)) or not mark["words"]:
            raise InputError(f"{quoted(line)} should be «words» and then marks.")
        if offsets := _OFFSETS.fullmatch(mark["words"]):
            start, end = map(int, offsets.groups())
        else:
            start = text.find(mark["words"], marks[-1].start if marks else 0)
            start = text.find(mark["words"]) if start < 0 else start
            if start < 0:
                raise InputError(f"The passage has no {quoted(mark['words'])}.")
            end = start + len(mark["words"])
        marks += [Mark(start, end, note) for note in _notes(mark)]
    return sorted(marks, key=lambda mark: mark.start)


def _notes(mark: re.Match[str]) -> list[str]:
    return mark["notes"][1:-1].split("}{")


class Alignment:
    """From offsets in a text to its steps, which lack its titles, list marks and line breaks."""

    def __init__(self, text: str, steps: Sequence[str]) -> None:
        before = list(_TOKEN.finditer(text))
        after = [(step, token) for step, words in enumerate(steps) for token in _TOKEN.finditer(words)]
        matcher = SequenceMatcher(None, [t[0] for t in before], [t[0] for _, t in after], autojunk=False)
        pairs = [(before[a + k], after[b + k]) for a, b, size in matcher.get_matching_blocks() for k in range(size)]
        self._starts = [old.start() for old, _ in pairs]
        self._spans = [Span(step, *new.span()) for _, (step, new) in pairs]

    def words(self, start: int, end: int) -> Span:
        """Words that run over several steps count in the one that has most of them."""
        inside = self._spans[bisect_left(self._starts, start) : bisect_right(self._starts, end - 1)]
        if not inside:
            raise InputError("A mark has no words, or only those of a title.")
        steps = [span.step for span in inside]
        inside = [span for span in inside if span.step == max(steps, key=steps.count)]
        return Span(inside[0].step, inside[0].start, inside[-1].end)

    def point(self, offset: int) -> Span:
        """Just before the next word, or at the end."""
        at = bisect_left(self._starts, offset)
        step, start, end = self._spans[min(at, len(self._spans) - 1)]
        place = start if at < len(self._spans) else end or 0
        return Span(step, place, place)
