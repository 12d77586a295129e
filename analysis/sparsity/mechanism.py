"""Why the lesion does what it does: the mask's rank, RoPE's frequencies, and the attention sinks."""

from collections.abc import Mapping, Sequence
from statistics import fmean
from typing import Any

import numpy as np
import torch
from scipy.sparse import csr_matrix
from scipy.sparse.csgraph import structural_rank
from torch import Tensor, nn

from doxa.agent.models.pool import PooledModel
from doxa.analysis.sparsity.attention import Attention, NotApplicable, SinkShifts, record_attention
from doxa.analysis.sparsity.matrices import KINDS, Mask, Matrix
from doxa.simulator.support.progress import Monitor

TOPS = (1, 2, 4)
_ROUNDING = 0.02

Norms = dict[tuple[int, str], Tensor]
"""By layer and "q" or "k", the mean norm of each pair, as (heads, pairs)."""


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
        first = record_attention(intact, matrices, texts[0], monitor)
    except NotApplicable as reason:
        return {"skipped": dict.fromkeys(("rope", "sinks", "angles"), str(reason))}
    found: dict[str, Any] = {"skipped": {}}
    try:
        frequencies = rope_frequencies(intact.model)
        pairs = rotated_pairs(len(frequencies), first)
    except NotApplicable as reason:
        pairs, found["skipped"]["rope"] = None, str(reason)
    shifts, norms = SinkShifts(), []
    for tokens in monitor.track("Watching attention", texts):
        before, after = (record_attention(lm, matrices, tokens, monitor) for lm in (intact, perturbed))
        shifts.add(before, after)
        norms += [] if pairs is None else [(pair_norms(before, pairs), pair_norms(after, pairs))]
    found["sinks"] = shifts.by_layer()
    if shifts.queries:
        found["angles"] = shifts.angles()
        if pairs is None:
            del found["angles"]["stages"]["unrotated"]
    else:
        found["skipped"]["angles"] = "No sink shifted, and norms and angles are measured only where one did."
    if pairs is not None:
        try:
            kinds = dominance(mask, [each[0] for each in norms], [each[1] for each in norms], pairs)
            found["rope"] = {"frequencies": frequencies.tolist(), "kinds": kinds}
        except NotApplicable as reason:
            found["skipped"]["rope"] = str(reason)
    return found


def rope_frequencies(model: nn.Module) -> Tensor:
    """The model's own, with any scaling. Of a model with several, the first."""
    for name, buffer in model.named_buffers():
        if name.endswith("inv_freq"):
            return buffer.float().cpu()
    raise NotApplicable("This model has no rotary position embedding.")


def rotated_pairs(count: int, layers: Mapping[int, Attention]) -> Tensor:
    """The two coordinates of each pair, as (pairs, 2): those whose joint norm the model's rotation keeps."""
    coordinates = torch.arange(2 * count)

    def is_kept(pairs: Tensor, attention: Attention) -> bool:
        before, after = (_norms(states["q"], pairs) for states in (attention.unrotated, attention.rotated))
        # Some scalings of RoPE also stretch every pair alike.
        return bool((after / after.norm() - before / before.norm()).norm() < _ROUNDING)

    for pairs in (coordinates.view(2, -1).T, coordinates.view(-1, 2)):
        if all(is_kept(pairs, attention) for attention in layers.values()):
            return pairs
    raise NotApplicable("This model's rotation pairs its coordinates in a way that Doxa does not know.")


def pair_norms(layers: Mapping[int, Attention], pairs: Tensor) -> Norms:
    return {
        (layer, kind): _norms(states, pairs).mean(1)
        for layer, attention in layers.items()
        for kind, states in attention.unrotated.items()
    }


def masked_by_pair(matrix: Matrix, cells: Tensor, heads: int, pairs: Tensor) -> Tensor:
    """As (heads, pairs)."""
    by_row = (cells // matrix.columns).bincount(minlength=len(matrix.rows))
    return by_row.view(heads, -1)[:, pairs].sum(-1)


def dominance(mask: Mask, before: Sequence[Norms], after: Sequence[Norms], pairs: Tensor) -> dict[str, Any]:
    """Where the mask lies among RoPE's frequencies, against where the activations are largest.

    For Q and for K, over the heads that have masked weights. `before` and `after` have an entry per text.
    """
    found = {}
    for kind in ("q", "k"):
        if not (matrices := [matrix for matrix in mask if matrix.kind == kind]):
            continue
        intact, perturbed = (
            torch.cat([torch.stack([norms[m.layer, kind] for norms in texts]).mean(0) for m in matrices])
            for texts in (before, after)
        )
        heads = len(intact) // len(matrices)
        masked = torch.cat([masked_by_pair(matrix, mask[matrix], heads, pairs) for matrix in matrices])
        intact, perturbed, masked = (each[masked.any(1)] for each in (intact, perturbed, masked))
        order, total = intact.argsort(1, descending=True), sum(len(mask[matrix]) for matrix in matrices)
        width = len(matrices[0].rows) // heads
        found[kind] = {
            "masked": total,
            "dominant": order[:, 0].tolist(),
            "most_masked": masked.argmax(1).tolist(),
            "in_top": {str(j): float(masked.gather(1, order[:, :j]).sum() / total) for j in TOPS},
            "chance": {str(j): min(j, len(pairs)) * 2 / width for j in TOPS},
            "peak_left": float((perturbed / intact).gather(1, order[:, :1]).mean()),
            "norms": {"intact": intact.mean(0).tolist(), "perturbed": perturbed.mean(0).tolist()},
            "masked_by_pair": masked.sum(0).tolist(),
        }
    if not found:
        raise NotApplicable("The mask has no weights in Q or K.")
    return found


def _norms(states: Tensor, pairs: Tensor) -> Tensor:
    norms: Tensor = states[..., pairs].norm(dim=-1)
    return norms


def mask_rank(matrix: Matrix, cells: Tensor) -> tuple[int, float]:
    """With that as a share of the fewer of the rows and columns in use.

    Trained weights obey no exact linear relation, so the rank follows from where they lie, and needs no SVD.
    """
    rows, columns = (np.unique(each, return_inverse=True)[1] for each in divmod(cells.numpy(), matrix.columns))
    block = csr_matrix((np.ones(len(cells)), (rows, columns)))
    return (rank := int(structural_rank(block))), rank / min(block.shape)


def ranks_by_kind(lm: PooledModel, mask: Mask, random: Mask, monitor: Monitor) -> dict[str, Any]:
    """Means over the matrices that have masked weights."""
    found = {}
    for kind in KINDS:
        if matrices := [matrix for matrix in mask if matrix.kind == kind]:
            ranks, shares = zip(*(mask_rank(matrix, mask[matrix]) for matrix in matrices), strict=True)
            random_ranks, random_shares = zip(*(mask_rank(matrix, random[matrix]) for matrix in matrices), strict=True)
            found[kind] = {
                "masked": fmean(len(mask[matrix]) for matrix in matrices),
                "matrix_rank": _matrix_rank(lm, matrices, monitor),
                "rank": fmean(ranks),
                "normalised": fmean(shares),
                "random_rank": fmean(random_ranks),
                "random_normalised": fmean(random_shares),
            }
    return found


def _matrix_rank(lm: PooledModel, matrices: Sequence[Matrix], monitor: Monitor) -> float:
    """Of the first, the middle and the last, since each takes an SVD."""
    ranks = []
    for matrix in dict.fromkeys([matrices[0], matrices[len(matrices) // 2], matrices[-1]]):
        with lm.lease(monitor) as model:
            weights = matrix.weights(model).to(model.device if model.device.type == "cuda" else "cpu", copy=True)
        ranks.append(int(torch.linalg.matrix_rank(weights.float())))
    return fmean(ranks)
