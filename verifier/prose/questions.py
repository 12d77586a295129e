"""What a question's wording rules out, whatever the network thinks. The scripts have few of these forms."""

import re
from collections.abc import Sequence
from dataclasses import replace

from doxa.simulator.annotation import QuestionType
from doxa.simulator.problem import Problem
from doxa.simulator.text.questions import asks_yes_or_no
from doxa.verifier.prose.passage import shared_opening

_NEGATION = r"(?:\b(?:not|never|no longer|nobody)\b|n't\b)"
_INVERTED = re.compile(
    rf"(?:wh\w+|how)\b(?: \w+){{0,3}}? ?{_NEGATION}|.*\b(?:false belief|mistaken|unaware|surprised)\b"
)
_AT_FIRST = re.compile(r"\b(?:first|start\w*|begin\w*|began|origin\w*|initial\w*|outset)\b")
_MIDWAY = re.compile(r"\b(?:before|until|earlier|previous\w*|second time|in between|yesterday|used to)\b")
_DEED = re.compile(r"\b(?:was|were|did|had)\b.*\b(?:after|when|while|put|hide|move|leave|take|say|tell|claim|see)\b")
_SUPPOSING = re.compile(r"\b(?:if|unless)\b.*\b(?:had|were|instead)\b|\bwould have\b|^suppos")
_PERCEIVING = re.compile(r"\b(?:see|seen|notice|watch|hear|find|told|witness|should|wrong)\b")
_FACTIVE = re.compile(r"\b(?:sees?|saw|finds?|found|discover\w*|notice[sd]?|reveal\w*|learns?)\b")
_AT_A_TIME = re.compile(r"where (?:is|are|was|were) (?!.*\b(?:look|going|likely)).*\b(?:when|by the time|once)\b")
_BELIEVING = re.compile(r"\b(?:thinks?|thought|believe[sd]?|expect(?:s|ed)?|assume[sd]?|will look)\b")
_WHO_BELIEVES = re.compile(
    r"(?:who|which of \w+(?: \w+)?|how many(?: \w+)?)(?: \w+)? (?:thinks?|believes?|expects?|will look)\b"
)
_WHICH_IS_TRUE = re.compile(
    r"(?i)(?:which|what)(?: (?:of|these|the|following|statements?|one|option))* is (?:true|correct|right|the case)\W*$"
)
_ATTITUDE = re.compile(
    r"\b(?:think|thought|belie|expect|hop[ei]|suppos|assum|imagin|reckon|know|accord|say|said|tell|told|announc|describ|"
    r"look\w* (?:for|to)|search|try|tries|want|go(?:es)?\b|head|to (?:see|find|have found)|has found)"
)


def asks_what_is_found(question: str) -> bool:
    """What someone finds on looking is so, whatever they believed: "What will she see when she opens it?"."""
    asked = question.casefold()
    return (
        bool(_FACTIVE.search(asked) or _AT_A_TIME.match(asked))
        and not _ATTITUDE.search(asked)
        and not asks_yes_or_no(question)
    )


def possible_sorts(question: str) -> list[QuestionType]:
    asked = question.casefold()
    if _INVERTED.match(asked) or _WHICH_IS_TRUE.match(asked) or (_WHO_BELIEVES.match(asked) and "who do" not in asked):
        return [QuestionType.OTHER]
    if asks_yes_or_no(question):
        return [QuestionType.KNOWS, QuestionType.WHETHER, QuestionType.OTHER]
    if re.match(r"(?i)(?:where|what|which|when|who)\b", question):
        return [QuestionType.VALUE, QuestionType.FIRST, QuestionType.WHO_KNOWS, QuestionType.OTHER]
    return list(QuestionType)


def with_stem(problem: Problem) -> Problem:
    """Under "Which is true?", the words that all options start with are the real question."""
    stem = shared_opening(problem.choices)
    return replace(problem, question=" ".join(stem)) if stem[2:] and _WHICH_IS_TRUE.match(problem.question) else problem


def question_objection(problem: Problem, sort: QuestionType, believers: int) -> str | None:
    asked = problem.question.casefold()
    if not believers and _BELIEVING.search(" ".join([asked, *problem.choices])) and "you think" not in asked:
        return "The PBM cannot tell whose belief the question asks about."
    if _SUPPOSING.search(asked):
        return "The PBM does not judge what would have been. In the app, ask and then say what if."
    if re.search(_NEGATION, asked) and " or " not in asked:
        return "The PBM does not judge a question with a negation."
    if sort in (QuestionType.KNOWS, QuestionType.WHETHER) and _PERCEIVING.search(asked):
        return "The PBM judges what someone knows or believes, which may not be what this asks."
    at_first = sort is QuestionType.FIRST and _AT_FIRST.search(asked)
    if not at_first and (
        sort is QuestionType.FIRST or _MIDWAY.search(asked) or (not believers and _DEED.search(asked))
    ):
        return "The PBM judges how things stand at the start or the end, and this may ask about another time."
    return None


def polarities(choices: Sequence[str], outright: bool = False) -> list[tuple[str, bool]]:
    """Which of two options says yes and which no. Unless `outright`, a negation in only one of them will do."""
    affirms = [bool(re.match(r"(?i)\W*(?:yes|true)\b", choice)) for choice in choices]
    denies = [bool(re.match(r"(?i)\W*(?:no|false)\b", choice)) for choice in choices]
    if sum(affirms) == sum(denies) == 1:
        return [(choice, yes) for choice, yes, no in zip(choices, affirms, denies, strict=True) if yes or no]
    negated = [bool(re.search(r"(?i)\b(?:no|not|never|unaware)\b|n't\b", choice)) for choice in choices]
    if outright or sorted(negated) != [False, True]:
        return []
    return [(choice, not no) for choice, no in zip(choices, negated, strict=True)]
