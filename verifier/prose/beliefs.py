"""Belief updates under uncertainty: what the belief engine does, where every label is only a probability."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import reduce
from itertools import groupby

import torch
from torch import Tensor
from torch.nn.functional import one_hot, pad

from doxa.simulator.annotation import AWARE, BELIEVES, WITNESSES, Awareness, ValueKind
from doxa.verifier.prose.network import Logits
from doxa.verifier.prose.passage import Passage

_LIKELIEST_STEPS = 4


@dataclass(frozen=True, slots=True)
class Chances:
    """The last value is "no belief"."""

    exists: Tensor  # [value]
    steps: Tensor  # [value]: the step whose text gives it
    kinds: Tensor  # [value, ValueKind]
    roles: Tensor  # [person, value, Awareness]
    times: Tensor  # [person, value, step]

    @classmethod
    def of(cls, logits: Logits, is_value: Tensor, values: Sequence[range], passage: Passage) -> "Chances":
        """A value is as likely as its likeliest word, so that doubt over where it ends costs nothing."""
        peaks = [is_value[span.start : span.stop].max().sigmoid() for span in values]
        steps = torch.tensor([*(passage.steps[span.start] for span in values), 0], device=is_value.device)
        exists = torch.stack([*peaks, is_value.new_ones(())])
        return cls(exists, steps, logits.kinds.softmax(-1), logits.roles.softmax(-1), logits.times.softmax(-1))

    def sources(self, chain: Sequence[int], at_start: bool = False) -> Tensor:
        """[step, value]: the chance that the chain's belief after the step comes from the value."""
        arrives = self._arrivals(chain)
        values, steps = arrives.shape
        likeliest, when = arrives.topk(min(_LIKELIEST_STEPS, steps))
        likeliest = likeliest * (arrives.sum(1) / likeliest.sum(1).clamp(min=1e-12))[:, None]
        # An event is a value arriving at one step: as a flashback, as a claim, or as neither.
        past, claim = pad(self.kinds[:-1, [ValueKind.PAST, ValueKind.CLAIM]].T, (0, 1))[..., None]
        if not chain:
            past, claim = (past / (1 - claim).clamp(min=1e-6)).clamp(max=1), 0 * claim
        chances = torch.cat([likeliest * past, likeliest * claim, likeliest * (1 - past - claim)], 1)
        dates = torch.cat([when, self.steps[:, None].expand_as(when) + steps, when + steps], 1)
        recency = dates * values + torch.arange(values, device=when.device)[:, None]
        recency = -recency if at_start else recency
        seen = chances * (when.repeat(1, 3) <= torch.arange(steps, device=when.device)[:, None, None])
        rivals = (recency > recency[:, :, None, None]) & ~torch.eye(values, device=when.device).bool()[:, None, :, None]
        survives = (1 - torch.einsum("twf,vewf->tvew", seen, rivals.float())).clamp(min=0).prod(-1)
        won = (seen * survives).sum(-1)[:, :-1]
        return torch.cat([won, (1 - won.sum(1, keepdim=True)).clamp(min=0)], 1)

    def _arrivals(self, chain: Sequence[int]) -> Tensor:
        """[value, step]: the chance that the chain takes the value at that step."""
        if not chain:
            real = torch.cat([1 - self.kinds[:-1, ValueKind.CLAIM], self.exists.new_zeros(1)])
            return (self.exists * real)[:, None] * one_hot(self.steps, self.times.shape[-1])
        first, *rest = (person for person, _ in groupby(chain))
        needs = dict.fromkeys(rest, frozenset(WITNESSES))
        needs[first] = needs.get(first, frozenset(Awareness)) & frozenset(AWARE if rest else BELIEVES)
        by_then = (
            self.roles[person][:, sorted(roles)].sum(1, keepdim=True) * self.times[person].cumsum(1)
            for person, roles in needs.items()
        )
        cumulative = reduce(torch.mul, by_then, self.exists[:, None])
        return cumulative.diff(dim=1, prepend=torch.zeros_like(cumulative[:, :1]))
