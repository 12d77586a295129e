"""vLLM in this process, as an engine."""

from bisect import bisect_right
from collections.abc import Sequence
from dataclasses import replace
from functools import partial
from itertools import accumulate
from typing import Any, NamedTuple

import torch

from doxa.agent.engines.batcher import Batcher
from doxa.agent.engines.completions import completion_of, past_thoughts
from doxa.agent.engines.protocol import Engine, Reply, Request
from doxa.agent.engines.thinking import left_open
from doxa.agent.engines.vllm_startup import start_vllm
from doxa.agent.models.chat_template import encode_prompt, opening, refuse_too_long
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
    held = shared_pool().hold(key, settings.model, lambda: _Instance(settings, monitor), monitor)
    return Vllm(held, settings.thinking_tokens)


class _Task(NamedTuple):
    prompt: list[int]
    request: Request
    scores_prompt: bool = False


class _Instance:
    """One started vLLM, which engines with different settings share."""

    def __init__(self, settings: ModelChoice, monitor: Monitor) -> None:
        self.name, self.started = settings.model, start_vllm(settings, monitor)
        self.generate: Batcher[_Task, Any] = Batcher(self._generate)

    @property
    def holding(self) -> Holding:
        return Holding(self.name, "generator", "vLLM", self.started.device.type, self.started.size)

    def _generate(self, tasks: list[_Task], monitor: Monitor) -> list[Any]:
        outputs: list[Any] = []
        while len(outputs) < len(tasks):
            monitor.check()
            due = tasks[len(outputs) :]
            batch = due[: max(1, bisect_right(list(accumulate(task.request.n for task in due)), _MOST_SAMPLES))]
            prompts = [{"prompt_token_ids": task.prompt} for task in batch]
            # What an interrupted call left in the engine is finished now, and comes first.
            outputs += self.started.llm.generate(prompts, [*map(self._sampling, batch)], use_tqdm=False)[-len(batch) :]
        return outputs

    def _sampling(self, task: _Task) -> Any:
        from vllm.sampling_params import SamplingParams, StructuredOutputsParams

        request = task.request
        constraint = (
            {"choice": list(request.choices)} if request.choices else request.schema and {"json": request.schema}
        )
        return SamplingParams(
            n=request.n,
            temperature=request.temperature,
            max_tokens=request.max_tokens,
            stop=list(request.stop),
            structured_outputs=StructuredOutputsParams(**constraint) if constraint else None,
            # The processor build dies of a request with its own seed. It draws from the engine's stream instead.
            seed=request.seed if self.started.device.type == "cuda" else None,
            prompt_logprobs=0 if task.scores_prompt else None,
            # The marks of a thought may be special tokens.
            skip_special_tokens=False,
            spaces_between_special_tokens=False,
        )


class Vllm(Engine):
    def __init__(self, instance: _Instance, thinking_tokens: int) -> None:
        self._instance, self._started, self.thinking_tokens = instance, instance.started, thinking_tokens
        self.name, self.tokenizer = instance.name, instance.started.llm.get_tokenizer()

    @property
    def shows_likelihoods(self) -> bool:
        return True

    def record(self) -> dict[str, Any]:
        from vllm import __version__

        facts = {"name": self.name, "revision": revision(self._started.folder), "dtype": self._started.dtype}
        return facts | {"device": self._started.device.type, "backend": f"vLLM {__version__}"}

    def rendered(self, request: Request) -> str:
        return str(self.tokenizer.decode(self._prompt(request)))

    def write(self, requests: Sequence[Request], monitor: Monitor) -> list[Reply]:
        return past_thoughts(partial(self._write, monitor=monitor), requests, self.thinking_tokens)

    def likelihoods(self, request: Request, monitor: Monitor) -> tuple[list[float], Usage]:
        encode = partial(self.tokenizer.encode, add_special_tokens=False, verbose=False)
        prompt, before = self._prompt(request), len(encode(request.beginning))
        # Some tokenizers spell a text otherwise on its own.
        texts = [prompt + encode(request.beginning + choice)[before:] for choice in request.choices]
        refuse_too_long(self.name, self._started.context, max(map(len, texts)) + 1)
        outputs = self._instance.generate([_Task(text, Request((), 1), scores_prompt=True) for text in texts], monitor)
        sums = [
            sum(output.prompt_logprobs[at][text[at]].logprob for at in range(len(prompt), len(text)))
            for text, output in zip(texts, outputs, strict=True)
        ]
        return sums, sum(map(_usage, outputs), Usage())

    def _write(self, requests: Sequence[Request], monitor: Monitor) -> list[Reply]:
        outputs = self._instance.generate([*map(self._task, requests)], monitor)
        return [*map(self._reply, requests, outputs)]

    def _opening(self, request: Request) -> str:
        return opening(self.tokenizer, request.turns, request.system, bool(request.room(self.thinking_tokens)))

    def _prompt(self, request: Request) -> list[int]:
        return encode_prompt(self.tokenizer, self._opening(request) + request.beginning)

    def _task(self, request: Request) -> _Task:
        prompt, context = self._prompt(request), self._started.context
        refuse_too_long(self.name, context, len(prompt) + request.max_tokens)
        if room := request.room(self.thinking_tokens):
            # vLLM would stop or constrain it inside the thought.
            most = min(request.max_tokens + room, context - len(prompt))
            request = replace(request, max_tokens=most, stop=(), schema=None)
        return _Task(prompt, request)

    def _reply(self, request: Request, output: Any) -> Reply:
        begun = left_open(self._opening(request)) if request.room(self.thinking_tokens) else ""
        completions = []
        for each in output.outputs:
            stop = each.stop_reason if isinstance(each.stop_reason, str) else ""
            completions.append(completion_of(request, begun + each.text + stop, each.finish_reason != "stop"))
        return Reply(completions, _usage(output))


def _usage(output: Any) -> Usage:
    generated = sum(len(each.token_ids) for each in output.outputs)
    return Usage(len(output.prompt_token_ids), output.num_cached_tokens or 0, generated)
