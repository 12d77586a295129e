"""A DeBERTa-v3 encoder whose upper layers are the PBM's own.

The lower layers are read from the pool's model, which is never altered. The forward pass is written out because
that of transformers scores 512 relative positions however short the text, which makes training much slower.
"""

import math
from copy import deepcopy
from typing import Any

import torch
from torch import Tensor, nn
from torch.nn.functional import gelu

from doxa.simulator.support.errors import InputError


def check_base(base: Any, name: str, tuned_layers: int) -> None:
    config = base.config
    if not getattr(config, "share_att_key", False) or config.position_biased_input or base.encoder.conv:
        raise InputError(f"{name} is no DeBERTa-v3 model. Give --prose-encoder one, or leave it out.")
    if tuned_layers > config.num_hidden_layers:
        raise InputError(f"{name} has only {config.num_hidden_layers} layers. Use a smaller --tuned-layers.")


def upper_layers(base: Any, count: int) -> nn.ModuleList:
    return nn.ModuleList(deepcopy(layer) for layer in base.encoder.layer[-count:]).requires_grad_(True)


def encode(base: Any, upper: nn.ModuleList, tokens: Tensor, mask: Tensor) -> Tensor:
    """[row, token, width]. `mask` is false at padding."""
    padding = torch.zeros_like(mask, dtype=torch.float).masked_fill(~mask, -1e4)[:, None, None]
    with torch.no_grad():
        distances = tokens.shape[1] - 1 - torch.arange(2 * tokens.shape[1], device=tokens.device)
        table = base.encoder.LayerNorm(base.encoder.rel_embeddings.weight)
        positions = table[_buckets(torch.stack([distances, -distances]), base.config)]
        hidden = base.embeddings.LayerNorm(base.embeddings.word_embeddings(tokens))
        for layer in base.encoder.layer[: -len(upper)]:
            hidden = _layer(layer, hidden, positions, padding)
    for layer in upper:
        hidden = _layer(layer, hidden, positions, padding)
    encoded: Tensor = hidden
    return encoded


def _buckets(distances: Tensor, config: Any) -> Tensor:
    """Near distances are told apart exactly, and far ones on a logarithmic scale."""
    count, near = config.position_buckets, config.position_buckets // 2
    size = distances.abs()
    scale = (near - 1) / math.log((config.max_position_embeddings - 1) / near)
    far = ((size.clamp(min=near) / near).log() * scale).ceil().long() + near
    return torch.clamp(torch.where(size <= near, distances, far * distances.sign()) + count, 0, 2 * count - 1)


def _layer(layer: Any, hidden: Tensor, positions: Tensor, padding: Tensor) -> Tensor:
    attention, attended = layer.attention.self, layer.attention.output

    def heads(rows: Tensor) -> Tensor:
        return torch.unflatten(rows, -1, (attention.num_attention_heads, -1)).transpose(-2, -3)

    scale = (3 * attention.attention_head_size) ** -0.5
    queries, keys = heads(attention.query_proj(hidden) * scale), heads(attention.key_proj(hidden))
    scores = queries @ keys.mT + padding
    scores += _by_distance(queries @ heads(attention.key_proj(positions[0])).mT)
    scores += _by_distance(keys @ heads(attention.query_proj(positions[1]) * scale).mT).mT
    mixed = (scores.softmax(-1) @ heads(attention.value_proj(hidden))).transpose(1, 2).flatten(2)
    hidden = attended.LayerNorm(attended.dense(mixed) + hidden)
    output: Tensor = layer.output.LayerNorm(layer.output.dense(gelu(layer.intermediate.dense(hidden))) + hidden)
    return output


def _by_distance(scores: Tensor) -> Tensor:
    """From [token, distance] to [token, token]: each row starts one column further left."""
    length = scores.shape[-2]
    flat = scores.flatten(-2)[..., length - 1 : length - 1 + length * (2 * length - 1)]
    return torch.unflatten(flat, -1, (length, 2 * length - 1))[..., :length]
