"""A problem as the prose network's tokens: the story, the question, then each option."""

import re
from bisect import bisect_right
from dataclasses import dataclass
from itertools import accumulate
from typing import TYPE_CHECKING

from doxa.simulator.problem import Problem
from doxa.simulator.story import Span
from doxa.verifier.reader.wording import shared_opening

if TYPE_CHECKING:
    from transformers import PreTrainedTokenizerBase


@dataclass(frozen=True, slots=True)
class Passage:
    text: str
    """The steps and the question, joined by spaces."""
    asked: str
    tokens: list[int]
    offsets: list[tuple[int, int]]
    """For each token up to the question's end, its characters in `text`."""
    steps: list[int]
    """For each token up to the story's end, its step."""
    step_starts: list[int]
    """In `text`."""
    story: range
    question: range
    options: list[range]

    @property
    def step_count(self) -> int:
        return len(self.step_starts)

    def locate(self, start: int, end: int) -> range:
        """The tokens that overlap these characters."""
        inside = [at for at, (first, last) in enumerate(self.offsets) if first < end and start < last]
        return range(inside[0], inside[-1] + 1) if inside else range(0)

    def span(self, tokens: range) -> Span:
        """Where the tokens stand in the step in which they begin."""
        step = self.steps[tokens.start]
        start, end = (
            offset - self.step_starts[step] for offset in (self.offsets[tokens[0]][0], self.offsets[tokens[-1]][1])
        )
        return Span(step, max(0, start), end)

    def words(self, tokens: range) -> str:
        """The tokens' text, grown to whole words."""
        start, end = self.offsets[tokens[0]][0], self.offsets[tokens[-1]][1]
        start += len(self.text[start:end]) - len(self.text[start:end].lstrip())
        while start and _joined(self.text, start):
            start -= 1
        while end < len(self.text) and _joined(self.text, end):
            end += 1
        return self.text[start:end].strip(" \"'.,;:!?()")


def _joined(text: str, at: int) -> bool:
    return bool(re.fullmatch(r"[\w-]{2}", text[at - 1 : at + 1]))


def passage(problem: Problem, tokenizer: "PreTrainedTokenizerBase") -> Passage:
    story = " ".join(problem.steps)
    shared = len(shared_opening(problem.choices))
    parts = [story, problem.question, *(" ".join(choice.split()[shared:]) for choice in problem.choices)]
    encoded = tokenizer(list(map(_plain, parts)), add_special_tokens=False, return_offsets_mapping=True, verbose=False)
    tokens, ranges = [tokenizer.cls_token_id], []
    for part in encoded["input_ids"]:
        part = part or [tokenizer.unk_token_id]
        ranges.append(range(len(tokens), len(tokens) + len(part)))
        tokens += [*part, tokenizer.sep_token_id]
    told, asked = (offsets or [(0, 0)] for offsets in encoded["offset_mapping"][:2])
    shift = len(story) + 1
    offsets = [(0, 0), *told, (0, 0), *((start + shift, end + shift) for start, end in asked)]
    ends = list(accumulate(len(step) + 1 for step in problem.steps))
    steps = [0, *(bisect_right(ends, end - 1) for _, end in told)]
    return Passage(
        f"{story} {problem.question}",
        problem.question,
        tokens,
        offsets,
        steps,
        [0, *ends[:-1]],
        ranges[0],
        ranges[1],
        ranges[2:],
    )


def _plain(text: str) -> str:
    """Of the same length. The vocabulary has few words in capitals."""
    return re.sub(r"\b[A-Z]{3,}\b", lambda word: word[0].lower(), text).replace("_", " ")
