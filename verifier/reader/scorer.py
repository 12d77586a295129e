"""The learned reader as a scorer, with the check of what it can judge."""

import re

import numpy as np

from doxa.simulator.convention import Convention
from doxa.simulator.statements import Attitude, Sought, annotation_of
from doxa.simulator.text.answers import answer_key
from doxa.simulator.text.choices import matching_choice, vote_key
from doxa.simulator.text.sentences import is_english
from doxa.verifier.reader.backbone import SECTION
from doxa.verifier.reader.groups import names_a_stranger, option_groups
from doxa.verifier.reader.prediction import Chances, Prediction
from doxa.verifier.reader.wording import polarities
from doxa.verifier.scorer import PBMScorer

_DIRECT_WEIGHT = 0.5
"""The power to which the network's direct judgement of an answer counts, beside the readings that give it."""
_LONGEST_CHAIN = 3
"""Beyond this there are too few questions to calibrate on."""
_ONE_PERSON_OFF = 0.05
_NEGATION = re.compile(r"(?i)(?:wh\w+|how)\b(?: \w+){0,4}? ?(?:\b(?:not|never)\b|n't\b)")
_SUPPOSING = re.compile(r"(?i)\b(?:if|unless)\b.*\b(?:had|were|instead)\b|\bwould have\b|^suppos")


def scorer_of(prediction: Prediction, wanted: str | None = None) -> PBMScorer:
    """It shows the likeliest reading that gives the `wanted` answer or, failing that, the likeliest answer."""
    (answers, given, _), choices = prediction.outcomes, prediction.problem.choices
    fits, guesses, direct = _fits(prediction)
    leanings = (fits + guesses) * direct**_DIRECT_WEIGHT
    shares = np.bincount(given[-1], minlength=len(answers)) / (leanings.sum(1)[given[-1]].sum())
    chances, best = shares @ leanings, int((shares @ leanings).argmax())
    keys = [vote_key(each, choices) for each in choices or answers]
    if wanted and (key := vote_key(wanted, choices)) in keys and chances[keys.index(key)] > 0:
        best = keys.index(key)
    support = shares * leanings[:, best]
    draw = prediction.likeliest(given[-1] == support.argmax())
    reading = prediction.reading(draw)

    weights = leanings.sum(1)[given[-1]]
    by_statement = np.stack([np.bincount(row, weights, len(answers)) for row in given]) / weights.sum()
    steps = [prediction.document.spans[span.start].step for span in prediction.spans]
    by_step = by_statement[np.searchsorted(steps, range(len(reading.story.steps)), "right")]
    columns: dict[str, Chances] = {}
    for answer, column in zip(answers, by_step.T, strict=True):
        columns[answer_key(answer)] = columns.get(answer_key(answer), 0) + column
    if prediction.asked.sought is Sought.WHEN:
        held = np.array(list(map(answer_key, reading.beliefs)))
        columns = {key: (held == key).astype(float) for key in held}
    return PBMScorer(
        {key: column.clip(0, 1).tolist() for key, column in columns.items()},
        reading,
        _objection(prediction),
        None,
        None
        if prediction.is_other
        else annotation_of(reading.story, prediction.statements(draw), prediction.question(draw)),
        choices=dict(zip(choices, chances.clip(0, 1).tolist(), strict=False)),
    )


def _fits(prediction: Prediction) -> tuple[Chances, Chances, Chances]:
    """[answer, choice] twice: how far the answer is the choice, and how the rest of it is shared out as a guess.

    Then the direct judgement of each choice. Without choices, the answers themselves stand for them.
    """
    (answers, _, groups), choices, parse = prediction.outcomes, prediction.problem.choices, prediction.parse
    is_whether = prediction.asked.attitude is not Attitude.VALUE and groups is None
    yes = float(parse.direct[0].sigmoid())
    if not choices:
        keys = np.array(list(map(answer_key, answers)))
        fits = np.eye(len(answers))[(keys[:, None] == keys).argmax(1)]
        return fits, 0 * fits, np.array([1 - yes, yes, min(yes, 1 - yes)]) if is_whether else np.ones(len(answers))
    guess = direct = np.ones(len(choices))
    if groups is not None:
        meant = option_groups(prediction.cast, choices, prediction.candidates, prediction.asked.negated)
        counted = sorted(set().union(*meant))
        members = np.array([[person in group for person in counted] for group in meant])
        apart = (groups[:, None, counted] != members).sum(-1)
        apart += [len(counted) + 1 if names_a_stranger(*each) else 0 for each in zip(choices, meant, strict=True)]
        fits = (apart == 0) / (apart == 0).sum(1, keepdims=True).clip(1)
        guess = _ONE_PERSON_OFF**apart
    elif is_whether:
        says = dict(polarities(choices))
        fits = np.array([[says.get(choice) is meaning for choice in choices] for meaning in (False, True, None)], float)
        fits /= fits.sum(1, keepdims=True).clip(1)
        direct = np.array(
            [{True: yes, False: 1 - yes, None: min(yes, 1 - yes)}[says.get(choice)] for choice in choices]
        )
    else:
        order = [prediction.options.index(choice) for choice in choices]
        fits = np.eye(len(answers), len(choices))[:, order]
        unaware = parse.no_belief.sigmoid().double().cpu().numpy()[order]
        unaware = np.maximum(unaware, [choice == matching_choice(None, choices) for choice in choices])
        fits[-1] = unaware / max(1.0, unaware.sum())
        direct = parse.direct[1:].softmax(0).double().cpu().numpy()[order]
        # Whoever holds none of the options has not got one that the text gave to others.
        stated = prediction.judged.options.softmax(-1)[1:, 1:]
        unstated = (1 - stated.double().cpu().numpy()[:, order] * np.array(prediction.exists)[:, None]).prod(0)
        guess = unstated + 0.05
    guesses = (1 - fits.sum(1, keepdims=True)).clip(0) * guess / guess.sum(-1, keepdims=True)
    return fits, guesses, direct.clip(1e-6)


def _objection(prediction: Prediction) -> str | None:
    problem, asked = prediction.problem, prediction.asked
    if not is_english(" ".join([*problem.steps, problem.question])):
        return "Doxa reads only English."
    if problem.convention is not Convention.EVERYDAY:
        return f"Such wording can be checked only under the everyday convention, and not under {problem.convention}."
    if prediction.is_other:
        return "This asks for something else than who believes what, so no reading of the story shows the answer."
    if _SUPPOSING.search(problem.question):
        return "This asks what would have been, so ask it in the chat as a what-if."
    if asked.attitude is Attitude.VALUE and _NEGATION.match(problem.question):
        return "This may ask what someone does not believe, and it was taken to ask what they do."
    if asked.sought is Sought.WHEN:
        return "A question of when someone found out cannot be checked."
    for size, most, what in (
        (len(prediction.document.tokens), SECTION, "tokens"),
        (len(asked.chain), _LONGEST_CHAIN, "people in the question"),
    ):
        if size > most:
            return f"Answers can be checked for up to {most} {what}, and this has {size}."
    return None
