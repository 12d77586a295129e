"""Files as other programs export them. Those in `files/` are model-written and model-labelled."""

import csv
import io
import json
from datetime import date, datetime, time, timedelta
from itertools import permutations
from pathlib import Path

import numpy as np
import openpyxl
import pyarrow
import pyarrow.parquet
import pytest

from doxa.analysis.audit import AuditSettings, run_audit
from doxa.analysis.data.choices import choices
from doxa.analysis.data.datasets import load_dataset
from doxa.analysis.data.questions import read_questions
from doxa.simulator import InputError, Monitor

FILES = Path(__file__).parent / "files"
STORY = "Mira puts the coin in the tin and leaves. Olek moves it to the vase."
WHERE, WHO, KNOWS = "Where will Mira look for the coin?", "Who saw the coin?", "Does Mira know where the coin is?"
ASKED = {"story": STORY, "question": WHERE}
OPTIONS = ["vase", "tin"]
RIGHT = (STORY, WHERE, {"vase", "tin"}, "tin")


def as_lines(rows):
    return "".join(json.dumps(row) + "\n" for row in rows)


def as_csv(rows):
    """Lists and objects are flattened as Python prints them, which is what pandas does."""
    text = io.StringIO()
    writer = csv.DictWriter(text, list({name: None for row in rows for name in row}))
    writer.writeheader()
    writer.writerows(rows)
    return text.getvalue()


def as_parquet(rows, metadata=None):
    file = io.BytesIO()
    pyarrow.parquet.write_table(pyarrow.Table.from_pylist(rows).replace_schema_metadata(metadata), file)
    return file.getvalue()


def as_xlsx(rows):
    book, file = openpyxl.Workbook(), io.BytesIO()
    for row in [rows[0], *(row.values() for row in rows)]:
        book.active.append([str(cell) if isinstance(cell, list | dict) else cell for cell in row])
    book.save(file)
    return file.getvalue()


@pytest.fixture
def read(tmp_path):
    def read(data, *column, answer_as=None):
        data = as_lines(data) if isinstance(data, list) else data
        (tmp_path / "q").write_bytes(data if isinstance(data, bytes) else data.encode())
        return read_questions(tmp_path / "q", None, column, answer_as).items

    return read


def gist(item):
    return " ".join(item.story.split()), item.question, set(item.choices), item.gold


def chat(**messages):
    return [{"role": role, "content": content} for role, content in messages.items()]


def offered(*rows):
    return [ASKED | {"choices": options, "answer": answer} for options, answer in rows]


@pytest.mark.parametrize(
    ("name", "agree", "disputed", "unlabelled"),
    [
        ("boolean.jsonl", 2, 0, 0),
        ("empty-option.csv", 1, 0, 0),
        ("exported.csv", 2, 0, 1),
        ("letter-columns.csv", 1, 0, 0),
        ("lettered.jsonl", 2, 0, 0),
        ("near-options.jsonl", 0, 1, 0),
        ("other-names.jsonl", 1, 0, 0),
        ("people.jsonl", 1, 0, 0),
    ],
)
def test_the_audit_of_each_sample(name, agree, disputed, unlabelled):
    audit = run_audit(AuditSettings(data=str(FILES / name)), Monitor())
    assert (audit.counts()["agree"], len(audit.disputed), audit.unlabelled) == (agree, disputed, unlabelled)


def test_a_numpy_list_and_na_leave_two_options():
    assert [item.choices for item in read_questions(FILES / "exported.csv").items] == [("tin", "vase")] * 3


SHAPES = [
    {"passage": STORY, "query": WHERE, "options": OPTIONS, "gold": "tin"},
    {"Narrative": STORY, "Question": WHERE, "Answer Choices": "vase; tin", "Correct Answer": "(b)"},
    {"context": STORY, "question": WHERE, "answerA": "vase", "answerB": "tin", "label": "2"},
    {"input": f"{STORY} {WHERE}", "choices": OPTIONS, "target": "B"},
    {"input": f"{STORY}\nQuestion: {WHERE}\nOptions:\n(A) vase\n(B) tin\nAnswer:", "target": "(B)"},
    {"input": f"{STORY} {WHERE}", "target_scores": {"vase": 0, "tin": 1}},
    {"text": STORY, "question": WHERE, "choices": OPTIONS, "target": ["tin", "in the tin"]},
    {"story": STORY, "prompt": WHERE, "choices": OPTIONS, "answer": "B. tin"},
    {"story": STORY.replace(". ", ".\n").split("\n"), "question": WHERE, "choices": OPTIONS, "answer": "Option B"},
    {"story": STORY, "question": f"{WHERE} A) vase B) tin", "answer": "B"},
    {"story": STORY, "question": f"{WHERE}\nA. vase\nB. tin", "choices": OPTIONS, "answer": "B"},
    ASKED | {"choices": {"text": ["tin", "vase"], "label": ["B", "A"]}, "answerKey": "B"},
    ASKED | {"choices": {"text": OPTIONS, "label": ["0", "1"]}, "answerKey": "1"},
    ASKED | {"choices.text": ["tin", "vase"], "choices.label": ["B", "A"], "answerKey": "B"},
    ASKED | {"options": {"B": "tin", "A": "vase", "C": None}, "answer": "b"},
    ASKED | {"options": {"option_a": "vase", "option_b": "tin"}, "answer": "option_b"},
    ASKED | {"options": [{"label": "B", "text": "tin"}, {"label": "A", "text": "vase"}], "answer": "B"},
    ASKED | {"options": [{"text": "vase", "correct": False}, {"text": "tin", "correct": True}]},
    ASKED | {"options": [["A", "vase"], ["B", "tin"]], "answer": "B"},
    ASKED | {"mc1_targets": {"choices": OPTIONS, "labels": [0, 1]}},
    ASKED | {"choices": OPTIONS, "labels": [0, 1]},
    ASKED | {"choices": OPTIONS, "target_scores": {"tin": 1.0, "vase": 0.0}},
    ASKED | {"choices": ["B. tin", "A. vase"], "answer": "B"},
    ASKED | {"choices": ["1) tin", "2) vase"], "answer": 1},
    ASKED | {"choices": "A. vase, B. tin", "answer": "tin"},
    ASKED | {"choices": ["A.", "B. tin", "C. vase", "D. NA"], "answer": "B"},
    ASKED | {"choices": [None, "tin", "vase"], "answer": "B"},
    ASKED | {"choices": "vase||tin", "answer": "C"},
    ASKED | {"choices": "['vase' nan\n 'tin']", "answer": "C"},
    ASKED | {"choices": 'c("vase", NA, "tin")', "answer": "C"},
    ASKED | {"choices": "[np.str_('vase'), np.str_('tin')]", "answer": "B"},
    ASKED | {"choices": "('vase', 'tin')", "answer": "B"},
    ASKED | {"choices": str({"text": np.array(OPTIONS, object), "label": np.array(["A", "B"])}), "answer": "B"},
    ASKED | {"choices": str(np.array([{"text": "vase"}, {"text": "tin"}])), "answer": "B"},
    ASKED | {"choice0": "vase", "choice1": "tin", "label": 1},
    ASKED | {"option1": "vase", "option2": "tin", "answer": "option2"},
    ASKED | {"option1": "vase", "option2": "tin", "answer": "2.0"},
    ASKED | {"OPTION-A": "A. vase", "OPTION-B": "B. tin", "OPTION-C": float("nan"), "answer": "B"},
    ASKED | {"option A": "vase", "option C": "tin", "answer": "C"},
    ASKED | {"B": "N/A", "C": "tin", "D": "-", "A": "vase", "answer": "C"},
    ASKED | {"answers": OPTIONS, "correct_answer_id": 2},
    ASKED | {"answers": OPTIONS, "label": "B"},
    ASKED | {"answers": [{"text": "vase", "correct": False}, {"text": "tin", "correct": True}]},
    ASKED | {"answers": [{"text": "vase", "label": 0}, {"text": "tin", "label": 1}]},
    ASKED | {"answers": {"text": OPTIONS, "label": [0, 1]}},
    ASKED | {"options": ["(A)vase", "(B)tin"], "label": "B", "answer": None},
    ASKED | {"OPTION-A": "vase", "OPTION-B": "tin", "答案\nANSWER": "B"},
    ASKED | {"choices": OPTIONS, "answer": "tin", "gold": "B", "correct_index": 1},
    ASKED | {"choices": OPTIONS, "gold": "B", "response": "vase", "correct": False},
    {"article": STORY, "questions": [WHERE], "options": [OPTIONS], "answers": ["B"]},
]
NESTED = [
    {"doc_id": 0, "doc": {"context": STORY, "question": WHERE, "choices": OPTIONS, "label": "B"}, "target": "1"},
    {"input": WHERE, "choices": OPTIONS, "target": "B", "metadata": {"story": STORY}},
    {"input": chat(system=STORY, user=WHERE), "choices": OPTIONS, "target": "B"},
    {"input": chat(system="Answer briefly.", user=f"{STORY} {WHERE}"), "choices": OPTIONS, "target": "B"},
    {"input": [{"role": "user", "content": f"{STORY} {WHERE}"}], "choices": OPTIONS, "target": "B"},
    {
        "story": STORY,
        "question": {"stem": WHERE, "choices": [{"text": "vase", "label": "A"}, {"text": "tin", "label": "B"}]},
        "answerKey": "B",
    },
]


@pytest.mark.parametrize("saved", [as_lines, as_csv, as_parquet, as_xlsx])
def test_every_shape_in_every_format_gives_the_same_question(read, saved):
    for row in SHAPES + NESTED * (saved in (as_lines, as_parquet)):
        assert list(map(gist, read(saved([row])))) == [RIGHT], row


ROW = ASKED | {"choices": OPTIONS, "answer": "B"}
REST = {name: cell for name, cell in ROW.items() if name != "story"}


@pytest.mark.parametrize(
    "whole",
    [
        {name: {"0": cell, "1": cell} for name, cell in ROW.items()},
        {name: [cell, cell] for name, cell in ROW.items()},
        {"0": ROW, "1": ROW},
        {"columns": list(ROW), "index": [0, 1], "data": [list(ROW.values())] * 2},
        {"schema": {"fields": [{"name": "story"}]}, "data": [ROW, ROW]},
        {"features": [{"name": "story"}], "rows": [{"row_idx": 0, "row": ROW}, {"row_idx": 1, "row": ROW}]},
        {"id": "coin", "story": STORY, "questions": [REST, REST]},
        {"text": STORY, "qas": [REST, REST]},
        [{name: cell if name == "choices" else [cell] for name, cell in ROW.items()}] * 2,
    ],
    ids=["columns", "lists", "index", "split", "table", "hub", "one story", "one text", "boxed"],
)
def test_however_json_arranges_its_rows(read, whole):
    assert list(map(gist, read(json.dumps(whole)))) == [RIGHT] * 2


def test_a_table_from_r(read):
    text = f'"context"\t"question"\t"label"\t"kind"\t"id"\n"1"\t"{STORY}"\t"{KNOWS}"\tFALSE\tNA\tNA\n'
    assert [(item.id, item.story, item.gold, item.kind) for item in read(text)] == [("1", STORY, "no", None)]


def test_parquet_gives_class_names_and_values_that_can_be_stored(read):
    features = {"info": {"features": {"label": {"_type": "ClassLabel", "names": ["tin", "vase"]}}}}
    rows = [ASKED | {"label": label, "made": [date(2024, 1, 2)]} for label in (1, -1)]
    items = read(as_parquet(rows, {"huggingface": json.dumps(features)}))
    assert [item.gold for item in items] == ["vase", None]
    assert json.dumps(items[0].columns) == '{"made": ["2024-01-02"]}'


def test_other_names_beside_the_usual_ones_stay_extra_columns(read):
    extra = {"context": "lab", "label": "false belief", "options": "fast", "target": "Mira", "A": "3", "B": "4"}
    (item,) = read([ROW | extra])
    assert (gist(item), item.columns) == (RIGHT, extra)
    for extra in ({"A": "3", "B": "4"}, {"options": "fast"}, {"answer1": "tin", "answer2": "vase"}):
        (item,) = read([ASKED | {"answer": "tin"} | extra])
        assert (item.choices, item.columns) == ((), extra)


def test_a_title_is_not_taken_for_the_header(read):
    assert list(map(gist, read("Prompt,version 2\n" + as_csv([ROW])))) == [RIGHT]


@pytest.mark.parametrize("saved", [as_lines, as_csv, as_parquet])
def test_any_column_can_be_named(read, saved):
    row = {"Told as": STORY, "story": "no. 7", "meta": {"asks": WHERE, "key": ["tin"]}, "x": "vase", "y": "tin"}
    column = ["story=told as", "question=meta.asks", "answer=meta.key[0]", "choices=x", "choices=y"]
    (item,) = read(saved([row]), *column)
    assert (gist(item), item.columns) == (RIGHT, {"story": "no. 7"})


def test_what_is_left_of_a_nested_object_is_kept(read):
    (item,) = read([{"doc_id": 7, "doc": ROW | {"age": 4}}])
    assert item.columns == {"doc_id": "7", "doc.age": "4"}


def test_one_column_may_hold_story_and_question(read):
    row = {"choices": OPTIONS, "answer": "B"}
    assert gist(read([row | {"story": f"{STORY} {WHERE}"}], "question=story")[0]) == RIGHT
    assert gist(read(as_csv([row | {"question": f"{STORY} {WHERE}"}]), "story=question")[0]) == RIGHT


def test_a_role_can_be_left_without_a_column(read):
    (item,) = read([ASKED | {"label": "pilot"}], "answer=")
    assert (item.gold, item.columns) == (None, {"label": "pilot"})


def test_the_columns_used_are_told_and_kept():
    reports = []
    dataset = load_dataset(str(FILES / "other-names.jsonl"), None, Monitor(reports.append))
    assert dataset.columns == {"story": "context", "question": "question", "answer": "target", "choices": "options"}
    assert 'story from "context", question, answer from "target"' in reports[0].message
    assert load_dataset(str(FILES / "letter-columns.csv"), None, Monitor()).columns["choices"] == "A, B"
    with pytest.raises(InputError, match="named set"):
        load_dataset("synthetic", 1, Monitor(), column=["story=text"])


@pytest.mark.parametrize(
    ("rows", "golds"),
    [
        ([(OPTIONS, 1), (OPTIONS, 0)], ["tin", "vase"]),
        ([(OPTIONS, 1), (OPTIONS, 2)], ["vase", "tin"]),
        ([(OPTIONS, 1), (OPTIONS, 0), (OPTIONS, -1), (OPTIONS, "NaN")], ["tin", "vase", None, None]),
        ([([2, 1, 3], 1), ([10, 20], 20)], ["1", "20"]),
        ([([2, 1, 3], 1), (OPTIONS, "tin")], ["1", "tin"]),
        ([([2, 3, 1], 1), ([10, 20], 0)], ["3", "10"]),
        ([([-1, 1], -1)], ["-1"]),
        ([(["B", "A"], "A"), (OPTIONS, "B")], ["B", "tin"]),
        ([(["B", "A"], "A"), (OPTIONS, "tin")], ["A", "tin"]),
        ([(["A", "B"], "A")], ["A"]),
        ([(OPTIONS, "B"), (OPTIONS, "vase"), (OPTIONS, 0)], ["tin", "vase", "vase"]),
        ([(["Yes", "No"], False), (["No, she left", "Yes, she saw it"], "TRUE")], ["No", "Yes, she saw it"]),
        ([(["no", "yes"], 0), (["no", "yes"], 1)], ["no", "yes"]),
        ([("1,000, 2,000", 1000), (["four", "five"], 5.0)], ["1,000", "five"]),
        ([(["Mira", "Mira and Olek"], ["Olek", "Mira"]), (["Mira", "nobody"], [])], ["Mira and Olek", "nobody"]),
        ([("tin|None", "None"), ("['nothing' 'none']", "B"), ("Nan|Na|N/A", "N/A")], ["None", "none", "N/A"]),
        ([(["A. Smith", "B. Jones"], "B. Jones")], ["Jones"]),
        ([("A. red, white and blue B. green", "A")], ["red, white and blue"]),
    ],
)
@pytest.mark.parametrize("saved", [as_lines, as_csv])
def test_the_whole_file_shows_how_answers_name_options(read, rows, golds, saved):
    assert [item.gold for item in read(saved(offered(*rows)))] == golds


@pytest.mark.parametrize(
    ("options", "answer", "golds"),
    [
        (OPTIONS, 1, {"index0": "tin", "index1": "vase"}),
        (["3", "1", "2"], 2, {"text": "2", "index1": "1"}),
        (["B", "A"], "A", {"text": "A", "letter": "B"}),
        (["yes", "no"], 0, {"text": "no", "index0": "yes"}),
    ],
)
def test_an_answer_in_doubt_is_refused_until_the_user_says_which(read, options, answer, golds):
    rows = offered((OPTIONS, None), (options, answer))
    with pytest.raises(InputError, match=f"Line 2 .*--answer-as {'.*'.join(golds)}"):
        read(rows)
    assert {way: read(rows, answer_as=way)[1].gold for way in golds} == golds


def test_no_order_or_labelling_of_the_options_changes_the_answer(read):
    for options in permutations(["on the bed", "under the bed", "", "tin"]):
        for form, labels in ("{}. {}", "ABCD"), ("({}) {}", "dcba"), ("{1}", "ABCD"):
            shown = [text and form.format(label, text) for label, text in zip(labels, options, strict=True)]
            (item,) = read(offered((shown, labels[options.index("under the bed")])))
            assert (item.gold, item.choices) == ("under the bed", tuple(filter(None, options)))


@pytest.mark.parametrize(
    ("question", "column", "answer", "gold", "aliases"),
    [
        (KNOWS, "answer", False, "no", ()),
        (KNOWS, "label", 1, "yes", ()),
        ("How many coins are there?", "label", 1.0, "1", ()),
        ("What is in the tin?", "answer", "None", "None", ()),
        (WHERE, "answer", "NA", None, ()),
        (WHO, "answer", ["Mira", "Olek"], "Mira and Olek", ()),
        (WHO, "answer", [], "nobody", ()),
        (WHO, "target", ["Mira", "little Mira"], "Mira", ("little Mira",)),
        (WHERE, "target", ["tin", "can"], "tin", ("can",)),
        (WHERE, "answers", {"text": ["tin", "the tin"], "answer_start": [26, 22]}, "tin", ("the tin",)),
        (WHERE, "answer", {"value": "can", "aliases": ["tin"]}, "can", ("tin",)),
        (WHERE, "answer", [{"text": "vase", "correct": False}, {"text": "tin", "correct": True}], "tin", ()),
        ("How many are left?", "answer", "12-8=<<12-8=4>>4 are left.\n#### 4", "4", ()),
        ("When she returns, will Mira know where it is?", "answer", 0, "no", ()),
        ("Mira knows where the coin is.", "label", 0, "no", ()),
        ("Mira knows who moved it.", "label", 1, "yes", ()),
        ("Count the coins in the tin.", "label", 0, "0", ()),
        ("In the end, what is left?", "answer", 0, "0", ()),
    ],
)
@pytest.mark.parametrize("saved", [as_lines, as_csv])
def test_typed_answers_with_no_options(read, question, column, answer, gold, aliases, saved):
    (item,) = read(saved([{"story": STORY, "question": question, column: answer}]))
    assert (item.gold, item.aliases) == (gold, aliases)


def test_a_list_in_doubt_is_refused_until_the_user_says_which(read):
    rows = [{"story": STORY, "question": "What is in the tin?", "answer": ["coin", "key"]}]
    with pytest.raises(InputError, match=r"Line 1 .*--answer-as text.*--column aliases="):
        read(rows)
    assert read(rows, answer_as="text")[0].gold == "coin and key"
    assert [(item.gold, item.aliases) for item in read(rows, "aliases=answer")] == [("coin", ("key",))]


def test_a_letter_that_the_story_uses_is_an_answer(read):
    assert read([{"story": "Mira puts the coin in box B.", "question": WHERE, "answer": "B"}])[0].gold == "B"


@pytest.mark.parametrize(
    ("data", "column", "message"),
    [
        (offered((["tin", "vase", "The Tin."], "vase")), [], 'Line 1 .*"tin" and "The Tin." read the same'),
        (offered((["", "tin", "vase"], "A")), [], "Line 1 .*empty option"),
        (offered((OPTIONS, "A. tin")), [], "Line 1 .*label is another"),
        (offered((OPTIONS, ["A", "B"])), [], "Line 1 .*Several options"),
        (offered((OPTIONS, 0), (OPTIONS, 2)), [], "Line 1 .*unlike another"),
        (offered((OPTIONS, 0), (OPTIONS, 7)), [], "Line 2 .*none of the choices"),
        (offered((OPTIONS, "tin"), ([4, 5, 6], 3)), [], "Line 2 .*none of the choices"),
        (offered(([{"a": 1, "b": 2}, {"a": 2, "b": 3}], 0)), [], 'Line 1 .*no "text"'),
        ([ASKED | {"picks": OPTIONS, "answer": "B"}], [], "Line 1 .*--column choices="),
        ([ASKED | {"picks": OPTIONS, "label": 1}], [], "Line 1 .*--column choices="),
        ([ASKED | {"target": "tin", "label": "x"}], [], '"target" and "label" .*--column answer=target'),
        ([{"context": STORY, "passage": STORY, "question": WHERE}], [], "--column story=context"),
        ([{"scenario": "S1", "text": STORY, "question": WHERE}], [], '"scenario" and "text" could each be the story'),
        ([{"told": STORY, "question": WHERE, "choices": [{"text": "tin"}, {"text": "vase"}]}], [], 'no column "story"'),
        ([{"story": STORY, "question": "What is in the tin?", "label": 1}], [], "Line 1 .*--column choices="),
        ([{"told": STORY, "question": WHERE}], [], 'no column "story".*told.*--column story='),
        ([{"text": STORY, "asked": WHERE}], [], "Line 1 .*--column question="),
        ([ROW], ["answer=key"], 'no column "key".*story, question'),
        (as_csv([ROW]), ["story=told"], 'no column "told"'),
        ([ROW], ["plot=story"], "ROLE=NAME"),
        ([ROW], ["story=story", "story=question"], "twice"),
        (json.dumps({"train": [ROW], "test": [ROW, ROW]}), [], "several lists.*train, test"),
        (json.dumps({"train": [ROW], "test": [ROW]}), [], "several lists.*train, test"),
        (offered((["in the tin", "In  tin."], "A")), [], "Line 1 .*read the same"),
        ([ASKED | {"answers": [{"text": x, "label": int(x != "a")} for x in "abc"]}], [], "Line 1 .*Several options"),
        ([ASKED | {"response": "tin", "correct": True}], [], 'Line 1 .*"correct" seems.*--column answer='),
        ([ASKED | {"choices": OPTIONS, "prediction": "A", "correct": 0}], [], 'Line 1 .*"correct" seems'),
        ([{"story": STORY, "question": "Mira knows.", "label": n} for n in (0, 2)], [], "Line 1 .*--column choices="),
        (
            [{"story": STORY, "questions": [WHERE, WHO], "answers": ["tin"]}],
            [],
            'Line 1 .*2 questions.*"answers" lists 1',
        ),
        (as_parquet([ROW])[:-9], [], "no readable Parquet"),
        (as_parquet([ROW, ROW | {"story": None}]), [], "Row 2 .*no story"),
    ],
    ids=lambda value: value if isinstance(value, str) and len(value) < 50 else "",
)
def test_what_cannot_be_read_is_named_with_its_remedy(read, data, column, message):
    with pytest.raises(InputError, match=message):
        read(data, *column)


@pytest.mark.parametrize(
    "row",
    [
        {"answers": OPTIONS, "best": "tin"},
        {"answers": OPTIONS, "right_idx": 1},
        {"answers": OPTIONS, "is_correct": [False, True]},
        {"answers": [{"text": "vase", "ok": False}, {"text": "tin", "ok": True}]},
        {"answers": ["A. vase", "B. tin"]},
        {"answers": ["tin", "not enough information"]},
        {"answers": ["Yes", "No"], "question": KNOWS},
        {"answers": OPTIONS, "question": "Is it in the vase or the tin?"},
    ],
)
def test_what_may_be_options_is_not_all_accepted_until_the_user_says_so(read, row):
    with pytest.raises(InputError, match=r"Line 1 .*--column choices=answers.*--column aliases=answers"):
        read([ASKED | row])
    assert len(read([ASKED | row], "aliases=answers")[0].aliases) == 1


def test_accepted_answers_stay_so_beside_other_columns(read):
    (item,) = read([ASKED | {"answers": ["tin", "can"], "idx": 1, "model_answer": "tin"}])
    assert (item.choices, item.gold, item.aliases) == ((), "tin", ("can",))


@pytest.mark.parametrize(
    "written",
    [
        " (A) vase (B) tin",
        " (A) vase or (B) tin?",
        " a) vase, b) tin. Answer with the letter.",
        "\nA. the vase\nB. the tin",
        "\nOptions:\n[A] vase\n[B] tin\n\nAnswer with the letter only.\nAnswer:",
    ],
)
@pytest.mark.parametrize("choices", [None, OPTIONS, ["A", "B"]])
@pytest.mark.parametrize("answer", ["B", "tin"])
def test_options_are_taken_out_of_the_question(read, written, choices, answer):
    (item,) = read([{"story": STORY, "question": WHERE + written, "choices": choices, "answer": answer}])
    texts = [text.removeprefix("the ") for text in (*item.choices, item.gold)]
    assert (item.question, texts) == (WHERE, ["vase", "tin", "tin"])


@pytest.mark.parametrize(
    ("written", "question", "options"),
    [
        ("Is it in (A) the vase or (B) the tin?", "Is it in the vase or the tin?", ("the vase", "the tin")),
        ("It is in the (A) vase (B) tin", "It is in the", ("vase", "tin")),
        ("A. vase\nB. tin\nWhere is it?", "Where is it?", ("vase", "tin")),
        ("Where?\nA. vase\nB. tin\nMira is back.", "Where?\nMira is back.", ("vase", "tin")),
        ("Where? (A) vase (B) tin (C) Both (A) and (B)", "Where?", ("vase", "tin", "Both (A) and (B)")),
    ],
)
def test_the_rest_of_the_question_stays(read, written, question, options):
    (item,) = read([{"story": STORY, "question": written, "answer": "tin"}])
    assert (item.question, item.choices) == (question, options)


@pytest.mark.parametrize(
    ("question", "choices", "answer"),
    [
        ("Did A. Smith or B. Jones move it?", None, "Smith"),
        ("Suppose: (a) Mira returns (b) Olek leaves. Where will she look?", OPTIONS, "tin"),
        ("Suppose this.\nA. Mira returns.\nB. Olek leaves.\nWhere will she look?", None, "tin"),
        ("1. Mira takes 2.\n2. Olek takes none.\nHow many are gone?", None, "2"),
        ("Which hold? (a) Mira left (b) Olek left", ["(a) only", "both (a) and (b)"], "(a) only"),
    ],
)
def test_a_list_that_is_not_of_options_stays_in_the_question(read, question, choices, answer):
    (item,) = read([{"story": STORY, "question": question, "choices": choices, "answer": answer}])
    assert (item.question, item.choices, item.gold) == (question, tuple(choices or ()), answer)


@pytest.mark.parametrize("choices", [["tin", "vase"], ["jar", "tin", "vase"]])
def test_two_letterings_that_differ_are_refused_until_the_user_says_which(read, choices):
    rows = [{"story": STORY, "question": f"{WHERE} (A) vase (B) tin", "choices": choices, "answer": "B"}]
    with pytest.raises(InputError, match=r"Line 1 .*--column choices=\."):
        read(rows)
    assert gist(read(rows, "choices=")[0]) == RIGHT


def test_a_chat_with_earlier_turns_is_refused_until_the_user_names_its_messages(read):
    rows = [{"input": chat(user=STORY, assistant="OK.") + chat(user=WHERE), "choices": OPTIONS, "target": "B"}]
    column = ["story=input[0].content", "question=input[2].content"]
    with pytest.raises(InputError, match="Line 1") as refusal:
        read(rows)
    assert all(each in str(refusal.value) for each in column)
    assert gist(read(rows, *column)[0]) == RIGHT


@pytest.mark.parametrize("name", ["gold", "correct_answer", "Ground truth"])
@pytest.mark.parametrize(("choices", "right"), [(None, "The tin"), (OPTIONS, "B")])
def test_two_columns_of_answers_that_disagree_are_refused_until_the_user_says_which(read, name, choices, right):
    rows = [ASKED | {"choices": choices, "answer": answer, name: right} for answer in ("tin", "vase")]
    with pytest.raises(InputError, match=f"Line 2 .*--column answer={name} or --column answer=answer"):
        read(rows)
    assert [item.is_right("tin") for item in read(rows, f"answer={name}")] == [True, True]
    assert [item.gold for item in read(rows, "answer=answer")] == ["tin", "vase"]


def test_an_empty_answer_does_not_give_way_to_a_condition(read):
    assert read([ASKED | {"answer": None, "label": "false belief"}])[0].gold is None


@pytest.mark.parametrize(
    ("value", "form", "shown"),
    [
        (time(15, 30), "h:mm", "15:30"),
        (time(9, 5, 7), "hh:mm:ss", "09:05:07"),
        (time(15, 30), "[$-409]h:mm\\ AM/PM;@", "3:30 PM"),
        (timedelta(hours=26), "[h]:mm", "26:00"),
        (datetime(2024, 3, 5, 15, 30), "yyyy-mm-dd hh:mm", "2024-03-05 15:30"),
        (0.555, "0%", "56%"),
        (0.555, "0.0%", "55.5%"),
    ],
)
def test_an_answer_or_option_is_what_its_cell_shows(read, value, form, shown):
    book, file = openpyxl.Workbook(), io.BytesIO()
    book.active.append(["story", "question", "human", "answer", "option A", "option B"])
    book.active.append([STORY, WHERE, 0.555, value, "never", value])
    for column, number_format in ("C", "0%"), ("D", form), ("F", form):
        book.active[f"{column}2"].number_format = number_format
    book.save(file)
    (item,) = read(file.getvalue())
    assert (item.gold, item.choices, item.human) == (shown, ("never", shown), 0.555)


@pytest.mark.parametrize("options", [["Really?", "Really!"], ["to the bank", "at the bank"], ["1/2", "1:2"]])
def test_options_that_differ_only_a_little_are_told_apart(read, options):
    items = read(offered(*((options, answer.upper()) for answer in options)))
    assert [[item.is_right(option) for option in options] for item in items] == [[True, False], [False, True]]


@pytest.mark.parametrize("saved", [as_lines, as_csv, as_parquet])
def test_parallel_lists_give_a_question_each(read, saved):
    lists = {"questions": [WHERE, WHO], "options": [OPTIONS, ["Olek", "Ann"]], "answers": ["B", "A"]}
    items = read(saved([{"id": "h", "article": STORY.replace(". ", ".\n").split("\n")} | lists]))
    assert [item.id for item in items] == ["h-1", "h-2"]
    assert list(map(gist, items)) == [RIGHT, (STORY, WHO, {"Olek", "Ann"}, "Olek")]


def test_a_prompt_with_the_files_own_letters_keeps_an_empty_options_place():
    assert choices({"option_a": "", "option_b": "tin", "option_c": "vase", "option_d": "NA"}) == ("", "tin", "vase")


@pytest.mark.parametrize(
    ("rows", "refusal", "column", "gold"),
    [
        ([{"answer": "vase", "label": 0}, {"answer": "tin", "label": 1}], "Line 2.*candidate", "answer", "vase"),
        ([{"label": "false_belief", "key": "tin"}], "Line 1.*answer=key", "key", "tin"),
        ([{"answer": "tin|the metal tin"}], "Line 1.*aliases", "answer", "tin|the metal tin"),
    ],
)
def test_an_open_answer_that_may_be_no_gold_is_refused_until_it_is_named(read, rows, refusal, column, gold):
    rows = [ASKED | row for row in rows]
    with pytest.raises(InputError, match=refusal):
        read(rows)
    assert read(rows, f"answer={column}")[0].gold == gold
