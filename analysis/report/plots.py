"""What the analyses' plots share. Labels are users' text, so none is read as mathematics.

matplotlib is imported only when something is drawn, so that showing a stored run is quick.
"""

import math
import warnings
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from io import BytesIO
from pathlib import Path
from typing import TYPE_CHECKING, Any

from doxa.simulator.support.files import write_atomically

if TYPE_CHECKING:
    from matplotlib.axes import Axes

LONGEST_LABEL = 40
DOTTED: Any = {"color": "0.3", "linestyle": ":", "linewidth": 1}


@contextmanager
def new_plot(
    path: Path, size: tuple[float, float], columns: int = 1, shared: bool = True, dpi: int = 130
) -> Iterator[list["Axes"]]:
    """Gives the panels to draw on, and then saves them. The file's ending gives the format."""
    from matplotlib.figure import Figure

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


def grouped_bars(
    axes: "Axes",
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
    _label_ticks(axes, labels)
    if len(series) > 1:
        legend(axes)


def legend(axes: "Axes") -> None:
    """Above the panel, where it covers nothing."""
    shown = axes.legend(frameon=False, fontsize=8, ncols=4, loc="lower left", bbox_to_anchor=(0, 1), borderaxespad=0.2)
    for text in shown.get_texts():
        text.set_parse_math(False)


def in_percent(axes: "Axes", label: str) -> None:
    from matplotlib.ticker import PercentFormatter

    axes.set(ylim=(0, 1.03), ylabel=label)
    axes.yaxis.set_major_formatter(PercentFormatter(1))


def _label_ticks(axes: "Axes", labels: Sequence[str]) -> None:
    slant: Any = {"rotation": 35, "ha": "right", "rotation_mode": "anchor"} if len("".join(labels)) > 36 else {}
    axes.set_xticks(range(len(labels)), [label[:LONGEST_LABEL] for label in labels], parse_math=False, **slant)
