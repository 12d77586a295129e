"""`doxa sparsity`. Bad files are refused here, before the seconds that torch takes to import for `pipeline`."""

from pathlib import Path
from typing import Any

from doxa.analysis.sparsity.settings import SparsitySettings
from doxa.analysis.sparsity.texts import gather_texts
from doxa.simulator.support.progress import Monitor, Notice


def run_sparsity(settings: SparsitySettings, out: Path | None, monitor: Monitor) -> dict[str, Any]:
    texts = gather_texts(settings, monitor)
    for departure in settings.departures() if settings.preset == "paper" else ():
        monitor.emit(Notice(departure))
    from doxa.analysis.sparsity.pipeline import analyse

    return analyse(settings, texts, out, monitor)
