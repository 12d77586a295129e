"""What the wording of a question and its options settles, whatever a network thinks."""

import re
from collections.abc import Sequence
from dataclasses import replace
from itertools import takewhile

from doxa.simulator.problem import Problem
from doxa.simulator.text.questions import asks_yes_or_no

_FACTIVE = re.compile(r"\b(?:sees?|saw|finds?|found|discover\w*|notice[sd]?|reveal\w*|learns?)\b")
_AT_A_TIME = re.compile(r"where (?:is|are|was|were) (?!.*\b(?:look|going|likely)).*\b(?:when|by the time|once)\b")
_ATTITUDE = re.compile(
    r"\b(?:think|thought|belie|expect|hop[ei]|suppos|assum|imagin|reckon|know|accord|say|said|tell|told|announc|describ|"
    r"look\w* (?:for|to)|search|try|tries|want|go(?:es)?\b|head|to (?:see|find|have found)|has found)"
)
WHICH_IS_TRUE = re.compile(
    r"(?i)(?:which|what)(?: (?:of|these|the|following|statements?|one|option))* is (?:true|correct|right|the case)\W*$"
)


def asks_what_is_found(question: str) -> bool:
    """What someone finds on looking is so, whatever they believed: "What will she see when she opens it?"."""
    asked = question.casefold()
    return (
        bool(_FACTIVE.search(asked) or _AT_A_TIME.match(asked))
        and not _ATTITUDE.search(asked)
        and not asks_yes_or_no(question)
        and not re.match(r"when (?:did|does|do|will)\b", asked)
    )


def with_stem(problem: Problem) -> Problem:
    """Under "Which is true?", the words that all options start with are the real question."""
    stem = shared_opening(problem.choices)
    return replace(problem, question=" ".join(stem)) if stem[2:] and WHICH_IS_TRUE.match(problem.question) else problem


def polarities(choices: Sequence[str], outright: bool = False) -> list[tuple[str, bool]]:
    """Which of two options says yes and which no. Unless `outright`, a negation in only one of them will do."""
    affirms = [bool(re.match(r"(?i)\W*(?:yes|true)\b", choice)) for choice in choices]
    denies = [bool(re.match(r"(?i)\W*(?:no|false)\b(?! (?:way|one|idea)\b)", choice)) for choice in choices]
    if sum(affirms) == sum(denies) == 1:
        return [(choice, yes) for choice, yes, no in zip(choices, affirms, denies, strict=True) if yes or no]
    negated = [bool(re.search(r"(?i)\b(?:no|not|never|unaware)\b|n't\b", choice)) for choice in choices]
    if outright or sorted(negated) != [False, True]:
        return []
    return [(choice, not no) for choice, no in zip(choices, negated, strict=True)]


def shared_opening(options: Sequence[str]) -> list[str]:
    """Such as "Noor believes that", which tells no option from another. Each keeps at least one word."""
    columns = zip(*(option.split()[:-1] for option in options), strict=False) if options[1:] else ()
    return [words[0] for words in takewhile(lambda words: len(set(words)) == 1, columns)]
