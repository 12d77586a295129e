"""The pooling of the networks, and the checks on `verified`."""

from dataclasses import replace

import numpy as np
import pytest
import torch

from doxa.agent import ask
from doxa.simulator import InputError, Problem
from doxa.simulator.quizzes.curriculum import blind_quizzes, written_quizzes
from doxa.simulator.quizzes.quiz import Item, parse_quizzes
from doxa.simulator.text.clauses import doer_of
from doxa.verifier.checkpoint import PanelCard
from doxa.verifier.entailment.network import hypothesis
from doxa.verifier.panel.ballot import ENTAILMENT, READER, Ballot
from doxa.verifier.panel.scorer import panel_scorer
from doxa.verifier.panel.weights import Trial, calibrated, confidence, fit_weights

SWEETS = (
    "Noemi tucked her toffees into the sewing tin and cycled to the pool. "
    "While she was out, her brother hid them in the coal scuttle."
)
LOOK = "Where will Noemi look for her toffees?"


def answer(story, question):
    return ask(story, question, generator="uniform")


def test_a_plain_answer_is_verified_and_shown_back():
    result = answer(SWEETS, LOOK)
    assert (result.answer, result.status, result.reason) == ("sewing tin", "verified", None)
    assert result.taken_as == "where Noemi thinks her toffees are, at the end"


@pytest.mark.parametrize(
    ("ending", "question", "doubt"),
    [
        ("Her aunt frobnicated the toffees.", LOOK, "sentence 3"),
        ("", "Where should Noemi look for her toffees?", '"should"'),
        ("", "Where are the toffees supposed to be?", '"supposed"'),
        ("", "Where were the toffees?", "another time"),
        ("", "Where are the toffees in the photograph?", "misunderstood"),
        ("", "Does the vet know where the toffees are?", 'does not speak of "the vet"'),
        ("", "Where is Noemi?", "a person's moves"),
    ],
)
def test_a_gap_or_a_doubtful_question_blocks_the_status(ending, question, doubt):
    result = answer(f"{SWEETS} {ending}", question)
    assert result.status == "unverified" and doubt in result.reason


def test_who_knows_gets_everyone_who_does():
    story = (
        "Lady Ashgrove locks the deed in the safe and retires to bed. At midnight her nephew Rupert takes it and hides "
        "it in the clock. The maid, Elsie, sees this through the keyhole, but Rupert doesn't notice her."
    )
    assert set(answer(story, "Who knows the deed is in the clock?").answer.split(" and ")) == {"Rupert", "Elsie"}


@pytest.mark.parametrize(
    ("words", "doer"),
    [
        ("While Ann was out, her son Bob found it and moved it to the shelf", 1),
        ("Ann quietly put it in the tin", 0),
        ("Ann accidentally put it in the tin", None),
        ("Ann found it, but he hid it in the tin", None),
        ("Ann had it put in the tin", None),
    ],
)
def test_who_does_a_deed(words, doer):
    assert doer_of(words, [["Ann"], ["Bob"]]) == doer


def test_the_second_check_has_to_agree(pbm):
    hearing, card = pbm.hearing(Problem.from_text(SWEETS, LOOK)), pbm.checkpoint.card.panel
    chances = hearing.ballot.chances.copy()
    chances[:, ENTAILMENT] = [
        0.3 * (each == "sewing tin") + 0.7 * (each == "coal scuttle") for each in hearing.ballot.answers
    ]
    scorer = panel_scorer(replace(hearing, ballot=replace(hearing.ballot, chances=chances)), card)
    assert scorer.answer == "sewing tin" and 'points to "coal scuttle"' in scorer.doubt


def test_hypotheses_score_the_same_together_and_alone(pbm):
    network, encoder = pbm.entailment
    claims = [hypothesis(LOOK, each) for each in ("the sewing tin", "the coal scuttle", "the pool", None)] * 3
    alone = [network.logits((SWEETS,), encoder, [each])[0] for each in claims[:4]]
    tolerance = 1e-3 if network.backbone.dtype is torch.float32 else 0.3
    assert network.logits((SWEETS,), encoder, claims) == pytest.approx(alone * 3, abs=tolerance)
    assert alone[0] > 0 > alone[1]


def ballots(count):
    """The entailment network is as often right as it says, and the reader is noise."""
    rng = np.random.default_rng(0)
    for _ in range(count):
        logit, noise = rng.normal(0, 4), rng.random()
        sound = 1 / (1 + np.exp(-logit))
        chances = np.array([[noise, np.nan, sound], [1 - noise, np.nan, 1 - sound]])
        is_first = bool(rng.random() < sound)
        yield (
            Ballot(["a", "b"], chances, np.array([logit, -logit]), "options", False, True, False, 1.0),
            [is_first, not is_first],
        )


def test_fitting_finds_the_sound_network_and_a_threshold_that_holds_on_new_ballots():
    every = list(ballots(4000))
    fitting, fresh = every[:2000], every[2000:]
    card = calibrated(fit_weights(fitting), [Trial(*each, False) for each in fitting])
    (weights,) = card.weights.values()
    assert weights[READER] < 0.15 and weights[ENTAILMENT] == pytest.approx(1, abs=0.2)
    passed = [
        rights[ballot.follows.argmax()]
        for ballot, rights in fresh
        if confidence(card, ballot, False) >= card.thresholds["short"]
    ]
    assert len(passed) > 300 and np.mean(passed) > 0.98


def test_too_few_trials_give_no_confidence():
    assert calibrated(PanelCard(), [Trial(*each, False) for each in ballots(50)]) == PanelCard()


def test_no_blind_quiz_is_trained_on():
    assert len(blind_quizzes()) == 660
    assert {quiz.text for quiz in blind_quizzes()}.isdisjoint(quiz.text for quiz in written_quizzes())


def test_the_format_of_a_quiz():
    first, second = parse_quizzes("A: hi\n\nB: ho\n? Is it? | no\n\nIt rains.\n? Who knows? | Ann and Bob | Cy\n")
    assert (first.text, first.items) == ("A: hi\n\nB: ho", (Item("Is it?", "no"),))
    assert [second.items[0].is_right(each) for each in ("Bob and Ann", "Ann", "Cy")] == [True, False, False]
    with pytest.raises(InputError, match="needs a wrong answer"):
        list(parse_quizzes("It rains.\n? Who knows? | Ann\n"))
