"""Joins a PBM checkpoint to its encoder in the pool."""

from functools import lru_cache
from pathlib import Path
from typing import Any

from doxa.agent.pool import ModelPool, PooledModel
from doxa.simulator.answers import UNKNOWN, answer_key
from doxa.simulator.problem import Problem
from doxa.simulator.progress import Monitor
from doxa.verifier.checkpoint import fingerprint, read_card
from doxa.verifier.encoder import Encoder
from doxa.verifier.pbm import CompactPBM, PBMScorer


class PooledPBM:
    """A `Verifier`, and the source of the options that guided and uniform generators choose among."""

    def __init__(self, pbm: CompactPBM, encoder: PooledModel, monitor: Monitor, checksum: str = "") -> None:
        self.pbm = pbm
        self.pooled = encoder
        self.encoder = Encoder(encoder.model, encoder.tokenizer, lambda: encoder.lease(self.monitor))
        self.monitor = monitor
        self.checksum = checksum
        self._last: tuple[Problem, PBMScorer] | None = None

    @classmethod
    def load(cls, folder: Path, pool: ModelPool, device: str, monitor: Monitor) -> "PooledPBM":
        encoder = pool.get(read_card(folder).settings.encoder, "encoder", monitor, device, "float32")
        checksum = fingerprint(folder)
        return cls(_weights(folder, checksum, encoder), encoder, monitor, checksum)

    def scorer(self, problem: Problem) -> PBMScorer:
        if self._last is None or self._last[0] != problem:
            self._last = problem, self.pbm.read(problem, self.encoder)
        return self._last[1]

    def options(self, problem: Problem) -> list[list[str | None]]:
        options: list[list[str | None]] = [[None, *names] for names in self.scorer(problem).options(problem.question)]
        if problem.choices:
            options[-1] = [None if answer_key(choice) == UNKNOWN else choice for choice in problem.choices]
        return options

    def record(self) -> dict[str, Any]:
        return {"sha256": self.checksum, "encoder": self.pooled.record()}


@lru_cache(maxsize=4)
def _weights(folder: Path, checksum: str, encoder: PooledModel) -> CompactPBM:
    """The checksum is part of the key, so that a checkpoint that changes is read again."""
    return CompactPBM.load(folder, encoder.model.config.hidden_size)
