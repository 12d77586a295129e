"""A user's table, as rows under a header. The content tells whether it is CSV, TSV, JSON, Parquet or xlsx."""

import json
import re
from collections.abc import Collection, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from functools import lru_cache
from itertools import islice
from pathlib import Path
from typing import Any, NamedTuple, TypeVar
from unicodedata import normalize

from doxa.analysis.data.delimited import SEPARATORS, records, split_line
from doxa.analysis.data.objects import json_rows, opens_with_object
from doxa.analysis.data.parquet import parquet_rows
from doxa.analysis.data.workbooks import sheet_rows, sheets_of
from doxa.simulator.support.errors import InputError, quoted
from doxa.simulator.support.files import decode, read_bytes
from doxa.simulator.support.progress import Monitor, Notice

_TITLE_ROWS = 50
_FENCE = re.compile(r"(?m)\A\s*```\w*$|^```\s*\Z")

_Line = Sequence[Any]
_Place = TypeVar("_Place")


class TableRow(NamedTuple):
    where: str
    """Such as "Line 3 of questions.csv"."""
    cells: dict[str, Any]
    """By the header's own spelling."""


@lru_cache(maxsize=1024)
def _key(name: str) -> str:
    return "_".join(re.findall(r"[^\W_]+", normalize("NFKC", name).casefold()))


def column_key(name: object) -> str:
    """Headers are the same whatever their case, spacing and punctuation."""
    return _key(str(name))


@dataclass(frozen=True, slots=True)
class Header:
    """What a table's header is known by."""

    required: Collection[str]
    other_names: Mapping[str, Collection[str]] = field(default_factory=dict)
    remedy: str = "Rename or add it."
    """`{}` stands for the missing column."""

    def missing(self, cells: Iterable[Any]) -> list[str]:
        keys = set(map(column_key, cells))
        return [name for name in self.required if keys.isdisjoint([name, *self.other_names.get(name, ())])]

    def fit(self, row: Mapping[str, Any]) -> int:
        """How many of the columns an object has, perhaps one level down. A name that may be either counts once."""
        names = {*row, *(name for cell in row.values() if isinstance(cell, dict) for name in cell)}
        known = sum(len(self.missing([name])) < len(self.required) for name in names)
        return min(known, len(self.required) - len(self.missing(names)))

    def among(self, lines: Mapping[_Place, _Line]) -> list[_Place]:
        """The lines that may be the header, in order. One with the usual names beats a title that says "Text"."""
        known = {name for names in self.other_names.values() for name in names}

        def rank(place: _Place) -> tuple[int, int]:
            keys = set(map(column_key, lines[place]))
            usual = len(keys.intersection(self.required))
            return -usual, 0 if usual == len(self.required) else -len(keys & known)

        return sorted((place for place, cells in lines.items() if not self.missing(cells)), key=rank)

    def not_found(self, lines: Iterable[_Line], path: Path) -> InputError:
        nearest = min(lines, key=lambda cells: (len(self.missing(cells)), -len(cells)), default=[])
        found, missing = quoted(", ".join(str(cell) for cell in nearest if cell)), self.missing(nearest)
        names, remedy = " or ".join(f'"{name}"' for name in missing), self.remedy.format(missing[0])
        return InputError(f"{path} has no column {names}. The nearest thing to a header is {found}. {remedy}")


def read_table(path: Path, required: Collection[str] | Header, monitor: Monitor) -> Iterator[TableRow]:
    """The header is the first row that has the `required` columns."""
    data, header = read_bytes(path), required if isinstance(required, Header) else Header(required)
    if data.startswith(b"PK\3\4"):
        return _workbook_rows(data, path, header, monitor)
    if data.startswith(b"PAR1\x15") or (data.startswith(b"PAR1") and data.endswith(b"PAR1")):
        return (TableRow(f"Row {at} of {path}", row) for at, row in enumerate(parquet_rows(data, str(path)), 1))
    if data.startswith(b"\xd0\xcf\x11\xe0"):
        raise InputError(f"{path} is an old or encrypted Excel file. Save it as xlsx without a password, or as CSV.")
    text = decode(data, str(path)).replace("\r\r\n", "\n").replace("\r\n", "\n").replace("\r", "\n")
    if opens_with_object(text) or (path.suffix.lower() in (".json", ".jsonl") and text.strip()):
        shape = json.dumps(dict.fromkeys(header.required, "..."))
        return (TableRow(*row) for row in json_rows(text, str(path), shape, header.fit))
    return _delimited_rows(_FENCE.sub("", text).split("\n"), path, header)


def _delimited_rows(lines: Sequence[str], path: Path, header: Header) -> Iterator[TableRow]:
    tops = {(at, mark): split_line(line, mark) for at, line in enumerate(lines[:_TITLE_ROWS]) for mark in SEPARATORS}
    if not (places := header.among(tops)):
        raise header.not_found(tops.values(), path)
    return _under_header(records(lines, *places[0], str(path)), "Line", str(path))


def _workbook_rows(data: bytes, path: Path, header: Header, monitor: Monitor) -> Iterator[TableRow]:
    sheets = sheets_of(data, str(path))
    tops = {(sheet, at): row for sheet in sheets for at, row in enumerate(islice(sheet.values, _TITLE_ROWS))}
    if not (places := header.among(tops)):
        raise header.not_found(tops.values(), path)
    sheet, at = places[0]
    if any(other is not sheet for other, _ in places):
        monitor.emit(Notice(f"Several sheets of {path} have these columns. Only {quoted(sheet.title)} is read."))
    return _under_header(sheet_rows(sheet, at), "Row", str(path))


def _under_header(rows: Sequence[tuple[int, _Line]], unit: str, name: str) -> Iterator[TableRow]:
    header = ["" if cell is None else str(cell).strip() for cell in rows[0][1]]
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
