"""`doxa train`: trains, calibrates and tests the compact PBM's networks. The run folder is the checkpoint."""

from collections.abc import Callable
from pathlib import Path
from typing import Any

import torch

from doxa.agent.models.pbm import PooledPBM
from doxa.agent.models.pool import PooledModel, shared_pool
from doxa.analysis.data.datasets import fetch
from doxa.analysis.runs import ActiveRun, open_run
from doxa.analysis.train.calibration import HeldOutProblem, answer_scores, calibrate
from doxa.analysis.train.panel import fit_panel
from doxa.simulator.passages.held_out import held_out_questions
from doxa.simulator.scripts.corpus import held_out_example
from doxa.simulator.support.files import write_atomically
from doxa.simulator.support.options import command_line
from doxa.simulator.support.progress import Monitor
from doxa.simulator.synthetic.writer import LabelledStory, write_story
from doxa.simulator.text.answers import answer_key
from doxa.verifier.checkpoint import (
    ENTAILMENT_WEIGHTS,
    PROSE_WEIGHTS,
    READER_WEIGHTS,
    SHIPPED,
    TRACKER_WEIGHTS,
    Card,
    NetworkCard,
    PanelCard,
    TrackerCard,
    open_checkpoint,
    write_card,
)
from doxa.verifier.encoder import Encoder
from doxa.verifier.entailment.trainer import train_entailment
from doxa.verifier.prose.scorer import ProsePBM
from doxa.verifier.prose.trainer import train_prose
from doxa.verifier.reader.backbone import check_base
from doxa.verifier.reader.reader import LearnedReader
from doxa.verifier.reader.scorer import scorer_of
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
    names = {"tracker": settings.encoder, "prose": settings.prose_encoder}
    names |= dict.fromkeys(("reader", "entailment"), settings.reader_encoder)
    encoders = {
        network: shared_pool().get(name, "encoder", monitor, settings.device, "float32")
        for network, name in names.items()
        if settings.only in (None, network)
    }
    for network in encoders.keys() - {"tracker"}:
        option = "--prose-encoder" if network == "prose" else "--reader-encoder"
        check_base(encoders[network].model, names[network], option, settings.tuned_layers)
    if encoders.keys() & {"reader", "entailment"}:
        fetch(["litbank", "fairytales"], monitor)
    sources = {f"{network} encoder": {"revision": pooled.revision} for network, pooled in encoders.items()}
    with open_run(out, "train", settings, sources) as run:
        shipped, cards = open_checkpoint(SHIPPED).card, dict[str, Any]()
        files = TRACKER_WEIGHTS, PROSE_WEIGHTS, READER_WEIGHTS, ENTAILMENT_WEIGHTS
        for network, make, weights in zip(names, (_tracker, _prose, _reader, _entailment), files, strict=True):
            if network in encoders:
                cards[network] = make(settings, encoders[network], run, monitor)
            else:
                cards[network] = getattr(shipped, network)
                write_atomically(run.folder / weights, (SHIPPED / weights).read_bytes())
        figures = {f"{name}_{key}": value for name in encoders for key, value in cards[name].held_out.items()}
        if "tracker" in encoders:
            figures["tracker_threshold"] = cards["tracker"].calibration.threshold
        write_card(run.folder, Card(**cards, panel=shipped.panel if settings.only == "tracker" else PanelCard()))
        if settings.only != "tracker":
            panel = fit_panel(PooledPBM(run.folder, settings.device, monitor.notices_only()), settings, monitor)
            write_card(run.folder, Card(**cards, panel=panel))
            figures["panel_thresholds"] = panel.thresholds
        return run.finish(figures)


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
    card, encoder = _tuned("prose", "tales", train_prose, settings, pooled, run, monitor)
    pbm = ProsePBM.load(run.folder, card, encoder)
    examples = (
        held_out_example(settings.seed, number, True) for number in monitor.track("Testing", range(settings.held_out))
    )
    tests = (HeldOutProblem(each.problem, pbm.scorer(each.problem, encoder), each.is_right) for each in examples)
    card.held_out = {"answers": answer_scores(tests, None, monitor)}
    return card


def _reader(settings: TrainSettings, pooled: PooledModel, run: ActiveRun, monitor: Monitor) -> NetworkCard:
    card, encoder = _tuned("reader", "passages", train_reader, settings, pooled, run, monitor)
    reader = LearnedReader.load(run.folder, card, encoder)
    tests = (
        HeldOutProblem(
            held.problem, scorer_of(reader.predict(held.problem, encoder, monitor.notices_only())), held.is_right
        )
        for held in monitor.track("Testing", held_out_questions(settings.seed)[: settings.held_out])
    )
    card.held_out = {"answers": answer_scores(tests, None, monitor)}
    return card


def _entailment(settings: TrainSettings, pooled: PooledModel, run: ActiveRun, monitor: Monitor) -> NetworkCard:
    return _tuned("entailment", "quizzes", train_entailment, settings, pooled, run, monitor)[0]


def _tuned(
    network: str,
    amount: str,
    train: Callable[[Encoder, TrainSettings, Path, Monitor], torch.nn.Module],
    settings: TrainSettings,
    pooled: PooledModel,
    run: ActiveRun,
    monitor: Monitor,
) -> tuple[NetworkCard, Encoder]:
    """`amount` is the option that says how long it trains."""
    encoder = Encoder(pooled.model, pooled.tokenizer, lambda: pooled.lease(monitor))
    state, weights = run.folder / f"{network}-{_STATE}", run.folder / f"{network}.safetensors"
    if not weights.exists():
        # Half precision halves the file. What is calibrated is what is read back from it.
        save_weights(train(encoder, settings, state, monitor), weights, torch.float16)
    state.unlink(missing_ok=True)
    command = command_line("train", settings, always=(amount, "seed"))
    return NetworkCard(command=command, settings=settings, **_identity(pooled, encoder)), encoder
