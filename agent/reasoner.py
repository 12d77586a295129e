"""Builds the generator and verifier that the settings name, from the pool, and answers with them."""

from functools import cache, partial
from pathlib import Path
from typing import Any

from doxa.agent.generators.choosing import UniformGenerator
from doxa.agent.generators.free import FreeGenerator
from doxa.agent.generators.guided import GuidedGenerator
from doxa.agent.generators.protocol import Generator
from doxa.agent.graph import Toolkit, search
from doxa.agent.opinion import Opinion, opine
from doxa.agent.pool import PooledModel, shared_pool
from doxa.agent.settings import NAMED_VERIFIERS, Settings
from doxa.agent.verifiers import PooledPBM
from doxa.simulator.files import read_text
from doxa.simulator.problem import Problem
from doxa.simulator.progress import Monitor
from doxa.simulator.trace import Result
from doxa.verifier.checkpoint import SHIPPED
from doxa.verifier.exact import ExactVerifier
from doxa.verifier.protocol import Verifier


class Reasoner:
    """One job's hold on the models. `models` says which they are, for the record."""

    def __init__(self, settings: Settings, monitor: Monitor, searching: Monitor | None = None) -> None:
        """`monitor` follows the loading. `searching` follows each search, if that is to be another."""
        searching = searching or monitor
        self.models: dict[str, Any] = {}
        instructions = read_text(settings.prompt).strip() if settings.prompt else None

        @cache
        def pbm() -> PooledPBM:
            folder = SHIPPED if settings.verifier in NAMED_VERIFIERS else Path(settings.verifier).expanduser()
            loaded = PooledPBM(folder, settings.verifier_device, monitor, searching)
            self.models["pbm"] = loaded.record()
            return loaded

        verifier: Verifier | None = None
        if settings.verifier != "none":
            verifier = ExactVerifier() if settings.verifier == "exact" else pbm()
        generator: Generator
        opinion = None
        if settings.generator == "uniform":
            generator = UniformGenerator(pbm().options)
        else:
            lm = shared_pool().get(settings.model, "generator", monitor, settings.device, settings.dtype)
            self.models["generator"] = lm.record() | ({"instructions": instructions} if instructions else {})
            if settings.generator == "guided":
                generator = GuidedGenerator(lm, pbm().options, searching, instructions)
                opinion = partial(_opinion, pbm(), lm, searching)
            else:
                generator = FreeGenerator(lm, searching, instructions)
        self.tools = Toolkit(settings, generator, verifier, searching, opinion)

    def answer(self, problem: Problem) -> Result:
        return search(problem, self.tools)


def _opinion(pbm: PooledPBM, lm: PooledModel, monitor: Monitor, problem: Problem) -> Opinion | None:
    return None if pbm.scorer(problem).tracks_question else opine(lm, monitor, problem)
