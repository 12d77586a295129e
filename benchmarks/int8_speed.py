"""Times a model in 8 bits against its products alone, against float32 and against llama.cpp. Run it when idle."""

import argparse
import json
import resource
import sys
from collections.abc import Callable
from concurrent.futures import ProcessPoolExecutor
from itertools import islice
from multiprocessing import get_context
from pathlib import Path
from statistics import median
from time import perf_counter
from typing import Any

import httpx
import torch
from search_speed import stories

from doxa.agent.engines.local import LocalEngine
from doxa.agent.generators.prompts import free_turns
from doxa.agent.models.int8 import Int8Linear
from doxa.agent.models.pool import PooledModel, shared_pool
from doxa.agent.reasoner import Reasoner
from doxa.agent.settings import LARGER_MODEL, Settings
from doxa.simulator import Monitor

PROMPT, WRITTEN, TRACES, STEPS = 256, 32, 16, 4

Speeds = tuple[float, float]
"""Tokens a second, of prefill and of decoding."""


def seconds(work: Callable[..., object], *arguments: object) -> float:
    start = perf_counter()
    work(*arguments)
    return perf_counter() - start


def prompts(lm: PooledModel, count: int) -> list[list[int]]:
    lines = Path(__file__).with_name("pages.jsonl").read_text("utf-8").splitlines()
    pages = map(lm.encode_text, dict.fromkeys(json.loads(line)["story"] for line in lines))
    return [tokens[:PROMPT] for tokens in pages if len(tokens) >= PROMPT][:count]


def products(lm: PooledModel, tokens: int) -> float:
    """The output layer is needed for the last token alone."""
    layers = [each for each in lm.model.modules() if isinstance(each, Int8Linear)]
    sizes = [1 if each is lm.model.get_output_embeddings() else tokens for each in layers]
    inputs = [torch.ones(size, each.in_features, dtype=torch.uint8) for size, each in zip(sizes, layers, strict=True)]
    return sum(seconds(each.product, values) for each, values in zip(layers, inputs, strict=True))


def speeds(lm: PooledModel, page: list[int], written: int) -> Speeds:
    engine = LocalEngine(lm)
    prefill = seconds(engine.logits, [page], Monitor())
    return PROMPT / prefill, written / seconds(engine.continuations, [page], [written], Monitor())


def speeds_beside_products(lm: PooledModel, page: list[int]) -> tuple[Speeds, Speeds]:
    """The products alone are timed right before the prefill and right after the decoding."""
    prefill, own = products(lm, PROMPT), speeds(lm, page, WRITTEN)
    return own, (PROMPT / prefill, WRITTEN / sum(products(lm, 1) for _ in range(WRITTEN)))


def served(server: str, **asked: object) -> Any:
    return httpx.post(f"{server}/completion", json=asked | {"ignore_eos": True}, timeout=900).raise_for_status().json()


def served_speeds(server: str, page: list[int]) -> Speeds:
    """By the server's own clock."""
    timings = served(server, prompt=page, n_predict=WRITTEN, cache_prompt=False)["timings"]
    return timings["prompt_per_second"], timings["predicted_per_second"]


def row(name: str, timed: list[Speeds], *more: str) -> None:
    prefill, decoding = map(median, zip(*timed, strict=True))
    print(f"| {' | '.join([name, f'{prefill:.0f}', f'{decoding:.1f}', *more, *[''] * (3 - len(more))])} |", flush=True)


@torch.no_grad()
def measure(model: str, dtype: str, count: int, server: str | None) -> None:
    """The ways take turns, since a shared machine's speed drifts."""
    loading = seconds(shared_pool().get, model, "generator", Monitor(), "auto", dtype)
    lm, own, bare, peer = shared_pool().get(model, "generator", Monitor(), "auto", dtype), [], [], []
    for page in (pages := prompts(lm, count)):
        if dtype == "int8":
            for timed, found in zip((own, bare), speeds_beside_products(lm, page), strict=True):
                timed.append(found)
        else:
            own.append(speeds(lm, page, WRITTEN // 8))
        peer += [served_speeds(server, page)] if server else []
    losses = [lm.model(batch, labels=batch).loss for batch in torch.tensor(pages).split(1)]
    perplexity, peak = torch.stack(losses).mean().exp(), resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 1e6
    row(dtype, own, f"{perplexity:.3f}", f"{loading:.0f}", f"{peak:.1f}")
    for name, timed in {"its products alone": bare, "llama.cpp": peer}.items():
        if timed:
            row(name, timed)
            row("Doxa, in % of that", [(100 * a / c, 100 * b / d) for (a, b), (c, d) in zip(own, timed, strict=True)])


def free_traces(model: str, count: int, server: str) -> None:
    """Both have met the examples. The server gets its quickest way: one request, and no headings for the steps."""
    settings = Settings(model=model, dtype="int8", generator="free", n=TRACES, verifier="none", search="vote")
    reasoner, lm = Reasoner(settings, Monitor()), shared_pool().get(model, "generator", Monitor(), "auto", "int8")
    first, *problems = (story.problem for story in islice(stories(STEPS), count + 1))
    reasoner.sample(first)
    served(server, prompt=lm.encode_opening(free_turns(first, None)), n_predict=1)
    own = peer = 0.0
    for problem in problems:
        start, result = perf_counter(), reasoner.sample(problem)
        between, prompt = perf_counter(), lm.encode_opening(free_turns(problem, None))
        served(server, prompt=prompt, n_cmpl=TRACES, n_predict=result.tokens.generated // TRACES)
        own, peer = own + between - start, peer + perf_counter() - between
        print(f"{own:.1f} s against {peer:.1f} s so far", file=sys.stderr)
    print(f"\n{TRACES} free traces take {own / count:.1f} s, and {peer / count:.1f} s on llama.cpp")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--model", default=LARGER_MODEL)
    parser.add_argument("--questions", type=int, default=10)
    parser.add_argument(
        "--server", help="a llama.cpp server with the same model and 16 slots, such as http://localhost:8080"
    )
    options = parser.parse_args()
    print(
        "| | prefill, tokens a second | decoding | perplexity | loading, s | peak GB |\n" + "|---" * 6 + "|", flush=True
    )
    for dtype, server in (("int8", options.server), ("float32", None)):
        # Each has a process of its own, so that the peak is its own.
        with ProcessPoolExecutor(1, get_context("spawn")) as process:
            process.submit(measure, options.model, dtype, options.questions, server).result()
    if options.server:
        free_traces(options.model, options.questions, options.server)


if __name__ == "__main__":
    main()
