"""Ordinary stories on which the convention's defaults mislead. They are model-written and model-labelled."""

import json
from contextlib import suppress
from pathlib import Path

import pytest

from doxa.simulator import NotUnderstood, solve
from doxa.simulator.text.grading import is_right

MISLEADING = list(map(json.loads, Path(__file__).with_name("misleading.jsonl").read_text("utf-8").splitlines()))
TOGETHER = "Ann and Bob are in the hall. Ann puts the key in the box. "
APART = TOGETHER + "Ann leaves. Bob moves the key to the jar. "


@pytest.mark.parametrize("row", MISLEADING, ids=range(len(MISLEADING)))
def test_it_is_answered_as_a_reader_would_or_declined(row):
    with suppress(NotUnderstood):
        assert is_right(solve(row["story"], row["question"]).answer, (row["answer"],), row["question"], ())


@pytest.mark.parametrize(
    ("story", "expected"),
    [
        ("Ann puts the key in the box and leaves. Bob moves it to the jar. Ann comes back.", "box"),
        ("Ann hides the key in the box and goes to school. Later, Bob moves it to the jar.", "box"),
        ("Ann puts the key in the box and stays. Bob hides it in the jar.", "jar"),
        ("Ann puts the key in the box. Bob moves it to the jar. Ann leaves.", "jar"),
        (TOGETHER + "Bob moves the key to the jar.", "jar"),
        (TOGETHER + "Bob secretly moves the key to the jar.", "box"),
        (TOGETHER + "Ann falls asleep. Bob moves the key to the jar. Ann wakes up.", "box"),
        (TOGETHER + "Bob moves the key to the jar. Ann doesn't notice.", "box"),
        (APART + "Ann was watching through the window.", "jar"),
        (APART + "Ann comes back. Bob lies to Ann that the key is in the bag.", "bag"),
        (APART + "Bob texts Ann that the key is in the jar. Ann reads the message.", "jar"),
    ],
)
def test_a_story_that_settles_the_point_is_still_exact(story, expected):
    assert solve(story, "Where will Ann look for the key?").answer == expected


@pytest.mark.parametrize(
    ("story", "step", "doubt"),
    [
        ("Ann puts the key in the box. Bob moves it to the jar.", 2, "whether someone is still there"),
        (TOGETHER + "Later, Bob moves the key to the jar.", 3, "after some time"),
        (APART + "Bob texts Ann that the key is in the jar.", 5, "whether the message is read"),
    ],
)
def test_a_refusal_names_the_step_and_the_doubt(story, step, doubt):
    with pytest.raises(NotUnderstood, match=f"sentence {step}, .*{doubt}"):
        solve(story, "Where will Ann look for the key?")
