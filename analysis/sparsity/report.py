"""The report of a sparsity run, and how such runs are compared. Light enough to import without torch."""

from collections.abc import Iterator, Sequence
from pathlib import Path

from doxa.analysis.report.comparison import Comparer
from doxa.analysis.report.files import write_sections
from doxa.analysis.report.sections import (
    Section,
    Summary,
    figure,
    mean_within,
    percent,
    percent_within,
    skipped_section,
)
from doxa.analysis.runs import Row, Run
from doxa.analysis.sparsity.plots import STAGES, draw_all
from doxa.analysis.sparsity.settings import CHANCE, TOLERATED_PERPLEXITY

_GEOMETRY = {
    "q": "‖q‖",
    "k_first": "‖k₀‖",
    "k_others": "‖k‖ of the others",
    "angle_first": "∠(q, k₀), degrees",
    "angle_others": "∠(q, k) of the others",
}
_PUBLISHED = (
    ("model", "ToM, %", "contents, false belief", "transfer, false belief", "perplexity"),
    ("Llama3-8B", "61.69 → 49.00", "66.0 → 32.0", "48.0 → 20.0", "6.14 → 7.46"),
    ("Llama3-8B-Instruct", "60.81 → 51.69", "87.5 → 96.0", "68.0 → 64.0", "8.30 → 8.25"),
    ("Qwen2-7B", "64.69 → 47.81", "50.0 → 52.5", "27.5 → 25.0", "7.14 → 7.70"),
    ("Qwen2-7B-Instruct", "58.88 → 43.81", "42.5 → 47.5", "24.0 → 12.0", "7.60 → 8.53"),
    ("Jamba-1.5-Mini, no RoPE", "61.81 → 63.44", "74.0 → 73.0", "60.5 → 62.5", "7.77 → 7.67"),
)
_OURS = "The authors released no code for this, so the formulas are Doxa's reconstruction."

_CONTROLS = {"random": "random weights", "magnitude": "weights of equal magnitude"}


def write_report(run: Run, summary: Summary) -> None:
    draw_all(summary, run.folder)
    write_sections(run, f"Sparse ToM-sensitive parameters of {run.subject}", sections(summary))


def sections(summary: Summary) -> list[Section]:
    optional = {
        "localization": _localization,
        "mmlu": _mmlu,
        "rank": _rank,
        "rope": _rope,
        "sinks": _sinks,
        "angles": _angles,
        "rescue": _rescue,
        "compression": _compression,
    }
    mask = f"At κ = {summary['kappa']:g} the mask has {summary['masked']:,} of {summary['weights']:,} weights."
    return [
        Section("Findings", notes=[mask, *summary["findings"]], brief=True),
        *(part(summary) for part in (_effects, _differences, _conditions, _sweep)),
        *(part(summary[name]) for name, part in optional.items() if name in summary),
        *skipped_section(summary["skipped"]),
        Section("Published by Wu et al. (2025), intact → perturbed", _PUBLISHED, summary["departures"]),
    ]


def _scores(state: Summary) -> list[str]:
    return [
        percent_within(state["sampled"]),
        percent(state["forced"]["accuracy"]),
        figure(state["margin"]["mean"], "+.2f"),
    ]


def _effects(summary: Summary) -> Section:
    grid = [["", "sampled, %", "forced choice, %", "margin", "perplexity", "mean |w|"]]
    for name, state in summary["states"].items():
        size = figure(summary["mean_magnitude"].get(name), ".3f")
        grid.append([name, *_scores(state), figure(summary["perplexity"][name], ",.2f"), size])
    note = (
        f"Cells with both probes right, on {summary['scenarios']} scenarios, with 95% intervals by scenario. "
        f"Each control has {summary['control_seeds']} seeds, with as many weights in each matrix as the mask."
    )
    return Section("Effects", grid, [note], brief=True)


def _differences(summary: Summary) -> Section:
    grid = [["perturbed, less", "sampled, points", "margin", "of belief", "of reality", "loss per token"]]
    for name, change in summary["perturbed_less"].items():
        margins = (mean_within(change[key]) for key in ("margin", "belief_margin", "reality_margin"))
        grid.append([name, mean_within(change["sampled"], "+.1f", 100), *margins, mean_within(change["loss"], "+.3f")])
    note = "Paired by scenario or block. The margin is log p(right) − log p(wrong), over the probes of both kinds."
    return Section("Differences", grid, [note])


def _conditions(summary: Summary) -> Section:
    states = summary["conditions"]
    rows = {name: {state: each[name] for state, each in states.items()} for name in states["intact"]}
    grid = [["", *states, "margin"]]
    for name, row in (rows | {"irony pairs, apart": summary["irony"]}).items():
        margins = " → ".join(figure(row[state]["margin"]["mean"], "+.2f") for state in ("intact", "perturbed"))
        grid.append([name, *(percent(row[s]["sampled"]["accuracy"]) if s in row else "" for s in states), margins])
    return Section("The eight conditions, sampled, %", grid, plots=["conditions.png"], brief=True)


def _sweep(summary: Summary) -> Section:
    grid = [["κ", "weights", "sampled, %", "forced choice, %", "margin", "perplexity"]]
    for point in summary["sweep"]:
        kappa = f"{point['kappa']:g}" + ", chosen" * (point["kappa"] == summary["kappa"])
        grid.append([kappa, f"{point['masked']:,}", *_scores(point), figure(point["perplexity"], ",.2f")])
    note = (
        "On written stories and general text that are not reported elsewhere. Of the κ that raise perplexity by at "
        "most a quarter, the one with the lowest margin is chosen; if there is none, the smallest."
    )
    return Section("Choosing κ", grid, [note], ["sweep.png"])


def _localization(found: Summary) -> Section:
    note = f"How much of a passage the model copies, in any order and in order. {_OURS}"
    lengths, states = found["lengths"], found["states"]
    grid = [["tokens", *(f"{state}, {measure.replace('_', ' ')}, %" for state in states for measure in states[state])]]
    for at in range(0, len(lengths), max(1, len(lengths) // 10)):
        grid.append([str(lengths[at]), *(percent(curve[at]) for each in states.values() for curve in each.values())])
    return Section("Contextual localization", grid, [note], ["localization.png"])


def _mmlu(found: Summary) -> Section:
    intact, perturbed = ({**each["subjects"], "all subjects": each["all"]} for each in found["states"].values())
    grid = [["subject", "questions", "intact, %", "perturbed, %"]]
    grid += [[name, f"{s['n']:,}", percent_within(s), percent_within(perturbed[name])] for name, s in intact.items()]
    return Section("MMLU", grid, [f"The change is {mean_within(found['change'], '+.1f', 100)} points."], ["mmlu.png"])


def _rank(kinds: Summary) -> Section:
    rows = {
        "matrix_rank": "rank of W",
        "masked": "masked weights",
        "rank": "mask rank",
        "normalised": "normalised",
        "random_rank": "a random mask's rank",
        "random_normalised": "normalised",
    }
    grid = [["", *kinds], *([label, *(figure(kind[key]) for kind in kinds.values())] for key, label in rows.items())]
    note = f"Means over layers. Normalised is over the fewer of the rows and columns that the mask uses. {_OURS}"
    return Section("Mask rank", grid, [note], ["rank.png"])


def _rope(found: Summary) -> Section:
    tops = list(next(iter(found["kinds"].values()))["in_top"])
    grid = [
        [
            "",
            "weights",
            "heads",
            "most masked at the peak",
            *(f"in the top {j}, % (chance)" for j in tops),
            "peak left, %",
        ]
    ]
    for name, kind in found["kinds"].items():
        alike = sum(a == b for a, b in zip(kind["dominant"], kind["most_masked"], strict=True))
        shares = (f"{percent(kind['in_top'][j])} ({percent(kind['chance'][j])})" for j in tops)
        counts = f"{kind['masked']:,}", str(len(kind["dominant"])), str(alike)
        grid.append([name.upper(), *counts, *shares, percent(kind["peak_left"])])
    note = f"Where the masked weights lie among each head's pairs, ranked by their activations' norm. {_OURS}"
    return Section("RoPE's dominant frequencies", grid, [note], ["rope_q.png", "rope_k.png"])


def _sinks(found: Summary) -> Section:
    share, layer = max(zip(found["shifted"], found["layers"], strict=True))
    note = (
        "A sink shifts where the attention to the first token changes by more than 0.01. "
        f"Most shift in layer {layer}: {percent(share)}%. The paper has over 30% in layer 10. {_OURS}"
    )
    return Section("Attention sinks", notes=[note], plots=["sinks.png"])


def _angles(found: Summary) -> Section:
    stages = found["stages"]
    grid = [["", *(STAGES[stage] for stage in stages)]]
    grid += [[label, *(figure(stage[key]) for stage in stages.values())] for key, label in _GEOMETRY.items()]
    note = (
        f"Over the {found['queries']:,} queries whose sink shifted. In the paper, RoPE turns the query from the "
        "sink's key by 0.11°, and the perturbation by 2.77°."
    )
    return Section("Norms and angles", grid, [note], ["angles.png"])


def _rescue(found: Summary) -> Section:
    grid = [["proposals", "greedy", *(f"N = {n}" for n in found["n"])]]
    for name, state in found["states"].items():
        alone = percent(state["alone"]["accuracy"]) if "alone" in state else ""
        grid.append([name, alone, *(percent(best["accuracy"]) for best in state["best"])])
    note = (
        f"Best-of-N by the last step's score, on {found['questions']} simulated questions about beliefs. "
        "Uniform proposals show what the verifier does with no model."
    )
    return Section("Lesion and rescue, %", grid, [note], ["rescue.png"], brief=True)


def _compression(found: Summary) -> Section:
    def row(name: str, state: Summary) -> list[str]:
        return [name, *_scores(state), figure(state["perplexity"], ",.2f")]

    grid = [["", "sampled, %", "forced choice, %", "margin", "perplexity"], row("intact", found["intact"])]
    notes = [f"On {found['scenarios']} of the scenarios."]
    for name, method in found["methods"].items():
        grid += [row(name, method["whole"]), row("the same, sparing the mask", method["spared"])]
        masked, every = method["weights"]["masked"], method["weights"]["all"]
        notes.append(
            f"{name.capitalize()}, {percent(masked['zeroed'])}% of the masked weights are zero "
            f"({percent(every['zeroed'])}% of all), and their relative error is {percent(masked['error'])}% "
            f"({percent(every['error'])}%). Sparing them changes the margin by {mean_within(method['gain']['margin'])}."
        )
    return Section("Compression", grid, notes, ["compression.png"])


def findings(summary: Summary) -> list[str]:
    """What a run shows, in words, by rules that are the same whatever it shows."""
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


def _run_figures(run: Run) -> Row:
    return {key: run.outcome()[key] for key in ("kappa", "masked", "tom", "perplexity")}


def _runs_table(runs: Sequence[Run], figures: Sequence[Row], folder: Path) -> Section:
    grid = [["run", "κ", "weights", "ToM, %", "random", "perplexity"]]
    for each in figures:
        tom, perplexity = ([each[key][state] for state in ("intact", "perturbed")] for key in ("tom", "perplexity"))
        mask = f"{each['kappa']:g}", f"{each['masked']:,}"
        effects = " → ".join(map(percent, tom)), percent(each["tom"]["random"]), " → ".join(map(figure, perplexity))
        grid.append([each["model"], *mask, *effects])
    return Section("Runs, intact → perturbed", grid)


COMPARER = Comparer(_run_figures, _runs_table, keys=("runs",))
