"""The agent's front door. Bad input is refused here, before the seconds that torch takes to import."""

from collections.abc import Iterable
from contextlib import suppress
from pathlib import Path
from typing import Any

from doxa.agent.settings import NAMED_VERIFIERS, Settings
from doxa.simulator.conventions import Convention
from doxa.simulator.errors import NotUnderstood
from doxa.simulator.problem import Problem
from doxa.simulator.progress import Monitor, Progress
from doxa.simulator.simulation import simulate
from doxa.simulator.trace import Result
from doxa.verifier.checkpoint import read_card


def ask(
    story: str,
    question: str | None = None,
    *,
    choices: Iterable[str] = (),
    monitor: Monitor | None = None,
    **options: Any,
) -> Result:
    """Answer by verified search. `options` are the fields of `Settings`.

    Without `question`, the story's last sentence is the question.
    """
    settings = Settings.checked(options)
    problem = Problem.from_text(story, question, settings.convention or Convention.EVERYDAY, choices)
    return answer(problem, settings, monitor or Monitor())


def answer(problem: Problem, settings: Settings, monitor: Monitor) -> Result:
    if settings.verifier == "exact":
        simulate(problem)
    elif settings.verifier == "auto":
        with suppress(NotUnderstood):
            simulate(problem)
    elif settings.verifier not in NAMED_VERIFIERS:
        read_card(Path(settings.verifier).expanduser())
    monitor.emit(Progress("Starting"))
    from doxa.agent.reasoner import Reasoner

    return Reasoner(settings, monitor).answer(problem)
