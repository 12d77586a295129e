"""Reads a transformers model from its folder."""

from pathlib import Path
from typing import Any, Literal

import torch
import transformers
from safetensors import SafetensorError
from transformers import AutoModel, AutoModelForCausalLM, AutoTokenizer, PreTrainedModel, PreTrainedTokenizerBase

from doxa.simulator.errors import InputError
from doxa.simulator.progress import Monitor, Progress

Role = Literal["generator", "encoder"]


def load_model(
    name: str, folder: Path, role: Role, dtype: torch.dtype, monitor: Monitor
) -> tuple[PreTrainedModel, PreTrainedTokenizerBase]:
    """A copy that nobody else has. Those that are shared come from the pool."""
    monitor.emit(Progress(f"Loading {name}"))
    transformers.logging.disable_progress_bar()
    transformers.logging.set_verbosity_error()
    loader: Any = AutoModelForCausalLM if role == "generator" else AutoModel
    try:
        model, report = loader.from_pretrained(
            folder, dtype=dtype, use_safetensors=True, trust_remote_code=False, output_loading_info=True
        )
        tokenizer = AutoTokenizer.from_pretrained(folder, trust_remote_code=False)
    except (OSError, ValueError, SafetensorError) as error:
        cause = str(error).splitlines()[0][:200].rstrip(".")
        raise InputError(f"Cannot load {name}: {cause}. Give a transformers model with safetensors weights.") from None
    if role == "generator" and report["missing_keys"]:
        raise InputError(f"{name} is no causal language model: it lacks some of the weights. Choose another model.")
    return model, tokenizer
