"""The records of CSV, TSV and their like."""

import csv
import io
import re
from collections.abc import Iterator, Sequence
from typing import Any

from doxa.simulator.support.errors import InputError

SEPARATORS = ",;\t|"
_LONGEST_CELL = 2**30


def split_line(line: str, separator: str) -> list[str]:
    csv.field_size_limit(max(csv.field_size_limit(), _LONGEST_CELL))
    return next(csv.reader([line], delimiter=separator, skipinitialspace=True), [])


def records(lines: Sequence[str], header: int, separator: str, name: str) -> list[tuple[int, list[str]]]:
    """From the header on, each with the number of its first line."""

    def read(quoting: Any) -> Iterator[tuple[int, list[str]]]:
        body = io.StringIO("\n".join(line.rstrip(" ") for line in lines[header:]))
        reader = csv.reader(body, delimiter=separator, quoting=quoting, skipinitialspace=True, strict=True)
        line = header + 1
        try:
            for cells in reader:
                yield line, cells
                line = header + reader.line_num + 1
        except csv.Error:
            remedy = "Close the cell's quotes, and double each quote inside it."
            raise InputError(f"Line {line} of {name}: A quote is out of place. {remedy}") from None

    try:
        rows = list(read(csv.QUOTE_MINIMAL))
    except InputError:
        # Many programs write TSV with no quoting, so a cell may begin with a character's speech.
        rows = list(read(csv.QUOTE_NONE))
        if separator != "\t" or len({len(cells) for _, cells in rows if any(cells)}) > 1:
            raise
    return _without_row_names(rows) if re.match(r'"\d+"', "".join(lines[header + 1 : header + 2])) else rows


def _without_row_names(rows: list[tuple[int, list[str]]]) -> list[tuple[int, list[str]]]:
    """R's `write.table` numbers the rows, in quotes, in a column that has no place in the header."""
    (_, header), body = rows[0], [cells for _, cells in rows[1:] if cells]
    named = all(len(cells) == len(header) + 1 and cells[0].isdecimal() for cells in body)
    if not named:
        return rows
    return [rows[0], *((line, cells[1:]) for line, cells in rows[1:])]
