"""The texts of a run, with MMLU's questions. They are checked to be apart from each other before any model loads."""

import hashlib
import re
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from random import Random
from string import ascii_uppercase
from typing import NamedTuple

from doxa.analysis.data.cells import cells_of, needed, sentence, text
from doxa.analysis.data.choices import choices, lettered
from doxa.analysis.data.items import Item
from doxa.analysis.data.kosinski import irony_items, kosinski_items
from doxa.analysis.data.sources import KOSINSKI, MMLU, WIKITEXT_TEST, WIKITEXT_VALID
from doxa.analysis.data.tables import read_table
from doxa.analysis.sparsity.settings import SparsitySettings
from doxa.analysis.sparsity.stories import written_items
from doxa.simulator.support.errors import InputError, quoted
from doxa.simulator.support.files import read_text
from doxa.simulator.support.progress import Monitor

_TELLING_WORDS = 24
_SPOT_CHECKS = 200


class Prompt(NamedTuple):
    text: str
    answer: str | None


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


@dataclass(frozen=True, slots=True)
class Texts:
    tom: list[Prompt]
    general: str
    choosing: list[Item]
    scored: list[Item]
    irony: list[Item]
    perplexity: str
    mmlu: list[Subject]

    @property
    def sha256(self) -> str:
        return hashlib.sha256(ascii(self).encode()).hexdigest()


def gather_texts(settings: SparsitySettings, monitor: Monitor) -> Texts:
    tom = _tom_prompts(settings, monitor)
    general = _lines(settings.general_data or WIKITEXT_VALID.fetched(monitor))
    perplexity = _lines(settings.perplexity_data or WIKITEXT_TEST.fetched(monitor))
    if _has_passage_of(general, perplexity) or _has_passage_of(perplexity, general):
        raise InputError("The general text shares passages with the text for perplexity. Give files that are apart.")
    tasks = KOSINSKI.read(monitor)
    scored, told = kosinski_items(tasks), " ".join(_words(" ".join(prompt.text for prompt in tom)))
    if any(" ".join(_words(story)[:_TELLING_WORDS]) in told for story in {item.story for item in scored}):
        raise InputError(f"{settings.tom_data} holds scenarios that are scored. Take Kosinski's tasks out of it.")
    kept = Random(0).sample(range(20), 20)[: settings.scenarios]
    # Alternating the families, so that any first part has both.
    names = [f"{family}-{number}" for number in kept for family in ("contents", "transfer")]
    return Texts(
        Random(settings.seed).sample(tom, min(settings.samples, len(tom))),
        general,
        written_items("held-out", settings.sizes.choosing_scenarios, settings.seed),
        [item for name in names for item in scored if item.scenario == name],
        irony_items(tasks),
        perplexity,
        [] if "mmlu" in settings.skip else _mmlu_subjects(settings.mmlu_data, settings.mmlu_questions, monitor),
    )


def _tom_prompts(settings: SparsitySettings, monitor: Monitor) -> list[Prompt]:
    path, answered = settings.tom_data, settings.loss == "answer"
    if path is None:
        items = written_items("train", max(20, settings.samples // 32 + 1), settings.seed)
        return [Prompt(f"{item.story} {item.question}", item.gold) for item in items]
    prompts = (
        _line_prompts(path, answered) if path.suffix.lower() == ".txt" else _table_prompts(path, answered, monitor)
    )
    if not prompts:
        raise InputError(f"{path} has no prompts. Give each a row or a line.")
    return prompts


def _line_prompts(path: Path, answered: bool) -> list[Prompt]:
    prompts = []
    for number, line in enumerate(map(str.strip, read_text(path).splitlines()), 1):
        if len(parts := line.rsplit(maxsplit=1)) == 1:
            raise InputError(f"Line {number} of {path} has only one word. Give each prompt a line of its own.")
        prompts += [Prompt(*parts) if answered else Prompt(line, None)] if line else []
    return prompts


def _table_prompts(path: Path, answered: bool, monitor: Monitor) -> list[Prompt]:
    prompts = []
    for row in read_table(path, ("story", "question", "answer")[: 2 + answered], monitor):
        with cells_of(row) as cells:
            story, question = sentence(cells, "story"), sentence(cells, "question")
            answer = needed(cells, "answer") if answered else text(cells, "answer")
            prompts.append(Prompt(f"{story} {question}" + "\nAnswer:" * (answered and question.endswith("?")), answer))
    return prompts


def _lines(path: Path) -> str:
    return "\n".join(read_text(path).splitlines())


def _words(passage: str) -> list[str]:
    return re.findall(r"\w+", passage.casefold())


def _has_passage_of(whole: str, other: str) -> bool:
    joined, words = " ".join(_words(whole)), _words(other)
    starts: Sequence[int] = range(0, len(words) - 2 * _TELLING_WORDS, max(1, len(words) // _SPOT_CHECKS))
    return any(" ".join(words[start : start + 2 * _TELLING_WORDS]) in joined for start in starts)


def _mmlu_subjects(path: Path | None, limit: int, monitor: Monitor) -> list[Subject]:
    def sample(questions: list[Question]) -> list[Question]:
        return Random(0).sample(questions, limit) if 0 < limit < len(questions) else questions

    if path:
        return [
            Subject(name, [], sample(questions))
            for name, questions in _mmlu_questions(path, path.stem, monitor).items()
        ]
    subjects = []
    for name, splits in MMLU.items():
        examples, questions = (
            _mmlu_questions(splits[split].fetched(monitor), name, monitor)[name] for split in ("dev", "test")
        )
        subjects.append(Subject(name, examples, sample(questions)))
    return subjects


def _mmlu_questions(path: Path, subject: str, monitor: Monitor) -> dict[str, list[Question]]:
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
