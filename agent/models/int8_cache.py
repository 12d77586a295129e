"""A language model in 8 bits. Its weights are converted once and kept, so a later start holds no float copy."""

import hashlib
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path

import torch
from accelerate import init_empty_weights
from safetensors import SafetensorError
from safetensors.torch import load_file, save
from torch import nn
from transformers import AutoConfig, AutoModelForCausalLM, GenerationConfig, PreTrainedModel

from doxa.agent.models.hub import weight_files
from doxa.agent.models.int8 import Int8Embedding, Int8Linear, Quantiser, Rounded, rounded
from doxa.agent.models.int8_layer import fuse, suits_fusing
from doxa.agent.models.int8_speed import gain
from doxa.simulator.support.errors import InputError
from doxa.simulator.support.files import doxa_cache, write_atomically
from doxa.simulator.support.progress import Monitor, Notice

_FORMAT = 1
_REST = "rest"
"""The file of the weights that stay in floating point. It is written last, as the sign of a whole copy."""
_WORTH_IT = 1.2


def load_int8(name: str, folder: Path, load_floats: Callable[[], PreTrainedModel], monitor: Monitor) -> PreTrainedModel:
    if (times := gain()) < _WORTH_IT:
        monitor.emit(Notice(f"8-bit products run {times:.1f} times as fast as float32 here. They still save memory."))
    kept = cache_folder(folder)
    with suppress(OSError, SafetensorError):
        return _assembled(folder, kept, monitor)
    _convert(name, load_floats(), kept, monitor)
    return _assembled(folder, kept, monitor)


def cache_folder(folder: Path) -> Path:
    """Weights that have been changed get another."""
    files = [(str(path.resolve()), path.stat().st_size, path.stat().st_mtime_ns) for path in weight_files(folder)]
    return doxa_cache() / "int8" / hashlib.sha256(repr((_FORMAT, files)).encode()).hexdigest()[:16]


def weight_count(model: PreTrainedModel) -> int:
    """Of those in 8 bits. An embedding that is tied to the output layer counts once."""
    layers = (each for each in model.modules() if isinstance(each, Int8Linear | Int8Embedding))
    tied = model.get_input_embeddings() if getattr(model.config, "tie_word_embeddings", False) else None
    return sum(each.size for each in layers if each is not tied)


def _matrices(model: nn.Module) -> dict[str, nn.Module]:
    """A subclass may do more than multiply or look up, as Gemma's embedding does, so it stays as it is."""
    return {path: module for path, module in model.named_modules() if type(module) in (nn.Linear, nn.Embedding)}


def _convert(name: str, model: PreTrainedModel, kept: Path, monitor: Monitor) -> None:
    """Each matrix has a file of its own, so that only one is ever held twice."""
    matrices = _matrices(model)
    if not any(
        isinstance(module, nn.Linear) for module in matrices.values() if module is not model.get_output_embeddings()
    ):
        raise InputError(f"{name} has no layers of a kind that Doxa can run in 8 bits. Use --dtype float32.")
    kept.mkdir(parents=True, exist_ok=True)
    state = model.state_dict()
    for path in monitor.track(f"Converting {name} to 8 bits", list(matrices)):
        write_atomically(_file(kept, path), save(rounded(state.pop(f"{path}.weight"))._asdict()))
    rest = {key: value.float() if value.is_floating_point() else value for key, value in state.items()}
    write_atomically(_file(kept, _REST), save({key: value.contiguous().clone() for key, value in rest.items()}))


def _assembled(folder: Path, kept: Path, monitor: Monitor) -> PreTrainedModel:
    rest, quantiser = load_file(_file(kept, _REST)), Quantiser()
    with init_empty_weights(include_buffers=False):
        model: PreTrainedModel = AutoModelForCausalLM.from_config(
            AutoConfig.from_pretrained(folder), dtype=torch.float32
        )
    model.load_state_dict(rest, strict=False, assign=True)
    paths = {module: path for path, module in _matrices(model).items()}

    def weights_of(module: nn.Module) -> Rounded:
        tensors = load_file(_file(kept, paths[module]))
        return Rounded(tensors["values"], tensors["scales"].clone())

    if suits_fusing(model.config):
        fuse(model.get_decoder(), weights_of, quantiser, monitor)
    for path, module in monitor.track("Loading the 8-bit weights", list(_matrices(model).items())):
        weights = weights_of(module)
        layer = Int8Linear(weights, module.bias, quantiser) if isinstance(module, nn.Linear) else Int8Embedding(weights)
        model.set_submodule(path, layer)
    with suppress(OSError):
        model.generation_config = GenerationConfig.from_pretrained(folder)
    return model.requires_grad_(False)


def _file(kept: Path, path: str) -> Path:
    return kept / f"{path}.safetensors"
