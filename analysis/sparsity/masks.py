"""The mask, its two controls, and the patch that perturbs any of them."""

from collections import defaultdict
from collections.abc import Mapping, Sequence

import numpy as np
import torch
from torch import Tensor

from doxa.agent.engines.seeds import derived_seed
from doxa.agent.models.masks import SparsePatch, cells_at
from doxa.agent.models.pool import PooledModel
from doxa.analysis.sparsity.fisher import Ranking, selected
from doxa.analysis.sparsity.matrices import Mask, Matrix
from doxa.simulator.support.progress import Monitor

_NEIGHBOURS = 8
_GRID = [float(f"{digit}e{power}") for power in range(-5, -1) for digit in (1, 2, 5)]
_GRID_POINTS = 6


def default_grid(matrices: Sequence[Matrix]) -> list[float]:
    """It begins higher for a model so small that the first steps would select nothing."""
    largest = max(matrix.size for matrix in matrices)
    return [kappa for kappa in _GRID if selected(kappa, largest) > 1][:_GRID_POINTS] or _GRID[-1:]


def mask_at(kappa: float, tom: Mapping[Matrix, Ranking], general: Mapping[Matrix, Ranking]) -> Mask:
    def top(ranking: Ranking, k: int) -> Tensor:
        return ranking.cells[ranking.values > ranking.values[k - 1]] if k else ranking.cells[:0]

    mask = {}
    for matrix in tom:
        sensitive, shared = (top(rankings[matrix], selected(kappa, matrix.size)) for rankings in (tom, general))
        if len(cells := sensitive[~torch.isin(sensitive, shared)]):
            mask[matrix] = cells.sort().values
    return mask


class Perturber:
    """Moves a mask's weights towards the mean of the rest of their matrix."""

    def __init__(self, lm: PooledModel, strength: float, monitor: Monitor) -> None:
        self.lm, self.strength, self.monitor = lm, strength, monitor
        self._totals: dict[Matrix, float] = {}

    def values(self, mask: Mask) -> dict[Matrix, Tensor]:
        with self.lm.lease(self.monitor) as model:
            for matrix in mask.keys() - self._totals.keys():
                self._totals[matrix] = float(matrix.weights(model).sum(1, dtype=torch.float32).cpu().double().sum())
            weights = {matrix: matrix.weights(model) for matrix in mask}
            return {m: each[cells_at(mask[m], each)].float().cpu() for m, each in weights.items()}

    def patch(self, mask: Mask) -> SparsePatch:
        parts = defaultdict(list)
        for matrix, values in self.values(mask).items():
            mean = (self._totals[matrix] - float(values.sum())) / matrix.size
            moved = self.strength * values + (1 - self.strength) * mean
            parts[matrix.parameter].append((matrix.places(mask[matrix]), moved))
        joined = {name: list(zip(*each, strict=True)) for name, each in parts.items()}
        return SparsePatch({name: (torch.cat(places), torch.cat(values)) for name, (places, values) in joined.items()})


def random_masks(mask: Mask, number: int, seed: int) -> list[Mask]:
    """With as many weights in each matrix as the mask has, and none of its own."""
    masks: list[Mask] = [{} for _ in range(number)]
    for matrix, cells in mask.items():
        rng = np.random.default_rng(derived_seed(seed, "random", matrix.name))
        for control in masks:
            drawn = torch.from_numpy(rng.choice(matrix.size, 2 * len(cells), replace=False))
            control[matrix] = drawn[~torch.isin(drawn, cells)][: len(cells)]
    return masks


def magnitude_masks(lm: PooledModel, mask: Mask, number: int, seed: int, monitor: Monitor) -> list[Mask]:
    """Each masked weight is stood in for by one of the unmasked weights that are nearest to it in magnitude."""
    masks: list[Mask] = [{} for _ in range(number)]
    for matrix in monitor.track("Matching magnitudes", list(mask)):
        with lm.lease(monitor) as model:
            sizes = matrix.weights(model).abs().float().flatten().cpu().numpy()
        cells, rng = mask[matrix].numpy(), np.random.default_rng(derived_seed(seed, "magnitude", matrix.name))
        wanted = np.sort(sizes[cells])
        sizes[cells] = np.inf
        # With each weight's place in the low bits, a plain sort, which is far quicker, serves as a stable argsort.
        keys = np.sort(sizes.view(np.int32).astype(np.int64) << 32 | np.arange(len(sizes)))[: -len(cells)]
        ranks = np.searchsorted(keys, wanted.view(np.int32).astype(np.int64) << 32)
        steps = np.arange(len(cells))
        for control in masks:
            near = np.sort(ranks + rng.integers(-_NEIGHBOURS, _NEIGHBOURS, len(cells)))
            distinct = np.maximum.accumulate(near - steps).clip(0, len(keys) - len(cells)) + steps
            control[matrix] = torch.from_numpy(keys[distinct] & 0xFFFFFFFF)
    return masks
