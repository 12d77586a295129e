import hashlib
from urllib.parse import unquote

import pytest

from doxa.analysis.data.datasets import fetch, load_dataset
from doxa.analysis.data.named import NAMED_SETS, NamedSet
from doxa.analysis.data.sources import Source
from doxa.simulator import DoxaError, InputError, Monitor
from doxa.simulator.solver import solve_problem
from doxa.simulator.text.answers import answer_key


@pytest.mark.parametrize(
    ("name", "file", "size", "right"),
    [
        ("hitom", "hitom/Hi-ToM_data.json", 200, 200),
        ("tomi", "tomi/corrected_test_balanced.jsonl", 1000, 999),
    ],
)
def test_the_simulator_alone(public_data, name, file, size, right):
    """The audit's test has `hitom-all`."""
    public_data(file)
    items = load_dataset(name, None, Monitor()).items
    grades = [answer_key(solve_problem(item.problem()).answer) == answer_key(item.gold) for item in items]
    assert (len(grades), sum(grades)) == (size, right)


@pytest.mark.parametrize(("name", "folder"), [("hitom", "hitom"), ("hitom-all", "hitom"), ("tomi", "tomi")])
def test_a_sample_has_several_orders(public_data, name, folder):
    public_data(folder)
    assert len({item.order for item in load_dataset(name, 30, Monitor()).items}) >= 3


@pytest.mark.parametrize(
    ("name", "file", "size", "stories"),
    [
        ("hitom", "hitom/Hi-ToM_data.json", 200, 40),
        ("bigtom-action", "bigtom/forward_action_true_belief.csv", 400, 200),
        ("irony", "kosinski/ToM_tasks.json", 24, 12),
        ("tombench", "tombench/Strange Story Task.jsonl", 967, None),
    ],
)
def test_a_set_has_its_size_and_no_favourite_place_for_the_answer(public_data, name, file, size, stories):
    public_data(file)
    items = load_dataset(name, None, Monitor()).items
    assert len({item.id for item in items}) == size
    assert stories in (None, len({item.story_id for item in items}))
    assert all(item.gold in item.choices and not item.gold.startswith(("A.", "B.")) for item in items if item.choices)
    if pairs := [item.choices[0] == item.gold for item in items if len(item.choices) == 2]:
        assert 0.3 < sum(pairs) / len(pairs) < 0.7


def test_synthetic_stories_need_no_data_and_change_with_the_seed(tmp_path, monkeypatch):
    monkeypatch.setenv("DOXA_DATA", str(tmp_path / "absent"))
    first, again, other = (load_dataset("synthetic", 5, Monitor(), seed=seed) for seed in (0, 0, 1))
    assert first == again != other
    assert [len(item.problem().steps) for item in first.items] == [item.story.count("\n") + 1 for item in first.items]


def test_fetch_brings_a_sets_files(loopback, tmp_path, monkeypatch):
    monkeypatch.setenv("DOXA_DATA", str(tmp_path))
    source = Source("set/a file", loopback(200, {}, b"data"), hashlib.sha256(b"data").hexdigest())
    monkeypatch.setitem(NAMED_SETS, "mine", NamedSet("", "", "", (source,)))
    assert not NAMED_SETS["mine"].to_json()["files"][0]["present"]
    assert [path.read_bytes() for path in fetch(["mine"], Monitor())] == [b"data"]
    assert [path.name for path in (tmp_path / "set").iterdir()] == ["a file"]
    with pytest.raises(InputError, match="no set"):
        fetch(["yours"], Monitor())


def test_each_address_is_the_one_in_the_datas_manifest(public_data):
    rows = (line.split("\t") for line in public_data("MANIFEST.tsv").read_text().splitlines())
    listed = {
        file: (f"https://raw.githubusercontent.com/{repo}/{commit}/{path}", sha)
        for file, repo, commit, path, _, sha, _ in rows
    }
    for source in {source for named in NAMED_SETS.values() for source in named.sources if not source.other_form}:
        assert (unquote(source.url), source.sha256) == listed[source.file]


def test_a_set_is_fetched_once_and_checked(loopback, dead_address, tmp_path, monkeypatch):
    monkeypatch.setenv("DOXA_DATA", str(tmp_path))
    checksum = hashlib.sha256(b"data").hexdigest()
    with pytest.raises(DoxaError, match="save it as"):
        Source("set/file", dead_address, checksum).read(Monitor())
    with pytest.raises(DoxaError, match="wrong checksum"):
        Source("set/file", loopback(200, {}, b"other"), checksum).read(Monitor())
    assert Source("set/file", loopback(200, {}, b"data"), checksum).read(Monitor()) == b"data"
    assert Source("set/file", dead_address, checksum).read(Monitor()) == b"data"
