"""The plots of an RSA run."""

from collections.abc import Mapping
from pathlib import Path
from typing import Any

from doxa.analysis.projection.means import PEOPLE, Rated, means_by, paired
from doxa.analysis.reports.plots import drawing, legend

_ENDS = (-0.03, 1.03)


def draw_all(tasks: Mapping[str, Mapping[str, Rated]], fit: Mapping[str, Any], folder: Path) -> None:
    for task, file in (("prior", "priors.png"), ("certainty", "against_people.png")):
        raters = {name: rated for name, rated in tasks[task].items() if rated}
        if (human := raters.pop(PEOPLE, None)) and raters:
            _against_people(human, raters, task, folder / file)
    if tasks["certainty"][PEOPLE]:
        _by_verb(tasks["certainty"], folder / "by_verb.png")
    with drawing(folder / "posterior.png", (9, 2.6), 3, shared=False) as panels:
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

    with drawing(path, (0.6 + 2.3 * len(raters), 3), len(raters)) as panels:
        for axes, (name, ratings) in zip(panels, raters.items(), strict=True):
            for prior_type in _prior_types(human):
                axes.scatter(*paired(points(human, prior_type), points(ratings, prior_type)), s=14, label=prior_type)
            axes.plot([0, 1], [0, 1], color="0.6", linestyle=":")
            axes.set(xlim=_ENDS, ylim=_ENDS, xlabel=f"people's {what}", ylabel=name)
        legend(panels[0])


def _by_verb(raters: Mapping[str, Rated], path: Path) -> None:
    overall = means_by(raters[PEOPLE], lambda cell: cell.verb)
    verbs = sorted(overall, key=overall.__getitem__)
    with drawing(path, (1.4 + 1.7 * len(raters), 1.6 + 0.2 * len(verbs)), len(raters)) as panels:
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
