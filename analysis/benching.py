"""`doxa bench`: answers each question of a set, and stores a row for it."""

import time
from collections import Counter
from contextlib import closing
from pathlib import Path
from typing import TYPE_CHECKING, Any

from doxa.agent.engines.choosing import open_server
from doxa.analysis.datasets import load_dataset
from doxa.analysis.items import Item
from doxa.analysis.runs import Row, open_run
from doxa.analysis.settings import BenchSettings
from doxa.analysis.side_by_side import Crew
from doxa.simulator.answers import UNKNOWN, answer_key
from doxa.simulator.errors import InputError
from doxa.simulator.progress import Monitor, Progress
from doxa.simulator.trace import FAILED, Result

if TYPE_CHECKING:
    from doxa.agent.reasoner import Reasoner

_SIDE_BY_SIDE = 16


def run_bench(settings: BenchSettings, out: Path | None, monitor: Monitor) -> dict[str, Any]:
    dataset = load_dataset(settings.data, settings.limit, monitor, settings.half)
    server = open_server(settings, monitor)
    # A broken file or a missing server is reported before the seconds that these imports take.
    from doxa.agent.reasoner import Reasoner
    from doxa.analysis.scores import summarise

    crew = Crew(monitor)
    reasoner = Reasoner(settings, monitor, crew.monitor, server)
    # Batching changes the rounding, so a transformers model repeats its answers exactly only on one at a time.
    width = settings.parallel or (_SIDE_BY_SIDE if reasoner.engine else 1)
    with open_run(out, "bench", settings, reasoner.models | {"data": {"sha256": dataset.sha256}}) as run:
        done = {row["id"] for row in run.rows()}
        monitor.emit(Progress("Answering", len(done), len(dataset.items)))
        due = (item for item in dataset.items if item.id not in done)
        with closing(crew.each(lambda item: _answered(item, reasoner, settings), due, width)) as rows:
            for row in rows:
                run.append(row)
                done.add(row["id"])
                crew.report(Progress("Answering", len(done), len(dataset.items)))
        return run.finish(summarise(run.rows()))


def _answered(item: Item, reasoner: "Reasoner", settings: BenchSettings) -> Row:
    def grade(answer: str | None) -> bool | None:
        return None if item.gold is None else answer_key(answer) in map(answer_key, (item.gold, *item.aliases))

    row: Row = {
        "id": item.id,
        "question": item.question,
        "choices": item.choices,
        "order": item.order,
        "gold": item.gold,
        "half": item.half,
        "kind": item.kind,
        "false_belief": item.false_belief,
        "group": item.group,
    }
    if item.shortcut is not None:
        row["shortcut_correct"] = grade(item.shortcut)
    started = time.perf_counter()
    try:
        problem = item.problem(settings.convention)
        result = reasoner.answer(problem)
    except InputError as error:
        return row | {
            "answer": None,
            "status": FAILED,
            "reason": str(error),
            "correct": None if item.gold is None else False,
        }
    row |= result.to_json() | {"seconds": round(time.perf_counter() - started, 3)}
    if settings.strategy in ("vote", "bon"):
        row["votes"] = _votes(result)
    # A trace with no readable belief says "unknown" only for want of anything else.
    guessed = not result.steps[-1].parsed and result.simulated is None
    return row | {"correct": grade(result.answer) and not guessed}


def _votes(result: Result) -> dict[str, int]:
    """How many samples ended on each answer. In alphabetical order, so that ties owe nothing to the verifier."""
    votes: Counter[str] = Counter()
    for candidate in result.candidates:
        if candidate.steps[-1].parsed:
            votes[candidate.steps[-1].belief or UNKNOWN] += candidate.count
    return dict(sorted(votes.items()))
