"""Trains the tracker on simulated stories, in rounds that a killed run resumes from."""

from pathlib import Path
from random import Random

import torch

from doxa.simulator.progress import Monitor, Progress
from doxa.simulator.writing.writer import write_story
from doxa.verifier.batch import collate
from doxa.verifier.denormals import flushed_denormals
from doxa.verifier.encoder import Encoder
from doxa.verifier.labels import example, loss
from doxa.verifier.muon import Muon
from doxa.verifier.resuming import restore, store
from doxa.verifier.schedule import share_of_peak
from doxa.verifier.settings import TrainSettings
from doxa.verifier.tracker import Tracker

_ROUND = 2_048
_BATCH = 32
_WARM_UP, _FALL = 3_000, 1.2


@flushed_denormals()
def train_tracker(encoder: Encoder, settings: TrainSettings, state: Path, monitor: Monitor) -> Tracker:
    """The last weights are the result: no checkpoint is chosen by its score."""
    with torch.random.fork_rng([]):
        torch.manual_seed(settings.seed)
        tracker = Tracker(encoder.width, settings.width, settings.blocks).to(encoder.model.device)
    matrices = {p for p in tracker.parameters() if p.ndim == 2 and min(p.shape) >= settings.width // 2}
    optimisers: list[torch.optim.Optimizer] = [
        Muon([p for p in tracker.parameters() if p in matrices], settings.peak_rate, weight_decay=0.02),
        torch.optim.AdamW([p for p in tracker.parameters() if p not in matrices], weight_decay=0),
    ]
    done = restore(state, tracker, optimisers)
    while done < settings.stories:
        numbers = range(done, min(done + _ROUND, settings.stories))
        examples = sorted((example(write_story(settings.seed, n)) for n in numbers), key=lambda e: len(e.belief))
        batches = [examples[at : at + _BATCH] for at in range(0, len(examples), _BATCH)]
        Random(done).shuffle(batches)
        for batch in batches:
            monitor.emit(Progress("Training the tracker", done, settings.stories))
            done += len(batch)
            tracker.zero_grad()
            inputs = collate([e.story for e in batch], encoder).to(encoder.model.device)
            loss(tracker(inputs), batch).backward()
            torch.nn.utils.clip_grad_norm_(tracker.parameters(), 1.0)
            rate = settings.peak_rate * share_of_peak(done, settings.stories, _WARM_UP, _FALL)
            for optimiser in optimisers:
                optimiser.param_groups[0]["lr"] = rate
                optimiser.step()
        store(state, done, tracker, optimisers)
    return tracker.eval()
