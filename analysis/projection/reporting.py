"""From everyone's ratings to the summary, the plots, the trials' CSV and the page."""

from collections.abc import Iterator, Mapping
from typing import Any

from doxa.analysis.projection.comparison import RSA, Comparison
from doxa.analysis.projection.drawing import draw_all
from doxa.analysis.projection.fitting import Likelihood, fit
from doxa.analysis.projection.means import by_task, described
from doxa.analysis.projection.mixture import Mixture, prior_of_counts, prior_of_rating
from doxa.analysis.projection.sections import MODEL, own_priors, sections
from doxa.analysis.projection.study import BINS, Ratings, Study
from doxa.analysis.reports.page import write_sections
from doxa.analysis.reports.spreadsheet import write_csv
from doxa.analysis.runs import Row, Run
from doxa.analysis.user_files.tables import column_key
from doxa.simulator.support.progress import Monitor, Progress


def report(
    study: Study, raters: Mapping[str, Ratings], account: Mapping[str, Any] | None, run: Run, monitor: Monitor
) -> dict[str, Any]:
    monitor.emit(Progress("Fitting RSA"))
    mixture, cells = Mixture(study.verbs), list(study.prompts)
    priors = {fact: prior_of_counts(counts) for fact, counts in study.prior_counts.items()}
    fitted = fit(Likelihood(mixture, study.fitted, priors))
    estimates = [parameter["estimate"] for parameter in fitted["parameters"].values()]
    own: Ratings = mixture.predictions(estimates, cells, priors)
    predictors = {RSA: study.recorded_rsa or own, **raters} | ({"rsa-refitted": own} if study.recorded_rsa else {})
    tasks = by_task(study, {RSA: own, **raters})
    for name in raters:
        guessed = {cell.fact: prior_of_rating(rating) for cell, rating in tasks["prior"][name]}
        predictors[own_priors(name)] = mixture.predictions(estimates, cells, guessed)
    flat = dict.fromkeys(priors, prior_of_counts([1] * BINS))
    predictors[own_priors("flat")] = mixture.predictions(estimates, cells, flat)
    summary = Comparison(study, predictors, monitor).entries(list(raters))
    summary |= {"rsa": fitted, "means": described(tasks), MODEL: account, "notes": list(study.notes)}
    ranked = {name: aic for name, aic in summary["aic"].items() if aic is not None and name in (RSA, *raters)}
    summary["headline"] = f"{min(ranked, key=ranked.__getitem__)} fits best" if ranked else "not fitted"
    monitor.emit(Progress("Writing the report"))
    write_csv(run.folder / "trials.csv", lambda: _trials(study, predictors), marked=False)
    draw_all(tasks, fitted, run.folder)
    write_sections(run, "Projection: RSA and language models against people", sections(summary))
    return summary


def _trials(study: Study, predictors: Mapping[str, Ratings]) -> Iterator[Row]:
    for participant, cell, rating in study.trials:
        design = {"participant": participant, "item": cell.item, "prior_type": cell.prior_type, "verb": cell.verb}
        design["embedded"] = "not_p" if cell.negated else "p"
        yield design | {"rating": rating} | {column_key(name): each.get(cell) for name, each in predictors.items()}
