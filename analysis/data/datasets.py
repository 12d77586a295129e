"""The questions that a name or a file stands for."""

import hashlib
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from random import Random

from doxa.analysis.data.items import Half, Item, halved
from doxa.analysis.data.named import NAMED_SETS, SYNTHETIC, all_data
from doxa.analysis.data.questions import read_questions
from doxa.analysis.data.settings import AnswerAs
from doxa.simulator.support.errors import InputError, quoted
from doxa.simulator.support.progress import Monitor
from doxa.simulator.synthetic.writer import write_story
from doxa.simulator.text.answers import UNKNOWN

_SYNTHETIC_SIZE = 200


@dataclass(frozen=True, slots=True)
class Dataset:
    items: list[Item]
    sha256: str
    published: Mapping[str, float] = field(default_factory=dict)
    columns: dict[str, str] = field(default_factory=dict)
    """The column of a user's file that each role was read from."""


def load_dataset(
    name: str,
    limit: int | None,
    monitor: Monitor,
    half: Half | None = None,
    seed: int = 0,
    *,
    column: Sequence[str] = (),
    answer_as: AnswerAs | None = None,
) -> Dataset:
    if name in NAMED_SETS and (column or answer_as):
        raise InputError(f"{name} is a named set, and --column and --answer-as are for your own file. Leave them out.")
    if name == SYNTHETIC:
        count = (limit or _SYNTHETIC_SIZE) * (2 if half else 1)
        items = _of_half([synthetic_item(seed, number) for number in range(1, count + 1)], half)
        return Dataset(items, hashlib.sha256(repr(items).encode()).hexdigest())
    if named := NAMED_SETS.get(name):
        items = _of_half(named.parse(*(source.read(monitor) for source in named.sources)), half)
        return Dataset(_sample(items, limit), named.sha256, named.published)
    path = Path(name).expanduser()
    if not path.is_file():
        raise InputError(f"{quoted(name)} is no named set and no file. Use {', '.join(NAMED_SETS)}, or your own file.")
    items, columns = read_questions(path, monitor, column, answer_as)
    items = [item.shuffled() for item in _of_half(items, half)[:limit]]
    return Dataset(items, hashlib.sha256(path.read_bytes()).hexdigest(), columns=columns)


def synthetic_item(seed: int, number: int) -> Item:
    """A story written on the spot, with names and nouns that the shipped PBM has never met."""
    # Training with seed 0 calibrates on the held-out stories of seed 0, so these are taken from another stream.
    story = write_story(seed, -number, "held-out")
    return Item(
        str(number),
        "\n".join(story.problem.steps),
        story.problem.question,
        story.beliefs[-1] or UNKNOWN,
        story.convention,
        order=len(story.question.chain),
        kind=story.convention.value,
    )


def fetch(names: Sequence[str], monitor: Monitor) -> list[Path]:
    """Downloads what is missing of these sets, or of all, and checks what is there."""
    for name in names:
        if name not in all_data():
            raise InputError(f"There is no set {quoted(name)}. Use {', '.join(all_data())}.")
    sources = dict.fromkeys(source for name in names or all_data() for source in all_data()[name].sources)
    return [source.fetched(monitor) for source in sources]


def _of_half(items: list[Item], half: Half | None) -> list[Item]:
    if kept := [item for item in halved(items) if half in (None, item.half)]:
        return kept
    raise InputError(f"There is only one story, so the {half} half is empty. Leave out --half.")


def _sample(items: list[Item], limit: int | None) -> list[Item]:
    """The files are sorted by kind of question, so their first rows are no fair sample. Groups stay whole."""
    groups: dict[str, list[int]] = {}
    for index, item in enumerate(items):
        groups.setdefault(item.group or item.id, []).append(index)
    kept: list[int] = []
    for group in Random(0).sample(list(groups.values()), len(groups)):
        if limit is None or len(kept) < limit:
            kept += group
    return [items[index] for index in sorted(kept)]
