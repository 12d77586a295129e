"""`doxa synth`: writes labelled stories, as rows that `doxa bench` can read."""

from pathlib import Path
from typing import Any

from doxa.analysis.runs import ITEMS, open_run
from doxa.analysis.settings import SynthSettings
from doxa.simulator.progress import Monitor, Progress
from doxa.simulator.writing.writer import check_writable, write_story


def run_synth(settings: SynthSettings, out: Path | None, monitor: Monitor) -> dict[str, Any]:
    check_writable(settings.convention)
    with open_run(out, "synth", settings, {}) as run:
        done = {row["id"] for row in run.rows()}
        for number in range(settings.stories):
            if number % 100 == 0:
                monitor.emit(Progress("Writing stories", number, settings.stories))
            if str(number) not in done:
                story = write_story(settings.seed, number, settings.split, settings.convention)
                run.append({"id": str(number)} | story.to_json())
        return run.finish({"n": settings.stories, "file": ITEMS})
