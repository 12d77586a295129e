"""Rules read a question apart from the network, and the two must agree on its form."""

import re
from collections.abc import Iterator

from doxa.simulator.belief.wording import ATTITUDE
from doxa.simulator.logic import formula as f
from doxa.simulator.query import Holds, ValueOf, Who, subjects
from doxa.simulator.reader import Reading
from doxa.simulator.support.errors import quoted

_MODAL = re.compile(
    r"(?i)\b(?:should\w*|supposed|ought|meant|must|might|could\w*|can|if|unless|always|usually|normally|ever|"
    r"would have|suspects?|hopes?|wants?|wish\w*|sure|certain|remembers?|according)\b"
)
NEGATION = re.compile(r"(?i)\b(?:not|never|no|nobody|unaware|(?:do|does|did|is|was|has|wo)nt)\b|n't\b|in the dark")
_AT_FIRST = re.compile(r"(?i)\b(?:at first|start\w*|begin\w*|began|origin\w*|initial\w*|outset)\b")
_MIDWAY = re.compile(r"(?i)\b(?:before|until|while|during|earlier|previous\w*|yesterday|used to|at the time)\b")
_PAST = re.compile(r"(?i)\b(?:was|were|did|had)\b")
_PERCEIVING = re.compile(r"(?i)\b(?:see|seen|hear|notice|witness|go|open|reach|turn up|surprised|fooled)\b")
_OPENING = re.compile(
    r"(?i)(?:(?:and|so|now|ok|but),? |(?:when|once|after|at the \w+|in the (?:end|beginning))\b[^,]*, )?"
    r"(?:(?:in|on|at) )?(?:wh\w+|how|am|do|does|did|is|are|was|were|will|would|has|have)\b"
)
_SETTING = re.compile(r"(?i)^where\b.* (?:in|on|from) (?!the (?:end|beginning)|reality|fact)")


def doubts_of_the_question(question: str, reading: Reading) -> Iterator[str]:
    if (query := reading.query) is None:
        yield "This asks about no belief, and no reading of the story shows the answer."
        return
    if word := _MODAL.search(question):
        yield f"The question says {quoted(word[0])}, which may ask for more than what is so or is believed."
    if query.at not in ("start", "end") or _MIDWAY.search(question):
        yield "The question is about a moment within the story, which may have been placed wrongly."
    believers = len(query.chain if isinstance(query, ValueOf) else next(subjects(query.formula))[0])
    is_negated = isinstance(query, Holds | Who) and _has_negation(query.formula)
    changes = sum(event.kind == "change" for event in reading.story.events)
    if (query.at == "start") != bool(_AT_FIRST.search(question)) or (
        query.at == "end" and not believers and changes > 1 and _PAST.search(question)
    ):
        yield "The question may be about another time than it was taken to be."
    # What is known may be another's knowledge, as in "Does Ann know that Bob heard?"
    attitudes = len(ATTITUDE.findall(question))
    if (
        attitudes + bool(_PERCEIVING.search(question)) < believers
        or (attitudes > believers and not (believers and isinstance(query, Holds)))
        or bool(NEGATION.search(question)) != is_negated
        or not _OPENING.match(question)
        or (not believers and _SETTING.match(question))
    ):
        yield "The question is worded in a way that may have been misunderstood."


def _has_negation(formula: f.Formula) -> bool:
    return isinstance(formula, f.Not) or (isinstance(formula, f.Believes) and _has_negation(formula.formula))
