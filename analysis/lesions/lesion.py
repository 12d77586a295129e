"""The stages that follow the choice of a mask. Each gives its entries of the summary."""

import math
from collections import Counter
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import cached_property, partial
from typing import Any

import torch

from doxa.agent.models.mask_card import MASK
from doxa.agent.models.pool import PooledModel
from doxa.analysis.lesions.compression import Compression, damage, methods
from doxa.analysis.lesions.effects import by_condition, differences, perplexity, tom_scores
from doxa.analysis.lesions.masking import Perturber, magnitude_masks, random_masks
from doxa.analysis.lesions.material import Material
from doxa.analysis.lesions.matrices import Mask, Matrix
from doxa.analysis.lesions.measuring import Measurer, Scores, State
from doxa.analysis.lesions.mechanism import attention_measures
from doxa.analysis.lesions.ranks import ranks_by_kind
from doxa.analysis.lesions.rescue import rescue
from doxa.analysis.lesions.settings import SparsitySettings
from doxa.analysis.scores import estimate, score

Entries = dict[str, Any]


@dataclass(frozen=True)
class Lesion:
    settings: SparsitySettings
    matrices: Sequence[Matrix]
    mask: Mask
    perturber: Perturber
    material: Material
    measurer: Measurer

    def effects(self) -> Entries:
        number, seed = len(self.material.scored) * self.settings.seeds, self.settings.seed
        controls = {
            "random": random_masks(self.mask, number, seed),
            "magnitude": magnitude_masks(self._lm, self.mask, number, seed, self.measurer.monitor),
        }
        drawn = [State(name, partial(self._under, masks), self.settings.seeds) for name, masks in controls.items()]
        scores = {state.name: self._scores("effects", state) for state in (*self._both, *drawn)}
        states = {name: tom_scores(each.probes) for name, each in scores.items()}
        irony = {s.name: self.measurer.scores("irony", s, self.material.irony, ()) for s in self._both}
        firsts = {"perturbed": self.mask} | {name: masks[0] for name, masks in controls.items()}
        return {
            "tom": {name: each["sampled"]["accuracy"] for name, each in states.items()},
            "perplexity": {name: perplexity(each) for name, each in scores.items()},
            "by_state": {name: each["sampled"] for name, each in states.items()},
            "states": states,
            "perturbed_less": {n: differences(scores["perturbed"], s) for n, s in scores.items() if n != "perturbed"},
            "conditions": {name: by_condition(each) for name, each in scores.items()},
            "irony": {name: tom_scores(each.probes) for name, each in irony.items()},
            "scenarios": len(self.material.scored),
            "control_seeds": number,
            "mean_magnitude": {name: self._mean_magnitude(mask) for name, mask in firsts.items()},
        }

    def localization(self) -> Entries:
        curves = {state.name: self.measurer.localization(state, self.material.passages) for state in self._both}
        return {"localization": {"lengths": list(self.material.passages), "states": curves}}

    def mmlu(self) -> Entries:
        states, grades = {}, {}
        for state in self._both:
            subjects = self.measurer.mmlu(state, self.material.mmlu, self.settings.sizes.shots)
            grades[state.name] = [right for each in subjects.values() for right in each]
            states[state.name] = {
                "all": score(Counter(grades[state.name])),
                "subjects": {name: score(Counter(each)) for name, each in subjects.items()},
            }
        change = estimate([after - before for before, after in zip(*grades.values(), strict=True)])
        return {"mmlu": {"states": states, "change": change}}

    def mechanism(self) -> Entries:
        monitor, (random,) = self.measurer.monitor, random_masks(self.mask, 1, self.settings.seed)
        intact, perturbed = (state.model(0) for state in self._both)
        ranks = partial(ranks_by_kind, intact, self.mask, random, monitor)
        watch = partial(attention_measures, intact, perturbed, self.matrices, self.mask, self.material.watched, monitor)
        return {"rank": self._once("rank", ranks)} | self._once("attention", watch)

    def rescue(self) -> Entries:
        run = self.measurer.run
        return {"rescue": rescue(self.settings, run.folder / MASK, run, self.measurer.monitor)}

    def compression(self) -> Entries:
        share = self.settings.sizes.compressed_share
        part = 2 * math.ceil(share * self.settings.scenarios), math.ceil(share * len(self.material.blocks))
        intact, found = self._scores("effects", self._both[0], *part), {}
        for name, method in methods().items():
            whole, spared = (
                self._scores(
                    "compression", State.of(label, self._lm.patched(Compression(self.matrices, method, kept))), *part
                )
                for label, kept in ((name, {}), (f"{name}, mask spared", self.mask))
            )
            found[name] = {
                "weights": self._once(
                    f"damage/{name}", partial(damage, self._lm, self.mask, method, self.measurer.monitor)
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
    def _both(self) -> tuple[State, State]:
        return State.of("intact", self._lm), State.of("perturbed", self._under([self.mask], 0))

    def _under(self, masks: Sequence[Mask], number: int) -> PooledModel:
        return self._lm.patched(self.perturber.patch(masks[number % len(masks)]))

    def _scores(self, stage: str, state: State, scenarios: int | None = None, blocks: int | None = None) -> Scores:
        scored = dict(list(self.material.scored.items())[:scenarios])
        return self.measurer.scores(stage, state, scored, self.material.blocks[:blocks])

    def _once(self, id: str, work: Callable[[], Entries]) -> Entries:
        found: Entries = self.measurer.run.once(id, lambda: {"found": work()})["found"]
        return found

    def _mean_magnitude(self, mask: Mask) -> float | None:
        return float(torch.cat(list(self.perturber.values(mask).values())).abs().mean()) if mask else None


def _outcome(scores: Scores) -> Entries:
    return tom_scores(scores.probes) | {"perplexity": perplexity(scores)}
