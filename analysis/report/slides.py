"""Answers with their traces, as a picture to put on a slide."""

import textwrap
from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path
from typing import Any, NamedTuple

from doxa.agent.records import AnswerRecord
from doxa.analysis.report.plots import new_plot
from doxa.simulator.belief.explanation import BeliefGrid
from doxa.simulator.support.errors import InputError
from doxa.simulator.support.limits import refuse_over
from doxa.verifier.protocol import wrong_steps

_MOST_LINES = 300
_LINE, _CHARACTER, _GAP = 0.27, 0.102, 0.3
"""In inches."""
_STORY_WIDTH, _CELL_WIDTH, _BREATH = 64, 22, 0.5


class _Row(NamedTuple):
    cells: list[list[str]]
    """Each is wrapped into lines. A row of one cell spans the table."""
    style: dict[str, Any]
    changed: bool = False

    @property
    def height(self) -> float:
        return max(1, *map(len, self.cells)) + _BREATH


def draw_traces(records: Sequence[AnswerRecord], path: Path) -> None:
    """The step at which a belief changes is shaded."""
    rows = [row for record in records for row in _rows(record)]
    lines = sum(row.height for row in rows)
    refuse_over(_MOST_LINES, round(lines), "The picture would have {} lines", "Export it as .md instead.")
    lefts = [0.1]
    for column in range(max(len(row.cells) for row in rows)):
        cells = (row.cells[column] for row in rows if len(row.cells) > max(1, column))
        lefts.append(lefts[-1] + _CHARACTER * max(len(line) for cell in cells for line in cell or [""]) + _GAP)
    width = max(lefts[-1], *(_CHARACTER * 1.15 * len(line) for row in rows for line in row.cells[0]))
    with new_plot(path, (width + 0.2, _LINE * lines + 0.2), dpi=200) as (axes,):
        axes.set(xlim=(0, width), ylim=(lines, 0))
        axes.set_axis_off()
        top = 0.0
        for row in rows:
            if row.changed:
                axes.axhspan(top, top + row.height, color="#fff3c9", linewidth=0)
            for left, cell in zip(lefts, row.cells, strict=False):
                for at, line in enumerate(cell):
                    place = left, top + at + (1 + _BREATH) / 2
                    axes.text(*place, line, size=13, va="center", parse_math=False, in_layout=False, **row.style)
            top += row.height
            if len(row.cells) > 1:
                axes.axhline(top, color="0.85", linewidth=0.8)


def _rows(record: AnswerRecord) -> list[_Row]:
    def spanning(text: str, **style: Any) -> _Row:
        return _Row([_wrapped(text, _STORY_WIDTH + _CELL_WIDTH)], style)

    columns = _columns(record)
    beliefs = [step.belief for step in record.steps]
    rows = [spanning(record.question, weight="bold"), _Row([[""], [""], *([c] for c in columns)], {"color": "0.4"})]
    for at, step in enumerate(record.steps):
        cells = (_wrapped(column[at] or "–", _CELL_WIDTH) for column in columns.values())
        changed = step.belief != (beliefs[at - 1] if at else None)
        rows.append(_Row([[str(at + 1)], _wrapped(step.text, _STORY_WIDTH), *cells], {}, changed))
    rows.append(spanning(f"Answer: {record.answer} ({record.status})", weight="bold"))
    notes = record.lesion and f"From a lesioned model: {record.lesion}.", record.reason
    return [*rows, *(spanning(note, color="0.4") for note in notes if note)]


def _columns(record: AnswerRecord) -> dict[str, Sequence[str | None]]:
    result = record.result()
    columns: dict[str, Sequence[str | None]] = {"belief": [step.belief for step in result.steps]}
    if result.simulated and wrong_steps(result.steps, result.simulated):
        columns["simulator"] = result.simulated
    with suppress(InputError):
        reading = record.reference()
        columns["really (estimate)" if reading.is_estimate else "really"] = BeliefGrid(reading).history(())
    if result.steps[-1].score is not None:
        columns["score"] = [f"{step.score or 0:.2f}" for step in result.steps]
    return columns


def _wrapped(text: str, width: int) -> list[str]:
    return textwrap.wrap("".join(each if each.isprintable() else " " for each in text), width)
