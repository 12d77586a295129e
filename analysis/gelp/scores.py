"""Accuracy and the matching score of anyone's answers: people's, a baseline rule's or a model's."""

from collections.abc import Callable, Sequence
from typing import Any

import numpy as np

from doxa.analysis.gelp.pairs import FACTORS, Pair, words
from doxa.analysis.statistics import Clusters

Answers = Sequence[bool | None]
"""None is an answer that could not be read, which is neither right nor what people said."""


class PairScorer:
    def __init__(self, pairs: Sequence[Pair]) -> None:
        self.pairs, self.sentences = pairs, Clusters([pair.sentence for pair in pairs])
        self.labels = np.array([pair.label for pair in pairs], float)
        self.human = np.array([pair.human for pair in pairs], float)

    def right(self, answers: Answers) -> Any:
        return (np.array(answers, float) == self.labels).astype(float)

    def matching(self, answers: Answers) -> Any:
        return np.where(np.isnan(self.human), np.nan, np.array(answers, float) == self.human)

    @property
    def people_right(self) -> Any:
        return self.matching([pair.label for pair in self.pairs])

    def scores(self, answers: Answers, among: Any = True) -> dict[str, Any]:
        values = {"accuracy": self.right(answers), "matching": self.matching(answers)}
        values["on_human_errors"] = np.where(self.people_right == 0, values["matching"], np.nan)
        found = {name: self.sentences.bootstrap(np.where(among, each, np.nan)) for name, each in values.items()}
        intervals = {"interval": found["accuracy"]["interval"]} | {
            f"{n}_interval": found[n]["interval"] for n in list(found)[1:]
        }
        return {"n": found["accuracy"]["n"]} | {name: each["mean"] for name, each in found.items()} | intervals

    def people(self, among: Any = True) -> dict[str, Any]:
        found = self.sentences.bootstrap(np.where(among, self.people_right, np.nan))
        return {"n": found["n"], "accuracy": found["mean"], "interval": found["interval"]}

    def by_factor(self, answers: Answers | None) -> dict[str, Any]:
        """Each level's scores, with people's under `human`. Without answers, its own scores are people's."""
        tables: dict[str, Any] = {}
        for factor in FACTORS:
            levels = np.array([pair.level(factor) or "" for pair in self.pairs])
            names = list(dict.fromkeys(filter(None, levels.tolist())))
            table = {}
            for name in sorted(names, key=int) if factor == "load" else names:
                human = self.people(levels == name)
                table[name] = (human if answers is None else self.scores(answers, levels == name)) | {"human": human}
            tables |= {f"by_{factor}": table} if table else {}
        return tables

    def fall_with_load(self, values: Any) -> dict[str, Any] | None:
        """The slope of a linear probability model, with errors clustered by sentence."""
        return self.sentences.slope(values, np.array([pair.load for pair in self.pairs], float))


def summarise(pairs: Sequence[Pair], answers: tuple[Answers, Answers] | None, published: bool) -> dict[str, Any]:
    """`answers` are the model's, on the hypotheses as given and as repaired."""
    scorer = PairScorer(pairs)
    people, rules = scorer.people(), _rule_answers(pairs, published)
    summary = {"n": len(pairs), "sentences": scorer.sentences.count, "human_accuracy": people["accuracy"]}
    summary |= {"human": people, "human_errors": int((scorer.people_right == 0).sum())}
    summary |= {"baselines": {name: scorer.scores(said) for name, said in rules.items()}, "headline": "baselines"}
    summary |= scorer.by_factor(answers[0] if answers else None)
    summary["load_slope"] = {"people": scorer.fall_with_load(scorer.people_right)}
    return summary | (_model_entries(scorer, *answers) if answers else {})


def _model_entries(scorer: PairScorer, given: Answers, repaired: Answers) -> dict[str, Any]:
    found, right = scorer.scores(given), scorer.right(given)
    slopes = {"people": scorer.people_right, "model": right, "model less people": right - scorer.people_right}
    found |= {"load_slope": {name: scorer.fall_with_load(values) for name, values in slopes.items()}}
    found |= {"unparsed": sum(said is None for said in given), "entailed_share": sum(map(bool, given)) / len(given)}
    found["headline"] = (
        f"{found['accuracy']:.1%} right" if found["matching"] is None else f"{found['matching']:.1%} matching"
    )
    if (damaged := np.array([bool(pair.repaired) for pair in scorer.pairs])).any():
        found["repaired"] = scorer.scores(repaired)
        found["damaged_items"] = {
            "as given": scorer.scores(given, damaged),
            "repaired": scorer.scores(repaired, damaged),
        }
    return found


def _is_within(hypothesis: str, premise: str) -> bool:
    return f" {' '.join(words(hypothesis))} " in f" {' '.join(words(premise))} "


_RULES: dict[str, Callable[[Pair], bool]] = {
    "always_entailment": lambda pair: True,
    "plausible_order": lambda pair: (pair.plausibility == "plausible") == pair.label,
    "word_overlap": lambda pair: set(words(pair.hypothesis)) - {"was", "were"} <= set(words(pair.premise)),
    "substring": lambda pair: _is_within(pair.hypothesis, pair.premise),
    "substring_repaired": lambda pair: _is_within(pair.repaired or pair.hypothesis, pair.premise),
    "correct_label": lambda pair: pair.label,
}


def _rule_answers(pairs: Sequence[Pair], published: bool) -> dict[str, list[bool]]:
    """Only in GELP's own design is a non-entailed hypothesis sure to be the premise with its nouns exchanged."""
    apt = {"plausible_order": published, "substring_repaired": any(pair.repaired for pair in pairs)}
    return {name: list(map(rule, pairs)) for name, rule in _RULES.items() if apt.get(name, True)}
