"""`doxa train --base`: tunes the paper's PBM on labelled traces, tests it, and calibrates it."""

import hashlib
import os
import shutil
from collections import Counter, defaultdict
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from random import Random
from typing import Any

import torch
from pydantic import ValidationError

from doxa.agent.models.devices import choose_device, choose_dtype
from doxa.agent.models.hub import model_folder, revision
from doxa.agent.models.lm_pbm import PooledLmPBM
from doxa.agent.models.pbm import PooledPBM
from doxa.agent.models.pool import load_model, shared_pool
from doxa.analysis.runs import MANIFEST, ActiveRun, Run, open_run
from doxa.analysis.statistics import score
from doxa.analysis.train.calibration import HeldOutProblem, calibrate
from doxa.simulator.problem import Problem
from doxa.simulator.support.errors import InputError
from doxa.simulator.support.options import command_line
from doxa.simulator.support.progress import Monitor, Notice
from doxa.simulator.synthetic.writer import write_story
from doxa.simulator.text.answers import answer_key
from doxa.verifier.checkpoint import SHIPPED
from doxa.verifier.lm.card import WEIGHTS, LmCard, weights_checksum
from doxa.verifier.lm.examples import TracedStory
from doxa.verifier.lm.trainer import tune
from doxa.verifier.protocol import PASS_MARK
from doxa.verifier.settings import TrainSettings

_STATE, _UNFINISHED = "training", "model.partial"
_FEWEST_TO_CALIBRATE = 400
"""With fewer held-out stories, no kind of search can have the hundred passing answers that a threshold needs."""


@dataclass(frozen=True, slots=True)
class _Corpus:
    training: list[TracedStory]
    held_out: list[TracedStory]
    sha256: str


def run_lm_training(settings: TrainSettings, out: Path | None, monitor: Monitor) -> dict[str, Any]:
    assert settings.base
    if int(os.environ.get("WORLD_SIZE", 1)) > 1 and out is None:
        raise InputError("Training in several processes needs one folder for them all. Give --out.")
    corpus = _corpus(settings)
    base = model_folder(settings.base, monitor)
    if out and int(os.environ.get("RANK", 0)):
        # Only the first process keeps the run's record.
        _tune(settings, base, corpus, out, Monitor(stop=monitor.stop))
        return {"run": str(out)}
    sources = {"base model": {"revision": revision(base)}, "data": {"sha256": corpus.sha256}}
    with open_run(out, "train", settings, sources) as run:
        if _tune(settings, base, corpus, run.folder, monitor):
            (run.folder / _UNFINISHED).rename(run.folder / WEIGHTS)
        shutil.rmtree(run.folder / _STATE, ignore_errors=True)
        card = LmCard(
            command=command_line("train", settings, always=("seed",)),
            settings=settings,
            base_revision=revision(base),
            sha256=weights_checksum(run.folder),
            conventions=sorted({story.convention for story in corpus.training}),
            most_steps=max(len(story.steps) for story in corpus.training),
        )
        compact = PooledPBM(SHIPPED, "cpu", monitor)
        pbm = PooledLmPBM(run.folder, card, settings.device, compact.tracker_scorer, monitor)
        card.held_out = _step_accuracy(pbm, corpus, run, monitor)
        if len(corpus.held_out) >= _FEWEST_TO_CALIBRATE:
            card.calibration = calibrate("lm", lambda n: _trial(pbm, settings, n), len(corpus.held_out), run, monitor)
        else:
            monitor.emit(
                Notice(f"Under {_FEWEST_TO_CALIBRATE} stories were held out, so this PBM will verify nothing.")
            )
        card.write(run.folder)
        threshold = card.calibration.threshold if card.calibration else None
        traces = sum(len(story.traces) for story in corpus.training)
        return run.finish({"stories": len(corpus.training), "traces": traces, "threshold": threshold} | card.held_out)


def _corpus(settings: TrainSettings) -> _Corpus:
    """Split by story, so that no held-out trace has a twin in training."""
    assert settings.data
    folders = [settings.data] if (settings.data / MANIFEST).exists() else sorted(settings.data.glob(f"*/{MANIFEST}"))
    stories: dict[Problem, TracedStory] = {}
    for run in (Run(folder.parent if folder.name == MANIFEST else folder) for folder in folders):
        for row in run.rows() if run.manifest.analysis == "synth" else ():
            try:
                story = TracedStory.model_validate(row)
            except ValidationError:
                raise InputError(f"A row of {run.folder} is damaged. Write it again with `doxa synth`.") from None
            if story.traces and (earlier := stories.setdefault(story.problem, story)) is not story:
                earlier.traces += story.traces
    if len(stories) < 2:
        raise InputError(f"{settings.data} holds too few traces. Make it with `doxa synth --traces 4 --out DIR`.")
    ordered = sorted(stories.values(), key=lambda story: (story.problem.steps, story.question))
    Random(settings.seed).shuffle(ordered)
    digest = hashlib.sha256()
    for story in ordered:
        digest.update(story.model_dump_json().encode())
    held_out = min(settings.held_out, max(1, len(ordered) // 5))
    return _Corpus(ordered[held_out:][: settings.stories], ordered[:held_out], digest.hexdigest())


def _tune(settings: TrainSettings, base: Path, corpus: _Corpus, folder: Path, monitor: Monitor) -> bool:
    """False if the tuning was over already."""
    assert settings.base
    if (folder / WEIGHTS).exists():
        return False
    device = choose_device(settings.device)
    # Small updates to all weights would be lost in half precision.
    dtype = choose_dtype("auto", device) if settings.lora_rank else torch.float32
    model, tokenizer = load_model(settings.base, base, "generator", dtype, monitor)
    try:
        tune(model, tokenizer, corpus.training, settings, device, folder / _STATE, folder / _UNFINISHED, monitor)
    except torch.OutOfMemoryError:
        raise shared_pool().no_room(settings.base) from None
    return True


def _step_accuracy(pbm: PooledLmPBM, corpus: _Corpus, run: ActiveRun, monitor: Monitor) -> dict[str, Any]:
    """On the same steps for all three. Those with no readable belief are left out: any verifier fails them."""
    labels = Counter(step.label for story in corpus.training for t in story.traces for step in t.steps if step.parsed)
    commonest = labels[True] > labels[False]
    done = {row["id"] for row in run.rows()}
    for number, story in enumerate(monitor.track("Testing", corpus.held_out)):
        if f"steps {number}" not in done:
            run.append({"id": f"steps {number}", "network": None, "order": story.order, "steps": _judged(pbm, story)})
    grades: defaultdict[str, defaultdict[str, Counter[bool | None]]] = defaultdict(lambda: defaultdict(Counter))
    for row in run.rows():
        for label, tuned, compact in row.get("steps", ()):
            passes = {"lm": tuned >= PASS_MARK, "compact": compact >= PASS_MARK, "majority": commonest}
            for judge, passed in passes.items():
                for order in (str(row["order"]), "all"):
                    grades[f"{judge}_steps_by_order"][order][passed == label] += 1
    return {name: {order: score(table[order]) for order in sorted(table)} for name, table in grades.items()}


def _judged(pbm: PooledLmPBM, story: TracedStory) -> Sequence[tuple[bool, float, float]]:
    scorer, judged = pbm.scorer(story.problem), []
    for labelled in story.traces:
        trace = labelled.trace(story.problem)
        for at, (step, tuned) in enumerate(zip(labelled.steps, scorer.scores.along(trace), strict=True)):
            if step.parsed:
                judged.append((step.label, tuned, scorer.tracked().probability(step.belief, at)))
    return judged


def _trial(pbm: PooledLmPBM, settings: TrainSettings, number: int) -> HeldOutProblem:
    story = write_story(settings.seed, number, "held-out", Random(number).choice(pbm.card.conventions))
    right = answer_key(story.beliefs[-1])
    return HeldOutProblem(story.problem, pbm.scorer(story.problem), lambda answer: answer_key(answer) == right)
