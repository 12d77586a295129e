"""Answers each question of a set, stores a row for it, and reports on them all."""

import hashlib
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

from doxa.agent.api import open_reasoner
from doxa.agent.generators.direct import Example
from doxa.agent.parts import Parts
from doxa.analysis.bench.pool import StoredPool
from doxa.analysis.bench.settings import BenchSettings
from doxa.analysis.bench.shots import shots
from doxa.analysis.data.datasets import Dataset, load_dataset
from doxa.analysis.data.items import Item
from doxa.analysis.data.tables import column_key
from doxa.analysis.runs import Row, Workers, open_run
from doxa.simulator.support.errors import InputError, quoted
from doxa.simulator.support.progress import Monitor, Progress

_SIDE_BY_SIDE = 16
_ALWAYS_GROUPED = ("order", "kind", "length", "status")


def run_bench(settings: BenchSettings, out: Path | None, monitor: Monitor, own: Parts | None = None) -> dict[str, Any]:
    reading: dict[str, Any] = {"column": settings.column, "answer_as": settings.answer_as}
    dataset = load_dataset(settings.data, settings.limit, monitor, settings.half, settings.seed, **reading)
    _check_groups(settings, dataset)
    own = replace(own or Parts(), examples=shots(settings, dataset, monitor))
    if pool := StoredPool(settings.pool, dataset.sha256, settings.n) if settings.pool else None:
        own = replace(own, generator=pool, opinion=pool.opinion, samples_only=True)
    workers = Workers(monitor)
    reasoner = open_reasoner(settings, monitor, workers.monitor, own)
    if reasoner.direct and settings.baselines:
        reasoner.direct.check()
    # A broken file or a missing server is reported before the seconds that these imports take.
    from doxa.analysis.bench.grades import graded_row
    from doxa.analysis.bench.report import write_report
    from doxa.analysis.bench.summary import summarise

    def answered(item: Item) -> Row:
        row = graded_row(item, reasoner, settings)
        return pool.with_alone(row) if pool and settings.baselines else row

    width = settings.parallel or (_SIDE_BY_SIDE if reasoner.engine and reasoner.engine.prefers_parallel else 1)
    sources = reasoner.models | {"data": {"sha256": dataset.sha256}}
    if own.examples:
        sources["examples"] = {"sha256": hashlib.sha256(ascii(_texts(own.examples)).encode()).hexdigest()}
    with open_run(out, "bench", settings, sources) as run:
        if run.finished:
            return run.outcome()
        done = {row["id"] for row in run.rows()}
        due = (item for item in dataset.items if item.id not in done)
        progress = Progress("Answering", len(done), len(dataset.items))
        workers.fill(run, answered, due, width, progress)
        monitor.emit(Progress("Writing the report"))
        summary = summarise(run.rows(), settings.by, dataset.published)
        summary |= {"columns": dataset.columns} if dataset.columns else {}
        write_report(run, summary)
        return run.finish(summary)


def _texts(examples: Sequence[Example]) -> list[object]:
    return [(each.problem.steps, each.problem.question, each.problem.choices, each.answer) for each in examples]


def _check_groups(settings: BenchSettings, dataset: Dataset) -> None:
    columns = {column_key(name): name for item in dataset.items for name in item.columns}
    for name in settings.by:
        if column_key(name) not in (*columns, *_ALWAYS_GROUPED):
            known = ", ".join([*columns.values(), *_ALWAYS_GROUPED])
            raise InputError(f"There is no column {quoted(name)} to group by. Use one of: {known}.")
