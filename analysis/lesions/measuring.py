"""Measures a model in each of its states. Each unit of work is a row of the run, and is done once."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from functools import partial
from itertools import product
from statistics import fmean
from typing import Any

from doxa.agent.models.pool import PooledModel
from doxa.analysis.lesions import language
from doxa.analysis.lesions.fisher import Sample
from doxa.analysis.lesions.mmlu_files import Subject
from doxa.analysis.lesions.probes import Probe, score_probes
from doxa.analysis.runs import ActiveRun, Row
from doxa.simulator.support.progress import Monitor

_LENGTHS_AT_ONCE = 8


@dataclass(frozen=True, slots=True)
class State:
    name: str
    model: Callable[[int], PooledModel]
    """Given a number, which only a control uses, to take its mask by."""
    draws: int = 1

    @classmethod
    def of(cls, name: str, lm: PooledModel) -> "State":
        return cls(name, lambda _: lm)


@dataclass(frozen=True, slots=True)
class Scores:
    probes: dict[str, list[Row]]
    """By scenario."""
    losses: list[float]
    """By block."""


@dataclass(frozen=True, slots=True)
class Measurer:
    run: ActiveRun
    seed: int
    monitor: Monitor

    def scores(
        self, stage: str, state: State, scenarios: Mapping[str, Sequence[Probe]], blocks: Sequence[Sample]
    ) -> Scores:
        """Each scenario meets control masks of its own, so an interval over scenarios allows for their luck too."""

        def probed(name: str, mask: int) -> Row:
            return {"probes": score_probes(state.model(mask), scenarios[name], self.seed, self.monitor)}

        def read(block: int, mask: int) -> Row:
            return {"loss": language.block_loss(state.model(mask), blocks[block], self.monitor)}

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

    def localization(self, state: State, passages: Mapping[int, Sequence[Sequence[int]]]) -> dict[str, list[float]]:
        def copied(lengths: Sequence[int]) -> Row:
            texts = [passage for length in lengths for passage in passages[length]]
            pairs = list(zip(texts, language.repetitions(state.model(0), texts, self.monitor), strict=True))
            return {
                measure.__name__: [fmean(measure(*pair) for pair in pairs if len(pair[0]) == n) for n in lengths]
                for measure in (language.overlap, language.in_order)
            }

        parts = [list(passages)[at : at + _LENGTHS_AT_ONCE] for at in range(0, len(passages), _LENGTHS_AT_ONCE)]
        rows = [
            self.run.once(f"localization/{state.name}/{lengths[0]}", partial(copied, lengths))
            for lengths in self.monitor.track(f"Localization, {state.name}", parts)
        ]
        return {measure: [mean for row in rows for mean in row[measure]] for measure in ("overlap", "in_order")}

    def mmlu(self, state: State, subjects: Sequence[Subject], shots: int) -> dict[str, list[bool]]:
        def graded(subject: Subject) -> Row:
            return {"right": language.mmlu_grades(state.model(0), subject, shots, self.monitor)}

        return {
            subject.name: self.run.once(f"mmlu/{state.name}/{subject.name}", partial(graded, subject))["right"]
            for subject in self.monitor.track(f"MMLU, {state.name}", subjects)
        }
