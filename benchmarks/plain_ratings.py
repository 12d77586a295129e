"""Ratings as a short script would get them, one prompt at a time. Run it to time Doxa's against them."""

import argparse
import re
import time
from functools import cache, partial

import torch

from doxa.agent.engines.local import LocalEngine
from doxa.agent.models.pool import shared_pool
from doxa.agent.settings import DEFAULT_MODEL, Serving
from doxa.analysis.rsa.files import published_study
from doxa.analysis.rsa.ratings import CUE, ExpectedRatings, request, written_ratings
from doxa.analysis.rsa.study import Instructions
from doxa.simulator import Monitor


@cache
def decimals(lm):
    return {
        token: float(f"0.{text}") for text, token in lm.tokenizer.get_vocab().items() if re.fullmatch("[0-9]+", text)
    }


@torch.no_grad()
def expected(lm, request):
    """One pass over the prompt and "0."."""
    tokens, one = (lm.encode_opening(request.turns, f"{CUE} {ending}", request.system) for ending in ("0.", "1"))
    first, second, third = lm.model(torch.tensor([tokens]), logits_to_keep=4).logits[0, -3:].softmax(-1)
    below_one = second[tokens[-1]] * sum(third[token] * value for token, value in decimals(lm).items())
    return float((first[one[-1]] + first[tokens[-2]] * below_one) / (first[one[-1]] + first[tokens[-2]]))


def written(lm, request):
    prompt = torch.tensor([lm.encode_opening(request.turns, system=request.system)])
    reply = lm.model.generate(
        prompt, attention_mask=torch.ones_like(prompt), do_sample=False, max_new_tokens=request.max_tokens
    )
    return lm.tokenizer.decode(reply[0, prompt.shape[1] :], skip_special_tokens=True)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--prompts", type=int, default=84, help="One item has 84")
    size, monitor = parser.parse_args().prompts, Monitor()
    lm, study = shared_pool().get(DEFAULT_MODEL, "generator", monitor), published_study(monitor)
    cells = sorted((cell for cell in study.prompts if cell.verb != "prior"), key=study.prompts.get)[:size]
    requests = [request(cell, study, Instructions()) for cell in cells]
    for plain, key in ((expected, "rating"), (written, "reply")):
        engine = LocalEngine(lm)
        batch = engine.batch_size(Serving())
        rate = ExpectedRatings(engine, monitor) if plain is expected else partial(written_ratings, engine, monitor)
        started = time.perf_counter()
        own = [row[key] for at in range(0, size, batch) for row in rate(requests[at : at + batch])]
        between = time.perf_counter()
        theirs = [plain(lm, each) for each in requests]
        fast, slow = between - started, time.perf_counter() - between
        gaps = [abs(a - b) if key == "rating" else a != b for a, b in zip(own, theirs, strict=True)]
        print(f"{plain.__name__}: {fast:.1f} s against {slow:.1f} s, {slow / fast:.1f} times as fast")
        print(f"  largest difference: {max(gaps):g}")


if __name__ == "__main__":
    main()
