"""What a run shows, in words, by rules that are the same whatever it shows."""

from collections.abc import Iterator, Mapping
from typing import Any

from doxa.analysis.lesions.effects import CHANCE
from doxa.analysis.lesions.sweeping import TOLERATED_PERPLEXITY
from doxa.analysis.sections import mean_within, percent_within

Summary = Mapping[str, Any]

_CONTROLS = {"random": "random weights", "magnitude": "weights of equal magnitude"}


def findings(summary: Summary) -> list[str]:
    if not summary["masked"]:
        return [*_before(summary), "The mask is empty: every ToM-sensitive weight is sensitive to general text too."]
    effects = (_effect(summary, *how) for how in (("sampled", "ToM score", 100), ("margin", "margin", 1)))
    return [*_before(summary), *effects, _side_effect(summary)]


def _before(summary: Summary) -> Iterator[str]:
    intact = summary["states"]["intact"]
    scored = percent_within(intact["sampled"]).replace(" (", "% (")
    if not _above_chance(intact["sampled"]):
        yield (
            f"Before any lesion the model is not above chance: it scores {scored} of cells, "
            f"and guessing gives {CHANCE:.0%}. So no fall from there shows a loss of ToM."
        )
        return
    false = [each for name, each in summary["conditions"]["intact"].items() if name.endswith("false belief")]
    passed = sum(_above_chance(each["sampled"]) for each in false)
    where = ("in neither false-belief condition", "in one false-belief condition", "in both false-belief conditions")
    caveat = " Its score comes from stories in which belief and reality agree." * (not passed)
    yield f"The intact model scores {scored} of cells, and is above chance {where[passed]}.{caveat}"


def _effect(summary: Summary, measure: str, name: str, scale: float) -> str:
    changes = {state: each[measure] for state, each in summary["perturbed_less"].items()}
    style, unit = ("+.1f", " points") if scale > 1 else ("+.2f", "")
    said = f"The lesion changes the {name} by {mean_within(changes['intact'], style, scale)}{unit}"
    if not _fell(changes["intact"]):
        return f"{said}. That is no evidence of a fall: a null result."
    if rivals := [words for control, words in _CONTROLS.items() if not _fell(changes[control])]:
        return f"{said}. That is a fall, but not clearly more than from perturbing {' or '.join(rivals)}."
    if measure == "margin":
        confined = not _fell(summary["perturbed_less"]["intact"]["reality_margin"])
        caveat = "" if confined else " The probes of reality fall too, so it is not confined to beliefs."
    else:
        forced = _fell(summary["perturbed_less"]["intact"]["forced"])
        caveat = "" if forced else " A forced choice does not clearly fall, so the model may just write other words."
    return f"{said}. That is a fall, and more than under either control.{caveat}"


def _side_effect(summary: Summary) -> str:
    before, after = summary["perplexity"]["intact"], summary["perplexity"]["perturbed"]
    said = f"Perplexity goes from {before:,.2f} to {after:,.2f}"
    if after <= TOLERATED_PERPLEXITY * before:
        return f"{said}."
    return f"{said}, a larger rise than any in the paper. The lesion harms the model's language, and not only its ToM."


def _above_chance(score: Summary) -> bool:
    return bool(score["interval"][0] > CHANCE)


def _fell(change: Summary) -> bool:
    return bool(change["interval"] and change["interval"][1] < 0)
