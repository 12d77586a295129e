"""Next-token logits for many sequences at once, computing each shared prefix once.

The sequences form a tree of tokens. One key-value cache holds the whole tree, and an attention mask
lets each token see only its ancestors. What the last call computed is reused by the next.
"""

import inspect
from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Any

import torch
from torch import Tensor
from transformers import DynamicCache, PreTrainedModel
from transformers.cache_utils import DynamicLayer

Tokens = Sequence[int]
_CHUNK = 512
_ROOT = -1


@torch.no_grad()
def plain_logits(model: PreTrainedModel, sequences: Sequence[Tokens]) -> Tensor:
    """One whole pass per sequence: the reference, and the way for models that a tree mask does not suit."""
    passes = (model(torch.tensor([tokens], device=model.device), use_cache=False) for tokens in sequences)
    return torch.stack([output.logits[0, -1].float().cpu().clone() for output in passes])


def suits_tree(model: PreTrainedModel) -> bool:
    """Not with sliding windows, recurrent layers or ALiBi, which go by position in the cache."""
    accepted = inspect.signature(model.forward).parameters
    plain = all(type(layer) is DynamicLayer for layer in DynamicCache(config=model.config).layers)
    positional = {"position_ids", "logits_to_keep", _cache_argument(model)} <= accepted.keys()
    return plain and positional and not getattr(model.config, "alibi", False)


def _cache_argument(model: PreTrainedModel) -> str:
    """Its name changed within transformers 5."""
    return "cache" if "cache" in inspect.signature(model.forward).parameters else "past_key_values"


@dataclass(slots=True)
class _Trie:
    """Nodes are numbered in preorder, so a node's descendants are a range of numbers."""

    children: dict[tuple[int, int], int] = field(default_factory=dict)
    depths: list[int] = field(default_factory=list)
    leaves: dict[tuple[int, ...], int] = field(default_factory=dict)

    @classmethod
    def of(cls, sequences: Sequence[Tokens]) -> "_Trie":
        trie = cls()
        for tokens in sorted(set(map(tuple, sequences))):
            node = _ROOT
            for depth, token in enumerate(tokens):
                node = trie.children.setdefault((node, token), len(trie.depths))
                if node == len(trie.depths):
                    trie.depths.append(depth)
            trie.leaves[tokens] = node
        return trie

    def last_descendants(self) -> Tensor:
        last = list(range(len(self.depths)))
        for (parent, _), node in reversed(self.children.items()):
            if parent != _ROOT:
                last[parent] = max(last[parent], last[node])
        return torch.tensor(last)


class TokenTree:
    def __init__(self, model: PreTrainedModel) -> None:
        self.model = model
        self._suits = suits_tree(model)
        self._cache: Any = DynamicCache()
        self._trie = _Trie()
        self._slots: dict[int, int] = {}
        """Where each node of the trie is in the cache."""

    @torch.no_grad()
    def logits(self, sequences: Sequence[Tokens], keep: Sequence[Tokens] = ()) -> Tensor:
        """One row per sequence. Cached tokens are dropped unless they lead to these or to `keep`."""
        if not self._suits:
            return plain_logits(self.model, sequences)
        trie = _Trie.of([*sequences, *keep])
        wanted = [trie.leaves[tuple(tokens)] for tokens in sequences]
        reused = self._reusable(trie, set(wanted))
        self._select(list(reused.values()))
        order = [*reused, *(node for node in range(len(trie.depths)) if node not in reused)]
        # A cancel between layers leaves the cache uneven, so nothing counts as cached until the end.
        self._trie, self._slots = _Trie(), {}
        rows = self._compute(trie, order, len(reused), set(wanted))
        self._trie, self._slots = trie, {node: slot for slot, node in enumerate(order)}
        return torch.stack([rows[node] for node in wanted])

    def _reusable(self, trie: _Trie, wanted: set[int]) -> dict[int, int]:
        """The new trie's nodes that are cached, with their slots, in cache order. Logits are not cached."""
        twins = {_ROOT: _ROOT}
        for (parent, token), node in trie.children.items():
            if parent in twins and node not in wanted and (twins[parent], token) in self._trie.children:
                twins[node] = self._trie.children[twins[parent], token]
        del twins[_ROOT]
        return {node: self._slots[twins[node]] for node in sorted(twins, key=lambda node: self._slots[twins[node]])}

    def _select(self, slots: list[int]) -> None:
        if not slots:
            self._cache = DynamicCache()
            return
        unbroken = slots[-1] == len(slots) - 1
        index = slice(len(slots)) if unbroken else torch.tensor(slots, device=self.model.device)
        for layer in self._cache.layers:
            layer.keys, layer.values = layer.keys[:, :, index], layer.values[:, :, index]

    def _compute(self, trie: _Trie, order: list[int], cached: int, wanted: set[int]) -> dict[int, Tensor]:
        tokens = [token for _, token in trie.children]
        first, last = torch.tensor(order), trie.last_descendants()[order]
        device, dtype = self.model.device, self.model.dtype
        rows: dict[int, Tensor] = {}
        for start in range(cached, len(order), _CHUNK):
            nodes = order[start : start + _CHUNK]
            end = start + len(nodes)
            sees = (first[:end] <= first[start:end, None]) & (first[start:end, None] <= last[:end])
            mask = torch.zeros(sees.shape, dtype=dtype).masked_fill_(~sees, torch.finfo(dtype).min)
            needed = [at for at, node in enumerate(nodes) if node in wanted]
            output = self.model(
                torch.tensor([[tokens[node] for node in nodes]], device=device),
                position_ids=torch.tensor([[trie.depths[node] for node in nodes]], device=device),
                attention_mask=mask[None, None].to(device),
                use_cache=True,
                logits_to_keep=torch.tensor(needed, dtype=torch.long, device=device),
                **{_cache_argument(self.model): self._cache},
            )
            rows.update(zip((nodes[at] for at in needed), output.logits[0].float().cpu(), strict=True))
        return rows
