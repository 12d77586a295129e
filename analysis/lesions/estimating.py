"""What a run will take, from its tokens and one timed pass."""

import math
import time
from collections.abc import Iterable, Sequence
from itertools import pairwise

import torch

from doxa.agent.models.pool import PooledModel
from doxa.agent.models.row_cache import common_length
from doxa.analysis.lesions.fisher import Layer, diagonal_bytes, groups_within
from doxa.analysis.lesions.language import block_loss
from doxa.analysis.lesions.material import WINDOW, Material
from doxa.analysis.lesions.probes import Probe
from doxa.analysis.lesions.settings import SparsitySettings
from doxa.simulator.support.progress import Monitor

_PROCESSOR_BUDGET, _LIBRARIES = 2e9, 0.9e9
# What other work costs, in tokens read.
_PER_GRADIENT, _PER_DECODED_STEP, _PER_QUESTION, _PER_RESCUE = 60, 25, 120, 1500


def memory_budget(settings: SparsitySettings, lm: PooledModel, layers: Sequence[Layer]) -> float:
    if settings.memory:
        return settings.memory * 1e9
    device = lm.model.device
    spare = torch.cuda.mem_get_info(device)[0] / 2 if device.type == "cuda" else _PROCESSOR_BUDGET
    return max(spare, *map(diagonal_bytes, layers))


def forecast(
    lm: PooledModel,
    layers: Sequence[Layer],
    material: Material,
    grid: Sequence[float],
    budget: float,
    settings: SparsitySettings,
    monitor: Monitor,
) -> str:
    groups = groups_within(layers, budget)
    diagonals = max(sum(map(diagonal_bytes, group)) for group in groups)
    logits = 8 * len(material.blocks[0].tokens) * lm.model.config.get_text_config().vocab_size
    memory = lm.model.get_memory_footprint() + max(diagonals + _activations(lm, layers, material), logits)
    memory += _LIBRARIES * (lm.model.device.type == "cpu")

    def timed() -> float:
        started = time.perf_counter()
        block_loss(lm, material.general[0], monitor)
        return time.perf_counter() - started

    minutes = _tokens(lm, material, len(groups), len(grid), settings) * min(timed(), timed()) / WINDOW / 60
    split = f" The layers are worked through in {len(groups)} groups, to fit --memory." * (len(groups) > 1)
    return (
        f"From its start, this run takes about {math.ceil(minutes):,} min, and {memory / 1e9:.1f} GB on "
        f"{lm.model.device}.{split}"
    )


def _activations(lm: PooledModel, layers: Sequence[Layer], material: Material) -> int:
    """Those that a backward pass keeps: about each matrix's input and output."""
    longest = max(len(sample.tokens) for sample in material.tom + material.general)
    return longest * lm.model.dtype.itemsize * sum(len(m.rows) + m.columns for layer in layers for m in layer)


def _tokens(lm: PooledModel, material: Material, groups: int, kappas: int, settings: SparsitySettings) -> float:
    def shared(scenarios: Iterable[Sequence[Probe]]) -> int:
        prompts = sorted(lm.encode(probe.prompt) for probes in scenarios for probe in probes)
        return sum(len(later) + 3 - common_length(earlier, later) for earlier, later in pairwise([[], *prompts]))

    fitted = material.tom + material.general
    fisher = sum(len(sample.tokens) for sample in fitted) * (1.5 + 1.5 * groups) + _PER_GRADIENT * len(fitted)
    choosing = shared(material.choosing.values()) + sum(len(block.tokens) for block in material.choosing_blocks)
    scored = shared(material.scored.values()) + sum(len(block.tokens) for block in material.blocks)
    copied = sum(length * len(passages) for length, passages in material.passages.items())
    optional = {
        "localization": 2 * (3 * copied + _PER_DECODED_STEP * max(material.passages)),
        "mmlu": 2 * _PER_QUESTION * sum(len(subject.questions) for subject in material.mmlu),
        "mechanism": 3 * WINDOW * len(material.watched),
        "rescue": _PER_RESCUE * settings.rescue_questions,
        "compression": 5 * settings.sizes.compressed_share * scored,
    }
    wanted = sum(tokens for stage, tokens in optional.items() if stage not in settings.skip)
    return fisher + (kappas + 1) * choosing + (2 + 2 * settings.seeds) * scored + wanted
