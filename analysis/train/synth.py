"""`doxa synth`: writes labelled stories, as rows that `doxa bench` can read, and has a generator trace them."""

import json
from collections import Counter
from collections.abc import Iterator
from dataclasses import asdict
from itertools import islice
from pathlib import Path
from typing import TYPE_CHECKING, Any

from doxa.agent.api import open_reasoner
from doxa.analysis.runs import ITEMS, ActiveRun, Row, Workers, open_run
from doxa.analysis.train.settings import SynthSettings
from doxa.simulator.result import Usage
from doxa.simulator.support.errors import InputError
from doxa.simulator.support.files import writing_atomically
from doxa.simulator.support.progress import Monitor, Progress
from doxa.simulator.synthetic.writer import LabelledStory, check_writable, write_story
from doxa.verifier.lm.examples import LabelledTrace, TracedStory

if TYPE_CHECKING:
    from doxa.agent.reasoner import Reasoner

STEPWISE = "stepwise.jsonl"
_BLOCK = 512
_SIDE_BY_SIDE = 32


def run_synth(settings: SynthSettings, out: Path | None, monitor: Monitor) -> dict[str, Any]:
    check_writable(settings.convention)
    if not (tracing := settings.tracing):
        with open_run(out, "synth", settings, {}) as run:
            for number, story in _unwritten(settings, run):
                if number % 100 == 0:
                    monitor.emit(Progress("Writing stories", number, settings.stories))
                run.append({"id": str(number)} | story.to_json())
            return run.finish({"n": settings.stories, "file": ITEMS})

    workers = Workers(monitor)
    reasoner = open_reasoner(tracing, monitor, workers.monitor)
    parallel = tracing.generator == "free" or (reasoner.engine and reasoner.engine.prefers_parallel)
    width = _SIDE_BY_SIDE if parallel else 1
    with open_run(out, "synth", settings, reasoner.models) as run:
        progress = Progress("Writing traces", sum(1 for _ in run.rows()), settings.stories)
        stories = _like_lengths_together(_unwritten(settings, run))
        workers.fill(run, lambda story: _traced(*story, reasoner), stories, width, progress)
        summary, tokens = _export(run)
        priced = {"tokens": asdict(tokens), "cost": settings.cost(tokens)}
        return run.finish({"n": settings.stories, "file": ITEMS, "stepwise": STEPWISE} | summary | priced)


def _unwritten(settings: SynthSettings, run: ActiveRun) -> Iterator[tuple[int, LabelledStory]]:
    done = {row["id"] for row in run.rows()}
    numbers = (number for number in range(settings.stories) if str(number) not in done)
    return ((number, write_story(settings.seed, number, settings.split, settings.convention)) for number in numbers)


def _like_lengths_together(stories: Iterator[tuple[int, LabelledStory]]) -> Iterator[tuple[int, LabelledStory]]:
    """A batch lasts as long as its longest story."""
    while block := list(islice(stories, _BLOCK)):
        yield from sorted(block, key=lambda story: len(story[1].sentences))


def _traced(number: int, story: LabelledStory, reasoner: "Reasoner") -> Row:
    """The generator is given the text alone. The labels are put on afterwards."""
    row = {"id": str(number)} | story.to_json()
    try:
        result = reasoner.sample(story.problem)
    except InputError as error:
        return row | {"traces": [], "reason": str(error)}
    traces = [LabelledTrace.of(each.steps, each.count, story.beliefs).model_dump() for each in result.candidates]
    return row | {"traces": traces, "tokens": asdict(result.tokens)}


def _export(run: ActiveRun) -> tuple[dict[str, int], Usage]:
    counts: Counter[str] = Counter(dict.fromkeys(("traces", "right_steps", "wrong_steps", "unparsed_steps"), 0))
    tokens = Usage()
    with writing_atomically(run.folder / STEPWISE) as file:
        for row in run.rows():
            story = TracedStory.model_validate(row)
            file.writelines(json.dumps(each, ensure_ascii=False).encode() + b"\n" for each in story.stepwise())
            steps = (step for trace in story.traces for step in trace.steps)
            counts.update(f"{'right' if s.label else 'wrong' if s.parsed else 'unparsed'}_steps" for s in steps)
            counts.update(traces=len(story.traces), stories_too_long=not story.traces)
            tokens += Usage(**row.get("tokens", {}))
    return dict(counts), tokens
