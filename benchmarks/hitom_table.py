"""Prints a Hi-ToM table of docs/results.md. Run it again with the same folder to resume."""

import argparse
from collections import Counter
from collections.abc import Callable
from operator import itemgetter
from pathlib import Path
from statistics import fmean

from doxa.analysis.api import bench
from doxa.analysis.bench.curves import CEILING, VOTE, sizes
from doxa.analysis.runs import Run
from doxa.analysis.statistics import score
from doxa.tui.commands.console import console_monitor

ORDERS = range(5)
BEST = "Best-of-N, last"


def line(name: str, rows: list[dict], right: Callable[[dict], float] = itemgetter("correct")) -> str:
    """A chance of being right varies no more than a grade does, so Wilson's interval is on the safe side."""
    total = sum(map(right, rows))
    low, high = score(Counter({True: total, False: max(0, len(rows) - total)}))["interval"]
    orders = ([right(row) for row in rows if row["order"] == order] for order in ORDERS)
    cells = [f"{100 * fmean(each):.0f}" if each else "" for each in orders]
    return f"| {name} | {100 * total / len(rows):.1f} ({100 * low:.0f}–{100 * high:.0f}) | {' | '.join(cells)} |"


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path)
    parser.add_argument("-n", type=int, default=32)
    for name in ("--limit", "--beams"):
        parser.add_argument(name, type=int)
    for name in ("--model", "--dtype", "--generator"):
        parser.add_argument(name)
    given = {name: value for name, value in vars(parser.parse_args()).items() if value is not None}
    folder, beams, n = given.pop("folder"), given.pop("beams", None), given["n"]
    # Questions side by side fill the batches of the searches that have few rows.
    plans = {
        "bon": {"search": "bon"},
        "greedy": {"verifier": "none", "parallel": 8},
        "direct": {"generator": "direct"},
        "uniform-bon": {"generator": "uniform", "search": "bon"},
        "uniform-beam": {"generator": "uniform", "beams": beams},
        "beam": {"beams": beams, "parallel": 3},
    }
    rows = {}
    for name, options in plans.items():
        with console_monitor() as monitor:
            bench("hitom", out=folder / name, monitor=monitor, baselines=False, **given | options)
        rows[name] = list(Run(folder / name).rows())
    pool = rows["bon"]
    print(f"| method | all | order {' | '.join(map(str, ORDERS))} |\n" + "|---" * 7 + "|")
    print(f"| questions | {len(pool)} | {' | '.join(str(sum(r['order'] == o for r in pool)) for o in ORDERS)} |")
    print(line("shortcut", pool, lambda row: row["shortcut_correct"]))
    print(line("the model, asked directly", rows["direct"]))
    print(line("its greedy trace", rows["greedy"]))
    print(line(f"majority vote of {n}", pool, lambda row: row["scaling"][VOTE][-1]))
    for at, size in list(enumerate(sizes(n)))[::-2][::-1]:
        print(line(f"Best-of-{size}", pool, lambda row, at=at: row["scaling"][BEST][at]))
    print(line(f"any of {n} is right", pool, lambda row: row["scaling"][CEILING][-1]))
    print(line("beam search", rows["beam"]))
    print(line(f"uniform proposals, Best-of-{n}", rows["uniform-bon"]))
    print(line("uniform proposals, beam search", rows["uniform-beam"]))


if __name__ == "__main__":
    main()
