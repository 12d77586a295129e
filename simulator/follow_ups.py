"""The full questions that a short one such as "And Anne?" may stand for."""

import re
from collections.abc import Sequence

from doxa.simulator.problem import BELIEVER

_PRONOUN_OWNER = re.compile(r"\b(?:her|his|their)\b(?= \w)", re.IGNORECASE)
_SUBJECT = re.compile(
    r"(?i)\b(?:the|her|his|their) (?!(?:very )?(?:start|beginning|end)\W*$)([\w-]+(?: [\w-]+)*?)"
    r"(?= (?:is|are|was|were|really|actually|now|at|contains|first|originally|in the beginning)\b|\W*$)"
)
_TITLE = r"(?:(?i:dr|mr|mrs|ms|mx|prof)\.? |[Tt]he )?"


def as_in_story(phrase: str, story: Sequence[str]) -> str | None:
    """The phrase as the story spells it, if the story has it."""
    found = re.search(rf"(?<!\w){re.escape(phrase)}(?!\w)", " ".join(story), re.IGNORECASE)
    return re.sub(r"^The ", "the ", found[0]) if found else None


def believers(question: str) -> list[str]:
    """The people of the question's chain, with their titles."""
    spans = (
        re.search(rf"{_TITLE}{re.escape(found[1])}$", question[: found.end()]) for found in BELIEVER.finditer(question)
    )
    return [span[0] for span in spans if span]


def about_person(question: str, person: str) -> list[str]:
    """The question, asked about someone else. A chain of several people can be changed in several ways."""
    chain = believers(question)
    question = _PRONOUN_OWNER.sub("the", question)
    if not chain:
        return _reworded(question, f"does {person} think ")
    others = [at for at, member in enumerate(chain) if member.casefold() != person.casefold()]
    chains = [[person if at == place else member for at, member in enumerate(chain)] for place in others]
    questions = [_with_chain(question, chain, new) for new in chains if len(set(map(str.casefold, new))) == len(new)]
    if len(chain) > 1:
        questions += _reworded(question, f"does {person} think ")
    return list(dict.fromkeys(questions)) or [question]


def about_thing(question: str, thing: str) -> list[str]:
    mentions = list(_SUBJECT.finditer(question))
    return [f"{question[: found.start()]}the {thing}{question[found.end() :]}" for found in mentions[-1:]]


def about_reality(question: str) -> list[str]:
    return _reworded(question, "")


def _reworded(question: str, believer: str) -> list[str]:
    """A plain question about the same matter: for one believer, or for reality. Empty if no matter is found."""
    mentions = list(_SUBJECT.finditer(question))
    if not mentions and not question.casefold().startswith("where"):
        return []
    subject = f"the {mentions[-1][1]}" if mentions else "it"
    if question.casefold().startswith("what"):
        return [f"What {believer}is in {subject}?" if believer else f"What is really in {subject}?"]
    verb = "are" if mentions and re.search(r"\b(?:are|were)\b", question) else "is"
    return [f"Where {believer}{subject} {verb}?" if believer else f"Where {verb} {subject} really?"]


def _with_chain(question: str, old: list[str], new: list[str]) -> str:
    rewritten, rest = "", question
    for before, after in zip(old, new, strict=True):
        lead, rest = re.split(rf"(?<!\w){re.escape(before)}(?!\w)", rest, maxsplit=1)
        rewritten += lead + after
    return rewritten + rest
