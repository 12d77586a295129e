"""The whole analysis of one model: Fisher diagonals, masks, the sweep, the lesion's stages, and the report."""

import math
import time
from collections.abc import Iterable, Mapping, Sequence
from itertools import pairwise
from pathlib import Path
from typing import Any

import torch

from doxa.agent.models.mask_card import MASK, MaskCard
from doxa.agent.models.masks import save_mask
from doxa.agent.models.pool import PooledModel, shared_pool
from doxa.agent.models.row_cache import common_length
from doxa.analysis.runs import open_run
from doxa.analysis.sparsity.fisher import Layer, diagonal_bytes, groups_within, layers_of, rankings, selected
from doxa.analysis.sparsity.inputs import WINDOW, Inputs, tokenized
from doxa.analysis.sparsity.masks import Perturber, default_grid, mask_at
from doxa.analysis.sparsity.matrices import Mask, Matrix, count, find_matrices
from doxa.analysis.sparsity.measures import Evaluator, ModelState, block_loss, perplexity, tom_scores
from doxa.analysis.sparsity.probes import Probe
from doxa.analysis.sparsity.report import findings, write_report
from doxa.analysis.sparsity.settings import TOLERATED_PERPLEXITY, SparsitySettings
from doxa.analysis.sparsity.stages import Lesion, run_stages
from doxa.analysis.sparsity.texts import Texts
from doxa.simulator.support.errors import InputError
from doxa.simulator.support.progress import Monitor, Notice, Progress

_PROCESSOR_BUDGET, _LIBRARIES = 2e9, 0.9e9
# What other work costs, in tokens read.
_PER_GRADIENT, _PER_DECODED_STEP, _PER_QUESTION, _PER_RESCUE = 60, 25, 120, 1500


def analyse(settings: SparsitySettings, texts: Texts, out: Path | None, monitor: Monitor) -> dict[str, Any]:
    lm = shared_pool().get(settings.model, "generator", monitor, settings.device, settings.dtype)
    lm.refuse_8_bits("Finding a mask")
    matrices = find_matrices(lm)
    grid, layers = _grid(settings, matrices), layers_of(matrices)
    inputs, budget = tokenized(texts, lm, settings), _memory_budget(settings, lm, layers)
    monitor.emit(Notice(_forecast(lm, layers, inputs, grid, budget, settings, monitor)))
    sources: dict[str, Any] = {"generator": lm.record(), "data": {"sha256": texts.sha256}}
    if lm.bos:
        # So scores with it are never resumed from scores without it.
        sources["use of a BOS token"] = {"tokens": lm.bos}
    with open_run(out, "sparsity", settings, sources) as run:
        if run.finished:
            return run.outcome()
        tom, general = (
            rankings(lm, matrices, samples, max(grid), budget, run.folder / "fisher" / name, monitor)
            for name, samples in (("ToM", inputs.tom), ("general", inputs.general))
        )
        masks = {kappa: mask_at(kappa, tom, general) for kappa in grid}
        perturber, evaluator = Perturber(lm, settings.strength, monitor), Evaluator(run, settings.seed, monitor)
        points = sweep(masks, perturber, inputs, evaluator)
        kappa = chosen_kappa(points)
        _save(masks, kappa, perturber, run.folder)
        summary: dict[str, Any] = {"kappa": kappa, "masked": count(masks[kappa])}
        summary["weights"] = sum(matrix.size for matrix in matrices)
        summary |= run_stages(Lesion(settings, matrices, masks[kappa], perturber, inputs, evaluator))
        monitor.emit(Progress("Writing the report"))
        headline = f"{summary['tom']['intact']:.1%} → {summary['tom']['perturbed']:.1%}"
        summary |= {"sweep": points, "findings": findings(summary)}
        summary |= {"departures": settings.departures(), "headline": headline}
        write_report(run, summary)
        return run.finish(summary)


def sweep(
    masks: Mapping[float, Mask], perturber: Perturber, inputs: Inputs, evaluator: Evaluator
) -> list[dict[str, Any]]:
    """On stories and text that are not reported. The first point is the intact model."""
    points = []
    for kappa, mask in {0.0: Mask(), **masks}.items():
        state = ModelState.of(f"κ = {kappa if mask else 0:g}", perturber.lm.patched(perturber.patch(mask)))
        scores = evaluator.scores("sweep", state, inputs.choosing, inputs.choosing_blocks)
        points.append(
            {"kappa": kappa, "masked": count(mask), "perplexity": perplexity(scores)} | tom_scores(scores.probes)
        )
    return points


def chosen_kappa(points: Sequence[Mapping[str, Any]]) -> float:
    """Of those that leave perplexity about as it was, the one with the lowest margin. Failing that, the smallest."""
    lesions = [point for point in points if point["masked"]] or points[-1:]
    mild = [point for point in lesions if point["perplexity"] <= TOLERATED_PERPLEXITY * points[0]["perplexity"]]
    return float(min(mild or lesions[:1], key=lambda point: point["margin"]["mean"])["kappa"])


def _grid(settings: SparsitySettings, matrices: Sequence[Matrix]) -> list[float]:
    grid, largest = settings.kappa or default_grid(matrices), max(matrix.size for matrix in matrices)
    if selected(max(grid), largest) < 2:
        raise InputError(f"κ = {max(grid):g} selects no weight of this model. Give a --kappa over {2 / largest:.1e}.")
    return grid


def _save(masks: Mapping[float, Mask], chosen: float, perturber: Perturber, folder: Path) -> None:
    lm, others = perturber.lm, folder / "masks"
    others.mkdir(exist_ok=True)
    for path, kappa in ({folder / MASK: chosen} | {others / f"{k:g}.safetensors": k for k in masks}).items():
        facts = {"kappa": kappa, "strength": perturber.strength, "masked": count(masks[kappa])}
        card = MaskCard.model_validate(facts | {"model": lm.name, "revision": lm.revision})
        save_mask(path, perturber.patch(masks[kappa]), lm, card, perturber.monitor)


def _memory_budget(settings: SparsitySettings, lm: PooledModel, layers: Sequence[Layer]) -> float:
    if settings.memory:
        return settings.memory * 1e9
    device = lm.model.device
    spare = torch.cuda.mem_get_info(device)[0] / 2 if device.type == "cuda" else _PROCESSOR_BUDGET
    return max(spare, *map(diagonal_bytes, layers))


def _forecast(
    lm: PooledModel,
    layers: Sequence[Layer],
    inputs: Inputs,
    grid: Sequence[float],
    budget: float,
    settings: SparsitySettings,
    monitor: Monitor,
) -> str:
    """What the run will take, from its tokens and one timed pass."""
    groups = groups_within(layers, budget)
    diagonals = max(sum(map(diagonal_bytes, group)) for group in groups)
    logits = 8 * len(inputs.blocks[0].tokens) * lm.model.config.get_text_config().vocab_size
    memory = lm.model.get_memory_footprint() + max(diagonals + _activations(lm, layers, inputs), logits)
    memory += _LIBRARIES * (lm.model.device.type == "cpu")

    def timed() -> float:
        started = time.perf_counter()
        block_loss(lm, inputs.general[0], monitor)
        return time.perf_counter() - started

    minutes = _tokens(lm, inputs, len(groups), len(grid), settings) * min(timed(), timed()) / WINDOW / 60
    split = f" The layers are worked through in {len(groups)} groups, to fit --memory." * (len(groups) > 1)
    return (
        f"From its start, this run takes about {math.ceil(minutes):,} min, and {memory / 1e9:.1f} GB on "
        f"{lm.model.device}.{split}"
    )


def _activations(lm: PooledModel, layers: Sequence[Layer], inputs: Inputs) -> int:
    """Those that a backward pass keeps: about each matrix's input and output."""
    longest = max(len(sample.tokens) for sample in inputs.tom + inputs.general)
    return longest * lm.model.dtype.itemsize * sum(len(m.rows) + m.columns for layer in layers for m in layer)


def _tokens(lm: PooledModel, inputs: Inputs, groups: int, kappas: int, settings: SparsitySettings) -> float:
    def shared(scenarios: Iterable[Sequence[Probe]]) -> int:
        prompts = sorted(lm.encode(probe.prompt) for probes in scenarios for probe in probes)
        return sum(len(later) + 3 - common_length(earlier, later) for earlier, later in pairwise([[], *prompts]))

    fitted = inputs.tom + inputs.general
    fisher = sum(len(sample.tokens) for sample in fitted) * (1.5 + 1.5 * groups) + _PER_GRADIENT * len(fitted)
    choosing = shared(inputs.choosing.values()) + sum(len(block.tokens) for block in inputs.choosing_blocks)
    scored = shared(inputs.scored.values()) + sum(len(block.tokens) for block in inputs.blocks)
    copied = sum(length * len(passages) for length, passages in inputs.passages.items())
    optional = {
        "localization": 2 * (3 * copied + _PER_DECODED_STEP * max(inputs.passages)),
        "mmlu": 2 * _PER_QUESTION * sum(len(subject.questions) for subject in inputs.mmlu),
        "mechanism": 3 * WINDOW * len(inputs.watched),
        "rescue": _PER_RESCUE * settings.rescue_questions,
        "compression": 5 * settings.sizes.compressed_share * scored,
    }
    wanted = sum(tokens for stage, tokens in optional.items() if stage not in settings.skip)
    return fisher + (kappas + 1) * choosing + (2 + 2 * settings.seeds) * scored + wanted
