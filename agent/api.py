"""The agent's front door. Bad input is refused here, before the seconds that torch takes to import."""

import sys
from collections.abc import Iterable
from contextlib import suppress
from pathlib import Path
from typing import TYPE_CHECKING, Any

from doxa.agent.engines.backends import open_engine, open_server
from doxa.agent.models.mask_card import mask_card
from doxa.agent.parts import Parts, needs_engine, split_parts
from doxa.agent.settings import NAMED_VERIFIERS, Settings
from doxa.simulator.convention import Convention
from doxa.simulator.grammar.reader import GrammarReader
from doxa.simulator.problem import Problem, check_believers, problems_in
from doxa.simulator.reader import Reading
from doxa.simulator.result import Result, answer_each
from doxa.simulator.support.errors import InputError, NotUnderstood
from doxa.simulator.support.progress import Monitor, Progress
from doxa.simulator.text.sentences import ONLY_ENGLISH, is_english
from doxa.verifier.checkpoint import open_checkpoint
from doxa.verifier.lm.card import lm_card

if TYPE_CHECKING:
    from doxa.agent.reasoner import Reasoner


def ask(
    story: str,
    question: str | None = None,
    *,
    choices: Iterable[str] = (),
    monitor: Monitor | None = None,
    **options: Any,
) -> Result:
    """Answer by verified search. `options` are those of `doxa ask`.

    `generator` and `verifier` may also be objects of your own. Without `question`, the story ends
    with the question. The answers to any more are in `further`.
    """
    values, own = split_parts(options)
    settings = Settings.checked(values)
    problems = problems_in(story, question, settings.convention or Convention.EVERYDAY, choices)
    return answer_each(problems, lambda problem: answer(problem, settings, monitor or Monitor(), own))


def answer(problem: Problem, settings: Settings, monitor: Monitor, own: Parts | None = None) -> Result:
    check_names(problem, settings)
    if settings.only_grammar:
        GrammarReader().read(problem)
    elif settings.english_only and not is_english(" ".join([*problem.steps, problem.question])):
        try:
            GrammarReader().read(problem)
        except NotUnderstood:
            raise InputError(ONLY_ENGLISH) from None
    # The hub's client is slow to import, and `solve` has no need of it.
    from doxa.agent.models.context import refuse_long_story

    refuse_long_story(problem, settings, monitor, own)
    monitor.emit(Progress("Starting"))
    return open_reasoner(settings, monitor, own=own).answer(problem, measuring=False)


def check_names(problem: Problem, settings: Settings) -> None:
    if settings.generator != "direct" and settings.reader != "model":
        check_believers(problem)


def read(problem: Problem, settings: Settings, monitor: Monitor, grammar: bool) -> Reading:
    """A story with events, and no search: the grammar's if that is allowed and sure, or else an estimate."""
    if grammar:
        with suppress(NotUnderstood):
            return GrammarReader().read(problem)
    if settings.reader == "model":
        from doxa.agent.readers.model import ModelReader

        return ModelReader(open_engine(settings, monitor), monitor).read(problem)
    from doxa.agent.models.pbm import PooledPBM, compact_folder

    pbm = PooledPBM(compact_folder(settings.verifier), settings.verifier_device, monitor)
    return pbm.event_scorer(problem).reading


def open_reasoner(
    settings: Settings, monitor: Monitor, searching: Monitor | None = None, own: Parts | None = None
) -> "Reasoner":
    """A missing checkpoint, mask or server is reported before anything heavy is imported."""
    if settings.verifier not in NAMED_VERIFIERS and not lm_card(folder := Path(settings.verifier).expanduser()):
        open_checkpoint(folder)
    if settings.mask:
        mask_card(settings.mask)
    server = open_server(settings, monitor) if needs_engine(settings, own) else None
    from doxa.agent.reasoner import Reasoner

    return Reasoner(settings, monitor, searching, server, own)


def loaded_models() -> list[str]:
    """What the pool holds, in words. Asking loads nothing, not even torch."""
    shared_pool = getattr(sys.modules.get("doxa.agent.models.pool"), "shared_pool", None)
    return [str(holding) for holding in shared_pool().holdings()] if shared_pool else []
