"""Regressions of people's ratings with crossed random intercepts for item and participant."""

import warnings
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
from scipy.stats import chi2
from statsmodels.regression.mixed_linear_model import MixedLM, MixedLMParams, VCSpec

from doxa.analysis.rsa.mixture import Array
from doxa.analysis.rsa.study import Trial

_TOLERANCE = 0.005
_NEARBY = (0, 0.8, 1.25)


class Unfittable(Exception):
    """Why a regression cannot be fitted, in the user's terms."""


@dataclass(frozen=True, slots=True)
class Fit:
    log_likelihood: float
    parameters: int
    slopes: list[float]
    converged: bool

    @property
    def aic(self) -> float:
        return 2 * (self.parameters - self.log_likelihood)


def indicators(labels: Sequence[Any]) -> Array:
    """A column for each distinct label."""
    levels = {label: at for at, label in enumerate(sorted(set(labels)))}
    return np.eye(len(levels))[[levels[label] for label in labels]]


def regress(trials: Sequence[Trial], design: Array, reml: bool) -> Fit:
    ratings = np.array([trial.rating for trial in trials])
    if len(trials) < design.shape[1] + 4:
        raise Unfittable(f"There are only {len(trials)} trials to fit.")
    if np.allclose(design @ np.linalg.lstsq(design, ratings, rcond=None)[0], ratings):
        raise Unfittable("People's ratings do not vary beyond the predictors, so there is no error to model.")
    factors = {"item": [t.cell.item for t in trials], "participant": [t.participant for t in trials]}
    # A factor with one level, or a level for every trial, has no variance of its own.
    random = {name: indicators(each) for name, each in factors.items() if 1 < len(set(each)) < len(trials)}
    if not random:
        raise Unfittable("No item and no participant has several trials beside others, so there are no random effects.")
    names = [[list(map(str, range(each.shape[1])))] for each in random.values()]
    components = VCSpec(list(random), names, [[each] for each in random.values()])
    model = MixedLM(ratings, design, np.zeros(len(trials)), exog_vc=components)
    # The gradient methods stop short where a variance is zero, sometimes while they report convergence.
    for method in ("powell", "nm"):
        with warnings.catch_warnings():
            warnings.simplefilter("ignore")
            result = model.fit(reml=reml, method=method, start_params=_at(model, [0.05] * len(random)))
        if converged := bool(result.converged) and _is_maximum(model, result):
            break
    return Fit(float(result.llf), design.shape[1] + len(random) + 1, result.fe_params[1:].tolist(), converged)


def independent(rows: int, columns: Sequence[Array]) -> Array:
    """An intercept and these columns, less any that the earlier ones imply."""
    design = np.ones((rows, 1))
    for column in columns:
        if np.linalg.matrix_rank(wider := np.column_stack([design, column])) > design.shape[1]:
            design = wider
    return design


def likelihood_ratio(smaller: Fit, larger: Fit) -> dict[str, Any]:
    gain, freedom = max(0, 2 * (larger.log_likelihood - smaller.log_likelihood)), larger.parameters - smaller.parameters
    return {"chi2": gain, "p": float(chi2.sf(gain, freedom)) if freedom else 1.0}


def _at(model: Any, variances: Sequence[float]) -> Any:
    return MixedLMParams.from_components(np.zeros(model.k_fe), np.zeros((0, 0)), vcomp=np.maximum(variances, 1e-9))


def _is_maximum(model: Any, result: Any) -> bool:
    """No nearby value of any variance is clearly more likely."""
    found = result.vcomp / result.scale
    nearby = [
        np.where(np.arange(len(found)) == at, value, found)
        for at, variance in enumerate(found)
        for value in (*(variance * factor for factor in _NEARBY), variance + 0.002)
    ]
    return all(model.loglike(_at(model, variances)) < result.llf + _TOLERANCE for variances in nearby)
