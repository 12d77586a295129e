"""Layers that hold their weights and multiply in 8 bits, on a processor.

Each row of weights and each token has its own scale. A few large activations would leave the others no precision, so
both sides are first rotated by a Hadamard matrix, which spreads them and leaves the product as it was.
"""

import math
import timeit
from functools import cache
from typing import NamedTuple

import torch
from scipy.linalg import hadamard
from torch import Tensor, nn

from doxa.simulator.support.errors import InputError

_BLOCK, _MOST = 64, 127
_TINY = 1e-30


class Rounded(NamedTuple):
    """Rotated rows, as `values * scales`."""

    values: Tensor
    scales: Tensor


def rounded(weights: Tensor) -> Rounded:
    rows = _rotated(weights.float())
    scales = rows.abs().amax(1).clamp_(min=_TINY) / _MOST
    return Rounded(rows.div_(scales[:, None]).round_().to(torch.int8), scales)


class Quantiser:
    """Rounds a model's activations. The layers that take the same tensor, as Q, K and V do, share the work."""

    def __init__(self) -> None:
        self.zero = zero_point()
        self._last: tuple[Tensor, int, Rounded] | None = None

    def __call__(self, inputs: Tensor) -> Rounded:
        if not (self._last and self._last[0] is inputs and self._last[1] == inputs._version):
            rows = _rotated(inputs.detach().reshape(-1, inputs.shape[-1]))
            largest = torch.maximum(rows.amax(1, keepdim=True), rows.amin(1, keepdim=True).neg_())
            scales = largest.clamp_(min=_TINY).div_(self.zero - 1)
            # The values are positive, so the cast rounds down.
            values = rows.div_(scales).add_(self.zero + 0.5).to(torch.uint8)
            self._last = inputs, inputs._version, Rounded(values, scales)
        return self._last[2]


class Int8Linear(nn.Module):
    def __init__(self, weights: Rounded, bias: Tensor | None, quantiser: Quantiser) -> None:
        super().__init__()
        (self.out_features, self.in_features), self.size = weights.values.shape, weights.values.numel()
        self._packed, self._scales = torch.ops.onednn.qlinear_prepack(weights.values, None), weights.scales
        self._zeros = torch.zeros(self.out_features, dtype=torch.long)
        self.bias, self._quantiser = bias, quantiser

    def product(self, values: Tensor) -> Tensor:
        operands = values, 1.0, self._quantiser.zero, self._packed, self._scales, self._zeros
        found: Tensor = torch.ops.onednn.qlinear_pointwise(*operands, None, 1.0, 0, torch.float32, "none", [], "")
        return found

    def forward(self, inputs: Tensor) -> Tensor:
        if not inputs.numel():
            return inputs.new_zeros(*inputs.shape[:-1], self.out_features)
        values, scales = self._quantiser(inputs)
        outputs = self.product(values).mul_(scales)
        return (outputs if self.bias is None else outputs.add_(self.bias)).view(*inputs.shape[:-1], -1)


class Int8Embedding(nn.Module):
    def __init__(self, weights: Rounded) -> None:
        super().__init__()
        (self._values, self._scales), self.size = weights, weights.values.numel()

    def forward(self, tokens: Tensor) -> Tensor:
        """The rotation is its own inverse."""
        return _rotated(self._values[tokens] * self._scales[tokens][..., None])


@cache
def zero_point() -> int:
    """Without VNNI, pairs of products are summed in 16 bits. The activations then get 7 bits, lest those overflow."""
    weights = torch.full((_BLOCK, _BLOCK), _MOST, dtype=torch.int8)
    try:
        packed = torch.ops.onednn.qlinear_prepack(weights, None)
        inputs = torch.full((_BLOCK, _BLOCK), 255, dtype=torch.uint8), 1.0, 0
        scaling = torch.ones(_BLOCK), torch.zeros(_BLOCK, dtype=torch.long)
        sums = torch.ops.onednn.qlinear_pointwise(
            *inputs, packed, *scaling, None, 1.0, 0, torch.float32, "none", [], ""
        )
    except (AttributeError, RuntimeError):
        raise InputError("This build of torch has no 8-bit products for this processor. Use --dtype float32.") from None
    return 128 if bool((sums == 255 * _MOST * _BLOCK).all()) else 64


def gain(width: int = 1024, tokens: int = 128) -> float:
    """How many times as fast as in float32 a product is on this processor."""
    weights, inputs, quantiser = torch.ones(width, width), torch.ones(tokens, width), Quantiser()
    layer, values = Int8Linear(rounded(weights), None, quantiser), quantiser(inputs).values
    plain, fast = (
        min(timeit.repeat(work, number=1, repeat=5))
        for work in (lambda: inputs @ weights, lambda: layer.product(values))
    )
    return plain / fast


def _rotated(rows: Tensor) -> Tensor:
    """By oneDNN, which on AMD's processors is three times as fast at this as `@`."""
    block = math.gcd(rows.shape[-1], _BLOCK)
    found: Tensor = torch.ops.mkldnn._linear_pointwise(rows.reshape(-1, block), _hadamard(block), None, "none", [], "")
    return found.view(rows.shape)


@cache
def _hadamard(size: int) -> Tensor:
    return torch.tensor(hadamard(size) / math.sqrt(size), dtype=torch.float32)
