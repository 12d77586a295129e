"""A network's weights as safetensors."""

from pathlib import Path

import torch
from safetensors import SafetensorError
from safetensors.torch import load_file, save
from torch import nn

from doxa.simulator.errors import DoxaError
from doxa.simulator.files import write_atomically


def save_weights(network: nn.Module, path: Path, dtype: torch.dtype = torch.float32) -> None:
    write_atomically(path, save({name: w.to("cpu", dtype, copy=True) for name, w in network.state_dict().items()}))


def load_weights(network: nn.Module, path: Path) -> None:
    try:
        network.load_state_dict(load_file(path))
    except (SafetensorError, RuntimeError):
        raise DoxaError(f"{path} is damaged. Restore it, or make it again with `doxa train`.") from None
