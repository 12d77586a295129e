"""A user's own generator or verifier, in place of one that the settings name."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from os import PathLike, fspath
from typing import TYPE_CHECKING, Any

from doxa.agent.generators.protocol import Generator
from doxa.agent.settings import Settings
from doxa.simulator.problem import Problem
from doxa.simulator.support.errors import InputError
from doxa.verifier.protocol import Verifier

if TYPE_CHECKING:
    from doxa.agent.generators.direct import Example
    from doxa.agent.generators.opinion import Opinion

_METHODS = {"generator": "proposer", "verifier": "scorer"}


@dataclass(frozen=True, slots=True)
class Parts:
    generator: Generator | None = None
    verifier: Verifier | None = None
    opinion: "Callable[[Problem], Opinion | None] | None" = None
    """The generator's answer to a question that no trace can answer."""
    samples_only: bool = False
    """The generator replays stored samples, so it has no likeliest trace."""
    examples: "Sequence[Example]" = ()
    """Shown to the model before a direct question."""


def split_parts(options: Mapping[str, Any]) -> tuple[dict[str, Any], Parts]:
    """The settings among a call's options, and the objects."""
    values, parts = dict(options), {}
    for name, method in _METHODS.items():
        if isinstance(values.get(name), PathLike):
            values[name] = fspath(values[name])
        elif not isinstance(values.get(name, ""), str):
            parts[name] = values.pop(name)
            if not callable(getattr(parts[name], method, None)):
                raise InputError(f"`{name}` needs a name, or an object with a method `{method}`.")
    # Under `auto` the simulator would overrule the user's verifier.
    return values | ({"verifier": "pbm"} if "verifier" in parts else {}), Parts(**parts)


def needs_engine(settings: Settings, own: Parts | None) -> bool:
    return settings.reader == "model" or (settings.asks_model and not (own and own.generator))


def record_of(part: object) -> dict[str, Any]:
    """A part may describe itself with a method `record`."""
    described: dict[str, Any] = part.record() if hasattr(part, "record") else {}
    return {"name": type(part).__qualname__} | described | {"own": True}
