"""Fits the panel's weights and confidence on blind quizzes, which no network has learnt from."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from random import Random

from doxa.agent.models.pbm import PooledPBM
from doxa.simulator.problem import Problem
from doxa.simulator.quizzes.curriculum import blind_quizzes
from doxa.simulator.scripts.corpus import held_out_example
from doxa.simulator.support.progress import Monitor
from doxa.verifier.checkpoint import PanelCard
from doxa.verifier.panel.scorer import Hearing, panel_scorer
from doxa.verifier.panel.weights import Trial, calibrated, fit_weights
from doxa.verifier.settings import TrainSettings

_SCRIPT_QUESTIONS = 300


@dataclass(frozen=True, slots=True)
class Question:
    problem: Problem
    is_right: Callable[[str], bool]
    is_blind: bool = True
    """Held-out scripts are like the training ones. They count for the weights, and not for the confidence."""


def panel_questions(seed: int, most: int) -> list[Question]:
    """Of at most this many blind questions. One that is not of yes or no is asked with its options and without."""
    scripts = (held_out_example(seed, number, False) for number in range(min(most, _SCRIPT_QUESTIONS)))
    return [*_blind(Random(seed), most), *(Question(each.problem, each.is_right, False) for each in scripts)]


def _blind(rng: Random, most: int) -> Iterator[Question]:
    quizzes = rng.sample(blind_quizzes(), len(blind_quizzes()))
    for text, item in [(quiz.text, item) for quiz in quizzes for item in quiz.items][:most]:
        yield Question(Problem.from_text(text, item.question), item.is_right)
        if item.wrong:
            choices = rng.sample([item.right, *item.wrong], 1 + len(item.wrong))
            yield Question(Problem.from_text(text, item.question, choices=choices), item.right.__eq__)


def fit_panel(pbm: PooledPBM, settings: TrainSettings, monitor: Monitor) -> PanelCard:
    questions = panel_questions(settings.seed, settings.held_out)
    return fitted([(each, pbm.hearing(each.problem)) for each in monitor.track("Calibrating the panel", questions)])


def fitted(heard: list[tuple[Question, Hearing]]) -> PanelCard:
    marked = [(hearing, list(map(asked.is_right, hearing.ballot.answers)), asked.is_blind) for asked, hearing in heard]
    card = fit_weights([(hearing.ballot, rights) for hearing, rights, _ in marked])
    blind = ((hearing, rights) for hearing, rights, is_blind in marked if is_blind)
    return calibrated(
        card, [Trial(each.ballot, rights, panel_scorer(each, card).is_in_doubt) for each, rights in blind]
    )
