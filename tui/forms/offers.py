"""What a field offers besides typing: values with their meanings, and a path to browse for."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field
from enum import Enum
from pathlib import Path
from typing import Any, Literal, get_args, get_origin

from pydantic.fields import FieldInfo

from doxa.analysis.data.named import NAMED_SETS
from doxa.tui.widgets.browser import Wanted

_MEANINGS = {
    "generator": {
        "guided": "The model chooses each belief among those that the story allows",
        "free": "The model writes each step itself",
        "uniform": "No model: beliefs are drawn evenly, for the verifier to sort",
        "direct": "The model is asked the question plainly. No verifier, no search",
    },
    "search": {
        "greedy": "The one likeliest trace",
        "vote": "The commonest answer of N traces",
        "bon": "Best-of-N: the trace that the verifier scores highest",
        "beam": "Keeps the best partial traces at each step",
    },
    "aggregate": {
        "last": "The last step's score",
        "min": "The lowest step's score",
        "avg": "The mean of the steps' scores",
        "prod": "The product of the steps' scores",
    },
    "scoring": {"reply": "The answer is read from what the model writes", "likelihood": "The likeliest option wins"},
    "answer_as": {
        "text": "The option's own text",
        "letter": "A is the first option",
        "index0": "0 is the first option",
        "index1": "1 is the first option",
    },
    "half": {"study": "To develop on", "report": "To publish"},
}
_VERIFIERS = {
    "auto": "The PBM, overruled by the simulator where that can read the story",
    "pbm": "The learned verifier alone",
    "exact": "The simulator scores each step",
    "none": "No verifier",
}


@dataclass(frozen=True, slots=True)
class Offer:
    values: Mapping[Any, str] = field(default_factory=dict)
    closed: bool = False
    """No other value is allowed."""
    wanted: Wanted | None = None
    among_runs: bool = False
    """Browsing starts where the runs are stored."""


_BY_NAME = {
    "verifier": Offer(_VERIFIERS, wanted="folder", among_runs=True),
    "mask": Offer(wanted="file or folder", among_runs=True),
    "pool": Offer(wanted="folder", among_runs=True),
    **dict.fromkeys(("model", "tuned", "base", "encoder", "prose_encoder", "reader_encoder"), Offer(wanted="folder")),
}


def offer_of(name: str, field: FieldInfo) -> Offer:
    kinds = list(_kinds(field.annotation))
    if name == "data" and kinds == [str]:
        return Offer({name: named.about for name, named in NAMED_SETS.items()}, wanted="file")
    if name == "data":
        return Offer(wanted="folder", among_runs=True)
    if bool in kinds:
        return Offer({False: "", True: ""}, closed=True)
    if values := [kind for kind in kinds if isinstance(kind, str)]:
        return Offer({value: _MEANINGS.get(name, {}).get(value, "") for value in values}, closed=True)
    return _BY_NAME.get(name, Offer(wanted="file" if Path in kinds else None))


def is_listed(field: FieldInfo) -> bool:
    return get_origin(field.annotation) is list


def _kinds(annotation: Any) -> Iterator[Any]:
    """The plain types in an annotation, and the values of its literals and enums."""
    if get_origin(annotation) is Literal:
        yield from get_args(annotation)
    elif isinstance(annotation, type) and issubclass(annotation, Enum):
        yield from (member.value for member in annotation)
    elif parts := get_args(annotation):
        for part in parts:
            yield from _kinds(part)
    else:
        yield annotation
