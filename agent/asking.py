"""The agent's front door. Bad input is refused here, before the seconds that torch takes to import."""

import sys
from collections.abc import Callable, Iterable, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

from doxa.agent.engines.choosing import open_server
from doxa.agent.mask_cards import mask_card
from doxa.agent.parts import Parts, split_parts
from doxa.agent.questions import problems_in
from doxa.agent.settings import NAMED_VERIFIERS, Settings
from doxa.simulator.conventions import Convention
from doxa.simulator.errors import InputError, NotUnderstood
from doxa.simulator.language import ONLY_ENGLISH, is_english
from doxa.simulator.problem import Problem
from doxa.simulator.progress import Monitor, Progress
from doxa.simulator.simulation import simulate
from doxa.simulator.trace import Result
from doxa.verifier.checkpoint import open_checkpoint
from doxa.verifier.lm.card import lm_card


def ask(
    story: str,
    question: str | None = None,
    *,
    choices: Iterable[str] = (),
    monitor: Monitor | None = None,
    **options: Any,
) -> Result:
    """Answer by verified search. `options` are the fields of `Settings`.

    `generator` and `verifier` may also be objects of your own. Without `question`, the story ends
    with the question. The answers to any more are in `further`.
    """
    values, own = split_parts(options)
    settings = Settings.checked(values)
    problems = problems_in(story, question, settings.convention or Convention.EVERYDAY, choices)
    return answer_each(problems, lambda problem: answer(problem, settings, monitor or Monitor(), own))


def loaded_models() -> list[str]:
    """What the pool holds, in words. Asking loads nothing, not even torch."""
    shared_pool = getattr(sys.modules.get("doxa.agent.pool"), "shared_pool", None)
    return [str(holding) for holding in shared_pool().holdings()] if shared_pool else []


def answer_each(problems: Sequence[Problem], answer_one: Callable[[Problem], Result]) -> Result:
    """The first question's result, with the others in `further`."""
    first, *rest = ((problem.question, answer_one(problem)) for problem in problems)
    return replace(first[1], further=tuple(rest))


def answer(problem: Problem, settings: Settings, monitor: Monitor, own: Parts | None = None) -> Result:
    if settings.verifier == "exact":
        simulate(problem)
    elif settings.verifier == "auto":
        try:
            simulate(problem)
        except NotUnderstood:
            if not is_english(" ".join([*problem.steps, problem.question])):
                raise InputError(ONLY_ENGLISH) from None
    elif settings.verifier not in NAMED_VERIFIERS and not lm_card(folder := Path(settings.verifier).expanduser()):
        open_checkpoint(folder)
    if settings.mask:
        mask_card(settings.mask)
    monitor.emit(Progress("Starting"))
    server = None if own and own.generator else open_server(settings, monitor)
    from doxa.agent.reasoner import Reasoner

    return Reasoner(settings, monitor, engine=server, own=own).answer(problem)
