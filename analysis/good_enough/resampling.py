"""Shares of items, with 95% intervals from resampling whole sentences."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

_RESAMPLES = 1000


class Resampler:
    def __init__(self, sentences: Sequence[str]) -> None:
        _, self.groups = np.unique(sentences, return_inverse=True)
        self.count = count = int(self.groups.max()) + 1
        rng = np.random.default_rng(0)
        self._times = np.stack(
            [
                np.bincount(rng.integers(count, size=count), minlength=count).astype(np.float32)
                for _ in range(_RESAMPLES)
            ]
        )

    def mean(self, values: ArrayLike) -> dict[str, Any]:
        """One value per item, with NaN for those that do not count."""
        values = np.asarray(values, float)
        if not (counted := ~np.isnan(values)).any():
            return {"n": 0, "mean": None, "interval": None}
        sums, sizes = (np.bincount(self.groups, each, self.count) for each in (np.nan_to_num(values), counted))
        totals, drawn = (self._times @ np.stack([sums, sizes], 1).astype(np.float32)).T
        ends = np.quantile(totals[drawn > 0] / drawn[drawn > 0], [0.025, 0.975]).astype(float).round(4).tolist()
        return {
            "n": int(sizes.sum()),
            "mean": float(sums.sum() / sizes.sum()),
            "interval": ends if (sizes > 0).sum() > 1 else None,
        }
