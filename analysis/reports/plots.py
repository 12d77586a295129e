"""The plots of a run and of a comparison. Labels are users' text, so none is read as mathematics."""

import math
import warnings
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from io import BytesIO
from pathlib import Path
from typing import Any

from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.ticker import NullLocator, PercentFormatter

from doxa.analysis.scaling import CEILING, VOTE
from doxa.analysis.tables import ScoreTable
from doxa.simulator.support.files import write_atomically

_MOST_BARS, _LONGEST_LABEL = 24, 40
_SHARED_CURVES = {VOTE: {"color": "0.45", "linestyle": "--"}, CEILING: {"color": "0.1", "linestyle": ":"}}


def bars(table: ScoreTable, path: Path) -> Path:
    rows = sorted((row for row in table.rows if row.accuracy is not None), key=lambda row: -(row.n or 0))[:_MOST_BARS]
    rows = [row for row in table.rows if row in rows]
    with drawing(path, (7, 1.1 + 0.32 * len(rows))) as (axes,):
        shares = [row.accuracy or 0 for row in rows]
        ends = [row.interval or (share, share) for row, share in zip(rows, shares, strict=True)]
        errors = [[abs(end[side] - share) for end, share in zip(ends, shares, strict=True)] for side in (0, 1)]
        axes.barh(range(len(rows)), shares, xerr=errors, height=0.6, color="#4c78a8", ecolor="0.2")
        axes.set_yticks(range(len(rows)), [row.label[:_LONGEST_LABEL] for row in rows], parse_math=False)
        axes.set(xlim=(0, 1), ylim=(len(rows) - 0.5, -0.5))
        axes.xaxis.set_major_formatter(PercentFormatter(1))
        axes.set_title(table.title, loc="left", parse_math=False)
    return path


def scaling(sizes: Sequence[int], curves: Mapping[str, Sequence[float]], path: Path) -> Path:
    families = [name for name in ("Best-of-N", "weighted") if any(method.startswith(name) for method in curves)]
    with drawing(path, (4.8 * len(families or "."), 3.8), len(families or ".")) as panels:
        for axes, family in zip(panels, families or [VOTE], strict=True):
            for method, curve in curves.items():
                if method in _SHARED_CURVES or method.startswith(family):
                    style: Any = _SHARED_CURVES.get(method, {"marker": "o", "markersize": 3})
                    axes.plot(sizes, curve, label=method.rpartition(", ")[2], **style)
            axes.set_xscale("log", base=2)
            axes.set_xticks(sizes, map(str, sizes))
            axes.set(xlabel="N", ylim=(0, 1.03))
            axes.yaxis.set_major_formatter(PercentFormatter(1))
            axes.set_title({"weighted": "Weighted Best-of-N"}.get(family, family), loc="left")
            axes.legend(frameon=False, fontsize=8, ncols=2)
        panels[0].set_ylabel("accuracy")
    return path


def against(series: Mapping[str, Sequence[tuple[float, float]]], measure: str, path: Path) -> Path:
    """Accuracy against a positive measure, with a line for each series."""
    with drawing(path, (7, 4)) as (axes,):
        lines = [axes.plot(*zip(*sorted(points), strict=True), marker="o")[0] for points in series.values()]
        ticks = sorted({x for points in series.values() for x, _ in points})
        axes.set(xscale="log", xlabel=measure, ylabel="accuracy", ylim=(0, 1.03))
        if ticks[-1] < 10 * ticks[0]:
            axes.set_xticks(ticks, [f"{tick:.3g}" if tick < 1000 else f"{tick:,.0f}" for tick in ticks])
            axes.xaxis.set_minor_locator(NullLocator())
        axes.yaxis.set_major_formatter(PercentFormatter(1))
        for text in axes.legend(lines, list(series), frameon=False, fontsize=8).get_texts():
            text.set_parse_math(False)
    return path


def grouped_bars(
    axes: Axes,
    labels: Sequence[str],
    series: Mapping[str, Sequence[float | None]],
    intervals: Mapping[str, Sequence[Sequence[float] | None]] = {},
) -> None:
    """A group for each label, with a bar for each series."""
    width = 0.8 / len(series)
    for at, (name, values) in enumerate(series.items()):
        places = [group + (at + 0.5) * width - 0.4 for group in range(len(labels))]
        axes.bar(places, [math.nan if value is None else value for value in values], width, label=name)
        for place, ends in zip(places, intervals.get(name, ()), strict=False):
            if ends:
                axes.vlines(place, ends[0], ends[1], color="0.2", linewidth=0.8)
    label_ticks(axes, labels)
    if len(series) > 1:
        legend(axes)


def label_ticks(axes: Axes, labels: Sequence[str]) -> None:
    slant: Any = {"rotation": 35, "ha": "right", "rotation_mode": "anchor"} if len("".join(labels)) > 36 else {}
    axes.set_xticks(range(len(labels)), [label[:_LONGEST_LABEL] for label in labels], parse_math=False, **slant)


def legend(axes: Axes) -> None:
    """Above the panel, where it covers nothing."""
    shown = axes.legend(frameon=False, fontsize=8, ncols=4, loc="lower left", bbox_to_anchor=(0, 1), borderaxespad=0.2)
    for text in shown.get_texts():
        text.set_parse_math(False)


def in_percent(axes: Axes, label: str) -> None:
    axes.set(ylim=(0, 1.03), ylabel=label)
    axes.yaxis.set_major_formatter(PercentFormatter(1))


@contextmanager
def drawing(
    path: Path, size: tuple[float, float], columns: int = 1, shared: bool = True, dpi: int = 130
) -> Iterator[list[Axes]]:
    """The file's ending gives the format."""
    figure, image = Figure(size, layout="constrained"), BytesIO()
    panels = list(figure.subplots(1, columns, sharey=shared, squeeze=False)[0])
    for axes in panels:
        axes.spines[["top", "right"]].set_visible(False)
    yield panels
    with warnings.catch_warnings():
        # A label in a script that the font lacks is still right in the table beside the plot.
        warnings.filterwarnings("ignore", "Glyph .* missing")
        figure.savefig(image, format=path.suffix[1:].lower(), dpi=dpi)
    write_atomically(path, image.getvalue())
