"""Prints the table of all sets in docs/results.md. Run it again with the same folder to resume."""

import argparse
from pathlib import Path

from doxa.analysis.api import bench
from doxa.analysis.data.named import NAMED_SETS
from doxa.analysis.report.sections import percent, percent_within
from doxa.tui.commands.console import console_monitor

LARGER = ("hitom", "bigtom-action", "kosinski", "irony")
# The others' study halves were looked at while the PBM was built.
NEVER_STUDIED = ("irony", "tombench", "synthetic")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path)
    folder = parser.parse_args().folder
    print("| set | n | chance | alone | verified search |\n|---|---|---|---|---|")
    for name in NAMED_SETS:
        sample = {"limit": 80 if name in LARGER else 40, "half": None if name in NEVER_STUDIED else "report"}
        with console_monitor() as monitor:
            alone, searched = (
                bench(name, out=folder / generator / name, generator=generator, monitor=monitor, **sample)
                for generator in ("direct", "uniform")
            )
        scores = percent(searched["baselines"]["chance"]["accuracy"]), percent_within(alone), percent_within(searched)
        print(f"| `{name}` | {alone['n']} | {' | '.join(scores)} |", flush=True)


if __name__ == "__main__":
    main()
