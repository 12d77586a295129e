"""Prints the faults of the script files that are named."""

import sys
from pathlib import Path

from doxa.simulator.scripts.script import split_scripts
from doxa.simulator.scripts.variant import faults
from doxa.simulator.support.errors import DoxaError
from doxa.simulator.support.files import read_text

if not sys.argv[1:]:
    sys.exit("Name the files to check: python -m doxa.simulator.scripts FILE...")
try:
    sources = [(name, source) for name in sys.argv[1:] for source in split_scripts(read_text(Path(name)))]
except DoxaError as error:
    sys.exit(str(error))
found = [f"{name}: {source.splitlines()[0]}: {fault}" for name, source in sources for fault in faults(source)]
print(*found, f"{len(sources)} scripts, {len(found)} faults", sep="\n")
sys.exit(bool(found))
