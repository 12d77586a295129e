"""An RSA run from its files to its report."""

import hashlib
from pathlib import Path
from typing import Any

from doxa.analysis.rsa.files import load_study, read_instructions
from doxa.analysis.rsa.settings import RsaSettings
from doxa.analysis.rsa.study import MODEL
from doxa.analysis.runs import open_run
from doxa.simulator.support.progress import Monitor, Notice, Progress


def run_rsa(settings: RsaSettings, out: Path | None, monitor: Monitor) -> dict[str, Any]:
    study, instructions = load_study(settings, monitor), read_instructions(settings.prompt, monitor)
    for note in study.notes:
        monitor.emit(Notice(note))
    # A broken file is reported before the seconds that these imports take, and --recorded needs no torch.
    rater = None
    if settings.asks_model:
        from doxa.analysis.rsa.ratings import Rater

        rater = Rater.of(settings, monitor)
    from doxa.analysis.rsa.report import write_report
    from doxa.analysis.rsa.summary import summarise

    content = ascii((study.prompts, study.trials, study.prior_counts, study.verbs, instructions))
    sources = {"data": {"sha256": hashlib.sha256(content.encode()).hexdigest()}} | (rater.records if rater else {})
    with open_run(out, "rsa", settings, sources) as run:
        if run.finished:
            return run.outcome()
        raters, replies = dict(study.recorded), None
        if rater:
            raters[MODEL], replies = rater.ask(study, instructions, settings.limit, run, monitor)
        summary, predictors, tasks = summarise(study, raters, replies, monitor)
        monitor.emit(Progress("Writing the report"))
        write_report(run, summary, study, predictors, tasks)
        return run.finish(summary)
