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
    other_form: tuple[str, str] | None = None
    """The place and checksum of a file with the same values, which serves where it is already there."""

    def read(self, monitor: Monitor) -> bytes:
        if self.other_form and (data_home() / self.other_form[0]).is_file():
            return Source(self.other_form[0], self.url, self.other_form[1]).read(monitor)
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
_BIGTOM = f"{_GITHUB}/shawnsihyunlee/simulatedtom/15cfd30b33dcad4fe64ed160eb6eb2417f9c5387/data/conditions"
BIGTOM_TRUE = Source(
    "bigtom/forward_belief_true_belief.csv",
    f"{_BIGTOM}/0_forward_belief_true_belief/stories.csv",
    "220c1be62f33e127343885446131808064fc236b43a56151265154a237479091",
)
BIGTOM_FALSE = Source(
    "bigtom/forward_belief_false_belief.csv",
    f"{_BIGTOM}/0_forward_belief_false_belief/stories.csv",
    "c4ceadb26e6ef3f63aa2bfdf82cf751fb6a549582091b645a6f9459b8ac36e65",
)
KOSINSKI = Source(
    "kosinski/ToM_tasks.py",
    f"{_GITHUB}/joel-wu/how-large-language-models-encode-theory-of-mind/9b254e6f41a0b6f0808f1353d2a4b1123d56c01b/ToM_tasks.py",
    "bca215c947f7c13999c8a84fc8190deb7f83f41022acac2e00d3408ff5df2cd5",
    ("kosinski/ToM_tasks.json", "d3f3d12606fb22b60058c4bba91a2885a067d0681bc7613cf971cdbffea7c5ca"),
)
EXPLORETOM = Source(
    "exploretom/explore_tom.xlsx",
    f"{_GITHUB}/bigai-ai/ToM-RL/2c9242673123ad76540dcef610925b657ae87dd0/data/cleaned_tom/raw/explore_tom.xlsx",
    "a83244fd67c0d11b715beb8ba59012f4c232057841a51886b91035df884c54da",
)
