"""Judges each hypothesis against a text that is read once."""

from collections.abc import Sequence
from itertools import accumulate
from typing import Any

import torch
from torch import Tensor, nn

from doxa.verifier.reader.backbone import Adapters, Backbone, Probes, Section

_RANK, _GROUP_TOKENS = 12, 100

Tokens = Sequence[int]


def hypothesis(question: str, answer: str | None = None) -> str:
    """Without an answer, it says that the answer is yes."""
    return question if answer is None else f"{question.rstrip('?')}? {answer}"


class EntailmentNetwork(nn.Module):
    def __init__(self, config: Any, tuned_layers: int) -> None:
        super().__init__()
        self.adapters = Adapters(config, tuned_layers, _RANK)
        self.head = nn.Linear(2 * config.hidden_size, 1)
        nn.init.zeros_(self.head.weight)

    def forward(self, backbone: Backbone, asked: Sequence[tuple[Section, Sequence[Tokens]]]) -> Tensor:
        """For each hypothesis of each text in turn, the logit that it follows."""
        pairs = [(text, Probes(rows, [])) for text, own in asked for rows in _grouped(own, backbone.marks)]
        found = zip(backbone.probe(self.adapters, pairs), pairs, strict=True)
        openings = [each.hidden[[0, *accumulate(map(len, probes.rows[:-1]))]] for each, (_, probes) in found]
        logits: Tensor = self.head(torch.cat(openings))[:, 0]
        return logits


def _grouped(hypotheses: Sequence[Tokens], marks: tuple[int, int]) -> list[list[Tokens]]:
    """Probes in one group are scored against each other and then masked, so large groups waste time."""
    groups: list[list[Tokens]] = []
    for tokens in hypotheses:
        if not groups or sum(map(len, groups[-1])) + len(tokens) > _GROUP_TOKENS:
            groups.append([])
        groups[-1].append([marks[0], *tokens, marks[1]])
    return groups
