"""Gives each sentence's chance of each intent. It is the tracker's encoder, with low-rank changes and a linear head."""

from collections.abc import Sequence
from functools import lru_cache
from pathlib import Path
from typing import Any

import torch
from torch import Tensor, nn
from torch.func import functional_call

from doxa.agent.chat.planner.intents import INTENTS
from doxa.agent.models.pool import PooledModel, shared_pool
from doxa.simulator.support.progress import Monitor
from doxa.verifier.settings import TrainSettings
from doxa.verifier.state import load_weights

WEIGHTS = Path(__file__).parent / "intents.safetensors"
_RANK, _LONGEST = 4, 64


class IntentNetwork(nn.Module):
    def __init__(self, base: Any) -> None:
        super().__init__()
        self.tuned = [name for name, w in base.named_parameters() if name.startswith("encoder.") and w.dim() == 2]
        shapes = [base.get_parameter(name).shape for name in self.tuned]
        self.down = nn.ParameterList(torch.randn(_RANK, inputs) / inputs**0.5 for _, inputs in shapes)
        self.up = nn.ParameterList(torch.zeros(outputs, _RANK) for outputs, _ in shapes)
        self.head = nn.Linear(base.config.hidden_size, len(INTENTS))

    def forward(self, pooled: PooledModel, sentences: Sequence[str]) -> Tensor:
        """The shared model keeps its own weights. The caller holds its lease."""
        base, parts = pooled.model, zip(self.tuned, self.up, self.down, strict=True)
        weights = {name: torch.addmm(base.get_parameter(name).detach(), up, down) for name, up, down in parts}
        inputs = pooled.tokenizer([*sentences], padding=True, truncation=True, max_length=_LONGEST, return_tensors="pt")
        hidden = functional_call(base, weights, kwargs=dict(inputs)).last_hidden_state
        kept = inputs["attention_mask"][..., None]
        logits: Tensor = self.head((hidden * kept).sum(1) / kept.sum(1))
        return logits


def encoder(monitor: Monitor) -> PooledModel:
    return shared_pool().get(TrainSettings().encoder, "encoder", monitor, "cpu", "float32")


@torch.no_grad()
def classify(sentences: Sequence[str], monitor: Monitor) -> list[dict[str, float]]:
    with (pooled := encoder(monitor)).lease(monitor):
        chances = _shipped(pooled)(pooled, sentences).softmax(1).tolist()
    return [dict(zip(INTENTS, row, strict=True)) for row in chances]


@lru_cache(maxsize=1)
def _shipped(pooled: PooledModel) -> IntentNetwork:
    load_weights(network := IntentNetwork(pooled.model), WEIGHTS)
    return network
