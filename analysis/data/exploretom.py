"""ExploreToM's sample: each story as templates and as prose. Stories that change a thing's state are left out."""

import ast
import re
from collections import Counter, defaultdict
from collections.abc import Iterator
from dataclasses import replace
from io import BytesIO
from itertools import chain, islice, zip_longest
from random import Random
from typing import Any, get_args

from doxa.analysis.data.items import Half, Item, half_of
from doxa.simulator.convention import Convention

Row = dict[str, Any]

_PROSE_PER_HALF = 200
_KNOWS = ("knows about it", "does not know about it")
_WITHOUT_STATE = re.compile(
    r"\w+ (?:entered|left) the [^.]+|\w+ told (?:privately|out loud) .+|While this action was happening, .+"
    r"|\w+ moved the .+ to the [^,]+"
    r"(?:, which is also located in the .+|, leaving the .+ in its original location)?"
)
_TIMES = {"memory": "at the start", "memory_before_event": "before a move", "ground_truth": "now"}


def template_items(data: bytes) -> list[Item]:
    return _with_priors([item for item, _ in _items(data)])


def prose_items(data: bytes) -> list[Item]:
    """From each half, as many questions of each kind and answer as of any other, while they last."""
    items = _with_priors([replace(item, story=prose) for item, prose in _items(data) if not _is_garbled(item)])
    random = Random(0)
    kept = {item.id for half in get_args(Half) for item in _balanced([i for i in items if i.half == half], random)}
    return [item for item in items if item.id in kept]


def _items(data: bytes) -> Iterator[tuple[Item, str]]:
    """Each question on its templates, with the story's prose."""
    import openpyxl  # Slow to import, and `--help` imports this module.

    header, *cells = openpyxl.load_workbook(BytesIO(data), read_only=True).worksheets[0].values
    stories: dict[str, list[tuple[int, Row]]] = {}
    for number, values in enumerate(cells, 1):
        row: Row = dict(zip(map(str, header), values, strict=False))
        stories.setdefault(row["story_structure"], []).append((number, row))
    random = Random(0)
    for index, (story, rows) in enumerate(stories.items()):
        if not all(_WITHOUT_STATE.fullmatch(sentence) for sentence in _sentences(story)):
            continue
        for number, row in rows:
            people, subject = _asked(row)
            options = (("yes", "no"), _KNOWS)[len(people) - 1] if subject == "topic" else ()
            item = Item(
                str(number),
                story,
                row["question"],
                row["expected_answer"],
                Convention.EXPLORETOM,
                tuple(random.sample(options, len(options))),
                len(people),
                half_of(index),
                f"{subject}, order {len(people)}" if people else subject,
                row["qprop=params"].endswith("-False')") if people else None,
                shortcut=None if options else _likeliest_place(story, subject),
            )
            yield item, row["infilled_story"]


def _sentences(story: str) -> list[str]:
    return re.split(r"\. (?=[A-Z])", story.removesuffix("."))


def _asked(row: Row) -> tuple[tuple[str, ...], str]:
    people, _, code = ast.literal_eval(row["qprop=params"])
    subject = "topic" if "knowledge" in code else "room" if "room" in code else "container"
    return tuple(people or ()), subject if people else f"{subject} {_TIMES[code.split('-')[0]]}"


def _is_garbled(item: Item) -> bool:
    """A few questions quote the wrong template sentence, which the prose does not have."""
    return "before While" in item.question


def _likeliest_place(story: str, subject: str) -> str:
    """The last room or container that a thing went to, or the first if the question is about the past."""
    moves = re.findall(
        r" to the ([^,.]+), which is also located in the ([^.]+)| moved [^.]+? to the ([^,.]+)(?:, leaving|\.)", story
    )
    places = [room or other if subject.startswith("room") else container for container, room, other in moves]
    return [str(place) for place in places if place][0 if "start" in subject or "before" in subject else -1]


def _with_priors(items: list[Item]) -> list[Item]:
    """Where there are options, the shortcut is the study half's commonest answer to that kind of question."""
    counts: defaultdict[str | None, Counter[str | None]] = defaultdict(Counter)
    for item in items:
        if item.half == "study":
            counts[item.kind][item.gold] += 1
    return [replace(item, shortcut=counts[item.kind].most_common(1)[0][0]) if item.choices else item for item in items]


def _balanced(items: list[Item], random: Random) -> Iterator[Item]:
    strata: defaultdict[tuple[Any, ...], list[Item]] = defaultdict(list)
    for item in random.sample(items, len(items)):
        strata[item.kind, item.gold if item.choices else item.false_belief].append(item)
    return islice(filter(None, chain.from_iterable(zip_longest(*strata.values()))), _PROSE_PER_HALF)
