"""Starts vLLM in this process: its environment, its context and its share of the GPU."""

import math
import os
import sys
from contextlib import redirect_stderr
from dataclasses import dataclass
from multiprocessing import resource_tracker
from pathlib import Path
from typing import Any

import torch
from transformers import AutoConfig

from doxa.agent.models.context import LONGEST_ON_VLLM
from doxa.agent.models.devices import choose_device, choose_dtype
from doxa.agent.models.footprint import Footprint, weight_bytes
from doxa.agent.models.hub import model_folder
from doxa.agent.models.pool import shared_pool
from doxa.agent.settings import ModelChoice
from doxa.simulator.support.errors import DoxaError, InputError, quoted
from doxa.simulator.support.progress import Monitor, Notice, Progress

_LARGEST_SHARE = 0.9
_LEFT_FREE, _COPY_ROOM, _GRAPHS = 1e9, 2e9, 0.5e9
_HEADROOM = 1.5
"""vLLM measures what Doxa can only estimate, and will not start if that is more than it was given."""
_LEAST_PROCESSOR_CACHE = 1e9
_AS_LONG_AS_FITS = -1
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


def start_vllm(settings: ModelChoice, monitor: Monitor) -> Started:
    name, folder = settings.model, model_folder(settings.model, monitor)
    monitor.emit(Progress(f"Starting vLLM with {name}"))
    _prepare_process()
    try:
        # vLLM also measures the GPU's free memory as it starts, which another job's work would upset.
        with shared_pool().paused(monitor):
            return _start(settings, folder, monitor)
    except (torch.OutOfMemoryError, DoxaError):
        raise
    except Exception as error:
        # vLLM's failures to start share no base.
        cause = quoted(f"{type(error).__name__}: {error}", 400)
        raise DoxaError(f"vLLM cannot start with {name}: {cause}. Try --backend transformers.") from error


def _prepare_process() -> None:
    for variable, value in _ENVIRONMENT.items():
        os.environ.setdefault(variable, value)
    # Spawning starts this helper, which is handed the descriptor of stderr. The app's stderr has none.
    with redirect_stderr(sys.__stderr__):
        resource_tracker.ensure_running()


def _start(settings: ModelChoice, folder: Path, monitor: Monitor) -> Started:
    device = choose_device("cuda" if torch.cuda.is_available() else "cpu")
    number_format, gpus = choose_dtype(settings.dtype, device), settings.tensor_parallel
    config = AutoConfig.from_pretrained(folder, trust_remote_code=False).get_text_config()
    longest = getattr(config, "max_position_embeddings", None)
    wanted, dtype = min(longest or LONGEST_ON_VLLM, LONGEST_ON_VLLM), str(number_format).removeprefix("torch.")
    free, total = _least_free(gpus) if device.type == "cuda" else (0, 0)
    weights = weight_bytes(folder, number_format.itemsize)
    needs = Footprint.of(config, weights, number_format.itemsize, wanted, gpus, total)
    memory = _on_gpu(settings, needs, free, total, dtype, bool(longest)) if total else _on_processor(settings, needs)
    from vllm import LLM

    arguments = {
        "dtype": dtype,
        "seed": settings.seed,
        "max_model_len": wanted,
        "tensor_parallel_size": gpus,
        "enable_prefix_caching": True,
        "load_format": "safetensors",
        "use_tqdm_on_load": False,
        # Sampling values that the model's authors chose would otherwise be the defaults.
        "generation_config": "vllm",
    }
    llm = LLM(str(folder), **arguments | memory)
    if (context := min(wanted, llm.model_config.max_model_len)) < wanted and monitor.listener:
        # Told without a look for a cancel, which would leave an engine that holds the GPU and is in no pool.
        monitor.listener(Notice(f"The memory leaves {settings.model} a context of {context:,} tokens, not {wanted:,}."))
    size = int(memory["gpu_memory_utilization"] * total * gpus) if total else None
    return Started(llm, folder, device, dtype, context, size)


def _least_free(gpus: int) -> tuple[int, int]:
    """Free and total bytes. A language-model PBM is loaded first, so what is free already allows for it."""
    if gpus > (visible := torch.cuda.device_count()):
        raise InputError(f"--tensor-parallel is {gpus}, and the visible GPUs are {visible}. Give at most that.")
    return min(torch.cuda.mem_get_info(gpu) for gpu in range(gpus))


def _on_gpu(
    settings: ModelChoice, needs: Footprint, free: int, total: int, dtype: str, may_shorten: bool
) -> dict[str, Any]:
    """Short of memory, vLLM goes without room for a transformers copy, then without graphs, then with less context."""
    working = needs.activations + _GRAPHS + needs.cache
    ample = needs.weights + _HEADROOM * working
    beside_copy = free - 1.25 * needs.weights * settings.tensor_parallel - _COPY_ROOM
    room = beside_copy if beside_copy >= ample else free - _LEFT_FREE
    share = settings.gpu_memory or min(_LARGEST_SHARE, math.floor(1000 * room / total) / 1000)
    given = share * total
    if given > free or given < needs.weights + needs.activations / _HEADROOM:
        raise _no_room(settings, needs, given, free, dtype)
    memory = {"gpu_memory_utilization": share, "enforce_eager": given < needs.weights + working}
    return memory | ({"max_model_len": _AS_LONG_AS_FITS} if given < ample and may_shorten else {})


def _on_processor(settings: ModelChoice, needs: Footprint) -> dict[str, Any]:
    """Left to itself, vLLM asks for nearly all the machine's memory."""
    cache = {"kv_cache_memory_bytes": int(max(2 * needs.cache, _LEAST_PROCESSOR_CACHE))}
    memory = {"gpu_memory_utilization": settings.gpu_memory} if settings.gpu_memory else cache
    # Compiling takes minutes on a processor, and needs a C++ compiler.
    return {"enforce_eager": True, **memory}


def _no_room(settings: ModelChoice, needs: Footprint, given: float, free: int, dtype: str) -> DoxaError:
    if given > free:
        remedy = f"vLLM's share is {given / 1e9:.1f} GB, and {free / 1e9:.1f} GB are free. Give a lower --gpu-memory."
        return shared_pool().no_room(settings.model, remedy)
    ways = ["a higher --gpu-memory"] * bool(settings.gpu_memory) + ["--dtype float16"] * (dtype == "float32")
    ways += ["a smaller model"]
    return shared_pool().no_room(
        settings.model,
        f"In {dtype} it needs about {(needs.weights + needs.activations) / 1e9:.1f} GB, and vLLM can have "
        f"{max(0, given) / 1e9:.1f} GB. Use {', '.join(ways)} or more GPUs with --tensor-parallel.",
    )
