import json
from pathlib import Path

import pytest

from doxa.analysis.api import bench
from doxa.analysis.catalogue import ANALYSES, resume
from doxa.analysis.runs import Run, open_run
from doxa.analysis.train.settings import SynthSettings
from doxa.simulator import Cancelled, DoxaError, InputError, Monitor

QUICK = {"generator": "uniform", "search": "bon", "n": 2}


@pytest.fixture
def questions(short_synth, tmp_path):
    outcome = short_synth(tmp_path / "synth", steps=6, stories=8, split="held-out")
    return Path(outcome["run"]) / outcome["file"]


def answers(outcome):
    return [(row["id"], row["answer"], row["steps"]) for row in Run(Path(outcome["run"])).rows()]


def test_a_run_records_what_made_it(one_question, home):
    outcome = bench(one_question)
    assert (outcome["n"], outcome["accuracy"]) == (1, 1.0)
    assert Path(outcome["run"]).parent == home / "runs"
    manifest = Run(Path(outcome["run"])).manifest
    assert (manifest.format, manifest.settings["verifier"], manifest.settings["seed"]) == (1, "pbm", 0)
    assert manifest.sources["generator"]["revision"] and manifest.sources["generator"]["dtype"]
    assert len(manifest.sources["data"]["sha256"]) == len(manifest.sources["pbm"]["sha256"]) == 64
    assert "torch" in manifest.libraries


def test_a_stopped_run_resumes_to_the_same_answers(questions, tmp_path):
    out = tmp_path / "run"
    stopping = Monitor(lambda report: getattr(report, "done", 0) == 3 and stopping.stop.set())
    with pytest.raises(Cancelled, match="doxa runs resume"):
        bench(questions, out=out, monitor=stopping, **QUICK)
    with (out / "items.jsonl").open("a") as items:
        items.write('{"id": "7", "ans')
    assert 0 < len(list(Run(out).rows())) < 8
    assert answers(resume(Run(out), Monitor())) == answers(bench(questions, **QUICK))


def test_other_settings_or_other_data_are_not_resumed(questions, tmp_path):
    out = tmp_path / "run"
    bench(questions, out=out, **QUICK)
    before = (out / "items.jsonl").read_bytes()
    with pytest.raises(InputError, match="--seed 0"):
        bench(questions, out=out, seed=1, **QUICK)
    questions.write_text(questions.read_text("utf-8").replace("the", "The"), "utf-8")
    with pytest.raises(InputError, match="data has changed"):
        bench(questions, out=out, **QUICK)
    assert (out / "items.jsonl").read_bytes() == before


def test_a_folder_of_other_files_is_left_alone(questions, tmp_path):
    with pytest.raises(InputError, match="no run folder"):
        bench(questions, out=tmp_path)


def test_two_runs_cannot_share_a_folder(tmp_path):
    with open_run(tmp_path / "run", "synth", SynthSettings(), {}), pytest.raises(InputError, match="in use"):
        ANALYSES["synth"].run({}, tmp_path / "run", Monitor())


def test_a_newer_format_is_refused(questions):
    (questions.parent / "run.json").write_text('{"format": 2}')
    with pytest.raises(DoxaError, match="newer Doxa"):
        Run(questions.parent)


def test_a_failed_question_counts_as_wrong_and_the_run_goes_on(tmp_path):
    story = "Ida puts the key in the red_box."
    rows = [
        {"story": story, "question": "Where does Zed think the key is?", "answer": "box"},
        {"story": story, "question": "Where is the key?", "answer": "In the red box"},
        {"story": story, "question": "Where is the key?", "answer": "blue box"},
        {"story": story, "question": "Where is the key?"},
    ]
    (tmp_path / "q.jsonl").write_text("\n".join(map(json.dumps, rows)))
    outcome = bench(tmp_path / "q.jsonl", generator="uniform")
    stored = list(Run(Path(outcome["run"])).rows())
    assert [row["correct"] for row in stored] == [False, True, False, None]
    assert stored[0]["status"] == "failed"
    assert (outcome["n"], outcome["accuracy"]) == (4, pytest.approx(1 / 3))


def test_the_pbm_on_hitom(public_data):
    public_data("hitom/Hi-ToM_data.json")
    outcome = bench("hitom", generator="uniform", limit=40)
    assert outcome["n"] == 40
    assert outcome["accuracy"] >= 0.98


def test_hitoms_shortcut(public_data):
    class Silent:
        def proposer(self, problem, sampling):
            raise InputError("No answer is needed.")

    public_data("hitom/Hi-ToM_data.json")
    outcome = bench("hitom", generator=Silent(), verifier="none")
    assert outcome["n"] == 200
    assert (outcome["shortcut"]["alone"]["accuracy"], outcome["shortcut"]["misses"]["n"]) == (0.955, 9)


def test_an_alias_counts_as_right(tmp_path):
    row = {"story": "Ida puts the key in the red box.", "question": "Where is the key?", "answer": "scarlet box"}
    (path := tmp_path / "q.jsonl").write_text(json.dumps([row, row | {"aliases": ["the red box"]}]))
    assert bench(path, generator="uniform")["accuracy"] == 0.5
