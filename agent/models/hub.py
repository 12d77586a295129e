"""Finds a model's files: in a folder, in the cache, or on the Hugging Face hub."""

import io
from contextlib import suppress
from pathlib import Path
from threading import RLock
from typing import Any

from huggingface_hub import (
    errors,
    get_hf_file_metadata,
    hf_hub_download,
    hf_hub_url,
    list_repo_files,
    snapshot_download,
)
from huggingface_hub.utils import filter_repo_objects  # type: ignore[attr-defined]
from tqdm import tqdm

from doxa.simulator.support.errors import Cancelled, DoxaError, InputError, quoted
from doxa.simulator.support.progress import Monitor, Progress

_FILES: dict[str, Any] = {
    "allow_patterns": ["*.json", "*.safetensors", "*.txt", "*.model", "*.jinja"],
    "ignore_patterns": ["*/*", "consolidated*"],
}
_PATIENCE = 5
_UNKNOWN = "There is no model {}. Check the id on huggingface.co, give a folder, or set HF_TOKEN if it is private."

# Its own lock starts a process where those are spawned, as on macOS, which fails inside the app.
tqdm.set_lock(RLock())


def model_folder(name: str, monitor: Monitor) -> Path:
    """A cached model is used as it is, so that a second start needs no network."""
    if folder := local_folder(name):
        return folder
    try:
        monitor.emit(Progress(f"Downloading {name}"))
        folder = _download(name, _reporter(name, monitor))
    except Cancelled:
        raise
    except Exception as error:
        # The hub client's transport errors come from whichever HTTP library it uses, and share no base.
        raise _explained(name, error) from error
    if not _is_whole(folder):
        raise InputError(f"{name} has no complete safetensors weights. Check the connection, or choose another model.")
    return folder


def local_folder(name: str) -> Path | None:
    """The model's own folder, or its whole copy in the cache."""
    with suppress(OSError, RuntimeError, errors.HFValidationError):
        if (folder := Path(name).expanduser()).is_dir():
            return folder
        if _is_whole(folder := Path(str(snapshot_download(name, local_files_only=True, **_FILES)))):
            return folder
    return None


def check_hub(name: str) -> None:
    """Raises what a download of this model would."""
    try:
        get_hf_file_metadata(hf_hub_url(name, "config.json"), timeout=_PATIENCE)
    except Exception as error:
        raise _explained(name, error) from error


def revision(folder: Path) -> str | None:
    """The hub commit of a cached model."""
    return folder.name if folder.parent.name == "snapshots" else None


def _download(name: str, reporter: type[Any]) -> Path:
    try:
        return Path(str(snapshot_download(name, tqdm_class=reporter, **_FILES)))
    except errors.LocalEntryNotFoundError as error:
        if _status(error) != 404:
            raise
    # Some mirrors list a model's files by branch, but not by commit. A copy counts as whole once it has its config.
    for file in filter_repo_objects(list_repo_files(name), **_FILES):
        if file != "config.json":
            hf_hub_download(name, file, tqdm_class=reporter)
    return Path(hf_hub_download(name, "config.json", tqdm_class=reporter)).parent


def _is_whole(folder: Path) -> bool:
    parts = (["config.json"], ["*.safetensors"], ["tokenizer*", "vocab.*"])
    return all(any(any(folder.glob(pattern)) for pattern in patterns) for patterns in parts)


def _status(error: BaseException) -> int | None:
    reply = error if isinstance(error, errors.HfHubHTTPError) else error.__cause__
    return reply.response.status_code if isinstance(reply, errors.HfHubHTTPError) else None


def _explained(name: str, error: BaseException) -> DoxaError:
    if _status(error) in (401, 403, 404) or isinstance(error, errors.HFValidationError):
        return InputError(_UNKNOWN.format(quoted(name)))
    if (isinstance(error, OSError) and error.filename is not None) or getattr(error, "errno", None) == 28:
        return DoxaError(f"Cannot store {name}: {error}. Free some space, or set HF_HOME to another folder.")
    return DoxaError(
        f"Cannot reach the model hub to download {name}. Connect once, or use `doxa solve`, which needs no model."
    )


def _reporter(name: str, monitor: Monitor) -> type[Any]:
    class Reporter(tqdm):  # type: ignore[type-arg]
        def __init__(self, *args: Any, **options: Any) -> None:
            options.pop("name", None)
            options.update(file=io.StringIO(), disable=False)
            super().__init__(*args, **options)

        def update(self, n: float | None = 1) -> None:
            super().update(n or 0)
            if self.unit == "B" and self.total:
                monitor.emit(Progress(f"Downloading {name} (MB)", int(self.n) >> 20, int(self.total) >> 20))

    return Reporter
