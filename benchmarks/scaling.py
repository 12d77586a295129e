"""How time and memory grow with N and with the story. Each row runs in its own process, on Linux or macOS."""

import argparse
import resource
import sys
import time
from concurrent.futures import ProcessPoolExecutor
from dataclasses import replace
from multiprocessing import get_context
from typing import Any

from search_speed import stories

from doxa.agent.reasoner import Reasoner
from doxa.agent.settings import Settings
from doxa.simulator import Monitor


def measure(options: dict[str, Any], steps: int, times: int) -> str:
    """A longer story is the same one told `times` over, so that only its length changes."""
    problem = next(stories(steps)).problem
    Reasoner(Settings(**options | {"n": 1}), Monitor()).sample(replace(problem, steps=problem.steps[:1]))
    reasoner, started = Reasoner(Settings(**options), Monitor()), time.perf_counter()
    result = reasoner.sample(replace(problem, steps=problem.steps * times))
    seconds = time.perf_counter() - started
    peak = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss * (1 if sys.platform == "darwin" else 1024)
    tokens = f"{result.tokens.generated:,} | {result.tokens.scored:,}"
    return f"| {options['search']} | {options['n']} | {steps * times} | {seconds:.1f} | {peak / 1e9:.1f} | {tokens} |"


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("rows", nargs="+", metavar="SEARCH:N[:TIMES]", help="such as bon:1024 or beam:32:10")
    parser.add_argument("--generator", default="guided")
    parser.add_argument("--verifier", default="pbm")
    parser.add_argument("--steps", type=int, default=6)
    arguments = parser.parse_args()
    print("| search | N | steps | seconds | peak GB | generated | scored |\n|---|---|---|---|---|---|---|")
    for row in arguments.rows:
        search, n, *times = row.split(":")
        options = {"generator": arguments.generator, "verifier": arguments.verifier, "search": search, "n": int(n)}
        with ProcessPoolExecutor(1, get_context("spawn")) as process:
            print(process.submit(measure, options, arguments.steps, int(*times or [1])).result(), flush=True)


if __name__ == "__main__":
    main()
