"""`doxa runs compare`: runs of one analysis side by side, as JSON, a CSV and a page."""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from pkgutil import resolve_name
from typing import Any

from doxa.analysis.catalogue import ANALYSES
from doxa.analysis.reports.page import REPORT, write_page
from doxa.analysis.reports.spreadsheet import write_csv
from doxa.analysis.runs import Run, new_folder
from doxa.analysis.sections import Section
from doxa.simulator.support.errors import InputError


@dataclass(frozen=True, slots=True)
class Comparison:
    found: dict[str, Any]
    sections: list[Section]
    """The first has a row for each run."""
    folder: Path

    def to_json(self) -> dict[str, Any]:
        return self.found | {"report": str(self.folder / REPORT)}


def compare(runs: Sequence[Run], out: Path | None = None) -> Comparison:
    if len(runs) < 2:
        raise InputError("There is nothing to compare one run with. Give two or more.")
    comparable = {name: analysis.changes for name, analysis in ANALYSES.items() if analysis.changes}
    for run in runs:
        if run.manifest.analysis != runs[0].manifest.analysis or run.manifest.analysis not in comparable:
            kinds = ", ".join(comparable)
            raise InputError(f"{run.folder} is a {run.manifest.analysis} run. Give runs of just one of: {kinds}.")
        if run.manifest.summary is None:
            raise InputError(f"{run.folder} is unfinished. `doxa runs resume` finishes it.")
    folder = new_folder(out, "comparisons")
    found, sections = resolve_name(comparable[runs[0].manifest.analysis])(runs, folder)
    header, *rows = sections[0].grid
    write_csv(folder / "runs.csv", lambda: (dict(zip(header, row, strict=True)) for row in rows))
    write_page(folder / REPORT, "sections.html", title="Runs compared", sections=sections, folder=folder)
    return Comparison(found, sections, folder)
