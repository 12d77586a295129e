"""The published files that the training material rests on. None of their text is in the repository."""

import csv
from functools import cache
from pathlib import Path


@cache
def published_files() -> dict[str, tuple[str, str]]:
    """For each place under `DOXA_DATA`, the file's path on GitHub and its SHA-256."""
    lines = Path(__file__).with_suffix(".tsv").read_text("utf-8").splitlines()
    return {file: (path, sha256) for file, path, sha256 in csv.reader(lines, delimiter="\t")}
