"""What NVIDIA's own tool says of the GPUs. It answers without the seconds that torch takes to import."""

import os
import subprocess
from contextlib import suppress
from functools import cache
from importlib.util import find_spec
from pathlib import Path
from typing import NamedTuple

_BFLOAT16 = 8.0


class Gpu(NamedTuple):
    gigabytes: float
    capability: float


@cache
def nvidia_gpus() -> tuple[Gpu, ...]:
    """There are none where the driver does not give both figures."""
    with suppress(ValueError):
        lines = _said("--query-gpu=memory.total,compute_cap", "--format=csv,noheader,nounits")
        rows = (map(float, line.split(",")) for line in lines)
        return tuple(Gpu(mebibytes * 2**20 / 1e9, capability) for mebibytes, capability in rows)
    return ()


def has_nvidia_gpu() -> bool:
    return bool(_said("-L"))


def _said(*options: str) -> list[str]:
    with suppress(OSError, subprocess.SubprocessError):
        done = subprocess.run(["nvidia-smi", *options], capture_output=True, text=True, timeout=5, check=True)
        return done.stdout.splitlines()
    return []


def has_room_for(gigabytes: float) -> bool:
    """For a model of this size in bfloat16, with its cache, on whichever GPU is used. Older ones need float32."""
    if os.environ.get("CUDA_VISIBLE_DEVICES") in ("", "-1") or not _torch_has_cuda() or not nvidia_gpus():
        return False
    return all(gpu.gigabytes >= 1.5 * gigabytes * (1 if gpu.capability >= _BFLOAT16 else 2) for gpu in nvidia_gpus())


@cache
def _torch_has_cuda() -> bool:
    spec = find_spec("torch")
    return bool(spec and spec.origin and any(Path(spec.origin).parent.glob("lib/*torch_cuda*")))
