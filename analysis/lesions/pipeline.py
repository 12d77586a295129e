"""The whole analysis of one model: Fisher diagonals, masks, the sweep, the lesion's stages, and the report."""

from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

from doxa.agent.models.mask_card import MASK, MaskCard
from doxa.agent.models.masks import save_mask
from doxa.agent.models.pool import shared_pool
from doxa.analysis.lesions.drawing import draw_all
from doxa.analysis.lesions.estimating import forecast, memory_budget
from doxa.analysis.lesions.findings import findings
from doxa.analysis.lesions.fisher import layers_of, rankings, selected
from doxa.analysis.lesions.lesion import Lesion
from doxa.analysis.lesions.masking import Perturber, default_grid, mask_at
from doxa.analysis.lesions.material import tokenized
from doxa.analysis.lesions.matrices import Mask, Matrix, count, find_matrices
from doxa.analysis.lesions.measuring import Measurer
from doxa.analysis.lesions.sections import sections
from doxa.analysis.lesions.settings import OPTIONAL_STAGES, SparsitySettings
from doxa.analysis.lesions.sweeping import chosen_kappa, sweep
from doxa.analysis.lesions.texts import Texts
from doxa.analysis.reports.page import write_sections
from doxa.analysis.runs import ActiveRun, open_run
from doxa.simulator.support.errors import InputError
from doxa.simulator.support.progress import Monitor, Notice, Progress


def analyse(settings: SparsitySettings, texts: Texts, out: Path | None, monitor: Monitor) -> dict[str, Any]:
    lm = shared_pool().get(settings.model, "generator", monitor, settings.device, settings.dtype)
    matrices = find_matrices(lm)
    grid, layers = _grid(settings, matrices), layers_of(matrices)
    material, budget = tokenized(texts, lm, settings), memory_budget(settings, lm, layers)
    monitor.emit(Notice(forecast(lm, layers, material, grid, budget, settings, monitor)))
    with open_run(out, "sparsity", settings, {"generator": lm.record(), "data": {"sha256": texts.sha256}}) as run:
        if run.finished:
            return run.outcome()
        tom, general = (
            rankings(lm, matrices, samples, max(grid), budget, run.folder / "fisher" / name, monitor)
            for name, samples in (("ToM", material.tom), ("general", material.general))
        )
        masks = {kappa: mask_at(kappa, tom, general) for kappa in grid}
        perturber, measurer = Perturber(lm, settings.strength, monitor), Measurer(run, settings.seed, monitor)
        points = sweep(masks, perturber, material, measurer)
        kappa = chosen_kappa(points)
        _save(masks, kappa, perturber, run.folder)
        summary: dict[str, Any] = {"kappa": kappa, "masked": count(masks[kappa])}
        summary["weights"] = sum(matrix.size for matrix in matrices)
        summary |= _stages(Lesion(settings, matrices, masks[kappa], perturber, material, measurer))
        return run.finish(_reported(summary | {"sweep": points}, settings, run, monitor))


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


def _stages(lesion: Lesion) -> dict[str, Any]:
    found, skipped = lesion.effects(), dict[str, str]()
    for stage in OPTIONAL_STAGES:
        if stage in lesion.settings.skip or not lesion.mask:
            skipped[stage] = "Left out by --skip." if lesion.mask else "The mask is empty."
            continue
        try:
            found |= getattr(lesion, stage)()
        except InputError as error:
            # Such as a context that is too short for this stage alone.
            skipped[stage] = str(error)
    return found | {"skipped": skipped | found.get("skipped", {})}


def _reported(summary: dict[str, Any], settings: SparsitySettings, run: ActiveRun, monitor: Monitor) -> dict[str, Any]:
    monitor.emit(Progress("Writing the report"))
    headline = f"{summary['tom']['intact']:.1%} → {summary['tom']['perturbed']:.1%}"
    summary |= {"findings": findings(summary), "departures": settings.departures(), "headline": headline}
    draw_all(summary, run.folder)
    write_sections(run, f"Sparse ToM-sensitive parameters of {run.subject}", sections(summary))
    return summary
