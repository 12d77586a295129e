"""Next-token logits for a batch of growing sequences that begin alike.

The common beginning's keys and values are stored once and met by all rows in one product. Each row keeps only
its own tail. The new tokens of all rows are packed into one sequence, so none is padding.
"""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from contextvars import ContextVar
from itertools import takewhile
from typing import Any, Protocol

import torch
from torch import Tensor
from transformers import AttentionInterface

from doxa.agent.models.token_tree import Tokens, TokenTree

_NAME = "doxa_rows"
_GROWTH = 64
_attending: ContextVar["RowCache"] = ContextVar(_NAME)


class Rows(Protocol):
    def logits(self, sequences: Sequence[Tokens], parents: Sequence[int]) -> Tensor:
        """`sequences[i]` goes on from row `parents[i]` of the last call, or at first from that context."""


def open_rows(tree: TokenTree, contexts: Sequence[Tokens], most_rows: int) -> Rows:
    """The tree must have read the contexts, and every later sequence must begin with one."""
    return RowCache(tree, contexts, most_rows) if suits_rows(tree) else _TreeRows(tree)


def suits_rows(tree: TokenTree) -> bool:
    config = tree.model.config
    reshapes_scores = any(getattr(config, name, None) for name in ("attn_logit_softcapping", "kv_lora_rank"))
    return tree.suits and tree.model.is_backend_compatible() and not config.sub_configs and not reshapes_scores


def common_length(*sequences: Tokens) -> int:
    return sum(1 for _ in takewhile(lambda tokens: len(set(tokens)) == 1, zip(*sequences, strict=False)))


class _TreeRows:
    def __init__(self, tree: TokenTree) -> None:
        self.tree = tree

    def logits(self, sequences: Sequence[Tokens], parents: Sequence[int]) -> Tensor:
        return self.tree.logits(sequences)


class RowCache:
    def __init__(self, tree: TokenTree, contexts: Sequence[Tokens], most_rows: int) -> None:
        self.model = tree.model
        known = [tuple(context[:-1]) for context in contexts]
        self._start = start = common_length(*known)
        self._trunk = tree.states(known[0][:start])
        self._held = [tokens[start:] for tokens in known]
        """By place in the buffers, the tokens of each tail."""
        self._places = list(range(len(known)))
        room = max(map(len, self._held)) + _GROWTH
        self._tails = [part.new_zeros(most_rows, len(part), room, part.shape[2]) for part in self._trunk]
        for place, tokens in enumerate(known):
            for tail, part in zip(self._tails, tree.states(tokens, start), strict=True):
                tail[place, :, : part.shape[1]] = part

    @torch.no_grad()
    def logits(self, sequences: Sequence[Tokens], parents: Sequence[int]) -> Tensor:
        self._rearrange(parents)
        tails = {place: tuple(tokens[self._start :]) for place, tokens in zip(self._places, sequences, strict=True)}
        earlier, self._held = self._held, [tails[place] for place in range(len(tails))]
        # Each row's last token comes first, by place. After them come the runs of rows that have more than one new.
        cells = [(place, len(tail) - 1) for place, tail in enumerate(self._held)]
        self._runs: list[tuple[int, slice]] = []
        for place, (before, tail) in enumerate(zip(earlier, self._held, strict=True)):
            if tail[:-1] != before and (new := range(common_length(before, tail), len(tail) - 1)):
                self._runs.append((place, slice(len(cells), len(cells) + len(new))))
                cells += [(place, at) for at in new]
        device, longest = self.model.device, max(map(len, self._held))
        if longest > (room := self._tails[0].shape[2]):
            for at, buffer in enumerate(self._tails):
                self._tails[at] = torch.nn.functional.pad(buffer, (0, 0, 0, longest + _GROWTH - room))
        self._rows, self._positions = torch.tensor(cells, device=device).T
        unseen = torch.arange(longest, device=device) > self._positions[:, None]
        self._bias = torch.zeros(unseen.shape, device=device).masked_fill_(unseen, -torch.inf)
        with self._attending():
            output = self.model(
                torch.tensor([[self._held[place][at] for place, at in cells]], device=device),
                position_ids=self._positions[None] + self._start,
                use_cache=False,
                logits_to_keep=torch.tensor(self._places, device=device),
            )
        logits: Tensor = output.logits[0].float()
        return logits

    def _rearrange(self, parents: Sequence[int]) -> None:
        """Rows fill the first places. A row stays put if it can, and otherwise is copied over one that has ended."""
        sources = [self._places[parent] for parent in parents]
        staying = {source: row for row, source in enumerate(sources) if source < len(sources)}
        free = (place for place in range(len(sources)) if place not in staying)
        self._places = [source if staying.get(source) == row else next(free) for row, source in enumerate(sources)]
        moves = dict(zip(self._places, sources, strict=True))
        for place, source in moves.items():
            length = len(self._held[source])
            for tail in self._tails if place != source else ():
                tail[place, :, :length] = tail[source, :, :length]
        self._held = [self._held[moves[place]] for place in range(len(sources))]

    @contextmanager
    def _attending(self) -> Iterator[None]:
        config, token = self.model.config, _attending.set(self)
        usual, config._attn_implementation = config._attn_implementation, _NAME
        try:
            yield
        finally:
            config._attn_implementation = usual
            _attending.reset(token)

    def attend(self, layer: int, queries: Tensor, new_keys: Tensor, new_values: Tensor) -> Tensor:
        """From (heads, tokens, width) to (tokens, heads, width). The queries are scaled already."""
        keys, values = self._tails[2 * layer : 2 * layer + 2]
        trunk_keys, trunk_values = self._trunk[2 * layer : 2 * layer + 2]
        keys[self._rows, :, self._positions] = new_keys.transpose(0, 1)
        values[self._rows, :, self._positions] = new_values.transpose(0, 1)
        grouped = queries.unflatten(0, (len(new_keys), -1))
        rows, longest = len(self._held), self._bias.shape[1]

        last = grouped[:, :, :rows].permute(2, 0, 1, 3)
        found = _attention(last, keys[:rows, :, :longest], values[:rows, :, :longest], self._bias[:rows, None, None])
        parts = [[part.permute(1, 2, 0, 3) for part in found]]
        for place, run in self._runs:
            length = len(self._held[place])
            own, bias = grouped[:, :, run].flatten(1, 2), self._bias[run, :length].repeat(grouped.shape[1], 1)
            found = _attention(own, keys[place, :, :length], values[place, :, :length], bias)
            parts.append([part.unflatten(1, (grouped.shape[1], -1)) for part in found])
        mixed, weight = (torch.cat(each, dim=2).flatten(1, 2) for each in zip(*parts, strict=True))
        if self._start:
            trunk_mixed, trunk_weight = _attention(grouped.flatten(1, 2), trunk_keys, trunk_values)
            mixed = mixed.lerp(trunk_mixed, (trunk_weight - weight).sigmoid())
        return mixed.reshape(*queries.shape[:2], -1).transpose(0, 1).to(queries.dtype).contiguous()


def _attention(queries: Tensor, keys: Tensor, values: Tensor, bias: Tensor | None = None) -> tuple[Tensor, Tensor]:
    """With the log of each softmax's denominator, by which attention over two parts is joined exactly."""
    scores = (queries @ keys.mT).float()
    if bias is not None:
        scores += bias
    weights = scores.softmax(-1)
    log_total = scores.amax(-1, keepdim=True) - weights.amax(-1, keepdim=True).log()
    return (weights.to(values.dtype) @ values).float(), log_total


def _attend(
    module: Any, query: Tensor, key: Tensor, value: Tensor, mask: Any = None, scaling: float | None = None, **_: Any
) -> tuple[Tensor, None]:
    scaled = query[0] * (query.shape[-1] ** -0.5 if scaling is None else scaling)
    return _attending.get().attend(module.layer_idx, scaled, key[0], value[0])[None], None


AttentionInterface.register(_NAME, _attend)
