"""Accuracy and the matching score of anyone's answers: people's, a rule's or a model's."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from statsmodels.regression.linear_model import OLS

from doxa.analysis.good_enough.pairs import FACTORS, Pair
from doxa.analysis.good_enough.resampling import Resampler

Answers = Sequence[bool | None]
"""None is an answer that could not be read, which is neither right nor what people said."""


class Scorer:
    def __init__(self, pairs: Sequence[Pair]) -> None:
        self.pairs, self.resampler = pairs, Resampler([pair.sentence for pair in pairs])
        self.labels, self.human = (
            np.array([getattr(pair, name) for pair in pairs], float) for name in ("label", "human")
        )

    def right(self, answers: Answers) -> Any:
        return (np.array(answers, float) == self.labels).astype(float)

    def matching(self, answers: Answers) -> Any:
        return np.where(np.isnan(self.human), np.nan, np.array(answers, float) == self.human)

    @property
    def people_right(self) -> Any:
        return self.matching([pair.label for pair in self.pairs])

    def scores(self, answers: Answers, among: Any = True) -> dict[str, Any]:
        values = {"accuracy": self.right(answers), "matching": self.matching(answers)}
        values["on_human_errors"] = np.where(self.people_right == 0, values["matching"], np.nan)
        found = {name: self.resampler.mean(np.where(among, each, np.nan)) for name, each in values.items()}
        intervals = {"interval": found["accuracy"]["interval"]} | {
            f"{n}_interval": found[n]["interval"] for n in list(found)[1:]
        }
        return {"n": found["accuracy"]["n"]} | {name: each["mean"] for name, each in found.items()} | intervals

    def people(self, among: Any = True) -> dict[str, Any]:
        found = self.resampler.mean(np.where(among, self.people_right, np.nan))
        return {"n": found["n"], "accuracy": found["mean"], "interval": found["interval"]}

    def by_factor(self, answers: Answers | None) -> dict[str, Any]:
        """Each level's scores, with people's under `human`. Without answers, its own scores are people's."""
        tables: dict[str, Any] = {}
        for factor in FACTORS:
            levels = np.array([pair.level(factor) or "" for pair in self.pairs])
            names = list(dict.fromkeys(filter(None, levels.tolist())))
            table = {}
            for name in sorted(names, key=int) if factor == "load" else names:
                human = self.people(levels == name)
                table[name] = (human if answers is None else self.scores(answers, levels == name)) | {"human": human}
            tables |= {f"by_{factor}": table} if table else {}
        return tables

    def fall_with_load(self, values: Any) -> dict[str, Any] | None:
        """The slope of a linear probability model, with errors clustered by sentence."""
        loads = np.array([pair.load for pair in self.pairs], float)
        kept = ~np.isnan(loads) & ~np.isnan(values)
        groups = self.resampler.groups[kept]
        if len(set(loads[kept])) < 2 or len(set(groups)) < 3:
            return None
        design = np.column_stack([np.ones(kept.sum()), loads[kept]])
        fit = OLS(values[kept], design).fit(cov_type="cluster", cov_kwds={"groups": groups})
        return {"mean": float(fit.params[1]), "interval": fit.conf_int()[1].round(6).tolist()}
