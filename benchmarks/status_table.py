"""Prints how often answers are checked, how often those are right, and whether the stated confidence is true.

With no options, an answer counts as the option that is most like it.
"""

from collections import defaultdict
from pathlib import Path
from statistics import mean

from reader_table import lines
from tqdm import tqdm

from doxa.agent import ask
from doxa.simulator import InputError
from doxa.simulator.quizzes.quiz import Item

HERE = Path(__file__).parent
BANDS = 0.0, 0.6, 0.7, 0.8, 0.9, 0.97


def outcome(row: dict, offered: bool) -> tuple[str, float | None, bool]:
    wrong = tuple(each for each in row["choices"] if each != row["answer"])
    try:
        result = ask(row["story"], row["question"], choices=row["choices"] * offered, generator="uniform")
    except InputError:
        return "unverified", None, False
    return result.status, result.confidence, Item(row["question"], row["answer"], wrong).is_right(result.answer)


def line(name: str, rows: list[dict], offered: bool) -> str:
    found = [outcome(row, offered) for row in tqdm(sorted(rows, key=lambda row: row["story"]), name, mininterval=60)]
    checked = ([right for given, _, right in found if given == status] for status in ("exact", "verified"))
    bands = defaultdict(list)
    for status, confidence, right in found:
        if confidence is not None and status != "exact":
            bands[max(edge for edge in BANDS if edge <= confidence)].append((confidence, right))
    pairs = ([*map(mean, zip(*band, strict=True)), len(band)] for _, band in sorted(bands.items()) if len(band) >= 30)
    cells = [name, len(rows), f"{mean(right for *_, right in found):.1%}", *(f"{sum(e)} of {len(e)}" for e in checked)]
    cells.append("; ".join(f"{100 * stated:.0f} and {100 * right:.0f} ({size})" for stated, right, size in pairs))
    return f"| {' | '.join(map(str, cells))} |"


def main() -> None:
    pages = [row for row in lines(HERE / "pages.jsonl") if row["half"] == "report"]
    print("| set | n | right | `exact` and right | `verified` and right | stated and true confidence, % (n) |")
    print("|---" * 6 + "|")
    for name, rows in (("short", lines(HERE / "fresh.jsonl")), ("pages", pages)):
        for offered in (True, False):
            print(line(name + ", no options" * (not offered), rows, offered), flush=True)


if __name__ == "__main__":
    main()
