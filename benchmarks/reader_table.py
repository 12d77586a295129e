"""Prints the table of blind sets in docs/results.md. Run it again with the same folder to resume.

Further files of questions may follow the folder. Each gets a row, and one for each of its kinds.
"""

import argparse
import json
from collections import Counter
from pathlib import Path

from doxa.analysis.api import bench
from doxa.analysis.data.datasets import fetch
from doxa.analysis.report.sections import percent_within
from doxa.analysis.runs import Run
from doxa.analysis.statistics import clustered_score
from doxa.simulator.passages.marks import tale_text
from doxa.tui.commands.console import console_monitor

HERE = Path(__file__).parent


def lines(path: Path) -> list[dict]:
    return [json.loads(line) for line in path.read_text("utf-8").splitlines()]


def blind_sets() -> dict[str, list[dict]]:
    """The tales' text is not in the repository, so it is filled in from the published files."""
    short, tales = lines(HERE / "short.jsonl"), json.loads((HERE / "tale_questions.json").read_text("utf-8"))
    for row in tales:
        row["story"] = tale_text("{} {}-{}".format(row.pop("tale"), *row.pop("sections")), "val")
    unaided = [{name: value for name, value in row.items() if name != "choices"} for row in short]
    return {"short": short, "short, no options": unaided, "pages": lines(HERE / "pages.jsonl"), "tales": tales}


def line(name: str, questions: list[dict], results: dict[str, dict]) -> str:
    rows = [results[str(question["id"])] for question in questions]
    right = clustered_score(
        Counter((asked["story"], row["correct"]) for asked, row in zip(questions, rows, strict=True))
    )
    chance = [1 / len(asked["choices"]) for asked in questions if asked.get("choices")]
    shortcut = [asked["reality"] == asked["answer"] for asked in questions if "reality" in asked]
    marked = [row["correct"] for row in rows if row["status"] in ("exact", "verified")]
    shares = (f"{100 * sum(each) / len(each):.1f}" if each else "" for each in (chance, shortcut))
    return (
        f"| {' | '.join([name, str(len(rows)), *shares, percent_within(right), f'{sum(marked)} of {len(marked)}'])} |"
    )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path)
    parser.add_argument("files", nargs="*", type=Path, help="in place of the blind sets")
    parser.add_argument("--half", default="report")
    options = parser.parse_args()
    options.folder.mkdir(parents=True, exist_ok=True)
    sets = {path.stem: lines(path) for path in options.files}
    if not sets:
        with console_monitor() as monitor:
            fetch(["fairytales"], monitor)
        sets = {name: [row for row in rows if row["half"] == options.half] for name, rows in blind_sets().items()}
    print("| set | n | chance | shortcut | right | `verified` and right |\n" + "|---" * 6 + "|")
    for name, questions in sets.items():
        # A text's questions stand together, so that it is read once.
        ordered = sorted(questions, key=lambda row: row["story"])
        (data := options.folder / f"{name}.jsonl").write_text(
            "".join(f"{json.dumps(row)}\n" for row in ordered), "utf-8"
        )
        with console_monitor() as monitor:
            run = bench(data, out=data.with_suffix(""), generator="uniform", baselines=False, monitor=monitor)["run"]
        results = {row["id"]: row for row in Run(Path(run)).rows()}
        print(line(name, questions, results), flush=True)
        for kind in sorted({row["kind"] for row in questions if "kind" in row}):
            print(line(f"{name}: {kind}", [row for row in questions if row["kind"] == kind], results), flush=True)


if __name__ == "__main__":
    main()
