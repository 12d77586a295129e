"""A DeBERTa-v3 encoder that reads a text once, and then reads short probes against it.

The text never attends to a probe. So its keys and values are kept, and a question costs only its own tokens.
The pool's model is not altered: what is learnt is in low-rank adapters on the upper layers. The forward
pass is written out because that of transformers keeps no keys, and scores 512 positions however short the text.
"""

import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from itertools import pairwise
from typing import Any, NamedTuple

import torch
from torch import Tensor, nn
from torch.nn.functional import gelu, layer_norm, linear

from doxa.simulator.support.errors import InputError
from doxa.verifier.encoder import Encoder

WINDOW, _CONTEXT = 320, 40
SECTION = 3 * WINDOW
_PROBE_DISTANCE = 24
"""A probe stands this far after the text, so that the heads for neighbouring words keep to the probe."""
_MASKED = -1e4


class Adapters(nn.Module):
    def __init__(self, config: Any, tuned_layers: int, rank: int = 32) -> None:
        super().__init__()
        width, inner = config.hidden_size, config.intermediate_size
        shapes = [(width, 3 * width), (width, width), (width, inner), (inner, width)] * tuned_layers
        self.down = nn.ParameterList(torch.randn(rank, inputs) / inputs**0.5 for inputs, _ in shapes)
        self.up = nn.ParameterList(torch.zeros(outputs, rank) for _, outputs in shapes)

    def by_layer(self, layers: int, dtype: torch.dtype) -> list[list[tuple[Tensor, Tensor]]]:
        pairs = [(down.to(dtype), up.to(dtype)) for down, up in zip(self.down, self.up, strict=True)]
        return [[]] * (layers - len(pairs) // 4) + [pairs[at : at + 4] for at in range(0, len(pairs), 4)]


class _Layer(NamedTuple):
    linears: list[tuple[Tensor, Tensor]]
    """The queries, keys and values together, the attention's output, and the two of the feed-forward block."""
    norms: list[tuple[Tensor, Tensor]]
    position_keys: Tensor  # [head, bucket, size]
    position_queries: Tensor


class _Memory(NamedTuple):
    """One layer's, with the positions folded in."""

    keys: Tensor  # [head, token, size]
    values: Tensor
    bias: Tensor  # [head, 1, token]


@dataclass(frozen=True, slots=True)
class Section:
    """As much of a text as one probe attends to."""

    tokens: range
    hidden: Tensor  # [token, 2 * width]
    memory: list[_Memory]
    """Its first and last tokens are the encoder's own marks, where attention rests if nothing else draws it."""
    dtype: torch.dtype
    """That the encoder computed in."""

    def halved(self) -> "Section":
        """The keys and values of a long text would take a gigabyte in full precision."""
        if self.dtype is not torch.float32:
            return self
        return replace(self, memory=[_Memory(keys.half(), values.half(), bias) for keys, values, bias in self.memory])


@dataclass(frozen=True, slots=True)
class Probes:
    """Token sequences that attend to a section and each to itself."""

    rows: Sequence[Sequence[int]]
    parts: Sequence[range]
    """Of the rows laid end to end: the tokens whose attention is to be summed."""


class Probed(NamedTuple):
    hidden: Tensor  # [token, 2 * width]
    attention: Tensor  # [part, token of the section, layer * head]


def check_base(base: Any, name: str, option: str, tuned_layers: int) -> None:
    config = base.config
    if not getattr(config, "share_att_key", False) or config.position_biased_input or base.encoder.conv:
        raise InputError(f"{name} is no DeBERTa-v3 model. Give {option} one, or leave it out.")
    if tuned_layers > config.num_hidden_layers:
        raise InputError(f"{name} has only {config.num_hidden_layers} layers. Use a smaller --tuned-layers.")


def backbone_of(encoder: Encoder) -> "Backbone":
    with encoder.lease():
        marks = encoder.tokenizer.cls_token_id, encoder.tokenizer.sep_token_id
        return Backbone(encoder.model, marks, _fastest_dtype(encoder.model.device))


def _fastest_dtype(device: torch.device) -> torch.dtype:
    """Where a processor has bfloat16 it is three times as fast, and elsewhere far slower."""
    native = torch.cuda.is_bf16_supported(False) if device.type == "cuda" else torch.cpu._is_avx512_bf16_supported()
    return torch.bfloat16 if native and device.type != "mps" else torch.float32


class Backbone:
    @torch.no_grad()
    def __init__(self, base: Any, marks: tuple[int, int], dtype: torch.dtype) -> None:
        """`marks` are the tokens that open and close a sequence."""
        self.config, self.marks, self.dtype, self.device = base.config, marks, dtype, base.device
        self._embeddings = base.embeddings
        table = base.encoder.LayerNorm(base.encoder.rel_embeddings.weight)
        self._layers = [self._prepared(layer, table) for layer in base.encoder.layer]

    def _prepared(self, layer: Any, table: Tensor) -> _Layer:
        own, attended = layer.attention.self, layer.attention.output
        projections = own.query_proj, own.key_proj, own.value_proj
        linears = [(torch.cat([each.weight for each in projections]), torch.cat([each.bias for each in projections]))]
        linears += [(each.dense.weight, each.dense.bias) for each in (attended, layer.intermediate, layer.output)]
        norms = [(each.LayerNorm.weight, each.LayerNorm.bias) for each in (attended, layer.output)]
        linears, norms = (
            [(w.detach().to(self.dtype), b.detach().to(self.dtype)) for w, b in x] for x in (linears, norms)
        )
        positions = own.key_proj(table), own.query_proj(table) * self._scale
        return _Layer(linears, norms, *(self._heads(each).to(self.dtype).contiguous() for each in positions))

    def read(self, adapters: Adapters, texts: Sequence[Sequence[int]]) -> list[Section]:
        """Each is one section: see `sections`."""
        windows = [_windows(len(text)) for text in texts]
        rows = [
            [self.marks[0], *text[max(0, own.start - _CONTEXT) : own.stop], self.marks[1]]
            for text, parts in zip(texts, windows, strict=True)
            for own in parts
        ]
        kept, start = [], 0
        for parts in windows:
            places = [start]
            for own in parts:
                start += 1 + min(own.start, _CONTEXT) + len(own) + 1
                places += range(start - 1 - len(own), start - 1)
            kept.append(torch.tensor([*places, start - 1], device=self.device))
        sizes, memories = list(map(len, rows)), list[list[_Memory]]([] for _ in texts)
        distances = [self._distances(size) for size in sizes]
        far = [self._buckets(torch.arange(len(places), 0, -1) + _PROBE_DISTANCE) for places in kept]

        def attend(layer: _Layer, queries: Tensor, keys: Tensor, values: Tensor) -> Tensor:
            for memory, places, where in zip(memories, kept, far, strict=True):
                own = keys.index_select(1, places)
                bias = (own * layer.position_queries[:, where]).sum(-1)[:, None]
                memory.append(_Memory(own + layer.position_keys[:, where], values.index_select(1, places), bias))
            parts = zip(*(each.split(sizes, 1) for each in (queries, keys, values)), distances, strict=True)
            return torch.cat([_scores(layer, q, k, apart).softmax(-1) @ v for q, k, v, apart in parts], 1)

        hidden = self._encoded(adapters, rows, attend)
        return [
            Section(range(len(places) - 2), hidden[places[1:-1]], memory, self.dtype)
            for places, memory in zip(kept, memories, strict=True)
        ]

    def probe(self, adapters: Adapters, pairs: Sequence[tuple[Section, Probes]]) -> list[Probed]:
        sizes = [sum(map(len, probes.rows)) for _, probes in pairs]
        masks, pools, distances = [], [], [self._distances(size) for size in sizes]
        for (_, probes), size in zip(pairs, sizes, strict=True):
            owners = torch.tensor([at for at, row in enumerate(probes.rows) for _ in row], device=self.device)
            masks.append(((owners[:, None] != owners) * _MASKED).to(self.dtype))
            pools.append(membership(probes.parts, size, self.device).to(self.dtype))
        summed = list[list[Tensor]]([] for _ in pairs)

        def attend(layer: _Layer, queries: Tensor, keys: Tensor, values: Tensor) -> Tensor:
            mixed = []
            parts = zip(*(each.split(sizes, 1) for each in (queries, keys, values)), strict=True)
            for at, (q, k, v) in enumerate(parts):
                text = pairs[at][0].memory[len(summed[at])]
                scores = (
                    torch.baddbmm(text.bias, q, text.keys.to(q.dtype).mT),
                    _scores(layer, q, k, distances[at]) + masks[at],
                )
                weights = torch.cat(scores, -1).softmax(-1)
                summed[at].append(pools[at] @ weights.detach()[..., 1 : text.keys.shape[1] - 1])
                mixed.append(weights @ torch.cat([text.values.to(v.dtype), v], 1))
            return torch.cat(mixed, 1)

        hidden = self._encoded(adapters, [row for _, probes in pairs for row in probes.rows], attend)
        return [
            Probed(rows, torch.cat(attention).permute(1, 2, 0))
            for rows, attention in zip(hidden.split(sizes), summed, strict=True)
        ]

    def _encoded(
        self,
        adapters: Adapters,
        rows: Sequence[Sequence[int]],
        attend: Callable[[_Layer, Tensor, Tensor, Tensor], Tensor],
    ) -> Tensor:
        """The states after two thirds of the layers, which keep more of each word, beside the last ones."""
        tokens = torch.tensor([token for row in rows for token in row], device=self.device)
        with torch.no_grad():
            states = [self._embeddings.LayerNorm(self._embeddings.word_embeddings(tokens)).to(self.dtype)]
        for layer, tuned in zip(self._layers, adapters.by_layer(len(self._layers), self.dtype), strict=True):
            queries, keys, values = map(self._heads, _applied(layer, tuned, 0, states[-1]).chunk(3, -1))
            mixed = attend(layer, queries * self._scale, keys, values).transpose(0, 1).flatten(1)
            hidden = self._normed(_applied(layer, tuned, 1, mixed) + states[-1], layer.norms[0])
            inner = gelu(_applied(layer, tuned, 2, hidden))
            states.append(self._normed(_applied(layer, tuned, 3, inner) + hidden, layer.norms[1]))
        return torch.cat([states[2 * len(self._layers) // 3], states[-1]], -1).float()

    @property
    def _scale(self) -> float:
        return float((3 * self.config.hidden_size / self.config.num_attention_heads) ** -0.5)

    def _heads(self, rows: Tensor) -> Tensor:
        return torch.unflatten(rows, -1, (self.config.num_attention_heads, -1)).transpose(0, 1)

    def _normed(self, rows: Tensor, norm: tuple[Tensor, Tensor]) -> Tensor:
        return layer_norm(rows, rows.shape[-1:], *norm, self.config.layer_norm_eps)

    def _buckets(self, distances: Tensor) -> Tensor:
        return buckets(distances, self.config).to(self.device)

    def _distances(self, length: int) -> Tensor:
        distances = length - 1 - torch.arange(2 * length)
        return self._buckets(torch.stack([distances, -distances]))


def sections(length: int) -> list[range]:
    return _equal_parts(length, SECTION)


def membership(spans: Sequence[range], length: int, device: torch.device) -> Tensor:
    """[span, token]"""
    bounds = torch.tensor([(span.start, span.stop) for span in spans], device=device).reshape(-1, 2)
    positions = torch.arange(length, device=device)
    return (bounds[:, :1] <= positions) & (positions < bounds[:, 1:])


def _windows(length: int) -> list[range]:
    return _equal_parts(length, WINDOW)


def _equal_parts(length: int, most: int) -> list[range]:
    count = math.ceil(length / most)
    return [range(*ends) for ends in pairwise(length * part // count for part in range(count + 1))]


def _applied(layer: _Layer, tuned: Sequence[tuple[Tensor, Tensor]], at: int, rows: Tensor) -> Tensor:
    output = linear(rows, *layer.linears[at])
    return output.addmm_(linear(rows, tuned[at][0]), tuned[at][1].T) if tuned else output


def _scores(layer: _Layer, queries: Tensor, keys: Tensor, distances: Tensor) -> Tensor:
    to_position = by_distance(queries @ layer.position_keys[:, distances[0]].mT)
    from_position = by_distance(keys @ layer.position_queries[:, distances[1]].mT)
    return torch.baddbmm(to_position + from_position.mT, queries, keys.mT)


def buckets(distances: Tensor, config: Any) -> Tensor:
    """Near distances are told apart exactly, and far ones on a logarithmic scale."""
    count, near = config.position_buckets, config.position_buckets // 2
    size = distances.abs()
    scale = (near - 1) / math.log((config.max_position_embeddings - 1) / near)
    far = ((size.clamp(min=near) / near).log() * scale).ceil().long() + near
    return torch.clamp(torch.where(size <= near, distances, far * distances.sign()) + count, 0, 2 * count - 1)


def by_distance(scores: Tensor) -> Tensor:
    """From [token, distance] to [token, token]: each row starts one column further left."""
    length = scores.shape[-2]
    flat = scores.flatten(-2)[..., length - 1 : length - 1 + length * (2 * length - 1)]
    return torch.unflatten(flat, -1, (length, 2 * length - 1))[..., :length]
