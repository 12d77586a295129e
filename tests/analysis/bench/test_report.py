"""What a bench run reports, from a generator and a verifier of the user's own."""

import csv
import errno
import json
from collections import Counter
from itertools import combinations
from pathlib import Path
from random import Random
from statistics import fmean

import pytest

from doxa.agent import ask
from doxa.agent.search.beams import Branch, select
from doxa.agent.settings import Settings
from doxa.analysis import runs
from doxa.analysis.api import bench
from doxa.analysis.bench.curves import CEILING, VOTE, curves
from doxa.analysis.catalogue import rescore, resume
from doxa.analysis.report.comparison import compare
from doxa.analysis.runs import Run
from doxa.analysis.statistics import clustered_score, score
from doxa.simulator import DoxaError, InputError, Monitor, TraceStep
from doxa.simulator.result import Candidate
from doxa.verifier import Verdict

STORY = "{0} puts the key in the box. {0} leaves. Ulf moves the key to the jar."
NAMES = ["Ida", "Ann", "Eve", "Mia", "Zoe", "Uma"]


class Realist:
    """Follows the key, whoever is asked about, but one draw in four stays with the box."""

    def proposer(self, problem, sampling):
        self.steps = problem.steps
        return self

    def propose(self, traces, counts):
        text = self.steps[len(traces[0])]
        stay = [count // 4 if "jar" in text else count for count in counts]
        draws = ({"box": stays, "jar": count - stays} for count, stays in zip(counts, stay, strict=True))
        return [{TraceStep(text, belief): n for belief, n in drawn.items() if n} for drawn in draws]


class LikesBoxes:
    def scorer(self, problem):
        return self

    def score(self, traces):
        return [0.9 if trace[-1].belief == "box" else 0.1 for trace in traces]

    def verdict(self, trace):
        return Verdict(None, "It only likes boxes.")


@pytest.fixture
def questions(tmp_path):
    with (tmp_path / "questions.csv").open("w", newline="") as file:
        rows = csv.writer(file)
        rows.writerow(["story", "question", "answer", "order", "human", "Age"])
        for number, name in enumerate(NAMES):
            rows.writerow([STORY.format(name), f"Where will {name} look for the key?", "box", 1, 0.5, 3 + number % 2])
            rows.writerow([STORY.format(name), "Where is the key really?", "jar", 0, 0.9, "=1+1 <script>$x^$"])
    return tmp_path / "questions.csv"


def accuracies(table):
    return {label: pytest.approx(each["accuracy"], abs=1e-3) for label, each in table.items()}


def test_a_score_stands_beside_its_baselines_and_its_first_errors(questions):
    outcome = bench(questions, generator=Realist(), search="bon", n=32, by=["age"])
    assert (outcome["accuracy"], outcome["n"], outcome["stories"]) == (1, 12, 6)
    beside = {"generator alone": 0.5, "verifier over uniform proposals": 1, "chance": 1 / 3, "commonest answer": 0.5}
    assert beside == accuracies(outcome["baselines"])
    assert accuracies(outcome["human"]) == {"people": 0.7, "model": 1}
    assert [each["n"] for each in outcome["by_age"].values()] == [3, 3, 6]
    assert list(outcome["by_length"]) == ["1–5 steps"]
    assert {kind: each["lost"] for kind, each in outcome["by_event"].items()} == {"move": 6 * 24 + 6 * 8, "exit": 0}
    first = next(Run(Path(outcome["run"])).rows())
    assert first["baselines"]["generator alone"]["first_wrong"] == {"step": 3, "event": "move"}
    assert first["first_wrong"] is None
    assert outcome["scaling"]["n"] == [1, 2, 4, 8, 16, 32]
    assert outcome["scaling"]["curves"][CEILING][::5] == [0.5, 1]
    assert outcome["selection"][VOTE]["accuracy"] == 0.5


@pytest.mark.usefixtures("real_plots")
def test_users_text_stays_text_in_the_page_and_the_sheet(questions):
    folder = Path(bench(questions, generator=Realist(), verifier=LikesBoxes(), by=["Age"], n=8, search="bon")["run"])
    page = (folder / "report.html").read_text(encoding="utf-8")
    assert "=1+1 &lt;script&gt;" in page
    assert page.count("<script") == page.count('<script type="module">const form') == 1
    assert (page.count("<details"), page.count("The search is first wrong at step 3: move")) == (12, 6)
    assert page.count("<img") == page.count('src="data:image/png') == len(list(folder.glob("*.png"))) > 3
    with (folder / "items.csv").open(encoding="utf-8-sig", newline="") as file:
        rows = list(csv.DictReader(file))
    assert [(row["Age"], row["correct"]) for row in rows[:2]] == [("3", "True"), ("'=1+1 <script>$x^$", "False")]


def test_an_unknown_column_is_refused_before_any_run(questions, home):
    with pytest.raises(InputError, match="Use one of: Age"):
        bench(questions, by=["sex"])
    assert not home.exists()


def test_ask_takes_a_users_generator_and_verifier():
    result = ask(STORY.format("Ida"), "Where is the key?", generator=Realist(), verifier=LikesBoxes(), search="bon")
    assert (result.answer, result.status, result.reason) == ("box", "unverified", "It only likes boxes.")
    with pytest.raises(InputError, match="method `scorer`"):
        ask(STORY.format("Ida"), "Where is the key?", verifier=object())


@pytest.mark.usefixtures("real_plots")
def test_a_pool_is_scored_again_without_generating_and_the_runs_compared(questions, monkeypatch):
    voted = Run(Path(bench(questions, generator=Realist(), verifier="none", search="vote", n=8)["run"]))
    monkeypatch.delattr(Realist, "propose")
    again = rescore(voted, {}, None, Monitor())
    assert (voted.outcome()["accuracy"], again["accuracy"], again["tokens"]["generated"]) == (0.5, 1, 0)
    comparison = compare([voted, Run(Path(again["run"]))])
    assert comparison.found["paired"] == {"n": 12, "only_first": 0, "only_second": 6, "difference": 0.5} | {
        "interval": [0.5, 0.5],
        "p": pytest.approx(2 / 2**6),
    }
    assert {(change["first"], change["second"]) for change in comparison.found["changed"]} == {("jar", "box")}
    assert comparison.sections[0].grid[1:] == [
        ["Realist", "none", "vote 8", "questions.csv", "100.0", "0.0", "50.0"],
        ["Realist", "pbm", "bon 8", "questions.csv", "100.0", "100.0", "100.0"],
    ]
    assert (comparison.folder / "accuracy_by_cost.png").is_file()
    with pytest.raises(InputError, match="exists already"):
        compare([voted, voted], comparison.folder)


def test_a_question_that_crashes_is_recorded_and_the_run_goes_on(questions):
    class Fragile(Realist):
        def proposer(self, problem, sampling):
            return 1 / 0 if "Eve" in problem.question else super().proposer(problem, sampling)

    outcome = bench(questions, generator=Fragile(), verifier="none")
    assert (outcome["n"], outcome["failed"]) == (12, 1)
    assert "ZeroDivisionError" in next(r["reason"] for r in Run(Path(outcome["run"])).rows() if r["status"] == "failed")


def test_a_baseline_that_crashes_leaves_the_answer_standing(questions):
    class NeverGreedy(Realist):
        def proposer(self, problem, sampling):
            return super().proposer(problem, sampling) if sampling.temperature else 1 / 0

    outcome = bench(questions, generator=NeverGreedy(), search="bon", limit=2)
    assert (outcome["accuracy"], outcome["failed"], outcome["baselines"]["generator alone"]["accuracy"]) == (1, 0, 0)
    assert outcome["baseline_tokens"]["scored"] == 0


def test_rescoring_keeps_the_models_own_opinions(tmp_path):
    row = {"story": "It pours. Ida says, what lovely weather.", "question": "Why did Ida say that?", "answer": "irony"}
    (tmp_path / "q.json").write_text(json.dumps(row | {"choices": ["irony", "joy"]}))
    first = Run(Path(bench(tmp_path / "q.json", search="bon", n=2)["run"]))
    (before,), (after,) = first.rows(), Run(Path(rescore(first, {}, None, Monitor())["run"])).rows()
    assert "own view" in after["reason"]
    assert (after["answer"], after["reason"]) == (before["answer"], before["reason"])


def test_a_run_that_meets_a_full_disk_resumes_to_the_same_rows(questions, tmp_path, monkeypatch):
    def append(run, row):
        if row["id"] == "5":
            run._items.write(json.dumps(row).encode()[:40])
            raise OSError(errno.ENOSPC, "No space left on device")
        whole(run, row)

    whole, options = runs.ActiveRun.append, {"generator": "uniform", "search": "bon", "n": 2}
    with monkeypatch.context() as patch, pytest.raises(DoxaError, match=r"No space.*resume"):
        patch.setattr(runs.ActiveRun, "append", append)
        bench(questions, out=tmp_path / "run", **options)
    outcomes = resume(Run(tmp_path / "run"), Monitor()), bench(questions, **options)
    resumed, unbroken = ([row | {"seconds": 0} for row in Run(Path(each["run"])).rows()] for each in outcomes)
    assert resumed == unbroken


@pytest.mark.parametrize("seed", range(4))
def test_the_curves_are_those_of_selecting_from_every_subset(seed):
    rng = Random(seed)
    traces = [tuple(TraceStep("", rng.choice("abc"), rng.random()) for _ in range(3)) for _ in range(6)]
    counts = [1, 1, 1, 1, 2, 2]
    found = curves([Candidate(t, n, None) for t, n in zip(traces, counts, strict=True)], (), "a".__eq__)

    def branch(trace, draws):
        grown = Branch()
        for step in trace:
            (grown := Branch(grown, step, draws)).set_score(step.score)
        return grown

    samples = [trace for trace, count in zip(traces, counts, strict=True) for _ in range(count)]
    for at, size in enumerate([1, 2, 4, 8]):
        subsets = [[branch(*drawn) for drawn in Counter(subset).items()] for subset in combinations(samples, size)]
        for aggregate in ("last", "min", "avg", "prod"):
            for name, weighted in (("Best-of-N", False), ("weighted", True)):
                how = Settings(search="bon", aggregate=aggregate, weighted=weighted)
                expected = fmean(select(subset, how, ())[-1].belief == "a" for subset in subsets)
                assert found[f"{name}, {aggregate}"][at] == pytest.approx(
                    expected, abs=1e-4 if size in (1, 8) else 0.08
                )


def test_questions_that_share_a_story_count_for_less():
    alike = Counter({(story, story < 15): 5 for story in range(20)})
    unlike = Counter({(story, grade): 1 + 2 * grade for story in range(25) for grade in (True, False)})
    assert clustered_score(alike)["interval"] == score(Counter({True: 15, False: 5}))["interval"]
    assert clustered_score(unlike)["interval"] == score(Counter({True: 75, False: 25}))["interval"]
