"""ToMi: a thousand items with corrected labels, and the original test split."""

import json
from io import BytesIO
from zipfile import ZipFile

from doxa.analysis.data.items import Item
from doxa.simulator.convention import Convention

_ORDERS = {"memory": 0, "reality": 0, "first": 1, "second": 2}
_TEST_SPLIT = "tomi_balanced_story_types/fb_all_test"


def corrected_items(data: bytes) -> list[Item]:
    rows = enumerate(map(json.loads, data.splitlines()), 1)
    return [_item(number, row["story"], row["question"], row["answer"], row["question_type"]) for number, row in rows]


def original_items(data: bytes) -> list[Item]:
    """In bAbI's format: numbered lines, the last of which has the question and answer between tabs."""
    with ZipFile(BytesIO(data)) as archive:
        lines, traces = (archive.read(f"{_TEST_SPLIT}.{kind}").decode().splitlines() for kind in ("txt", "trace"))
    items: list[Item] = []
    story: list[str] = []
    for line in lines:
        text, *labels = line.partition(" ")[2].split("\t")
        if labels:
            items.append(_item(len(items) + 1, "\n".join(story), text, labels[0], traces[len(items)].split(",")[-2]))
        # The asides, such as who likes what, have no full stop.
        story = [] if labels else [*story, f"{text.strip().removesuffix('.')}."]
    return items


def _item(number: int, story: str, question: str, answer: str, question_type: str) -> Item:
    kind = question_type.split("_")[0]
    order = _ORDERS[kind]
    return Item(str(number), story, question, answer, Convention.TOMI, order=order, kind="belief" if order else kind)
