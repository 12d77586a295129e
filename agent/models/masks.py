"""A sparse change of a model's weights, and its file."""

import hashlib
from collections.abc import Iterator, Mapping
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import torch
from safetensors.torch import load, save
from torch import Tensor, nn

from doxa.agent.models.mask_card import CARD_KEY, MaskCard, mask_card, mask_file
from doxa.agent.models.pool import PooledModel
from doxa.simulator.support.errors import InputError
from doxa.simulator.support.files import read_bytes, write_atomically
from doxa.simulator.support.progress import Monitor

_SAMPLED = 16
_BFLOAT16_STEP = 2**-7


@dataclass(frozen=True, slots=True, eq=False)
class SparsePatch:
    """For each parameter, places in its flattened form and the values to put there."""

    entries: Mapping[str, tuple[Tensor, Tensor]]

    def __len__(self) -> int:
        return sum(len(places) for places, _ in self.entries.values())

    @contextmanager
    def applied(self, model: nn.Module) -> Iterator[None]:
        with ExitStack() as undo:
            for name, (places, values) in self.entries.items():
                weights = model.get_parameter(name).data
                cells = cells_at(places, weights)
                undo.callback(weights.index_put_, cells, weights[cells])
                weights.index_put_(cells, values.to(weights))
            yield


def cells_at(places: Tensor, weights: Tensor) -> tuple[Tensor, ...]:
    """The index of these places in the flattened weights. MPS has no `take` or `put_`."""
    cells, rest = list[Tensor](), places.to(weights.device)
    for size in reversed(weights.shape):
        cells.insert(0, rest % size)
        rest = rest // size
    return tuple(cells)


def save_mask(path: Path, patch: SparsePatch, lm: PooledModel, card: MaskCard, monitor: Monitor) -> None:
    tensors = {"identity": identity(lm, monitor)}
    for name, (places, values) in patch.entries.items():
        tensors |= {f"places/{name}": places.cpu(), f"values/{name}": values.float().cpu()}
    write_atomically(path, save(tensors, {CARD_KEY: card.model_dump_json()}))


def lesioned(lm: PooledModel, path: Path, monitor: Monitor) -> tuple[PooledModel, dict[str, Any]]:
    """The model as it is with this mask on, and the mask's record for a run."""
    lm.refuse_8_bits("A mask")
    card, data = mask_card(path), read_bytes(mask_file(path))
    tensors, own = load(data), identity(lm, monitor)
    stored = tensors.pop("identity")
    # A mask that was found in one number format holds in another.
    if stored.shape != own.shape or not torch.allclose(stored, own, rtol=_BFLOAT16_STEP, atol=1e-6):
        raise InputError(
            f"{path} was found on {card.model}, whose weights are not those of {lm.name}. "
            "Give that model as --model, or run `doxa sparsity` on this one."
        )
    names = [key.removeprefix("places/") for key in tensors if key.startswith("places/")]
    patch = SparsePatch({name: (tensors[f"places/{name}"], tensors[f"values/{name}"]) for name in names})
    return lm.patched(patch), {"sha256": hashlib.sha256(data).hexdigest(), "kappa": card.kappa, "masked": card.masked}


def identity(lm: PooledModel, monitor: Monitor) -> Tensor:
    """A sample of every parameter. Unlike a name, it tells two fine-tunings apart and outlasts a move."""
    samples = []
    with lm.lease(monitor) as model:
        for _, weights in sorted(model.named_parameters(), key=lambda named: named[0]):
            places = torch.arange(_SAMPLED) * (weights.numel() - 1) // (_SAMPLED - 1)
            samples.append(weights.data[cells_at(places, weights)].float().cpu())
    return torch.stack(samples)
