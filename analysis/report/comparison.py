"""`doxa runs compare`: runs of one analysis side by side, as JSON, a CSV and a page."""

from collections import defaultdict
from collections.abc import Callable, Hashable, Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from pkgutil import resolve_name
from typing import Any

from doxa.analysis.catalogue import ANALYSES
from doxa.analysis.report.files import REPORT, write_csv, write_page
from doxa.analysis.report.sections import Section
from doxa.analysis.runs import Row, Run, new_folder
from doxa.simulator.support.errors import InputError


@dataclass(frozen=True, slots=True)
class Pairing:
    """How two runs differ on the items that they share."""

    paired: dict[str, Any] | None = None
    changed: Sequence[Row] = ()
    sections: Sequence[Section] = ()
    notes: Sequence[str] = ()
    """For the table of runs."""


@dataclass(frozen=True, slots=True)
class Comparer:
    """What an analysis supplies, so that its runs can be compared."""

    figures: Callable[[Run], Row]
    table: Callable[[Sequence[Run], Sequence[Row], Path], Section]
    """From the runs and their figures. It may draw plots into the folder."""
    pair: Callable[[Run, Run], Pairing] = lambda first, second: Pairing()
    keys: tuple[str, ...] = ("runs", "paired", "changed")
    """Those that `--json` prints."""


@dataclass(frozen=True, slots=True)
class Comparison:
    found: dict[str, Any]
    sections: list[Section]
    """The first has a row for each run."""
    folder: Path

    def to_json(self) -> dict[str, Any]:
        return self.found | {"report": str(self.folder / REPORT)}


def compare(runs: Sequence[Run], out: Path | None = None) -> Comparison:
    """Every run gets a row of a table. Two runs are also paired, item by item."""
    comparer, folder = _comparer(runs), new_folder(out, "comparisons")
    figures = [{"run": str(run.folder), "model": run.model} | comparer.figures(run) for run in runs]
    pairing = comparer.pair(*runs) if len(runs) == 2 else Pairing()
    table = comparer.table(runs, figures, folder)
    sections = [replace(table, notes=[*pairing.notes, *table.notes], brief=True), *pairing.sections]
    header, *rows = table.grid
    write_csv(folder / "runs.csv", lambda: (dict(zip(header, row, strict=True)) for row in rows))
    write_page(folder / REPORT, "sections.html", title="Runs compared", sections=sections, folder=folder)
    found = {"runs": figures, "paired": pairing.paired, "changed": list(pairing.changed)}
    return Comparison({key: found[key] for key in comparer.keys}, sections, folder)


def shared_rows(
    first: Iterable[Row], second: Iterable[Row], identity: Callable[[Row], Hashable]
) -> Iterator[tuple[Row, Row]]:
    """The rows of one item in two runs, in the second's order. Only the first's rows are held in memory."""
    earlier: defaultdict[Hashable, list[Row]] = defaultdict(list)
    for row in first:
        earlier[identity(row)].append(row)
    for row in second:
        if alike := earlier.get(identity(row)):
            yield alike.pop(0), row


def changes_grid(changed: Sequence[Row], columns: Sequence[str]) -> list[list[str]]:
    return [list(columns), *([str(change[name] or "") for name in columns] for change in changed)]


def _comparer(runs: Sequence[Run]) -> Comparer:
    if len(runs) < 2:
        raise InputError("There is nothing to compare one run with. Give two or more.")
    comparable = {name: analysis.comparer for name, analysis in ANALYSES.items() if analysis.comparer}
    for run in runs:
        if run.manifest.analysis != runs[0].manifest.analysis or run.manifest.analysis not in comparable:
            kinds = ", ".join(comparable)
            raise InputError(f"{run.folder} is a {run.manifest.analysis} run. Give runs of just one of: {kinds}.")
        if run.manifest.summary is None:
            raise InputError(f"{run.folder} is unfinished. `doxa runs resume` finishes it.")
    comparer: Comparer = resolve_name(comparable[runs[0].manifest.analysis])
    return comparer
