"""Public data files: where each comes from, and fetching it once."""

import hashlib
from dataclasses import dataclass
from http.client import HTTPException
from pathlib import Path
from urllib.parse import quote, urlsplit
from urllib.request import Request, urlopen

from doxa.simulator.support.errors import DoxaError
from doxa.simulator.support.files import data_home, make_folder, write_atomically
from doxa.simulator.support.progress import Monitor, Progress


@dataclass(frozen=True, slots=True)
class Source:
    file: str
    """Its place under `DOXA_DATA`."""
    url: str
    sha256: str
    other_form: tuple[str, str] | None = None
    """The place and checksum of a file with the same values, which serves where it is already there."""

    @property
    def path(self) -> Path:
        other = self.other_form and data_home() / self.other_form[0]
        return other if other and other.is_file() else data_home() / self.file

    @property
    def present(self) -> bool:
        return self.path.is_file()

    def read(self, monitor: Monitor) -> bytes:
        path = self.path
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
        make_folder(path.parent)
        write_atomically(path, data)
        return data

    def check_address(self) -> None:
        try:
            urlopen(Request(self.url, method="HEAD"), timeout=5).close()
        except (OSError, HTTPException):
            raise DoxaError(f"Cannot reach {urlsplit(self.url).netloc}. Connect, or copy the files by hand.") from None

    def fetched(self, monitor: Monitor) -> Path:
        self.read(monitor)
        return self.path

    def _is_genuine(self, data: bytes) -> bool:
        return hashlib.sha256(data).hexdigest() in (self.sha256, *(self.other_form or ())[1:])


GITHUB = "https://raw.githubusercontent.com"
HITOM = Source(
    "hitom/Hi-ToM_data.json",
    f"{GITHUB}/ying-hui-he/Hi-ToM_dataset/56dda76fbbbcd510d51e91837fe19b7df2108562/Hi-ToM_data.json",
    "1c4077bbcdf815b91dbb791b60dbce3920a98bd63317954ebf94a532d43cd573",
)
TOMI = Source(
    "tomi/corrected_test_balanced.jsonl",
    f"{GITHUB}/shawnsihyunlee/simulatedtom/15cfd30b33dcad4fe64ed160eb6eb2417f9c5387/data/fixedtomi/test_balanced.jsonl",
    "f6c029c38366fe657123b422fb8e5604ca9cf9b0bba3b49c9fe5a6ad1b10a294",
)
_BIGTOM = f"{GITHUB}/shawnsihyunlee/simulatedtom/15cfd30b33dcad4fe64ed160eb6eb2417f9c5387/data/conditions"
BIGTOM_BELIEF, BIGTOM_ACTION = (
    tuple(
        Source(
            f"bigtom/forward_{task}_{belief}_belief.csv", f"{_BIGTOM}/0_forward_{task}_{belief}_belief/stories.csv", sha
        )
        for belief, sha in zip(("true", "false"), checksums, strict=True)
    )
    for task, *checksums in (
        (
            "belief",
            "220c1be62f33e127343885446131808064fc236b43a56151265154a237479091",
            "c4ceadb26e6ef3f63aa2bfdf82cf751fb6a549582091b645a6f9459b8ac36e65",
        ),
        (
            "action",
            "131b6c6b4f563f77fbe5ac561c4ec852fc95f0cd87e71ade052bf41bffbed229",
            "752c87d836624247a1d1f59bd83fb3290ad2b4c6d186d115644c10472556b4a4",
        ),
    )
)
TOMI_ZIP = Source(
    "tomi/tomi_balanced_story_types.zip",
    f"{GITHUB}/facebookresearch/ToMi/dea2bca9b366c41cdab0bd717353cc02453e193e/tomi_balanced_story_types.zip",
    "d8389ecf09749b4a49c56752a8ce44afac8c3d363391b5c29c8fa7032613ece6",
)
_TOMBENCH = f"{GITHUB}/zhchen18/ToMBench/4f491f0784ed31ef93a8837615fbc48f885cf78d/data"
TOMBENCH = tuple(
    Source(f"tombench/{task}.jsonl", f"{_TOMBENCH}/{quote(task)}.jsonl", sha256)
    for task, sha256 in (
        ("Faux-pas Recognition Test", "374272690aedfe34529cb83fc4368a38960da288fb8d787a7bf50aba65dd349c"),
        ("Strange Story Task", "f0a1c6e12b9d9b8b5c936ea3383b24100ef28ed6610078c1fc7bd6769d7ef914"),
    )
)
KOSINSKI = Source(
    "kosinski/ToM_tasks.py",
    f"{GITHUB}/joel-wu/how-large-language-models-encode-theory-of-mind/9b254e6f41a0b6f0808f1353d2a4b1123d56c01b/ToM_tasks.py",
    "bca215c947f7c13999c8a84fc8190deb7f83f41022acac2e00d3408ff5df2cd5",
    ("kosinski/ToM_tasks.json", "d3f3d12606fb22b60058c4bba91a2885a067d0681bc7613cf971cdbffea7c5ca"),
)
EXPLORETOM = Source(
    "exploretom/explore_tom.xlsx",
    f"{GITHUB}/bigai-ai/ToM-RL/2c9242673123ad76540dcef610925b657ae87dd0/data/cleaned_tom/raw/explore_tom.xlsx",
    "a83244fd67c0d11b715beb8ba59012f4c232057841a51886b91035df884c54da",
)
