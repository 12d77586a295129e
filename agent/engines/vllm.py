"""vLLM in this process, as an engine."""

from bisect import bisect_right
from collections.abc import Sequence
from itertools import accumulate
from typing import Any

import torch

from doxa.agent.engines.batcher import Batcher
from doxa.agent.engines.protocol import Completion, Engine, Reply, Request
from doxa.agent.engines.replies import without_thinking
from doxa.agent.engines.vllm_startup import start_vllm
from doxa.agent.models.chat_template import encode_opening, refuse_too_long
from doxa.agent.models.hub import revision
from doxa.agent.models.pool import Holding, shared_pool
from doxa.agent.settings import ModelChoice
from doxa.simulator.result import Usage
from doxa.simulator.support.errors import InputError
from doxa.simulator.support.progress import Monitor

_MOST_SAMPLES = 2_048
"""Per call of `generate`, which cannot be cancelled."""


def open_vllm(settings: ModelChoice, monitor: Monitor) -> "Vllm":
    if settings.device not in (("auto", "cuda", "cuda:0") if torch.cuda.is_available() else ("auto", "cpu")):
        raise InputError("vLLM takes the first visible GPUs. Choose them with CUDA_VISIBLE_DEVICES, not --device.")
    key = "vllm", settings.model, settings.dtype, settings.tensor_parallel
    return shared_pool().hold(key, settings.model, lambda: Vllm(settings, monitor), monitor)


class Vllm(Engine):
    def __init__(self, settings: ModelChoice, monitor: Monitor) -> None:
        self.name = settings.model
        started = start_vllm(settings, monitor)
        self.llm, self.folder, self.context = started.llm, started.folder, started.context
        self.device, self.dtype, self.size = started.device, started.dtype, started.size
        self.tokenizer = self.llm.get_tokenizer()
        self._batched: Batcher[tuple[list[int], Request], Reply] = Batcher(self._generate)

    @property
    def holding(self) -> Holding:
        return Holding(self.name, "generator", "vLLM", self.device.type, self.size)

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
