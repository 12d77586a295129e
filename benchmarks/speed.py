"""Measures the waits that docs/results.md reports. Run it on an idle Linux or macOS machine."""

import argparse
import resource
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable
from pathlib import Path
from statistics import median

from doxa.agent import ask
from doxa.agent.settings import DEFAULT_MODEL

STORY = (
    "Ida, Ulf and Noor entered the studio. Ida put the key in the drawer. Noor left the studio. "
    "Ulf moved the key to the blue vase. Ida left the studio. Ulf moved the key to the shelf. "
    "Noor came back. Ulf left the studio. Noor hid the key in the satchel. Ida came back. "
    "Where does Ulf think Ida thinks the key is?"
)
PROSE = (
    "Mia put the biscuits in the jar and went to school. While she was out, her brother ate two and hid the rest "
    "behind the flour. Where will Mia look?"
)


def seconds(work: Callable[[], object], repeats: int) -> float:
    def once() -> float:
        started = time.perf_counter()
        work()
        return time.perf_counter() - started

    return median(once() for _ in range(repeats))


def doxa(*arguments: str) -> None:
    subprocess.run([Path(sys.executable).with_name("doxa"), *arguments], check=True, capture_output=True)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--model", default=DEFAULT_MODEL)
    parser.add_argument("--answer-only", action="store_true", help="measure only the wait for an answer")
    arguments = parser.parse_args()
    if not arguments.answer_only:
        print(f"doxa --help: {seconds(lambda: doxa('--help'), 5):.2f} s")
        print(f"doxa solve: {seconds(lambda: doxa('solve', STORY), 5):.2f} s")
        with tempfile.TemporaryDirectory() as folder:
            print(
                f"doxa synth, 20,000 stories: {seconds(lambda: doxa('synth', '-n', '20000', '--out', folder), 1):.1f} s"
            )
    print(f"first answer, with loading: {seconds(lambda: ask(STORY, model=arguments.model), 1):.1f} s")
    print(f"answer to 10 sentences: {seconds(lambda: ask(STORY, model=arguments.model), 3):.1f} s")
    peak = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss * (1 if sys.platform == "darwin" else 1024)
    print(f"peak memory: {peak / 1e9:.1f} GB")
    print(f"answer to 2 sentences of prose: {seconds(lambda: ask(PROSE, model=arguments.model), 5):.1f} s")


if __name__ == "__main__":
    main()
