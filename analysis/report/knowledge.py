"""The table of who knows what, as Markdown, a spreadsheet or a picture."""

import textwrap
from pathlib import Path

from doxa.agent.chat.exports import table_to_markdown
from doxa.analysis.report.export import Writer, as_text
from doxa.analysis.report.files import write_csv
from doxa.analysis.report.plots import new_plot
from doxa.simulator.belief.table import Table
from doxa.simulator.support.controls import printable
from doxa.simulator.support.errors import InputError

_FILLS = {"knows": "#d8efd3", "mistaken": "#f8d3cd", "unaware": "#ececec"}
_FACT_WIDTH, _CELL_WIDTH = 38, 14
_LINE, _CHARACTER = 0.24, 0.095
"""In inches."""


def table_formats(table: Table, step: int) -> dict[str, Writer]:
    if not table.main_rows(step):
        raise InputError("The story has no fact yet at this step. Go to a later one.")

    def sheet(path: Path) -> None:
        head, *rows = table.grid(step)
        write_csv(path, lambda: (dict(zip(head, row, strict=True)) for row in rows))

    pictures = dict.fromkeys((".png", ".svg"), lambda path: _draw(table, step, path))
    return {".md": as_text(lambda: table_to_markdown(table, step)), ".csv": sheet, **pictures}


def _draw(table: Table, step: int, path: Path) -> None:
    widths = [_FACT_WIDTH, *[_CELL_WIDTH] * len(table.people)]
    grid = table.grid(step)
    grid[0][0] = "Who knows what" + " (an estimate)" * table.is_estimate
    lines = [[textwrap.wrap(printable(cell), width) for cell, width in zip(row, widths, strict=True)] for row in grid]
    heights = [max(map(len, row)) + 0.7 for row in lines]
    fills: list[list[str | None]] = [[None] * len(widths)]
    fills += ([None, *(_FILLS[row.cell(who, step).state] for who in table.people)] for row in table.main_rows(step))
    whole = sum(widths) + 2 * len(widths)
    with new_plot(path, (_CHARACTER * whole + 0.2, _LINE * sum(heights) + 0.2), dpi=200) as (axes,):
        axes.set(xlim=(0, whole), ylim=(sum(heights), 0))
        axes.set_axis_off()
        for at, (row, colours) in enumerate(zip(lines, fills, strict=True)):
            top, weight = sum(heights[:at]), "normal" if at else "bold"
            for column, (cell, colour) in enumerate(zip(row, colours, strict=True)):
                left = sum(widths[:column]) + 2 * column
                if colour:
                    axes.bar(left, heights[at], widths[column] + 2, top, align="edge", color=colour, ec="white", lw=2)
                place = left + 1, top + heights[at] / 2
                axes.text(*place, "\n".join(cell), va="center", weight=weight, parse_math=False, in_layout=False)
