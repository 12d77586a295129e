"""`doxa train`: trains a compact PBM, calibrates it under search, and tests it. The run folder is the checkpoint."""

from collections import Counter
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from doxa.agent.generators.choosing import UniformGenerator
from doxa.agent.graph import Toolkit, search
from doxa.agent.pool import PooledModel, shared_pool
from doxa.agent.settings import Settings
from doxa.agent.verifiers import PooledPBM
from doxa.analysis.runs import ActiveRun, open_run
from doxa.analysis.scores import score
from doxa.simulator.answers import answer_key
from doxa.simulator.options import command_line
from doxa.simulator.progress import Monitor, Progress
from doxa.simulator.writing.writer import LabelledStory, write_story
from doxa.verifier.calibration import Calibration, Outcome
from doxa.verifier.checkpoint import CARD, Card, write_card
from doxa.verifier.encoder import Encoder
from doxa.verifier.entities import link_story
from doxa.verifier.evaluation import step_accuracy
from doxa.verifier.pbm import CompactPBM, PBMScorer
from doxa.verifier.scope import Scope
from doxa.verifier.settings import TrainSettings
from doxa.verifier.tagger_training import train_tagger
from doxa.verifier.training import train_tracker

_STATE = "training.safetensors"
_SCOPE_STORIES = 40_000
_SHORT_STORY = 15
_SEARCHES = [
    Settings(verifier="pbm", search="beam", n=4),
    Settings(verifier="pbm", search="beam", n=32),
    Settings(verifier="pbm", search="beam", n=256),
    Settings(verifier="pbm", search="bon", n=256, aggregate="min"),
]


def run_train(settings: TrainSettings, out: Path | None, monitor: Monitor) -> dict[str, Any]:
    encoder = shared_pool().get(settings.encoder, "encoder", monitor, settings.device, "float32")
    with open_run(out, "train", settings, {"encoder": {"revision": encoder.revision}}) as run:
        if not (run.folder / CARD).exists():
            _fit(settings, encoder, run.folder, monitor).save(run.folder)
        pbm = CompactPBM.load(run.folder, encoder.model.config.hidden_size)
        verifier = PooledPBM(pbm, encoder, monitor.notices_only())
        pbm.card.calibration = _calibrate(verifier, settings, run, monitor)
        pbm.card.held_out = _test(verifier, settings, monitor)
        write_card(run.folder, pbm.card)
        (run.folder / _STATE).unlink(missing_ok=True)
        return run.finish({"threshold": pbm.card.calibration.threshold} | pbm.card.held_out)


def _fit(settings: TrainSettings, pooled: PooledModel, folder: Path, monitor: Monitor) -> CompactPBM:
    encoder = Encoder(pooled.model, pooled.tokenizer, lambda: pooled.lease(monitor))
    tracker = train_tracker(encoder, settings, folder / _STATE, monitor)
    tagger = train_tagger(encoder, settings, monitor)
    numbers = monitor.track("Noting the wordings", range(min(settings.stories, _SCOPE_STORIES)))
    stories = (write_story(settings.seed, number) for number in numbers)
    scope = Scope.of(link_story(story.sentences, story.asking, story.convention) for story in stories)
    command = command_line("train", settings, always=("stories", "seed"))
    card = Card(command=command, settings=settings, encoder_revision=pooled.revision, scope=scope)
    return CompactPBM(card, tagger, tracker)


def _calibrate(verifier: PooledPBM, settings: TrainSettings, run: ActiveRun, monitor: Monitor) -> Calibration:
    """Search selects for the verifier's mistakes, so it is the selected answers that are counted."""
    generator = UniformGenerator(verifier.options)
    for number in range(sum(1 for _ in run.rows()), settings.held_out):
        monitor.emit(Progress("Calibrating", number, settings.held_out))
        story = write_story(settings.seed, number, "held-out")
        outcomes = []
        if not verifier.scorer(story.problem).out_of_scope:
            for how in _SEARCHES[number % 2 :: 2]:
                result = search(story.problem, Toolkit(how, generator, verifier, verifier.monitor))
                cell = f"{how.strategy} {how.n} {'short' if len(result.steps) <= _SHORT_STORY else 'long'}"
                right = answer_key(result.answer) == answer_key(story.beliefs[-1])
                outcomes.append((cell, min(step.score or 0.0 for step in result.steps), right))
        run.append({"id": str(number), "outcomes": outcomes})
    return Calibration.fit([Outcome(*outcome) for row in run.rows() for outcome in row["outcomes"]])


def _test(verifier: PooledPBM, settings: TrainSettings, monitor: Monitor) -> dict[str, Any]:
    """On other held-out stories than those of the calibration."""
    answers: Counter[bool | None] = Counter()
    verified: Counter[bool | None] = Counter()
    tools = Toolkit(Settings(verifier="pbm"), UniformGenerator(verifier.options), verifier, verifier.monitor)

    def scored() -> Iterator[tuple[LabelledStory, PBMScorer]]:
        for number in monitor.track("Testing", range(settings.held_out, 2 * settings.held_out)):
            story = write_story(settings.seed, number, "held-out")
            result = search(story.problem, tools)
            right = answer_key(result.answer) == answer_key(story.beliefs[-1])
            answers[right] += 1
            verified[right] += result.status == "verified"
            yield story, verifier.scorer(story.problem)

    steps = step_accuracy(scored(), settings.seed)
    return {"steps_by_order": steps, "answers": {"all": score(answers), "verified": score(verified)}}
