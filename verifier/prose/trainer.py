"""Trains the prose network on the story scripts, in rounds that a killed run resumes from."""

import logging
from collections import Counter
from collections.abc import Sequence
from functools import lru_cache, partial, reduce
from itertools import chain
from pathlib import Path
from random import Random

import torch
from torch import Tensor
from torch.optim import AdamW, Optimizer

from doxa.simulator.scripts.corpus import draw_examples, sources
from doxa.simulator.scripts.templates import composed
from doxa.simulator.support.progress import Monitor, Progress
from doxa.verifier.encoder import Encoder
from doxa.verifier.optimiser import Muon, flushed_denormals, share_of_peak, two_workers
from doxa.verifier.prose.examples import Targets, losses, targets_of
from doxa.verifier.prose.network import ProseNetwork
from doxa.verifier.settings import TrainSettings
from doxa.verifier.state import restore, store

_ROUND = 600
_BATCH = 12
_COMPOSED = 0.14
_WARM_UP, _FALL = 1_000, 1.4
_EASY_TALES = 12_000
_HEAD_RATE, _ENCODER_RATE, _LAYER_DECAY = 2e-3, 1.5e-4, 0.92
_log = logging.getLogger(__name__)


def train_prose(encoder: Encoder, settings: TrainSettings, state: Path, monitor: Monitor) -> ProseNetwork:
    """The last weights are the result: no checkpoint is chosen by its score."""
    with torch.random.fork_rng([]):
        torch.manual_seed(settings.seed)
        network = ProseNetwork(encoder.model, settings.tuned_layers).to(encoder.model.device).train()
    optimisers = _optimisers(network)
    done = restore(state, network, optimisers)
    with flushed_denormals(), two_workers(encoder.model.device) as workers:
        while done < settings.tales:
            totals: Counter[str] = Counter()
            for batch in _round(encoder, settings, done):
                monitor.emit(Progress("Training the prose network", done, settings.tales))
                done += len(batch)
                halves = [half for half in (batch[::2], batch[1::2]) if half]
                with encoder.lease():
                    gradients, parts = zip(*workers.map(partial(_learn, network, encoder), halves), strict=True)
                for weights, *each in zip(network.parameters(), *gradients, strict=True):
                    weights.grad = reduce(torch.add, each).contiguous()
                torch.nn.utils.clip_grad_norm_(network.parameters(), 3.0)
                for group in chain(*(optimiser.param_groups for optimiser in optimisers)):
                    group["lr"] = group["peak"] * share_of_peak(done, settings.tales, _WARM_UP, _FALL)
                list(workers.map(lambda optimiser: optimiser.step(), optimisers))
                for part in parts:
                    totals.update(part)
            _log.info("%d tales: %s", done, {name: round(total / _ROUND, 3) for name, total in totals.items()})
            store(state, done, network, optimisers)
    return network.eval()


def _learn(network: ProseNetwork, encoder: Encoder, batch: Sequence[Targets]) -> tuple[Sequence[Tensor], Counter[str]]:
    """The gradients, and the sum of each part of the loss."""
    passages = [each.passage for each in batch]
    hidden = network.read(encoder.model, [passage.tokens for passage in passages])
    tags = network.tag(hidden, passages)
    logits = network(hidden, tags, passages, [each.spans for each in batch])
    parts = [losses(each, tags, row, logits[row]) for row, each in enumerate(batch)]
    total = torch.stack([loss for part in parts for loss in part.values()]).sum() / _BATCH
    sums: Counter[str] = Counter()
    for part in parts:
        sums.update({name: loss.item() for name, loss in part.items()})
    return torch.autograd.grad(total, list(network.parameters()), materialize_grads=True), sums


def _round(encoder: Encoder, settings: TrainSettings, done: int) -> list[list[Targets]]:
    """Two variants of a script share a batch, so that what they have in common cancels out of the gradient.

    Batches are of like length, so that little is padding.
    """
    pairs = []
    easy = min(_EASY_TALES, settings.tales // 3) // 2
    for number in range(done // 2, (min(done + _ROUND, settings.tales) + 1) // 2):
        harder = number >= easy
        turn, at = divmod(number - harder * easy, len(sources("train", harder)))
        rng = Random(f"{settings.seed} {number}")
        source = composed(rng) if rng.random() < _COMPOSED else _shuffled(settings.seed, turn, harder)[at]
        examples = draw_examples(rng, source, turn, count=2)
        pairs.append([targets_of(rng, example, encoder.tokenizer) for example in examples])
    pairs.sort(key=lambda pair: max(len(each.passage.tokens) for each in pair))
    batches = [list(chain(*pairs[at : at + _BATCH // 2])) for at in range(0, len(pairs), _BATCH // 2)]
    Random(done).shuffle(batches)
    return batches


@lru_cache(maxsize=1)
def _shuffled(seed: int, turn: int, harder: bool) -> list[str]:
    scripts = sources("train", harder)
    return Random(f"{seed} turn {turn}").sample(scripts, len(scripts))


def _optimisers(network: ProseNetwork) -> list[Optimizer]:
    heads = [weights for name, weights in network.named_parameters() if not name.startswith("upper.")]
    matrices = {weights for weights in heads if weights.ndim == 2 and min(weights.shape) >= 64}
    muon = Muon([weights for weights in heads if weights in matrices], _HEAD_RATE, weight_decay=0.05, momentum=0.9)
    muon.param_groups[0]["peak"] = _HEAD_RATE / 2
    groups = [{"params": [weights for weights in heads if weights not in matrices], "peak": _HEAD_RATE}] + [
        {"params": list(layer.parameters()), "peak": _ENCODER_RATE * _LAYER_DECAY**depth}
        for depth, layer in enumerate(reversed(network.upper))
    ]
    return [muon, AdamW(groups, betas=(0.9, 0.99), eps=1e-6, weight_decay=0.01, fused=True)]
