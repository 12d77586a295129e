"""Whole runs: on tiny models of each family, and a small one on the default model."""

import json
import re
from contextlib import suppress
from dataclasses import replace
from pathlib import Path

import pytest

from doxa.agent import ask
from doxa.agent.models.mask_card import mask_card
from doxa.agent.settings import Settings, save_defaults, saved_defaults
from doxa.analysis.api import bench, sparsity
from doxa.analysis.catalogue import resume
from doxa.analysis.data.kosinski import kosinski_items
from doxa.analysis.runs import Run
from doxa.analysis.sparsity import run as sparsity_run
from doxa.analysis.sparsity import settings as sparsity_settings
from doxa.analysis.sparsity.report import findings
from doxa.analysis.sparsity.settings import OPTIONAL_STAGES, SparsitySettings
from doxa.analysis.sparsity.texts import gather_texts
from doxa.simulator import InputError, Monitor
from doxa.simulator.support.errors import Cancelled
from doxa.simulator.support.progress import Progress

PLOTS = {"sweep", "conditions", "localization", "mmlu", "rank", "sinks", "angles", "compression"}
QUESTION = "Ida puts the key in the box and leaves. Ulf moves it to the jar. Where will Ida look?"


@pytest.fixture
def small(public_data, tmp_path):
    for name, split in (("general", "valid"), ("perplexity", "test")):
        (tmp_path / f"{name}.txt").write_bytes(public_data(f"wikitext2/{split}.txt").read_bytes()[:9000])
    (tmp_path / "mmlu.csv").write_text(
        "Subject;Question;Choices;Answer\nsums;1 + 1?;1 | 2 | 3;B\nart;Red?;yes | no;0\n"
    )
    public_data("kosinski")
    files = {"general_data": "general.txt", "perplexity_data": "perplexity.txt", "mmlu_data": "mmlu.csv"}
    sizes = {"samples": 2, "scenarios": 1, "blocks": 2, "block_length": 32, "rescue_questions": 1, "n": 2}
    return {name: tmp_path / file for name, file in files.items()} | sizes


@pytest.fixture
def shorten(monkeypatch):
    """Cuts what no option can: the stories' length, the cells of each scenario, and the preset's other sizes."""

    def cut(cells, irony=1, **sizes):
        def ends(items, groups=""):
            return [replace(item, story=item.story[-30:]) for item in items if re.search(groups, item.group)]

        def gathered(*arguments):
            texts = gather_texts(*arguments)
            choosing, scored = ends(texts.choosing, "false belief-0$"), ends(texts.scored, cells)
            return replace(texts, choosing=choosing, scored=scored, irony=ends(texts.irony[:irony]))

        least = {"choosing_scenarios": 1, "lengths": (2, 5), "passages": 1, "watched_texts": 1, "rescue_steps": 4}
        monkeypatch.setitem(sparsity_settings._SIZES, "quick", replace(SparsitySettings().sizes, **least | sizes))
        monkeypatch.setattr(sparsity_run, "gather_texts", gathered)

    return cut


@pytest.mark.parametrize("architecture", ["qwen3", "gpt2", "jamba"])
@pytest.mark.usefixtures("real_plots")
def test_every_stage_runs_or_says_why_not(tiny, small, shorten, architecture):
    # One run keeps the preset's own sizes.
    if architecture != "qwen3":
        shorten(cells="-ab$")
    slow = ["rescue"] + ["localization"] * (architecture == "jamba")
    outcome = sparsity(model=tiny(architecture), kappa=[0.02], skip=slow, **small)
    folder, rotary = Path(outcome["run"]), architecture == "qwen3"
    assert list(outcome["tom"]) == list(outcome["perplexity"]) == ["intact", "perturbed", "random", "magnitude"]
    assert len(set(outcome["perplexity"].values())) == 4
    assert (outcome["kappa"], len(outcome["conditions"]["perturbed"])) == (0.02, 8)
    assert outcome["masked"] == mask_card(folder).masked > 0
    assert set(outcome["skipped"]) == {*slow, *["rope"] * (not rotary)}
    plots = {path.stem for path in folder.glob("*.png")}
    assert plots == PLOTS - set(slow) | ({"rope_q", "rope_k"} if rotary else set())
    page = (folder / "report.html").read_text(encoding="utf-8")
    assert page.count("<img") == len(plots)
    assert "not above chance" in page
    assert ("no rotary position embedding" in page) != rotary


def test_a_run_that_is_stopped_in_each_stage_ends_as_an_unbroken_one(tiny, small, shorten, tmp_path):
    # A stage is stopped at its fourth unit of work, so these keep four.
    shorten(cells="false-belief-ab$", irony=8, choosing_scenarios=2, watched_texts=4)
    options, seen = small | {"model": tiny("llama"), "kappa": [0.01, 0.02], "skip": ["rescue"], "memory": 4e-5}, []

    def stop_once_in_each(report):
        if isinstance(report, Progress) and report.done > 2 and (stage := report.task.split(",")[0]) not in seen:
            seen.append(stage)
            raise Cancelled

    with pytest.raises(Cancelled, match="runs resume"):
        sparsity(out=tmp_path / "run", monitor=Monitor(stop_once_in_each), **options)
    assert [path.name for path in (tmp_path / "run" / "fisher" / "ToM").iterdir()] == ["layer-0.safetensors"]
    resumed = None
    while not resumed:
        with suppress(Cancelled):
            resumed = resume(Run(tmp_path / "run"), Monitor(stop_once_in_each))
    assert len(seen) > 3
    assert resumed | {"run": ""} == sparsity(**options | {"memory": 1}) | {"run": ""}
    ids = [row["id"] for row in Run(tmp_path / "run").rows()]
    assert len(ids) == len(set(ids))


@pytest.mark.usefixtures("real_plots")
def test_the_default_model_is_lesioned_only_for_those_who_ask(lm, small, shorten, one_question, tmp_path):
    shorten(cells="transfer.*false-belief-ab$")

    def attempts(**options):
        result = ask(QUESTION, search="vote", n=64, verifier="none", **options)
        return result.lesion, {tuple(step.belief for step in each.steps): each.count for each in result.candidates}

    before = attempts()
    outcome = sparsity(kappa=[0.002], skip=["localization", "compression"], **small)
    assert outcome["perplexity"]["perturbed"] > 1.25 * outcome["perplexity"]["random"]
    assert "harms the model's language" in outcome["findings"][-1]
    assert (outcome["rescue"]["n"], list(outcome["rescue"]["states"])) == ([1, 2], ["intact", "perturbed", "uniform"])
    assert set(outcome["rope"]["kinds"]) == {"q", "k"}
    lesion, counts = attempts(mask=outcome["run"])
    assert (lesion, counts == before[1]) == (f"{outcome['masked']:,} weights, κ = 0.002", False)
    assert attempts() == before == (None, before[1])
    assert ask(QUESTION, mask=outcome["run"]).status != "exact"
    benched = Run(Path(bench(one_question, mask=outcome["run"], baselines=False)["run"]))
    assert benched.manifest.sources["mask"]["masked"] == outcome["masked"]
    save_defaults(Settings(mask=tmp_path, n=5))
    assert "mask" not in saved_defaults()


def test_the_texts_that_find_the_mask_are_never_those_that_are_scored(small, public_data, tmp_path):
    def gathered(**options):
        return gather_texts(SparsitySettings.checked(small | options), Monitor())

    with pytest.raises(InputError, match="shares passages"):
        gathered(general_data=public_data("wikitext2/test.txt"))
    scored = kosinski_items(public_data("kosinski/ToM_tasks.json").read_bytes())[500]
    (tmp_path / "tom.json").write_text(json.dumps({"story": scored.story, "question": "It is in the", "answer": "x"}))
    with pytest.raises(InputError, match="scenarios that are scored"):
        gathered(tom_data=tmp_path / "tom.json")
    (tmp_path / "tom.txt").write_bytes(b"\xef\xbb\xbf\r\nIda looks in the box\r\n")
    assert gathered(tom_data=tmp_path / "tom.txt").tom == [("Ida looks in the", "box")]
    assert gathered(tom_data=tmp_path / "tom.txt", loss="last").tom == [("Ida looks in the box", None)]


@pytest.mark.parametrize(
    ("options", "remedy"),
    [
        ({"server": "http://127.0.0.1:1"}, "needs the weights"),
        ({"kappa": [2]}, "from 0 to 0.1"),
        ({"skip": ["all"]}, OPTIONAL_STAGES[0]),
    ],
)
def test_a_wrong_call_is_explained(options, remedy):
    with pytest.raises(InputError, match=remedy):
        SparsitySettings.checked(options)


def test_the_papers_preset_has_its_grid_and_names_what_differs():
    settings = SparsitySettings.checked({"preset": "paper", "general_data": "c4.txt", "samples": 7})
    assert (settings.kappa[::24], settings.scenarios, settings.samples) == ([2e-6, 5e-5], 20, 7)
    assert [option in " ".join(settings.departures()) for option in ("--tom-data", "--general-data")] == [True, False]


@pytest.mark.parametrize(
    ("intact", "magnitude", "words"),
    [(0.1, -0.1, "a null result"), (-0.1, 0.1, "not clearly more"), (-0.1, -0.1, "more than under either")],
)
def test_a_fall_counts_only_beyond_its_interval_and_both_controls(intact, magnitude, words):
    def change(upper):
        return {
            key: {"mean": -0.2, "interval": [-0.5, upper]} for key in ("sampled", "forced", "margin", "reality_margin")
        }

    good, poor = ({"sampled": {"accuracy": low + 0.1, "interval": [low, low + 0.2]}} for low in (0.5, 0.1))
    summary = {"masked": 5, "states": {"intact": good}, "conditions": {"intact": {"contents, false belief": poor}}}
    summary |= {"perturbed_less": {"intact": change(intact), "random": change(-0.1), "magnitude": change(magnitude)}}
    before, sampled, _, perplexity = findings(summary | {"perplexity": {"intact": 10, "perturbed": 11}})
    assert "neither false-belief condition" in before
    assert words in sampled
    assert perplexity == "Perplexity goes from 10.00 to 11.00."


def test_scores_without_a_bos_token_are_not_resumed_with_one(tiny, small, shorten, tmp_path, monkeypatch):
    def stop(report):
        if isinstance(report, Progress) and report.task.startswith("Sweep") and report.done:
            raise Cancelled

    shorten(cells="false-belief-ab$")
    with pytest.raises(Cancelled):
        sparsity(model=tiny("llama"), kappa=[0.02], out=tmp_path / "run", monitor=Monitor(stop), **small)
    # A run that recorded none, as before this token was used.
    assert set(Run(tmp_path / "run").manifest.sources) == {"generator", "data"}
    monkeypatch.setattr("doxa.agent.models.pool.PooledModel.bos", [1])
    with pytest.raises(InputError, match=r"BOS token has changed .* Give --out a new folder"):
        resume(Run(tmp_path / "run"), Monitor())
