"""Layers that hold their weights and multiply in 8 bits, on a processor.

Each row of weights and each token has its own scale. A few large activations would leave the others no precision, so
both sides are first rotated by a Hadamard matrix, which spreads them and leaves the product as it was.
"""

import math
from functools import cache
from typing import NamedTuple

import torch
from scipy.linalg import hadamard
from torch import Tensor, nn

from doxa.simulator.support.errors import InputError

_BLOCK, _MOST, _FEW = 64, 127, 1 << 15
_TINY = 1e-30
_AS_FLOATS: tuple[object, ...] = None, 1.0, 0, torch.float32, "none", [], ""
"""No bias, no rounding of the outputs and no activation."""


class Rounded(NamedTuple):
    """Rotated rows, as `values * scales`."""

    values: Tensor
    scales: Tensor


def rounded(weights: Tensor) -> Rounded:
    rows = _rotated(weights.float())
    scales = rows.abs().amax(1).clamp_(min=_TINY) / _MOST
    return Rounded(rows.div_(scales[:, None]).round_().to(torch.int8), scales)


Activations = tuple[Tensor, Tensor | float]
"""Rotated tokens, as `(values - zero_point()) * scales`. A lone token's scale is a number, which saves operations."""


def quantised(inputs: Tensor) -> Activations:
    rows, most, offsets = _rotated(inputs), zero_point() - 1, _offsets(inputs.shape[-1])
    if rows.numel() == offsets.numel():
        low, high = rows.aminmax()
        scale = max(-low.item(), high.item(), _TINY) / most
        return torch.add(offsets, rows, alpha=1 / scale).view(torch.int32).byte(), scale
    largest = torch.maximum(rows.amax(-1, keepdim=True), rows.amin(-1, keepdim=True).neg_())
    scales = largest.clamp_(min=_TINY).div_(most)
    return torch.addcmul(offsets, rows, scales.reciprocal(), out=rows).view(torch.int32).byte(), scales


@cache
def _offsets(width: int) -> Tensor:
    """Adding 2²³ rounds a float and leaves the result in its lowest byte, six times as fast as a cast does."""
    return torch.full((width,), 2.0**23 + zero_point(), dtype=torch.float32)


class Quantiser:
    """The layers that take the same tensor, as Q, K and V do, share the work of rounding it."""

    def __init__(self) -> None:
        self._last: tuple[Tensor, int, Activations] | None = None

    def __call__(self, inputs: Tensor) -> Activations:
        if not (self._last and self._last[0] is inputs and self._last[1] == inputs._version):
            self._last = inputs, inputs._version, quantised(inputs.detach())
        return self._last[2]


class Int8Linear(nn.Module):
    def __init__(self, weights: Rounded, bias: Tensor | None, quantiser: Quantiser) -> None:
        super().__init__()
        (self.out_features, self.in_features), self.size = weights.values.shape, weights.values.numel()
        packed, zeros = torch.ops.onednn.qlinear_prepack(weights.values, None), torch.zeros(self.out_features).long()
        self._weights = zero_point(), packed, weights.scales, zeros
        self.bias, self._quantiser = bias, quantiser

    def product(self, values: Tensor, scale: float = 1.0) -> Tensor:
        found: Tensor = torch.ops.onednn.qlinear_pointwise.default(values, scale, *self._weights, *_AS_FLOATS)
        return found

    def times(self, activations: Activations) -> Tensor:
        values, scales = activations
        outputs = self.product(values).mul_(scales) if isinstance(scales, Tensor) else self.product(values, scales)
        return outputs if self.bias is None else outputs.add_(self.bias)

    def forward(self, inputs: Tensor) -> Tensor:
        if not inputs.numel():
            return inputs.new_zeros(*inputs.shape[:-1], self.out_features)
        return self.times(self._quantiser(inputs))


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
        sums = torch.ops.onednn.qlinear_pointwise(*inputs, packed, *scaling, *_AS_FLOATS)
    except (AttributeError, RuntimeError):
        raise InputError("This build of torch has no 8-bit products for this processor. Use --dtype float32.") from None
    return 128 if bool((sums == 255 * _MOST * _BLOCK).all()) else 64


def float_product(rows: Tensor, weights: Tensor) -> Tensor:
    """`rows @ weights.T`. oneDNN is slow to start, but on AMD's processors it is then up to three times as fast."""
    found: Tensor = torch.ops.mkldnn._linear_pointwise(rows, weights, None, "none", [], "")
    return found


def _rotated(rows: Tensor) -> Tensor:
    """The matrix is symmetric."""
    block = math.gcd(rows.shape[-1], _BLOCK)
    product = torch.mm if rows.numel() < _FEW else float_product
    return product(rows.reshape(-1, block), _hadamard(block)).view_as(rows)


@cache
def _hadamard(size: int) -> Tensor:
    return torch.tensor(hadamard(size) / math.sqrt(size), dtype=torch.float32)
