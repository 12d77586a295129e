"""The sweep over κ, on stories and text that are not reported, and the choice that follows from it."""

from collections.abc import Mapping, Sequence
from typing import Any

from doxa.analysis.lesions.effects import perplexity, tom_scores
from doxa.analysis.lesions.masking import Perturber
from doxa.analysis.lesions.material import Material
from doxa.analysis.lesions.matrices import Mask, count
from doxa.analysis.lesions.measuring import Measurer, State

TOLERATED_PERPLEXITY = 1.25
"""The paper's largest rise is by 21%."""


def sweep(
    masks: Mapping[float, Mask], perturber: Perturber, material: Material, measurer: Measurer
) -> list[dict[str, Any]]:
    """The first point is the intact model."""
    points = []
    for kappa, mask in {0.0: Mask(), **masks}.items():
        state = State.of(f"κ = {kappa if mask else 0:g}", perturber.lm.patched(perturber.patch(mask)))
        scores = measurer.scores("sweep", state, material.choosing, material.choosing_blocks)
        points.append(
            {"kappa": kappa, "masked": count(mask), "perplexity": perplexity(scores)} | tom_scores(scores.probes)
        )
    return points


def chosen_kappa(points: Sequence[Mapping[str, Any]]) -> float:
    """Of those that leave perplexity about as it was, the one with the lowest margin. Failing that, the smallest."""
    lesions = [point for point in points if point["masked"]] or points[-1:]
    mild = [point for point in lesions if point["perplexity"] <= TOLERATED_PERPLEXITY * points[0]["perplexity"]]
    return float(min(mild or lesions[:1], key=lambda point: point["margin"]["mean"])["kappa"])
