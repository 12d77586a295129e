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
_GROWTH, _CLEARED_AHEAD = 64, 16
_attending: ContextVar["RowCache"] = ContextVar(_NAME)


class Rows(Protocol):
    def logits(self, sequences: Sequence[Tokens], parents: Sequence[int]) -> Tensor:
        """`sequences[i]` goes on from row `parents[i]` of the last call, or at first from that context."""


def open_rows(tree: TokenTree, contexts: Sequence[Tokens], most_rows: int, room: int = 0) -> Rows:
    """The tree must have read the contexts. Every later sequence begins with one, and should add at most `room`."""
    return RowCache(tree, contexts, most_rows, room) if suits_rows(tree) else _TreeRows(tree)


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
    def __init__(self, tree: TokenTree, contexts: Sequence[Tokens], most_rows: int, room: int) -> None:
        self.model = tree.model
        known = [tuple(context[:-1]) for context in contexts]
        # A lone row has nobody to share with, and one part is quicker than two.
        self._start = start = common_length(*known) if most_rows > 1 else 0
        self._trunk = [part[None] for part in tree.states(known[0][:start])]
        self._held = [tokens[start:] for tokens in known]
        """By place in the buffers, the tokens of each tail."""
        self._places = list(range(len(known)))
        longest = max(map(len, self._held))
        shapes = [torch.Size([most_rows, part.shape[1], longest + 1 + room, part.shape[3]]) for part in self._trunk]
        self._tails = _buffers(self._trunk[0], shapes)
        self._cleared = 0
        self._clear(longest)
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
        runs: list[tuple[int, slice, int]] = []
        for place, (before, tail) in enumerate(zip(earlier, self._held, strict=True)):
            if tail[:-1] != before and (new := range(common_length(before, tail), len(tail) - 1)):
                runs.append((place, slice(len(cells), len(cells) + len(new)), new.stop))
                cells += [(place, at) for at in new]
        device, longest = self.model.device, max(map(len, self._held))
        self._clear(longest)
        self._live = [tail[: len(tails), :, :longest] for tail in self._tails]
        self._rows, self._positions = torch.tensor(cells, device=device).T
        unseen = torch.arange(longest, device=device) > self._positions[:, None]
        bias = torch.zeros(unseen.shape, dtype=self._tails[0].dtype, device=device).masked_fill_(unseen, -torch.inf)
        self._bias = bias[: len(tails), None, None]
        self._runs = [(place, run, bias[None, None, run, :length].contiguous()) for place, run, length in runs]
        with self._attending():
            output = self.model(
                torch.tensor([[self._held[place][at] for place, at in cells]], device=device),
                position_ids=self._positions[None] + self._start,
                use_cache=False,
                logits_to_keep=torch.tensor(self._places, device=device),
            )
        logits: Tensor = output.logits[0].float()
        return logits

    def _clear(self, length: int) -> None:
        """Memory costs nothing until it is touched. But what a row does not see must still be a number."""
        if length <= self._cleared:
            return
        for at, tail in enumerate(self._tails):
            if length > tail.shape[2]:
                tail = self._tails[at] = torch.nn.functional.pad(tail, (0, 0, 0, length + _GROWTH - tail.shape[2]))
            tail[:, :, self._cleared : length + _CLEARED_AHEAD] = 0
        self._cleared = min(length + _CLEARED_AHEAD, self._tails[0].shape[2])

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

    def attend(self, layer: int, queries: Tensor, new_keys: Tensor, new_values: Tensor, scaling: float) -> Tensor:
        """From (1, heads, tokens, width) to (1, tokens, heads, width)."""
        keys, values = self._live[2 * layer : 2 * layer + 2]
        (rows, heads, _, width), tokens = keys.shape, queries.shape[2]
        if tokens == 1 and not self._start:
            keys[:, :, -1:], values[:, :, -1:] = new_keys, new_values
            return _attention(queries.view(1, heads, -1, width), keys, values, scaling)[0].reshape(1, 1, -1, width)
        keys[self._rows, :, self._positions] = new_keys[0].transpose(0, 1)
        values[self._rows, :, self._positions] = new_values[0].transpose(0, 1)
        grouped = queries[0].unflatten(0, (heads, -1))

        found = _attention(grouped[:, :, :rows].movedim(2, 0), keys, values, scaling, self._bias)
        parts: list[Sequence[Tensor]] = [[part.movedim(0, 2) for part in found]]
        for place, run, bias in self._runs:
            own = (each[place, :, None, : bias.shape[3]].expand(*grouped.shape[:2], -1, -1) for each in (keys, values))
            parts.append(_attention(grouped[:, :, run], next(own), next(own), scaling, bias))
        mixed, weight = (torch.cat(each, dim=2).flatten(1, 2) for each in zip(*parts, strict=True))
        if self._start:
            trunk_keys, trunk_values = self._trunk[2 * layer : 2 * layer + 2]
            trunk_mixed, trunk_weight = _attention(grouped.flatten(1, 2)[None], trunk_keys, trunk_values, scaling)
            mixed = mixed.float().lerp(trunk_mixed[0].float(), (trunk_weight[0] - weight).sigmoid_()[..., None])
        return mixed.reshape(queries.shape).transpose(1, 2).to(queries.dtype).contiguous()


def _buffers(like: Tensor, shapes: Sequence[torch.Size]) -> list[Tensor]:
    """The system gets one large block back when it is freed. Many small ones would stay with the process."""
    sizes = [shape.numel() for shape in shapes]
    return [
        part.view(shape) for part, shape in zip(like.new_empty(sum(sizes)).split_with_sizes(sizes), shapes, strict=True)
    ]


def plain_attention(
    queries: Tensor, keys: Tensor, values: Tensor, scaling: float, bias: Tensor | None = None
) -> tuple[Tensor, Tensor]:
    """With the log of each softmax's denominator, by which attention over two parts is joined exactly."""
    scores = (queries * scaling @ keys.mT).float()
    if bias is not None:
        scores += bias
    weights = scores.softmax(-1)
    return weights.to(values.dtype) @ values, scores.amax(-1) - weights.amax(-1).log()


def _attention(
    queries: Tensor, keys: Tensor, values: Tensor, scaling: float, bias: Tensor | None = None
) -> tuple[Tensor, Tensor]:
    """On a processor, the kernel behind torch's own attention gives both at once."""
    if not queries.is_cpu:
        return plain_attention(queries, keys, values, scaling, bias)
    found: tuple[Tensor, Tensor] = torch._scaled_dot_product_flash_attention_for_cpu(
        queries, keys, values, attn_mask=bias, scale=scaling
    )
    return found


def _attend(
    module: Any, query: Tensor, key: Tensor, value: Tensor, mask: Any = None, scaling: float | None = None, **_: Any
) -> tuple[Tensor, None]:
    scaling = query.shape[-1] ** -0.5 if scaling is None else scaling
    return _attending.get().attend(module.layer_idx, query, key, value, scaling), None


AttentionInterface.register(_NAME, _attend)
