import csv
import json
import shutil
from collections import Counter
from pathlib import Path

import numpy as np
import pytest
import torch
from transformers import AutoTokenizer, BertConfig, BertModel

from doxa.agent.engines.protocol import Completion
from doxa.agent.models.hub import model_folder
from doxa.analysis.api import gelp, gelp_grid
from doxa.analysis.catalogue import resume
from doxa.analysis.gelp import grid
from doxa.analysis.gelp.judges import _asked, parse_yes_or_no
from doxa.analysis.gelp.nli import load_examples
from doxa.analysis.gelp.pairs import FACTORS, balanced_sample, load_pairs, read_pairs, words
from doxa.analysis.gelp.report import grid_sections
from doxa.analysis.report.comparison import compare
from doxa.analysis.runs import Run
from doxa.analysis.statistics import Clusters
from doxa.simulator import InputError, Monitor
from doxa.simulator.support.errors import Cancelled
from doxa.simulator.support.progress import Progress

NLI = "cross-encoder/nli-deberta-v3-xsmall"
ANIMALS = ["dog", "cat", "horse", "bird"]


@pytest.fixture(scope="module")
def pairs(public_data):
    public_data("gelp")
    return load_pairs(None, None, Monitor())[0]


@pytest.fixture
def items(tmp_path):
    rows = [["Premise", "Hypothesis", "Label", "Human", "Load"]]
    for at, animal in enumerate(ANIMALS):
        premise = f"A {animal} is asleep in the garden."
        rows.append([premise, f"A {animal} is asleep.", "entailment", "yes|yes|no", 1 + at % 2])
        rows.append([premise, f"No {animal} is asleep.", "contradiction", "no" if at else "yes", 1 + at % 2])
    with (tmp_path / "items.csv").open("w", newline="") as file:
        csv.writer(file, delimiter=";").writerows(rows)
    return tmp_path / "items.csv"


@pytest.mark.usefixtures("real_plots")
def test_the_baselines_have_the_recomputed_scores(pairs):
    outcome = gelp(baselines=True)
    assert (outcome["n"], outcome["human_accuracy"], outcome["human_errors"]) == (7680, 6653 / 7680, 1027)
    scores = [100 * each[key] for each in outcome["baselines"].values() for key in ("accuracy", "matching")]
    assert scores == pytest.approx(
        [50, 60.09, 50, 51.26, 50.17, 56.30, 90.61, 77.86, 99.71, 86.58, 100, 86.63], abs=0.05
    )
    assert [round(each["accuracy"] * 2560) for each in outcome["by_load"].values()] == [2375, 2206, 2072]
    assert outcome["load_slope"]["people"]["mean"] == pytest.approx((2072 - 2375) / 2560 / 2)
    assert "accuracy" not in outcome


def test_the_repairs_agree_with_a_separate_derivation(pairs, public_data):
    with public_data("gelp/gelp_hypothesis_repairs.csv").open(encoding="utf-8-sig") as file:
        theirs = {row["item_id"]: words(row["hypothesis_repaired"]) for row in csv.DictReader(file)}
    assert sum(words(pair.repaired or pair.hypothesis) != theirs[pair.id] for pair in pairs) < 10


@pytest.mark.parametrize("limit", [24, 100, 960])
def test_a_sample_is_balanced(pairs, limit):
    sample = balanced_sample(pairs, limit)
    assert len(sample) == limit
    assert max(Counter(tuple(map(pair.level, FACTORS)) for pair in sample).values()) == -(-limit // 96)
    for factor in FACTORS:
        assert np.ptp(list(Counter(pair.level(factor) for pair in sample).values())) <= 1
    assert 0.4 < sum((pair.plausibility == "plausible") == pair.label for pair in sample) / limit < 0.6
    assert set(sample) < set(balanced_sample(pairs, 2 * limit))


def test_copies_of_a_sentence_do_not_narrow_an_interval():
    right = np.random.default_rng(0).random(200) < 0.7
    once, tenfold = (Clusters([str(n) for n in range(200)] * k).bootstrap(np.tile(right, k)) for k in (1, 10))
    assert tenfold["interval"] == once["interval"]
    assert np.ptp(once["interval"]) == pytest.approx(3.92 * right.std() / 200**0.5, rel=0.15)


def test_responses_may_have_a_row_each(tmp_path):
    said = {"a": "yes", "b": "No", "c": "no"}
    rows = [
        {"participant": who, "premise": "A b.", "hypothesis": "B a.", "label": "e", "response": r}
        for who, r in said.items()
    ]
    (path := tmp_path / "items.json").write_text(json.dumps(rows))
    assert [(pair.label, pair.human) for pair in read_pairs(path, Monitor())] == [(True, False)]
    path.write_text(json.dumps([rows[0], rows[1] | {"label": 0}]))
    with pytest.raises(InputError, match="no label"):
        read_pairs(path, Monitor())


def test_a_classifiers_labels_are_read_from_its_config(items, tmp_path):
    outcome = gelp(model=NLI, items=items)
    assert (outcome["accuracy"], outcome["matching"], outcome["on_human_errors"]) == (1, 7 / 8, 0)
    for name, labels in {"swapped": ["ENTAILMENT", "contradiction", "neutral"], "unnamed": "abc"}.items():
        config = shutil.copytree(model_folder(NLI, Monitor()), tmp_path / name) / "config.json"
        config.write_text(json.dumps(json.loads(config.read_text()) | {"id2label": dict(enumerate(labels))}))
    assert gelp(model=str(tmp_path / "swapped"), items=items)["accuracy"] == 0
    with pytest.raises(InputError, match="will not guess"):
        gelp(model=str(tmp_path / "unnamed"), items=items)


def test_the_default_model_is_scored_by_yes_against_no(lm, items):
    rows = list(Run(Path(gelp(items=items)["run"])).rows())
    for row in rows[:2]:
        with torch.no_grad():
            chances = (
                lm.model(torch.tensor([lm.encode_opening([_asked((row["premise"], row["hypothesis"]))], "Answer:")]))
                .logits[0, -1]
                .softmax(0)
            )
        yes, no = (
            sum(float(chances[lm.encode(f" {form}")]) for form in (word, word.title())) for word in ("yes", "no")
        )
        assert (row["p"], row["entailed"]) == (pytest.approx(yes / (yes + no), abs=1e-4), yes > no)


@pytest.mark.parametrize(
    ("reply", "said"), [("**Yes**, it", True), ("Answer: no.", False), ("Not so", None), ("yes or no", None)]
)
def test_only_a_plain_yes_or_no_is_read(reply, said):
    assert parse_yes_or_no(Completion(reply)) is said


def test_a_served_reply_that_is_neither_counts_as_wrong(items, mock_server):
    def reply(body, number):
        asked = body["messages"][0]["content"]
        return ["Perhaps" if "dog" in asked else "No." if "Statement: No" in asked else "Yes."]

    outcome = gelp(server=mock_server(reply).url, items=items)
    assert (outcome["unparsed"], outcome["accuracy"], outcome["matching"]) == (2, 0.75, 0.75)


@pytest.mark.usefixtures("real_plots")
def test_a_lesioned_model_is_compared_item_by_item(pairs, tiny, tiny_mask):
    runs = [Run(Path(gelp(model=tiny("llama"), limit=48, mask=mask)["run"])) for mask in (None, tiny_mask)]
    before, after = ([row["p"] for row in run.rows()] for run in runs)
    assert before != after
    assert runs[0].outcome()["damaged_items"]["repaired"]["n"] == len(before) - 48 > 0
    found, (first, second) = compare(runs).found, (run.outcome() for run in runs)
    assert found["paired"]["matching"]["mean"] == pytest.approx(second["matching"] - first["matching"])
    assert found["paired"]["n"] == 48


def test_the_public_nli_files_are_all_read(public_data):
    public_data("nli")
    examples, held_out = load_examples([], Monitor())
    assert (len(examples), len(held_out), sum(example.entailed for example in examples[8330:9545])) == (
        11975,
        1000,
        613,
    )
    # Neither the hypothesis nor the overlap of words tells the label.
    for swapped, twin in zip(examples[9545::2], examples[9546::2], strict=True):
        assert swapped.hypothesis == twin.hypothesis in twin.premise
        assert (swapped.entailed, twin.entailed) == (False, True)


@pytest.mark.usefixtures("real_plots")
def test_a_grid_learns_skips_what_is_missing_and_resumes_to_the_same_weights(items, tmp_path, monkeypatch):
    tokenizer = AutoTokenizer.from_pretrained("sentence-transformers/all-MiniLM-L6-v2")
    shape = {"hidden_size": 16, "num_hidden_layers": 1, "num_attention_heads": 2, "intermediate_size": 16}
    torch.manual_seed(0)
    for part in (BertModel(BertConfig(**shape, initializer_range=0.2)), tokenizer):
        part.save_pretrained(tmp_path / "encoder")
    (tmp_path / "empty").mkdir()
    options = {"model": [str(tmp_path / "empty"), str(tmp_path / "encoder")], "nli_data": [items] * 10, "items": items}
    options |= {"epochs": 20, "batch": 8, "learning_rate": 0.003}

    def stop(report):
        if isinstance(report, Progress) and report.task.startswith("Tuning") and report.done == 5:
            raise Cancelled

    with monkeypatch.context() as patch, pytest.raises(Cancelled):
        patch.setattr(grid, "_SECONDS_BETWEEN_STORES", 0)
        gelp_grid(out=tmp_path / "run", monitor=Monitor(stop), **options)
    outcomes = resume(Run(tmp_path / "run"), Monitor()), gelp_grid(**options)
    (scores,) = outcomes[0]["models"].values()
    assert (scores["layers"], scores["heads"], scores["accuracy"], len(outcomes[0]["skipped"])) == (1, 2, 1, 1)
    folders = [Path(each["run"]) / scores["folder"] for each in outcomes]
    assert len({(folder / "model.safetensors").read_bytes() for folder in folders}) == 1
    assert gelp(model=str(folders[0]), items=items)["matching"] == scores["matching"]
    beside = gelp_grid(tuned=[str(folders[0])], nli_data=[items], items=items)
    assert [(each["matching"], "folder" in each) for each in beside["models"].values()] == [(scores["matching"], False)]
    assert grid_sections(beside)[2].grid[1][0].endswith("as it came")
    leaning = outcomes[0] | {"models": {"naysayer": scores | {"entailed_share": 0.04}}}
    assert len(grid_sections(outcomes[0])[0].notes) == 1
    assert "naysayer answers entailment to 4.0%" in grid_sections(leaning)[0].notes[1]
    shutil.copytree(tmp_path / "encoder", tmp_path / "empty", dirs_exist_ok=True)
    again = gelp_grid(out=tmp_path / "run", **options)
    assert (len(again["models"]), again["skipped"]) == (2, {})
