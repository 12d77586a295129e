"""How the networks learn: the optimiser and its schedule."""

from collections.abc import Iterable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from functools import reduce
from random import Random
from typing import Protocol, TypeVar

import torch
from torch import Tensor, nn
from torch.optim import Optimizer

Gradients = Sequence[Tensor | None]
_NEWTON_SCHULZ = (3.4445, -4.7750, 2.0315)


class Muon(torch.optim.Optimizer):
    """Muon (Jordan et al. 2024) in float32. Torch's own uses bfloat16, a hundred times slower on many processors."""

    def __init__(self, matrices: Iterable[Tensor], lr: float, weight_decay: float, momentum: float = 0.95) -> None:
        super().__init__(matrices, {"lr": lr, "weight_decay": weight_decay, "momentum": momentum})

    @torch.no_grad()
    def step(self, closure: None = None) -> None:  # type: ignore[override]
        for group in self.param_groups:
            for matrix in (each for each in group["params"] if each.grad is not None):
                average = self.state[matrix].setdefault("average", torch.zeros_like(matrix))
                average.lerp_(matrix.grad, 1 - group["momentum"])
                direction = _orthogonalised(matrix.grad.lerp(average, group["momentum"]))
                matrix.mul_(1 - group["lr"] * group["weight_decay"])
                # This scale lets Muon share AdamW's learning rate.
                matrix.add_(direction, alpha=-group["lr"] * 0.2 * max(matrix.shape) ** 0.5)


def _orthogonalised(matrix: Tensor) -> Tensor:
    if matrix.shape[0] > matrix.shape[1]:
        return _orthogonalised(matrix.T).T
    a, b, c = _NEWTON_SCHULZ
    matrix = matrix / (matrix.norm() + 1e-7)
    for _ in range(5):
        gram = matrix @ matrix.T
        matrix = torch.addmm(matrix, torch.addmm(gram, gram, gram, beta=b, alpha=c), matrix, beta=a)
    return matrix


def share_of_peak(done: int, total: int, warm_up: int, fall: float) -> float:
    """It rises, holds, and then falls to almost nothing over the last 1 / `fall` of the run."""
    return min(done / min(warm_up, total / 10), 1.0, fall * max(0, 1 - done / total) + 0.005)


@contextmanager
def flushed_denormals() -> Iterator[None]:
    """The switch alters all of this thread's arithmetic, Python's own included, so it must not outlast the training."""
    torch.set_flush_denormal(True)
    try:
        yield
    finally:
        torch.set_flush_denormal(False)


@contextmanager
def two_workers(device: torch.device) -> Iterator[ThreadPoolExecutor]:
    """Each takes half of a batch. Threads that share every small product all stall when one core is busy."""
    threads = torch.get_num_threads()
    # A GPU gains nothing from a second thread, and MPS is not safe with one.
    count = min(2, threads) if device.type == "cpu" else 1

    def prepare() -> None:
        torch.set_num_threads(max(1, threads // 2))
        torch.set_flush_denormal(True)

    try:
        prepare()
        with ThreadPoolExecutor(count, initializer=prepare) as workers:
            yield workers
    finally:
        torch.set_num_threads(threads)


def update(
    network: nn.Module, optimisers: Sequence[Optimizer], gradients: Iterable[Gradients], workers: ThreadPoolExecutor
) -> None:
    for weights, *each in zip(network.parameters(), *gradients, strict=True):
        given = [gradient for gradient in each if gradient is not None]
        weights.grad = reduce(torch.add, given).contiguous() if given else None
    torch.nn.utils.clip_grad_norm_(network.parameters(), 1.0)
    list(workers.map(lambda optimiser: optimiser.step(), optimisers))


class _Sized(Protocol):
    @property
    def size(self) -> int: ...


Example = TypeVar("Example", bound=_Sized)


def balanced(groups: Sequence[list[Example]], tokens: int, seed: int) -> list[list[list[Example]]]:
    """Batches of two packs, each of about `tokens`, so that neither worker waits for the other. No group is split."""

    def size(examples: Sequence[Example]) -> int:
        return sum(each.size for each in examples)

    packs: list[list[Example]] = [[] for _ in range(2 * (sum(map(size, groups)) // (2 * tokens) or 1))]
    for group in sorted(groups, key=size, reverse=True):
        min(packs, key=size).extend(group)
    packs = sorted(filter(None, packs), key=size)
    batches = [packs[at : at + 2] for at in range(0, len(packs), 2)]
    Random(seed).shuffle(batches)
    return batches
