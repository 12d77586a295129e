"""What 8 bits give on this processor, from a second's timing and with no model."""

import timeit
from collections.abc import Callable
from typing import NamedTuple

import torch

from doxa.agent.models.int8 import Int8Linear, Quantiser, Rounded

_WIDTH, _CHUNK = 2048, 256
_MATRICES = 32
"""More than a processor's caches hold, since writing a token waits on memory."""
_READING, _WRITING = 0.7, 0.8
"""The products' share of the time."""


class Speed(NamedTuple):
    """In tokens a second."""

    reading: float
    writing: float


def expected_speed(weights: float) -> Speed:
    layers = [_layer() for _ in range(_MATRICES)]
    chunk, scale = torch.ones(_CHUNK, _WIDTH, dtype=torch.uint8), weights / _WIDTH**2
    reading = _least(lambda: layers[0].product(chunk)) / _CHUNK
    writing = _least(lambda: [layer.product(chunk[:1]) for layer in layers]) / _MATRICES
    return Speed(_READING / (reading * scale), _WRITING / (writing * scale))


def gain() -> float:
    """How many times as fast as in float32 a product is."""
    layer, weights, chunk = _layer(), torch.ones(_WIDTH, _WIDTH), torch.ones(_CHUNK, _WIDTH)
    values = chunk.byte()
    return _least(lambda: chunk @ weights) / _least(lambda: layer.product(values))


def _layer() -> Int8Linear:
    return Int8Linear(Rounded(torch.ones(_WIDTH, _WIDTH, dtype=torch.int8), torch.ones(_WIDTH)), None, Quantiser())


def _least(work: Callable[[], object]) -> float:
    return min(timeit.repeat(work, number=1, repeat=5))
