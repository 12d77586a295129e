"""A network's weights as safetensors: alone, or with its optimisers so that a killed run can go on."""

from collections.abc import Sequence
from pathlib import Path

import torch
from safetensors import SafetensorError
from safetensors.torch import load_file, save
from torch import Tensor, nn
from torch.optim import Optimizer

from doxa.simulator.support.errors import DoxaError, is_out_of_memory
from doxa.simulator.support.files import refuse_newer, write_atomically


def save_weights(network: nn.Module, path: Path, dtype: torch.dtype = torch.float32) -> None:
    write_atomically(path, save({name: w.to("cpu", dtype, copy=True) for name, w in network.state_dict().items()}))


def load_weights(network: nn.Module, path: Path) -> None:
    try:
        network.load_state_dict(load_file(path))
    except (SafetensorError, RuntimeError):
        raise DoxaError(f"{path} is damaged. Restore it, or make it again with `doxa train`.") from None


FORMAT = 1


def store(path: Path, done: int, network: nn.Module, optimisers: Sequence[Optimizer]) -> None:
    tensors: dict[str, Tensor] = {"format": torch.tensor(FORMAT), "done": torch.tensor(done)}
    tensors |= {f"network/{name}": weights for name, weights in network.state_dict().items()}
    for number, optimiser in enumerate(optimisers):
        for parameter, moments in optimiser.state_dict()["state"].items():
            tensors |= {f"{number}/{parameter}/{name}": moment for name, moment in moments.items()}
    write_atomically(path, save({name: tensor.cpu().clone() for name, tensor in tensors.items()}))


def restore(path: Path, network: nn.Module, optimisers: Sequence[Optimizer]) -> int:
    """The `done` that was stored, or zero if nothing is stored."""
    if not path.exists():
        return 0
    weights: dict[str, Tensor] = {}
    moments: list[dict[int, dict[str, Tensor]]] = [{} for _ in optimisers]
    try:
        tensors = load_file(path)
        refuse_newer(str(path), int(tensors.pop("format", FORMAT)), FORMAT)
        done = int(tensors.pop("done"))
        for key, tensor in tensors.items():
            owner, *place, name = key.split("/")
            owned = weights if owner == "network" else moments[int(owner)].setdefault(int(place[0]), {})
            owned[name] = tensor.clone()
        network.load_state_dict(weights)
    except (SafetensorError, LookupError, ValueError, RuntimeError) as error:
        if is_out_of_memory(error):
            raise
        raise DoxaError(f"{path} is damaged. Restore it from a copy, or delete it to train from the start.") from None
    for optimiser, state in zip(optimisers, moments, strict=True):
        optimiser.load_state_dict(optimiser.state_dict() | {"state": state})
    return done
