"""One question of a bench run: its answer, its grade, and what stands beside them."""

import time
from collections.abc import Callable
from dataclasses import asdict, replace

from doxa.agent.reasoner import Reasoner
from doxa.agent.records import AnswerRecord, reading_to_json
from doxa.analysis.bench.curves import curves
from doxa.analysis.bench.first_errors import GoldTrace
from doxa.analysis.bench.settings import BenchSettings
from doxa.analysis.data.items import Item
from doxa.analysis.runs import Row
from doxa.simulator.problem import Problem
from doxa.simulator.result import FAILED, Result, Usage
from doxa.simulator.support.errors import DoxaError, InputError, explained

ALONE, UNAIDED = "generator alone", "verifier over uniform proposals"
_FACTS = ("id", "story", "question", "choices", "gold", "order", "kind", "half", "false_belief", "group", "human")


def graded_row(item: Item, reasoner: Reasoner, settings: BenchSettings) -> Row:
    """A fault of this question is recorded. One of the machine or the server is raised, and stops the run."""
    row: Row = {name: getattr(item, name) for name in _FACTS} | {"story_id": item.story_id, "columns": item.columns}
    if item.shortcut is not None:
        row["shortcut_correct"] = item.is_right(item.shortcut)
    try:
        return row | _outcome(item, reasoner, settings)
    except Exception as error:
        return row | _failure(item, error) | {"status": FAILED}


def _failure(item: Item, error: Exception) -> Row:
    if isinstance(error, DoxaError | OSError) and not isinstance(error, InputError):
        raise error
    return {"answer": None, "reason": str(explained(error)), "correct": None if item.gold is None else False}


def _outcome(item: Item, reasoner: Reasoner, settings: BenchSettings) -> Row:
    started, problem = time.perf_counter(), item.problem(settings.convention)
    result = reasoner.answer(problem)
    row: Row = result.to_json() | {"seconds": round(time.perf_counter() - started, 3), "length": len(problem.steps)}
    if result.reading and result.reading.query:
        row["reading"] = reading_to_json(result.reading)
    beside: dict[str, Result] = {}
    failed: Row = {}
    for name, answer in _baselines(result, reasoner).items() if settings.baselines and item.gold is not None else ():
        try:
            beside |= {name: other} if (other := answer(problem)) else {}
        except Exception as error:
            failed[name] = _failure(item, error)
    row |= {"correct": _grade(item, result), "answer_parsed": _is_parsed(result), "chance": reasoner.chance(problem)}
    row["baselines"] = {
        name: {
            "answer": other.answer,
            "correct": _grade(item, other),
            "tokens": asdict(other.tokens),
            "cost": other.cost,
        }
        for name, other in beside.items()
    } | failed
    pooled = settings.strategy in ("vote", "bon") and result.candidates
    if pooled:
        row |= AnswerRecord.of(item.question, result).model_dump(include={"proposals", "candidates"})
        row |= {"scaling": curves(result.candidates, problem.choices, item.is_right)} if item.gold is not None else {}
    if result.traces and (gold := GoldTrace.of(problem)):
        row["first_wrong"] = gold.first_wrong(result.steps)
        for name, other in beside.items():
            row["baselines"][name]["first_wrong"] = gold.first_wrong(other.steps)
        for stored, candidate in zip(row.get("candidates", ()), result.candidates, strict=False):
            stored["first_wrong"] = gold.first_wrong(candidate.steps)
        # A beam's traces are the verifier's choice, and say little of the generator.
        own = result if pooled or settings.strategy == "greedy" else beside.get(ALONE)
        row["tracking"] = gold.tracking((each.steps, each.count) for each in own.candidates) if own else {}
    return row


def _baselines(result: Result, reasoner: Reasoner) -> dict[str, Callable[[Problem], Result | None]]:
    if not reasoner.tools.verifier or reasoner.settings.generator == "uniform":
        return {}
    if not result.traces:
        # The answer is the model's own view already.
        return {ALONE: lambda _: replace(result, tokens=Usage(), cost=None), UNAIDED: reasoner.unaided}
    return {ALONE: reasoner.alone, UNAIDED: reasoner.unaided}


def _is_parsed(result: Result) -> bool:
    """A trace with no readable belief says "unknown" only for want of anything else."""
    return result.steps[-1].parsed or result.simulated is not None


def _grade(item: Item, result: Result) -> bool | None:
    return item.is_right(result.answer) and _is_parsed(result) if item.gold is not None else None
