"""An RSA run from its files to its report."""

import hashlib
from pathlib import Path
from typing import Any

from doxa.analysis.projection.instructions import read_instructions
from doxa.analysis.projection.sections import MODEL
from doxa.analysis.projection.settings import RsaSettings
from doxa.analysis.projection.study_files import load_study
from doxa.analysis.runs import open_run
from doxa.simulator.support.progress import Monitor, Notice


def run_rsa(settings: RsaSettings, out: Path | None, monitor: Monitor) -> dict[str, Any]:
    study, instructions = load_study(settings, monitor), read_instructions(settings.prompt, monitor)
    for note in study.notes:
        monitor.emit(Notice(note))
    rater = None
    if settings.asks_model:
        from doxa.analysis.projection.asking import Rater

        rater = Rater.of(settings, monitor)
    from doxa.analysis.projection.reporting import report

    content = ascii((study.prompts, study.trials, study.prior_counts, study.verbs, instructions))
    sources = {"data": {"sha256": hashlib.sha256(content.encode()).hexdigest()}} | (rater.records if rater else {})
    with open_run(out, "rsa", settings, sources) as run:
        if run.finished:
            return run.outcome()
        raters, account = dict(study.recorded), None
        if rater:
            raters[MODEL], account = rater.ask(study, instructions, settings.limit, run, monitor)
        return run.finish(report(study, raters, account, run, monitor))
