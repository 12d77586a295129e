"""The process's loaded models. Each is loaded once, and lent for one short batch at a time."""

import sys
from collections.abc import Callable, Hashable, Iterator, Sequence
from contextlib import AbstractContextManager, ExitStack, contextmanager
from dataclasses import dataclass, field, replace
from functools import cache
from typing import Any, Protocol, TypeVar, cast

import torch
from transformers import PreTrainedModel, PreTrainedTokenizerBase

from doxa.agent import chatting
from doxa.agent.loading import Role, load_model
from doxa.agent.models.devices import choose_device, choose_dtype, idle_gpu_warning, runs_on
from doxa.agent.models.hub import model_folder, revision
from doxa.agent.turnstile import Turnstile
from doxa.simulator.support.errors import DoxaError
from doxa.simulator.support.progress import Monitor, Notice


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


class Alteration(Protocol):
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
    turnstile: Turnstile = field(default_factory=Turnstile)
    alteration: Alteration | None = None

    def altered(self, alteration: Alteration) -> "PooledModel":
        """The same weights, changed only for the length of each lease that is taken through the result."""
        return replace(self, alteration=alteration)

    @contextmanager
    def lease(self, monitor: Monitor) -> Iterator[PreTrainedModel]:
        """Sole use of the model. One pass can take seconds, so a cancel is looked for between layers."""
        with self.turnstile.turn(monitor), ExitStack() as hooks:
            for module in self.model.modules():
                for layer in module if isinstance(module, torch.nn.ModuleList) else ():
                    hooks.enter_context(layer.register_forward_pre_hook(lambda *_: monitor.check()))
            if self.alteration is not None:
                hooks.enter_context(self.alteration.applied(self.model))
            yield self.model

    def encode(self, text: str) -> list[int]:
        return list(self.tokenizer.encode(text, add_special_tokens=False, verbose=False))

    def encode_opening(self, turns: Sequence[str], prefill: str = "", system: str = "") -> list[int]:
        return chatting.encode_opening(self.tokenizer, turns, prefill, system)

    def continuation(self, text: str, word: str) -> tuple[int, ...]:
        """A word's tokens after a text. Some tokenizers spell it otherwise on its own."""
        return tuple(self.encode(f"{text} {word}")[len(self.encode(text)) :])

    @property
    def context(self) -> int:
        return getattr(self.model.config.get_text_config(), "max_position_embeddings", None) or sys.maxsize

    def refuse_too_long(self, tokens: int) -> None:
        chatting.refuse_too_long(self.name, self.context, tokens)

    @property
    def ending_tokens(self) -> set[int]:
        listed = self.model.generation_config.eos_token_id
        return {self.tokenizer.eos_token_id, *(listed if isinstance(listed, list) else [listed])} - {None}

    @property
    def holding(self) -> Holding:
        return Holding(self.name, self.role, "transformers", str(self.model.device), self.model.get_memory_footprint())

    def record(self) -> dict[str, Any]:
        dtype = str(self.model.dtype).removeprefix("torch.")
        facts = {"name": self.name, "revision": self.revision, "parameters": self.model.num_parameters()}
        return facts | {"dtype": dtype, "device": str(self.model.device)}


class ModelPool:
    def __init__(self) -> None:
        self._held: dict[Hashable, Held] = {}
        self._loading = Turnstile()

    def get(self, name: str, role: Role, monitor: Monitor, device: str = "auto", dtype: str = "auto") -> PooledModel:
        """A transformers model."""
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

    def hold(self, key: Hashable, name: str, load: Callable[[], Loaded], monitor: Monitor) -> Loaded:
        """Whatever `load` gives, which is called only if nothing is held under this key."""
        if key not in self._held:
            with self._loading.turn(monitor):
                if key not in self._held:
                    self._add(key, name, load, monitor)
        return cast(Loaded, self._held[key])

    def holdings(self) -> list[Holding]:
        return [held.holding for held in list(self._held.values())]

    def no_room(self, name: str) -> DoxaError:
        held = "; ".join(map(str, self.holdings())) or "nothing else"
        return DoxaError(
            f"There is no room for {name} on the GPU. Doxa holds {held}. "
            "Start again with a smaller model, a lower --gpu-memory or another --device."
        )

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
