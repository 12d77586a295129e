"""A compact PBM on disk: `pbm.json` and `pbm.safetensors` in one folder."""

import hashlib
from pathlib import Path
from typing import Any

from pydantic import BaseModel

from doxa.simulator.errors import InputError
from doxa.simulator.files import read_record, write_atomically
from doxa.verifier.calibration import Calibration
from doxa.verifier.scope import Scope
from doxa.verifier.settings import TrainSettings

FORMAT = 1
SHIPPED = Path(__file__).parent / "weights"
CARD, WEIGHTS = "pbm.json", "pbm.safetensors"


class Card(BaseModel):
    """Everything about a checkpoint but its weights."""

    format: int = FORMAT
    command: str
    settings: TrainSettings
    encoder_revision: str | None
    calibration: Calibration | None = None
    held_out: dict[str, Any] = {}
    scope: Scope


def read_card(folder: Path) -> Card:
    if not (folder / CARD).is_file() or not (folder / WEIGHTS).is_file():
        raise InputError(
            f"{folder} is no PBM checkpoint. Use auto, pbm, exact, none, or a folder made by `doxa train`."
        )
    return read_record(folder / CARD, Card, FORMAT)


def write_card(folder: Path, card: Card) -> None:
    write_atomically(folder / CARD, card.model_dump_json(indent=1).encode() + b"\n")


def fingerprint(folder: Path) -> str:
    return hashlib.sha256((folder / WEIGHTS).read_bytes() + (folder / CARD).read_bytes()).hexdigest()
