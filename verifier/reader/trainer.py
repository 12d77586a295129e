"""Trains the learned reader, in rounds that a killed run resumes from."""

import logging
from collections import Counter, deque
from collections.abc import Sequence
from functools import partial
from itertools import chain
from pathlib import Path
from random import Random

import torch
from torch.optim import AdamW, Optimizer

from doxa.simulator.passages.collage import collages
from doxa.simulator.passages.curriculum import training_passages
from doxa.simulator.support.progress import Monitor, Progress
from doxa.verifier.encoder import Encoder
from doxa.verifier.optimiser import Gradients, Muon, balanced, flushed_denormals, share_of_peak, two_workers, update
from doxa.verifier.reader.backbone import Backbone, backbone_of
from doxa.verifier.reader.losses import Encoded, Example, Losses, example_of, losses, rehearsal_losses
from doxa.verifier.reader.network import ReaderNetwork
from doxa.verifier.reader.probes import probe, read
from doxa.verifier.settings import TrainSettings
from doxa.verifier.state import restore, store

_ROUND = 200
_REHEARSALS, _REMEMBERED = 5, 640
"""Packs that are rehearsed for each batch, and the latest packs that they are drawn from. Resuming forgets those."""
_PACK_TOKENS = 800
"""What one worker takes at a time."""
_WARM_UP, _FALL = 300, 1.6
_HEAD_RATE, _ADAPTER_RATE = 1.6e-3, 5e-4
_log = logging.getLogger(__name__)


def train_reader(encoder: Encoder, settings: TrainSettings, state: Path, monitor: Monitor) -> ReaderNetwork:
    """The last weights are the result: no checkpoint is chosen by its score."""
    with torch.random.fork_rng([]):
        torch.manual_seed(settings.seed)
        network = ReaderNetwork(encoder.model.config, settings.tuned_layers).to(encoder.model.device).train()
    backbone, optimisers = backbone_of(encoder), _optimisers(network)
    done = restore(state, network, optimisers)
    met: deque[list[Encoded]] = deque(maxlen=_REMEMBERED)
    with flushed_denormals(), two_workers(encoder.model.device) as workers:
        while done < settings.passages:
            totals: Counter[str] = Counter()
            numbers = range(done, min(done + _ROUND, settings.passages))
            batches = _batches(encoder, settings, numbers)
            for at, packs in enumerate(batches):
                reached = done + len(numbers) * (at + 1) // len(batches)
                monitor.emit(Progress("Training the reader", reached, settings.passages))
                for group in chain(*(optimiser.param_groups for optimiser in optimisers)):
                    group["lr"] = group["peak"] * share_of_peak(reached, settings.passages, _WARM_UP, _FALL)
                with encoder.lease():
                    gradients, parts, encoded = zip(
                        *workers.map(partial(_learn, network, backbone), packs), strict=True
                    )
                update(network, optimisers, gradients, workers)
                totals += sum(parts, Counter())
                met += encoded
            # The people's tracks start from nothing and cost little, so they go over earlier packs again.
            rng = Random(done)
            rehearsed = rng.sample(met, min(len(met), _REHEARSALS * len(batches)))
            for at in range(0, len(rehearsed), 4):
                monitor.check()
                halves = [[*chain(*rehearsed[start : start + 2])] for start in (at, at + 2) if rehearsed[start:]]
                seeds = rng.getrandbits(32), rng.getrandbits(32)
                update(network, optimisers, workers.map(partial(_rehearse, network), halves, seeds), workers)
            done = numbers.stop
            _log.info("%d: %s", done, {name: round(total / len(numbers), 2) for name, total in sorted(totals.items())})
            store(state, done, network, optimisers)
    return network.eval()


def _learn(
    network: ReaderNetwork, backbone: Backbone, pack: Sequence[Example]
) -> tuple[Gradients, Counter[str], list[Encoded]]:
    """With the sum of each part of the loss."""
    texts = read(backbone, network.adapters, [each.document for each in pack], Monitor())
    probed = probe(backbone, network.adapters, [(text, each.probes) for text, each in zip(texts, pack, strict=True)])
    found = [losses(network, *each) for each in zip(pack, texts, probed, strict=True)]
    sums: Counter[str] = Counter()
    for parts, _ in found:
        sums.update({name: loss.item() for name, loss in parts.items()})
    return _gradients(network, [parts for parts, _ in found]), sums, [encoded for _, encoded in found]


def _rehearse(network: ReaderNetwork, pack: Sequence[Encoded], seed: int) -> Gradients:
    """The layer that narrows the encoder's vectors is left alone, since the questions' tracks rely on it too."""
    generator = torch.Generator().manual_seed(seed)
    gradients = _gradients(network, [rehearsal_losses(network, each, generator) for each in pack])
    names = (name for name, _ in network.named_parameters())
    return [None if name.startswith("narrow.") else each for name, each in zip(names, gradients, strict=True)]


def _gradients(network: ReaderNetwork, found: Sequence[Losses]) -> Gradients:
    total = torch.stack([loss for parts in found for loss in parts.values()]).sum()
    return torch.autograd.grad(total, list(network.parameters()), allow_unused=True)


def _batches(encoder: Encoder, settings: TrainSettings, numbers: range) -> list[list[list[Example]]]:
    """Variants of a script share a pack, so that what they have in common cancels out of the gradient."""
    drawn = [training_passages(Random(f"{settings.seed} {number}"), settings.seed, number) for number in numbers]
    rng = Random(f"{settings.seed} round {numbers.start}")
    groups = [[example_of(rng, passage, encoder.tokenizer) for passage in group] for group in collages(rng, drawn)]
    return balanced(groups, _PACK_TOKENS, numbers.start)


def _optimisers(network: ReaderNetwork) -> list[Optimizer]:
    """There are two of Muon, so that the workers share its cost."""
    heads = [weights for name, weights in network.named_parameters() if not name.startswith("adapters.")]
    matrices = [weights for weights in heads if weights.ndim == 2 and min(weights.shape) >= 64]
    muons = [Muon(matrices[half::2], _HEAD_RATE, weight_decay=0.05, momentum=0.9) for half in range(2)]
    for muon in muons:
        muon.param_groups[0]["peak"] = _HEAD_RATE / 2
    groups = [
        {"params": [weights for weights in heads if weights not in set(matrices)], "peak": _HEAD_RATE},
        {"params": list(network.adapters.parameters()), "peak": _ADAPTER_RATE},
    ]
    return [*muons, AdamW(groups, betas=(0.9, 0.99), eps=1e-8, weight_decay=0.01, fused=True)]
