"""The process's loaded models. Each is loaded once, and lent for one short batch at a time."""

import sys
import time
from collections.abc import Callable, Hashable, Iterator, Mapping, Sequence
from contextlib import AbstractContextManager, ExitStack, contextmanager, nullcontext
from dataclasses import dataclass, field, replace
from functools import cache
from pathlib import Path
from threading import Condition
from typing import Any, Literal, Protocol, TypeVar, cast

import torch
import transformers
from safetensors import SafetensorError
from transformers import (
    AutoModel,
    AutoModelForCausalLM,
    AutoModelForSequenceClassification,
    AutoTokenizer,
    PreTrainedModel,
    PreTrainedTokenizerBase,
)

from doxa.agent.models import chat_template
from doxa.agent.models.devices import choose_device, choose_dtype, idle_gpu_warning, runs_on
from doxa.agent.models.hub import model_folder, revision
from doxa.agent.models.int8_cache import load_int8, weight_count
from doxa.agent.models.token_tree import Tokens, TokenTree
from doxa.simulator.support.errors import DoxaError, InputError
from doxa.simulator.support.progress import Monitor, Notice, Progress

_MAKING_ROOM = "Start again with a smaller model, a lower --gpu-memory or another --device."
_RESERVED = 0.25
"""Seconds. An answer takes the lock for each step, and a run's batch must not slip in between each two."""


class PriorityLock:
    """A lock at which urgent callers go first, and whose waiters can be cancelled."""

    def __init__(self) -> None:
        self._changed = Condition()
        self._locked = False
        self._urgent_waiters = 0
        self._reserved_until = 0.0

    @contextmanager
    def held(self, monitor: Monitor) -> Iterator[None]:
        def is_free() -> bool:
            wanted = self._urgent_waiters or time.monotonic() < self._reserved_until
            return not self._locked and (monitor.urgent or not wanted)

        with self._changed:
            self._urgent_waiters += monitor.urgent
            try:
                while not self._changed.wait_for(is_free, timeout=0.1):
                    monitor.emit(Progress("Waiting for the model"))
            finally:
                self._urgent_waiters -= monitor.urgent
            self._locked = True
        try:
            yield
        finally:
            with self._changed:
                self._locked = False
                self._reserved_until = time.monotonic() + _RESERVED * monitor.urgent
                self._changed.notify_all()


Role = Literal["generator", "encoder", "classifier"]
_LOADERS: dict[Role, Any] = {
    "generator": AutoModelForCausalLM,
    "encoder": AutoModel,
    "classifier": AutoModelForSequenceClassification,
}


def load_model(
    name: str,
    folder: Path,
    role: Role,
    dtype: torch.dtype | Literal["auto"],
    monitor: Monitor,
    new_head: Mapping[str, Any] = {},
) -> tuple[PreTrainedModel, PreTrainedTokenizerBase]:
    """A copy that nobody else has. Those that are shared come from the pool. `new_head` configures one to train."""
    monitor.emit(Progress(f"Loading {name}"))
    transformers.logging.disable_progress_bar()
    transformers.logging.set_verbosity_error()
    try:
        with nullcontext() if dtype == torch.float32 else shared_pool().paused(monitor):
            model, report = _LOADERS[role].from_pretrained(
                folder, dtype=dtype, use_safetensors=True, trust_remote_code=False, output_loading_info=True, **new_head
            )
        tokenizer = AutoTokenizer.from_pretrained(folder, trust_remote_code=False)
    except (OSError, ValueError, SafetensorError) as error:
        cause = str(error).splitlines()[0][:200].rstrip(".")
        raise InputError(f"Cannot load {name}: {cause}. Give a transformers model with safetensors weights.") from None
    if role != "encoder" and not new_head and report["missing_keys"]:
        kind = "causal language model" if role == "generator" else "trained classifier"
        raise InputError(f"{name} is no {kind}: it lacks some of the weights. Choose another model.")
    return model, tokenizer


@dataclass(frozen=True, slots=True)
class Holding:
    name: str
    role: str
    backend: str
    device: str
    size: int | None
    """In bytes. None where the backend does not say."""

    def __str__(self) -> str:
        size = "" if self.size is None else f", {self.size / 1e9:.1f} GB"
        return f"{self.name} ({self.role}, {self.backend} on {self.device}{size})"


class Held(Protocol):
    @property
    def holding(self) -> Holding: ...


class Patch(Protocol):
    """A passing change of a model's weights, such as a mask or a compression."""

    def applied(self, model: torch.nn.Module) -> AbstractContextManager[None]:
        """Changes the weights, and puts them back bit for bit however it ends."""


Loaded = TypeVar("Loaded", bound=Held)


@dataclass(frozen=True, slots=True, eq=False)
class PooledModel:
    name: str
    revision: str | None
    model: PreTrainedModel
    tokenizer: PreTrainedTokenizerBase
    role: str = "generator"
    lock: PriorityLock = field(default_factory=PriorityLock)
    patch: Patch | None = None

    def patched(self, patch: Patch) -> "PooledModel":
        """The same weights, changed only for the length of each lease that is taken through the result."""
        return replace(self, patch=patch)

    @contextmanager
    def lease(self, monitor: Monitor, *, is_brief: bool = False) -> Iterator[PreTrainedModel]:
        """Sole use of the model. Unless its passes are brief, a cancel is looked for between layers."""
        with self.lock.held(monitor), ExitStack() as hooks:
            for layer in [self.model] if is_brief else _layers(self.model):
                hooks.enter_context(layer.register_forward_pre_hook(lambda *_: monitor.check()))
            if self.patch is not None:
                hooks.enter_context(self.patch.applied(self.model))
            yield self.model

    def logits(
        self, tree: TokenTree, sequences: Sequence[Tokens], monitor: Monitor, keep: Sequence[Tokens] = ()
    ) -> torch.Tensor:
        """`tree.logits` under a lease. The tree must serve this view of the weights alone."""
        self.refuse_too_long(max(map(len, sequences)))
        with self.lease(monitor):
            return tree.logits(sequences, keep)

    def encode(self, text: str) -> list[int]:
        """For a part of a text. A whole one needs `encode_text`."""
        return list(self.tokenizer.encode(text, add_special_tokens=False, verbose=False))

    def encode_text(self, text: str) -> list[int]:
        """Raw text as the model was trained to find it. Some, such as Gemma, collapse without their BOS token."""
        return self.bos + self.encode(text)

    @property
    def bos(self) -> list[int]:
        """What the tokenizer puts before a text, if anything. What it puts after one is left out."""
        marked = list(self.tokenizer.encode("a"))
        return marked[: marked.index(self.encode("a")[0])]

    def encode_opening(self, turns: Sequence[str], prefill: str = "", system: str = "") -> list[int]:
        return chat_template.encode_opening(self.tokenizer, turns, prefill, system)

    def continuation(self, text: str, word: str) -> tuple[int, ...]:
        """A word's tokens after a text. Some tokenizers spell it otherwise on its own."""
        return tuple(self.encode(f"{text} {word}")[len(self.encode(text)) :])

    @property
    def context(self) -> int:
        return getattr(self.model.config.get_text_config(), "max_position_embeddings", None) or sys.maxsize

    def refuse_too_long(self, tokens: int) -> None:
        chat_template.refuse_too_long(self.name, self.context, tokens)

    @property
    def ending_tokens(self) -> set[int]:
        listed = self.model.generation_config.eos_token_id
        return {self.tokenizer.eos_token_id, *(listed if isinstance(listed, list) else [listed])} - {None}

    @property
    def holding(self) -> Holding:
        size = self.model.get_memory_footprint() + weight_count(self.model)
        return Holding(self.name, self.role, "transformers", str(self.model.device), size)

    def refuse_8_bits(self, work: str) -> None:
        if weight_count(self.model):
            raise InputError(f"{work} needs the weights in floating point. Leave out --dtype int8.")

    def record(self) -> dict[str, Any]:
        in_8_bits = weight_count(self.model)
        dtype = "int8" if in_8_bits else str(self.model.dtype).removeprefix("torch.")
        facts = {"name": self.name, "revision": self.revision, "parameters": self.model.num_parameters() + in_8_bits}
        return facts | {"dtype": dtype, "device": str(self.model.device)}


def _layers(module: torch.nn.Module) -> list[torch.nn.Module]:
    if isinstance(module, torch.nn.ModuleList):
        return list(module)
    return [layer for child in module.children() for layer in _layers(child)]


class ModelPool:
    def __init__(self) -> None:
        self._held: dict[Hashable, Held] = {}
        self._loading = PriorityLock()

    def get(self, name: str, role: Role, monitor: Monitor, device: str = "auto", dtype: str = "auto") -> PooledModel:
        """A transformers model."""
        if dtype == "int8" and role == "generator":
            return self._in_8_bits(name, monitor, device)
        place = choose_device(device)
        number_format = choose_dtype(dtype, place)

        def load() -> PooledModel:
            if role == "generator" and device == "auto" and (warning := idle_gpu_warning()):
                monitor.emit(Notice(warning))
            folder = model_folder(name, monitor)
            model, tokenizer = load_model(name, folder, role, number_format, monitor)
            fails = device == "auto" and place.type == "mps" and not runs_on(model.eval(), place)
            if fails:
                monitor.emit(Notice(f"{name} does not run on this Mac's GPU, so it runs on the processor."))
            return PooledModel(name, revision(folder), model.to("cpu" if fails else place).eval(), tokenizer, role)

        return self.hold((name, role, place, number_format), name, load, monitor)

    def _in_8_bits(self, name: str, monitor: Monitor, device: str) -> PooledModel:
        if device not in ("auto", "cpu"):
            raise InputError(f"--dtype int8 runs on the processor. Leave out --device {device}, or use bfloat16.")

        def load() -> PooledModel:
            transformers.logging.set_verbosity_error()
            folder = model_folder(name, monitor)
            model = load_int8(name, folder, lambda: load_model(name, folder, "generator", "auto", monitor)[0], monitor)
            tokenizer = AutoTokenizer.from_pretrained(folder, trust_remote_code=False)
            return PooledModel(name, revision(folder), model.eval(), tokenizer)

        return self.hold((name, "generator", "int8"), name, load, monitor)

    def hold(self, key: Hashable, name: str, load: Callable[[], Loaded], monitor: Monitor) -> Loaded:
        """Whatever `load` gives, which is called only if nothing is held under this key."""
        if key not in self._held:
            with self._loading.held(monitor):
                if key not in self._held:
                    self._add(key, name, load, monitor)
        return cast(Loaded, self._held[key])

    @contextmanager
    def paused(self, monitor: Monitor) -> Iterator[None]:
        """Stops other jobs at their next lease. A loader makes its number format torch's default, in every thread."""
        with ExitStack() as locks:
            for held in list(self._held.values()):
                if isinstance(held, PooledModel):
                    locks.enter_context(held.lock.held(monitor))
            yield

    def holdings(self) -> list[Holding]:
        return [held.holding for held in list(self._held.values())]

    def no_room(self, name: str, remedy: str = _MAKING_ROOM) -> DoxaError:
        held = "; ".join(map(str, self.holdings())) or "nothing else"
        return DoxaError(f"There is no room for {name} on the GPU. Doxa holds {held}. {remedy}")

    def _add(self, key: Hashable, name: str, load: Callable[[], Held], monitor: Monitor) -> None:
        try:
            self._held[key] = load()
        except torch.OutOfMemoryError:
            raise self.no_room(name) from None
        if any(holding.backend == "vLLM" for holding in self.holdings()) and self._held[key].holding.role != "encoder":
            monitor.emit(Notice(f"Doxa holds {'; '.join(map(str, self.holdings()))}."))


@cache
def shared_pool() -> ModelPool:
    return ModelPool()
