"""What generators and analyses need from a language model, wherever it runs.

Every `Engine` writes replies to requests, and a `Session` is one question's use of it. A session that sees the
model's tokens can do more: it is also a `Weigher` and a `ChainWriter`.
"""

from abc import ABC, abstractmethod
from collections.abc import Callable, Hashable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import TYPE_CHECKING, Any, Protocol, Self, TypeVar, runtime_checkable

from doxa.agent.engines.seeds import derived_seed
from doxa.agent.models.chat_template import messages
from doxa.agent.settings import Serving
from doxa.simulator.result import Usage
from doxa.simulator.support.progress import Monitor

if TYPE_CHECKING:
    from torch import Tensor


@dataclass(frozen=True, slots=True)
class Request:
    turns: Sequence[str]
    max_tokens: int
    n: int = 1
    temperature: float = 0.0
    seed: int = 0
    system: str = ""
    schema: Mapping[str, Any] | None = None
    """Of the JSON that is wanted. An engine may fail to keep to it."""
    prefill: str = ""
    """The beginning of the reply. This and the fields below are only for an engine that `continues`."""
    parts: tuple[str, ...] = ()
    """What follows the prefill. The local engine encodes each part alone, so that equal parts have equal tokens."""
    stop: Sequence[str] = ()
    choices: Sequence[str] = ()
    """The only texts wanted. An engine may fail to keep to them."""
    is_enough: Callable[[str], bool] | None = None
    """Ends the reply early, on an engine that sees each token as it is written."""

    @property
    def beginning(self) -> str:
        return self.prefill + "".join(self.parts)

    def room(self, thinking_tokens: int) -> int:
        """For a thought. A reply that Doxa has begun or constrained has none, or those would act inside it."""
        return 0 if self.beginning or self.choices else thinking_tokens


@dataclass(frozen=True, slots=True)
class Completion:
    text: str
    """Without the request's beginning, the stop string and any thinking."""
    cut: bool = False
    """It was not finished: it ran out of tokens, or ended inside a thought and then has no text."""
    ending: str = ""
    """What was dropped, from the stop string on. Empty if no stop string ended it."""
    raw: str = field(default="", compare=False)
    """All that the model wrote, with its thinking."""


@dataclass(frozen=True, slots=True)
class Reply:
    completions: list[Completion]
    """Exactly as many as were asked for."""
    usage: Usage
    thought: bool = False
    """A server showed that the model thinks, whether or not it showed the thought."""


class Engine(ABC):
    thinking_tokens = 0
    """The user's allowance for the thought before a reply. With none, thinking is switched off where it can be."""
    prefers_parallel = True
    """Whether a run should answer several questions at once, unless the user says otherwise."""

    @property
    def continues(self) -> bool:
        """Whether it can go on with a reply that Doxa has begun. A model that is to think must begin its own."""
        return not self.thinking_tokens

    @property
    def shows_likelihoods(self) -> bool:
        """Whether its sessions can give the `likelihoods` of texts that Doxa supplies."""
        return False

    def rendered(self, request: Request) -> str:
        """The prompt as the model gets it or, where a server applies the template, the messages that are sent."""
        said = messages([*request.turns, *filter(None, [request.beginning])], request.system)
        return "\n\n".join(f"[{message['role']}]\n{message['content']}" for message in said)

    @abstractmethod
    def write(self, requests: Sequence[Request], monitor: Monitor) -> list[Reply]: ...

    def likelihoods(self, request: Request, monitor: Monitor) -> tuple[list[float], Usage]:
        """For a session that has no way of its own."""
        raise NotImplementedError

    @abstractmethod
    def record(self) -> dict[str, Any]:
        """Which model this is."""

    def records(self) -> dict[str, Any]:
        """All that a run keeps of it."""
        return {"generator": self.record()}

    def batch_size(self, settings: Serving) -> int:
        """How many requests an analysis should write at once."""
        return 4 * settings.concurrency

    def session(self, monitor: Monitor, seed: int = 0, temperature: float = 0.0) -> "Session":
        return Session(self, monitor, seed, temperature)


class Session:
    """One question's use of an engine. It samples at one temperature, from one seed, and counts its tokens."""

    def __init__(self, engine: Engine, monitor: Monitor, seed: int, temperature: float) -> None:
        self.engine, self.monitor, self.seed, self.temperature = engine, monitor, seed, temperature
        self.usage = Usage()
        self._calls = 0

    def write(self, requests: Sequence[Request]) -> list[list[Completion]]:
        """At temperature zero every sample is the same, so one is asked for."""
        self._calls += 1
        seeds = (derived_seed(self.seed, self._calls, number, bits=31) for number in range(len(requests)))
        sampled = [
            replace(request, n=request.n if self.temperature else 1, temperature=self.temperature, seed=seed)
            for request, seed in zip(requests, seeds, strict=True)
        ]
        replies = self.engine.write(sampled, self.monitor)
        self.usage = sum((reply.usage for reply in replies), self.usage)
        pairs = zip(requests, replies, strict=True)
        return [reply.completions * (1 if self.temperature else request.n) for request, reply in pairs]

    def likelihoods(self, request: Request) -> list[float]:
        """For each choice, the summed log-probability of its tokens after the prompt. See `shows_likelihoods`."""
        sums, usage = self.engine.likelihoods(request, self.monitor)
        self.usage += usage
        return sums


@runtime_checkable
class Weigher(Protocol):
    """A session that shows the model's probabilities."""

    def weigh(self, requests: Sequence[Request]) -> "Tensor":
        """For each request, the log-probability of each choice if the reply is kept to them. All offer the same."""

    def count_tokens(self, text: str) -> int: ...

    def refuse_too_long(self, request: Request) -> None:
        """For refusing a story at once, by the longest request that it will need."""


class Chain(Hashable, Protocol):
    """A sample that takes several requests, each of which depends on the replies so far."""

    @property
    def request(self) -> Request:
        """The next one. It must extend the first, and its `n` is not read."""

    @property
    def progress(self) -> float:
        """One when it is finished."""

    def after(self, completion: Completion) -> Self: ...


AnyChain = TypeVar("AnyChain", bound=Chain)


@runtime_checkable
class ChainWriter(Protocol):
    """A session in which each sample goes on to its next request without waiting for the others."""

    def write_chains(self, chain: AnyChain, count: int, longest: Request) -> dict[AnyChain, int]:
        """The finished chains, with how often each was drawn. None may grow beyond `longest`."""

    def refuse_too_long(self, request: Request) -> None: ...
