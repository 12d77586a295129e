"""The plots of a sparsity run."""

from collections.abc import Mapping
from pathlib import Path
from typing import Any

from doxa.analysis.report.plots import DOTTED, grouped_bars, in_percent, legend, new_plot
from doxa.analysis.report.sections import Summary
from doxa.analysis.sparsity.settings import CHANCE

STAGES = {"unrotated": "intact, before RoPE", "intact": "intact", "perturbed": "perturbed"}


def draw_all(summary: Summary, folder: Path) -> None:
    _sweep(summary["sweep"], summary["kappa"], folder / "sweep.png")
    plots = {
        "conditions": _conditions,
        "localization": _localization,
        "mmlu": _mmlu,
        "rank": _rank,
        "sinks": _sinks,
        "angles": _angles,
        "rescue": _rescue,
        "compression": _compression,
    }
    for name, plot in plots.items():
        if found := summary.get(name):
            plot(found, folder / f"{name}.png")
    for name, kind in summary.get("rope", {}).get("kinds", {}).items():
        _rope(name.upper(), kind, folder / f"rope_{name}.png")


def _accuracies(axes: Any, series: Mapping[str, Mapping[str, Summary]], label: str) -> None:
    values, intervals = (
        {n: [s[key] for s in each.values()] for n, each in series.items()} for key in ("accuracy", "interval")
    )
    grouped_bars(axes, list(next(iter(series.values()))), values, intervals)
    axes.axhline(CHANCE, **DOTTED)
    in_percent(axes, label)


def _conditions(states: Summary, path: Path) -> None:
    with new_plot(path, (11, 4.4), 2, shared=False) as (left, right):
        _accuracies(
            left, {n: {c: s["sampled"] for c, s in each.items()} for n, each in states.items()}, "cells, sampled"
        )
        means, ends = (
            {n: [s["margin"][key] for s in each.values()] for n, each in states.items()} for key in ("mean", "interval")
        )
        grouped_bars(right, list(states["intact"]), means, ends)
        right.set_ylabel("margin")


def _sweep(points: list[Summary], chosen: float, path: Path) -> None:
    measures = {
        "cells, sampled": [point["sampled"]["accuracy"] for point in points],
        "margin": [point["margin"]["mean"] for point in points],
        "perplexity": [point["perplexity"] for point in points],
    }
    with new_plot(path, (11, 3.2), 3, shared=False) as panels:
        for axes, (name, values) in zip(panels, measures.items(), strict=True):
            axes.plot([point["kappa"] for point in points[1:]], values[1:], marker="o", label="perturbed")
            axes.axhline(values[0], label="intact", **DOTTED)
            axes.axvline(chosen, color="0.85", zorder=0, label="chosen")
            axes.set(xscale="log", xlabel="κ", ylabel=name)
        in_percent(panels[0], "cells, sampled")
        if max(measures["perplexity"]) > 10 * min(measures["perplexity"]):
            panels[2].set_yscale("log")
        legend(panels[0])


def _localization(found: Summary, path: Path) -> None:
    with new_plot(path, (9, 3.4), 2) as panels:
        for axes, measure in zip(panels, ("overlap", "in_order"), strict=True):
            for name, curves in found["states"].items():
                axes.plot(found["lengths"], curves[measure], marker=".", label=name)
            axes.set_xlabel("tokens in the passage")
            in_percent(axes, measure.replace("_", " "))
        legend(panels[0])


def _mmlu(found: Summary, path: Path) -> None:
    with new_plot(path, (9, 4.4)) as (axes,):
        _accuracies(axes, {name: state["subjects"] for name, state in found["states"].items()}, "accuracy")


def _rank(kinds: Summary, path: Path) -> None:
    with new_plot(path, (9, 3.2), 2, shared=False) as panels:
        for axes, measure in zip(panels, ("rank", "normalised"), strict=True):
            keys = {"mask": measure, "random mask": f"random_{measure}"}
            grouped_bars(
                axes, list(kinds), {name: [kind[key] for kind in kinds.values()] for name, key in keys.items()}
            )
            axes.set_ylabel(measure)


def _rope(name: str, kind: Summary, path: Path) -> None:
    with new_plot(path, (11, 3.3), 3, shared=False) as (norms, masked, heads):
        for state, values in kind["norms"].items():
            norms.plot(values, label=state, linestyle="-" if state == "intact" else "--")
        norms.set(xlabel="pair, from fast to slow", ylabel=f"mean norm in {name}")
        legend(norms)
        pairs = len(kind["masked_by_pair"])
        masked.bar(range(pairs), kind["masked_by_pair"])
        masked.set(xlabel="pair, from fast to slow", ylabel=f"masked weights of {name}")
        heads.scatter(kind["dominant"], kind["most_masked"], alpha=0.3, s=18)
        heads.plot([0, pairs - 1], [0, pairs - 1], **DOTTED)
        heads.set(xlabel="a head's dominant pair", ylabel="its most masked pair")


def _sinks(found: Summary, path: Path) -> None:
    with new_plot(path, (9, 3.2), 2, shared=False) as (left, right):
        left.bar(found["layers"], found["shifted"])
        in_percent(left, "sinks that shift")
        right.bar(found["layers"], found["change"])
        right.set(xlabel="layer", ylabel="mean change of attention")
        left.set_xlabel("layer")


def _angles(found: Summary, path: Path) -> None:
    parts = {
        "norm": {"q": "q", "k_first": "first k", "k_others": "other k"},
        "degrees from q": {"angle_first": "first k", "angle_others": "other k"},
    }
    with new_plot(path, (9, 3.2), 2, shared=False) as panels:
        for axes, (label, keys) in zip(panels, parts.items(), strict=True):
            series = {STAGES[name]: [stage[key] for key in keys] for name, stage in found["stages"].items()}
            grouped_bars(axes, list(keys.values()), series)
            axes.set_ylabel(label)


def _rescue(found: Summary, path: Path) -> None:
    with new_plot(path, (7, 3.8)) as (axes,):
        for name, state in found["states"].items():
            (line,) = axes.plot(found["n"], [best["accuracy"] for best in state["best"]], marker="o", label=name)
            low, high = zip(*(best["interval"] for best in state["best"]), strict=True)
            axes.fill_between(found["n"], low, high, color=line.get_color(), alpha=0.08)
            if "alone" in state:
                axes.axhline(state["alone"]["accuracy"], color=line.get_color(), linestyle=":", label=f"{name}, alone")
        axes.set_xscale("log", base=2)
        axes.set_xticks(found["n"], map(str, found["n"]))
        axes.set_xlabel("N")
        in_percent(axes, "accuracy")
        legend(axes)


def _compression(found: Summary, path: Path) -> None:
    methods = found["methods"]
    series = {
        "intact": dict.fromkeys(methods, found["intact"]["sampled"]),
        "compressed": {name: method["whole"]["sampled"] for name, method in methods.items()},
        "sparing the mask": {name: method["spared"]["sampled"] for name, method in methods.items()},
    }
    with new_plot(path, (6, 3.4)) as (axes,):
        _accuracies(axes, series, "cells, sampled")
