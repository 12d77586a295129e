"""Finds a model's files: in a folder, in the cache, or on the Hugging Face hub."""

import io
import json
import re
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
    model_info,
    snapshot_download,
)
from huggingface_hub.utils import filter_repo_objects  # type: ignore[attr-defined]
from tqdm import tqdm

from doxa.simulator.support.errors import Cancelled, DoxaError, InputError, quoted
from doxa.simulator.support.progress import Monitor, Progress

_DESCRIPTION = ["*.json", "*.txt", "*.model", "*.jinja"]
_WEIGHTS, _INDEX = "*.safetensors", "model.safetensors.index.json"
_IGNORED = ["*/*", "consolidated*"]
_SHARD = re.compile(r"-\d+-of-\d+\.")
_PATIENCE = 5
_UNKNOWN = "There is no model {}. Check the id on huggingface.co, give a folder, or set HF_TOKEN if it is private."

# Its own lock starts a process where those are spawned, as on macOS, which fails inside the app.
tqdm.set_lock(RLock())


def model_folder(name: str, monitor: Monitor) -> Path:
    """A cached model is used as it is, so that a second start needs no network. Of a part, the rest is fetched."""
    if folder := local_folder(name):
        if missing := _missing_weights(folder):
            raise InputError(f"{name} lacks {missing[0]}, a part of its weights. Copy or download the model again.")
        return folder
    folder = _fetched(name, [*_DESCRIPTION, _WEIGHTS], monitor)
    if not _is_whole(folder):
        raise InputError(f"{name} has no complete safetensors weights. Check the connection, or choose another model.")
    return folder


def description_folder(name: str, monitor: Monitor) -> Path:
    """Where the model's config and tokenizer are. No weights are fetched."""
    return local_folder(name) or _fetched(name, _DESCRIPTION, monitor)


def local_folder(name: str) -> Path | None:
    """The model's own folder, or its whole copy in the cache."""
    with suppress(OSError, RuntimeError, errors.HFValidationError):
        if (folder := Path(name).expanduser()).is_dir():
            return folder
        if _is_whole(folder := _snapshot(name, [*_DESCRIPTION, _WEIGHTS], local_files_only=True)):
            return folder
    return None


def weight_files(folder: Path) -> list[Path]:
    """Those that are loaded, whether they are there or not."""
    if (single := folder / "model.safetensors").exists():
        return [single]
    with suppress(OSError, ValueError, LookupError, TypeError, AttributeError):
        return [
            folder / file for file in sorted(set(json.loads((folder / _INDEX).read_bytes())["weight_map"].values()))
        ]
    return sorted(folder.glob(_WEIGHTS))


def check_hub(name: str) -> None:
    """Raises what a download of this model would."""
    try:
        get_hf_file_metadata(hf_hub_url(name, "config.json"), timeout=_PATIENCE)
    except Exception as error:
        raise _explained(name, error) from error


def revision(folder: Path) -> str | None:
    """The hub commit of a cached model."""
    return folder.name if folder.parent.name == "snapshots" else None


def _fetched(name: str, patterns: list[str], monitor: Monitor) -> Path:
    try:
        monitor.emit(Progress(f"Downloading {name}"))
        return _download(name, patterns, _reporter(name, monitor))
    except Cancelled:
        raise
    except Exception as error:
        # The hub client's transport errors come from whichever HTTP library it uses, and share no base.
        raise _explained(name, error) from error


def _download(name: str, patterns: list[str], reporter: type[Any]) -> Path:
    try:
        # When it cannot list the files, the client gives whatever part of them is cached.
        if _is_whole(folder := _snapshot(name, patterns, tqdm_class=reporter)) or _WEIGHTS not in patterns:
            return folder
    except errors.LocalEntryNotFoundError as error:
        if _status(error) != 404:
            raise
    # Some mirrors list a model's files by branch, but not by commit. Weights come last, as the sign of a whole copy.
    files = filter_repo_objects(list_repo_files(name), allow_patterns=patterns, ignore_patterns=_IGNORED)
    folder = Path(hf_hub_download(name, "config.json", tqdm_class=reporter)).parent
    for file in sorted(set(files) - {"config.json"}, key=lambda file: (Path(file).match(_WEIGHTS), file)):
        hf_hub_download(name, file, tqdm_class=reporter)
    return folder


def _snapshot(name: str, patterns: list[str], **options: Any) -> Path:
    return Path(str(snapshot_download(name, allow_patterns=patterns, ignore_patterns=_IGNORED, **options)))


def _is_whole(folder: Path) -> bool:
    parts = (["config.json"], [_WEIGHTS], ["tokenizer*", "vocab.*"])
    has_each = all(any(any(folder.glob(pattern)) for pattern in patterns) for patterns in parts)
    return has_each and not _missing_weights(folder)


def _missing_weights(folder: Path) -> list[str]:
    """Shards cannot be loaded without their index."""
    files = weight_files(folder)
    files += [folder / _INDEX] if any(_SHARD.search(file.name) for file in files) else []
    return [file.name for file in files if not file.exists()]


def _reply(error: BaseException) -> errors.HfHubHTTPError | None:
    return next((each for each in (error, error.__cause__) if isinstance(each, errors.HfHubHTTPError)), None)


def _status(error: BaseException) -> int | None:
    return reply.response.status_code if (reply := _reply(error)) else None


def _explained(name: str, error: BaseException) -> DoxaError:
    # A token that may not read gated models is refused in words alone.
    if (reply := _reply(error)) and (
        isinstance(reply, errors.GatedRepoError) or "gated" in (reply.server_message or "")
    ):
        return _gated(name, signed_in=_status(error) == 403)
    if _status(error) in (401, 403, 404) or isinstance(error, errors.HFValidationError):
        return InputError(_UNKNOWN.format(quoted(name)))
    if (isinstance(error, OSError) and error.filename is not None) or getattr(error, "errno", None) == 28:
        return DoxaError(f"Cannot store {name}: {error}. Free some space, or set HF_HOME to another folder.")
    return DoxaError(
        f"Cannot reach the model hub to download {name}. Connect once, or use `doxa solve`, which needs no model."
    )


def _gated(name: str, signed_in: bool) -> InputError:
    licence = "its licence"
    # The card of a gated model is public, and the remedy holds without it.
    with suppress(Exception):
        card: Any = model_info(name, timeout=_PATIENCE).card_data
        licence += f" {quoted(card.license_name or card.license)}" if card.license else ""
    then = (
        "wait until access is granted, and use a token of that account that may read gated models"
        if signed_in
        else "then run `hf auth login` or set HF_TOKEN"
    )
    return InputError(f"{name} is gated by {licence}. Accept it at huggingface.co/{name}, {then}.")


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
