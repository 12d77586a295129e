"""From the strength of a selected trace to the chance that its answer is right."""

from bisect import bisect_right
from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass

from pydantic import BaseModel

from doxa.verifier.protocol import PASS_MARK

UNCALIBRATED = "This PBM has no calibrated threshold. Train it on more stories."
_PRECISION = 0.99
_EDGES = (0.0, 0.01, 0.1, PASS_MARK, 0.7, 0.8, 0.9, 0.95, 0.97, 0.98, 0.99, 0.995, 0.998, 0.999)
_LEAST_SUPPORT = 100
_LEAST_CONFIDENCE = 0.95


@dataclass(frozen=True, slots=True)
class Outcome:
    """One held-out search. `cell` is its search, N and band of story length."""

    cell: str
    strength: float
    right: bool


class Calibration(BaseModel):
    threshold: float | None
    """The least strength that may be verified. None if no score is safe."""
    edges: list[float]
    confidences: list[float]
    searches: int

    def confidence(self, strength: float) -> float:
        return self.confidences[bisect_right(self.edges, strength) - 1]

    @classmethod
    def fit(cls, outcomes: Sequence[Outcome]) -> "Calibration":
        """The lowest threshold from which answers are 99% right in every cell, and 95% right at its edge."""
        from scipy.optimize import isotonic_regression

        bins: dict[float, list[bool]] = {0.0: []}
        for outcome in sorted(outcomes, key=lambda outcome: outcome.strength):
            bins.setdefault(_EDGES[bisect_right(_EDGES, outcome.strength) - 1], []).append(outcome.right)
        # Laplace's rule keeps a small bin from claiming certainty.
        sizes = [len(rights) + 2 for rights in bins.values()]
        smoothed = [(sum(rights) + 1) / size for rights, size in zip(bins.values(), sizes, strict=True)]
        confidences = isotonic_regression(smoothed, weights=sizes).x.tolist()
        safe = (
            edge
            for edge, confidence in zip(bins, confidences, strict=True)
            if edge >= PASS_MARK and confidence >= _LEAST_CONFIDENCE and _is_safe(edge, outcomes)
        )
        rounded = [round(confidence, 4) for confidence in confidences]
        return cls(threshold=next(safe, None), edges=list(bins), confidences=rounded, searches=len(outcomes))


def _is_safe(threshold: float, outcomes: Sequence[Outcome]) -> bool:
    cells: defaultdict[str, list[bool]] = defaultdict(list)
    for outcome in outcomes:
        if outcome.strength >= threshold:
            cells[outcome.cell].append(outcome.right)
    supported = [rights for rights in cells.values() if len(rights) >= _LEAST_SUPPORT]
    return bool(supported) and all(sum(rights) >= _PRECISION * len(rights) for rights in supported)
