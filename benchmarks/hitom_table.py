"""Prints a Hi-ToM table of docs/results.md. Run it again with the same folder to resume."""

import argparse
from collections import Counter
from collections.abc import Callable
from pathlib import Path
from statistics import fmean

from doxa.analysis.api import bench
from doxa.analysis.bench.curves import CEILING, VOTE, sizes
from doxa.analysis.bench.rows import ALONE, OWN_TRACE, UNAIDED
from doxa.analysis.runs import Run
from doxa.analysis.statistics import score
from doxa.tui.commands.console import console_monitor

ORDERS = range(5)
BEST = "Best-of-N, last"


def line(name: str, rows: list[dict], right: Callable[[dict], float]) -> str:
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
    for name in ("--limit", "--beams", "--parallel"):
        parser.add_argument(name, type=int)
    for name in ("--model", "--dtype", "--generator"):
        parser.add_argument(name)
    given = {name: value for name, value in vars(parser.parse_args()).items() if value is not None}
    folder, beams = given.pop("folder"), {"beams": given.pop("beams", None), "baselines": False}

    def rows(name: str, **options: object) -> list[dict]:
        with console_monitor() as monitor:
            bench("hitom", out=folder / name, monitor=monitor, **given | options)
        return list(Run(folder / name).rows())

    pool, beam = rows("bon", search="bon"), rows("beam", **beams)
    uniform, n = rows("uniform-beam", **beams, generator="uniform"), given["n"]
    print(f"| method | all | order {' | '.join(map(str, ORDERS))} |\n" + "|---" * 7 + "|")
    print(f"| questions | {len(pool)} | {' | '.join(str(sum(r['order'] == o for r in pool)) for o in ORDERS)} |")
    print(line("shortcut", pool, lambda row: row["shortcut_correct"]))
    print(line("the model, asked directly", pool, lambda row: row["baselines"][ALONE]["correct"]))
    print(line("its greedy trace", pool, lambda row: row["baselines"][OWN_TRACE]["correct"]))
    print(line(f"majority vote of {n}", pool, lambda row: row["scaling"][VOTE][-1]))
    for at, size in list(enumerate(sizes(n)))[::-2][::-1]:
        print(line(f"Best-of-{size}", pool, lambda row, at=at: row["scaling"][BEST][at]))
    print(line(f"any of {n} is right", pool, lambda row: row["scaling"][CEILING][-1]))
    print(line("beam search", beam, lambda row: row["correct"]))
    print(line(f"uniform proposals, Best-of-{n}", pool, lambda row: row["baselines"][UNAIDED]["correct"]))
    print(line("uniform proposals, beam search", uniform, lambda row: row["correct"]))


if __name__ == "__main__":
    main()
