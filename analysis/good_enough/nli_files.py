"""NLI pairs to fine-tune on, with neutral and contradiction as one label."""

from collections.abc import Iterator, Sequence
from io import BytesIO
from pathlib import Path
from random import Random
from typing import NamedTuple

from doxa.analysis.good_enough.pairs import read_label
from doxa.analysis.sets.analysis_data import INVERTED, PASSIVISED, SNLI_DEV, SNLI_TRAIN
from doxa.analysis.user_files.cells import cells_of, needed, text
from doxa.analysis.user_files.tables import read_table
from doxa.simulator.support.errors import InputError
from doxa.simulator.support.progress import Monitor

_HEADERS = (("premise", "hypothesis", "label"), ("sentence1", "sentence2", "gold_label"))
_MOST_HELD_OUT, _FIRST_ROWS = 1000, 1 << 16


class Example(NamedTuple):
    premise: str
    hypothesis: str
    entailed: bool


def load_examples(paths: Sequence[Path], monitor: Monitor) -> tuple[list[Example], list[Example]]:
    """Those to train on, and those that are held out."""
    if not paths:
        train, dev = (list(_read(source.fetched(monitor), monitor)) for source in (SNLI_TRAIN, SNLI_DEV))
        # These two have MNLI's twelve columns, and no header.
        lines = (line for source in (INVERTED, PASSIVISED) for line in source.read(monitor).decode().splitlines())
        rows = (line.split("\t") for line in lines if line)
        return train + [Example(row[8].strip(), row[9].strip(), read_label(row[11])) for row in rows], dev
    examples = [example for path in paths for example in _read(path, monitor)]
    if len({example.entailed for example in examples}) < 2:
        raise InputError("The NLI data need pairs that are entailed, and pairs that are not. Add some of each.")
    Random(0).shuffle(examples)
    held_out = min(_MOST_HELD_OUT, -(-len(examples) // 20))
    return examples[held_out:], examples[:held_out]


def _read(path: Path, monitor: Monitor) -> Iterator[Example]:
    with path.open("rb") if path.is_file() else BytesIO() as file:
        premise, hypothesis, label = _HEADERS[b"sentence1" in file.read(_FIRST_ROWS)]
    for row in read_table(path, (premise, hypothesis, label), monitor):
        with cells_of(row) as cells:
            # SNLI and MNLI mark the pairs on which their annotators did not agree.
            if text(cells, label) != "-":
                yield Example(needed(cells, premise), needed(cells, hypothesis), read_label(needed(cells, label)))
