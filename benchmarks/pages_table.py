"""Answers the questions on the pages from the stored readings, for docs/results.md.

Those stand in for a strong model's replies, so this tests the schema of `--reader model` and the belief engine.
"""

import json
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any, get_args

from doxa.agent.engines.protocol import Completion, Engine, Reply, Request
from doxa.agent.readers.prompts import SCENE
from doxa.agent.reasoner import Reasoner
from doxa.agent.settings import Settings
from doxa.analysis.data.items import Half, Item
from doxa.analysis.data.questions import read_questions
from doxa.analysis.report.sections import percent_within
from doxa.analysis.statistics import clustered_score
from doxa.simulator import Monitor, Usage

PAGES = Path(__file__).with_name("pages.jsonl")
READINGS = PAGES.with_name("page_readings.json")


@dataclass
class Replay(Engine):
    scene: Any
    question: Any

    def write(self, requests: Sequence[Request], monitor: Monitor) -> list[Reply]:
        forms = (self.scene if request.system == SCENE else self.question for request in requests)
        return [Reply([Completion(json.dumps(form))], Usage()) for form in forms]

    def record(self) -> dict[str, Any]:
        return {"name": READINGS.name}


def questions(half: Half) -> list[Item]:
    """Not shuffled, since the stored queries number the options."""
    return [item for item in read_questions(PAGES, Monitor())[0] if item.half == half]


def stored_answers(items: Sequence[Item]) -> list[str]:
    stored, settings = json.loads(READINGS.read_text("utf-8")), Settings(reader="model", generator="uniform")
    engines = (Replay(stored["pages"][item.id.rpartition("-")[0]], stored["questions"][item.id]) for item in items)
    reasoners = (Reasoner(settings, Monitor(), engine=engine) for engine in engines)
    return [reasoner.sample(item.problem()).answer for reasoner, item in zip(reasoners, items, strict=True)]


def main() -> None:
    print("| half | n | right |\n|---|---|---|")
    for half in get_args(Half):
        items = questions(half)
        graded = zip(items, stored_answers(items), strict=True)
        stored = clustered_score(Counter((item.story_id, item.is_right(answer)) for item, answer in graded))
        print(f"| {half} | {len(items)} | {percent_within(stored)} |", flush=True)


if __name__ == "__main__":
    main()
