"""A stored run's samples as a generator, so that another verifier can score them without generating again."""

import hashlib
from collections.abc import Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

from doxa.agent.generators.opinion import Opinion
from doxa.agent.generators.protocol import Proposals, Sampling, Traces
from doxa.agent.records import AnswerRecord
from doxa.analysis.bench.rows import ALONE, exchange_of
from doxa.analysis.runs import ITEMS, Row, Run
from doxa.simulator.problem import Problem
from doxa.simulator.result import TraceStep, Usage
from doxa.simulator.support.errors import InputError


class StoredPool:
    def __init__(self, folder: Path, data_sha256: str, n: int) -> None:
        self.run = run = Run(folder)
        if run.manifest.summary is None or run.manifest.settings.get("search") not in ("bon", "vote"):
            raise InputError(f"{folder} holds no pool. Give a finished bench run of --search bon or --search vote.")
        if (run.manifest.sources["data"]["sha256"], run.manifest.settings["n"]) != (data_sha256, n):
            raise InputError(f"{folder} was run on other data, or with another -n. Use `doxa runs rescore`.")
        # Only where each row begins is kept, since a pool can be many GB.
        self._starts: dict[bytes, int] = {}
        self._alone: dict[str, Row] = {}
        with (folder / ITEMS).open("rb") as file:
            for row in run.rows():
                if row.get("steps"):
                    key = _key([step["text"] for step in row["steps"]], row["question"], row["choices"])
                    self._starts[key] = file.tell()
                if exchange_of(row) and ALONE in row["baselines"]:
                    self._alone[row["id"]] = row["baselines"][ALONE]
                file.readline()

    def record(self) -> dict[str, Any]:
        return {**self.run.manifest.sources.get("generator", {}), "pool": self.run.manifest.started}

    def proposer(self, problem: Problem, sampling: Sampling) -> "_Replay":
        record = self._record(problem)
        pool = (record.candidate(index) for index in range(len(record.candidates)))
        return _Replay({tuple(replace(step, score=None) for step in each.steps): each.count for each in pool})

    def opinion(self, problem: Problem) -> Opinion | None:
        record = self._record(problem)
        last = record.steps[-1]
        return (
            None if record.candidates else Opinion(last.remark or "", record.answer if last.parsed else None, Usage())
        )

    def with_alone(self, row: Row) -> Row:
        """The model's direct answer stands whatever the verifier is. It was paid for in the first run."""
        alone = self._alone.get(row["id"])
        return row | {"baselines": {ALONE: alone | {"tokens": {}, "cost": None}} | row["baselines"]} if alone else row

    def _record(self, problem: Problem) -> AnswerRecord:
        if (start := self._starts.get(_key(problem.steps, problem.question, problem.choices))) is None:
            raise InputError("The pool has no traces for this question.")
        with (self.run.folder / ITEMS).open("rb") as file:
            file.seek(start)
            return AnswerRecord.model_validate_json(file.readline())


@dataclass(frozen=True, slots=True)
class _Replay:
    traces: Traces

    def complete(self, count: int) -> Traces:
        return self.traces

    def propose(self, traces: Sequence[Sequence[TraceStep]], counts: Sequence[int]) -> list[Proposals]:
        raise InputError("A stored pool has only whole traces. Use --search bon or --search vote.")


def _key(steps: Sequence[str], question: str, choices: Sequence[str]) -> bytes:
    asked = Problem.from_steps(steps, question, choices=choices)
    return hashlib.sha256(ascii((asked.steps, asked.question, asked.choices)).encode()).digest()
