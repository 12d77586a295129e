"""Pruning and quantisation, applied to one module at a time as a pass reaches it, so that the model is not copied."""

import math
from collections import defaultdict
from collections.abc import Callable, Iterator, Sequence
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass
from functools import partial
from typing import Any

import numpy as np
import torch
from torch import Tensor, nn

from doxa.agent.models.masks import cells_at
from doxa.agent.models.pool import PooledModel
from doxa.analysis.sparsity.matrices import Mask, Matrix
from doxa.simulator.support.progress import Monitor

_LEVELS, _GROUP = 7, 64

Method = Callable[[Matrix, Tensor], Tensor]


class Pruning:
    """Zeroes the half of each matrix that is smallest in magnitude."""

    def __init__(self) -> None:
        self._medians: dict[Matrix, float] = {}

    def __call__(self, matrix: Matrix, weights: Tensor) -> Tensor:
        if matrix not in self._medians:
            half = (matrix.size - 1) // 2
            self._medians[matrix] = float(np.partition(weights.abs().float().cpu().numpy(), half, axis=None)[half])
        return nn.functional.hardshrink(weights, self._medians[matrix])


def quantised(matrix: Matrix, weights: Tensor) -> Tensor:
    """Rounds to 4 bits, with a symmetric scale for each 64 inputs."""
    groups = weights.float().unflatten(1, (-1, math.gcd(_GROUP, matrix.columns)))
    scales = (groups.abs().amax(-1, keepdim=True) / _LEVELS).clamp(min=1e-12)
    rounded: Tensor = (groups / scales).round_().mul_(scales)
    return rounded.flatten(1).to(weights.dtype)


def methods() -> dict[str, Method]:
    return {"pruned by half": Pruning(), "quantised to 4 bits": quantised}


@dataclass(frozen=True, slots=True)
class Compression:
    matrices: Sequence[Matrix]
    method: Method
    spared: Mask

    @contextmanager
    def applied(self, model: nn.Module) -> Iterator[None]:
        """The original weights are set aside and never written to."""
        owned: defaultdict[nn.Module, defaultdict[str, list[Matrix]]] = defaultdict(lambda: defaultdict(list))
        for matrix in self.matrices:
            owned[matrix.owner(model)][matrix.parameter].append(matrix)
        with ExitStack() as undo:
            for owner, parameters in owned.items():
                for name, matrices in parameters.items():
                    parameter = model.get_parameter(name)
                    restore = partial(_restore, parameter, parameter.data)
                    undo.callback(restore)
                    undo.enter_context(owner.register_forward_pre_hook(partial(self._compress, parameter, matrices)))
                    undo.enter_context(owner.register_forward_hook(restore))
            yield

    def _compress(self, parameter: nn.Parameter, matrices: Sequence[Matrix], *_: Any) -> None:
        original, compressed = parameter.data, torch.empty_like(parameter.data)
        for matrix in matrices:
            matrix.within(compressed).copy_(self.method(matrix, matrix.within(original)))
            if matrix in self.spared:
                cells = cells_at(matrix.places(self.spared[matrix]), original)
                compressed[cells] = original[cells]
        parameter.data = compressed


def _restore(parameter: nn.Parameter, original: Tensor, *_: Any) -> None:
    parameter.data = original


def damage(lm: PooledModel, mask: Mask, method: Method, monitor: Monitor) -> dict[str, dict[str, float]]:
    """The share zeroed and the relative error, of the masked weights and of all in their matrices."""
    sums = {"masked": np.zeros(4), "all": np.zeros(4)}
    for matrix, cells in mask.items():
        with lm.lease(monitor) as model:
            weights = matrix.weights(model)
            whole = weights.float(), method(matrix, weights).float()
            parts = {"all": whole, "masked": tuple(each[cells_at(cells, each)] for each in whole)}
            for name, (before, after) in parts.items():
                zeroed = after.numel() - int(after.count_nonzero())
                sums[name] += [after.numel(), zeroed, float((after - before).norm()) ** 2, float(before.norm()) ** 2]
    return {
        name: {"zeroed": float(zeroed / n), "error": math.sqrt(error / size)}
        for name, (n, zeroed, error, size) in sums.items()
    }
