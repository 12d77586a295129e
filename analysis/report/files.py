"""A report's files: an HTML page that needs no other file, and a CSV that is safe to open in a spreadsheet."""

import base64
import csv
import io
import json
import re
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from hashlib import sha256
from pathlib import Path
from typing import Any

from jinja2 import Environment, FileSystemLoader

from doxa.analysis.catalogue import command_of
from doxa.analysis.report.sections import Section
from doxa.analysis.runs import Run
from doxa.simulator.support.controls import printable
from doxa.simulator.support.files import writing_atomically

REPORT, SHEET = "report.html", "items.csv"

_FORMULA = re.compile(r"\s*[=+\-@＝＋－＠]|[\t\r]")
_NUMBER = re.compile(r"[+-]?\d+(?:[.,]\d+)?")


def write_sections(run: Run, title: str, sections: Sequence[Section]) -> None:
    about = {"command": command_of(run), "manifest": run.manifest, "facts": {}}
    write_page(run.folder / REPORT, "sections.html", title=title, sections=sections, folder=run.folder, **about)


def write_page(path: Path, template: str, **values: Any) -> None:
    folder = Path(__file__).parent
    environment = Environment(loader=FileSystemLoader(folder), autoescape=True, trim_blocks=True)
    script = (folder / "filters.js").read_text("utf-8")
    # By its checksum, so that no other script can run on the page.
    environment.globals |= {"script": script, "checksum": base64.b64encode(sha256(script.encode()).digest()).decode()}
    environment.filters["inline"] = lambda png: f"data:image/png;base64,{base64.b64encode(png.read_bytes()).decode()}"
    pieces: Iterator[str] = environment.get_template(template).generate(**values)
    with writing_atomically(path) as file:
        file.writelines(printable(piece).encode() for piece in pieces)


def write_csv(path: Path, rows: Callable[[], Iterable[Mapping[str, Any]]], marked: bool = True) -> None:
    """No cell is read as a formula. `rows` is gone through twice: once for the columns."""
    columns = list(dict.fromkeys(name for row in rows() for name in row))
    with writing_atomically(path) as file:
        # Excel takes a file for UTF-8 only if it has a byte-order mark, and R misreads the first name if it has.
        text = io.TextIOWrapper(file, "utf-8-sig" if marked else "utf-8", newline="")
        writer = csv.writer(text)
        writer.writerow(map(_cell, columns))
        writer.writerows([_cell(row.get(name)) for name in columns] for row in rows())
        text.detach()


def _cell(value: Any) -> Any:
    if isinstance(value, list | dict):
        value = json.dumps(value, ensure_ascii=False)
    if not isinstance(value, str):
        return value
    return "'" * bool(_FORMULA.match(value) and not _NUMBER.fullmatch(value)) + printable(value)
