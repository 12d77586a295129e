"""The rank of the masked weights, beside that of a random mask."""

from collections.abc import Sequence
from statistics import fmean
from typing import Any

import numpy as np
import torch
from scipy.sparse import csr_matrix
from scipy.sparse.csgraph import structural_rank
from torch import Tensor

from doxa.agent.models.pool import PooledModel
from doxa.analysis.lesions.matrices import KINDS, Mask, Matrix
from doxa.simulator.support.progress import Monitor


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
