"""Prints the Hi-ToM table of docs/results.md. Run it again with the same folder to resume."""

import argparse
from collections import Counter
from pathlib import Path
from statistics import median

from doxa.analysis.api import bench
from doxa.analysis.runs import Run
from doxa.analysis.statistics import score
from doxa.simulator.text.answers import UNKNOWN, answer_key
from doxa.tui.commands.console import console_monitor

RUNS = {
    "beam": {},
    "uniform-beam": {"generator": "uniform"},
    "uniform-bon": {"generator": "uniform", "search": "bon"},
    "greedy": {"verifier": "none"},
    "bon": {"search": "bon"},
}


def majority_is_right(row: dict) -> bool:
    """Ties go alphabetically, so that they owe nothing to the verifier."""
    votes = Counter()
    for candidate in row["candidates"]:
        votes[row["proposals"][candidate["steps"][-1]]["belief"] or UNKNOWN] += candidate["count"]
    return answer_key(max(sorted(votes), key=votes.get)) == answer_key(row["gold"])


def line(name: str, rows: list[dict], is_right=lambda row: row["correct"], timed: bool = True) -> str:
    overall = score(Counter(map(is_right, rows)))
    low, high = overall["interval"]
    hard = [is_right(row) for row in rows if not row["shortcut_correct"]]
    seconds = f"{median(row['seconds'] for row in rows):.2f}" if timed else "no model"
    spread = f"{100 * low:.1f}–{100 * high:.1f}"
    return f"| {name} | {100 * overall['accuracy']:.1f} | {spread} | {sum(hard)} of {len(hard)} | {seconds} |"


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path)
    parser.add_argument("--limit", type=int)
    arguments = parser.parse_args()
    rows = {}
    for name, options in RUNS.items():
        with console_monitor() as monitor:
            bench(
                "hitom", out=arguments.folder / name, limit=arguments.limit, monitor=monitor, baselines=False, **options
            )
        rows[name] = list(Run(arguments.folder / name).rows())
    print("| method | accuracy, % | 95% interval | where the rule fails | median seconds |\n|---|---|---|---|---|")
    print(line("shallow rule", rows["beam"], lambda row: row["shortcut_correct"], timed=False))
    print(line("the generator's greedy trace", rows["greedy"]))
    print(line("majority vote of 32", rows["bon"], majority_is_right))
    print(line("Best-of-32", rows["bon"]))
    print(line("beam search (the default)", rows["beam"]))
    print(line("PBM over uniform proposals, Best-of-32", rows["uniform-bon"]))
    print(line("PBM over uniform proposals, beam search", rows["uniform-beam"]))


if __name__ == "__main__":
    main()
