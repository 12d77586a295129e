"""Times the κ sweep of `doxa sparsity` against the plain way, from the Fisher rankings of a finished run."""

import argparse
import math
import tempfile
import time
from pathlib import Path
from statistics import fmean

import plain_sparsity

from doxa.agent.models.pool import shared_pool
from doxa.analysis.runs import find_run, open_run
from doxa.analysis.sparsity.fisher import rankings
from doxa.analysis.sparsity.inputs import tokenized
from doxa.analysis.sparsity.masks import Perturber, mask_at
from doxa.analysis.sparsity.matrices import find_matrices
from doxa.analysis.sparsity.measures import Evaluator
from doxa.analysis.sparsity.pipeline import sweep
from doxa.analysis.sparsity.settings import SparsitySettings
from doxa.analysis.sparsity.texts import gather_texts
from doxa.simulator import Monitor


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("run")
    parser.add_argument("--plain-points", type=int, default=1, help="How many κ to time the plain way")
    arguments, monitor = parser.parse_args(), Monitor()
    run = find_run(arguments.run)
    settings = SparsitySettings.checked(run.manifest.settings)
    lm = shared_pool().get(settings.model, "generator", monitor, settings.device, settings.dtype)
    inputs, grid = tokenized(gather_texts(settings, monitor), lm, settings), run.outcome()["sweep"][1:]
    folders = (run.folder / "fisher" / text for text in ("ToM", "general"))
    ranked = [rankings(lm, find_matrices(lm), [], 0, math.inf, folder, monitor) for folder in folders]
    masks = {point["kappa"]: mask_at(point["kappa"], *ranked) for point in grid}

    with tempfile.TemporaryDirectory() as folder, open_run(Path(folder), "sparsity", settings, {}) as scratch:
        started = time.perf_counter()
        points = sweep(masks, Perturber(lm, 0, monitor), inputs, Evaluator(scratch, settings.seed, monitor))
        own = (time.perf_counter() - started) / len(points)
    probes = [probe for scenario in inputs.choosing.values() for probe in scenario]
    print(f"Doxa: {own:.1f} s for each κ, on {len(probes)} prompts and {len(inputs.choosing_blocks)} block")
    for point in points[1 : 1 + arguments.plain_points]:
        started = time.perf_counter()
        right, loss = plain_sparsity.sweep_point(lm, masks[point["kappa"]], probes, inputs.choosing_blocks)
        plain = time.perf_counter() - started
        cells = fmean(a and b for pair in zip(right[::2], right[1::2], strict=True) for a, b in zip(*pair, strict=True))
        print(f"plain, κ = {point['kappa']:g}: {plain:.1f} s, {plain / own:.1f} times as long")
        print(f"  cells right: {cells:.1%}, and Doxa {point['sampled']['accuracy']:.1%}")
        print(f"  perplexity: {math.exp(loss):.3f}, and Doxa {point['perplexity']:.3f}")


if __name__ == "__main__":
    main()
