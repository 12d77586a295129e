"""Samples many continuations at once from a transformers model.

Samples that have written the same tokens so far are one row with a count, and part only where their draws differ.
"""

from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from typing import NamedTuple, Protocol, Self

import torch
from torch import Tensor

from doxa.agent.models.pool import PooledModel
from doxa.agent.models.row_cache import common_length, open_rows, suits_rows
from doxa.agent.models.token_tree import TokenTree
from doxa.simulator.support.progress import Monitor, Progress

_PLAIN_ROWS, _CPU_ROWS, _GPU_ROWS = 16, 128, 512
_CACHE_BYTES = 4 << 30


class Draft(Protocol):
    """A text being written."""

    @property
    def tokens(self) -> tuple[int, ...]:
        """All that the model is to have read. A draft may rewrite what it wrote, and add tokens of its own."""

    @property
    def progress(self) -> float:
        """One when it is finished."""

    def after(self, token: int) -> Self: ...


@dataclass(frozen=True, slots=True)
class FixedLength:
    """A draft that takes so many more tokens, whatever they are."""

    tokens: tuple[int, ...]
    left: int

    @property
    def progress(self) -> float:
        return float(not self.left)

    def after(self, token: int) -> Self:
        return replace(self, tokens=(*self.tokens, token), left=self.left - 1)


@dataclass(frozen=True, slots=True, eq=False)
class Job:
    draft: Draft
    count: int
    room: int
    """The most tokens by which the draft can grow."""
    temperature: float
    rng: torch.Generator
    tree: TokenTree
    """Holds what this question's last jobs had in common with this one."""


Drafts = list[tuple[Draft, int]]


class _Row(NamedTuple):
    job: Job
    draft: Draft
    draws: int


def decode(lm: PooledModel, jobs: Sequence[Job], monitor: Monitor) -> list[Drafts]:
    """For each job, its finished drafts with how often each was drawn."""
    tree = jobs[0].tree
    if suits_rows(tree):
        with lm.lease(monitor):
            tree.read([job.draft.tokens for job in jobs])
    finished: dict[Job, Drafts] = {job: [] for job in jobs}
    done, total = 0, sum(job.count for job in jobs)
    for rows in _waves(jobs, _wave_size(tree, jobs)):
        draws, room = sum(row.draws for row in rows), max(row.job.room for row in rows)
        cache = open_rows(tree, [row.draft.tokens for row in rows], draws, room)
        parents = list(range(len(rows)))
        while rows:
            if any(row.draft.progress for row in rows):
                monitor.emit(Progress("Searching", done + int(sum(r.draws * r.draft.progress for r in rows)), total))
            with lm.lease(monitor, is_brief=len(rows) == 1):
                logits = cache.logits([row.draft.tokens for row in rows], parents)
            drawn, rows, parents = list(_drawn(rows, logits)), [], []
            for parent, row in drawn:
                if row.draft.progress < 1:
                    rows.append(row)
                    parents.append(parent)
                else:
                    finished[row.job].append((row.draft, row.draws))
                    done += row.draws
        del cache
    return list(finished.values())


def _drawn(rows: Sequence[_Row], logits: Tensor) -> Iterator[tuple[int, _Row]]:
    sampled = _sampled(rows, logits) if any(row.job.temperature for row in rows) else []
    for parent, row in enumerate(rows):
        tokens = sampled[parent][: row.draws] if row.job.temperature else [int(logits[parent].argmax())] * row.draws
        for token, draws in Counter(tokens).items():
            yield parent, _Row(row.job, row.draft.after(token), draws)


def _sampled(rows: Sequence[_Row], logits: Tensor) -> list[list[int]]:
    """By the inverse of the cumulative distribution, which takes one random number and not one per token."""
    heat = torch.tensor([[max(row.job.temperature, 1e-4)] for row in rows], device=logits.device)
    cumulative = (logits / heat).softmax(-1).cumsum(-1)
    luck = torch.nn.utils.rnn.pad_sequence([torch.rand(row.draws, generator=row.job.rng) for row in rows], True)
    sampled = torch.searchsorted(cumulative, luck.to(logits.device) * cumulative[:, -1:], right=True)
    return sampled.clamp(max=logits.shape[1] - 1).tolist()


def _wave_size(tree: TokenTree, jobs: Sequence[Job]) -> int:
    """As many rows as fit in memory even if each grows to its limit."""
    device = tree.model.device
    if not suits_rows(tree):
        return _PLAIN_ROWS
    token_bytes = sum(part.nbytes for part in tree.states(jobs[0].draft.tokens[:1]))
    tail = max(len(job.draft.tokens) + job.room for job in jobs) - common_length(*(job.draft.tokens for job in jobs))
    # By the device's size and not by what is free, since the waves decide which random number goes where.
    budget = torch.cuda.get_device_properties(device).total_memory // 5 if device.type == "cuda" else _CACHE_BYTES
    return max(1, min(_GPU_ROWS if device.type == "cuda" else _CPU_ROWS, budget // (token_bytes * tail)))


def _waves(jobs: Sequence[Job], size: int) -> Iterator[list[_Row]]:
    draws = [job for job in jobs for _ in range(job.count)]
    waves = -(-len(draws) // size)
    for wave in range(waves):
        counts = Counter(draws[wave * len(draws) // waves : (wave + 1) * len(draws) // waves])
        yield [_Row(job, job.draft, count) for job, count in counts.items()]
