"""How the attention to the first token shifts, and the norms and angles where it does."""

from collections import defaultdict
from collections.abc import Mapping
from statistics import fmean
from typing import Any

import torch
from torch import Tensor

from doxa.analysis.lesions.watching import Attention

THRESHOLD = 0.01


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
