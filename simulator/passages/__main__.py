"""Prints the faults of the passage files that are named."""

import argparse
import sys
from pathlib import Path

from doxa.simulator.passages.passage import faults, split_passages, with_offsets
from doxa.simulator.support.errors import DoxaError
from doxa.simulator.support.files import read_text, write_atomically

parser = argparse.ArgumentParser("python -m doxa.simulator.passages", description=__doc__)
parser.add_argument("files", nargs="+", type=Path)
parser.add_argument("--offsets", action="store_true", help="also replace the words of tales by their offsets")
options = parser.parse_args()
try:
    files = {path: split_passages(read_text(path)) for path in options.files}
    for path, sources in files.items() if options.offsets else ():
        write_atomically(path, ("\n\n".join(map(with_offsets, sources)) + "\n").encode())
except DoxaError as error:
    sys.exit(str(error))
passages = [(path, source) for path, sources in files.items() for source in sources]
found = [f"{path.name}: {source.splitlines()[0]}: {fault}" for path, source in passages for fault in faults(source)]
print(*found, f"{len(passages)} passages, {len(found)} faults", sep="\n")
sys.exit(bool(found))
