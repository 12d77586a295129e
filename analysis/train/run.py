"""`doxa train`: trains, calibrates and tests the compact PBM's networks. The run folder is the checkpoint."""

from pathlib import Path
from typing import Any

import torch

from doxa.agent.models.pool import PooledModel, shared_pool
from doxa.analysis.data.datasets import fetch
from doxa.analysis.runs import ActiveRun, open_run
from doxa.analysis.train.calibration import HeldOutProblem, answer_scores, calibrate
from doxa.simulator.passages.held_out import HeldOut, held_out_questions
from doxa.simulator.scripts.corpus import held_out_example
from doxa.simulator.support.files import write_atomically
from doxa.simulator.support.options import command_line
from doxa.simulator.support.progress import Monitor
from doxa.simulator.synthetic.writer import LabelledStory, write_story
from doxa.simulator.text.answers import answer_key
from doxa.verifier.checkpoint import (
    PROSE_WEIGHTS,
    READER_WEIGHTS,
    SHIPPED,
    TRACKER_WEIGHTS,
    Card,
    NetworkCard,
    TrackerCard,
    open_checkpoint,
    write_card,
)
from doxa.verifier.encoder import Encoder
from doxa.verifier.prose.scorer import ProsePBM
from doxa.verifier.prose.trainer import train_prose
from doxa.verifier.reader.backbone import check_base
from doxa.verifier.reader.scorer import ReaderPBM
from doxa.verifier.reader.trainer import train_reader
from doxa.verifier.scorer import PBMScorer
from doxa.verifier.settings import TrainSettings
from doxa.verifier.state import save_weights
from doxa.verifier.tracker.entities import link_story
from doxa.verifier.tracker.scope import Scope
from doxa.verifier.tracker.scorer import TrackerPBM
from doxa.verifier.tracker.tagger_trainer import train_tagger
from doxa.verifier.tracker.trainer import step_accuracy, train_tracker

_STATE = "training.safetensors"
_SCOPE_STORIES = 40_000


def run_train(settings: TrainSettings, out: Path | None, monitor: Monitor) -> dict[str, Any]:
    if settings.base:
        from doxa.analysis.train.lm import run_lm_training

        return run_lm_training(settings, out, monitor)
    names = {"tracker": settings.encoder, "prose": settings.prose_encoder, "reader": settings.reader_encoder}
    encoders = {
        network: shared_pool().get(name, "encoder", monitor, settings.device, "float32")
        for network, name in names.items()
        if settings.only in (None, network)
    }
    for network in encoders.keys() - {"tracker"}:
        check_base(encoders[network].model, names[network], f"--{network}-encoder", settings.tuned_layers)
    if "reader" in encoders:
        fetch(["litbank", "fairytales"], monitor)
    sources = {f"{network} encoder": {"revision": pooled.revision} for network, pooled in encoders.items()}
    with open_run(out, "train", settings, sources) as run:
        cards: dict[str, Any] = {}
        files = TRACKER_WEIGHTS, PROSE_WEIGHTS, READER_WEIGHTS
        for network, make, weights in zip(names, (_tracker, _prose, _reader), files, strict=True):
            if network in encoders:
                cards[network] = make(settings, encoders[network], run, monitor)
            else:
                cards[network] = getattr(open_checkpoint(SHIPPED).card, network)
                write_atomically(run.folder / weights, (SHIPPED / weights).read_bytes())
        write_card(run.folder, Card(**cards))
        figures = ({"threshold": cards[name].calibration.threshold} | cards[name].held_out for name in encoders)
        named = zip(encoders, figures, strict=True)
        return run.finish({f"{network}_{key}": value for network, each in named for key, value in each.items()})


def _identity(pooled: PooledModel, encoder: Encoder) -> dict[str, Any]:
    return {"encoder_revision": pooled.revision, "encoder_fingerprint": encoder.fingerprint()}


def _tracker(settings: TrainSettings, pooled: PooledModel, run: ActiveRun, monitor: Monitor) -> TrackerCard:
    encoder = Encoder(pooled.model, pooled.tokenizer, lambda: pooled.lease(monitor))
    numbers = monitor.track("Noting the wordings", range(min(settings.stories, _SCOPE_STORIES)))
    stories = (write_story(settings.seed, number) for number in numbers)
    scope = Scope.of(link_story(story.sentences, story.asking, story.convention) for story in stories)
    command = command_line("train", settings, always=("stories", "seed"))
    card = TrackerCard(command=command, settings=settings, scope=scope, **_identity(pooled, encoder))
    state = run.folder / f"tracker-{_STATE}"
    if not (run.folder / TRACKER_WEIGHTS).exists():
        tracker = train_tracker(encoder, settings, state, monitor)
        save_weights(TrackerPBM(card, train_tagger(encoder, settings, monitor), tracker), run.folder / TRACKER_WEIGHTS)
    state.unlink(missing_ok=True)
    pbm = TrackerPBM.load(run.folder, card, encoder)

    def read(number: int) -> tuple[LabelledStory, PBMScorer]:
        story = write_story(settings.seed, number, "held-out")
        return story, pbm.scorer(story.problem, encoder)

    def trial(story: LabelledStory, reading: PBMScorer) -> HeldOutProblem:
        return HeldOutProblem(
            story.problem, reading, lambda answer: answer_key(answer) == answer_key(story.beliefs[-1])
        )

    card.calibration = calibrate("tracker", lambda number: trial(*read(number)), settings.held_out, run, monitor)
    tests = [read(number) for number in monitor.track("Reading tests", range(settings.held_out, 2 * settings.held_out))]
    answers = answer_scores((trial(*test) for test in monitor.track("Testing", tests)), card.calibration, monitor)
    card.held_out = {"steps_by_order": step_accuracy(tests, settings.seed), "answers": answers}
    return card


def _prose(settings: TrainSettings, pooled: PooledModel, run: ActiveRun, monitor: Monitor) -> NetworkCard:
    encoder = Encoder(pooled.model, pooled.tokenizer, lambda: pooled.lease(monitor))
    command = command_line("train", settings, always=("tales", "seed"))
    card = NetworkCard(command=command, settings=settings, **_identity(pooled, encoder))
    state = run.folder / f"prose-{_STATE}"
    if not (run.folder / PROSE_WEIGHTS).exists():
        # Half precision halves the file. What is calibrated is what is read back from it.
        save_weights(train_prose(encoder, settings, state, monitor), run.folder / PROSE_WEIGHTS, torch.float16)
    state.unlink(missing_ok=True)
    pbm = ProsePBM.load(run.folder, card, encoder)

    def trial(number: int, testing: bool = False) -> HeldOutProblem:
        example = held_out_example(settings.seed, number, testing)
        return HeldOutProblem(example.problem, pbm.scorer(example.problem, encoder), example.is_right)

    card.calibration = calibrate("prose", trial, settings.held_out, run, monitor)
    tests = (trial(number, testing=True) for number in monitor.track("Testing", range(settings.held_out)))
    card.held_out = {"answers": answer_scores(tests, card.calibration, monitor)}
    return card


def _reader(settings: TrainSettings, pooled: PooledModel, run: ActiveRun, monitor: Monitor) -> NetworkCard:
    encoder = Encoder(pooled.model, pooled.tokenizer, lambda: pooled.lease(monitor))
    command = command_line("train", settings, always=("passages", "seed"))
    card = NetworkCard(command=command, settings=settings, **_identity(pooled, encoder))
    state = run.folder / f"reader-{_STATE}"
    if not (run.folder / READER_WEIGHTS).exists():
        # Half precision halves the file. What is calibrated is what is read back from it.
        save_weights(train_reader(encoder, settings, state, monitor), run.folder / READER_WEIGHTS, torch.float16)
    state.unlink(missing_ok=True)
    pbm = ReaderPBM.load(run.folder, card, encoder)
    calibrating, testing = (held_out_questions(settings.seed, half)[: settings.held_out] for half in (False, True))

    def trial(held: HeldOut) -> HeldOutProblem:
        return HeldOutProblem(held.problem, pbm.scorer(held.problem, encoder, monitor.notices_only()), held.is_right)

    card.calibration = calibrate("reader", lambda number: trial(calibrating[number]), len(calibrating), run, monitor)
    card.held_out = {"answers": answer_scores(map(trial, monitor.track("Testing", testing)), card.calibration, monitor)}
    return card
