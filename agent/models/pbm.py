"""Joins a PBM checkpoint to its encoders in the pool, and chooses which of its networks judges a problem."""

from dataclasses import replace
from functools import cache, cached_property, lru_cache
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
from doxa.verifier.checkpoint import SHIPPED, NetworkCard, open_checkpoint
from doxa.verifier.encoder import Encoder
from doxa.verifier.lm.card import lm_card
from doxa.verifier.panel import is_short_story, preferred
from doxa.verifier.prose.scorer import ProsePBM
from doxa.verifier.reader.scorer import ReaderPBM
from doxa.verifier.scorer import PBMScorer
from doxa.verifier.tracker.network import CONVENTIONS
from doxa.verifier.tracker.scorer import TrackerPBM

_QUESTIONS_AT_ONCE = 32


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
        self._reading = RLock()
        self._remembered = lru_cache(maxsize=_QUESTIONS_AT_ONCE)(self._scorer)

    @cached_property
    def tracker(self) -> tuple[TrackerPBM, Encoder]:
        return self._load("tracker", self.checkpoint.card.tracker, self.checkpoint.card.tracker.settings.encoder)

    @cached_property
    def prose(self) -> tuple[ProsePBM, Encoder]:
        return self._load("prose", self.checkpoint.card.prose, self.checkpoint.card.prose.settings.prose_encoder)

    @cached_property
    def reader(self) -> tuple[ReaderPBM, Encoder]:
        card = self.checkpoint.card.reader
        assert card, "a checkpoint of format 1 has no reader"
        return self._load("reader", card, card.settings.reader_encoder)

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
            return _metered(pbm.scorer(problem, encoder), encoder, problem)

    def prose_scorer(self, problem: Problem) -> PBMScorer:
        with self._reading:
            pbm, encoder = self.prose
            return _metered(pbm.scorer(problem, encoder), encoder, problem)

    def reader_scorer(self, problem: Problem) -> PBMScorer:
        with self._reading:
            pbm, encoder = self.reader
            return _metered(pbm.scorer(problem, encoder, self.searching), encoder, problem)

    def event_scorer(self, problem: Problem) -> PBMScorer:
        """Of a network that finds events, which the tracker does not."""
        if not self.checkpoint.card.reader:
            return self.prose_scorer(problem)
        read = self.reader_scorer(problem)
        return preferred(problem, self.prose_scorer(problem), read) if is_short_story(problem) else read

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
            network = network.uncalibrated() if isinstance(network, TrackerPBM) else replace(network, calibration=None)
        return network, encoder


def _metered(scorer: PBMScorer, encoder: Encoder, problem: Problem) -> PBMScorer:
    with encoder.lease():
        tokens = len(encoder.tokenizer.encode(" ".join([*problem.steps, problem.question]), verbose=False))
    return replace(scorer, usage=Usage(scored=tokens))


@cache
def _fingerprint(pooled: PooledModel) -> str:
    return Encoder(pooled.model, pooled.tokenizer).fingerprint()


@lru_cache(maxsize=6)
def _network(kind: str, folder: Path, sha256: str, pooled: PooledModel) -> TrackerPBM | ReaderPBM | ProsePBM:
    """The checksum is part of the key, so that a checkpoint that changes is read again."""
    card, encoder = open_checkpoint(folder).card, Encoder(pooled.model, pooled.tokenizer)
    if kind == "tracker":
        return TrackerPBM.load(folder, card.tracker, encoder)
    if kind == "reader" and card.reader:
        return ReaderPBM.load(folder, card.reader, encoder)
    return ProsePBM.load(folder, card.prose, encoder)
