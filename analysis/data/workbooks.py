"""The sheets of an xlsx workbook."""

import io
import re
from datetime import datetime, time, timedelta
from decimal import ROUND_HALF_UP, Decimal
from typing import TYPE_CHECKING, Any

from doxa.simulator.support.errors import InputError

if TYPE_CHECKING:
    from openpyxl.worksheet.worksheet import Worksheet

_LITERAL = re.compile(r'"[^"]*"|\\.|\[(?![hms]+\])[^\]]*\]')
_CLOCK = re.compile(r"\[?(?:h+\]?:m+(?::s+)?|m+\]?:s+)")


class Percentage(float):
    """A number wherever one is wanted. As an answer or an option, it is the text that its cell shows."""

    shown: str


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
    rows = [[_shown(cell.value, cell.number_format) for cell in row] for row in sheet.iter_rows(min_row=1, min_col=1)]
    # A story is often merged down beside its questions.
    for area in sheet.merged_cells.ranges:
        for row in rows[area.min_row : area.max_row] if area.min_row > header + 1 else ():
            row[area.min_col - 1] = rows[area.min_row - 1][area.min_col - 1]
    return list(enumerate(rows, 1))[header:]


def _shown(value: Any, number_format: str) -> Any:
    form = _LITERAL.sub("", number_format).split(";")[0].casefold()
    if isinstance(value, datetime):
        day = value.date().isoformat()
        return day if value.time() == time() else f"{day} {_clock(value.time(), form)}"
    if isinstance(value, time | timedelta):
        return _clock(value, form)
    if type(value) in (int, float) and "%" in form:
        places = Decimal(10) ** -form.partition(".")[2].count("0")
        share = Percentage(value)
        share.shown = f"{(Decimal(str(value)) * 100).quantize(places, ROUND_HALF_UP)}%"
        return share
    return value if value is None or isinstance(value, str | int | float) else str(value)


def _clock(value: time | timedelta, form: str) -> str:
    if not (clock := _CLOCK.search(form)):
        return str(value)
    if isinstance(value, time):
        value = timedelta(hours=value.hour, minutes=value.minute, seconds=value.second)
    seconds = round(value.total_seconds())
    hours, half = seconds // 3600, ""
    if "am/pm" in form:
        hours, half = (hours - 1) % 12 + 1, " PM" if hours % 24 >= 12 else " AM"
    parts = {"h": hours, "m": seconds // 60 % 60 if "h" in clock[0] else seconds // 60, "s": seconds % 60}
    return ":".join(str(parts[unit[0]]).zfill(len(unit)) for unit in re.findall(r"\w+", clock[0])) + half
