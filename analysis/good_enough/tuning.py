"""Fine-tunes an encoder as a two-way NLI classifier."""

import time
from collections.abc import Iterator, Sequence
from pathlib import Path
from random import Random
from typing import Any

import torch

from doxa.agent.engines.seeds import derived_seed
from doxa.agent.models.devices import choose_device
from doxa.agent.models.hub import model_folder, revision
from doxa.agent.models.pool import PooledModel, load_model
from doxa.analysis.good_enough.nli_files import Example
from doxa.analysis.good_enough.settings import GridSettings
from doxa.simulator.support.progress import Monitor, Progress
from doxa.verifier.state import restore, store

_LABELS = {0: "non-entailment", 1: "entailment"}
_LONGEST, _SORTED_TOGETHER, _SECONDS_BETWEEN_STORES = 256, 50, 30


@torch.random.fork_rng(devices=[])
def tuned(name: str, examples: Sequence[Example], settings: GridSettings, state: Path, monitor: Monitor) -> PooledModel:
    """A copy of its own, which is in no pool. `state` lets a stopped tuning go on."""
    folder, device = model_folder(name, monitor), choose_device(settings.device)
    torch.manual_seed(settings.seed)
    head = {"id2label": _LABELS, "label2id": {v: k for k, v in _LABELS.items()}, "ignore_mismatched_sizes": True}
    model, tokenizer = load_model(name, folder, "classifier", torch.float32, monitor, new_head=head)
    lm = PooledModel(name, revision(folder), model.to(device).train(), tokenizer, "classifier")
    optimiser = torch.optim.AdamW(model.parameters(), fused=device.type != "mps")
    batches, stored = list(_batches(examples, settings)), time.monotonic()
    for step in range(restore(state, model, [optimiser]), len(batches)):
        monitor.emit(Progress(f"Tuning {name}", step, len(batches)))
        # Dropout is then the same after a stop as without one.
        torch.manual_seed(derived_seed(settings.seed, step))
        part = (step + 1) / (len(batches) + 1)
        optimiser.param_groups[0]["lr"] = settings.learning_rate * min(part / 0.1, (1 - part) / 0.9)
        _loss(lm, batches[step]).backward()
        torch.nn.utils.clip_grad_norm_(model.parameters(), 1.0)
        optimiser.step()
        optimiser.zero_grad()
        if time.monotonic() - stored > _SECONDS_BETWEEN_STORES or step + 1 == len(batches):
            store(state, step + 1, model, [optimiser])
            stored = time.monotonic()
    model.eval()
    return lm


def _loss(lm: PooledModel, batch: Sequence[Example]) -> Any:
    premises, hypotheses, labels = map(list, zip(*batch, strict=True))
    fitted: dict[str, Any] = {"padding": True, "truncation": True, "max_length": min(_LONGEST, lm.context)}
    inputs = lm.tokenizer(premises, hypotheses, return_tensors="pt", **fitted).to(lm.model.device)
    return lm.model(**inputs, labels=torch.tensor(labels, dtype=torch.long, device=lm.model.device)).loss


def _batches(examples: Sequence[Example], settings: GridSettings) -> Iterator[list[Example]]:
    """Each has pairs of about one length, so that little is padding."""
    rng, run = Random(settings.seed), settings.batch * _SORTED_TOGETHER
    for _ in range(settings.epochs):
        shuffled, batches = rng.sample(examples, len(examples)), []
        for start in range(0, len(shuffled), run):
            alike = sorted(shuffled[start : start + run], key=lambda each: len(each.premise) + len(each.hypothesis))
            batches += [alike[at : at + settings.batch] for at in range(0, len(alike), settings.batch)]
        yield from rng.sample(batches, len(batches))
