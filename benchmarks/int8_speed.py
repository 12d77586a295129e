"""Times a model in 8 bits against its products alone, against float32 and against llama.cpp. Run it when idle."""

import argparse
import json
import resource
from collections.abc import Callable
from itertools import islice
from pathlib import Path
from statistics import median
from time import perf_counter

import httpx
import torch
from search_speed import stories

from doxa.agent.engines.local import LocalEngine
from doxa.agent.models.int8 import Int8Linear
from doxa.agent.models.pool import PooledModel, shared_pool
from doxa.agent.reasoner import Reasoner
from doxa.agent.settings import LARGER_MODEL, Settings
from doxa.simulator import Monitor

PROMPT, WRITTEN, TRACES, STEPS = 256, 32, 16, 4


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


def speeds(lm: PooledModel, page: list[int], written: int) -> tuple[float, float]:
    """Tokens a second, of prefill and then of decoding."""
    engine = LocalEngine(lm)
    prefill = seconds(engine.logits, [page], Monitor())
    return PROMPT / prefill, written / seconds(engine.continuations, [page], [written], Monitor())


def bare_speeds(lm: PooledModel) -> tuple[float, float]:
    return PROMPT / products(lm, PROMPT), 1 / median(products(lm, 1) for _ in range(9))


def served_speeds(server: str, page: list[int]) -> tuple[float, float]:
    """By the server's own clock."""
    asked = {"prompt": page, "n_predict": WRITTEN, "ignore_eos": True, "cache_prompt": False}
    timings = httpx.post(f"{server}/completion", json=asked, timeout=600).raise_for_status().json()["timings"]
    return timings["prompt_per_second"], timings["predicted_per_second"]


def row(name: str, timed: list[tuple[float, float]], *more: str) -> None:
    prefill, decoding = map(median, zip(*timed, strict=True))
    print(f"| {' | '.join([name, f'{prefill:.0f}', f'{decoding:.1f}', *more, *[''] * (3 - len(more))])} |", flush=True)


@torch.no_grad()
def measure(model: str, dtype: str, count: int, server: str | None) -> None:
    """The ways take turns, since a shared machine's speed drifts."""
    loading = seconds(shared_pool().get, model, "generator", Monitor(), "auto", dtype)
    lm, own, bare, served = shared_pool().get(model, "generator", Monitor(), "auto", dtype), [], [], []
    for page in (pages := prompts(lm, count)):
        own.append(speeds(lm, page, WRITTEN if dtype == "int8" else WRITTEN // 8))
        bare += [bare_speeds(lm)] if dtype == "int8" else []
        served += [served_speeds(server, page)] if server else []
    losses = [lm.model(batch, labels=batch).loss for batch in torch.tensor(pages).split(1)]
    perplexity, peak = torch.stack(losses).mean().exp(), resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 1e6
    row(dtype, own, f"{perplexity:.3f}", f"{loading:.0f}", f"{peak:.1f}")
    for name, timed in {"its products alone": bare, "llama.cpp": served}.items():
        if timed:
            row(name, timed)
            row("Doxa, in % of that", [(100 * a / c, 100 * b / d) for (a, b), (c, d) in zip(own, timed, strict=True)])


def free_traces(model: str, count: int, server: str) -> None:
    shared = {"model": model, "generator": "free", "n": TRACES, "verifier": "none", "search": "vote"}
    ways = {"Doxa": Settings(**shared, dtype="int8"), "llama.cpp": Settings(**shared, server=server)}
    reasoners = {name: Reasoner(settings, Monitor()) for name, settings in ways.items()}
    spent = dict.fromkeys(ways, 0.0)
    for story in islice(stories(STEPS), count):
        for name, reasoner in reasoners.items():
            spent[name] += seconds(reasoner.sample, story.problem) / count
    print(f"\n{TRACES} free traces take", " and ".join(f"{each:.1f} s on {name}" for name, each in spent.items()))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--model", default=LARGER_MODEL)
    parser.add_argument("--questions", type=int, default=10)
    parser.add_argument("--server", help="a llama.cpp server with the same model, such as http://localhost:8080")
    options = parser.parse_args()
    print("| | prefill, tokens a second | decoding | perplexity | loading, s | peak GB |\n" + "|---" * 6 + "|")
    measure(options.model, "int8", options.questions, options.server)
    if options.server:
        free_traces(options.model, options.questions, options.server)
    else:
        measure(options.model, "float32", options.questions, None)


if __name__ == "__main__":
    main()
