"""Starts vLLM in this process: its environment, its context and its share of the GPU."""

import os
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import torch
from transformers import AutoConfig

from doxa.agent.models.devices import choose_device, choose_dtype
from doxa.agent.models.hub import model_folder
from doxa.agent.models.pool import shared_pool
from doxa.agent.settings import ModelChoice
from doxa.simulator.support.errors import DoxaError, quoted
from doxa.simulator.support.progress import Monitor, Progress

_LONGEST_CONTEXT = 16_384
"""vLLM will not start without cache room for one whole context, which for some models is tens of GB."""
_WORKING_ROOM = 2e9
_ENVIRONMENT = {
    "VLLM_NO_USAGE_STATS": "1",
    "VLLM_LOGGING_LEVEL": "ERROR",
    "VLLM_LOGGING_STREAM": "ext://sys.stderr",
    # A spawned engine would run a user's script a second time.
    "VLLM_ENABLE_V1_MULTIPROCESSING": "0",
}


@dataclass(frozen=True, slots=True)
class Started:
    llm: Any
    folder: Path
    device: torch.device
    dtype: str
    context: int
    size: int | None
    """The bytes that it holds over all its GPUs. None on a processor."""


def start_vllm(settings: ModelChoice, monitor: Monitor, **options: Any) -> Started:
    """`options` are further arguments of `vllm.LLM`."""
    name, gpus = settings.model, settings.tensor_parallel
    folder = model_folder(name, monitor)
    monitor.emit(Progress(f"Starting vLLM with {name}"))
    device = choose_device("cuda" if torch.cuda.is_available() else "cpu")
    dtype = str(choose_dtype(settings.dtype, device)).removeprefix("torch.")
    share, size = settings.gpu_memory, None
    if device.type == "cuda":
        # A language-model PBM on the same GPU is loaded first, so what is free already allows for it.
        free, total = torch.cuda.mem_get_info()
        share = share or gpu_share(free, total, _weight_bytes(folder), gpus)
        if not share:
            raise shared_pool().no_room(name)
        size = int(share * total * gpus)
    for variable, value in _ENVIRONMENT.items():
        os.environ.setdefault(variable, value)
    try:
        from vllm import LLM

        config = AutoConfig.from_pretrained(folder, trust_remote_code=False).get_text_config()
        context = min(getattr(config, "max_position_embeddings", None) or _LONGEST_CONTEXT, _LONGEST_CONTEXT)
        llm = LLM(
            str(folder),
            dtype=dtype,
            seed=settings.seed,
            max_model_len=context,
            tensor_parallel_size=gpus,
            enable_prefix_caching=True,
            load_format="safetensors",
            use_tqdm_on_load=False,
            # Sampling values that the model's authors chose would otherwise be the defaults.
            generation_config="vllm",
            # Compiling takes minutes on a processor, and needs a C++ compiler.
            enforce_eager=device.type != "cuda",
            **({"gpu_memory_utilization": share} if share else {}),
            **options,
        )
    except torch.OutOfMemoryError:
        raise
    except Exception as error:
        # vLLM's failures to start share no base.
        cause = quoted(f"{type(error).__name__}: {error}", 400)
        raise DoxaError(f"vLLM cannot start with {name}: {cause}. Try --backend transformers.") from error
    return Started(llm, folder, device, dtype, context, size)


def gpu_share(free: int, total: int, weights: int, gpus: int) -> float | None:
    """vLLM's share of a GPU: what is free, less a transformers copy if both fit. None if vLLM alone does not."""
    needed = weights / gpus + _WORKING_ROOM
    for spared in (1.25 * weights + _WORKING_ROOM, _WORKING_ROOM / 2):
        if free - spared >= needed:
            return round(min(0.9, (free - spared) / total), 3)
    return None


def _weight_bytes(folder: Path) -> int:
    return sum(file.stat().st_size for file in folder.glob("*.safetensors"))
