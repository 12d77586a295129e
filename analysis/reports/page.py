"""One HTML page that needs no other file."""

import base64
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Any

from jinja2 import Environment, FileSystemLoader

from doxa.analysis.catalogue import command_of
from doxa.analysis.runs import Run
from doxa.analysis.sections import Section
from doxa.simulator.support.files import writing_atomically

REPORT, SHEET = "report.html", "items.csv"


def write_sections(run: Run, title: str, sections: Sequence[Section]) -> None:
    about = {"command": command_of(run), "manifest": run.manifest, "facts": {}}
    write_page(run.folder / REPORT, "sections.html", title=title, sections=sections, folder=run.folder, **about)


def write_page(path: Path, template: str, **values: Any) -> None:
    environment = Environment(loader=FileSystemLoader(Path(__file__).parent), autoescape=True, trim_blocks=True)
    environment.filters["inline"] = lambda png: f"data:image/png;base64,{base64.b64encode(png.read_bytes()).decode()}"
    pieces: Iterator[str] = environment.get_template(template).generate(**values)
    with writing_atomically(path) as file:
        file.writelines(piece.encode(errors="backslashreplace") for piece in pieces)
