"""A story and a question, as text. This is all that a generator or a learned verifier is given."""

import re
from collections.abc import Iterable, Sequence
from dataclasses import dataclass

from doxa.simulator.convention import Convention
from doxa.simulator.support import limits
from doxa.simulator.support.errors import InputError, quoted
from doxa.simulator.text.sentences import split_sentences

_OPENS_QUESTION = re.compile(
    r"(?:question\b|where|what|who|which|why|how|does|do|did|is|are|was|were|will|would|can|in which)\b", re.IGNORECASE
)
_LABEL = re.compile(r"(?i)^\s*(?:(?:(?:[\w-]+ ){0,3}questions?|q)(?: ?\d+)?:|(?:question |q)\d+[.)]|\(?[a-h]\))\s*")
_OPENS_YES_OR_NO = re.compile(
    r"(?i)(?:did|does|do|is|are|was|were|will|would|has|had|can|could|should) (?!you |will |would )"
)
_UNFINISHED = re.compile(r"(?:\b(?:the|of|that it is)(?: ?(?:\.\.\.|…))?|___\.?)$")
_BELIEF_VERB = r"(?:thinks?|believes?|expects?|supposes?|assumes?|knows?|looks?|search(?:es)?)"
BELIEVER = re.compile(rf"(?<=\s)([^\W\d_][\w-]+)(?= (?:will |would |really )?{_BELIEF_VERB}\b)")


@dataclass(frozen=True, slots=True)
class Problem:
    steps: tuple[str, ...]
    question: str
    convention: Convention = Convention.EVERYDAY
    choices: tuple[str, ...] = ()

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
            question = steps.pop()
        return cls.from_steps(steps, question, convention, choices)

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
        _check_chain(question, " ".join(steps))
        if convention not in list(Convention):
            raise InputError(f"There is no convention {quoted(convention)}. Use one of: {', '.join(Convention)}.")
        options = tuple(dict.fromkeys(choice.strip() for choice in choices))
        if "" in options:
            raise InputError("One of the choices is empty. Give it some text, or leave it out.")
        return cls(tuple(steps), question, Convention(convention), options)


def unlabelled(question: str) -> str:
    """Without a label such as "Q1:" or "Memory question:"."""
    return _LABEL.sub("", question)


def is_question(sentence: str) -> bool:
    """An unfinished sentence, such as "She will look in the", counts as one."""
    opens = bool(_OPENS_QUESTION.match(unlabelled(sentence))) and not sentence.endswith((".", "!"))
    return sentence.endswith("?") or opens or bool(_UNFINISHED.search(sentence))


def asks_yes_or_no(question: str) -> bool:
    """Not if it offers alternatives, other than "or not" and "yes or no"."""
    offers = re.search(r" or (?!not\W*$|no\W*$|false\W*$)", question)
    return bool(_OPENS_YES_OR_NO.match(question)) and not offers and not _UNFINISHED.search(question)


def check_story(steps: Sequence[str]) -> None:
    if not steps:
        raise InputError("The story is empty. Give at least one sentence before the question.")
    check_size("".join(steps))
    limits.refuse_over(limits.STORY_STEPS, len(steps), "The story has {} steps", "Shorten or split it.")


def check_size(text: str) -> None:
    size = len(text.encode(errors="replace"))
    limits.refuse_over(limits.STORY_BYTES, size, "The story has {} bytes", "Shorten or split it.")


def _check_chain(question: str, story: str) -> None:
    believers = BELIEVER.findall(question)
    limits.refuse_over(limits.CHAIN_LENGTH, len(believers), "The question chains {} people", "Ask about fewer.")
    words = set(re.findall(r"\w+", story.casefold()))
    for name in believers:
        if name.istitle() and not words.issuperset(re.findall(r"\w+", name.casefold())):
            raise InputError(f"{name} is not in the story. Check the spelling, or ask about someone who is.")
