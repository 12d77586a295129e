"""Each predictor against people: the AIC table, the likelihood-ratio tests, the design alone, and held-out error."""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np

from doxa.analysis.rsa.mixture import Array, Likelihood, Mixture, fit, prior_of_counts, prior_of_rating
from doxa.analysis.rsa.regression import Fit, Unfittable, independent, indicators, likelihood_ratio, regress
from doxa.analysis.rsa.study import BINS, MODEL, POLAR, RSA, Ratings, Study, Tasks, by_task, mean_ratings, own_priors
from doxa.simulator.support.progress import Monitor, Progress

_DESIGNS = {
    "intercept": (),
    "verb": ("verb",),
    "verb + prior": ("verb", "prior"),
    "verb × prior": ("verb", "prior", "both"),
}


def summarise(
    study: Study, raters: Mapping[str, Ratings], replies: Mapping[str, Any] | None, monitor: Monitor
) -> tuple[dict[str, Any], dict[str, Ratings], Tasks]:
    """With what the report needs besides: each predictor's ratings, and everyone's by task."""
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
    summary = _Regressions(study, predictors, monitor).entries(list(raters))
    summary |= {"rsa": fitted, "means": mean_ratings(tasks), MODEL: replies, "notes": list(study.notes)}
    ranked = {name: aic for name, aic in summary["aic"].items() if aic is not None and name in (RSA, *raters)}
    summary["headline"] = f"{min(ranked, key=ranked.__getitem__)} fits best" if ranked else "not fitted"
    return summary, predictors, tasks


class _Regressions:
    def __init__(self, study: Study, predictors: Mapping[str, Ratings], monitor: Monitor) -> None:
        self.study, self.monitor = study, monitor
        self.trials = [trial for trial in study.trials if trial.cell.verb in (*study.verbs, POLAR)]
        cells = [trial.cell for trial in self.trials]
        # As on the poster, a predictor is standardised before the rows that RSA lacks are dropped.
        self.columns = {
            name: _standardised(np.array([ratings.get(cell) for cell in cells], float))[:, None]
            for name, ratings in predictors.items()
        }
        self.predictors, self.kept = list(predictors), self._rows(RSA, np.ones(len(cells), bool))
        factors = {"verb": [cell[2:] for cell in cells], "prior": [(c.prior_type, c.negated) for c in cells]}
        self.columns |= {
            name: indicators(labels) for name, labels in (factors | {"both": [c[1:] for c in cells]}).items()
        }
        self._fits: dict[tuple[Any, ...], Fit] = {}

    def entries(self, language_models: Sequence[str]) -> dict[str, Any]:
        fits, unfitted = {}, {}
        for name in self.predictors:
            try:
                fits[name] = self._predictor(name, tested=name in language_models)
            except Unfittable as reason:
                unfitted[name] = str(reason)
        size = int(self.kept.sum())
        return {
            "n": size,
            "aic": {
                name: fits[name]["aic"] if fits.get(name, {}).get("n") == size else None for name in self.predictors
            },
            "fits": fits,
            "unfitted": unfitted,
            "design": self._design() if RSA in fits else None,
            "held_out": self._held_out(),
            "converged": all(fit.converged for fit in self._fits.values()),
        }

    def _predictor(self, name: str, tested: bool) -> dict[str, Any]:
        """One that lacks some rows is set beside RSA on those that it has."""
        rows = self._rows(name, self.kept)
        if not rows.any():
            raise Unfittable("It has no rating for any trial.")
        if not np.ptp(self.columns[name][rows]):
            raise Unfittable("Its rating is the same for every trial, so it cannot explain how people's vary.")
        own, rsa = self._fit(rows, name, reml=True), self._fit(rows, RSA, reml=True)
        found = {"n": int(rows.sum()), "aic": own.aic, "rsa_aic": rsa.aic, "slope": own.slopes[0]}
        if not tested:
            return found
        both = self._fit(rows, RSA, name)
        tests = {"adding_rsa": self._fit(rows, name), "adding_to_rsa": self._fit(rows, RSA)}
        return found | {test: likelihood_ratio(smaller, both) for test, smaller in tests.items()}

    def _design(self) -> dict[str, Any] | None:
        try:
            fits = {name: self._fit(self.kept, *factors) for name, factors in (_DESIGNS | {RSA: (RSA,)}).items()}
            with_rsa = self._fit(self.kept, "verb", "prior", RSA)
        except Unfittable:
            return None
        adding = likelihood_ratio(fits["verb + prior"], with_rsa)
        return {"aic": {name: fit.aic for name, fit in fits.items()}, "adding_rsa": adding}

    def _held_out(self) -> dict[str, Any]:
        """Each predictor is calibrated by least squares on the other items."""
        ratings, errors = np.array([trial.rating for trial in self.trials]), {}
        apart = np.array([trial.cell.item in self.study.held_out for trial in self.trials])
        for name, columns in ({name: (name,) for name in self.predictors} | _DESIGNS).items():
            if all(self._rows(column, self.kept)[self.kept].all() for column in columns) and apart[self.kept].any():
                design, out, known = self._matrix(self.kept, columns), apart[self.kept], ratings[self.kept]
                predicted = design[out] @ np.linalg.lstsq(design[~out], known[~out], rcond=None)[0]
                errors[name] = float(np.mean((predicted - known[out]) ** 2) ** 0.5)
        return {"items": sorted(self.study.held_out), "n": int(apart[self.kept].sum()), "rmse": errors}

    def _rows(self, name: str, among: Any) -> Any:
        return among & ~np.isnan(self.columns[name][:, 0])

    def _matrix(self, rows: Any, names: Sequence[str]) -> Array:
        return independent(int(rows.sum()), [column for name in names for column in self.columns[name][rows].T])

    def _fit(self, rows: Any, *names: str, reml: bool = False) -> Fit:
        if (key := (rows.tobytes(), names, reml)) not in self._fits:
            self.monitor.emit(Progress("Fitting the regressions", len(self._fits)))
            trials = [trial for trial, kept in zip(self.trials, rows, strict=True) if kept]
            self._fits[key] = regress(trials, self._matrix(rows, names), reml)
        return self._fits[key]


def _standardised(values: Array) -> Array:
    known = values[~np.isnan(values)]
    if len(known) < 2 or np.ptp(known) < 1e-9:
        return values * 0
    standardised: Array = (values - known.mean()) / known.std(ddof=1)
    return standardised
