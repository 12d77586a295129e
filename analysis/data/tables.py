"""A user's table and the values in it. It may be CSV, TSV, JSON, JSON Lines or xlsx: the content tells which."""

import ast
import csv
import io
import json
import math
import re
from collections.abc import Collection, Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager, suppress
from datetime import datetime, time
from itertools import islice
from pathlib import Path
from typing import Any, NamedTuple
from unicodedata import normalize

from doxa.simulator.support.errors import InputError, quoted
from doxa.simulator.support.files import decode, read_bytes
from doxa.simulator.support.progress import Monitor, Notice

_SEPARATORS = ",;\t|"
_TITLE_ROWS = 50
_LONGEST_CELL = 2**30
_BETWEEN_OBJECTS = re.compile(r"(?:[\s,\[\]\ufeff]|(?:```|//|#).*)*")
_FENCE = re.compile(r"(?m)\A\s*```\w*$|^```\s*\Z")

_Line = Sequence[Any]
Cells = Mapping[str, Any]
"""By `column_key`."""

ABSENT = ("na", "n/a", "#n/a", "nan", "null", "-")
_ONE_CHOICE = re.compile(r"(?:choice|option)_?(?:\d{1,2}|[a-z])(?<!s)")
_LETTER = re.compile(r"\(?([A-Za-z])[.)]?")


class TableRow(NamedTuple):
    where: str
    """Such as "Line 3 of questions.csv"."""
    cells: dict[str, Any]
    """By the header's own spelling."""


def column_key(name: object) -> str:
    """Headers are the same whatever their case, spacing and punctuation."""
    return "_".join(re.findall(r"[^\W_]+", normalize("NFKC", str(name)).casefold()))


def read_table(path: Path, required: Collection[str], monitor: Monitor) -> Iterator[TableRow]:
    """The header is the first row that has the `required` columns."""
    data = read_bytes(path)
    if data.startswith(b"PK\3\4"):
        return _workbook_rows(data, path, required, monitor)
    if data.startswith(b"\xd0\xcf\x11\xe0"):
        raise InputError(f"{path} is an old or encrypted Excel file. Save it as xlsx without a password, or as CSV.")
    text = decode(data, str(path)).replace("\r\r\n", "\n").replace("\r\n", "\n").replace("\r", "\n")
    gap = _BETWEEN_OBJECTS.match(text)
    if (gap and text.startswith("{", gap.end())) or (path.suffix.lower() in (".json", ".jsonl") and text.strip()):
        return _json_rows(text, path, required)
    return _delimited_rows(_FENCE.sub("", text), path, required)


@contextmanager
def cells_of(row: TableRow) -> Iterator[Cells]:
    """A fault that is found meanwhile is reported with the row's place."""
    try:
        yield {column_key(name): value for name, value in row.cells.items()}
    except InputError as error:
        raise InputError(f"{row.where}: {error}") from None


def text(cells: Cells, column: str) -> str | None:
    value = cells.get(column)
    if column == "story" and isinstance(value, list) and all(isinstance(line, str) for line in value):
        return "\n".join(value)
    if isinstance(value, list | dict):
        raise InputError(f'"{column}" is a list or an object. Write it as text.')
    found: str | None = plain(value)
    return found


def needed(cells: Cells, column: str) -> str:
    if found := text(cells, column):
        return found
    raise InputError(f"There is no {column}. Fill it in, or delete the row.")


def sentence(cells: Cells, column: str) -> str:
    """For a model, to which a no-break space or a line break is another token."""
    return " ".join(needed(cells, column).split())


def number(cells: Cells, column: str) -> float | None:
    """With a decimal point or a decimal comma."""
    if (written := text(cells, column)) is None or written.casefold() in ABSENT:
        return None
    with suppress(ValueError):
        if math.isfinite(value := float(normalize("NFKC", written).replace(",", ".").replace("\u2212", "-"))):
            return value
    raise InputError(f'"{column}" cannot be {quoted(written)}. Give a number, or leave it empty.')


def texts(cells: Cells, column: str) -> tuple[str, ...]:
    values = cells.get(column)
    if not isinstance(values, list | dict):
        values = _listed(text(cells, column) or "")
    if not isinstance(values, list) or not all(isinstance(value, str | int | float) for value in values):
        raise InputError(f'"{column}" is no list of texts. Write it like ["basket", "box"].')
    return tuple(filter(None, (str(plain(value) or "") for value in values)))


def choice_columns(cells: Cells) -> list[str]:
    return sorted(filter(_ONE_CHOICE.fullmatch, cells), key=lambda name: (len(name), name))


def choices(cells: Cells) -> tuple[str, ...]:
    """From one column of them all, or a column each."""
    if len(listed := texts(cells, "choices")) == 1:
        raise InputError(f'"choices" is no list of options: {quoted(listed[0])}. Separate them like basket | box.')
    return listed or tuple(filter(None, (text(cells, name) for name in choice_columns(cells))))


def lettered(answer: str, options: int) -> int | None:
    """The place of the option that an answer such as "B" or "(b)" names."""
    place = ord(letter[1].lower()) - ord("a") if (letter := _LETTER.fullmatch(answer)) else options
    return place if place < options else None


def plain(value: Any) -> Any:
    """Text, so that a number is the same from a spreadsheet as from a CSV. Lists and objects stay as they are."""
    if isinstance(value, list | dict):
        return value
    if isinstance(value, float) and value.is_integer():
        value = int(value)
    return None if value is None or value != value else str(value).strip() or None


def _listed(cell: str) -> Any:
    """A list as JSON or Python writes it, or else texts between the strongest separator that is there."""
    if cell.startswith("[") and cell.endswith("]"):
        with suppress(ValueError, SyntaxError, TypeError, RecursionError, MemoryError):
            return ast.literal_eval(cell)
        cell = cell[1:-1]
    return cell.split(next((mark for mark in "|\n;" if mark in cell), ","))


def _json_rows(text: str, path: Path, required: Collection[str]) -> Iterator[TableRow]:
    """Indentation, an enclosing array or object, comments and code fences change nothing."""
    decoder, shape = json.JSONDecoder(strict=False), json.dumps(dict.fromkeys(required, "..."))
    end, counted, line = 0, 0, 1
    while (gap := _BETWEEN_OBJECTS.match(text, end)) and (start := gap.end()) < len(text):
        line, counted = line + text.count("\n", counted, start), start
        try:
            value, end = decoder.raw_decode(text, start)
        except (ValueError, RecursionError) as error:
            cause = f"Line {line} of {path} is not valid JSON: {getattr(error, 'msg', error)}"
            within = (
                f" (line {error.lineno})" if isinstance(error, json.JSONDecodeError) and error.lineno > line else ""
            )
            raise InputError(f"{cause}{within}. Each row should be like {shape}.") from None
        enclosed = _enclosed(value, required)
        for number, row in enumerate(enclosed or [value], 1):
            where = f"Item {number} of {path}" if enclosed else f"Line {line} of {path}"
            if not isinstance(row, dict):
                raise InputError(f"{where}: This is no JSON object. Each row should be like {shape}.")
            yield TableRow(where, row)


def _enclosed(value: Any, required: Collection[str]) -> list[Any]:
    """The rows of an object such as {"data": [...]}."""
    if not isinstance(value, dict) or any(column_key(name) in required for name in value):
        return []
    lists = [rows for rows in value.values() if isinstance(rows, list) and rows and isinstance(rows[0], dict)]
    return lists[0] if len(lists) == 1 else []


def _delimited_rows(text: str, path: Path, required: Collection[str]) -> Iterator[TableRow]:
    csv.field_size_limit(max(csv.field_size_limit(), _LONGEST_CELL))
    lines = text.split("\n")
    splits = [(at, mark, _split(line, mark)) for at, line in enumerate(lines[:_TITLE_ROWS]) for mark in _SEPARATORS]
    found = next(((at, mark) for at, mark, cells in splits if not _missing(cells, required)), None)
    if found is None:
        raise _no_header((cells for _, _, cells in splits), path, required)
    header, separator = found

    def records(quoting: Any) -> Iterator[tuple[int, _Line]]:
        body = io.StringIO("\n".join(line.rstrip(" ") for line in lines[header:]))
        reader = csv.reader(body, delimiter=separator, quoting=quoting, skipinitialspace=True, strict=True)
        line = header + 1
        try:
            for cells in reader:
                yield line, cells
                line = header + reader.line_num + 1
        except csv.Error:
            remedy = "Close the cell's quotes, and double each quote inside it."
            raise InputError(f"Line {line} of {path}: A quote is out of place. {remedy}") from None

    try:
        rows = list(records(csv.QUOTE_MINIMAL))
    except InputError:
        # Many programs write TSV with no quoting, so a cell may begin with a character's speech.
        rows = list(records(csv.QUOTE_NONE))
        if separator != "\t" or len({len(cells) for _, cells in rows if any(cells)}) > 1:
            raise
    return _under_header(rows, "Line", str(path))


def _workbook_rows(data: bytes, path: Path, required: Collection[str], monitor: Monitor) -> Iterator[TableRow]:
    import openpyxl  # Slow to import, and `--help` imports this module.

    try:
        sheets = openpyxl.load_workbook(io.BytesIO(data), data_only=True).worksheets
    except Exception:
        # A damaged archive fails in any of zipfile, the XML parser and openpyxl.
        raise InputError(f"{path} is no readable xlsx workbook. Save it again as xlsx or CSV.") from None
    tops = {sheet: list(islice(sheet.values, _TITLE_ROWS)) for sheet in sheets}
    headers = {
        s: at for s, top in tops.items() for at, row in reversed(list(enumerate(top))) if not _missing(row, required)
    }
    if not headers:
        raise _no_header((row for top in tops.values() for row in top), path, required)
    sheet = min(headers, key=lambda sheet: sheet.sheet_state != "visible")
    if len(headers) > 1:
        monitor.emit(Notice(f"Several sheets of {path} have these columns. Only {quoted(sheet.title)} is read."))
    rows = [[_shown(cell) for cell in row] for row in sheet.iter_rows(min_row=1, min_col=1)]
    # A story is often merged down beside its questions.
    for area in sheet.merged_cells.ranges:
        for row in rows[area.min_row : area.max_row] if area.min_row > headers[sheet] + 1 else ():
            row[area.min_col - 1] = rows[area.min_row - 1][area.min_col - 1]
    return _under_header(list(enumerate(rows, 1))[headers[sheet] :], "Row", str(path))


def _shown(cell: Any) -> Any:
    value = cell.value
    if isinstance(value, datetime) and value.time() == time():
        return value.date().isoformat()
    return value if value is None or isinstance(value, str | int | float) else str(value)


def _under_header(rows: Sequence[tuple[int, _Line]], unit: str, name: str) -> Iterator[TableRow]:
    header = [str(cell or "").strip() for cell in rows[0][1]]
    keys = [key for key in map(column_key, header) if key]
    if twice := next((key for key in keys if keys.count(key) > 1), None):
        raise InputError(f"{unit} {rows[0][0]} of {name}: There are two columns called {twice}. Rename one.")
    for number, cells in rows[1:]:
        where, filled = f"{unit} {number} of {name}", [str(cell).strip() for cell in cells if cell is not None]
        # Joined files repeat the header, and a Markdown table rules it off.
        if not any(re.search(r"[^\s:-]", cell) for cell in filled) or [column_key(c) for c in filled if c] == keys:
            continue
        if any(str(cell or "").strip() for cell in cells[len(header) :]):
            raise InputError(f"{where}: It has more cells than the header. Put quotes around a cell with a separator.")
        yield TableRow(where, {title: cell for title, cell in zip(header, cells, strict=False) if title})


def _split(line: str, separator: str) -> list[str]:
    return next(csv.reader([line], delimiter=separator, skipinitialspace=True), [])


def _missing(cells: _Line, required: Collection[str]) -> list[str]:
    keys = set(map(column_key, cells))
    return [name for name in required if name not in keys]


def _no_header(rows: Iterable[_Line], path: Path, required: Collection[str]) -> InputError:
    nearest = min(rows, key=lambda cells: (len(_missing(cells, required)), -len(cells)), default=[])
    found = quoted(", ".join(str(cell) for cell in nearest if cell))
    missing = " or ".join(f'"{name}"' for name in _missing(nearest, required))
    return InputError(f"{path} has no column {missing}. The nearest thing to a header is {found}. Rename or add it.")
