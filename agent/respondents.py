"""Short replies to many prompts, from whichever model the settings name."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any, Self

import torch
from torch import Tensor

from doxa.agent.decoding import Job, decode
from doxa.agent.engines.choosing import open_engine
from doxa.agent.engines.protocol import Completion, Engine, Request
from doxa.agent.models.masks import chosen_model
from doxa.agent.models.pool import PooledModel
from doxa.agent.settings import ModelChoice
from doxa.agent.token_tree import Tokens, TokenTree
from doxa.simulator.support.progress import Monitor


@dataclass(frozen=True, slots=True)
class _Greedy:
    tokens: tuple[int, ...]
    left: int
    endings: frozenset[int]

    @property
    def progress(self) -> float:
        return float(not self.left)

    def after(self, token: int) -> Self:
        return replace(self, tokens=(*self.tokens, token), left=0 if token in self.endings else self.left - 1)


class LocalRespondent:
    """A transformers model. What one batch of prompts shares with the last is not read again."""

    batch = 16

    def __init__(self, lm: PooledModel, monitor: Monitor) -> None:
        self.lm, self.monitor, self._tree = lm, monitor.notices_only(), TokenTree(lm.model)

    def logits(self, sequences: Sequence[Tokens]) -> Tensor:
        self.lm.refuse_too_long(max(map(len, sequences)))
        with self.lm.lease(self.monitor):
            return self._tree.logits(sequences)

    def continuations(self, prompts: Sequence[Tokens], lengths: Sequence[int], endings: set[int]) -> list[Tokens]:
        """Greedy, each up to its length or through one of the endings."""
        drafts = [_Greedy(tuple(p), length, frozenset(endings)) for p, length in zip(prompts, lengths, strict=True)]
        self.lm.refuse_too_long(max(len(draft.tokens) + draft.left for draft in drafts))
        jobs = [Job(draft, 1, draft.left, 0, torch.Generator(), self._tree) for draft in drafts]
        written = decode(self.lm, jobs, self.monitor)
        return [each[0][0].tokens[len(prompt) :] for each, prompt in zip(written, prompts, strict=True)]

    def replies(self, requests: Sequence[Request]) -> list[Completion]:
        lm, endings = self.lm, self.lm.ending_tokens
        prompts = [lm.encode_opening(request.turns, system=request.system) for request in requests]
        return [
            Completion(str(lm.tokenizer.decode(list(tokens), skip_special_tokens=True)), tokens[-1] not in endings)
            for tokens in self.continuations(prompts, [request.max_tokens for request in requests], endings)
        ]


@dataclass(frozen=True, slots=True)
class ServedRespondent:
    engine: Engine
    monitor: Monitor
    batch: int

    def replies(self, requests: Sequence[Request]) -> list[Completion]:
        return [reply.completions[0] for reply in self.engine.write(requests, self.monitor)]


Respondent = LocalRespondent | ServedRespondent


def open_respondent(settings: ModelChoice, monitor: Monitor, local: bool = False) -> tuple[Respondent, dict[str, Any]]:
    """With the records that a run keeps of it. `local` asks for transformers, even where vLLM is there."""
    if engine := None if local else open_engine(settings, monitor):
        return ServedRespondent(engine, monitor, 4 * settings.concurrency), {"generator": engine.record()}
    lm, records = chosen_model(settings, monitor)
    return LocalRespondent(lm, monitor), records
