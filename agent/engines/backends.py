"""Opens the engine that the settings ask for. Nothing heavy is imported to find out that it is not there."""

from importlib.util import find_spec

from doxa.agent.engines.protocol import Engine
from doxa.agent.settings import ModelChoice
from doxa.simulator.support.errors import InputError
from doxa.simulator.support.progress import Monitor


def open_engine(settings: ModelChoice, monitor: Monitor) -> Engine:
    if server := open_server(settings, monitor):
        return server
    # Only transformers lends its weights to a mask.
    if not settings.mask and _wants_vllm(settings):
        from doxa.agent.engines.vllm import open_vllm

        return open_vllm(settings, monitor)
    from doxa.agent.engines.local import open_local

    return open_local(settings, monitor)


def open_server(settings: ModelChoice, monitor: Monitor) -> Engine | None:
    """Quick, so that a server that is not there can be reported before any model loads."""
    if not settings.server or not settings.asks_model:
        return None
    from doxa.agent.engines.server import Server

    return Server(settings, monitor)


def _wants_vllm(settings: ModelChoice) -> bool:
    if settings.backend == "vllm" and not find_spec("vllm"):
        raise InputError('vLLM is not installed. Run `make install-gpu` or `pip install ".[vllm]"`, or use --server.')
    if settings.backend == "vllm" or (settings.backend == "auto" and find_spec("vllm") and _wants_gpu(settings.device)):
        return True
    if settings.tensor_parallel > 1:
        raise InputError("Only vLLM splits a model over GPUs. Add --backend vllm, or leave out --tensor-parallel.")
    return False


def _wants_gpu(device: str) -> bool:
    """vLLM takes the first visible GPUs, so any other device is left to transformers."""
    import torch

    return device in ("auto", "cuda", "cuda:0") and torch.cuda.device_count() > 0
