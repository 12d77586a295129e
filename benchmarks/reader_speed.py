"""Times the learned reader on a page and on a long text, alone and under the default search. Run it when idle."""

import json
import resource
from collections.abc import Callable
from pathlib import Path
from time import perf_counter

from doxa.agent import ask
from doxa.agent.models.pbm import PooledPBM
from doxa.simulator import Monitor, Problem
from doxa.verifier.checkpoint import SHIPPED

OPENING = "Philippa and Lorcan hid the harbour deeds in the {}. Then Philippa sailed for Lisbon.\n\n"
ENDING = "\n\nAlone at last, Lorcan moved the harbour deeds to the bread oven. Philippa came home a month later."
QUESTIONS = "Where will Philippa look for the harbour deeds?", "Where does Lorcan think the harbour deeds are?"


def text(words: int, place: str) -> str:
    """Pages of every kind, between the first and last scenes of one story."""
    rows = map(json.loads, Path(__file__).with_name("pages.jsonl").read_text("utf-8").splitlines())
    middle: list[str] = []
    for paragraph in "\n\n".join(dict.fromkeys(row["story"] for row in rows)).split("\n\n"):
        if len(" ".join([OPENING, *middle, ENDING]).split()) < words:
            middle.append(paragraph)
    return OPENING.format(place) + "\n\n".join(middle) + ENDING


def timed(work: Callable[..., str | None], *arguments: str) -> str:
    start = perf_counter()
    answer = work(*arguments)
    return f"{perf_counter() - start:.1f} s ({answer})"


def main() -> None:
    pbm = PooledPBM(SHIPPED, "cpu", Monitor())

    def read(story: str, question: str) -> str | None:
        return pbm.read(Problem.from_text(story, question)).answer.text

    def search(story: str, question: str) -> str:
        return ask(story, question).answer

    search(text(60, "attic"), QUESTIONS[0])
    print(
        "| words | reader, first question | further | default search, first | further | peak GB |\n" + "|---" * 6 + "|"
    )
    for words in (500, 10_000):
        # Each has its own text, since a text that has been read is kept.
        ways = (read, text(words, "piano stool")), (search, text(words, "sea chest"))
        cells = [timed(work, story, question) for work, story in ways for question in QUESTIONS]
        peak = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 1e6
        print(f"| {len(ways[0][1].split()):,} | {' | '.join(cells)} | {peak:.1f} |", flush=True)


if __name__ == "__main__":
    main()
