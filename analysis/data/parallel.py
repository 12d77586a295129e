"""A row that holds a story's questions in one list, and their options and answers in others, as RACE does."""

import re
from collections.abc import Iterable, Iterator
from typing import Any

from doxa.analysis.data.cells import at_row, filled
from doxa.analysis.data.literals import unflattened
from doxa.analysis.data.tables import Header, TableRow, column_key
from doxa.simulator.support.errors import InputError, quoted

_OPTIONS = re.compile(r"choices|options|candidates|endings")


def one_per_question(rows: Iterable[TableRow], header: Header) -> Iterator[TableRow]:
    for row in rows:
        cells = {column_key(name): cell for name, cell in row.cells.items()}
        questions = None if "question" in cells else unflattened(cells.get("questions"))
        if not (isinstance(questions, list) and questions and all(isinstance(each, str) for each in questions)):
            yield row
            continue
        for at in range(len(questions)):
            with at_row(row.where):
                own = {name: _part(name, cell, at, len(questions), header) for name, cell in row.cells.items()}
            yield TableRow(f"{row.where}, question {at + 1}", own)


def _part(name: str, cell: Any, at: int, count: int, header: Header) -> Any:
    key, value = column_key(name), unflattened(cell)
    if isinstance(value, dict):
        return {inner: _part(f"{name}.{inner}", each, at, count, header) for inner, each in value.items()}
    if not isinstance(value, list):
        return f"{filled(cell)}-{at + 1}" if key == "id" and filled(cell) else cell
    # A story's lines, or options that all its questions share, may be as many by chance.
    shared = _OPTIONS.search(key) and not all(isinstance(unflattened(each), list | dict) for each in value)
    if shared or key in header.other_names["story"]:
        return cell
    if len(value) == count:
        return value[at]
    if count > 1 and (_OPTIONS.search(key) or key in header.other_names["answer"]):
        raise InputError(f"There are {count} questions, but {quoted(name)} lists {len(value)}. Give one for each.")
    return cell
