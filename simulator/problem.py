"""A story and a question, as text. This is all that a generator or a learned verifier is given."""

import re
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field, replace

from doxa.simulator.convention import Convention
from doxa.simulator.support import limits
from doxa.simulator.support.errors import InputError, quoted
from doxa.simulator.text.answers import YES_OR_NO
from doxa.simulator.text.choices import labelled
from doxa.simulator.text.lexicon import KIN
from doxa.simulator.text.mentions import is_misspelling
from doxa.simulator.text.questions import (
    BELIEVER,
    asks_yes_or_no,
    is_question,
    separate_questions,
    story_and_questions,
    unlabelled,
)
from doxa.simulator.text.sentences import split_sentences


@dataclass(frozen=True, slots=True)
class Problem:
    steps: tuple[str, ...]
    question: str
    convention: Convention = Convention.EVERYDAY
    choices: tuple[str, ...] = ()
    """Without labels such as "A."."""
    offered: tuple[str, ...] = field(default=(), compare=False, repr=False)
    """The same as the user wrote them, if they had labels."""
    text: str = field(default="", compare=False, repr=False)
    """The story as the user wrote it, if it came apart from the question."""

    @classmethod
    def from_text(
        cls,
        story: str,
        question: str | None = None,
        convention: Convention | str = Convention.EVERYDAY,
        choices: Iterable[str] = (),
    ) -> "Problem":
        """Cut and check the user's text. Without `question`, the story's last sentence is the question."""
        check_size(story + (question or ""))
        steps = split_sentences(story)
        if question is None and steps and is_question(steps[-1]):
            return cls.from_steps(steps[:-1], steps[-1], convention, choices)
        return replace(cls.from_steps(steps, question, convention, choices), text=story.strip())

    @classmethod
    def from_steps(
        cls,
        steps: Sequence[str],
        question: str | None,
        convention: Convention | str = Convention.EVERYDAY,
        choices: Iterable[str] = (),
    ) -> "Problem":
        check_story(steps)
        question = unlabelled(" ".join(split_sentences(question or "")))
        if not question:
            raise InputError('There is no question. End with one, such as "Where does Sally think the marble is?"')
        believers = len(BELIEVER.findall(question))
        limits.refuse_over(limits.CHAIN_LENGTH, believers, "The question chains {} people", "Ask about fewer.")
        if convention not in list(Convention):
            raise InputError(f"There is no convention {quoted(convention)}. Use one of: {', '.join(Convention)}.")
        options = tuple(dict.fromkeys(choice.strip() for choice in choices))
        if "" in options:
            raise InputError("One of the choices is empty. Give it some text, or leave it out.")
        texts = tuple(dict.fromkeys((labelled(options) or {}).values()))
        if len(texts) < len(options):
            return cls(tuple(steps), question, Convention(convention), options)
        return cls(tuple(steps), question, Convention(convention), texts, options)

    @property
    def possible_answers(self) -> tuple[str, ...]:
        """The choices, or yes and no for such a question. Empty for an open one."""
        return self.choices or (YES_OR_NO if asks_yes_or_no(self.question) else ())

    def as_offered(self, answer: str) -> str:
        return dict(zip(self.choices, self.offered, strict=False)).get(answer, answer)


def check_story(steps: Sequence[str]) -> None:
    if not steps:
        raise InputError("The story is empty. Give at least one sentence before the question.")
    check_size("".join(steps))
    limits.refuse_over(limits.STORY_STEPS, len(steps), "The story has {} steps", "Shorten or split it.")


def check_size(text: str) -> None:
    size = len(text.encode(errors="replace"))
    limits.refuse_over(limits.STORY_BYTES, size, "The story has {} bytes", "Shorten or split it.")


def check_believers(problem: Problem) -> None:
    """For the readers that go by a name's spelling, or its start. A language model may know Liz for Elizabeth."""
    words = set(re.findall(r"\w+", " ".join(problem.steps).casefold()))
    words = words.union(*(kin for kin in KIN if kin & words))
    names = {word.casefold() for word in re.findall(r"\b[A-Z]\w+", " ".join(problem.steps))}
    for name in BELIEVER.findall(problem.question):
        unknown = set(re.findall(r"\w+", name.casefold())) - words if name.istitle() else ()
        if not all(any(is_misspelling(part, word) or word.startswith(part) for word in names) for part in unknown):
            raise InputError(f"{name} is not in the story. Check the spelling, or ask about someone who is.")


def problems_in(
    story: str, question: str | None, convention: Convention | str, choices: Iterable[str]
) -> list[Problem]:
    """Without `question`, the story ends with its questions."""
    check_size(story + (question or ""))
    if question is None:
        steps, questions = story_and_questions(story)
    else:
        steps, sentences = split_sentences(story), split_sentences(question)
        questions = separate_questions(sentences, steps) if all(map(is_question, sentences)) else [question]
    options, text = tuple(choices), "" if question is None else story.strip()
    return [replace(Problem.from_steps(steps, asked, convention, options), text=text) for asked in questions or [""]]
