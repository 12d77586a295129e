"""Files that the user asks for by name. The ending gives the format, and no file is ever overwritten."""

from collections.abc import Callable, Collection, Mapping, Sequence
from pathlib import Path

from doxa.agent.chat.exports import answers_to_markdown
from doxa.agent.records import AnswerRecord
from doxa.simulator.support.controls import printable
from doxa.simulator.support.errors import InputError
from doxa.simulator.support.files import write_atomically

Writer = Callable[[Path], None]
TRACE_ENDINGS = (".png", ".svg", ".md")


def new_file(name: str | Path, endings: Collection[str]) -> Path:
    path = Path(name).expanduser().resolve()
    if path.suffix.lower() not in endings:
        raise InputError(f"End the name with {' or '.join(endings)}.")
    if path.exists():
        raise InputError(f"{path} exists already. Choose another name.")
    if not path.parent.is_dir():
        raise InputError(f"There is no folder {path.parent}. Make it, or choose another.")
    return path


def export(name: str | Path, formats: Mapping[str, Writer]) -> Path:
    path = new_file(name, formats)
    formats[path.suffix.lower()](path)
    return path


def as_text(make: Callable[[], str]) -> Writer:
    return lambda path: write_atomically(path, printable(make()).encode())


def trace_formats(records: Sequence[AnswerRecord]) -> dict[str, Writer]:
    def draw(path: Path) -> None:
        from doxa.analysis.report.slides import draw_traces

        draw_traces(records, path)

    return dict.fromkeys(TRACE_ENDINGS, draw) | {".md": as_text(lambda: answers_to_markdown(records))}
