"""vLLM in this process, as an engine."""

import os
from bisect import bisect_right
from collections.abc import Sequence
from itertools import accumulate
from pathlib import Path
from typing import Any

import torch
from transformers import AutoConfig

from doxa.agent.engines.batcher import Batcher
from doxa.agent.engines.protocol import Completion, Engine, Reply, Request
from doxa.agent.engines.replies import without_thinking
from doxa.agent.models.chat_template import encode_opening, refuse_too_long
from doxa.agent.models.devices import choose_device, choose_dtype
from doxa.agent.models.hub import model_folder, revision
from doxa.agent.models.pool import Holding, shared_pool
from doxa.agent.settings import ModelChoice
from doxa.simulator.result import Usage
from doxa.simulator.support.errors import DoxaError, InputError, quoted
from doxa.simulator.support.progress import Monitor, Progress

_LONGEST_CONTEXT = 16_384
"""vLLM will not start without cache room for one whole context, which for some models is tens of GB."""
_MOST_SAMPLES = 2_048
"""Per call of `generate`, which cannot be cancelled."""
_WORKING_ROOM = 2e9
_ENVIRONMENT = {
    "VLLM_NO_USAGE_STATS": "1",
    "VLLM_LOGGING_LEVEL": "ERROR",
    "VLLM_LOGGING_STREAM": "ext://sys.stderr",
    # A spawned engine would run a user's script a second time.
    "VLLM_ENABLE_V1_MULTIPROCESSING": "0",
}


def open_vllm(settings: ModelChoice, monitor: Monitor) -> "Vllm":
    if settings.device not in (("auto", "cuda", "cuda:0") if torch.cuda.is_available() else ("auto", "cpu")):
        raise InputError("vLLM takes the first visible GPUs. Choose them with CUDA_VISIBLE_DEVICES, not --device.")
    key = "vllm", settings.model, settings.dtype, settings.tensor_parallel
    return shared_pool().hold(key, settings.model, lambda: Vllm(settings, monitor), monitor)


def gpu_share(free: int, total: int, weights: int, gpus: int) -> float | None:
    """vLLM's share of a GPU: what is free, less a transformers copy if both fit. None if vLLM alone does not."""
    needed = weights / gpus + _WORKING_ROOM
    for spared in (1.25 * weights + _WORKING_ROOM, _WORKING_ROOM / 2):
        if free - spared >= needed:
            return round(min(0.9, (free - spared) / total), 3)
    return None


class Vllm(Engine):
    def __init__(self, settings: ModelChoice, monitor: Monitor) -> None:
        self.name = settings.model
        self.folder = model_folder(self.name, monitor)
        monitor.emit(Progress(f"Starting vLLM with {self.name}"))
        self.gpus = settings.tensor_parallel
        self.device = choose_device("cuda" if torch.cuda.is_available() else "cpu")
        self.dtype = str(choose_dtype(settings.dtype, self.device)).removeprefix("torch.")
        self.share = settings.gpu_memory or self._share()
        for name, value in _ENVIRONMENT.items():
            os.environ.setdefault(name, value)
        try:
            self.llm = self._start(settings.seed)
        except torch.OutOfMemoryError:
            raise
        except Exception as error:
            # vLLM's failures to start share no base.
            cause = quoted(f"{type(error).__name__}: {error}", 400)
            raise DoxaError(f"vLLM cannot start with {self.name}: {cause}. Try --backend transformers.") from error
        self.tokenizer = self.llm.get_tokenizer()
        self._batched: Batcher[tuple[list[int], Request], Reply] = Batcher(self._generate)

    @property
    def holding(self) -> Holding:
        total = torch.cuda.get_device_properties(0).total_memory if self.device.type == "cuda" else None
        size = int(self.share * total * self.gpus) if total and self.share else None
        return Holding(self.name, "generator", "vLLM", self.device.type, size)

    def record(self) -> dict[str, Any]:
        from vllm import __version__

        facts = {"name": self.name, "revision": revision(self.folder), "dtype": self.dtype}
        return facts | {"device": self.device.type, "backend": f"vLLM {__version__}"}

    def write(self, requests: Sequence[Request], monitor: Monitor) -> list[Reply]:
        prompts = [
            encode_opening(self.tokenizer, request.turns, request.beginning, request.system) for request in requests
        ]
        longest = max(len(prompt) + request.max_tokens for prompt, request in zip(prompts, requests, strict=True))
        refuse_too_long(self.name, self.context, longest)
        return self._batched(list(zip(prompts, requests, strict=True)), monitor)

    def _share(self) -> float | None:
        if self.device.type != "cuda":
            return None
        # A language-model PBM on the same GPU is loaded first, so what is free already allows for it.
        free, total = torch.cuda.mem_get_info()
        if share := gpu_share(free, total, _weight_bytes(self.folder), self.gpus):
            return share
        raise shared_pool().no_room(self.name)

    def _start(self, seed: int) -> Any:
        from vllm import LLM

        config = AutoConfig.from_pretrained(self.folder, trust_remote_code=False).get_text_config()
        self.context = min(getattr(config, "max_position_embeddings", None) or _LONGEST_CONTEXT, _LONGEST_CONTEXT)
        return LLM(
            str(self.folder),
            dtype=self.dtype,
            seed=seed,
            max_model_len=self.context,
            tensor_parallel_size=self.gpus,
            enable_prefix_caching=True,
            load_format="safetensors",
            use_tqdm_on_load=False,
            # Sampling values that the model's authors chose would otherwise be the defaults.
            generation_config="vllm",
            # Compiling takes minutes on a processor, and needs a C++ compiler.
            enforce_eager=self.device.type != "cuda",
            **({"gpu_memory_utilization": self.share} if self.share else {}),
        )

    def _generate(self, tasks: list[tuple[list[int], Request]], monitor: Monitor) -> list[Reply]:
        replies: list[Reply] = []
        while len(replies) < len(tasks):
            monitor.check()
            due = tasks[len(replies) :]
            batch = due[: max(1, bisect_right(list(accumulate(request.n for _, request in due)), _MOST_SAMPLES))]
            prompts = [{"prompt_token_ids": prompt} for prompt, _ in batch]
            outputs = self.llm.generate(prompts, [self._sampling(request) for _, request in batch], use_tqdm=False)
            # What an interrupted call left in the engine is finished now, and comes first.
            replies += map(_reply, outputs[-len(batch) :])
        return replies

    def _sampling(self, request: Request) -> Any:
        from vllm.sampling_params import SamplingParams, StructuredOutputsParams

        return SamplingParams(
            n=request.n,
            temperature=request.temperature,
            max_tokens=request.max_tokens,
            stop=list(request.stop),
            structured_outputs=StructuredOutputsParams(choice=list(request.choices)) if request.choices else None,
            # The processor build dies of a request with its own seed. It draws from the engine's stream instead.
            seed=request.seed if self.device.type == "cuda" else None,
        )


def _reply(output: Any) -> Reply:
    completions = [Completion(without_thinking(each.text), each.finish_reason == "length") for each in output.outputs]
    generated = sum(len(each.token_ids) for each in output.outputs)
    return Reply(completions, Usage(len(output.prompt_token_ids), output.num_cached_tokens or 0, generated))


def _weight_bytes(folder: Path) -> int:
    return sum(file.stat().st_size for file in folder.glob("*.safetensors"))
