"""One question of a bench run: its answer, its grade, and what stands beside them."""

import time
from collections.abc import Callable
from dataclasses import asdict
from functools import cache

from doxa.agent.api import check_names
from doxa.agent.models.context import refuse_long_story
from doxa.agent.reasoner import Reasoner
from doxa.agent.records import AnswerRecord, reading_to_json
from doxa.analysis.bench.curves import curves
from doxa.analysis.bench.first_errors import GoldTrace
from doxa.analysis.bench.rows import ALONE, OWN_TRACE, UNAIDED
from doxa.analysis.bench.settings import BenchSettings
from doxa.analysis.data.items import Item
from doxa.analysis.runs import Row
from doxa.simulator.problem import Problem
from doxa.simulator.result import FAILED, Result
from doxa.simulator.support.errors import DoxaError, InputError, explained

_FACTS = ("id", "story", "question", "choices", "gold", "order", "kind", "half", "false_belief", "group", "human")

Answerer = Callable[[Problem], Result]


def graded_row(item: Item, reasoner: Reasoner, settings: BenchSettings) -> Row:
    """A fault of this question is recorded. One of the machine or the server is raised, and stops the run."""
    row: Row = {name: getattr(item, name) for name in _FACTS} | {"story_id": item.story_id, "columns": item.columns}
    if item.shortcut is not None:
        row["shortcut_correct"] = item.is_right(item.shortcut)
    # Its failure is the search's and each baseline's, so it is made inside their guards.
    posed = cache(lambda: item.problem(settings.convention))
    result = None
    try:
        started, problem = time.perf_counter(), posed()
        check_names(problem, settings)
        refuse_long_story(problem, settings, reasoner.searching, reasoner.own)
        result = reasoner.answer(problem)
        row |= {"seconds": round(time.perf_counter() - started, 3)} | _outcome(item, problem, result, reasoner)
    except Exception as error:
        row |= _failure(item, error) | {"status": FAILED}
    beside: dict[str, Result] = {}
    row["baselines"] = {}
    for name, answer in _baselines(item, result, reasoner).items() if settings.baselines else ():
        try:
            beside[name] = answer(posed())
            row["baselines"][name] = _baseline(item, beside[name], with_steps=name != UNAIDED)
        except Exception as error:
            row["baselines"][name] = _failure(item, error)
    if result and result.traces and (gold := GoldTrace.of(problem)):
        _locate_errors(row, gold, result, beside, settings)
    return row


def _failure(item: Item, error: Exception) -> Row:
    if isinstance(error, DoxaError | OSError) and not isinstance(error, InputError):
        raise error
    return {"answer": None, "reason": str(explained(error)), "correct": None if item.gold is None else False}


def _outcome(item: Item, problem: Problem, result: Result, reasoner: Reasoner) -> Row:
    row: Row = result.to_json() | _grade(item, result)
    row |= {"length": len(problem.steps), "chance": reasoner.chance(problem)}
    if result.reading and result.reading.query:
        row["reading"] = reading_to_json(result.reading)
    if reasoner.settings.strategy in ("vote", "bon") and result.candidates:
        row |= AnswerRecord.of(item.question, result).model_dump(include={"proposals", "candidates"})
        row |= {"scaling": curves(result.candidates, problem.choices, item.is_right)} if item.gold is not None else {}
    return row


def _baselines(item: Item, result: Result | None, reasoner: Reasoner) -> dict[str, Answerer]:
    """The model is asked alone even where the search failed, so that its score is on every question."""
    generator = None if reasoner.own.generator else reasoner.settings.generator
    baselines: dict[str, Answerer] = (
        {ALONE: reasoner.direct.answer} if reasoner.direct and generator != "direct" else {}
    )
    if result and item.gold is not None and reasoner.tools.verifier and generator != "uniform":
        if result.traces and not reasoner.own.samples_only:
            # A generator of the user's own can do nothing but write traces.
            baselines[OWN_TRACE if reasoner.direct else ALONE] = reasoner.own_trace
        baselines[UNAIDED] = reasoner.unaided
    return baselines


def _baseline(item: Item, result: Result, with_steps: bool) -> Row:
    stored = {"answer": result.answer, **_grade(item, result), "tokens": asdict(result.tokens), "cost": result.cost}
    if result.exchange:
        return stored | {"exchange": asdict(result.exchange)}
    steps = [{"belief": step.belief, "remark": step.remark, "parsed": step.parsed} for step in result.steps]
    return stored | ({"steps": steps} if with_steps else {})


def _locate_errors(
    row: Row, gold: GoldTrace, result: Result, beside: dict[str, Result], settings: BenchSettings
) -> None:
    row["first_wrong"] = gold.first_wrong(result.steps)
    traced = {name: other for name, other in beside.items() if not other.exchange}
    for name, other in traced.items():
        row["baselines"][name]["first_wrong"] = gold.first_wrong(other.steps)
    for stored, candidate in zip(row.get("candidates", ()), result.candidates, strict=False):
        stored["first_wrong"] = gold.first_wrong(candidate.steps)
    # A beam's traces are the verifier's choice, and say little of the generator.
    own = traced.get(OWN_TRACE, traced.get(ALONE)) if settings.strategy == "beam" else result
    row["tracking"] = gold.tracking((each.steps, each.count) for each in own.candidates) if own else {}


def _grade(item: Item, result: Result) -> Row:
    """A reply with no readable answer says "unknown" only for want of anything else."""
    parsed = result.steps[-1].parsed or result.simulated is not None
    # A gold answer may itself have reasons or asides, which the gist would lack.
    answers = filter(None, [result.answer, result.exchange.stated if result.exchange else None])
    correct = None if item.gold is None else parsed and any(map(item.is_right, answers))
    return {"correct": correct, "answer_parsed": parsed}
