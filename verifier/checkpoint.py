"""A PBM on disk: `pbm.json` and the weights of its networks, in one folder."""

import hashlib
from functools import lru_cache
from pathlib import Path
from typing import Any, NamedTuple

from pydantic import BaseModel

from doxa.simulator.support.errors import DoxaError, InputError
from doxa.simulator.support.files import read_record, write_record
from doxa.verifier.calibration import Calibration
from doxa.verifier.settings import TrainSettings
from doxa.verifier.tracker.scope import Scope

FORMAT = 2
SHIPPED = Path(__file__).parent / "weights"
CARD, TRACKER_WEIGHTS, PROSE_WEIGHTS = FILES = "pbm.json", "tracker.safetensors", "prose.safetensors"
READER_WEIGHTS, ENTAILMENT_WEIGHTS = PANEL_FILES = "reader.safetensors", "entailment.safetensors"


class NetworkCard(BaseModel):
    command: str
    settings: TrainSettings
    encoder_revision: str | None
    encoder_fingerprint: str
    calibration: Calibration | None = None
    held_out: dict[str, Any] = {}


class TrackerCard(NetworkCard):
    scope: Scope


class PanelCard(BaseModel):
    weights: dict[str, list[float]] = {}
    """For each group of ballots, how much each network counts."""
    confidence: list[float] = []
    """Of a logistic model. Empty if there were too few trials."""
    thresholds: dict[str, float] = {}
    """The least confidence that may be verified, on a short story and on a longer text, where one is safe."""
    trials: int = 0


class Card(BaseModel):
    """Everything about a checkpoint but its weights."""

    format: int = FORMAT
    prose: NetworkCard
    tracker: TrackerCard
    reader: NetworkCard | None = None
    entailment: NetworkCard | None = None
    """Format 1 has neither."""
    panel: PanelCard = PanelCard()

    @property
    def encoders(self) -> dict[str, NetworkCard]:
        cards = {self.tracker.settings.encoder: self.tracker, self.prose.settings.prose_encoder: self.prose}
        return cards | ({self.reader.settings.reader_encoder: self.reader} if self.reader else {})


class Checkpoint(NamedTuple):
    folder: Path
    card: Card
    sha256: str


def open_checkpoint(folder: Path) -> Checkpoint:
    """Read again only if its files have changed."""
    if not (folder / CARD).is_file():
        raise InputError(
            f"{folder} is no PBM checkpoint. Use auto, pbm, exact, none, or a folder made by `doxa train`."
        )
    stamps = ((folder / name).stat() for name in (*FILES, *PANEL_FILES) if (folder / name).is_file())
    return _opened(folder.resolve(), tuple((stamp.st_mtime_ns, stamp.st_size) for stamp in stamps))


def write_card(folder: Path, card: Card) -> None:
    write_record(folder / CARD, card)


@lru_cache(maxsize=4)
def _opened(folder: Path, stamps: tuple[tuple[int, int], ...]) -> Checkpoint:
    # The card comes first, since a newer format may have other files.
    card, digest = read_record(folder / CARD, Card, FORMAT), hashlib.sha256()
    for name in (*FILES, *PANEL_FILES) if card.reader else FILES:
        if not (folder / name).is_file():
            raise DoxaError(f"{folder / name} is missing. Restore it, or make it again with `doxa train`.")
        digest.update((folder / name).read_bytes())
    return Checkpoint(folder, card, digest.hexdigest())
