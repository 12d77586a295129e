"""A network and its optimisers in one file, so that a killed run goes on where it stopped."""

from collections.abc import Sequence
from pathlib import Path

import torch
from safetensors.torch import load_file, save
from torch import Tensor, nn
from torch.optim import Optimizer

from doxa.simulator.files import write_atomically


def store(path: Path, done: int, network: nn.Module, optimisers: Sequence[Optimizer]) -> None:
    tensors: dict[str, Tensor] = {"done": torch.tensor(done)}
    tensors |= {f"network/{name}": weights for name, weights in network.state_dict().items()}
    for number, optimiser in enumerate(optimisers):
        for parameter, moments in optimiser.state_dict()["state"].items():
            tensors |= {f"{number}/{parameter}/{name}": moment for name, moment in moments.items()}
    write_atomically(path, save({name: tensor.cpu().clone() for name, tensor in tensors.items()}))


def restore(path: Path, network: nn.Module, optimisers: Sequence[Optimizer]) -> int:
    """How many stories were done: none, if nothing is stored."""
    if not path.exists():
        return 0
    tensors = load_file(path)
    done = int(tensors.pop("done"))
    weights: dict[str, Tensor] = {}
    moments: list[dict[int, dict[str, Tensor]]] = [{} for _ in optimisers]
    for key, tensor in tensors.items():
        owner, *place, name = key.split("/")
        (weights if owner == "network" else moments[int(owner)].setdefault(int(place[0]), {}))[name] = tensor.clone()
    network.load_state_dict(weights)
    for optimiser, state in zip(optimisers, moments, strict=True):
        optimiser.load_state_dict(optimiser.state_dict() | {"state": state})
    return done
