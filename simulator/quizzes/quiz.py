"""A text with its questions, and the files that hold such."""

import re
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

from doxa.simulator.support.errors import InputError, quoted
from doxa.simulator.text.answers import OWNERS, YES_OR_NO, answer_key
from doxa.simulator.text.grading import likest

_QUIZ = re.compile(r"(?ms)(?P<text>.+?)(?P<questions>(?:^\? [^\n]*(?:\n|\Z))+)")


@dataclass(frozen=True, slots=True)
class Item:
    question: str
    right: str
    wrong: tuple[str, ...] = ()
    """None for a question of yes or no."""

    def is_right(self, answer: str) -> bool:
        """An answer in other words is taken for the one that is most like it, but a list of people must be whole."""
        if answer in (self.right, *self.wrong) or not self.wrong:
            return answer == self.right
        if _people(answer)[1:] or _people(self.right)[1:]:
            pairs = [(one, other) for one in _people(answer) for other in _people(self.right) if one & other]
            return len(pairs) == len(_people(answer)) == len(_people(self.right))
        return likest(answer, ((each, each) for each in (self.right, *self.wrong))) == self.right


def _people(answer: str) -> list[set[str]]:
    return [set(answer_key(each).split()) - {"only", "both", *OWNERS} for each in re.split(", | and ", answer)]


@dataclass(frozen=True, slots=True)
class Quiz:
    text: str
    items: tuple[Item, ...]


def parse_quizzes(source: str) -> Iterator[Quiz]:
    """Each text is followed by lines of `? question | right answer | wrong answer | …`."""
    for found in _QUIZ.finditer(source):
        yield Quiz(found["text"].strip(), tuple(map(_item, found["questions"].splitlines())))


def read_quizzes(folder: Path) -> list[Quiz]:
    return [quiz for path in sorted(folder.glob("*.txt")) for quiz in parse_quizzes(path.read_text("utf-8"))]


def _item(line: str) -> Item:
    question, *answers = (part.strip() for part in line[2:].split("|"))
    if not answers or not all(answers) or len(set(answers)) < len(answers):
        raise InputError(f"{quoted(line)} needs answers that differ, each after a |.")
    if set(answers) <= set(YES_OR_NO):
        return Item(question, answers[0])
    if not answers[1:]:
        raise InputError(f"{quoted(line)} needs a wrong answer too, unless its answer is yes or no.")
    return Item(question, answers[0], tuple(answers[1:]))
