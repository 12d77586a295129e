"""The test stories under benchmarks/ must be new to the PBM, and to a reader of the docs."""

import json
import re
from collections import Counter, defaultdict
from math import log, sqrt
from pathlib import Path

import pytest

from doxa.analysis.data.datasets import load_dataset
from doxa.simulator import Monitor
from doxa.simulator.passages.corpus import FOLDER
from doxa.simulator.passages.passage import split_passages
from doxa.simulator.quizzes.curriculum import written_quizzes

ROOT = Path(__file__).parent.parent
SETS = sorted((ROOT / "benchmarks").rglob("*.jsonl"))
SEEN = [ROOT / "README.md", *ROOT.glob("docs/*.md"), *ROOT.glob("simulator/scripts/**/*.txt")]
# The likest of the stories that are no copies reaches 4.3. Copies in other words score as low, and are missed.
MOST_OVERLAP = 4.5
STOCK = 100
"""A phrase that is in more passages than this is evidence of nothing."""


def rows(path):
    return [json.loads(line) for line in path.read_text("utf-8").splitlines()]


def phrases(text):
    """Runs of one to three words, without a script's marks."""
    words = re.findall("[a-z]+", re.sub(r"\{.*?\}|(?m:^\([a-h]+\))", "", text).lower())
    return {run for length in (1, 2, 3) for run in zip(*(words[at:] for at in range(length)), strict=False)}


@pytest.fixture(scope="module")
def nearest():
    """Gives a story's overlap with the likest script or paragraph, and that passage's first line.

    A phrase weighs the log of its rarity. The overlap is the shared weight over the root of the story's whole weight,
    since a plain share would flag short stories, and a plain sum long ones.
    """
    passages = [(path, text) for path in SEEN for text in path.read_text("utf-8").split("\n\n")]
    labelled = ((path, each) for path in FOLDER.glob("*.txt") for each in split_passages(path.read_text("utf-8")))
    passages += [(path, each.split("\n---\n")[1]) for path, each in labelled]
    passages += [(Path("quiz"), quiz.text) for quiz in written_quizzes()]
    assert len(passages) > 6000
    holders = defaultdict(list)
    for number, (_, text) in enumerate(passages):
        for phrase in phrases(text):
            holders[phrase].append(number)

    def find(story):
        shared, whole = Counter(), 0
        for phrase in phrases(story):
            numbers = holders.get(phrase, ())
            whole += (weight := log(len(passages) / (1 + len(numbers))))
            if len(numbers) <= STOCK:
                shared.update(dict.fromkeys(numbers, weight))
        ((number, weight),) = shared.most_common(1) or [(0, 0)]
        path, text = passages[number]
        return weight / sqrt(whole), f"{path.name}: {text.strip()[:40]!r}"

    return find


def test_no_test_story_is_a_near_copy_of_a_script_or_an_example(nearest):
    found = {row["id"]: nearest(row["story"]) for path in SETS for row in rows(path)}
    assert len(found) > 600
    assert {name: passage for name, (overlap, passage) in found.items() if overlap > MOST_OVERLAP} == {}


def test_a_reworded_script_is_found(nearest):
    overlap, passage = nearest(
        "Little Arjun put his tooth under the pillow and was sound asleep by eight. "
        "At midnight his mother tiptoed in and took it away to her jewellery box."
    )
    assert overlap > MOST_OVERLAP
    assert "tooth fairy" in passage


@pytest.mark.parametrize("path", SETS, ids=lambda path: path.stem)
def test_each_story_stays_in_the_half_that_its_row_names(path):
    """Otherwise taking out one story would move those after it from the study half to the report half."""
    halves = {item.id: item.half for item in load_dataset(str(path), None, Monitor()).items}
    assert halves == {row["id"]: row["half"] for row in rows(path)}
