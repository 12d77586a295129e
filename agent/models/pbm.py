"""Joins a PBM checkpoint to its encoders in the pool, and chooses which of its networks judges a problem."""

from collections.abc import Callable
from dataclasses import replace
from functools import cache, cached_property, lru_cache, partial
from pathlib import Path
from threading import RLock
from typing import Any

from doxa.agent.models.devices import choose_device
from doxa.agent.models.pool import PooledModel, shared_pool
from doxa.agent.settings import NAMED_VERIFIERS
from doxa.simulator.convention import Convention
from doxa.simulator.grammar.reader import is_grammatical
from doxa.simulator.problem import Problem
from doxa.simulator.reader import Reading
from doxa.simulator.result import Usage
from doxa.simulator.support.errors import DoxaError, InputError
from doxa.simulator.support.progress import Monitor, Notice
from doxa.verifier.checkpoint import SHIPPED, NetworkCard, PanelCard, open_checkpoint
from doxa.verifier.encoder import Encoder
from doxa.verifier.entailment.scorer import EntailmentPBM
from doxa.verifier.lm.card import lm_card
from doxa.verifier.panel.ballot import is_short_story
from doxa.verifier.panel.scorer import Hearing, PanelScorer, panel_scorer
from doxa.verifier.prose.scorer import ProsePBM
from doxa.verifier.reader.facts import find_facts
from doxa.verifier.reader.prediction import Prediction
from doxa.verifier.reader.reader import LearnedReader
from doxa.verifier.scorer import PBMScorer
from doxa.verifier.tracker.network import CONVENTIONS
from doxa.verifier.tracker.scorer import TrackerPBM

_QUESTIONS_AT_ONCE = 32
_AGREES = 0.8
_LOADERS: dict[str, Callable[..., Any]] = {
    "tracker": TrackerPBM.load,
    "prose": ProsePBM.load,
    "reader": LearnedReader.load,
    "entailment": EntailmentPBM.load,
}
_NO_PANEL = "This PBM has no second check for prose, so train it again to have answers verified."


def compact_folder(verifier: str) -> Path:
    """Of the compact PBM that goes with `--verifier`. A language-model PBM reads stories with the shipped one."""
    folder = Path(verifier).expanduser()
    return SHIPPED if verifier in NAMED_VERIFIERS or lm_card(folder) else folder


class PooledPBM:
    """A `Verifier` and a `Reader`. One pass over a problem serves both.

    Each network is loaded when a problem first needs it.
    """

    def __init__(
        self, folder: Path, device: str, monitor: Monitor, searching: Monitor | None = None, after_grammar: bool = False
    ) -> None:
        """`monitor` follows the loading. `searching` follows each reading, if that is to be another."""
        self.checkpoint, self.after_grammar = open_checkpoint(folder), after_grammar
        self.device, self.monitor, self.searching = str(choose_device(device)), monitor, searching or monitor
        self._reading, self._changed = RLock(), set[str]()
        self._remembered = lru_cache(maxsize=_QUESTIONS_AT_ONCE)(self._scorer)

    @cached_property
    def tracker(self) -> tuple[TrackerPBM, Encoder]:
        return self._load("tracker", self.checkpoint.card.tracker, self.checkpoint.card.tracker.settings.encoder)

    @cached_property
    def prose(self) -> tuple[ProsePBM, Encoder]:
        return self._load("prose", self.checkpoint.card.prose, self.checkpoint.card.prose.settings.prose_encoder)

    @cached_property
    def reader(self) -> tuple[LearnedReader, Encoder]:
        card = self.checkpoint.card.reader
        assert card, "a checkpoint of format 1 has no reader"
        return self._load("reader", card, card.settings.reader_encoder)

    @cached_property
    def entailment(self) -> tuple[EntailmentPBM, Encoder]:
        card = self.checkpoint.card.entailment
        assert card, "a checkpoint of format 1 has no entailment network"
        return self._load("entailment", card, card.settings.reader_encoder)

    @cached_property
    def _with_reader(self) -> "PooledPBM":
        return self if self.checkpoint.card.reader else PooledPBM(SHIPPED, self.device, self.monitor, self.searching)

    def scorer(self, problem: Problem) -> PBMScorer:
        with self._reading:
            return self._remembered(problem)

    def read(self, problem: Problem) -> Reading:
        return self.scorer(problem).reading

    def record(self) -> dict[str, Any]:
        encoders = self.checkpoint.card.encoders
        return {"sha256": self.checkpoint.sha256, "encoders": {n: c.encoder_revision for n, c in encoders.items()}}

    def tracker_scorer(self, problem: Problem) -> PBMScorer:
        with self._reading:
            pbm, encoder = self.tracker
            scorer = _metered(pbm.scorer(problem, encoder), encoder, problem)
        scorer = replace(scorer, calibration=None) if "tracker" in self._changed else scorer
        is_everyday = problem.convention is Convention.EVERYDAY
        return replace(scorer, second_check=partial(self._second_check, problem)) if is_everyday else scorer

    def prose_scorer(self, problem: Problem) -> PBMScorer:
        with self._reading:
            pbm, encoder = self.prose
            return _metered(pbm.scorer(problem, encoder), encoder, problem)

    def prediction(self, problem: Problem) -> Prediction:
        with self._reading:
            reader, encoder = self.reader
            return reader.predict(problem, encoder, self.searching)

    def facts(self, steps: tuple[str, ...]) -> tuple[list[Reading], list[Reading]]:
        """The main ones and the minor ones."""
        pbm = self._with_reader
        entailment, encoder = pbm.entailment
        with pbm._reading:
            return find_facts(steps, pbm.prediction, partial(entailment.logits, steps, encoder), self.searching)

    def hearing(self, problem: Problem) -> Hearing:
        with self._reading:
            prediction, (entailment, encoder) = self.prediction(problem), self.entailment
            prose = self.prose_scorer(problem) if is_short_story(problem) else None
            return Hearing.of(problem, prediction, prose, partial(entailment.logits, problem.steps, encoder))

    def event_scorer(self, problem: Problem) -> PBMScorer:
        """Of the networks that find events, which the tracker does not."""
        if not self.checkpoint.card.reader:
            return replace(self.prose_scorer(problem), out_of_scope=_NO_PANEL)
        hearing, card = self.hearing(problem), self.checkpoint.card.panel
        card = PanelCard(weights=card.weights) if self._changed - {"tracker"} else card
        return _metered(panel_scorer(hearing, card), self.reader[1], problem)

    def _second_check(self, problem: Problem, answer: str | None) -> str | None:
        """The tracker has learnt the simulator's defaults, which an ordinary reader does not always share."""
        panel = self._with_reader.event_scorer(problem)
        assert isinstance(panel, PanelScorer)
        # A chain may be too long for the panel's own checks, and still within the tracker's.
        is_whole = panel.out_of_scope or not panel.is_in_doubt
        agrees = is_whole and panel.is_agreed and panel.probability(answer, -1) >= _AGREES
        return None if agrees else "Read as ordinary prose, the story may have another answer."

    def _scorer(self, problem: Problem) -> PBMScorer:
        """The tracker has the last word on wordings that it knows, and on the conventions that only it has learnt."""
        if problem.convention in CONVENTIONS and not self._is_for_the_reader(problem):
            tracked = self.tracker_scorer(problem)
            offered = not problem.choices or any(tracked.choices.values())
            asks_where = problem.question.casefold().startswith(("where", "what"))
            if offered and (not tracked.out_of_scope or (problem.convention is not Convention.EVERYDAY and asks_where)):
                return tracked
        return self.event_scorer(problem)

    def _is_for_the_reader(self, problem: Problem) -> bool:
        """The tracker has learnt the very defaults that make the grammar decline an everyday story."""
        if problem.convention is not Convention.EVERYDAY:
            return False
        is_too_long = len(problem.steps) > self.checkpoint.card.tracker.scope.most_steps
        return is_too_long or (self.after_grammar and not is_grammatical(problem))

    def _load(self, kind: str, card: NetworkCard, name: str) -> tuple[Any, Encoder]:
        try:
            pooled = shared_pool().get(name, "encoder", self.monitor, self.device, "float32")
        except InputError as error:
            # No fault of the question in hand, so a run must stop rather than mark it failed.
            raise DoxaError(f"The PBM needs the encoder {name}. {error}") from None
        network = _network(kind, self.checkpoint.folder, self.checkpoint.sha256, pooled)
        encoder = Encoder(pooled.model, pooled.tokenizer, lambda: pooled.lease(self.searching))
        if _fingerprint(pooled) != card.encoder_fingerprint:
            # Its scores would rest on other vectors than those it was calibrated with.
            self.monitor.emit(Notice(f"{name} has changed since the PBM was trained, so nothing will be verified."))
            self._changed.add(kind)
        return network, encoder


def _metered(scorer: PBMScorer, encoder: Encoder, problem: Problem) -> PBMScorer:
    with encoder.lease():
        tokens = len(encoder.tokenizer.encode(" ".join([*problem.steps, problem.question]), verbose=False))
    return replace(scorer, usage=Usage(scored=tokens))


@cache
def _fingerprint(pooled: PooledModel) -> str:
    return Encoder(pooled.model, pooled.tokenizer).fingerprint()


@lru_cache(maxsize=8)
def _network(kind: str, folder: Path, sha256: str, pooled: PooledModel) -> Any:
    """The checksum is part of the key, so that a checkpoint that changes is read again."""
    card = getattr(open_checkpoint(folder).card, kind)
    return _LOADERS[kind](folder, card, Encoder(pooled.model, pooled.tokenizer))
