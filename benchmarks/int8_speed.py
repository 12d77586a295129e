"""Times a model in 8 bits against its products alone and against float32. Run it when idle."""

import argparse
import json
import resource
from collections.abc import Callable
from pathlib import Path
from statistics import median
from time import perf_counter

import torch

from doxa.agent.engines.local import LocalEngine
from doxa.agent.models.int8 import Int8Linear
from doxa.agent.models.pool import ModelPool, PooledModel
from doxa.agent.models.token_tree import TokenTree
from doxa.simulator import Monitor

PROMPT, WRITTEN = 256, 24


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


def decoding(lm: PooledModel, prompt: list[int]) -> float:
    """For one token, once the prompt has been read."""
    write = LocalEngine(lm).continuations
    write([prompt], [1], Monitor())
    return seconds(write, [prompt], [WRITTEN], Monitor()) / WRITTEN


@torch.no_grad()
def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--model", default="HuggingFaceTB/SmolLM3-3B")
    parser.add_argument("--pages", type=int, default=10)
    options = parser.parse_args()
    print("| | prefill, tokens a second | decoding | perplexity | loading, s | peak GB |\n" + "|---" * 6 + "|")
    for dtype in ("int8", "float32"):
        start = perf_counter()
        lm = ModelPool().get(options.model, "generator", Monitor(), "cpu", dtype)
        loading, pages = perf_counter() - start, prompts(lm, options.pages)
        prefill = median(seconds(TokenTree(lm.model).logits, [page]) for page in pages)
        step = median(decoding(lm, page) for page in pages[: None if dtype == "int8" else 2])
        losses = [lm.model(batch, labels=batch).loss for batch in torch.tensor(pages).split(1)]
        perplexity, peak = torch.stack(losses).mean().exp(), resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 1e6
        print(f"| {dtype} | {PROMPT / prefill:.0f} | {1 / step:.1f} | {perplexity:.3f} | {loading:.0f} | {peak:.1f} |")
        if dtype == "int8":
            many, one = (median(products(lm, tokens) for _ in range(5)) for tokens in (PROMPT, 1))
            print(f"| its products alone | {PROMPT / many:.0f} | {1 / one:.1f} | | | |", flush=True)
        del lm


if __name__ == "__main__":
    main()
