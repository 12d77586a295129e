"""Lets the generator's model tip the balance between options where the verifier is unsure."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np
from scipy.special import softmax

from doxa.agent.engines.protocol import Engine, Request, Session
from doxa.agent.generators.direct import CUE, TASK
from doxa.agent.models.pbm import PooledPBM
from doxa.simulator.problem import Problem
from doxa.simulator.support.errors import InputError
from doxa.simulator.support.progress import Monitor
from doxa.simulator.text.choices import letters
from doxa.verifier.panel.scorer import PanelScorer
from doxa.verifier.scorer import PBMScorer

_WEIGHT, _SURE = 0.1, 0.9
"""A language model is far too sure of itself, so its log-probabilities count a tenth. A sure verifier needs none."""
_TIPPED = "The verifier is unsure, and the language model tipped the balance."


@dataclass(frozen=True, slots=True)
class AdvisedVerifier:
    pbm: PooledPBM
    engine: Engine
    monitor: Monitor

    def scorer(self, problem: Problem) -> PBMScorer:
        panel = self.pbm.scorer(problem)
        if not isinstance(panel, PanelScorer) or not are_in_doubt(panel, problem):
            return panel
        session = self.engine.session(self.monitor)
        try:
            chances = advised([panel.choices[each] for each in problem.choices], letter_likelihoods(session, problem))
        except InputError:
            # The story is too long for the model, which may still propose from an excerpt.
            return panel
        choices, used = dict(zip(problem.choices, chances, strict=True)), panel.usage + session.usage
        if (answer := max(choices, key=choices.__getitem__)) == panel.answer:
            return replace(panel, usage=used)
        # The calibration is that of the verifier's own answer.
        return replace(panel, choices=choices, answer=answer, confidence=None, doubt=_TIPPED, usage=used)


def are_in_doubt(panel: PanelScorer, problem: Problem) -> bool:
    are_lettered = set(panel.choices) == set(problem.choices) == set(letters(problem.choices).values())
    return are_lettered and max(panel.choices.values(), default=1) < _SURE and panel.doubt is not None


def advised(chances: Sequence[float], likelihoods: Sequence[float]) -> list[float]:
    return list(map(float, softmax(np.log(np.add(chances, 1e-6)) + _WEIGHT * np.array(likelihoods))))


def letter_likelihoods(session: Session, problem: Problem) -> list[float]:
    """Those of the options' own words would favour the short ones."""
    lettered = letters(problem.choices)
    listed = "\n".join(f"{letter}. {text}" for letter, text in lettered.items())
    asked = f"{TASK}\n\nStory: {problem.text or ' '.join(problem.steps)}\nQuestion: {problem.question}\n{listed}"
    return session.likelihoods(Request([asked], 0, prefill=CUE, choices=[f" {letter}" for letter in lettered]))
