import csv
import shutil
from dataclasses import replace
from pathlib import Path

import numpy as np
import openpyxl
import plain_ratings
import pytest

from doxa.agent.engines.local import LocalEngine
from doxa.agent.engines.protocol import Completion
from doxa.analysis.api import rsa
from doxa.analysis.catalogue import resume
from doxa.analysis.report.comparison import compare
from doxa.analysis.rsa import regression
from doxa.analysis.rsa.files import load_study, published_study
from doxa.analysis.rsa.mixture import VALUES, Likelihood, Mixture, fit, prior_of_counts, prior_of_rating
from doxa.analysis.rsa.ratings import ExpectedRatings, parse_rating, request, written_ratings
from doxa.analysis.rsa.settings import RsaSettings
from doxa.analysis.rsa.study import PUBLISHED_VERBS, Cell, Instructions, Trial
from doxa.analysis.runs import Run
from doxa.simulator import InputError, Monitor
from doxa.simulator.support.errors import Cancelled
from doxa.simulator.support.progress import Progress

AUTHORS = 0.4649897, 3.9735678, 0.4804739
EXAMPLES = Path(__file__).parents[3] / "docs" / "examples"


@pytest.fixture(scope="module")
def published(public_data):
    public_data("projection")
    return published_study(Monitor())


@pytest.fixture(scope="module")
def priors(published):
    return {fact: prior_of_counts(counts) for fact, counts in published.prior_counts.items()}


@pytest.fixture
def own(tmp_path):
    files = {name: shutil.copy(EXAMPLES / f"{name}.csv", tmp_path) for name in ("stimuli", "ratings", "verbs")}
    return {name: Path(file) for name, file in files.items()} | {"scale": "1-7"}


def test_the_listener_and_speaker_have_the_published_values():
    mixture = Mixture(PUBLISHED_VERBS)
    assert mixture.literal[0, [0, 3, 9]] == pytest.approx([1e-21, 4.388e-9, 0.890581], rel=1e-3, abs=0)
    assert mixture.literal[2, :3] == pytest.approx([0.095684, 0.100327, 0.100490], abs=1e-6)
    assert mixture.literal[4, :5] == pytest.approx([0.026026, 0.033814, 0.043979, 0.058951, 0.337230], abs=1e-6)
    assert mixture.speaker(AUTHORS).sum(1) == pytest.approx(
        [0.563164, 0.475623, 1.324704, 1.059651, 6.576858], abs=1e-6
    )


def test_rsa_is_within_a_hundredth_of_all_recorded_predictions(published, priors):
    ours = Mixture(PUBLISHED_VERBS).predictions(AUTHORS, list(published.recorded_rsa), priors)
    assert len(ours) == 180
    assert ours == pytest.approx(published.recorded_rsa, abs=0.01)
    assert ours[Cell("julian", "high", "know", True)] == pytest.approx(1 - 0.287641, abs=1e-6)


def test_the_fit_to_peoples_beliefs_is_the_bounded_maximum(published, priors):
    likelihood = Likelihood(Mixture(PUBLISHED_VERBS), published.fitted, priors)
    assert likelihood.counts.sum(0).tolist() == [625, 269, 221, 163, 220, 306, 187, 239, 230, 528]
    assert likelihood(AUTHORS) == pytest.approx(-5758.758, abs=1e-3)
    found = fit(likelihood)
    assert found["log_likelihood"] == pytest.approx(-5756.428, abs=1e-3)
    assert [each["estimate"] for each in found["parameters"].values()] == pytest.approx([0.506, 4, 0], abs=1e-3)
    assert found["parameters"]["alpha"]["sd"] == pytest.approx(0.027, abs=0.006)


@pytest.mark.parametrize("truth", [(0.8, 1.5, 1.0), (2.0, 0.7, 0.4)])
def test_fitting_recovers_known_parameters(truth):
    mixture, rng = Mixture(PUBLISHED_VERBS), np.random.default_rng(0)
    cells = [Cell(item, "high", *utterance) for item in "abc" for utterance in mixture.utterances]
    priors = {cell.fact: rng.dirichlet(np.ones(10)) for cell in cells}
    trials = [
        Trial("p", cell, 1 - belief if cell.negated else belief)
        for cell, chances in zip(cells, mixture.listener(truth, cells, priors), strict=True)
        for belief in rng.choice(VALUES - 0.05, 3000, p=chances)
    ]
    for found, true in zip(fit(Likelihood(mixture, trials, priors))["parameters"].values(), truth, strict=True):
        assert abs(found["estimate"] - true) < 3 * found["sd"] < 0.2
        assert found["interval"][0] < found["estimate"] < found["interval"][1]


@pytest.mark.parametrize("rating", [0.05, 0.37, 0.95])
def test_a_models_rating_becomes_a_prior_with_that_mean(rating):
    assert prior_of_rating(rating) @ (VALUES - 0.05) == pytest.approx(rating)


@pytest.mark.usefixtures("real_plots")
def test_the_poster_is_reproduced_from_the_authors_files(published):
    outcome, gpts = rsa(recorded=True), ["gpt-4", "gpt-4o", "gpt-3.5-turbo"]
    assert (outcome["n"], outcome["converged"]) == (520, True)
    assert [outcome["aic"][name] for name in ("rsa", *gpts)] == pytest.approx(
        [221.56, 309.29, 341.99, 380.44], abs=0.01
    )
    tests = [outcome["fits"][name][test]["chi2"] for test in ("adding_rsa", "adding_to_rsa") for name in gpts]
    assert tests == pytest.approx([89.91, 121.04, 159.81, 1.46, 0.02, 0.22], abs=0.01)
    assert list(outcome["design"]["aic"].values()) == pytest.approx([434.22, 230.36, 206.13, 200.81, 207.82], abs=0.01)
    assert [outcome["means"]["gpt-4"][task]["r"] for task in ("prior", "certainty")] == pytest.approx(
        [0.923, 0.768], abs=1e-3
    )
    assert outcome["held_out"]["rmse"]["rsa"] < outcome["held_out"]["rmse"]["intercept"]
    assert (Path(outcome["run"]) / "report.html").read_text(encoding="utf-8").count("<img") == 4


def test_a_fit_that_stops_short_is_noticed(published, monkeypatch):
    trials = [trial for trial in published.trials if trial.cell.verb == "say" and int(trial.participant) < 90]
    assert regression.regress(trials, np.ones((len(trials), 1)), reml=True).converged
    whole = regression.MixedLM.fit
    monkeypatch.setattr(
        regression.MixedLM, "fit", lambda model, **how: whole(model, **how | {"method": "bfgs", "gtol": 1e9})
    )
    assert not regression.regress(trials, np.ones((len(trials), 1)), reml=True).converged


@pytest.mark.parametrize(
    ("reply", "cut", "rating"),
    [
        *[
            ("0.85", False, 0.85),
            (" **.5**", False, 0.5),
            ("Rating: 1.", False, 1),
            ("0,3\n\nIt", True, 0.3),
            ("0", False, 0),
        ],
        *[(text, False, None) for text in ("", "Yes", "7", "1/10", "0.5%", "-0.2", "0 to 1", "1. The", "nan")],
        ("Rating: 0.", True, None),
    ],
)
def test_a_reply_that_is_no_rating_is_never_made_one(reply, cut, rating):
    assert parse_rating(Completion(reply, cut)) == rating


def test_batched_ratings_are_those_of_one_prompt_at_a_time(lm, own):
    study = load_study(RsaSettings.checked(own), Monitor())
    brief = Instructions("Reply with a number from 0 to 1.", "How likely is it?", "How sure is the speaker?")
    requests = [request(cell, study, brief) for cell in list(study.prompts)[:4]]
    engine = LocalEngine(lm)
    batched = [row["rating"] for row in ExpectedRatings(engine, Monitor())(requests)]
    assert batched == pytest.approx([plain_ratings.expected(lm, each) for each in requests], abs=1e-4)
    assert len(set(batched)) == 4
    assert [row["reply"] for row in written_ratings(engine, Monitor(), requests)] == [
        plain_ratings.written(lm, r) for r in requests
    ]


def test_a_study_saved_from_a_spreadsheet_is_the_same_study(own, tmp_path):
    clean, book = load_study(RsaSettings.checked(own), Monitor()), openpyxl.Workbook()
    book.active.append(["Pilot, spring"])
    for row in csv.reader(own["ratings"].read_text().splitlines()):
        book.active.append([int(cell) if cell.isdecimal() else cell.title() for cell in row])
    book.save(tmp_path / "ratings.xlsx")
    own["verbs"].write_text(own["verbs"].read_text().replace(",", ";").replace(".", ","), encoding="utf-16")
    saved = load_study(RsaSettings.checked(own | {"ratings": tmp_path / "ratings.xlsx"}), Monitor())
    assert [trial[1:] for trial in saved.trials] == [trial[1:] for trial in clean.trials]
    assert replace(saved, trials=[], fitted=[]) == replace(clean, trials=[], fitted=[])
    assert {trial.rating * 6 % 1 for trial in clean.trials} == {0}


@pytest.mark.parametrize(
    ("change", "remedy"),
    [
        ({"scale": "0-1"}, r"Line 2 of .*--scale 1-7"),
        ({"scale": "7"}, "such as 1-7"),
        ({"ratings": None}, "as --ratings"),
    ],
)
def test_a_wrong_study_is_refused_before_any_model_loads(own, home, change, remedy):
    with pytest.raises(InputError, match=remedy):
        rsa(model="no/such-model", **own | change)
    assert not home.exists()


@pytest.mark.usefixtures("real_plots")
def test_a_served_model_is_asked_as_the_authors_asked_and_its_non_ratings_are_counted(own, mock_server):
    def reply(body, number):
        asked = body["messages"][-1]["content"]
        return ["I cannot say" if "pond" in asked else "0.2" if "suspect" in asked else "0.9"]

    server = mock_server(reply)
    outcome = rsa(server=server.url, **own)
    assert {(b["temperature"], b["max_tokens"], *(m["role"] for m in b["messages"])) for b in server.bodies} == {
        (0, 5, "system", "user")
    }
    assert (outcome["model"]["asked"], outcome["model"]["unusable"]) == (32, 8)
    assert (outcome["n"], outcome["fits"]["model"]["n"], outcome["aic"]["model"]) == (48, 36, None)
    assert outcome["fits"]["model"]["slope"] > 0
    with (Path(outcome["run"]) / "trials.csv").open(encoding="utf-8") as file:
        rows = list(csv.DictReader(file))
    assert {row["model"] for row in rows if row["item"] == "pond"} == {""}
    assert all(0 < float(row["rsa"]) < 1 and row["participant"] for row in rows)
    constant = rsa(server=mock_server(lambda *_: ["0.5"]).url, **own)
    assert "the same for every trial" in constant["unfitted"]["model"]
    assert constant["aic"]["rsa"] == outcome["aic"]["rsa"]


def test_a_lesioned_model_resumes_and_is_compared(own, tiny, tiny_mask, tmp_path):
    def stop(report):
        if isinstance(report, Progress) and report.task == "Rating" and report.done:
            raise Cancelled

    with pytest.raises(Cancelled):
        rsa(model=tiny("llama"), out=tmp_path / "run", monitor=Monitor(stop), **own)
    assert len(list(Run(tmp_path / "run").rows())) == 16
    resumed = resume(Run(tmp_path / "run"), Monitor())
    outcomes = resumed, rsa(model=tiny("llama"), **own), rsa(model=tiny("llama"), mask=tiny_mask, **own)
    first, unbroken, lesioned = (Run(Path(each["run"])) for each in outcomes)
    assert list(first.rows()) == [pytest.approx(row, abs=1e-5) for row in unbroken.rows()]
    found = compare([first, lesioned]).found
    assert (found["paired"]["n"], found["runs"][1]["model"].endswith(", lesioned")) == (32, True)
    assert all(each["mean"] for each in found["paired"]["by_verb"].values())
