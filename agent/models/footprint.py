"""The memory that a model takes on vLLM, estimated from its config and the headers of its weight files."""

import math
import re
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Self

from safetensors import safe_open

from doxa.agent.models.hub import weight_files

_CONVERTED = ("F64", "F32", "F16", "BF16")
"""Weights in any other format are quantised, and stay as they are stored."""
_PER_LOGIT = 36
"""Bytes. The sampler sorts and copies every sequence's logits, in float32."""
_LARGE_GPU = 70 * 2**30
"""From this size on, vLLM takes larger batches."""


@dataclass(frozen=True, slots=True)
class Footprint:
    """In bytes, on each GPU."""

    weights: float
    activations: float
    cache: float
    """The keys and values of one whole context."""

    @classmethod
    def of(cls, config: Any, weights: int, itemsize: int, context: int, gpus: int, gpu_size: int) -> Self:
        tokens, sequences = (16_384, 1_024) if gpu_size >= _LARGE_GPU else (8_192, 256)
        inner = getattr(config, "intermediate_size", None) or 4 * config.hidden_size
        widest = max(inner) if isinstance(inner, list) else inner
        forward = tokens * itemsize * (3 * widest / gpus + 4 * config.hidden_size)
        cache = itemsize * _cached_width(config, gpus) * _cached_tokens(config, context, tokens)
        return cls(weights / gpus, max(forward, sequences * config.vocab_size * _PER_LOGIT), cache)


def weight_bytes(folder: Path, itemsize: int) -> int:
    """Once they are loaded in a number format of this size."""
    total = 0
    for path in weight_files(folder):
        with safe_open(path, "numpy") as file:
            for name in file.keys():  # noqa: SIM118
                tensor = file.get_slice(name)
                total += math.prod(tensor.get_shape()) * _bits(tensor.get_dtype(), itemsize) // 8
    return total


def _bits(stored: str, itemsize: int) -> int:
    return 8 * itemsize if stored in _CONVERTED else int(next(iter(re.findall(r"\d+", stored)), 8))


def _cached_width(config: Any, gpus: int) -> int:
    """The numbers that a layer keeps of a token. Each GPU has at least one head, and all of a latent vector."""
    if latent := getattr(config, "kv_lora_rank", None):
        return int(latent + getattr(config, "qk_rope_head_dim", 0))
    if not (heads := getattr(config, "num_attention_heads", None)):
        return 0
    kept = getattr(config, "num_key_value_heads", None) or heads
    return int(2 * max(1, kept // gpus) * (getattr(config, "head_dim", None) or config.hidden_size // heads))


def _cached_tokens(config: Any, context: int, batch: int) -> int:
    """Over all layers. A sliding one keeps its window and one batch, and a recurrent one next to nothing."""
    window = min(context, (getattr(config, "sliding_window", None) or context) + batch)
    kept = {"sliding_attention": window, "linear_attention": 0, "mamba": 0, "conv": 0}
    kinds = getattr(config, "layer_types", None) or ["full_attention"] * config.num_hidden_layers
    return sum(kept.get(kind, context) for kind in kinds)
