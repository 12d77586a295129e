"""What a mask file says of itself. Light enough to import without torch."""

from pathlib import Path

from pydantic import BaseModel
from safetensors import SafetensorError, safe_open

from doxa.simulator.support.errors import InputError
from doxa.simulator.support.files import parse_record, run_path

FORMAT = 1
MASK, CARD_KEY = "mask.safetensors", "doxa_mask"


class MaskCard(BaseModel):
    format: int = FORMAT
    model: str
    revision: str | None
    kappa: float
    strength: float
    masked: int

    def __str__(self) -> str:
        return f"{self.masked:,} weights, κ = {self.kappa:g}"


def mask_file(path: Path) -> Path:
    """A run, by its folder or its name, stands for the mask that the run chose."""
    path = run_path(path)
    return path / MASK if path.is_dir() else path


def mask_card(path: Path) -> MaskCard:
    if not (path := mask_file(path)).is_file():
        raise InputError(f"There is no mask {path}. `doxa sparsity` makes one.")
    try:
        with safe_open(path, "numpy") as file:
            stored = (file.metadata() or {})[CARD_KEY]
    except (SafetensorError, KeyError):
        raise InputError(f"{path} is no whole mask file. Give the {MASK} of a `doxa sparsity` run.") from None
    return parse_record(stored, str(path), MaskCard, FORMAT)
