"""Where the mask lies among RoPE's frequencies, against where the activations are largest."""

from collections.abc import Mapping, Sequence
from typing import Any

import torch
from torch import Tensor, nn

from doxa.analysis.lesions.matrices import Mask, Matrix
from doxa.analysis.lesions.watching import Attention, NotApplicable

TOPS = (1, 2, 4)
_ROUNDING = 0.02

Norms = dict[tuple[int, str], Tensor]
"""By layer and "q" or "k", the mean norm of each pair, as (heads, pairs)."""


def frequencies(model: nn.Module) -> Tensor:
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
    """For Q and for K, over the heads that have masked weights. `before` and `after` have an entry per text."""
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
