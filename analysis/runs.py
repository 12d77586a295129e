"""Run folders: `run.json` says what was run, and `items.jsonl` gains a row as each item finishes."""

import json
import os
import platform
import re
import secrets
from collections.abc import Callable, Generator, Iterable, Iterator, Mapping
from concurrent.futures import FIRST_COMPLETED, Future, ThreadPoolExecutor, wait
from contextlib import closing, contextmanager, suppress
from dataclasses import replace
from datetime import datetime
from functools import cached_property
from importlib.metadata import version
from itertools import islice
from pathlib import Path
from threading import Event
from typing import Any, BinaryIO, TypeVar

from filelock import FileLock, Timeout
from pydantic import BaseModel
from pydantic_core import to_json

from doxa.agent.models.mask_card import MASK
from doxa.simulator.support.errors import Cancelled, DoxaError, InputError, ServerError, explained, is_out_of_memory
from doxa.simulator.support.files import doxa_home, make_folder, read_record, run_path, runs_home, write_record
from doxa.simulator.support.options import INCIDENTAL, Options, flag
from doxa.simulator.support.progress import Monitor, Progress

FORMAT = 1
MANIFEST, ITEMS, _LOCK = "run.json", "items.jsonl", ".lock"
_LIBRARIES = ("doxa", "torch", "transformers", "langgraph")

Row = dict[str, Any]
T = TypeVar("T")


class Manifest(BaseModel):
    format: int = FORMAT
    analysis: str
    settings: dict[str, Any]
    started: str
    sources: dict[str, Any]
    """Model revisions and data checksums. A run is only resumed on the same ones."""
    libraries: dict[str, str]
    summary: dict[str, Any] | None = None
    """None until the run is finished."""
    items_bytes: int = 0
    """The size of the rows when it finished, by which their loss is seen."""


class Run:
    """A run folder, for reading."""

    def __init__(self, folder: Path) -> None:
        if not (folder / MANIFEST).is_file():
            raise InputError(f"{folder} is no run folder. `doxa runs list` shows the runs.")
        self.folder = folder
        self.manifest = read_record(folder / MANIFEST, Manifest, FORMAT)

    @property
    def has_lost_rows(self) -> bool:
        path = self.folder / ITEMS
        return (path.stat().st_size if path.exists() else 0) < self.manifest.items_bytes

    @property
    def finished(self) -> bool:
        return self.manifest.summary is not None and not self.has_lost_rows

    def check_rows(self) -> None:
        if self.has_lost_rows:
            raise DoxaError(
                f"{self.folder / ITEMS} has been cut short. Restore it from a copy, or work out the lost rows "
                f'again with `doxa runs resume "{self.folder}"`.'
            )

    def rows(self, start: int = 0) -> Iterator[Row]:
        """The finished rows from the `start`th on. A last line that a kill cut short does not count."""
        self.check_rows()
        if not (path := self.folder / ITEMS).exists():
            return
        with path.open("rb") as file:
            for number, line in islice(enumerate(file, 1), start, None):
                if not line.endswith(b"\n"):
                    return
                if (row := _row(line)) is None:
                    raise DoxaError(f"Line {number} of {path} is damaged. Delete that line, then resume.")
                yield row

    @property
    def subject(self) -> str:
        """The name of the data that it ran on or, failing that, of the model."""
        return Path(self.manifest.settings.get("data", "")).name or self.model

    @property
    def model(self) -> str:
        """Its short name, which is empty if none was asked."""
        name = re.split(r"[/\\]", self.manifest.sources.get("generator", {}).get("name", ""))[-1]
        return name + ", lesioned" * bool(self.manifest.settings.get("mask"))

    @property
    def headline(self) -> str:
        summary = self.manifest.summary
        if summary is None:
            return "unfinished"
        if "headline" in summary or summary.get("accuracy") is None:
            return str(summary.get("headline", "finished"))
        if (alone := summary.get("alone", {}).get("accuracy")) is not None:
            return f"{alone:.1%} alone, {summary['accuracy']:.1%} with search"
        return f"{summary['accuracy']:.1%} of {summary.get('graded', summary['n']):,}"

    def outcome(self) -> dict[str, Any]:
        return (self.manifest.summary or {}) | {"run": str(self.folder)}


class ActiveRun(Run):
    """A run folder that this process has locked."""

    def __init__(self, folder: Path, items: BinaryIO) -> None:
        super().__init__(folder)
        self._items = items

    def append(self, row: Row) -> None:
        self._items.write(json.dumps(row, ensure_ascii=False).encode(errors="backslashreplace") + b"\n")
        self._items.flush()

    def once(self, id: str, work: Callable[[], Row]) -> Row:
        """The row with this id, which is worked out only if it is not stored yet."""
        if id not in self.done:
            self.append(row := {"id": id} | work())
            self.done[id] = json.loads(json.dumps(row))
        return self.done[id]

    def in_batches(
        self, task: str, inputs: Mapping[str, T], work: Callable[[list[T]], list[Row]], size: int, monitor: Monitor
    ) -> list[Row]:
        """A row for each id, of which those that are not stored yet are worked out so many at a time."""
        due = [id for id in inputs if id not in self.done]
        for start in range(0, len(due), size):
            monitor.emit(Progress(task, len(inputs) - len(due) + start, len(inputs)))
            batch = due[start : start + size]
            for id, row in zip(batch, work([inputs[id] for id in batch]), strict=True):
                self.once(id, row.copy)
        return [self.done[id] for id in inputs]

    @cached_property
    def done(self) -> dict[str, Row]:
        return {row["id"]: row for row in self.rows()}

    def finish(self, summary: dict[str, Any]) -> dict[str, Any]:
        os.fsync(self._items.fileno())
        # As it will be read back, with null for what is no number.
        self.manifest.summary = json.loads(to_json(summary, inf_nan_mode="null"))
        self.manifest.items_bytes = os.fstat(self._items.fileno()).st_size
        _write_manifest(self.folder, self.manifest)
        return self.outcome()


class Workers:
    """Fill a run with several items at once, so that a server or a batch is kept full."""

    def __init__(self, monitor: Monitor) -> None:
        self._job = monitor
        self.monitor = replace(monitor.notices_only(), stop=Event())
        """For the work itself. It is stopped when the job is, or when any item fails."""

    def fill(self, run: ActiveRun, work: Callable[[T], Row], due: Iterable[T], width: int, progress: Progress) -> None:
        """Stores a row for each item that is due, `width` at a time. `progress` is how far the run is before them."""
        self._job.emit(progress)
        with closing(self._rows(work, due, width)) as rows:
            for done, row in enumerate(rows, progress.done + 1):
                run.append(row)
                # A cancel waits, so that the rows still to come are stored.
                with suppress(Cancelled):
                    self._job.emit(replace(progress, done=done))

    def _rows(self, work: Callable[[T], Row], items: Iterable[T], width: int) -> Generator[Row, None, None]:
        """Rows as they finish. Before a failure or a cancel is raised, all that did finish are given."""
        waiting = iter(items)
        running: list[Future[Row]] = []
        failure: BaseException | None = None
        with ThreadPoolExecutor(width, "items") as threads:
            try:
                while running := running + [threads.submit(work, i) for i in islice(waiting, width - len(running))]:
                    try:
                        done = wait(running, 0.05, FIRST_COMPLETED).done
                        self._job.check()
                    except (Cancelled, KeyboardInterrupt) as stopped:
                        failure = stopped
                        break
                    if failure := next(filter(None, (future.exception() for future in done)), None):
                        break
                    yield from (future.result() for future in running if future in done)
                    running = [future for future in running if future not in done]
            finally:
                if running:
                    self.monitor.stop.set()
        yield from (future.result() for future in running if not future.exception())
        if failure:
            raise failure


def find_run(name: str) -> Run:
    """By its folder, or by its name in the list."""
    return Run(run_path(Path(name)).resolve())


def stored_runs() -> list[Run | DoxaError]:
    """Newest first. A run that cannot be opened is listed as the reason why."""
    runs: list[Run] = []
    broken: list[DoxaError] = []
    for manifest in runs_home().glob(f"*/{MANIFEST}"):
        try:
            runs.append(Run(manifest.parent))
        except DoxaError as error:
            broken.append(error)
    return [*sorted(runs, key=lambda run: run.manifest.started, reverse=True), *broken]


def newest_mask() -> Path | None:
    return max(runs_home().glob(f"*/{MASK}"), key=lambda path: path.stat().st_mtime, default=None)


def check_destination(out: Path | None, analysis: str, settings: Options) -> Run | None:
    """The run to resume in `out`, if there is one. Anything else in the way is refused."""
    if out is None or not out.exists():
        return None
    if not (out / MANIFEST).exists():
        if not out.is_dir() or any(not entry.name.startswith(".") for entry in out.iterdir()):
            raise InputError(f"{out} exists and is no run folder. Give --out a new or empty folder.")
        return None
    run = Run(out)
    if run.manifest.analysis != analysis:
        raise InputError(f"{out} holds a {run.manifest.analysis} run. Give --out a new folder.")
    before = type(settings).checked(run.manifest.settings, str(out / MANIFEST))
    for name, value in settings:
        incidental = type(settings).model_fields[name].json_schema_extra == INCIDENTAL
        if (earlier := getattr(before, name)) != value and not incidental:
            raise InputError(
                f"{out} was run with {flag(name)} {earlier}. Use the same settings, or a new --out folder."
            )
    return run


@contextmanager
def open_run(out: Path | None, analysis: str, settings: Options, sources: dict[str, Any]) -> Iterator[ActiveRun]:
    """Start a run, or resume the one in `out`."""
    folder = (out or runs_home() / f"{analysis.replace(' ', '-')}-{_stamp()}").resolve()
    check_destination(folder, analysis, settings)
    make_folder(folder)
    try:
        lock = FileLock(folder / _LOCK).acquire(blocking=False)
    except Timeout:
        raise InputError(f"{folder} is in use by another run. Wait for it, or give --out a new folder.") from None
    with lock:
        if earlier := check_destination(folder, analysis, settings):
            _reopen(earlier, sources)
        else:
            _write_manifest(folder, _new_manifest(analysis, settings, sources))
        resume = f'Nothing finished is lost: go on with `doxa runs resume "{folder}"`.'
        try:
            with (folder / ITEMS).open("a+b") as items:
                _drop_torn_line(items)
                yield ActiveRun(folder, items)
        except (KeyboardInterrupt, Cancelled):
            raise Cancelled(resume) from None
        except ServerError as error:
            raise ServerError(f"{error} {resume}") from None
        except (OSError, MemoryError, RuntimeError) as error:
            if isinstance(error, OSError):
                error.filename = error.filename or folder
            elif not is_out_of_memory(error):
                raise
            raise DoxaError(f"{explained(error)} {resume}") from None


def _reopen(run: Run, sources: dict[str, Any]) -> None:
    for name in sources | run.manifest.sources:
        if run.manifest.sources.get(name) != sources.get(name):
            raise InputError(f"The {name} has changed since {run.folder} was started. Give --out a new folder.")
    if run.has_lost_rows:
        _write_manifest(run.folder, run.manifest.model_copy(update={"summary": None, "items_bytes": 0}))


def _new_manifest(analysis: str, settings: Options, sources: dict[str, Any]) -> Manifest:
    return Manifest(
        analysis=analysis,
        settings=settings.model_dump(mode="json"),
        started=datetime.now().astimezone().isoformat(timespec="milliseconds"),
        sources=sources,
        libraries={name: version(name) for name in _LIBRARIES} | {"python": platform.python_version()},
    )


def new_folder(out: Path | None, kind: str) -> Path:
    """For results that are no run, and so cannot be resumed."""
    folder = (out or doxa_home() / kind / _stamp()).resolve()
    if folder.exists() and (not folder.is_dir() or any(folder.iterdir())):
        raise InputError(f"{out} exists already. Give --out a new or empty folder.")
    make_folder(folder)
    return folder


def _row(line: bytes) -> Row | None:
    try:
        row = json.loads(line)
    except ValueError:
        return None
    return row if isinstance(row, dict) and "id" in row else None


def _stamp() -> str:
    return f"{datetime.now():%Y%m%d-%H%M%S}-{secrets.token_hex(2)}"


def _drop_torn_line(items: BinaryIO) -> None:
    items.seek(0)
    items.truncate(sum(len(line) for line in items if line.endswith(b"\n")))


def _write_manifest(folder: Path, manifest: Manifest) -> None:
    write_record(folder / MANIFEST, manifest)
