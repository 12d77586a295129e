"""A DeBERTa-v3 encoder whose upper layers are the PBM's own.

The lower layers are read from the pool's model, which is never altered.
"""

from copy import deepcopy
from typing import Any

import torch
from torch import Tensor, nn
from torch.nn.functional import gelu

from doxa.verifier.reader.backbone import buckets, by_distance


def upper_layers(base: Any, count: int) -> nn.ModuleList:
    return nn.ModuleList(deepcopy(layer) for layer in base.encoder.layer[-count:]).requires_grad_(True)


def encode(base: Any, upper: nn.ModuleList, tokens: Tensor, mask: Tensor) -> Tensor:
    """[row, token, width]. `mask` is false at padding."""
    padding = torch.zeros_like(mask, dtype=torch.float).masked_fill(~mask, -1e4)[:, None, None]
    with torch.no_grad():
        distances = tokens.shape[1] - 1 - torch.arange(2 * tokens.shape[1], device=tokens.device)
        table = base.encoder.LayerNorm(base.encoder.rel_embeddings.weight)
        positions = table[buckets(torch.stack([distances, -distances]), base.config)]
        hidden = base.embeddings.LayerNorm(base.embeddings.word_embeddings(tokens))
        for layer in base.encoder.layer[: -len(upper)]:
            hidden = _layer(layer, hidden, positions, padding)
    for layer in upper:
        hidden = _layer(layer, hidden, positions, padding)
    encoded: Tensor = hidden
    return encoded


def _layer(layer: Any, hidden: Tensor, positions: Tensor, padding: Tensor) -> Tensor:
    attention, attended = layer.attention.self, layer.attention.output

    def heads(rows: Tensor) -> Tensor:
        return torch.unflatten(rows, -1, (attention.num_attention_heads, -1)).transpose(-2, -3)

    scale = (3 * attention.attention_head_size) ** -0.5
    queries, keys = heads(attention.query_proj(hidden) * scale), heads(attention.key_proj(hidden))
    scores = queries @ keys.mT + padding
    scores += by_distance(queries @ heads(attention.key_proj(positions[0])).mT)
    scores += by_distance(keys @ heads(attention.query_proj(positions[1]) * scale).mT).mT
    mixed = (scores.softmax(-1) @ heads(attention.value_proj(hidden))).transpose(1, 2).flatten(2)
    hidden = attended.LayerNorm(attended.dense(mixed) + hidden)
    output: Tensor = layer.output.LayerNorm(layer.output.dense(gelu(layer.intermediate.dense(hidden))) + hidden)
    return output
