"""Whether verified search over a lesioned model's own proposals makes up for the lesion."""

from collections import Counter
from collections.abc import Sequence
from functools import partial
from itertools import count, islice
from pathlib import Path
from typing import Any

import numpy as np

from doxa.agent.reasoner import Reasoner
from doxa.agent.settings import Settings
from doxa.analysis.items import Item
from doxa.analysis.lesions.settings import SparsitySettings
from doxa.analysis.runs import ActiveRun, Row
from doxa.analysis.scaling import curves, sizes
from doxa.analysis.scores import score
from doxa.analysis.sets.synthetic import synthetic_item
from doxa.simulator.result import Result
from doxa.simulator.support.progress import Monitor

_SELECTION = f"Best-of-N, {Settings(search='bon').aggregation}"


def rescue_items(settings: SparsitySettings) -> list[Item]:
    written = (synthetic_item(settings.seed, number) for number in count(1))
    kept = (item for item in written if item.order and len(item.story.splitlines()) <= settings.sizes.rescue_steps)
    return list(islice(kept, settings.rescue_questions))


def rescue(settings: SparsitySettings, mask: Path, run: ActiveRun, monitor: Monitor) -> dict[str, Any]:
    """Each smaller N is drawn from the pool of the largest."""
    shared = settings.model_dump(include={"model", "dtype", "device", "seed", "n"})
    searching = Settings.checked(shared | {"backend": "transformers", "verifier": "pbm", "search": "bon"})
    intact, lesioned = (
        Reasoner(each, monitor, monitor.notices_only()) for each in (searching, searching.with_mask(mask))
    )

    def measure(item: Item) -> Row:
        def curve(result: Result) -> list[float]:
            return curves(result.candidates, (), item.is_right)[_SELECTION]

        problem, row = item.problem(), dict[str, Any]()
        for state, reasoner in {"intact": intact, "perturbed": lesioned}.items():
            alone = reasoner.alone(problem)
            row[state] = {"alone": bool(alone and item.is_right(alone.answer)), "best": curve(reasoner.sample(problem))}
        return row | {"uniform": {"best": curve(intact.unaided(problem))}}

    items = monitor.track("Lesion and rescue", rescue_items(settings))
    rows = [run.once(f"rescue/{item.id}", partial(measure, item)) for item in items]
    states = {state: _summary([row[state] for row in rows]) for state in ("intact", "perturbed", "uniform")}
    return {"questions": len(rows), "n": sizes(settings.n), "states": states}


def _summary(rows: Sequence[Row]) -> dict[str, Any]:
    """A chance of being right varies no more than a grade does, so Wilson's interval is on the safe side."""
    right = np.sum([row["best"] for row in rows], axis=0).tolist()
    best = [score(Counter({True: each, False: max(0, len(rows) - each)})) | {"n": len(rows)} for each in right]
    return {"best": best} | ({"alone": score(Counter(row["alone"] for row in rows))} if "alone" in rows[0] else {})
