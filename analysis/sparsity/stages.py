"""The stages that follow the choice of a mask. Each gives its entries of the summary."""

import math
from collections import Counter
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import cached_property, partial
from itertools import count, islice
from pathlib import Path
from typing import Any

import numpy as np
import torch

from doxa.agent.models.mask_card import MASK
from doxa.agent.models.pool import PooledModel
from doxa.agent.reasoner import Reasoner
from doxa.agent.settings import Settings
from doxa.analysis.bench.curves import curves, sizes
from doxa.analysis.data.datasets import synthetic_item
from doxa.analysis.data.items import Item
from doxa.analysis.runs import ActiveRun, Row
from doxa.analysis.sparsity.compression import Compression, damage, methods
from doxa.analysis.sparsity.inputs import Inputs
from doxa.analysis.sparsity.masks import Perturber, magnitude_masks, random_masks
from doxa.analysis.sparsity.matrices import Mask, Matrix
from doxa.analysis.sparsity.measures import (
    Evaluator,
    ModelState,
    Scores,
    by_condition,
    differences,
    perplexity,
    tom_scores,
)
from doxa.analysis.sparsity.mechanism import attention_measures, ranks_by_kind
from doxa.analysis.sparsity.settings import OPTIONAL_STAGES, SparsitySettings
from doxa.analysis.statistics import estimate, score
from doxa.simulator.result import Result
from doxa.simulator.support.errors import InputError
from doxa.simulator.support.progress import Monitor

Entries = dict[str, Any]

_SELECTION = f"Best-of-N, {Settings(search='bon').aggregation}"


@dataclass(frozen=True)
class Lesion:
    settings: SparsitySettings
    matrices: Sequence[Matrix]
    mask: Mask
    perturber: Perturber
    inputs: Inputs
    evaluator: Evaluator

    def effects(self) -> Entries:
        number, seed = len(self.inputs.scored) * self.settings.seeds, self.settings.seed
        controls = {
            "random": random_masks(self.mask, number, seed),
            "magnitude": magnitude_masks(self._lm, self.mask, number, seed, self.evaluator.monitor),
        }
        drawn = [ModelState(name, partial(self._under, masks), self.settings.seeds) for name, masks in controls.items()]
        scores = {state.name: self._scores("effects", state) for state in (*self._both, *drawn)}
        states = {name: tom_scores(each.probes) for name, each in scores.items()}
        irony = {s.name: self.evaluator.scores("irony", s, self.inputs.irony, ()) for s in self._both}
        firsts = {"perturbed": self.mask} | {name: masks[0] for name, masks in controls.items()}
        return {
            "tom": {name: each["sampled"]["accuracy"] for name, each in states.items()},
            "perplexity": {name: perplexity(each) for name, each in scores.items()},
            "by_state": {name: each["sampled"] for name, each in states.items()},
            "states": states,
            "perturbed_less": {n: differences(scores["perturbed"], s) for n, s in scores.items() if n != "perturbed"},
            "conditions": {name: by_condition(each) for name, each in scores.items()},
            "irony": {name: tom_scores(each.probes) for name, each in irony.items()},
            "scenarios": len(self.inputs.scored),
            "control_seeds": number,
            "mean_magnitude": {name: self._mean_magnitude(mask) for name, mask in firsts.items()},
        }

    def localization(self) -> Entries:
        curves = {state.name: self.evaluator.localization(state, self.inputs.passages) for state in self._both}
        return {"localization": {"lengths": list(self.inputs.passages), "states": curves}}

    def mmlu(self) -> Entries:
        states, grades = {}, {}
        for state in self._both:
            subjects = self.evaluator.mmlu(state, self.inputs.mmlu, self.settings.sizes.shots)
            grades[state.name] = [right for each in subjects.values() for right in each]
            states[state.name] = {
                "all": score(Counter(grades[state.name])),
                "subjects": {name: score(Counter(each)) for name, each in subjects.items()},
            }
        change = estimate([after - before for before, after in zip(*grades.values(), strict=True)])
        return {"mmlu": {"states": states, "change": change}}

    def mechanism(self) -> Entries:
        monitor, (random,) = self.evaluator.monitor, random_masks(self.mask, 1, self.settings.seed)
        intact, perturbed = (state.model(0) for state in self._both)
        ranks = partial(ranks_by_kind, intact, self.mask, random, monitor)
        attention = partial(
            attention_measures, intact, perturbed, self.matrices, self.mask, self.inputs.watched, monitor
        )
        return {"rank": self._once("rank", ranks)} | self._once("attention", attention)

    def rescue(self) -> Entries:
        run = self.evaluator.run
        return {"rescue": _rescue(self.settings, run.folder / MASK, run, self.evaluator.monitor)}

    def compression(self) -> Entries:
        share = self.settings.sizes.compressed_share
        part = 2 * math.ceil(share * self.settings.scenarios), math.ceil(share * len(self.inputs.blocks))
        intact, found = self._scores("effects", self._both[0], *part), {}
        for name, method in methods().items():
            whole, spared = (
                self._scores(
                    "compression",
                    ModelState.of(label, self._lm.patched(Compression(self.matrices, method, kept))),
                    *part,
                )
                for label, kept in ((name, {}), (f"{name}, mask spared", self.mask))
            )
            found[name] = {
                "weights": self._once(
                    f"damage/{name}", partial(damage, self._lm, self.mask, method, self.evaluator.monitor)
                ),
                "whole": _outcome(whole),
                "spared": _outcome(spared),
                "gain": differences(spared, whole),
            }
        return {"compression": {"scenarios": len(intact.probes), "intact": _outcome(intact), "methods": found}}

    @property
    def _lm(self) -> PooledModel:
        return self.perturber.lm

    @cached_property
    def _both(self) -> tuple[ModelState, ModelState]:
        return ModelState.of("intact", self._lm), ModelState.of("perturbed", self._under([self.mask], 0))

    def _under(self, masks: Sequence[Mask], number: int) -> PooledModel:
        return self._lm.patched(self.perturber.patch(masks[number % len(masks)]))

    def _scores(self, stage: str, state: ModelState, scenarios: int | None = None, blocks: int | None = None) -> Scores:
        scored = dict(list(self.inputs.scored.items())[:scenarios])
        return self.evaluator.scores(stage, state, scored, self.inputs.blocks[:blocks])

    def _once(self, id: str, work: Callable[[], Entries]) -> Entries:
        found: Entries = self.evaluator.run.once(id, lambda: {"found": work()})["found"]
        return found

    def _mean_magnitude(self, mask: Mask) -> float | None:
        return float(torch.cat(list(self.perturber.values(mask).values())).abs().mean()) if mask else None


_OPTIONAL: dict[str, Callable[[Lesion], Entries]] = {
    "localization": Lesion.localization,
    "mmlu": Lesion.mmlu,
    "mechanism": Lesion.mechanism,
    "rescue": Lesion.rescue,
    "compression": Lesion.compression,
}


def run_stages(lesion: Lesion) -> Entries:
    found, skipped = lesion.effects(), dict[str, str]()
    for stage in OPTIONAL_STAGES:
        if stage in lesion.settings.skip or not lesion.mask:
            skipped[stage] = "Left out by --skip." if lesion.mask else "The mask is empty."
            continue
        try:
            found |= _OPTIONAL[stage](lesion)
        except InputError as error:
            # Such as a context that is too short for this stage alone.
            skipped[stage] = str(error)
    return found | {"skipped": skipped | found.get("skipped", {})}


def _outcome(scores: Scores) -> Entries:
    return tom_scores(scores.probes) | {"perplexity": perplexity(scores)}


def _rescue_items(settings: SparsitySettings) -> list[Item]:
    written = (synthetic_item(settings.seed, number) for number in count(1))
    kept = (item for item in written if item.order and len(item.story.splitlines()) <= settings.sizes.rescue_steps)
    return list(islice(kept, settings.rescue_questions))


def _rescue(settings: SparsitySettings, mask: Path, run: ActiveRun, monitor: Monitor) -> dict[str, Any]:
    """Whether verified search over the lesioned model's own proposals makes up for the lesion.

    Each smaller N is drawn from the pool of the largest.
    """
    shared = settings.model_dump(include={"model", "dtype", "device", "seed", "n"})
    searching = Settings.checked(shared | {"backend": "transformers", "verifier": "pbm", "search": "bon"})
    intact, lesioned = (
        Reasoner(each, monitor, monitor.notices_only()) for each in (searching, searching.with_mask(mask))
    )

    def measure(item: Item) -> Row:
        def curve(result: Result) -> list[float]:
            return curves(result.candidates, (), item.is_right)[_SELECTION]

        problem, row = item.problem(), dict[str, Any]()
        for state, reasoner in {"intact": intact, "perturbed": lesioned}.items():
            alone = reasoner.own_trace(problem)
            row[state] = {"alone": item.is_right(alone.answer), "best": curve(reasoner.sample(problem))}
        return row | {"uniform": {"best": curve(intact.unaided(problem))}}

    items = monitor.track("Lesion and rescue", _rescue_items(settings))
    rows = [run.once(f"rescue/{item.id}", partial(measure, item)) for item in items]
    states = {state: _rescue_scores([row[state] for row in rows]) for state in ("intact", "perturbed", "uniform")}
    return {"questions": len(rows), "n": sizes(settings.n), "states": states}


def _rescue_scores(rows: Sequence[Row]) -> dict[str, Any]:
    """A chance of being right varies no more than a grade does, so Wilson's interval is on the safe side."""
    right = np.sum([row["best"] for row in rows], axis=0).tolist()
    best = [score(Counter({True: each, False: max(0, len(rows) - each)})) | {"n": len(rows)} for each in right]
    return {"best": best} | ({"alone": score(Counter(row["alone"] for row in rows))} if "alone" in rows[0] else {})
