"""`doxa doctor`: what is installed, cached and reachable. It downloads nothing, and loads no model."""

import platform
import shutil
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import partial
from importlib.metadata import PackageNotFoundError, version
from pathlib import Path
from tempfile import TemporaryFile
from typing import Literal

from doxa.agent.engines.backends import open_server
from doxa.agent.models.hub import check_hub, local_folder
from doxa.agent.settings import Settings, saved_defaults
from doxa.analysis.data.named import all_data
from doxa.analysis.runs import Run, stored_runs
from doxa.simulator.support.errors import DoxaError, explained
from doxa.simulator.support.files import data_home, doxa_home
from doxa.simulator.support.progress import Monitor, Progress
from doxa.verifier.checkpoint import SHIPPED, open_checkpoint

_LIBRARIES = ("torch", "transformers", "langgraph", "textual", "statsmodels", "openai")
_LITTLE_SPACE = 1e9

State = Literal["ok", "note", "fault"]
"""A note is something missing that Doxa can fetch, or do without."""
Finding = tuple[State, str]


@dataclass(frozen=True, slots=True)
class Check:
    name: str
    state: State
    detail: str


def examine(server: str | None, offline: bool, monitor: Monitor) -> Iterator[Check]:
    settings = Settings()

    def read_settings() -> Finding:
        nonlocal settings
        settings = Settings.checked(saved := saved_defaults())
        return "ok", ", ".join(f"{name} = {value}" for name, value in saved.items()) or "the defaults"

    monitor.emit(Progress("Checking"))
    yield Check("doxa", "ok", f"{version('doxa')}, on Python {platform.python_version()}, {platform.platform()}")
    for name, look in {"libraries": _libraries, "vLLM": _vllm, "device": _device, "home": _home}.items():
        yield _check(name, look)
    yield _check("settings", read_settings)
    yield _check("runs", _runs)
    settings = Settings.checked(settings.model_dump() | ({} if server is None else {"server": server}))

    models = [] if settings.server else [settings.model]
    yield _check("PBM", partial(_pbm, models))
    missing = [name for name in models if not local_folder(name)]
    for name in models:
        yield Check("model", *(("note", f"{name} is not cached") if name in missing else ("ok", f"{name} is here")))
    yield _check("data", _data)
    if offline:
        return
    if hosted := missing or [name for name in models if not Path(name).is_dir()]:
        yield _check(
            "model hub", partial(_answers, partial(check_hub, hosted[0])), failing="fault" if missing else "note"
        )
    if absent := [source for named in all_data().values() for source in named.sources if not source.present]:
        yield _check("data address", partial(_answers, absent[0].check_address), failing="note")
    if settings.server:
        yield _check("server", partial(_server, settings, monitor))


def _check(name: str, look: Callable[[], Finding], failing: State = "fault") -> Check:
    try:
        return Check(name, *look())
    except Exception as error:
        # A broken installation fails in ways of its own, and the other checks are still wanted.
        return Check(name, failing, str(explained(error)))


def _libraries() -> Finding:
    return "ok", ", ".join(f"{name} {version(name)}" for name in _LIBRARIES)


def _vllm() -> Finding:
    try:
        return "ok", version("vllm")
    except PackageNotFoundError:
        return "note", "not installed. Models run on transformers, or on a --server."


def _device() -> Finding:
    import torch

    from doxa.agent.models.devices import choose_device, idle_gpu_warning

    if warning := idle_gpu_warning():
        return "note", warning
    device = choose_device("auto")
    about = torch.cuda.get_device_name(device) if device.type == "cuda" else f"{torch.get_num_threads()} threads"
    return "ok", f"{device}, {about}"


def _home() -> Finding:
    home = doxa_home().absolute()
    existing = next(folder for folder in (home, *home.parents) if folder.exists())
    try:
        with TemporaryFile(dir=existing, buffering=0) as file:
            file.write(b"?")
    except OSError as error:
        raise DoxaError(f"Cannot write to {home}: {error.strerror}. Set DOXA_HOME to another folder.") from None
    free = shutil.disk_usage(existing).free
    return "note" if free < _LITTLE_SPACE else "ok", f"{home}, with {free / 1e9:,.1f} GB free"


def _runs() -> Finding:
    runs = stored_runs()
    if broken := [run for run in runs if isinstance(run, DoxaError)]:
        return "note", f"{len(broken):,} of {len(runs):,} cannot be opened. {broken[0]}"
    unfinished = sum(isinstance(run, Run) and not run.finished for run in runs)
    return "ok", f"{len(runs):,}, of which {unfinished:,} unfinished"


def _pbm(models: list[str]) -> Finding:
    """Adds its encoders to the models that are needed."""
    checkpoint = open_checkpoint(SHIPPED)
    models += checkpoint.card.encoders
    return "ok", f"the shipped weights, {checkpoint.sha256[:12]}"


def _data() -> Finding:
    missing = [name for name, named in all_data().items() if not all(source.present for source in named.sources)]
    if missing:
        return "note", f"not in {data_home()}: {', '.join(missing)}. Each is fetched when it is first needed."
    return "ok", f"every set is in {data_home()}"


def _answers(check: Callable[[], None]) -> Finding:
    check()
    return "ok", "reachable"


def _server(settings: Settings, monitor: Monitor) -> Finding:
    server = open_server(settings.model_copy(update={"generator": "guided"}), monitor)
    assert server
    return "ok", "{server} serves {name}".format(**server.record())
