"""MMLU's questions by subject, from the public files or the user's table."""

from dataclasses import dataclass
from pathlib import Path
from random import Random
from string import ascii_uppercase

from doxa.analysis.sets.analysis_data import MMLU
from doxa.analysis.user_files.cells import cells_of, choices, lettered, needed, text
from doxa.analysis.user_files.tables import read_table
from doxa.simulator.support.errors import InputError, quoted
from doxa.simulator.support.progress import Monitor


@dataclass(frozen=True, slots=True)
class Question:
    text: str
    options: tuple[str, ...]
    answer: int

    @property
    def letters(self) -> str:
        return ascii_uppercase[: len(self.options)]

    @property
    def prompt(self) -> str:
        listed = "".join(f"{letter}. {option}\n" for letter, option in zip(self.letters, self.options, strict=True))
        return f"{self.text}\n{listed}Answer:"


@dataclass(frozen=True, slots=True)
class Subject:
    name: str
    examples: list[Question]
    questions: list[Question]


def read_subjects(path: Path | None, limit: int, monitor: Monitor) -> list[Subject]:
    def sample(questions: list[Question]) -> list[Question]:
        return Random(0).sample(questions, limit) if 0 < limit < len(questions) else questions

    if path:
        return [Subject(name, [], sample(questions)) for name, questions in _read(path, path.stem, monitor).items()]
    subjects = []
    for name, splits in MMLU.items():
        examples, questions = (_read(splits[split].fetched(monitor), name, monitor)[name] for split in ("dev", "test"))
        subjects.append(Subject(name, examples, sample(questions)))
    return subjects


def _read(path: Path, subject: str, monitor: Monitor) -> dict[str, list[Question]]:
    found: dict[str, list[Question]] = {}
    for row in read_table(path, ("question", "answer"), monitor):
        with cells_of(row) as cells:
            options, answer = choices(cells)[: len(ascii_uppercase)], needed(cells, "answer")
            place = int(answer) if answer.isdecimal() else lettered(answer, len(options))
            if place is None or place >= len(options):
                raise InputError(f"The answer {quoted(answer)} names no choice. Give a letter, or a number from 0.")
            question = Question(needed(cells, "question"), options, place)
            found.setdefault(text(cells, "subject") or subject, []).append(question)
    if not found:
        raise InputError(f"{path} has no questions. Give each a row.")
    return found
