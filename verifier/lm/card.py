"""A language-model PBM on disk: `lm-pbm.json`, beside a peft adapter or a whole model."""

import hashlib
from pathlib import Path
from typing import Any

from pydantic import BaseModel

from doxa.simulator.convention import Convention
from doxa.simulator.support.files import read_record, write_record
from doxa.verifier.calibration import Calibration
from doxa.verifier.settings import TrainSettings

FORMAT = 1
CARD = "lm-pbm.json"
WEIGHTS = "model"


class LmCard(BaseModel):
    format: int = FORMAT
    command: str
    settings: TrainSettings
    base_revision: str | None
    sha256: str
    """Of the weights. It is taken once, since a whole model is many GB."""
    conventions: list[Convention]
    most_steps: int
    calibration: Calibration | None = None
    held_out: dict[str, Any] = {}

    def write(self, folder: Path) -> None:
        write_record(folder / CARD, self)


def lm_card(folder: Path) -> LmCard | None:
    """None for a folder that holds no such PBM."""
    return read_record(folder / CARD, LmCard, FORMAT) if (folder / CARD).is_file() else None


def weights_checksum(folder: Path) -> str:
    digest = hashlib.sha256()
    for path in sorted((folder / WEIGHTS).glob("*.safetensors")):
        with path.open("rb") as file:
            digest.update(hashlib.file_digest(file, "sha256").digest())
    return digest.hexdigest()
