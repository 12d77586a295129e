"""The NLI pairs on which the grid's encoders are tuned."""

from collections.abc import Iterator, Sequence
from io import BytesIO
from pathlib import Path
from random import Random
from typing import NamedTuple

from doxa.analysis.data.cells import cells_of, needed, text
from doxa.analysis.data.sources import INVERTED, PASSIVISED, SNLI_DEV, SNLI_TRAIN
from doxa.analysis.data.tables import read_table
from doxa.analysis.gelp.pairs import read_label
from doxa.simulator.support.errors import InputError
from doxa.simulator.support.progress import Monitor

_HEADERS = (("premise", "hypothesis", "label"), ("sentence1", "sentence2", "gold_label"))
_MOST_HELD_OUT, _FIRST_ROWS = 1000, 1 << 16


class Example(NamedTuple):
    premise: str
    hypothesis: str
    entailed: bool


def load_examples(paths: Sequence[Path], monitor: Monitor) -> tuple[list[Example], list[Example]]:
    """The NLI pairs to train on, and those that are held out. Neutral and contradiction are one label."""
    if not paths:
        train, dev = (list(_read_examples(source.fetched(monitor), monitor)) for source in (SNLI_TRAIN, SNLI_DEV))
        inverted, passivised = (_read_bare(source.read(monitor)) for source in (INVERTED, PASSIVISED))
        return [*train, *passivised, *_with_twins(inverted)], dev
    examples = [example for path in paths for example in _read_examples(path, monitor)]
    if len({example.entailed for example in examples}) < 2:
        raise InputError("The NLI data need pairs that are entailed, and pairs that are not. Add some of each.")
    Random(0).shuffle(examples)
    held_out = min(_MOST_HELD_OUT, -(-len(examples) // 20))
    return examples[held_out:], examples[:held_out]


def _with_twins(inverted: Sequence[Example]) -> Iterator[Example]:
    """Each swap of subject and object, and the same hypothesis after a premise that does say it.

    No swap is entailed, so from swaps alone an encoder learns to say no wherever the words overlap. Either sentence
    may be the hypothesis, so that its oddness tells nothing. Some premises go on, so that their length tells nothing.
    """
    rng = Random(0)
    for example in inverted:
        other, hypothesis = rng.sample([example.premise, example.hypothesis], 2)
        aside, order = [rng.choice(inverted).premise] * (rng.random() < 0.5), rng.choice([1, -1])
        for said in (other, hypothesis):
            yield Example(" ".join([said, *aside][::order]), hypothesis, said == hypothesis)


def _read_bare(content: bytes) -> list[Example]:
    """A file with MNLI's twelve columns, and no header."""
    rows = (line.split("\t") for line in content.decode().splitlines() if line)
    return [Example(row[8].strip(), row[9].strip(), read_label(row[11])) for row in rows]


def _read_examples(path: Path, monitor: Monitor) -> Iterator[Example]:
    with path.open("rb") if path.is_file() else BytesIO() as file:
        premise, hypothesis, label = _HEADERS[b"sentence1" in file.read(_FIRST_ROWS)]
    for row in read_table(path, (premise, hypothesis, label), monitor):
        with cells_of(row) as cells:
            # SNLI and MNLI mark the pairs on which their annotators did not agree.
            if text(cells, label) != "-":
                yield Example(needed(cells, premise), needed(cells, hypothesis), read_label(needed(cells, label)))
