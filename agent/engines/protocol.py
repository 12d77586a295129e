"""What a generator needs from a model that takes text and gives text."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, Protocol

from doxa.simulator.result import Usage
from doxa.simulator.support.progress import Monitor


@dataclass(frozen=True, slots=True)
class Request:
    turns: Sequence[str]
    max_tokens: int
    n: int = 1
    temperature: float = 0.0
    seed: int = 0
    system: str = ""
    prefill: str = ""
    """The beginning of the reply. This and the next two are only for an engine that `continues`."""
    stop: Sequence[str] = ()
    choices: Sequence[str] = ()
    """The only texts wanted. An engine may fail to keep to them."""


@dataclass(frozen=True, slots=True)
class Completion:
    text: str
    """Without the prefill, any thinking, and the stop string."""
    cut: bool = False
    """It reached `max_tokens`."""


@dataclass(frozen=True, slots=True)
class Reply:
    completions: list[Completion]
    """Exactly as many as were asked for."""
    usage: Usage


class Engine(Protocol):
    @property
    def continues(self) -> bool:
        """Whether it can go on with a reply that Doxa has begun."""

    def write(self, requests: Sequence[Request], monitor: Monitor) -> list[Reply]: ...

    def record(self) -> dict[str, Any]:
        """Which model this is, for a run's record."""
