"""The process's loaded models. Each is loaded once, and lent for one short batch at a time."""

from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass, field
from functools import cache
from threading import Condition
from typing import Any, Literal

import torch
import transformers
from safetensors import SafetensorError
from transformers import AutoModel, AutoModelForCausalLM, AutoTokenizer, PreTrainedModel, PreTrainedTokenizerBase

from doxa.agent.devices import choose_device, choose_dtype, idle_gpu_warning
from doxa.agent.hub import model_folder, revision
from doxa.simulator.errors import InputError
from doxa.simulator.progress import Monitor, Notice, Progress

Role = Literal["generator", "encoder"]


class Turnstile:
    """A lock at which urgent callers go first, and whose waiters can be cancelled."""

    def __init__(self) -> None:
        self._changed = Condition()
        self._held = False
        self._urgent_waiters = 0

    @contextmanager
    def turn(self, monitor: Monitor) -> Iterator[None]:
        def is_free() -> bool:
            return not self._held and (monitor.urgent or not self._urgent_waiters)

        with self._changed:
            self._urgent_waiters += monitor.urgent
            try:
                while not self._changed.wait_for(is_free, timeout=0.1):
                    monitor.emit(Progress("Waiting for the model"))
            finally:
                self._urgent_waiters -= monitor.urgent
            self._held = True
        try:
            yield
        finally:
            with self._changed:
                self._held = False
                self._changed.notify_all()


@dataclass(frozen=True, slots=True, eq=False)
class PooledModel:
    name: str
    revision: str | None
    model: PreTrainedModel
    tokenizer: PreTrainedTokenizerBase
    turnstile: Turnstile = field(default_factory=Turnstile)

    @contextmanager
    def lease(self, monitor: Monitor) -> Iterator[PreTrainedModel]:
        """Sole use of the model. One pass can take seconds, so a cancel is looked for between layers."""
        with self.turnstile.turn(monitor), ExitStack() as hooks:
            for module in self.model.modules():
                for layer in module if isinstance(module, torch.nn.ModuleList) else ():
                    hooks.enter_context(layer.register_forward_pre_hook(lambda *_: monitor.check()))
            yield self.model

    def record(self) -> dict[str, Any]:
        dtype = str(self.model.dtype).removeprefix("torch.")
        return {"name": self.name, "revision": self.revision, "dtype": dtype, "device": str(self.model.device)}


class ModelPool:
    def __init__(self) -> None:
        self._models: dict[tuple[str, Role, torch.device, torch.dtype], PooledModel] = {}
        self._loading = Turnstile()

    def get(self, name: str, role: Role, monitor: Monitor, device: str = "auto", dtype: str = "auto") -> PooledModel:
        place = choose_device(device)
        key = name, role, place, choose_dtype(dtype, place)
        if key not in self._models:
            with self._loading.turn(monitor):
                if key not in self._models:
                    if role == "generator" and device == "auto" and (warning := idle_gpu_warning()):
                        monitor.emit(Notice(warning))
                    self._models[key] = _load(*key, monitor)
        return self._models[key]


@cache
def shared_pool() -> ModelPool:
    return ModelPool()


def _load(name: str, role: Role, device: torch.device, dtype: torch.dtype, monitor: Monitor) -> PooledModel:
    folder = model_folder(name, monitor)
    monitor.emit(Progress(f"Loading {name}"))
    transformers.logging.disable_progress_bar()
    transformers.logging.set_verbosity_error()
    loader: Any = AutoModelForCausalLM if role == "generator" else AutoModel
    try:
        model, report = loader.from_pretrained(
            folder, dtype=dtype, use_safetensors=True, trust_remote_code=False, output_loading_info=True
        )
        tokenizer = AutoTokenizer.from_pretrained(folder, trust_remote_code=False)
    except (OSError, ValueError, SafetensorError) as error:
        cause = str(error).splitlines()[0][:200].rstrip(".")
        raise InputError(f"Cannot load {name}: {cause}. Give a transformers model with safetensors weights.") from None
    if role == "generator" and report["missing_keys"]:
        raise InputError(f"{name} is no causal language model: it lacks some of the weights. Choose another --model.")
    return PooledModel(name, revision(folder), model.to(device).eval(), tokenizer)
