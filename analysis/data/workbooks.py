"""The sheets of an xlsx workbook."""

import io
from datetime import datetime, time
from typing import TYPE_CHECKING, Any

from doxa.simulator.support.errors import InputError

if TYPE_CHECKING:
    from openpyxl.worksheet.worksheet import Worksheet


def sheets_of(data: bytes, name: str) -> list["Worksheet"]:
    """The visible ones come first."""
    import openpyxl  # Slow to import, and `--help` imports this module.

    try:
        sheets = openpyxl.load_workbook(io.BytesIO(data), data_only=True).worksheets
    except Exception:
        # A damaged archive fails in any of zipfile, the XML parser and openpyxl.
        raise InputError(f"{name} is no readable xlsx workbook. Save it again as xlsx or CSV.") from None
    return sorted(sheets, key=lambda sheet: sheet.sheet_state != "visible")


def sheet_rows(sheet: "Worksheet", header: int) -> list[tuple[int, list[Any]]]:
    """From the header on, each with its number."""
    rows = [[_shown(cell.value) for cell in row] for row in sheet.iter_rows(min_row=1, min_col=1)]
    # A story is often merged down beside its questions.
    for area in sheet.merged_cells.ranges:
        for row in rows[area.min_row : area.max_row] if area.min_row > header + 1 else ():
            row[area.min_col - 1] = rows[area.min_row - 1][area.min_col - 1]
    return list(enumerate(rows, 1))[header:]


def _shown(value: Any) -> Any:
    if isinstance(value, datetime) and value.time() == time():
        return value.date().isoformat()
    return value if value is None or isinstance(value, str | int | float) else str(value)
