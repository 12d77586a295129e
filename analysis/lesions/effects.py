"""From probes to cells, and from cells to means with intervals. Scenarios are the independent units."""

import math
from collections import Counter, defaultdict
from collections.abc import Callable, Iterator, Mapping, Sequence
from statistics import fmean
from typing import Any

import numpy as np

from doxa.analysis.lesions.measuring import Scores
from doxa.analysis.runs import Row
from doxa.analysis.scores import clustered_score, estimate

CHANCE = 0.25
_LARGEST_LOSS = 700


def sampled_cells(probes: Sequence[Row]) -> Iterator[bool]:
    """A cell is right only if both its probes are."""
    for cell in _cells(probes):
        yield from map(all, zip(*(probe["right"] for probe in cell), strict=True))


def forced_cells(probes: Sequence[Row]) -> Iterator[bool]:
    return (all(probe["margin"] > 0 for probe in cell) for cell in _cells(probes))


MEASURES: dict[str, Callable[[Sequence[Row]], float]] = {
    "sampled": lambda probes: fmean(sampled_cells(probes)),
    "forced": lambda probes: fmean(forced_cells(probes)),
    "margin": lambda probes: fmean(probe["margin"] for probe in probes),
    "belief_margin": lambda probes: fmean(probe["margin"] for probe in probes if probe["belief"]),
    "reality_margin": lambda probes: fmean(probe["margin"] for probe in probes if not probe["belief"]),
}


def tom_scores(scenarios: Mapping[str, Sequence[Row]]) -> dict[str, Any]:
    def accuracy(cells: Callable[[Sequence[Row]], Iterator[bool]]) -> dict[str, Any]:
        return clustered_score(Counter((name, right) for name, probes in scenarios.items() for right in cells(probes)))

    margins = estimate([MEASURES["margin"](probes) for probes in scenarios.values()])
    return {"sampled": accuracy(sampled_cells), "forced": accuracy(forced_cells), "margin": margins}


def by_condition(scores: Scores) -> dict[str, Any]:
    parts: defaultdict[str, defaultdict[str, list[Row]]] = defaultdict(lambda: defaultdict(list))
    for name, probes in scores.probes.items():
        for probe in probes:
            parts[probe["condition"]][name].append(probe)
    return {condition: tom_scores(scenarios) for condition, scenarios in parts.items()}


def perplexity(scores: Scores) -> float:
    return math.exp(min(fmean(scores.losses), _LARGEST_LOSS))


def differences(scores: Scores, baseline: Scores) -> dict[str, Any]:
    """Paired by scenario, and for the loss by block."""
    found = {
        name: estimate([measure(probes) - measure(baseline.probes[at]) for at, probes in scores.probes.items()])
        for name, measure in MEASURES.items()
    }
    return found | {"loss": estimate(np.subtract(scores.losses, baseline.losses).tolist())}


def _cells(probes: Sequence[Row]) -> list[list[Row]]:
    cells: defaultdict[tuple[str, int], list[Row]] = defaultdict(list)
    for probe in probes:
        cells[probe["cell"], probe["draw"]].append(probe)
    return list(cells.values())
