"""What a question's wording rules out, whatever the network thinks. The scripts have few of these forms."""

import re

from doxa.simulator.annotation import QuestionType
from doxa.simulator.problem import Problem
from doxa.simulator.text.questions import asks_yes_or_no
from doxa.verifier.reader.wording import WHICH_IS_TRUE

_NEGATION = r"(?:\b(?:not|never|no longer|nobody)\b|n't\b)"
_INVERTED = re.compile(
    rf"(?:wh\w+|how)\b(?: \w+){{0,3}}? ?{_NEGATION}|.*\b(?:false belief|mistaken|unaware|surprised)\b"
)
_AT_FIRST = re.compile(r"\b(?:first|start\w*|begin\w*|began|origin\w*|initial\w*|outset)\b")
_MIDWAY = re.compile(r"\b(?:before|until|earlier|previous\w*|second time|in between|yesterday|used to)\b")
_DEED = re.compile(r"\b(?:was|were|did|had)\b.*\b(?:after|when|while|put|hide|move|leave|take|say|tell|claim|see)\b")
_SUPPOSING = re.compile(r"\b(?:if|unless)\b.*\b(?:had|were|instead)\b|\bwould have\b|^suppos")
_PERCEIVING = re.compile(r"\b(?:see|seen|notice|watch|hear|find|told|witness|should|wrong)\b")
_BELIEVING = re.compile(r"\b(?:thinks?|thought|believe[sd]?|expect(?:s|ed)?|assume[sd]?|will look)\b")
_WHO_BELIEVES = re.compile(
    r"(?:who|which of \w+(?: \w+)?|how many(?: \w+)?)(?: \w+)? (?:thinks?|believes?|expects?|will look)\b"
)


def possible_sorts(question: str) -> list[QuestionType]:
    asked = question.casefold()
    if _INVERTED.match(asked) or WHICH_IS_TRUE.match(asked) or (_WHO_BELIEVES.match(asked) and "who do" not in asked):
        return [QuestionType.OTHER]
    if asks_yes_or_no(question):
        return [QuestionType.KNOWS, QuestionType.WHETHER, QuestionType.OTHER]
    if re.match(r"(?i)(?:where|what|which|when|who)\b", question):
        return [QuestionType.VALUE, QuestionType.FIRST, QuestionType.WHO_KNOWS, QuestionType.OTHER]
    return list(QuestionType)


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
