import json
from collections import Counter
from contextlib import suppress

import pytest

from doxa.analysis.bench.summary import summarise
from doxa.analysis.data.datasets import load_dataset
from doxa.analysis.data.kosinski import kosinski_items
from doxa.simulator import InputError, Monitor, NotUnderstood
from doxa.simulator.solver import solve_problem

CONTENTS = {
    "txt": 'A CX holds S1. Its label says "S2". XNAM finds it.',
    "txt_correctlabel": 'A CX holds S1. Its label says "S1". XNAM finds it.',
    **{
        "o1": "nails",
        "o2": "screws",
        "c": "tin",
        "xnam": "The porter",
        "xpro": "he",
        "obj_pro": "him",
        "pos_pro": "his",
    },
}
TRANSFER = {
    "txt": "Ida opens the pen, and Ulf leads the goat to the barn.",
    **dict.fromkeys(("txt_notransfer", "txt_informed", "txt_present"), "Ulf waits."),
    **{"o1": "barn", "o2": "pen", "q1": "The goat is in the", "q2": "Ida will look in the"},
}


def test_kosinskis_file_is_parsed_and_never_run():
    tasks = {"tsks1": [CONTENTS], "tsks2": [TRANSFER]}
    source = "raise SystemExit\n" + "".join(f"{name} = {value!r}\n" for name, value in tasks.items())
    items = {item.id: item for item in kosinski_items(source.encode())}
    assert list(items.values()) == kosinski_items(json.dumps(tasks).encode())
    exchanged = items["transfer-0-false-belief-ba-belief"]
    assert (exchanged.story, exchanged.gold) == ("Ida opens the barn, and Ulf leads the goat to the pen.", "barn")
    told = items["contents-0-informed-ab-belief"]
    assert "phones the porter" in told.story and told.question.startswith("The porter") and told.gold == "nails"


@pytest.mark.parametrize(
    ("name", "folder", "size", "groups", "shortcut"),
    [("bigtom", "bigtom", 400, 200, 0.96), ("kosinski", "kosinski", 640, 320, 0.875)],
)
def test_sets_of_pairs(public_data, name, folder, size, groups, shortcut):
    public_data(folder)
    items = load_dataset(name, None, Monitor()).items
    assert (len(items), len({item.id for item in items}), len({item.group for item in items})) == (size, size, groups)
    assert sum(item.shortcut == item.gold for item in items) / size == shortcut
    assert 0.4 < sum(item.choices.index(item.gold) for item in items) / size < 0.6
    sample = load_dataset(name, 9, Monitor(), "report").items
    assert set(Counter((item.group, item.half) for item in sample).values()) == {2}
    assert {item.half for item in sample} == {"report"}


@pytest.mark.parametrize(("half", "size", "right", "wrong"), [("study", 5541, 5532, 0), ("report", 5582, 5536, 5)])
def test_the_simulator_alone_on_exploretom(public_data, half, size, right, wrong):
    public_data("exploretom")
    items = load_dataset("exploretom", None, Monitor(), half).items
    grades = []
    for item in items:
        with suppress(NotUnderstood):
            grades.append(solve_problem(item.problem()).answer == item.gold)
    assert (len(items), grades.count(True), grades.count(False)) == (size, right, wrong)


def test_the_prose_sample_is_balanced(public_data):
    public_data("exploretom")
    items = load_dataset("exploretom-prose", None, Monitor()).items
    assert Counter(item.half for item in items) == {"study": 200, "report": 200}
    answers = Counter(item.gold for item in items if item.choices)
    assert len(answers) == 4 and max(answers.values()) - min(answers.values()) <= 2


def test_a_file_is_halved_by_story(tmp_path):
    path = tmp_path / "q.jsonl"
    path.write_text("\n".join(json.dumps({"story": story, "question": "Where?"}) for story in "abac"))
    assert [item.id for item in load_dataset(str(path), None, Monitor(), "study").items] == ["1", "3", "4"]
    path.write_text(json.dumps({"story": "a", "question": "Where?"}))
    with pytest.raises(InputError, match="half is empty"):
        load_dataset(str(path), None, Monitor(), "report")


def test_a_group_is_right_only_if_all_of_it_is():
    cells = [("a", False, True, True), ("a", False, True, True), ("b", True, True, True), ("b", True, False, False)]
    keys = ("group", "false_belief", "correct", "shortcut_correct")
    rest = dict.fromkeys(["story_id", "order", "kind", "gold", "human"])
    rest |= {"status": "verified", "answer": "tin", "columns": {}}
    summary = summarise(dict(zip(keys, cell, strict=True)) | rest for cell in cells)
    groups = {label: score["accuracy"] for label, score in summary["groups"].items()}
    assert (groups["all"], groups["true belief"], groups["false belief"], groups["all, shortcut"]) == (0.5, 1, 0, 0.5)
    assert (summary["accuracy"], summary["by_belief"]["false belief"]["accuracy"]) == (0.75, 0.5)


def test_rewording_bigtom_turns_its_shortcut_round(public_data):
    public_data("bigtom")
    items = load_dataset("bigtom-reworded", None, Monitor()).items
    assert sum(item.shortcut == item.gold for item in items) < 0.1 * len(items)
