"""The answers that a question may have, and what each network makes of each."""

import math
import re
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray
from scipy.special import expit, logit

from doxa.simulator.problem import Problem
from doxa.simulator.query import Holds, When
from doxa.simulator.reader import options
from doxa.simulator.text import lexicon
from doxa.simulator.text.answers import UNKNOWN, YES_OR_NO, answer_key, listed
from doxa.simulator.text.choices import matching_choice
from doxa.simulator.text.questions import asks_yes_or_no, is_asked_outright
from doxa.simulator.text.turns import turns
from doxa.verifier.entailment.network import hypothesis
from doxa.verifier.entailment.scorer import Judge
from doxa.verifier.protocol import PASS_MARK
from doxa.verifier.reader.prediction import ASSUMED, Prediction
from doxa.verifier.reader.wording import polarities
from doxa.verifier.scorer import PBMScorer

READER, PROSE, ENTAILMENT = range(3)
_MOST_WORDS = 280
_MOST_ANSWERS, _MOST_PEOPLE = 7, 6
_STRAY, _STATED = 0.01, 0.3
_WHO_KNOWS = re.compile(
    r"(?i)who (?:all |else |still )?(?:knows|is aware|(?P<denied>does(?: not|n'?t) know|is (?:un|not )aware)) "
    r"(?P<matter>.+)"
)
_FLOOR = 0.003
"""No network is right so often that it may rule an answer out."""


@dataclass(frozen=True, slots=True)
class Ballot:
    answers: list[str]
    chances: NDArray[np.float64]  # [answer, network]. A network that gives no opinion has not a number.
    follows: NDArray[np.float64]
    """The entailment network's logit for each answer by itself, whatever its rivals."""
    form: str
    """`polar`, `options`, `open`, or `unfinished` where the options complete a sentence."""
    is_other: bool
    """The reader takes the question to be about no belief, and no fact that it can follow."""
    is_short: bool
    is_mail: bool
    """Only the reader is told who a mail goes to."""
    certainty: float

    @property
    def group(self) -> str:
        """Ballots of one group share their weights."""
        has_prose = not np.isnan(self.chances[0, PROSE])
        return (
            f"{self.form}, {'other' if self.is_other else 'mail' if self.is_mail else 'three' if has_prose else 'two'}"
        )

    @property
    def features(self) -> NDArray[np.float64]:
        """[answer, feature]: each network's log-probability, and whether the answer is "unknown" or "no"."""
        is_empty = [answer_key(answer) in (UNKNOWN, "no") for answer in self.answers]
        return np.column_stack([np.nan_to_num(np.log(self.chances + _FLOOR)), is_empty])


def is_short_story(problem: Problem) -> bool:
    """The prose network has met nothing else."""
    is_short = sum(len(step.split()) for step in problem.steps) <= _MOST_WORDS
    return is_short and not any(turn.speaker for turn in turns(problem.steps))


def ballot_of(
    problem: Problem, prediction: Prediction, read: PBMScorer, prose: PBMScorer | None, judge: Judge
) -> Ballot:
    prose = None if prose is None or prose.out_of_scope else prose
    says = dict(polarities(problem.choices, outright=True))
    is_whether = asks_yes_or_no(problem.question) or isinstance(read.reading.query, Holds)
    if says or (is_whether and not problem.choices):
        form, answers = "polar", list(problem.choices or YES_OR_NO)
        signs = [{True: 1.0, False: -1.0, None: 0.0}[(says or {"yes": True, "no": False}).get(a)] for a in answers]
        (yes,) = judge([hypothesis(problem.question)]) or [math.nan]
        follows = np.array(signs) * yes - (np.array(signs) == 0) * (abs(yes) + 1)
        odds = np.exp(follows / 2)
    else:
        form, answers = "options" if problem.choices else "open", list(problem.choices)
        form = "unfinished" if answers and not is_asked_outright(problem.question) else form
        answers = answers or _open_answers(problem, prediction, read, prose)
        if form == "open" and (grouped := _person_by_person(problem.question, prediction, answers, judge)):
            answers, odds = list(grouped), np.array([*grouped.values()])
            follows = logit(odds.clip(_FLOOR, 1 - _FLOOR))
        else:
            is_when = isinstance(read.reading.query, When)
            claims = [hypothesis(problem.question, each) for each in answers]
            follows = np.array((not is_when and judge(claims)) or [math.nan] * len(answers))
            odds = np.exp(follows)
    columns = [_chances(each, answers, problem) if each else np.full(len(answers), np.nan) for each in (read, prose)]
    chances = np.column_stack([*columns, odds / odds.sum()])
    kind = is_short_story(problem), any(turn.addressees for turn in turns(problem.steps))
    return Ballot(answers, chances, follows, form, prediction.is_other, *kind, prediction.certainty)


def _person_by_person(question: str, prediction: Prediction, answers: list[str], judge: Judge) -> dict[str, float]:
    """For "Who knows?", each group's chance. Asked as it stands, the network takes any one knower for the answer."""
    asked = _WHO_KNOWS.fullmatch(question)
    people = [prediction.cast[at].entity.name for at in prediction.candidates]
    if not asked or prediction.outcomes.groups is None or prediction.chain or len(people) > _MOST_PEOPLE:
        return {}
    if not (logits := judge([f"Does {who} know {asked['matter']}" for who in people])):
        return {}
    chances = expit(-np.array(logits) if asked["denied"] else logits)
    groups = dict(zip(prediction.outcomes.answers, prediction.outcomes.groups[:, prediction.candidates], strict=True))
    kept = {each: groups[each] for each in answers if each in groups}
    kept[listed([who for who, chance in zip(people, chances, strict=True) if chance > PASS_MARK])] = chances > PASS_MARK
    return {answer: float(np.where(group, chances, 1 - chances).prod()) for answer, group in kept.items()}


def _open_answers(problem: Problem, prediction: Prediction, read: PBMScorer, prose: PBMScorer | None) -> list[str]:
    """The reader's likeliest. The prose network's join them unless they only word one of those otherwise."""
    own = [each for each in dict.fromkeys(prediction.outcomes.answers) if each and each != ASSUMED]
    answers = sorted(own, key=lambda each: -read.probability(each, -1))[:_MOST_ANSWERS]
    # The entailment network has met only sensible wrong answers, and would fall for a stray phrase.
    answers = [
        each
        for each in answers
        if prediction.is_other or read.probability(each, -1) > _STRAY or _is_named(each, prediction)
    ]
    if isinstance(read.reading.query, When):
        return [each for each in options(read.reading)[-1] if each]
    for answer in options(prose.reading)[-1] if prose else ():
        if prose and answer and prose.probability(answer, -1) > 0.05 and not worded_alike(answer, answers):
            answers.append(answer)
    if re.search(r"(?i)^who\b|\bwhom\b", problem.question):
        answers = [each for each in answers if lexicon.head(each) not in lexicon.NOUNS or _is_named(each, prediction)]
        if not _WHO_KNOWS.match(problem.question):
            answers += [person.entity.name for person in prediction.cast[:_MOST_PEOPLE]]
    return list({answer_key(each): each for each in reversed([*answers, UNKNOWN])}.values())[::-1]


def _is_named(answer: str, prediction: Prediction) -> bool:
    """The reader is sure that the text states it, whoever may believe it."""
    stated = zip(prediction.names[len(prediction.options) + 1 :], prediction.exists, strict=True)
    is_person = any(answer in person.names for person in prediction.cast)
    return is_person or (
        not prediction.problem.question.casefold().startswith("who")
        and any(name == answer and chance > _STATED for name, chance in stated)
    )


def worded_alike(answer: str, others: Sequence[str]) -> str | None:
    """The same answer or, as "desk drawer" is to "drawer", the only one that has all its words, or no others."""
    words = set(answer_key(answer).split())
    same = [each for each in others if answer_key(each) == answer_key(answer)]
    near = [each for each in others if (its := set(answer_key(each).split())) <= words or words <= its]
    return same[0] if same else near[0] if len(near) == 1 and " and " not in answer + near[0] else None


def _chances(scorer: PBMScorer, answers: Sequence[str], problem: Problem) -> NDArray[np.float64]:
    if problem.choices:
        return np.array([scorer.choices.get(matching_choice(each, problem.choices) or "", 0.0) for each in answers])
    chances = dict.fromkeys(answers, 0.0)
    for key, column in scorer.probabilities.items():
        if answer := worded_alike("no" if key == UNKNOWN and "no" in answers else key, answers):
            chances[answer] += column[-1]
    return np.array(list(chances.values())).clip(0, 1)
