"""Each layer's queries, keys and attention to the first token (the sink), and how a lesion shifts them."""

import sys
from collections import defaultdict
from collections.abc import Mapping, Sequence
from contextlib import ExitStack
from contextvars import ContextVar
from dataclasses import dataclass, field
from statistics import fmean
from typing import Any

import torch
from torch import Tensor
from transformers import AttentionInterface, AttentionMaskInterface
from transformers.masking_utils import eager_mask

from doxa.agent.models.pool import PooledModel
from doxa.analysis.sparsity.matrices import Matrix
from doxa.simulator.support.progress import Monitor

_NAME = "doxa_watched"
_UNREADABLE = "Doxa cannot read this architecture's queries and keys."
_watching: ContextVar[dict[Any, "Attention"]] = ContextVar(_NAME)

THRESHOLD = 0.01


class NotApplicable(Exception):
    """Why a measure means nothing for this model."""


@dataclass(slots=True)
class Attention:
    """Queries and keys are (heads, tokens, width), under "q" and "k"."""

    unrotated: dict[str, Tensor] = field(default_factory=dict)
    rotated: dict[str, Tensor] = field(default_factory=dict)
    sink: Tensor = field(default_factory=lambda: torch.empty(0))
    """As (heads, tokens)."""


@torch.no_grad()
def record_attention(
    lm: PooledModel, matrices: Sequence[Matrix], tokens: Sequence[int], monitor: Monitor
) -> dict[int, Attention]:
    """By layer."""
    projections = [matrix for matrix in matrices if matrix.kind in ("q", "k")]
    blocks = {m.layer: lm.model.get_submodule(m.parameter.rsplit(".", 2)[0]) for m in projections}
    if not blocks or not all(map(_eager, blocks.values())):
        raise NotApplicable(_UNREADABLE)
    seen = {block: Attention() for block in blocks.values()}
    with lm.lease(monitor) as model, ExitStack() as undo:
        for matrix in projections:
            undo.enter_context(_record_unrotated(model, blocks[matrix.layer], matrix, seen))
        undo.callback(_watching.reset, _watching.set(seen))
        undo.callback(setattr, model.config, "_attn_implementation", model.config._attn_implementation)
        model.config._attn_implementation = _NAME
        model.base_model(torch.tensor([tokens], device=model.device), use_cache=False)
    for attention in seen.values():
        if not attention.rotated or attention.rotated.keys() != attention.unrotated.keys():
            raise NotApplicable(_UNREADABLE)
        for kind, rotated in attention.rotated.items():
            heads, _, width = rotated.shape
            attention.unrotated[kind] = _by_head(attention.unrotated[kind], heads, len(tokens), width)
    return {layer: seen[block] for layer, block in blocks.items()}


def _record_unrotated(model: Any, block: Any, matrix: Matrix, seen: dict[Any, Attention]) -> Any:
    """After the norm, in a model that has one before the rotation."""
    norm = getattr(block, f"{matrix.kind}_norm", None) or getattr(block, f"{matrix.kind}_layernorm", None)
    rows = slice(None) if norm else slice(matrix.rows.start, matrix.rows.stop)

    def record(module: Any, inputs: Any, output: Tensor) -> None:
        seen[block].unrotated[matrix.kind] = output[0, ..., rows].float().cpu()

    return (norm or matrix.owner(model)).register_forward_hook(record)


def _by_head(states: Tensor, heads: int, tokens: int, width: int) -> Tensor:
    return states if len(states) != tokens else states.reshape(tokens, heads, width).transpose(0, 1)


def _eager(block: Any) -> Any:
    return getattr(sys.modules[type(block).__module__], "eager_attention_forward", None)


def _attend(block: Any, query: Tensor, key: Tensor, *rest: Any, **options: Any) -> tuple[Tensor, None]:
    output, weights = _eager(block)(block, query, key, *rest, **options)
    if seen := _watching.get().get(block):
        seen.rotated = {"q": query[0].float().cpu(), "k": key[0].float().cpu()}
        seen.sink = weights[0, :, :, 0].float().cpu().clone()
    return output, None


class SinkShifts:
    def __init__(self) -> None:
        self.shifted: defaultdict[int, list[float]] = defaultdict(list)
        self.changes: defaultdict[int, list[float]] = defaultdict(list)
        self.queries = 0
        self.sums: defaultdict[str, defaultdict[str, float]] = defaultdict(lambda: defaultdict(float))

    def add(self, intact: Mapping[int, Attention], perturbed: Mapping[int, Attention]) -> None:
        """One text, read by both models."""
        for layer, before in intact.items():
            change = (perturbed[layer].sink - before.sink)[:, 1:]
            shifted = change.abs() > THRESHOLD
            self.shifted[layer].append(float(shifted.float().mean()))
            self.changes[layer].append(float(change.mean()))
            self.queries += int(shifted.sum())
            stages = {"unrotated": before.unrotated, "intact": before.rotated, "perturbed": perturbed[layer].rotated}
            for stage, states in stages.items():
                for measure, values in geometry(states["q"], states["k"]).items():
                    self.sums[stage][measure] += float(values[shifted].sum())

    def by_layer(self) -> dict[str, Any]:
        return {
            "layers": list(self.shifted),
            "shifted": list(map(fmean, self.shifted.values())),
            "change": list(map(fmean, self.changes.values())),
        }

    def angles(self) -> dict[str, Any]:
        means = {stage: {m: total / self.queries for m, total in sums.items()} for stage, sums in self.sums.items()}
        return {"queries": self.queries, "stages": means}


def geometry(queries: Tensor, keys: Tensor) -> dict[str, Tensor]:
    """For each head and each query after the first. The other keys are those after the first, up to the query."""
    keys = keys.repeat_interleave(len(queries) // len(keys), 0)
    query_norms, key_norms = queries.norm(dim=-1)[:, 1:], keys.norm(dim=-1)
    cosines = queries[:, 1:] @ keys.mT / (query_norms[:, :, None] * key_norms[:, None]).clamp(min=1e-12)
    angles, others = cosines.clamp(-1, 1).acos().rad2deg(), torch.arange(1, queries.shape[1])
    return {
        "q": query_norms,
        "k_first": key_norms[:, :1].expand_as(query_norms),
        "k_others": key_norms[:, 1:].cumsum(1) / others,
        "angle_first": angles[..., 0],
        "angle_others": angles[..., 1:].tril().sum(-1) / others,
    }


AttentionInterface.register(_NAME, _attend)
AttentionMaskInterface.register(_NAME, eager_mask)
