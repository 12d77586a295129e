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
    ("up",): ("up_proj", "c_fc", "fc1", "fc_in", "dense_h_to_4h", "w3", "v1"),
    ("down",): ("down_proj", "c_proj", "fc2", "fc_out", "dense_4h_to_h", "w2", "output_linear"),
    ("gate", "up"): ("gate_up_proj", "input_linear"),
}
_OTHER_SENSES = re.compile("vision|visual|image|audio")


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
        step = f":every {self.rows.step}" if self.rows.step > 1 else ""
        return f"{self.parameter}:{self.kind}{'' if self.expert is None else self.expert}{step}"

    @property
    def columns(self) -> int:
        return self.stored_shape[-2 if self.transposed else -1]

    @property
    def size(self) -> int:
        return len(self.rows) * self.columns

    def within(self, stored: Tensor) -> Tensor:
        """A view of the parameter, or of a tensor of its shape, as (output, input)."""
        whole = stored if self.expert is None else stored[self.expert]
        return (whole.T if self.transposed else whole)[self.rows.start : self.rows.stop : self.rows.step]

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
    config = model.config.get_text_config()
    for name, stored in model.named_parameters():
        layer = re.search(r"\.(\d+)\.", name)
        if not layer or stored.ndim not in (2, 3) or not stored.is_floating_point() or _OTHER_SENSES.search(name):
            continue
        parent, _, role = name.removesuffix(".weight").rpartition(".")
        roles = _IN_ATTENTION if re.search("attn|attention", parent) else _ELSEWHERE
        if not (kinds := next((kinds for kinds, names in roles.items() if role in names), None)):
            continue
        owner = model.get_submodule(name.rpartition(".")[0])
        kinds = ("qkv",) if len(kinds) == 3 and _interleaves_qkv(config) else kinds
        transposed = _is_transposed(owner)
        parts = _parts(stored.shape[-1 if transposed else -2], len(kinds), owner, config)
        for expert in range(len(stored)) if stored.ndim == 3 else [None]:
            for kind, rows in zip(kinds, parts, strict=True):
                yield Matrix(int(layer[1]), kind, name, tuple(stored.shape), transposed, expert, rows)


def _interleaves_qkv(config: Any) -> bool:
    """These name their fused matrix as the models do that stack its three parts."""
    return config.model_type in ("codegen", "minimax") or (
        config.model_type == "gpt_bigcode" and not config.multi_query
    )


def _is_transposed(owner: nn.Module) -> bool:
    """Llama 4's experts are, and do not say so."""
    flagged = bool(getattr(owner, "is_transposed", False))
    return flagged or isinstance(owner, Conv1D) or type(owner).__name__ == "Llama4TextExperts"


def _parts(rows: int, parts: int, owner: nn.Module, config: Any) -> list[range]:
    """Keys and values may have fewer heads than queries. Gate and up may take turns, as in gpt-oss."""
    if parts == 2 and not getattr(owner, "is_concatenated", True):
        return [range(0, rows, 2), range(1, rows, 2)]
    edges = [0, rows // 2, rows] if parts == 2 else [0, rows]
    if parts == 3:
        width = getattr(config, "head_dim", None)
        queries = config.num_attention_heads * width if width else config.hidden_size
        edges = [0, queries, (rows + queries) // 2, rows]
    return list(map(range, edges, edges[1:]))
