"""A report as sections of plain text, for whichever display shows them."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any


@dataclass(frozen=True, slots=True)
class Section:
    title: str
    grid: Sequence[Sequence[str]] = ()
    """Its first row is the header."""
    notes: Sequence[str] = ()
    plots: Sequence[str] = ()
    """Files in the run folder. One that was not drawn is left out."""
    brief: bool = False
    """A terminal shows it too."""


def percent(share: float | None, sign: str = "") -> str:
    return "" if share is None else f"{100 * share:{sign}.1f}"


def figure(value: float | None, style: str = ".2f") -> str:
    return "" if value is None else format(value, style)


def percent_within(score: Mapping[str, Any], key: str = "accuracy") -> str:
    ends = score.get("interval" if key == "accuracy" else f"{key}_interval")
    return percent(score[key]) + (f" ({'–'.join(map(percent, ends))})" if ends else "")


def mean_within(estimate: Mapping[str, Any], style: str = "+.2f", scale: float = 1) -> str:
    """Such as "+0.31 (-0.02 to +0.64)"."""
    ends = " to ".join(format(scale * end, style) for end in estimate["interval"] or ())
    return "" if estimate["mean"] is None else format(scale * estimate["mean"], style) + (ends and f" ({ends})")
