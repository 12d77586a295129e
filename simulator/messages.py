"""A message may hold several questions, in several sentences or in one."""

import re
from collections.abc import Callable, Iterable, Sequence
from dataclasses import replace

from doxa.simulator import follow_ups
from doxa.simulator.convention import Convention
from doxa.simulator.problem import Problem, check_size, is_question, unlabelled
from doxa.simulator.result import Result
from doxa.simulator.text.sentences import split_sentences

_AUXILIARY = r"(?:does|do|did|is|are|was|were|will|would)"
_JOINT = re.compile(rf"(?i),? and (?=(?:where|what|who|which \w+) (?:{_AUXILIARY}|knows)\b)|, and (?={_AUXILIARY}\b)")
_OF_THE_LAST = re.compile(r"(?i)(?:true or false|yes or no|(?:is (?:that|this) )?(?:true|right|correct))\?")
_SOMEONE_ELSE = re.compile(r"(?i)(?:(?:and )?(?:what|how) about|and) (?P<person>(?:the )?[\w.'-]+(?: [A-Z]\w+)?)\?")


def story_and_questions(text: str) -> tuple[list[str], list[str]]:
    """The questions are those that the text ends with."""
    lines = text.splitlines()
    for at in reversed(range(len(lines))):
        if (bare := unlabelled(lines[at]).strip()) and not is_question(bare):
            break
        # A labelled question starts afresh, however the line before it ends.
        lines[at] = bare if bare == lines[at].strip() else f"\n{bare}\n"
    steps = split_sentences("\n".join(lines))
    asked: list[str] = []
    while steps and is_question(steps[-1]):
        asked.insert(0, steps.pop())
    if len(steps) > 1 and len(asked) == 1 and _OF_THE_LAST.fullmatch(asked[0]):
        asked = [f"Is it true that {steps.pop().rstrip('.')}?"]
    return steps, _separate(asked, steps)


def problems_in(
    story: str, question: str | None, convention: Convention | str, choices: Iterable[str]
) -> list[Problem]:
    """Without `question`, the story ends with its questions."""
    check_size(story + (question or ""))
    if question is None:
        steps, questions = story_and_questions(story)
    else:
        steps, sentences = split_sentences(story), split_sentences(question)
        questions = _separate(sentences, steps) if all(map(is_question, sentences)) else [question]
    options = tuple(choices)
    return [Problem.from_steps(steps, asked, convention, options) for asked in questions or [""]]


def answer_each(problems: Sequence[Problem], answer: Callable[[Problem], Result]) -> Result:
    """The first question's result, with the others in `further`."""
    first, *rest = problems
    return replace(answer(first), further=tuple((problem.question, answer(problem)) for problem in rest))


def _separate(sentences: Sequence[str], story: Sequence[str]) -> list[str]:
    questions: list[str] = []
    for sentence in map(unlabelled, sentences):
        short = _SOMEONE_ELSE.fullmatch(sentence)
        if questions and short and (person := follow_ups.as_in_story(short["person"], story)):
            questions += follow_ups.about_person(questions[-1], person)[-1:] or [sentence]
            continue
        parts = _JOINT.split(re.sub(r"(?i)^(?:and|also),? (?=wh|do|did|is )", "", sentence))
        if parts != [sentence]:
            parts = [f"{part[:1].upper()}{part[1:].rstrip('?')}?" for part in parts]
        questions += parts
    return list(dict.fromkeys(questions))
