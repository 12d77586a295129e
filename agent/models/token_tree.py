"""Next-token logits for many sequences at once, computing each shared prefix once.

The sequences form a tree of tokens, which is computed depth first in chunks. A chunk is handed only its
ancestors' keys and values, and a mask lets each token see only its own. The next call reuses what it can.
"""

import inspect
from collections.abc import Sequence
from dataclasses import dataclass, field
from itertools import count
from typing import Any

import torch
from torch import Tensor
from transformers import DynamicCache, PreTrainedModel
from transformers.cache_utils import DynamicLayer

Tokens = Sequence[int]
States = list[Tensor]
"""Each layer's keys and then its values, as (heads, tokens, width)."""

_CHUNK = 256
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
    """It is `past_key_values` in transformers 5.16, and `cache` in 5.27."""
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

    def path(self, tokens: Tokens) -> list[int]:
        node = _ROOT
        return [node := self.children[node, token] for token in tokens]

    def last_descendants(self) -> Tensor:
        last = list(range(len(self.depths)))
        for (parent, _), node in reversed(self.children.items()):
            if parent != _ROOT:
                last[parent] = max(last[parent], last[node])
        return torch.tensor(last)


class TokenTree:
    def __init__(self, model: PreTrainedModel) -> None:
        self.model = model
        self.suits = suits_tree(model)
        self.computed = 0
        """How many tokens have gone through the model."""
        self._store: States = []
        self._trie = _Trie()
        self._slots: dict[int, int] = {}
        """Where each computed node of the trie is in the store."""

    @torch.no_grad()
    def logits(self, sequences: Sequence[Tokens], keep: Sequence[Tokens] = ()) -> Tensor:
        """One row per sequence. Cached tokens are dropped unless they lead to these or to `keep`."""
        if not self.suits:
            self.computed += sum(map(len, sequences))
            return plain_logits(self.model, sequences)
        self._move_to(_Trie.of([*sequences, *keep]))
        wanted = [self._trie.leaves[tuple(tokens)] for tokens in sequences]
        rows = self._compute(set(wanted))
        return torch.stack([rows[node] for node in wanted])

    @torch.no_grad()
    def read(self, sequences: Sequence[Tokens]) -> None:
        """Compute these for `states`, and drop the rest."""
        self._move_to(_Trie.of(sequences))
        self._compute(set())

    def start_from(self, other: "TokenTree") -> None:
        """Hold what the other has read, in place of anything else."""
        self._store, self._trie, self._slots = [part.clone() for part in other._store], other._trie, dict(other._slots)

    def states(self, tokens: Tokens, start: int = 0) -> States:
        """For the tokens from `start` on, of a sequence that has been read."""
        return self._gathered(self._trie.path(tokens)[start:])

    def _move_to(self, trie: _Trie) -> None:
        twins = {_ROOT: _ROOT}
        for (parent, token), node in trie.children.items():
            if parent in twins and (twin := self._trie.children.get((twins[parent], token))) is not None:
                twins[node] = twin
        self._slots = {node: self._slots[twin] for node, twin in twins.items() if twin in self._slots}
        self._trie = trie

    def _gathered(self, nodes: Sequence[int]) -> States:
        slots = torch.tensor([self._slots[node] for node in nodes], dtype=torch.long)
        return [stored.index_select(1, slots.to(stored.device)) for stored in self._store]

    def _compute(self, wanted: set[int]) -> dict[int, Tensor]:
        """Logits are not cached, so a wanted node is computed again."""
        trie, device, dtype = self._trie, self.model.device, self.model.dtype
        tokens, last = [token for _, token in trie.children], trie.last_descendants()
        due = [node for node in range(len(tokens)) if node in wanted or node not in self._slots]
        passes = -(-len(due) // _CHUNK)
        rows: dict[int, Tensor] = {}
        for chunk in torch.tensor(due).tensor_split(passes) if due else ():
            nodes = chunk.tolist()
            before = _ancestors(chunk, last)
            seen = torch.cat([before, chunk])
            hidden = (seen > chunk[:, None]) | (last[seen] < chunk[:, None])
            mask = torch.zeros(hidden.shape, dtype=dtype).masked_fill_(hidden, torch.finfo(dtype).min)
            cache, states = DynamicCache(), self._gathered(before.tolist())
            for layer, (keys, values) in enumerate(zip(states[::2], states[1::2], strict=True)):
                cache.update(keys[None], values[None], layer)
            needed = [at for at, node in enumerate(nodes) if node in wanted]
            output = self.model(
                torch.tensor([[tokens[node] for node in nodes]], device=device),
                position_ids=torch.tensor([[trie.depths[node] for node in nodes]], device=device),
                attention_mask=mask[None, None].to(device),
                use_cache=True,
                logits_to_keep=torch.tensor(needed, dtype=torch.long, device=device),
                **{_cache_argument(self.model): cache},
            )
            self._keep(nodes, cache)
            self.computed += len(nodes)
            rows.update(zip((nodes[at] for at in needed), output.logits[0].float().cpu(), strict=True))
        return rows

    def _keep(self, nodes: list[int], cache: Any) -> None:
        """Only once a pass is over, so that a cancel between layers leaves nothing half stored."""
        states = [part[0, :, -len(nodes) :] for layer in cache.layers for part in (layer.keys, layer.values)]
        taken = set(self._slots.values())
        free = (slot for slot in count() if slot not in taken)
        slots = [self._slots[node] if node in self._slots else next(free) for node in nodes]
        self._store = self._store or [new[:, :0] for new in states]
        for at, new in enumerate(states):
            if (size := self._store[at].shape[1]) <= max(slots):
                room = max(len(self._trie.depths), size + size // 4) - size
                self._store[at] = torch.nn.functional.pad(self._store[at], (0, 0, 0, room))
            self._store[at].index_copy_(1, torch.tensor(slots, device=new.device), new)
        self._slots.update(zip(nodes, slots, strict=True))


def _ancestors(chunk: Tensor, last: Tensor) -> Tensor:
    """The nodes outside a sorted chunk that have a descendant in it."""
    nodes = torch.arange(int(chunk[-1]))
    following = chunk[torch.searchsorted(chunk, nodes)]
    return nodes[(following != nodes) & (following <= last[nodes])]
