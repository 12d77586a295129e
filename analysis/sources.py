"""Public data files: where each comes from, and fetching it once."""

import hashlib
from dataclasses import dataclass
from http.client import HTTPException
from urllib.request import urlopen

from doxa.simulator.errors import DoxaError
from doxa.simulator.files import write_atomically
from doxa.simulator.home import data_home
from doxa.simulator.progress import Monitor, Progress


@dataclass(frozen=True, slots=True)
class Source:
    file: str
    """Its place under `DOXA_DATA`."""
    url: str
    sha256: str

    def read(self, monitor: Monitor) -> bytes:
        path = data_home() / self.file
        if path.is_file():
            data = path.read_bytes()
            if not self._is_genuine(data):
                raise DoxaError(f"{path} is not the published file: its checksum differs. Delete it to fetch it again.")
            return data
        monitor.emit(Progress(f"Downloading {self.file}"))
        by_hand = f"Download {self.url} and save it as {path}."
        try:
            with urlopen(self.url, timeout=20) as response:
                data = bytes(response.read())
        except (OSError, HTTPException):
            raise DoxaError(f"Cannot fetch {self.file}. {by_hand}") from None
        if not self._is_genuine(data):
            raise DoxaError(f"The download of {self.file} has the wrong checksum. {by_hand}")
        path.parent.mkdir(parents=True, exist_ok=True)
        write_atomically(path, data)
        return data

    def _is_genuine(self, data: bytes) -> bool:
        return hashlib.sha256(data).hexdigest() == self.sha256


_GITHUB = "https://raw.githubusercontent.com"
HITOM = Source(
    "hitom/Hi-ToM_data.json",
    f"{_GITHUB}/ying-hui-he/Hi-ToM_dataset/56dda76fbbbcd510d51e91837fe19b7df2108562/Hi-ToM_data.json",
    "1c4077bbcdf815b91dbb791b60dbce3920a98bd63317954ebf94a532d43cd573",
)
TOMI = Source(
    "tomi/corrected_test_balanced.jsonl",
    f"{_GITHUB}/shawnsihyunlee/simulatedtom/15cfd30b33dcad4fe64ed160eb6eb2417f9c5387/data/fixedtomi/test_balanced.jsonl",
    "f6c029c38366fe657123b422fb8e5604ca9cf9b0bba3b49c9fe5a6ad1b10a294",
)
