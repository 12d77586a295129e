"""Measures a model in each of its states: the ToM score, perplexity, copying a passage, and MMLU.

Each unit of work is a row of the run, and is done once. Scenarios are the independent units of every interval.
"""

import math
from collections import Counter, defaultdict
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from functools import partial
from itertools import product
from statistics import fmean
from typing import Any

import numpy as np
import torch

from doxa.agent.engines.local import LocalEngine
from doxa.agent.models.pool import PooledModel
from doxa.analysis.runs import ActiveRun, Row
from doxa.analysis.sparsity.fisher import Sample, loss
from doxa.analysis.sparsity.probes import Probe, score_probes
from doxa.analysis.sparsity.texts import Question, Subject
from doxa.analysis.statistics import clustered_score, estimate
from doxa.simulator.support.progress import Monitor

_LENGTHS_AT_ONCE = 8

_LARGEST_LOSS = 700

_BEFORE, _AFTER = "Copy the text word for word.\n\nText:", "\n\nCopy:"


@dataclass(frozen=True, slots=True)
class ModelState:
    name: str
    model: Callable[[int], PooledModel]
    """Given a number, which only a control uses, to take its mask by."""
    draws: int = 1

    @classmethod
    def of(cls, name: str, lm: PooledModel) -> "ModelState":
        return cls(name, lambda _: lm)


@dataclass(frozen=True, slots=True)
class Scores:
    probes: dict[str, list[Row]]
    """By scenario."""
    losses: list[float]
    """By block."""


@dataclass(frozen=True, slots=True)
class Evaluator:
    run: ActiveRun
    seed: int
    monitor: Monitor

    def scores(
        self, stage: str, state: ModelState, scenarios: Mapping[str, Sequence[Probe]], blocks: Sequence[Sample]
    ) -> Scores:
        """Each scenario meets control masks of its own, so an interval over scenarios allows for their luck too."""

        def probed(name: str, mask: int) -> Row:
            return {"probes": score_probes(state.model(mask), scenarios[name], self.seed, self.monitor)}

        def read(block: int, mask: int) -> Row:
            return {"loss": block_loss(state.model(mask), blocks[block], self.monitor)}

        def rows(kind: str, units: Sequence[Any], work: Callable[[Any, int], Row]) -> dict[Any, list[Row]]:
            found: dict[Any, list[Row]] = {unit: [] for unit in units}
            numbered = list(enumerate(product(units, range(state.draws))))
            for mask, (unit, draw) in self.monitor.track(f"{stage.capitalize()}, {state.name}: {kind}", numbered):
                id = f"{stage}/{state.name}/{kind}/{unit}/{draw}"
                found[unit].append(self.run.once(id, partial(work, unit, mask)))
            return found

        probes = rows("stories", list(scenarios), probed)
        losses = rows("perplexity", range(len(blocks)), read)
        return Scores(
            {
                name: [p | {"draw": d} for d, row in enumerate(each) for p in row["probes"]]
                for name, each in probes.items()
            },
            [fmean(row["loss"] for row in each) for each in losses.values()],
        )

    def localization(
        self, state: ModelState, passages: Mapping[int, Sequence[Sequence[int]]]
    ) -> dict[str, list[float]]:
        def copied(lengths: Sequence[int]) -> Row:
            texts = [passage for length in lengths for passage in passages[length]]
            pairs = list(zip(texts, repetitions(state.model(0), texts, self.monitor), strict=True))
            return {
                name: [fmean(measure(*pair) for pair in pairs if len(pair[0]) == n) for n in lengths]
                for name, measure in _COPY_MEASURES.items()
            }

        parts = [list(passages)[at : at + _LENGTHS_AT_ONCE] for at in range(0, len(passages), _LENGTHS_AT_ONCE)]
        rows = [
            self.run.once(f"localization/{state.name}/{lengths[0]}", partial(copied, lengths))
            for lengths in self.monitor.track(f"Localization, {state.name}", parts)
        ]
        return {measure: [mean for row in rows for mean in row[measure]] for measure in _COPY_MEASURES}

    def mmlu(self, state: ModelState, subjects: Sequence[Subject], shots: int) -> dict[str, list[bool]]:
        def graded(subject: Subject) -> Row:
            return {"right": mmlu_grades(state.model(0), subject, shots, self.monitor)}

        return {
            subject.name: self.run.once(f"mmlu/{state.name}/{subject.name}", partial(graded, subject))["right"]
            for subject in self.monitor.track(f"MMLU, {state.name}", subjects)
        }


def sampled_cells(probes: Sequence[Row]) -> Iterator[bool]:
    """A cell is right only if both its probes are."""
    for cell in _cells(probes):
        yield from map(all, zip(*(probe["right"] for probe in cell), strict=True))


def forced_cells(probes: Sequence[Row]) -> Iterator[bool]:
    return (all(probe["margin"] > 0 for probe in cell) for cell in _cells(probes))


MEASURES: dict[str, Callable[[Sequence[Row]], float]] = {
    "sampled": lambda probes: fmean(sampled_cells(probes)),
    "forced": lambda probes: fmean(forced_cells(probes)),
    "margin": lambda probes: fmean(probe["margin"] for probe in probes),
    "belief_margin": lambda probes: fmean(probe["margin"] for probe in probes if probe["belief"]),
    "reality_margin": lambda probes: fmean(probe["margin"] for probe in probes if not probe["belief"]),
}


def tom_scores(scenarios: Mapping[str, Sequence[Row]]) -> dict[str, Any]:
    def accuracy(cells: Callable[[Sequence[Row]], Iterator[bool]]) -> dict[str, Any]:
        return clustered_score(Counter((name, right) for name, probes in scenarios.items() for right in cells(probes)))

    margins = estimate([MEASURES["margin"](probes) for probes in scenarios.values()])
    return {"sampled": accuracy(sampled_cells), "forced": accuracy(forced_cells), "margin": margins}


def by_condition(scores: Scores) -> dict[str, Any]:
    parts: defaultdict[str, defaultdict[str, list[Row]]] = defaultdict(lambda: defaultdict(list))
    for name, probes in scores.probes.items():
        for probe in probes:
            parts[probe["condition"]][name].append(probe)
    return {condition: tom_scores(scenarios) for condition, scenarios in parts.items()}


def perplexity(scores: Scores) -> float:
    return math.exp(min(fmean(scores.losses), _LARGEST_LOSS))


def differences(scores: Scores, baseline: Scores) -> dict[str, Any]:
    """Paired by scenario, and for the loss by block."""
    found = {
        name: estimate([measure(probes) - measure(baseline.probes[at]) for at, probes in scores.probes.items()])
        for name, measure in MEASURES.items()
    }
    return found | {"loss": estimate(np.subtract(scores.losses, baseline.losses).tolist())}


def _cells(probes: Sequence[Row]) -> list[list[Row]]:
    cells: defaultdict[tuple[str, int], list[Row]] = defaultdict(list)
    for probe in probes:
        cells[probe["cell"], probe["draw"]].append(probe)
    return list(cells.values())


@torch.no_grad()
def block_loss(lm: PooledModel, block: Sample, monitor: Monitor) -> float:
    with lm.lease(monitor) as model:
        return float(loss(model, block))


def repetitions(lm: PooledModel, passages: Sequence[Sequence[int]], monitor: Monitor) -> list[Sequence[int]]:
    """The model's greedy copy of each passage, with as many tokens."""
    prompts = [[*lm.encode_text(_BEFORE), *passage, *lm.encode(_AFTER)] for passage in passages]
    return LocalEngine(lm).continuations(prompts, list(map(len, passages)), monitor)


def overlap(passage: Sequence[int], copy: Sequence[int]) -> float:
    return (Counter(passage) & Counter(copy)).total() / len(passage)


def in_order(passage: Sequence[int], copy: Sequence[int]) -> float:
    """By the longest common subsequence."""
    longest = [0] * (len(copy) + 1)
    for token in passage:
        above, longest = longest, [0]
        for at, other in enumerate(copy):
            longest.append(above[at] + 1 if token == other else max(above[at + 1], longest[at]))
    return longest[-1] / len(passage)


_COPY_MEASURES = {"overlap": overlap, "in_order": in_order}


def mmlu_prompt(lm: PooledModel, subject: Subject, question: Question, shots: int) -> list[int]:
    """With as many of the worked examples as the context has room for."""
    heading = f"Questions on {subject.name.replace('_', ' ')}, with their answers.\n\n"
    worked = [f"{example.prompt} {example.letters[example.answer]}\n\n" for example in subject.examples[:shots]]
    while len(tokens := lm.encode_text("".join([heading, *worked, question.prompt]))) > lm.context and worked:
        worked.pop()
    return tokens


def mmlu_grades(lm: PooledModel, subject: Subject, shots: int, monitor: Monitor) -> list[bool]:
    engine, grades = LocalEngine(lm), []
    for question in subject.questions:
        letters = [lm.continuation("Answer:", letter) for letter in question.letters]
        # Where the space before a letter is a token of its own, it belongs to the prompt.
        prompt = [*mmlu_prompt(lm, subject, question, shots), *letters[0][:-1]]
        logits = engine.logits([prompt], monitor)[0]
        grades.append(int(logits[[letter[-1] for letter in letters]].argmax()) == question.answer)
    return grades
