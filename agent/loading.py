"""Reads a transformers model from its folder."""

from collections.abc import Mapping
from pathlib import Path
from typing import Any, Literal

import torch
import transformers
from safetensors import SafetensorError
from transformers import (
    AutoModel,
    AutoModelForCausalLM,
    AutoModelForSequenceClassification,
    AutoTokenizer,
    PreTrainedModel,
    PreTrainedTokenizerBase,
)

from doxa.simulator.support.errors import InputError
from doxa.simulator.support.progress import Monitor, Progress

Role = Literal["generator", "encoder", "classifier"]
_LOADERS: dict[Role, Any] = {
    "generator": AutoModelForCausalLM,
    "encoder": AutoModel,
    "classifier": AutoModelForSequenceClassification,
}


def load_model(
    name: str, folder: Path, role: Role, dtype: torch.dtype, monitor: Monitor, new_head: Mapping[str, Any] = {}
) -> tuple[PreTrainedModel, PreTrainedTokenizerBase]:
    """A copy that nobody else has. Those that are shared come from the pool. `new_head` configures one to train."""
    monitor.emit(Progress(f"Loading {name}"))
    transformers.logging.disable_progress_bar()
    transformers.logging.set_verbosity_error()
    try:
        model, report = _LOADERS[role].from_pretrained(
            folder, dtype=dtype, use_safetensors=True, trust_remote_code=False, output_loading_info=True, **new_head
        )
        tokenizer = AutoTokenizer.from_pretrained(folder, trust_remote_code=False)
    except (OSError, ValueError, SafetensorError) as error:
        cause = str(error).splitlines()[0][:200].rstrip(".")
        raise InputError(f"Cannot load {name}: {cause}. Give a transformers model with safetensors weights.") from None
    if role != "encoder" and not new_head and report["missing_keys"]:
        kind = "causal language model" if role == "generator" else "trained classifier"
        raise InputError(f"{name} is no {kind}: it lacks some of the weights. Choose another model.")
    return model, tokenizer
