"""The generator's model tips the balance only where the verifier is unsure, and never makes an answer checked."""

import pytest

from doxa.agent import ask
from doxa.agent.reasoner import Reasoner
from doxa.agent.search import advice
from doxa.agent.settings import DEFAULT_MODEL, Settings
from doxa.simulator import InputError, Monitor
from doxa.simulator.convention import Convention
from doxa.simulator.problem import problems_in

PLAIN = "Ida puts the key in the box and leaves. Ulf moves it to the jar. Where will Ida look?"
VAGUE = (
    "Ida left her key in the box, or possibly the jar. Ulf was muttering about tidying up, and she may have caught "
    "some of it. Where does Ulf think Ida will look for the key?"
)
CHOICES = ["the box", "the jar"]


def problem_of(text):
    return problems_in(text, None, Convention.EVERYDAY, CHOICES)[0]


@pytest.mark.parametrize(("text", "is_tipped"), [(VAGUE, True), (PLAIN, False)])
def test_a_sure_model_changes_only_an_unsure_answer(tiny, monkeypatch, text, is_tipped):
    reasoner, problem = Reasoner(Settings(model=tiny("llama"), verifier="pbm"), Monitor()), problem_of(text)
    own = reasoner.unaided(problem)
    monkeypatch.setattr(advice, "letter_likelihoods", lambda *_: [-50.0 * (each == own.answer) for each in CHOICES])
    result = reasoner.sample(problem)
    assert (result.answer != own.answer) == is_tipped
    assert (result.status, result.confidence) == (("unverified", None) if is_tipped else (own.status, own.confidence))
    assert ("tipped the balance" in (result.reason or "")) == is_tipped
    assert reasoner.unaided(problem).answer == own.answer


def test_a_story_that_is_too_long_for_advice_is_still_answered(tiny, monkeypatch):
    def refuse(*_):
        raise InputError("Too long.")

    monkeypatch.setattr(advice, "letter_likelihoods", refuse)
    answers = [
        ask(VAGUE, choices=CHOICES, model=tiny("llama"), generator=each).answer for each in ("guided", "uniform")
    ]
    assert answers[0] == answers[1]


def test_a_real_model_is_asked_and_billed_unless_it_is_the_small_default(lm, tmp_path):
    (tmp_path / "other").symlink_to(lm.model.name_or_path)
    default, other = (ask(VAGUE, choices=CHOICES, model=str(each)) for each in (DEFAULT_MODEL, tmp_path / "other"))
    assert other.tokens.prompt > default.tokens.prompt + len(lm.encode(VAGUE))
