import csv
import io
import json

import openpyxl
import pytest

from doxa.analysis.data.datasets import load_dataset
from doxa.analysis.data.questions import read_questions
from doxa.simulator import InputError, Monitor

HEADER = ["id", "story", "question", "answer", "choices", "human", "Age group"]
ROWS = [
    [
        "1",
        'Zoë says "hi", then puts the key in the box.\nZoë leaves; it rains.',
        "Where is the key?",
        "box",
        "",
        "0.5",
        "4",
    ],
    ["2", "The pen is in the cup.", "Where is the pen?", "cup", "cup | jar", "0.25", "adult"],
]
OBJECTS = [dict(zip(HEADER, row, strict=True)) for row in ROWS]
LINES = "".join(json.dumps(row, ensure_ascii=False) + "\n" for row in OBJECTS)


def delimited(rows, separator=","):
    text = io.StringIO()
    csv.writer(text, delimiter=separator).writerows(rows)
    return text.getvalue()


def workbook(*sheets, merged=None):
    book, file = openpyxl.Workbook(), io.BytesIO()
    for rows in sheets:
        sheet = book.create_sheet()
        for row in rows:
            sheet.append(row)
    if merged:
        sheet.merge_cells(merged)
    book.save(file)
    return file.getvalue()


def changed(**cells):
    return [
        HEADER,
        *(
            [(row | {name: values[at] for name, values in cells.items()})[n] for n in HEADER]
            for at, row in enumerate(OBJECTS)
        ),
    ]


CLEAN = delimited([HEADER, *ROWS])
SAVED = {
    "semicolons": delimited(changed(human=["0,5", "0,25"]), ";").encode("cp1252"),
    "tabs": delimited([HEADER, *ROWS], "\t").encode("utf-16"),
    "sep": ("sep=|\n" + delimited([HEADER, *ROWS], "|")).encode("utf-8-sig"),
    "title": delimited([["Study 2, pilot"], [], HEADER, ROWS[0], [""] * 7, HEADER, ROWS[1], []]).encode(),
    "order": delimited([row[::-1] for row in [[" ID", "Story ", "QUESTION", *HEADER[3:]], *ROWS]]).encode(),
    "mac": CLEAN.replace("\r\n", "\r").encode(),
    "percent": delimited(changed(human=["50%", "25 %"])).encode(),
    "exponent": delimited(changed(human=["5.0E+01", "2.5e1"])).encode(),
    "hundreds": delimited(changed(human=["50", "25"])).encode(),
    "letter": delimited(changed(answer=["box", "(A)"], choices=["", "['cup', 'jar']"])).encode(),
    "option columns": delimited(
        [
            [*HEADER, "Option B", "Option A"],
            *([*r, *o] for r, o in zip(changed(choices=["", ""])[1:], [[], ["jar", "cup"]], strict=True)),
        ]
    ).encode(),
    "lines": LINES.encode("utf-8-sig"),
    "fenced": f"```json\n// Mine\n{LINES}```".replace("\n", "\r\n").encode(),
    "array": json.dumps([OBJECTS[0], OBJECTS[1] | {"id": 2, "choices": ["cup", "jar"]}], indent=2).encode(),
    "enclosed": json.dumps({"version": 1, "prompt": "Answer briefly.", "data": OBJECTS}).encode(),
    "xlsx": workbook(
        [["Notes"]], [["Study 2"], [], *([None, *row] for row in changed(id=[1.0, 2], human=[0.5, 0.25]))]
    ),
}


def read(tmp_path, data):
    (tmp_path / "questions").write_bytes(data if isinstance(data, bytes) else data.encode())
    return read_questions(tmp_path / "questions").items


def test_a_clean_file(tmp_path):
    first, second = read(tmp_path, CLEAN)
    assert (first.id, first.story, first.gold, first.human) == ("1", ROWS[0][1], "box", 0.5)
    assert (second.choices, second.columns) == (("cup", "jar"), {"Age group": "adult"})


@pytest.mark.parametrize("form", SAVED)
def test_however_it_was_saved_a_file_gives_the_same_questions(tmp_path, form):
    assert read(tmp_path, SAVED[form]) == read(tmp_path, CLEAN)


def test_a_story_merged_beside_its_questions_belongs_to_each(tmp_path):
    rows = [["story", "question"], ["A pen is in a cup.", "Where is it?"], [None, "What is in the cup?"]]
    assert [item.story for item in read(tmp_path, workbook(rows, merged="A2:A3"))] == ["A pen is in a cup."] * 2


def test_unquoted_tsv_may_begin_with_speech(tmp_path):
    (item,) = read(tmp_path, 'story\tquestion\n"Hello," says Ida.\tWho speaks?\n')
    assert item.story == '"Hello," says Ida.'


@pytest.mark.parametrize(
    ("text", "message"),
    [
        (LINES + '{"story": "x"', "Line 3 .*not valid JSON"),
        (LINES + '{"story": "x"}', "Line 3 .*no question"),
        (LINES + "7", "Line 3 .*no JSON object"),
        (CLEAN + "2,x,y", "Line 5 .*used twice"),
        (CLEAN + "3,x,y,,a or b", "Line 5 .*no list"),
        (CLEAN + "3,x,y,tin,cup|jar", "Line 5 .*none of the choices"),
        (CLEAN + "3,x,y,,,most", "Line 5 .*human"),
        (CLEAN + "3,x,y,,,,,more", "Line 5 .*more cells"),
        (CLEAN + '3,"x,y\n4,x,y', "Line 5 .*quote"),
        (CLEAN.replace("question", "asked"), 'no column "question".*asked.*--column question='),
        (CLEAN.replace("answer", "Story"), "Line 1 .*two columns"),
        (workbook([HEADER, ROWS[0], ["2", "x"]]), "Row 3 .*no question"),
        (workbook([HEADER])[:300], "no readable xlsx"),
        (delimited([HEADER]), "no questions"),
        ("", "no column"),
    ],
    ids=lambda value: value if isinstance(value, str) and len(value) < 40 else "",
)
def test_what_is_broken_is_named(tmp_path, text, message):
    with pytest.raises(InputError, match=message):
        read(tmp_path, text)


def test_options_are_shuffled_whatever_their_order_in_the_file(tmp_path):
    def firsts(options):
        (tmp_path / "q").write_text(
            delimited([["story", "question", "choices"], *([f"Story {n}.", "Which?", options] for n in range(40))])
        )
        return [item.choices[0] for item in load_dataset(str(tmp_path / "q"), None, Monitor()).items]

    assert firsts("cup|jar") == firsts("jar|cup")
    assert 10 < firsts("cup|jar").count("cup") < 30
