"""Calibrates and tests one of the PBM's networks on held-out stories, under search."""

from collections import Counter
from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace
from typing import Any

from doxa.agent.generators.uniform import UniformGenerator
from doxa.agent.search.loop import Toolkit, search
from doxa.agent.settings import Settings
from doxa.analysis.runs import ActiveRun
from doxa.analysis.statistics import score
from doxa.simulator.problem import Problem
from doxa.simulator.reader import Reading
from doxa.simulator.result import Result, Status
from doxa.simulator.support.progress import Monitor, Progress
from doxa.verifier.calibration import Calibration, Outcome
from doxa.verifier.lm.scorer import LmScorer
from doxa.verifier.scorer import PBMScorer

_SHORT_STORY = 15
_SEARCHES = [
    Settings(verifier="pbm", search="beam", n=4),
    Settings(verifier="pbm", search="beam", n=32),
    Settings(verifier="pbm", search="beam", n=256),
    Settings(verifier="pbm", search="bon", n=256, aggregate="min"),
]


@dataclass(frozen=True, slots=True)
class HeldOutProblem:
    """A held-out problem that the network has read. It serves as its own reader and verifier."""

    problem: Problem
    scores: PBMScorer | LmScorer
    is_right: Callable[[str], bool]

    def scorer(self, problem: Problem) -> PBMScorer | LmScorer:
        return self.scores

    def read(self, problem: Problem) -> Reading:
        return self.scores.reading

    def search(self, settings: Settings, monitor: Monitor) -> Result:
        return search(self.problem, Toolkit(settings, UniformGenerator(), self, monitor.notices_only(), readers=[self]))


def calibrate(
    network: str, trial: Callable[[int], HeldOutProblem], count: int, run: ActiveRun, monitor: Monitor
) -> Calibration:
    """Search selects for the verifier's mistakes, so it is the selected answers that are counted."""

    def rows() -> Iterator[dict[str, Any]]:
        return (row for row in run.rows() if row["network"] == network)

    for number in range(sum(1 for _ in rows()), count):
        monitor.emit(Progress(f"Calibrating the {network} network", number, count))
        held_out, outcomes = trial(number), []
        for how in () if held_out.scores.out_of_scope else _SEARCHES[number % 2 :: 2]:
            result = held_out.search(how, monitor)
            cell = f"{how.strategy} {how.n} {'short' if len(result.steps) <= _SHORT_STORY else 'long'}"
            strength = held_out.scores.strength(result.steps)
            outcomes.append((cell, strength, held_out.is_right(result.answer)))
        run.append({"id": f"{network} {number}", "network": network, "outcomes": outcomes})
    return Calibration.fit([Outcome(*outcome) for row in rows() for outcome in row["outcomes"]])


def answer_scores(
    trials: Iterator[HeldOutProblem], calibration: Calibration | None, monitor: Monitor
) -> dict[str, Any]:
    answers: Counter[bool | None] = Counter()
    verified: Counter[bool | None] = Counter()
    for trial in trials:
        calibrated = replace(trial, scores=replace(trial.scores, calibration=calibration))
        result = calibrated.search(Settings(verifier="pbm"), monitor)
        right = trial.is_right(result.answer)
        answers[right] += 1
        verified[right] += result.status is Status.VERIFIED
    return {"all": score(answers)} | ({"verified": score(verified)} if calibration else {})
