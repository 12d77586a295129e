import hashlib
import json

import pytest

from doxa.analysis.datasets import load_dataset
from doxa.analysis.question_files import read_questions
from doxa.analysis.sources import Source
from doxa.simulator import DoxaError, InputError, Monitor
from doxa.simulator.answers import answer_key
from doxa.simulator.simulation import solve_problem

ROWS = [
    {"id": "a", "story": "Zoë puts the key in the box.\nZoë leaves.", "question": "Where is the key?", "answer": "box"},
    {"story": "The pen is in the cup.", "question": "Where is the pen?", "choices": ["cup", "jar"]},
]
CLEAN = "".join(json.dumps(row, ensure_ascii=False) + "\n" for row in ROWS)


@pytest.mark.parametrize(
    ("name", "file", "size", "right"),
    [
        ("hitom", "hitom/Hi-ToM_data.json", 200, 200),
        ("hitom-all", "hitom/Hi-ToM_data.json", 600, 583),
        ("tomi", "tomi/corrected_test_balanced.jsonl", 1000, 999),
    ],
)
def test_the_simulator_alone(public_data, name, file, size, right):
    public_data(file)
    items = load_dataset(name, None, Monitor()).items
    grades = [answer_key(solve_problem(item.problem()).answer) == answer_key(item.gold) for item in items]
    assert (len(grades), sum(grades)) == (size, right)
    assert len({item.order for item in load_dataset(name, 30, Monitor()).items}) >= 3


@pytest.mark.parametrize(
    "saved",
    [
        CLEAN.encode("utf-8-sig"),
        CLEAN.encode("utf-16"),
        CLEAN.encode("cp1252"),
        CLEAN.replace("\n", "\r\n\r\n").encode(),
        CLEAN.replace('"story"', '" Story"').encode(),
        json.dumps(ROWS, indent=2).encode(),
        f"```json\n// Mine\n{CLEAN}```".encode(),
    ],
    ids=["bom", "utf-16", "windows", "crlf", "capitals", "array", "fenced"],
)
def test_however_it_was_saved_a_file_gives_the_same_questions(tmp_path, saved):
    (tmp_path / "clean").write_text(CLEAN, "utf-8")
    (tmp_path / "saved").write_bytes(saved)
    items = read_questions(tmp_path / "saved")
    assert items == read_questions(tmp_path / "clean")
    assert [(item.id, item.gold, item.choices) for item in items] == [("a", "box", ()), ("2", None, ("cup", "jar"))]


@pytest.mark.parametrize(
    ("line", "message"),
    [
        ('{"story": "x"', "not valid JSON"),
        ('{"story": "x"}', "no question"),
        ("7", "no JSON object"),
        ('{"id": "a", "story": "x", "question": "y"}', "used twice"),
        ('{"story": "x", "question": "y", "choices": "a or b"}', "no list"),
    ],
)
def test_a_broken_row_is_named_by_its_line(tmp_path, line, message):
    (tmp_path / "q").write_text(CLEAN + line, "utf-8")
    with pytest.raises(InputError, match=f"Line 3 .*{message}"):
        read_questions(tmp_path / "q")


def test_a_set_is_fetched_once_and_checked(loopback, dead_address, tmp_path, monkeypatch):
    monkeypatch.setenv("DOXA_DATA", str(tmp_path))
    checksum = hashlib.sha256(b"data").hexdigest()
    with pytest.raises(DoxaError, match="save it as"):
        Source("set/file", dead_address, checksum).read(Monitor())
    with pytest.raises(DoxaError, match="wrong checksum"):
        Source("set/file", loopback(200, {}, b"other"), checksum).read(Monitor())
    assert Source("set/file", loopback(200, {}, b"data"), checksum).read(Monitor()) == b"data"
    assert Source("set/file", dead_address, checksum).read(Monitor()) == b"data"
