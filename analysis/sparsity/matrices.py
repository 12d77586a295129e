"""The seven matrices of each decoder layer, however a model stores them."""

import re
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

import torch
from torch import Tensor, nn
from transformers.pytorch_utils import Conv1D

from doxa.agent.models.pool import PooledModel
from doxa.simulator.support.errors import InputError

KINDS = ("q", "k", "v", "qkv", "o", "gate", "up", "down")
"""`qkv` is the three where their rows are interleaved, as in GPT-NeoX."""

_IN_ATTENTION = {
    ("q",): ("q_proj",),
    ("k",): ("k_proj",),
    ("v",): ("v_proj",),
    ("o",): ("o_proj", "out_proj", "c_proj", "dense"),
    ("q", "k", "v"): ("c_attn", "qkv_proj", "Wqkv"),
    ("qkv",): ("query_key_value",),
}
_ELSEWHERE = {
    ("gate",): ("gate_proj", "w1"),
    ("up",): ("up_proj", "c_fc", "fc1", "fc_in", "dense_h_to_4h", "w3"),
    ("down",): ("down_proj", "c_proj", "fc2", "fc_out", "dense_4h_to_h", "w2"),
    ("gate", "up"): ("gate_up_proj",),
}


@dataclass(frozen=True, slots=True)
class Matrix:
    layer: int
    kind: str
    parameter: str
    stored_shape: tuple[int, ...]
    transposed: bool
    expert: int | None
    rows: range

    @property
    def name(self) -> str:
        return f"{self.parameter}:{self.kind}{'' if self.expert is None else self.expert}"

    @property
    def columns(self) -> int:
        return self.stored_shape[-2 if self.transposed else -1]

    @property
    def size(self) -> int:
        return len(self.rows) * self.columns

    def within(self, stored: Tensor) -> Tensor:
        """A view of the parameter, or of a tensor of its shape, as (output, input)."""
        whole = stored if self.expert is None else stored[self.expert]
        return (whole.T if self.transposed else whole)[self.rows.start : self.rows.stop]

    def weights(self, model: nn.Module) -> Tensor:
        return self.within(model.get_parameter(self.parameter).data)

    def places(self, cells: Tensor) -> Tensor:
        """From places in the flattened matrix to those in the flattened parameter."""
        view = self.within(torch.empty(self.stored_shape, device="meta"))
        return (
            cells // self.columns * view.stride(0) + cells % self.columns * view.stride(1) + int(view.storage_offset())
        )

    def owner(self, model: nn.Module) -> nn.Module:
        return model.get_submodule(self.parameter.rpartition(".")[0])


Mask = dict[Matrix, Tensor]
"""For each matrix that has any, the masked places in its flattened form."""


def count(mask: Mask) -> int:
    return sum(map(len, mask.values()))


def find_matrices(lm: PooledModel) -> list[Matrix]:
    if found := list(_matrices(lm.model)):
        return found
    raise InputError(f"{lm.name} has no attention or feed-forward matrices that Doxa knows. Choose another model.")


def _matrices(model: Any) -> Iterator[Matrix]:
    for name, stored in model.named_parameters():
        layer = re.search(r"\.(\d+)\.", name)
        if not layer or stored.ndim not in (2, 3) or not stored.is_floating_point() or "vision" in name:
            continue
        parent, _, role = name.removesuffix(".weight").rpartition(".")
        roles = _IN_ATTENTION if re.search("attn|attention", parent) else _ELSEWHERE
        if not (kinds := next((kinds for kinds, names in roles.items() if role in names), None)):
            continue
        owner = model.get_submodule(name.rpartition(".")[0])
        transposed = isinstance(owner, Conv1D) or bool(getattr(owner, "is_transposed", False))
        parts = _parts(stored.shape[-1 if transposed else -2], len(kinds), model.config.get_text_config())
        for expert in range(len(stored)) if stored.ndim == 3 else [None]:
            for kind, rows in zip(kinds, parts, strict=True):
                yield Matrix(int(layer[1]), kind, name, tuple(stored.shape), transposed, expert, rows)


def _parts(rows: int, parts: int, config: Any) -> list[range]:
    """Keys and values may have fewer heads than queries."""
    edges = [0, rows // 2, rows] if parts == 2 else [0, rows]
    if parts == 3:
        width = getattr(config, "head_dim", None)
        queries = config.num_attention_heads * width if width else config.hidden_size
        edges = [0, queries, (rows + queries) // 2, rows]
    return list(map(range, edges, edges[1:]))
