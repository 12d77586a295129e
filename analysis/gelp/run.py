"""A GELP run from its files to its report."""

from pathlib import Path
from typing import Any

from doxa.analysis.gelp.pairs import load_pairs
from doxa.analysis.gelp.report import write_report
from doxa.analysis.gelp.scores import summarise
from doxa.analysis.gelp.settings import GelpSettings
from doxa.analysis.runs import open_run
from doxa.simulator.support.progress import Monitor, Progress


def run_gelp(settings: GelpSettings, out: Path | None, monitor: Monitor) -> dict[str, Any]:
    pairs, sha256 = load_pairs(settings.items, settings.limit, monitor)
    judge, records = None, dict[str, Any]()
    if settings.asks_model:
        # A broken file is reported before the seconds that torch takes to import, and --baselines needs none of it.
        from doxa.analysis.gelp.judges import judge_pairs, open_judge

        judge, records = open_judge(settings, monitor)
    with open_run(out, "gelp", settings, records | {"data": {"sha256": sha256}}) as run:
        if run.finished:
            return run.outcome()
        answers = judge_pairs(judge, pairs, run, monitor) if judge else None
        monitor.emit(Progress("Writing the report"))
        summary = summarise(pairs, answers, published=not settings.items)
        write_report(run, summary, pairs, answers)
        return run.finish(summary)
