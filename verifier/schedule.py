"""How the learning rate changes over a run."""


def share_of_peak(done: int, total: int, warm_up: int, fall: float) -> float:
    """It rises, holds, and then falls to almost nothing over the last 1 / `fall` of the run."""
    return min(done / min(warm_up, total / 10), 1.0, fall * max(0, 1 - done / total) + 0.005)
