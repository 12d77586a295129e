"""Prints what a language model's probabilities add to the verifier's on prose. The same folder resumes it.

With --against, it prints how often another number format picks the same option instead.
"""

import argparse
import json
from pathlib import Path

import numpy as np
from reader_table import blind_sets

from doxa.agent.engines.local import open_local
from doxa.agent.models.pbm import PooledPBM
from doxa.agent.search.advice import advised, are_in_doubt, letter_likelihoods
from doxa.agent.settings import LARGER_MODEL, Settings
from doxa.simulator import Monitor
from doxa.simulator.convention import Convention
from doxa.simulator.problem import Problem, problems_in
from doxa.simulator.result import TraceStep
from doxa.verifier.checkpoint import SHIPPED
from doxa.verifier.panel.scorer import PanelScorer

COMPARED = 200


def problem_of(row: dict) -> Problem:
    return problems_in(row["story"], row["question"], Convention.EVERYDAY, row["choices"])[0]


def model_scores(rows: list[dict], model: str, dtype: str, kept: Path) -> dict[str, list[float]]:
    """The log-probability of each option's letter. One session reads a story once for all its questions."""
    found, session = json.loads(kept.read_text()) if kept.exists() else {}, None
    for row in sorted((row for row in rows if row["id"] not in found), key=lambda row: row["story"]):
        session = session or open_local(Settings(model=model, dtype=dtype), Monitor()).session(Monitor())
        found[row["id"]] = letter_likelihoods(session, problem_of(row))
        kept.write_text(json.dumps(found))
    return found


def verifier_scores(rows: list[dict], kept: Path) -> dict[str, tuple[list[float], bool]]:
    """With whether the search would take the model's advice."""
    found, pbm = json.loads(kept.read_text()) if kept.exists() else {}, PooledPBM(SHIPPED, "cpu", Monitor())
    for row in sorted((row for row in rows if row["id"] not in found), key=lambda row: row["story"]):
        problem = problem_of(row)
        start = [TraceStep(step, None) for step in problem.steps[:-1]]
        scorer = pbm.scorer(problem)
        chances = scorer.score([[*start, TraceStep(problem.steps[-1], a)] for a in row["choices"]])
        found[row["id"]] = chances, isinstance(scorer, PanelScorer) and are_in_doubt(scorer, problem)
        kept.write_text(json.dumps(found))
    return found


def right(rows: list[dict], scores: dict[str, list[float]]) -> np.ndarray:
    return np.array([row["choices"][np.argmax(scores[row["id"]])] == row["answer"] for row in rows])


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
    print("| set | half | n | the model | the verifier | both | gained, lost |\n" + "|---" * 7 + "|")
    for name in options.sets:
        rows = blind_sets()[name]
        model = model_scores(rows, options.model, options.dtype, options.folder / f"{name}-{options.dtype}.json")
        judged = verifier_scores(rows, options.folder / f"{name}-verifier.json")
        own = {id: each for id, (each, _) in judged.items()}
        both = {id: advised(each, model[id]) if is_unsure else each for id, (each, is_unsure) in judged.items()}
        for half in ("study", "report"):
            asked = [row for row in rows if row["half"] == half]
            rights = [right(asked, scores) for scores in (model, own, both)]
            changes = f"{sum(rights[2] > rights[1])}, {sum(rights[2] < rights[1])}"
            shares = " | ".join(f"{100 * each.mean():.1f}" for each in rights)
            print(f"| {name} | {half} | {len(asked)} | {shares} | {changes} |", flush=True)


if __name__ == "__main__":
    main()
