"""A GELP run from its files to its report."""

from pathlib import Path
from typing import Any

from doxa.analysis.good_enough.pair_files import load_pairs
from doxa.analysis.good_enough.settings import GelpSettings
from doxa.analysis.runs import open_run
from doxa.simulator.support.progress import Monitor, Progress


def run_gelp(settings: GelpSettings, out: Path | None, monitor: Monitor) -> dict[str, Any]:
    pairs, sha256 = load_pairs(settings.items, settings.limit, monitor)
    # A broken file is reported before the seconds that these imports take, and --baselines needs no torch.
    from doxa.analysis.good_enough.reporting import report

    judge, records, answers = None, dict[str, Any](), None
    if settings.asks_model:
        from doxa.analysis.good_enough.judges import open_judge
        from doxa.analysis.good_enough.judging import judged

        judge, records = open_judge(settings, monitor)
    with open_run(out, "gelp", settings, records | {"data": {"sha256": sha256}}) as run:
        if run.finished:
            return run.outcome()
        if judge:
            answers = judged(judge, pairs, run, monitor)
        monitor.emit(Progress("Writing the report"))
        return run.finish(report(pairs, answers, not settings.items, run))
