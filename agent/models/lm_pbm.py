"""Joins a language-model PBM's checkpoint to its own copy of the base model in the pool."""

from collections.abc import Callable, Sequence
from functools import cache, partial
from pathlib import Path
from typing import Any

import torch
from safetensors import SafetensorError

from doxa.agent.models.devices import choose_device, choose_dtype
from doxa.agent.models.hub import model_folder, revision
from doxa.agent.models.pool import PooledModel, load_model, shared_pool
from doxa.agent.models.token_tree import Tokens, TokenTree
from doxa.simulator.problem import Problem
from doxa.simulator.support.errors import DoxaError, InputError
from doxa.simulator.support.progress import Monitor
from doxa.verifier.lm.card import WEIGHTS, LmCard
from doxa.verifier.lm.prompt import Wording
from doxa.verifier.lm.scorer import LmScorer, StepScores
from doxa.verifier.scorer import PBMScorer


class PooledLmPBM:
    """A `Verifier`. `track` gives the compact tracker's reading of a problem."""

    def __init__(
        self,
        folder: Path,
        card: LmCard,
        device: str,
        track: Callable[[Problem], PBMScorer],
        monitor: Monitor,
        searching: Monitor | None = None,
    ) -> None:
        """`monitor` follows the loading. `searching` follows each reading, if that is to be another."""
        self.card, self.track, self.searching = card, track, searching or monitor
        place = choose_device(device)
        key = "verifier", card.settings.base, card.sha256, place
        self.lm = shared_pool().hold(key, str(folder), partial(_load, folder, card, place, monitor), monitor)
        self.wording = Wording(self.lm.tokenizer)

    def scorer(self, problem: Problem) -> LmScorer:
        self.lm.refuse_too_long(len(self.wording.prompt(problem)))
        scores = StepScores(problem, self.wording, _Reader(self.lm, self.searching))
        return LmScorer(problem, self.card, scores, cache(partial(self.track, problem)), self.card.calibration)

    def record(self) -> dict[str, Any]:
        return self.lm.record() | {"name": self.card.settings.base, "sha256": self.card.sha256}


class _Reader:
    def __init__(self, lm: PooledModel, monitor: Monitor) -> None:
        self.lm, self.monitor, self.tree = lm, monitor, TokenTree(lm.model)

    @property
    def computed(self) -> int:
        return self.tree.computed

    def logits(self, sequences: Sequence[Tokens], keep: Sequence[Tokens]) -> torch.Tensor:
        return self.lm.logits(self.tree, sequences, self.monitor, keep)


def _load(folder: Path, card: LmCard, device: torch.device, monitor: Monitor) -> PooledModel:
    """Never the generator's copy, since peft alters its base model in place."""
    base, weights, dtype = card.settings.base, folder / WEIGHTS, choose_dtype("auto", device)
    assert base
    damaged = DoxaError(f"{weights} is missing or damaged. Restore it from a copy, or train the PBM again.")
    if not any(weights.glob("*.safetensors")):
        raise damaged
    source = model_folder(base, monitor) if card.settings.lora_rank else weights
    if card.settings.lora_rank and revision(source) != card.base_revision:
        raise DoxaError(
            f"{folder} was tuned on revision {card.base_revision} of {base}, and this is {revision(source)}. "
            "Train it again, or use the model cache that it was trained with."
        )
    try:
        model, tokenizer = load_model(base, source, "generator", dtype, monitor)
    except InputError as error:
        raise error if card.settings.lora_rank else damaged from None
    if card.settings.lora_rank:
        from peft import PeftModel

        try:
            model = PeftModel.from_pretrained(model, str(weights), torch_device="cpu").merge_and_unload()
        except (OSError, ValueError, RuntimeError, SafetensorError):
            raise damaged from None
    return PooledModel(str(folder), card.base_revision, model.to(device).eval(), tokenizer, "verifier")
