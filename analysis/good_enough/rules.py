"""Baselines that need no model."""

from collections.abc import Callable, Sequence

from doxa.analysis.good_enough.pairs import Pair, words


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


def rule_answers(pairs: Sequence[Pair], published: bool) -> dict[str, list[bool]]:
    """Only in GELP's own design is a non-entailed hypothesis sure to be the premise with its nouns exchanged."""
    apt = {"plausible_order": published, "substring_repaired": any(pair.repaired for pair in pairs)}
    return {name: list(map(rule, pairs)) for name, rule in _RULES.items() if apt.get(name, True)}
