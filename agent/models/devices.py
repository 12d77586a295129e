"""Where a model runs, and in which number format."""

from contextlib import suppress

import torch

from doxa.agent.models.gpus import has_nvidia_gpu
from doxa.simulator.support.errors import InputError


def choose_device(name: str) -> torch.device:
    if name == "auto":
        return torch.device("cuda" if torch.cuda.is_available() else "mps" if _mps_works() else "cpu")
    with suppress(RuntimeError):
        device = torch.device(name)
        counts = {"cpu": 1, "cuda": torch.cuda.device_count(), "mps": torch.mps.device_count()}
        if (device.index or 0) < counts.get(device.type, 0):
            return device
    raise InputError(f"There is no device {name!r} here. Use auto or cpu.")


def runs_on(model: torch.nn.Module, device: torch.device) -> bool:
    """Moves the model there, and tries a pass. MPS is short of memory, operations or precision for some."""
    try:
        with torch.no_grad():
            output = model.to(device)(torch.tensor([[0, 1, 2, 3]], device=device))[0]
        return bool(output.isfinite().all())
    except (RuntimeError, TypeError):
        return False


def choose_dtype(name: str, device: torch.device) -> torch.dtype:
    """A processor without native bfloat16 runs it a hundred times slower, so only CUDA gets it unasked."""
    if name == "int8":
        raise InputError("--dtype int8 is for a language model on transformers. Leave it out here.")
    if name == "auto":
        native = device.type == "cuda" and torch.cuda.is_bf16_supported(including_emulation=False)
        return torch.bfloat16 if native else torch.float32
    dtype: torch.dtype = getattr(torch, name)
    return dtype


def _mps_works() -> bool:
    """A virtual machine on a Mac reports the device, and then cannot allocate on it."""
    try:
        return torch.mps.is_available() and bool(torch.ones(1, device="mps"))
    except RuntimeError:
        return False


def idle_gpu_warning() -> str | None:
    if torch.cuda.is_available() or not has_nvidia_gpu():
        return None
    return "A GPU is present but this torch cannot use it. Install a CUDA build: see pytorch.org/get-started."
