"""Why the lesion does what it does: the mask's rank, RoPE's frequencies, and the attention sinks."""

from collections.abc import Sequence
from typing import Any

from doxa.agent.models.pool import PooledModel
from doxa.analysis.lesions import rope
from doxa.analysis.lesions.matrices import Mask, Matrix
from doxa.analysis.lesions.sinks import SinkShifts
from doxa.analysis.lesions.watching import NotApplicable, watch
from doxa.simulator.support.progress import Monitor


def attention_measures(
    intact: PooledModel,
    perturbed: PooledModel,
    matrices: Sequence[Matrix],
    mask: Mask,
    texts: Sequence[Sequence[int]],
    monitor: Monitor,
) -> dict[str, Any]:
    """`rope`, `sinks` and `angles`, and in `skipped` the reason for each that is missing."""
    try:
        first = watch(intact, matrices, texts[0], monitor)
    except NotApplicable as reason:
        return {"skipped": dict.fromkeys(("rope", "sinks", "angles"), str(reason))}
    found: dict[str, Any] = {"skipped": {}}
    try:
        frequencies = rope.frequencies(intact.model)
        pairs = rope.rotated_pairs(len(frequencies), first)
    except NotApplicable as reason:
        pairs, found["skipped"]["rope"] = None, str(reason)
    shifts, norms = SinkShifts(), []
    for tokens in monitor.track("Watching attention", texts):
        before, after = (watch(lm, matrices, tokens, monitor) for lm in (intact, perturbed))
        shifts.add(before, after)
        norms += [] if pairs is None else [(rope.pair_norms(before, pairs), rope.pair_norms(after, pairs))]
    found["sinks"] = shifts.by_layer()
    if shifts.queries:
        found["angles"] = shifts.angles()
        if pairs is None:
            del found["angles"]["stages"]["unrotated"]
    else:
        found["skipped"]["angles"] = "No sink shifted, and norms and angles are measured only where one did."
    if pairs is not None:
        try:
            kinds = rope.dominance(mask, [each[0] for each in norms], [each[1] for each in norms], pairs)
            found["rope"] = {"frequencies": frequencies.tolist(), "kinds": kinds}
        except NotApplicable as reason:
            found["skipped"]["rope"] = str(reason)
    return found
