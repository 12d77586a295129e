"""Prints what a language model's probabilities add to the verifier's on prose. The same folder resumes it.

The two are pooled as a weighted product. The weight is chosen on the study halves, and tried on the report halves.
With --against, it prints how often another number format picks the same option instead.
"""

import argparse
import json
from pathlib import Path

import numpy as np
from reader_table import blind_sets

from doxa.agent.engines.local import open_local
from doxa.agent.engines.protocol import Request
from doxa.agent.generators.direct import CUE, TASK
from doxa.agent.models.pbm import PooledPBM
from doxa.agent.settings import LARGER_MODEL, Settings
from doxa.simulator import Monitor
from doxa.simulator.convention import Convention
from doxa.simulator.problem import Problem, problems_in
from doxa.simulator.result import TraceStep
from doxa.simulator.text.choices import letters
from doxa.verifier.checkpoint import SHIPPED

WEIGHTS = (0, 0.1, 0.2, 0.3, 0.5, 0.7, 1, 1.5)
COMPARED = 200


def problem_of(row: dict) -> Problem:
    return problems_in(row["story"], row["question"], Convention.EVERYDAY, row["choices"])[0]


def model_scores(rows: list[dict], model: str, dtype: str, kept: Path) -> dict[str, list[float]]:
    """The log-probability of each option's letter. One session reads a story once for all its questions."""
    found, session = json.loads(kept.read_text()) if kept.exists() else {}, None
    for row in sorted((row for row in rows if row["id"] not in found), key=lambda row: row["story"]):
        session = session or open_local(Settings(model=model, dtype=dtype), Monitor()).session(Monitor())
        lettered = letters(row["choices"])
        listed = "\n".join(f"{letter}. {text}" for letter, text in lettered.items())
        asked = f"{TASK}\n\nStory: {row['story']}\nQuestion: {row['question']}\n{listed}"
        found[row["id"]] = session.likelihoods(Request([asked], 0, prefill=CUE, choices=[f" {a}" for a in lettered]))
        kept.write_text(json.dumps(found))
    return found


def verifier_scores(rows: list[dict], kept: Path) -> dict[str, list[float]]:
    found, pbm = json.loads(kept.read_text()) if kept.exists() else {}, PooledPBM(SHIPPED, "cpu", Monitor())
    for row in sorted((row for row in rows if row["id"] not in found), key=lambda row: row["story"]):
        problem = problem_of(row)
        start = [TraceStep(step, None) for step in problem.steps[:-1]]
        chances = pbm.scorer(problem).score([[*start, TraceStep(problem.steps[-1], a)] for a in row["choices"]])
        found[row["id"]] = np.log(np.add(chances, 1e-6)).tolist()
        kept.write_text(json.dumps(found))
    return found


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path)
    parser.add_argument("--model", default=LARGER_MODEL)
    parser.add_argument("--dtype", default="int8")
    parser.add_argument("--sets", nargs="+", default=["short", "pages"])
    parser.add_argument("--against", metavar="DTYPE")
    options = parser.parse_args()
    options.folder.mkdir(parents=True, exist_ok=True)
    if options.against:
        rows = blind_sets()["short"][:COMPARED]
        first, second = (
            model_scores(rows, options.model, dtype, options.folder / f"short-{dtype}.json")
            for dtype in (options.dtype, options.against)
        )
        same = sum(np.argmax(first[row["id"]]) == np.argmax(second[row["id"]]) for row in rows)
        print(f"The same option on {same} of {len(rows)} questions.")
        return
    print("| set | n | model | verifier | the model's weight | pooled | gained, lost |\n" + "|---" * 7 + "|")
    for name in options.sets:
        rows = [row for row in blind_sets()[name] if row.get("choices")]
        model = model_scores(rows, options.model, options.dtype, options.folder / f"{name}-{options.dtype}.json")
        verifier = verifier_scores(rows, options.folder / f"{name}-verifier.json")

        def right(half: str, weights: tuple[float, float], rows=rows, scores=(verifier, model)) -> np.ndarray:
            pooled = ((row, np.dot(weights, [each[row["id"]] for each in scores])) for row in rows)
            return np.array([row["choices"][a.argmax()] == row["answer"] for row, a in pooled if row["half"] == half])

        weight = max(WEIGHTS, key=lambda each: right("study", (1, each)).sum())
        alone, checked, both = (right("report", weights) for weights in [(0, 1), (1, 0), (1, weight)])
        cells = [len(both), f"{alone.mean():.1%}", f"{checked.mean():.1%}", weight, f"{both.mean():.1%}"]
        print(
            f"| {name} | {' | '.join(map(str, cells))} | {sum(both & ~checked)}, {sum(checked & ~both)} |", flush=True
        )


if __name__ == "__main__":
    main()
