"""Ordinary stories that are easy to misread. They are model-written and model-labelled, and none is trained on."""

import json
from functools import cache
from pathlib import Path

import pytest

from doxa.agent import ask
from doxa.simulator.text.grading import is_right

ROWS = list(map(json.loads, Path(__file__).with_name("wrongly_checked.jsonl").read_text("utf-8").splitlines()))


@cache
def graded(number, verifier):
    row = ROWS[number]
    result = ask(row["story"], row["question"], generator="uniform", verifier=verifier)
    return result, is_right(result.answer, [row["answer"], *row.get("aliases", ())], row["question"], ())


@pytest.mark.parametrize("verifier", ["auto", "pbm"])
@pytest.mark.parametrize("number", range(len(ROWS)))
def test_a_checked_answer_is_right(number, verifier):
    result, right = graded(number, verifier)
    assert right or result.status == "unverified"


def test_a_reason_is_one_plain_sentence_and_the_rest_is_in_the_details():
    doubted = [result for result, _ in (graded(number, "auto") for number in range(len(ROWS))) if result.details]
    assert len(doubted) > 20
    for result in doubted:
        assert not any(word in (result.reason or "") for word in ("PBM", "simulator", "threshold"))
        assert "scores" in result.details[-1]
