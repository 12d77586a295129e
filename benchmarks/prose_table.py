"""Prints the prose table of docs/results.md, and draws its reliability plot. Run it again to resume."""

import argparse
from collections import Counter, defaultdict
from pathlib import Path

from matplotlib.figure import Figure

from doxa.analysis.api import bench
from doxa.analysis.runs import Run
from doxa.analysis.statistics import score
from doxa.tui.commands.console import console_monitor

STORIES = Path(__file__).parent / "stories"
SETS = {
    "free stories": sorted(STORIES.glob("*.jsonl")),
    "teaching vignettes": [STORIES.with_name("vignettes.jsonl")],
    "Kosinski": ["kosinski"],
    "BigToM": ["bigtom"],
    "BigToM, reworded": ["bigtom-reworded"],
    "ExploreToM prose": ["exploretom-prose"],
}
BANDS = (0.0, 0.6, 0.8, 0.9, 0.97)


def share(grades: list[bool]) -> str:
    if not grades:
        return ""
    low, high = score(Counter(grades))["interval"]
    return f"{sum(grades) / len(grades):.1%} ({100 * low:.0f}–{100 * high:.0f}) of {len(grades)}"


def grouped(rows: list[dict], column: str = "correct") -> list[bool]:
    """A pair or a cell is right only if all of its questions are."""
    groups = defaultdict(list)
    for row in rows:
        groups[row["group"] or row["id"]].append(row[column])
    return [all(group) for group in groups.values()]


def line(name: str, rows: list[dict]) -> str:
    for row in rows:
        if row["false_belief"] is None:
            row["false_belief"] = {"false belief": True, "true belief": False}.get(str(row["kind"]).replace("_", " "))
    beliefs = (share(grouped([row for row in rows if row["false_belief"] is false])) for false in (False, True))
    shortcut = grouped(rows, "shortcut_correct") if "shortcut_correct" in rows[0] else None
    marked = [row["correct"] for row in rows if row["status"] in ("exact", "verified")]
    cells = [name, share(grouped(rows)), *beliefs, f"{sum(shortcut) / len(shortcut):.1%}" if shortcut else ""]
    return f"| {' | '.join(cells)} | {len(marked) / len(rows):.1%} | {sum(marked)} of {len(marked)} |"


def plot(results: dict[str, list[dict]], path: Path) -> None:
    figure = Figure(figsize=(5.5, 4), layout="constrained")
    axes = figure.subplots()
    axes.plot([0.4, 1], [0.4, 1], ":", color="grey", label="perfect calibration")
    for name, rows in results.items():
        bands = defaultdict(list)
        for row in rows:
            if row.get("confidence") is not None:
                bands[max(edge for edge in BANDS if edge <= row["confidence"])].append(row)
        points = []
        for _, band in sorted(bands.items()):
            scored = score(Counter(row["correct"] for row in band))
            (low, high), right = scored["interval"], scored["accuracy"]
            stated = sum(row["confidence"] for row in band) / len(band)
            points.append((stated, right, max(0, right - low), max(0, high - right)))
        if points:
            stated, right, *spread = zip(*points, strict=True)
            axes.errorbar(stated, right, spread, marker="o", capsize=2, elinewidth=0.7, label=name)
    axes.set(xlabel="stated confidence", ylabel="share right, with 95% interval", ylim=(0, 1.02))
    axes.legend(loc="lower right")
    figure.savefig(path, dpi=130)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path)
    parser.add_argument("--half", default="report")
    parser.add_argument("--generator", default="guided")
    parser.add_argument("--verifier", default="pbm")
    options = vars(parser.parse_args())
    folder = options.pop("folder")
    print("| set | right | true belief | false belief | shortcut | marked | of those, right |\n" + "|---" * 7 + "|")
    results = defaultdict(list)
    for name, sources in SETS.items():
        for data in sources:
            with console_monitor() as monitor:
                run = bench(data, out=folder / Path(data).stem, monitor=monitor, baselines=False, **options)["run"]
            results[name] += Run(Path(run)).rows()
        print(line(name, results[name]), flush=True)
        plot(results, folder / "reliability.png")


if __name__ == "__main__":
    main()
