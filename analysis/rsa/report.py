"""The report of an RSA run, and how such runs are compared. Light enough to import without statsmodels."""

from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path
from statistics import fmean
from typing import Any

from doxa.analysis.data.tables import column_key
from doxa.analysis.report.comparison import Comparer, Pairing, shared_rows
from doxa.analysis.report.files import write_csv, write_sections
from doxa.analysis.report.plots import legend, new_plot
from doxa.analysis.report.sections import Section, Summary, figure, mean_within, percent
from doxa.analysis.rsa.study import (
    MODEL,
    PEOPLE,
    Cell,
    Rated,
    Ratings,
    Study,
    Tasks,
    means_by,
    own_priors,
    paired,
    pearson,
)
from doxa.analysis.runs import Row, Run
from doxa.analysis.statistics import estimate
from doxa.simulator.support.errors import quoted

_LEVEL = 0.05

_ENDS = (-0.03, 1.03)

_MOVED = 0.05


def write_report(run: Run, summary: Summary, study: Study, predictors: Mapping[str, Ratings], tasks: Tasks) -> None:
    write_csv(run.folder / "trials.csv", lambda: _trials(study, predictors), marked=False)
    _draw(tasks, summary["rsa"], run.folder)
    write_sections(run, "Projection: RSA and language models against people", sections(summary))


def _trials(study: Study, predictors: Mapping[str, Ratings]) -> Iterator[Row]:
    for participant, cell, rating in study.trials:
        design = {"participant": participant, "item": cell.item, "prior_type": cell.prior_type, "verb": cell.verb}
        design["embedded"] = "not_p" if cell.negated else "p"
        yield design | {"rating": rating} | {column_key(name): each.get(cell) for name, each in predictors.items()}


def sections(summary: Summary) -> list[Section]:
    parts = (_table, _tests, _design, _held_out, _means, _parameters)
    found = [Section("Findings", notes=list(_findings(summary)), brief=True), *(part(summary) for part in parts)]
    return [section for section in found if len(section.grid) != 1]


def _findings(summary: Summary) -> Iterator[str]:
    yield from summary["notes"]
    if replies := summary[MODEL]:
        yield _replies(replies)
    yield from (f"{name} could not be fitted. {reason}" for name, reason in summary["unfitted"].items())
    if not summary["converged"]:
        yield "A regression did not converge, so its figures are doubtful. Check them in R from trials.csv."
    for name, fit in summary["fits"].items():
        if "adding_rsa" in fit:
            gains = (
                "adds to" if fit[test]["p"] < _LEVEL else "adds nothing clear to"
                for test in ("adding_rsa", "adding_to_rsa")
            )
            against = " Its ratings run against people's." * (fit["slope"] < 0)
            yield "RSA {1} {0}, which {2} RSA.".format(name, *gains) + against
    if (design := summary["design"]) and design["adding_rsa"]["p"] >= _LEVEL:
        yield (
            "RSA adds nothing clear to the verb and the kind of fact alone. So these data do not show that "
            "reasoning about beliefs is why it fits."
        )


def _replies(replies: Summary) -> str:
    asked = f"The model is {replies['name']}, on {replies['asked']:,} prompts."
    if replies["reading"] == "expected":
        return (
            f"{asked} Its ratings are expected values. After the cue, {percent(replies['numeric'])}% of its "
            "probability is on replies that begin with 0 or 1."
        )
    examples = ", ".join(map(quoted, replies["unusable_examples"]))
    return f"{asked} {replies['unusable']:,} replies were no rating" + (f", such as {examples}." if examples else ".")


def _table(summary: Summary) -> Section:
    grid = [["predictor", "trials", "AIC", "less RSA's", "slope"]]
    for name, fit in summary["fits"].items():
        aics = figure(fit["aic"]), figure(fit["aic"] - fit["rsa_aic"], "+.2f")
        grid.append([name, f"{fit['n']:,}", *aics, figure(fit["slope"], ".3f")])
    notes = [
        "REML fits of rating ~ predictor + (1 | item) + (1 | participant). Lower is better, among equal trials.",
        "RSA on a model's priors has its world knowledge and RSA's inference. If that is near RSA, what the model "
        "lacks is the inference. If it is no better than on flat priors, it lacks the knowledge.",
    ]
    return Section("Who predicts people's certainty", grid, notes, brief=True)


def _tests(summary: Summary) -> Section:
    grid = [["", "adding RSA to it, χ²", "p", "adding it to RSA, χ²", "p"]]
    for name, fit in summary["fits"].items():
        if "adding_rsa" in fit:
            grid.append([name, *_test(fit["adding_rsa"]), *_test(fit["adding_to_rsa"])])
    return Section("Likelihood-ratio tests", grid, ["From ML fits, with one degree of freedom."], brief=True)


def _test(test: Summary) -> list[str]:
    return [figure(test["chi2"]), figure(test["p"], ".3g")]


def _design(summary: Summary) -> Section:
    design = summary["design"]
    grid = [["predictors", "ML AIC"], *([name, figure(aic)] for name, aic in (design["aic"] if design else {}).items())]
    notes = ["Adding RSA to verb + prior gives χ² = {}, p = {}.".format(*_test(design["adding_rsa"]))] if design else []
    return Section("The design's factors alone", grid, notes)


def _held_out(summary: Summary) -> Section:
    held = summary["held_out"]
    grid = [["predictor", "root mean square error"], *([name, figure(e, ".3f")] for name, e in held["rmse"].items())]
    note = (
        f"On {held['n']:,} trials of {', '.join(held['items'])}. Neither Doxa's fit of RSA nor any predictor's "
        "calibration has seen these items."
    )
    return Section("Held-out items", grid, [note])


def _means(summary: Summary) -> Section:
    grid = [["", "prior", "r over facts", "certainty", "r over verbs"]]
    for name, tasks in summary["means"].items():
        means = (
            (", ".join(f"{kind} {m:.3f}" for kind, m in t["means"].items()), figure(t["r"], ".3f"))
            for t in tasks.values()
        )
        grid.append([name, *(cell for pair in means for cell in pair)])
    note = "Means by the kind of fact, and correlations with people. RSA is Doxa's fit, on the verbs that it knows."
    return Section("Ratings", grid, [note], ["priors.png", "by_verb.png", "against_people.png"])


def _parameters(summary: Summary) -> Section:
    fit, grid = summary["rsa"], [["", "maximum likelihood", "posterior mean", "sd", "95% interval"]]
    for name, each in fit["parameters"].items():
        spread = " to ".join(figure(end, ".3f") for end in each["interval"])
        grid.append([name.replace("_", " "), *(figure(each[key], ".3f") for key in ("estimate", "mean", "sd")), spread])
    note = f"From {fit['n']:,} ratings, with a log-likelihood of {fit['log_likelihood']:,.3f}, under flat priors."
    return Section(
        "RSA's parameters", grid, [note + " It did not converge." * (not fit["converged"])], ["posterior.png"]
    )


def _draw(tasks: Tasks, fit: Summary, folder: Path) -> None:
    for task, file in (("prior", "priors.png"), ("certainty", "against_people.png")):
        raters = {name: rated for name, rated in tasks[task].items() if rated}
        if (human := raters.pop(PEOPLE, None)) and raters:
            _against_people(human, raters, task, folder / file)
    if tasks["certainty"][PEOPLE]:
        _by_verb(tasks["certainty"], folder / "by_verb.png")
    with new_plot(folder / "posterior.png", (9, 2.6), 3, shared=False) as panels:
        for axes, (name, parameter) in zip(panels, fit["parameters"].items(), strict=True):
            axes.fill_between(parameter["values"], parameter["density"], alpha=0.6)
            axes.axvline(parameter["estimate"], color="0.2", linestyle=":")
            axes.set(xlabel=name.replace("_", " "), yticks=[])


def _prior_types(ratings: Rated) -> list[str]:
    return sorted({cell.prior_type for cell, _ in ratings})


def _against_people(human: Rated, raters: Mapping[str, Rated], what: str, path: Path) -> None:
    """A point for each fact or, for certainty, for each verb under each kind of fact."""

    def points(ratings: Rated, prior_type: str) -> dict[str, float]:
        own = ((cell, rating) for cell, rating in ratings if cell.prior_type == prior_type)
        return means_by(own, lambda cell: cell.item if what == "prior" else cell.verb)

    with new_plot(path, (0.6 + 2.3 * len(raters), 3), len(raters)) as panels:
        for axes, (name, ratings) in zip(panels, raters.items(), strict=True):
            for prior_type in _prior_types(human):
                axes.scatter(*paired(points(human, prior_type), points(ratings, prior_type)), s=14, label=prior_type)
            axes.plot([0, 1], [0, 1], color="0.6", linestyle=":")
            axes.set(xlim=_ENDS, ylim=_ENDS, xlabel=f"people's {what}", ylabel=name)
        legend(panels[0])


def _by_verb(raters: Mapping[str, Rated], path: Path) -> None:
    overall = means_by(raters[PEOPLE], lambda cell: cell.verb)
    verbs = sorted(overall, key=overall.__getitem__)
    with new_plot(path, (1.4 + 1.7 * len(raters), 1.6 + 0.2 * len(verbs)), len(raters)) as panels:
        for axes, (name, ratings) in zip(panels, raters.items(), strict=True):
            means = means_by(ratings, lambda cell: (cell.verb, cell.prior_type))
            for prior_type in _prior_types(raters[PEOPLE]):
                rated = {at: means[verb, prior_type] for at, verb in enumerate(verbs) if (verb, prior_type) in means}
                axes.scatter(list(rated.values()), list(rated), s=14, label=prior_type)
            axes.set(xlim=_ENDS, xlabel=name)
            axes.grid(axis="y", color="0.93")
            axes.set_axisbelow(True)
        panels[0].set_yticks(range(len(verbs)), [verb[:24] for verb in verbs], parse_math=False)
        legend(panels[0])


def _run_figures(run: Run) -> dict[str, Any]:
    summary = run.outcome()
    means = summary["means"].get(MODEL, {})
    return {
        "unusable": (summary[MODEL] or {}).get("unusable"),
        "aic": summary["aic"].get(MODEL),
        "aic_on_its_priors": summary["aic"].get(own_priors(MODEL)),
    } | {f"{task}_r": means.get(task, {}).get("r") for task in ("prior", "certainty")}


def _runs_table(runs: Sequence[Run], figures: Sequence[Row], folder: Path) -> Section:
    grid = [["run", "no rating", "AIC", "RSA on its priors", "r, priors", "r, verbs"]]
    for each in figures:
        fits = (figure(each[key]) for key in ("aic", "aic_on_its_priors", "prior_r", "certainty_r"))
        grid.append([each["model"], figure(each["unusable"], ","), *fits])
    return Section("Runs", grid)


def _pair(first: Run, second: Run) -> Pairing:
    def cell_of(row: Row) -> Cell:
        return Cell._make(row[key] for key in Cell._fields)

    rated = [(row for row in run.rows() if row["rating"] is not None) for run in (first, second)]
    if not (shared := list(shared_rows(rated[0], rated[1], cell_of))):
        return Pairing()
    before, after = ({cell_of(row): row["rating"] for row in rows} for rows in zip(*shared, strict=True))
    by_verb, grid = {}, [["task or verb", "first", "second", "change, with its interval by item"]]
    for verb in dict.fromkeys(cell.verb for cell in before if not cell.negated):
        cells = [cell for cell in before if cell.verb == verb and not cell.negated]
        old, new = (means_by([(c, each[c]) for c in cells], lambda c: c.item) for each in (before, after))
        means = {"first": fmean(old.values()), "second": fmean(new.values())}
        by_verb[verb] = means | estimate([new[item] - old[item] for item in old])
        grid.append([verb, *(figure(mean, ".3f") for mean in means.values()), mean_within(by_verb[verb], "+.3f")])
    moved, r = sum(abs(after[cell] - before[cell]) > _MOVED for cell in before), pearson(before, after)
    note = f"Of {len(shared):,} shared ratings, {moved:,} moved by over {_MOVED}."
    note += "" if r is None else f" The two runs' ratings correlate at {r:.2f}."
    paired = {"n": len(shared), "moved": moved, "r": r, "by_verb": by_verb}
    return Pairing(paired, sections=[Section("What changed", grid, [note], brief=True)])


COMPARER = Comparer(_run_figures, _runs_table, _pair, keys=("runs", "paired"))
