"""Builds the generator and verifier that the settings name, from the pool, and answers with them."""

from dataclasses import replace
from functools import cached_property, partial
from pathlib import Path
from typing import Any

from doxa.agent.engines.backends import open_engine
from doxa.agent.engines.protocol import Engine
from doxa.agent.facts import read_facts
from doxa.agent.generators.direct import Direct
from doxa.agent.generators.free import FreeGenerator
from doxa.agent.generators.guided import GuidedGenerator
from doxa.agent.generators.opinion import Opinion, asks_for_opinion, opine, withheld
from doxa.agent.generators.protocol import Generator
from doxa.agent.generators.uniform import UniformGenerator
from doxa.agent.models.lm_pbm import PooledLmPBM
from doxa.agent.models.mask_card import mask_card
from doxa.agent.models.pbm import PooledPBM, compact_folder
from doxa.agent.parts import Parts, needs_engine, record_of
from doxa.agent.readers.model import ModelReader
from doxa.agent.search.advice import AdvisedVerifier
from doxa.agent.search.loop import Toolkit, search
from doxa.agent.settings import NAMED_VERIFIERS, Settings
from doxa.simulator.grammar.reader import GrammarReader
from doxa.simulator.problem import Problem
from doxa.simulator.reader import TRACKER, Reader, options
from doxa.simulator.result import Result, Usage
from doxa.simulator.support.errors import InputError
from doxa.simulator.support.files import read_text
from doxa.simulator.support.progress import Monitor
from doxa.verifier.checkpoint import SHIPPED
from doxa.verifier.exact import ExactVerifier
from doxa.verifier.lm.card import lm_card
from doxa.verifier.panel.scorer import PanelScorer
from doxa.verifier.protocol import Verifier

_WORTH_GIVING = 0.5


class Reasoner:
    """One job's hold on the models. `models` says which they are, for the record. Threads may share it."""

    def __init__(
        self,
        settings: Settings,
        monitor: Monitor,
        searching: Monitor | None = None,
        engine: Engine | None = None,
        own: Parts | None = None,
    ) -> None:
        """`monitor` follows the loading. `searching` follows each search, if that is to be another."""
        self.settings, self.monitor, self.searching = settings, monitor, searching or monitor
        self.own = own = own or Parts()
        parts = {"generator": own.generator, "verifier": own.verifier}
        self.models: dict[str, Any] = {name: record_of(part) for name, part in parts.items() if part}
        self._folder = SHIPPED if settings.verifier in NAMED_VERIFIERS else Path(settings.verifier).expanduser()
        self._lm_card = lm_card(self._folder)
        self._lesion = str(mask_card(settings.mask)) if settings.mask else None
        if settings.mask and own.generator and not own.samples_only:
            raise InputError("Doxa cannot lesion a generator of your own. Leave out `mask`.")
        instructions = read_text(settings.prompt).strip() if settings.prompt else None
        # The verifier is loaded first, so that vLLM budgets with the memory that it leaves.
        verifier = own.verifier or (None if settings.reader == "model" else self._verifier())
        self.engine = engine or open_engine(settings, monitor) if needs_engine(settings, own) else None
        self._learned: PooledPBM | ModelReader | None = None
        if self.engine and settings.reader == "model":
            self._learned, self.models["reader"] = ModelReader(self.engine, self.searching), self.engine.record()
            verifier = verifier or (None if settings.verifier == "none" else self._learned)
        elif isinstance(verifier, PooledPBM) or not (own.generator or settings.generator in ("free", "direct")):
            self._learned = self._compact
        readers: list[Reader] = [GrammarReader()] if settings.tries_grammar else []
        readers += [self._learned] if self._learned and not settings.only_grammar else []
        generator = own.generator or self._generator(instructions)
        if instructions and "generator" in self.models:
            self.models["generator"]["instructions"] = instructions
        # For any other generator, the user's instructions are those for a trace.
        task = instructions if settings.generator == "direct" else None
        engine = None if own.generator else self.engine
        self.direct = Direct(engine, settings, self.searching, task, own.examples) if engine else None
        if self.direct and settings.generator == "direct":
            self.direct.check()
        opinion = partial(self._opinion, self.engine) if self.engine and settings.generator != "free" else None
        self._unadvised = verifier
        if isinstance(verifier, PooledPBM) and engine and settings.may_advise and engine.shows_likelihoods:
            verifier = AdvisedVerifier(verifier, engine, self.searching)
        self.tools = Toolkit(
            settings,
            generator,
            verifier,
            self.searching,
            own.opinion or opinion,
            readers,
        )

    def answer(self, problem: Problem, measuring: bool = True) -> Result:
        """A benchmark wants any model's opinion. A user is spared that of a model that is at chance."""
        direct, tools = self.direct if self.settings.generator == "direct" else None, self.tools
        if not measuring and self._learned and not self.own.generator and self.settings.has_no_capable_model:
            tools = replace(tools, opinion=self._no_opinion)
        result = direct.answer(problem) if direct else search(problem, tools)
        if isinstance(self._learned, ModelReader):
            tokens = result.tokens + self._learned.bill(problem)
            result = replace(result, tokens=tokens, cost=self.settings.cost(tokens))
        return replace(result, lesion=self._lesion)

    def sample(self, problem: Problem) -> Result:
        """Traces whatever the question is, and never the model's opinion instead."""
        return search(problem, replace(self.tools, opinion=None))

    def own_trace(self, problem: Problem) -> Result:
        """The generator's likeliest trace, with no verifier."""
        greedy = self.settings.model_copy(update={"search": "greedy", "verifier": "none"})
        readers = [self._learned] if self._learned else []
        return search(problem, replace(self.tools, settings=greedy, verifier=None, readers=readers))

    def unaided(self, problem: Problem) -> Result:
        """The same search over uniform proposals."""
        readers = self.tools.readers or (self._compact,)
        alone = replace(self.tools, generator=UniformGenerator(), verifier=self._unadvised, opinion=None)
        result = search(problem, replace(alone, readers=readers))
        # Such a verifier reads a story once, and the answer has paid for that.
        return replace(result, tokens=Usage(), cost=None) if self._unadvised is self._learned else result

    def chance(self, problem: Problem) -> float | None:
        """Of a blind pick among the choices or, where the compact PBM is in use, among the answers that it found."""
        offered = problem.choices or (options(self._compact.read(problem))[-1] if "pbm" in self.models else ())
        return 1 / len(offered) if offered else None

    @cached_property
    def _compact(self) -> PooledPBM:
        folder, device = compact_folder(self.settings.verifier), self.settings.verifier_device
        pbm = PooledPBM(folder, device, self.monitor, self.searching, self.settings.tries_grammar)
        self.models["pbm"] = pbm.record()
        return pbm

    def _verifier(self) -> Verifier | None:
        if self.settings.verifier in ("none", "exact"):
            return ExactVerifier() if self.settings.verifier == "exact" else None
        if not self._lm_card:
            return self._compact
        device, track = self.settings.verifier_device, self._compact.tracker_scorer
        pbm = PooledLmPBM(self._folder, self._lm_card, device, track, self.monitor, self.searching)
        self.models["lm pbm"] = pbm.record()
        return pbm

    def _generator(self, instructions: str | None) -> Generator:
        self.models |= self.engine.records() if self.engine else {}
        if not self.engine or self.settings.generator == "uniform":
            return UniformGenerator()
        if self.settings.generator == "guided":
            return GuidedGenerator(self.engine, self.searching, instructions)
        return FreeGenerator(self.engine, self.searching, instructions)

    def _opinion(self, engine: Engine, problem: Problem) -> Opinion | None:
        return None if self._is_tracked(problem) else opine(engine, self.searching, problem, self._beliefs(problem))

    def _no_opinion(self, problem: Problem) -> Opinion | None:
        """The panel can still answer a plain question of fact, such as who did something."""
        if self._is_tracked(problem) or not isinstance(self._learned, PooledPBM):
            return None
        panel = self._learned.scorer(problem)
        is_sure = isinstance(panel, PanelScorer) and (panel.confidence or 0) >= _WORTH_GIVING
        return None if is_sure and not asks_for_opinion(problem.question) else withheld(self._beliefs(problem))

    def _is_tracked(self, problem: Problem) -> bool:
        reading = (self._learned or self._compact).read(problem)
        return bool(reading.query) or reading.story.reader == TRACKER

    def _beliefs(self, problem: Problem) -> list[str]:
        settings = self.settings.model_copy(update={"convention": problem.convention})
        facts = read_facts(problem.steps, settings, self.searching, settings.tries_grammar, self.engine)
        return list(facts.table().sentences(len(problem.steps) - 1))
