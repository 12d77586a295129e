"""The front door. Bad files are refused before the seconds that torch takes to import."""

from pathlib import Path
from typing import Any

from doxa.analysis.lesions.settings import SparsitySettings
from doxa.analysis.lesions.texts import gather_texts
from doxa.simulator.support.progress import Monitor, Notice


def run_sparsity(settings: SparsitySettings, out: Path | None, monitor: Monitor) -> dict[str, Any]:
    texts = gather_texts(settings, monitor)
    for departure in settings.departures() if settings.preset == "paper" else ():
        monitor.emit(Notice(departure))
    from doxa.analysis.lesions.pipeline import analyse

    return analyse(settings, texts, out, monitor)
