"""The empirical Fisher diagonal, of which only each matrix's largest entries are kept."""

import inspect
import math
from collections.abc import Callable, Collection, Iterator, Sequence
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass
from functools import partial
from itertools import groupby
from pathlib import Path
from typing import Any, NamedTuple

import torch
from safetensors import SafetensorError
from safetensors.torch import load, save
from torch import Tensor, nn

from doxa.agent.models.pool import PooledModel
from doxa.analysis.sparsity.matrices import Matrix
from doxa.simulator.support.errors import InputError
from doxa.simulator.support.files import write_atomically
from doxa.simulator.support.progress import Monitor, Progress

Layer = list[Matrix]


@dataclass(frozen=True, slots=True)
class Sample:
    tokens: Sequence[int]
    supervised: int
    """The loss is the mean over this many of the last tokens."""


class Ranking(NamedTuple):
    """A matrix's largest entries, the largest first."""

    cells: Tensor
    values: Tensor


def loss(model: Any, sample: Sample) -> Tensor:
    tokens = torch.tensor(sample.tokens, device=model.device)
    fewer = (
        {"logits_to_keep": sample.supervised} if "logits_to_keep" in inspect.signature(model.forward).parameters else {}
    )
    logits = model(tokens[None, :-1], use_cache=False, **fewer).logits[0, -sample.supervised :]
    return nn.functional.cross_entropy(logits.float(), tokens[-sample.supervised :])


def fisher_diagonal(
    lm: PooledModel, names: Collection[str], samples: Sequence[Sample], monitor: Monitor, tick: Callable[[], None]
) -> dict[str, Tensor]:
    """By parameter. Each gradient is squared in float32 and dropped as soon as it is there."""
    sums = {name: torch.zeros_like(lm.model.get_parameter(name), dtype=torch.float32) for name in names}

    def add(name: str, parameter: Any) -> None:
        gradient, parameter.grad = parameter.grad.float(), None
        sums[name].addcmul_(gradient, gradient)
        monitor.check()

    for sample in samples:
        with lm.lease(monitor) as model, _differentiating(model, names, add), torch.enable_grad():
            loss(model, sample).backward()
        tick()
    return {name: total.div_(len(samples)) for name, total in sums.items()}


@contextmanager
def _differentiating(model: nn.Module, names: Collection[str], add: Callable[[str, Any], None]) -> Iterator[None]:
    """The backward pass then ends at the lowest of these parameters."""
    with ExitStack() as undo:
        for name, parameter in model.named_parameters():
            undo.callback(parameter.requires_grad_, parameter.requires_grad)
            parameter.requires_grad_(name in names)
            if name in names:
                undo.callback(setattr, parameter, "grad", None)
                undo.enter_context(parameter.register_post_accumulate_grad_hook(partial(add, name)))
        yield


def layers_of(matrices: Sequence[Matrix]) -> list[Layer]:
    return [list(layer) for _, layer in groupby(matrices, lambda matrix: matrix.layer)]


def diagonal_bytes(matrices: Sequence[Matrix]) -> int:
    return 4 * sum(matrix.size for matrix in matrices)


def groups_within(layers: Sequence[Layer], budget: float) -> list[list[Layer]]:
    groups: list[list[Layer]] = []
    room = 0.0
    for layer in layers:
        if (size := diagonal_bytes(layer)) > budget:
            raise InputError(
                f"One layer's diagonal needs {math.ceil(size / 1e6) / 1e3:g} GB. Give at least that as --memory."
            )
        if size > room:
            groups.append([])
            room = budget
        groups[-1].append(layer)
        room -= size
    return groups


def rankings(
    lm: PooledModel,
    matrices: Sequence[Matrix],
    samples: Sequence[Sample],
    kappa: float,
    budget: float,
    folder: Path,
    monitor: Monitor,
) -> dict[Matrix, Ranking]:
    """Enough for any mask up to `kappa`. Each layer's are stored in `folder`, and not worked out again."""
    folder.mkdir(parents=True, exist_ok=True)
    found: dict[Matrix, Ranking] = {}
    for layer in layers_of(matrices):
        found |= _stored(folder, layer)
    groups = groups_within([layer for layer in layers_of(matrices) if layer[0] not in found], budget)
    total = len(groups) * len(samples)
    reports = (Progress(f"Fisher diagonal, {folder.name} text", done + 1, total) for done in range(total))
    for group in groups:
        names = {matrix.parameter for layer in group for matrix in layer}
        diagonal = fisher_diagonal(lm, names, samples, monitor, lambda: monitor.emit(next(reports)))
        for layer in group:
            found |= {matrix: _ranking(matrix.within(diagonal[matrix.parameter]), kappa) for matrix in layer}
            parts = {f"{m.name}/{part}": tensor for m in layer for part, tensor in found[m]._asdict().items()}
            write_atomically(_file(folder, layer), save(parts))
        del diagonal
    return found


def selected(kappa: float, size: int) -> int:
    """Rounded first, since 3e-5 times 100,000 falls short of 3 in floating point."""
    return math.floor(round(kappa * size, 6))


def _ranking(diagonal: Tensor, kappa: float) -> Ranking:
    if not diagonal.sum().isfinite():
        raise InputError("The gradients overflow in this number format. Use --dtype float32 or bfloat16.")
    values, cells = diagonal.flatten().topk(selected(kappa, diagonal.numel()))
    return Ranking(cells.cpu(), values.cpu())


def _stored(folder: Path, layer: Layer) -> dict[Matrix, Ranking]:
    try:
        parts = load(_file(folder, layer).read_bytes())
    except (FileNotFoundError, SafetensorError):
        return {}
    if parts.keys() != {f"{matrix.name}/{part}" for matrix in layer for part in Ranking._fields}:
        raise InputError(f"The diagonals in {folder} split this model into other matrices. Give --out a new folder.")
    return {matrix: Ranking(parts[f"{matrix.name}/cells"], parts[f"{matrix.name}/values"]) for matrix in layer}


def _file(folder: Path, layer: Layer) -> Path:
    return folder / f"layer-{layer[0].layer}.safetensors"
