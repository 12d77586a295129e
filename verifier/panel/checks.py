"""What must hold of a reading before its answer is `verified`, however sure the networks are."""

import re
from collections.abc import Iterator

import numpy as np

from doxa.simulator.belief.wording import ATTITUDE
from doxa.simulator.logic import formula as f
from doxa.simulator.problem import Problem
from doxa.simulator.query import Holds, ValueOf, Who, subjects
from doxa.simulator.reader import Reading
from doxa.simulator.support.errors import quoted
from doxa.simulator.text.mentions import is_misspelling
from doxa.simulator.text.restatements import short_answer
from doxa.verifier.panel.ballot import ENTAILMENT, PROSE, READER, Ballot
from doxa.verifier.protocol import PASS_MARK
from doxa.verifier.reader.document import content_words
from doxa.verifier.reader.prediction import Prediction

_MODAL = re.compile(
    r"(?i)\b(?:should\w*|supposed|ought|meant|must|might|could\w*|can|if|unless|always|usually|normally|ever|"
    r"would have|suspects?|hopes?|wants?|wish\w*|sure|certain|remembers?|according)\b"
)
_NEGATION = re.compile(r"(?i)\b(?:not|never|no|nobody|unaware|(?:do|does|did|is|was|has|wo)nt)\b|n't\b|in the dark")
_AT_FIRST = re.compile(r"(?i)\b(?:at first|start\w*|begin\w*|began|origin\w*|initial\w*|outset)\b")
_MIDWAY = re.compile(r"(?i)\b(?:before|until|while|during|earlier|previous\w*|yesterday|used to|at the time)\b")
_PAST = re.compile(r"(?i)\b(?:was|were|did|had)\b")
_OPENING = re.compile(
    r"(?i)(?:(?:and|so|now|ok|but),? |(?:when|once|after|at the \w+|in the (?:end|beginning))\b[^,]*, )?"
    r"(?:(?:in|on|at) )?(?:wh\w+|how|do|does|did|is|are|was|were|will|would|has|have)\b"
)
_SETTING = re.compile(r"(?i)^where\b.* (?:in|on|from) (?!the (?:end|beginning)|reality|fact)")
_NEWS = re.compile(
    r"(?i)\b(?:t(?:ell|old)|sa(?:y|id)|text|writ|wrote|call|read|show|forg[eo]t|remember|learn|reali[sz]|guess|"
    r"admit|confess|explain|mention|warn|discover|notice|hear|overhear)\w*"
)
_WORTH_SAYING = 0.35


def doubts(problem: Problem, prediction: Prediction, reading: Reading, ballot: Ballot, best: int) -> Iterator[str]:
    """Each is one sentence for the user, and the most telling comes first."""
    yield from _of_the_question(problem.question, reading)
    yield from _of_the_text(problem, prediction, reading)
    support = ballot.chances[best]
    rival = ballot.answers[int(np.nan_to_num(ballot.chances[:, ENTAILMENT]).argmax())]
    if np.isnan(support[ENTAILMENT]):
        yield "The text is too long for the second check."
    elif support[ENTAILMENT] < PASS_MARK:
        yield f"A second check of the text points to {quoted(short_answer(rival, problem.question))} instead."
    elif ballot.follows[best] < 0:
        yield "A second check does not find that the text implies this answer."
    if support[READER] < PASS_MARK or support[PROSE] < PASS_MARK:
        yield least_sure(prediction)


def _of_the_question(question: str, reading: Reading) -> Iterator[str]:
    """Rules read the question apart from the network, and the two must agree on its form."""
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
    if (
        len(ATTITUDE.findall(question)) != believers
        or bool(_NEGATION.search(question)) != is_negated
        or not _OPENING.match(question)
        or (not believers and _SETTING.match(question))
    ):
        yield "The question is worded in a way that may have been misunderstood."


def _has_negation(formula: f.Formula) -> bool:
    return isinstance(formula, f.Not) or (isinstance(formula, f.Believes) and _has_negation(formula.formula))


def _of_the_text(problem: Problem, prediction: Prediction, reading: Reading) -> Iterator[str]:
    """A step that makes no event is harmless only if the reader finds no trace of one there.

    That is asked of each step that speaks of the thing, or of news, once the fact has a value.
    """
    told = {event.span.step for event in reading.story.events if event.span.end != 0}
    if not told:
        yield "Nothing was found in the story on what the question asks about."
    names = content_words(" ".join(name for person in prediction.cast for name in person.names))
    things = content_words(ATTITUDE.sub("", problem.question)) - names | {"it", "them"}
    for span, chance in zip(prediction.spans, prediction.exists, strict=True):
        step = prediction.document.spans[span.start].step
        words = re.findall(r"\w+", problem.steps[step].casefold())
        touches = any(word == thing or is_misspelling(word, thing) for word in words for thing in things)
        is_later = step > min(told, default=-1)
        if step not in told and (chance > _WORTH_SAYING or (is_later and (touches or _NEWS.search(" ".join(words))))):
            yield f"It is unclear whether {_sentence(problem, step)} changes anything."


def least_sure(prediction: Prediction) -> str:
    """Of the judgements that the answer may turn on."""
    problem, document = prediction.problem, prediction.document
    people = prediction.candidates if prediction.outcomes.groups is not None else prediction.chain
    found = [(1 - prediction.certainty, "It is unclear what the question asks, or whom it asks about.")]
    for at, (span, chance) in enumerate(zip(prediction.spans, prediction.exists, strict=True)):
        sentence, words = _sentence(problem, document.spans[span.start].step), quoted(document.quote(span))
        found.append((min(chance, 1 - chance), f"It is unclear whether {words} in {sentence} bears on the question."))
        for person in people:
            name, perception = prediction.cast[person].entity.name, prediction.judged.perception[person, at].softmax(0)
            aware, rejects = float(perception[1:3].sum()), float(prediction.rejects[person, at].sigmoid())
            found.append((chance * min(aware, 1 - aware), f"It is unclear whether {name} is aware of {sentence}."))
            found.append(
                (chance * aware * min(rejects, 1 - rejects), f"It is unclear whether {name} believes {sentence}.")
            )
    return max(found, key=lambda each: each[0])[1]


def _sentence(problem: Problem, step: int) -> str:
    return f"sentence {step + 1} ({quoted(problem.steps[step].rstrip('.'))})"
