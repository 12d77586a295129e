"""The paper's pipeline: traces, labels, tuning and scoring."""

import json
import os
import shutil
import socket
import subprocess
import sys
from dataclasses import replace
from pathlib import Path

import plain
import pytest
import torch
import transformers
from safetensors.torch import load_file

from doxa.agent import ask
from doxa.agent.models.lm_pbm import PooledLmPBM
from doxa.agent.settings import DEFAULT_MODEL
from doxa.analysis.api import bench
from doxa.analysis.bench.settings import BenchSettings
from doxa.analysis.catalogue import ANALYSES, command_of
from doxa.analysis.runs import Run
from doxa.analysis.train import lm as lm_training
from doxa.simulator import Cancelled, DoxaError, InputError, Monitor, Problem, Progress, TraceStep
from doxa.simulator.text.answers import answer_key
from doxa.verifier.calibration import Calibration
from doxa.verifier.lm import scorer as lm_scorer
from doxa.verifier.lm.card import lm_card


def run(analysis, out, monitor=None, **values):
    return ANALYSES[analysis].run(values, out, monitor or Monitor())


def weights(folder):
    return load_file(next((folder / "model").glob("*.safetensors")))


@pytest.fixture(scope="module")
def traces(short_synth, tmp_path_factory):
    folder = tmp_path_factory.mktemp("traces")
    short_synth(folder, steps=6, stories=15, traces=2, generator="uniform", convention="everyday")
    return folder


@pytest.fixture(scope="module")
def training(lm, traces, tmp_path_factory):
    """Settings that tune a tiny random model with the real tokenizer."""
    base = tmp_path_factory.mktemp("base")
    torch.manual_seed(0)
    sizes = {"hidden_size": 16, "intermediate_size": 16, "num_hidden_layers": 1, "num_attention_heads": 2}
    config = transformers.LlamaConfig(vocab_size=len(lm.tokenizer), initializer_range=0.2, **sizes)
    transformers.LlamaForCausalLM(config).save_pretrained(base)
    lm.tokenizer.save_pretrained(base)
    return {"base": str(base), "data": traces, "batch": 2, "learning_rate": 0.01, "device": "cpu"}


@pytest.fixture(scope="module")
def tuned(training, tmp_path_factory):
    return Path(run("train", tmp_path_factory.mktemp("tuned"), **training)["run"])


def test_steps_are_labelled_by_the_simulator_and_exported_for_trl(traces):
    exported = [json.loads(line) for line in (traces / "stepwise.jsonl").read_text().splitlines()]
    labelled = [(row, trace) for row in Run(traces).rows() for trace in row["traces"]]
    assert sum(trace["count"] for _, trace in labelled) == 30
    for example, (row, trace) in zip(exported, labelled, strict=True):
        pairs = list(zip(trace["steps"], row["steps"], strict=True))
        assert list(example) == ["prompt", "completions", "labels"]
        assert example["labels"] == [answer_key(step["belief"]) == answer_key(true["belief"]) for step, true in pairs]
        assert example["completions"] == [f"{true['text']} [{step['belief'] or 'unknown'}]" for step, true in pairs]
        assert row["question"] in example["prompt"]


@pytest.mark.parametrize("lora_rank", [4, 0])
def test_tuning_learns_its_traces(training, pbm, tmp_path, lora_rank):
    run("train", tmp_path / "pbm", **training | {"lora_rank": lora_rank, "epochs": 12, "stories": 64})
    verifier = PooledLmPBM(tmp_path / "pbm", lm_card(tmp_path / "pbm"), "cpu", pbm.tracker_scorer, Monitor())
    scores = {False: [], True: []}
    for story in lm_training._corpus(verifier.card.settings).training:
        for label, score, _ in lm_training._judged(verifier, story):
            scores[label].append(score)
    assert sum(scores[True]) / len(scores[True]) > sum(scores[False]) / len(scores[False]) + 0.15


def test_a_stopped_tuning_resumes_to_the_same_weights(training, tuned, tmp_path):
    def stop_midway(report):
        if isinstance(report, Progress) and report.task == "Tuning the model" and report.done == 5:
            monitor.stop.set()

    monitor, seen = Monitor(stop_midway), []
    with pytest.raises(Cancelled, match="resume"):
        run("train", tmp_path / "pbm", monitor, **training)
    (tmp_path / "pbm/training/checkpoint-5/trainer_state.json").write_text('{"global_')
    outcome = run("train", tmp_path / "pbm", Monitor(seen.append), **training)
    assert next(report.done for report in seen if getattr(report, "task", "") == "Tuning the model") == 4
    torch.testing.assert_close(weights(tmp_path / "pbm"), weights(tuned))
    counts = {outcome[f"{judge}_steps_by_order"]["all"]["n"] for judge in ("lm", "compact", "majority")}
    assert len(counts) == 1
    assert outcome["compact_steps_by_order"]["all"]["accuracy"] > 0.9
    assert {path.suffix for path in (tmp_path / "pbm").rglob("*.*")} <= {
        ".json",
        ".jsonl",
        ".safetensors",
        ".jinja",
        "",
    }


@pytest.mark.skipif(sys.platform != "linux", reason="names the loopback interface")
def test_two_processes_share_the_tuning(training, tuned, tmp_path):
    with socket.socket() as free:
        free.bind(("127.0.0.1", 0))
        port = free.getsockname()[1]
    programs = Path(sys.executable).parent
    launch = [programs / "torchrun", "--nproc-per-node=2", "--master-addr=127.0.0.1", f"--master-port={port}"]
    flags = [f"--{name.replace('_', '-')}={value}" for name, value in (training | {"batch": 1}).items()]
    command = [*launch, "--no-python", programs / "doxa", "train", *flags, "--out", tmp_path / "pbm", "--json"]
    done = subprocess.run(command, capture_output=True, text=True, env=os.environ | {"GLOO_SOCKET_IFNAME": "lo"})
    assert done.returncode == 0, done.stderr
    assert "0/12" in done.stderr
    assert weights(tmp_path / "pbm").keys() == weights(tuned).keys()
    assert Run(tmp_path / "pbm").manifest.summary["traces"] == 24


def test_shared_scoring_gives_the_plain_scores(tuned, pbm, chocolate, monkeypatch):
    monkeypatch.setattr(lm_scorer, "_GROUP", 7)
    verifier = PooledLmPBM(tuned, lm_card(tuned), "cpu", pbm.tracker_scorer, Monitor())
    problem = Problem.from_text(chocolate)
    for search in ("bon", "beam"):
        result = ask(chocolate, verifier=str(tuned), generator="uniform", search=search, n=32)
        assert (result.status, result.confidence) == ("unverified", None)
        for candidate in result.candidates:
            expected = plain.step_scores(verifier, problem, candidate.steps)
            assert [step.score for step in candidate.steps] == pytest.approx(expected, abs=1e-4)
        whole_traces = 32 * sum(len(verifier.wording.step(step)) for step in result.steps)
        assert 0 < result.tokens.scored < whole_traces


def test_the_real_model_writes_traces_and_is_tuned_on_them(lm, short_synth, one_question, tmp_path):
    written = short_synth(tmp_path / "traces", steps=3, stories=2, traces=1)
    assert written["tokens"]["generated"] > 0
    before = lm.model.model.layers[0].mlp.up_proj.weight.clone()
    run("train", tmp_path / "pbm", base=DEFAULT_MODEL, data=tmp_path / "traces", epochs=2, batch=1)
    assert torch.equal(before, lm.model.model.layers[0].mlp.up_proj.weight)
    outcome = bench(one_question, preset="paper", verifier=str(tmp_path / "pbm"), n=2)
    (row,) = Run(Path(outcome["run"])).rows()
    assert (row["traces"], row["status"]) == (2, "unverified")
    assert 0 < row["steps"][0]["score"] < 1
    assert command_of(Run(Path(outcome["run"]))).endswith("--preset paper -n 2")


def test_enough_held_out_stories_are_searched_for_a_threshold(training, short_writer, tmp_path, monkeypatch):
    monkeypatch.setattr(lm_training, "write_story", short_writer(6))
    monkeypatch.setattr(lm_training, "_FEWEST_TO_CALIBRATE", 2)
    run("train", tmp_path / "pbm", **training)
    calibration = lm_card(tmp_path / "pbm").calibration
    assert calibration.searches > 0
    assert calibration.threshold is None


class Believing:
    """Stands in for the tuned model: a score for each belief, and a perfect one for any step with a remark."""

    def __init__(self, scores):
        self.of = lambda traces: [1.0 if trace[-1].remark else scores.get(trace[-1].belief, 0) for trace in traces]
        self.along = lambda trace: self.of([[step] for step in trace])


@pytest.mark.parametrize(
    ("scores", "convention", "objection"),
    [
        ({"box": 0.99}, "everyday", None),
        ({"box": 0.99, None: 0.6}, "everyday", "rivals"),
        ({"box": 0.7}, "everyday", "only 0.70"),
        ({"box": 0.99}, "tomi", "not trained under"),
    ],
)
def test_verified_needs_a_threshold_no_rival_and_no_help_from_remarks(tuned, pbm, scores, convention, objection):
    problem = Problem.from_text("Ida puts the key in the box. Where is the key?", convention=convention)
    calibration = Calibration(threshold=0.9, edges=[0, 0.9], confidences=[0.5, 0.99], searches=1000)
    scorer = lm_scorer.LmScorer(
        problem, lm_card(tuned), Believing(scores), lambda: pbm.tracker_scorer(problem), calibration
    )
    trace = [TraceStep(problem.steps[0], "box", 1.0, "Trust me.")]
    found = scorer.verdict(trace).objection
    assert objection in found if objection else found is None
    assert replace(scorer, calibration=None).verdict(trace).objection


def test_damaged_weights_are_reported(tuned, tmp_path, chocolate):
    copy = shutil.copytree(tuned, tmp_path / "copy")
    lm_card(copy).model_copy(update={"sha256": "another"}).write(copy)
    (copy / "model/adapter_model.safetensors").write_bytes(b"cut")
    with pytest.raises(DoxaError, match="damaged"):
        ask(chocolate, verifier=str(copy), generator="uniform")


def test_the_paper_preset_yields_to_flags_and_needs_an_lm_pbm(tuned):
    given = {"data": "hitom", "preset": "paper", "verifier": str(tuned)}
    settings = BenchSettings.checked(given)
    assert (settings.generator, settings.strategy, settings.n) == ("free", "bon", 1024)
    assert BenchSettings.checked(given | {"search": "beam"}).beam_shape == (16, 16)
    with pytest.raises(InputError, match="doxa train --base"):
        BenchSettings.checked(given | {"verifier": "pbm"})


def test_training_without_traces_says_how_to_make_them(tmp_path):
    run("synth", tmp_path / "bare", stories=3)
    for data in ({}, {"data": tmp_path / "bare"}, {"data": tmp_path / "absent"}):
        with pytest.raises(InputError, match="doxa synth --traces"):
            run("train", None, base=DEFAULT_MODEL, **data)
