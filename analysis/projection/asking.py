"""Puts a study's prompts to the user's model, and stores a row for each."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import partial
from random import Random
from statistics import fmean
from typing import Any

from doxa.agent.engines.backends import open_engine
from doxa.agent.engines.local import LocalEngine, open_local
from doxa.agent.engines.protocol import Request
from doxa.analysis.projection.instructions import Instructions
from doxa.analysis.projection.rating import MOST_TOKENS, ExpectedRatings, written_ratings
from doxa.analysis.projection.settings import RsaSettings
from doxa.analysis.projection.study import PRIOR, Cell, Ratings, Study
from doxa.analysis.runs import ActiveRun, Row
from doxa.simulator.support.progress import Monitor

_SHOWN = 5


@dataclass(frozen=True, slots=True)
class Rater:
    rate: Callable[[Sequence[Request]], list[Row]]
    reading: str
    batch: int
    records: dict[str, Any]

    @classmethod
    def of(cls, settings: RsaSettings, monitor: Monitor) -> "Rater":
        engine = open_local(settings, monitor) if settings.reading == "expected" else open_engine(settings, monitor)
        batch, records = engine.batch_size(settings), engine.records()
        if isinstance(engine, LocalEngine) and settings.reading != "written":
            return cls(ExpectedRatings(engine, monitor), "expected", batch, records)
        return cls(partial(written_ratings, engine, monitor), "written", batch, records)

    def ask(
        self, study: Study, instructions: Instructions, limit: int | None, run: ActiveRun, monitor: Monitor
    ) -> tuple[Ratings, dict[str, Any]]:
        """With an account of the replies."""
        items = sorted({cell.item for cell in study.prompts})
        kept = Random(0).sample(items, len(items))[:limit]
        # Prompts that begin alike are neighbours.
        cells = sorted((c for c in study.prompts if c.item in kept), key=lambda c: (c.verb != PRIOR, study.prompts[c]))

        def rated(batch: Sequence[Cell]) -> list[Row]:
            replies = self.rate([request(cell, study, instructions) for cell in batch])
            return [cell._asdict() | reply for cell, reply in zip(batch, replies, strict=True)]

        rows = run.in_batches("Rating", {cell.id: cell for cell in cells}, rated, self.batch, monitor)
        unusable = [row["reply"] for row in rows if row["rating"] is None]
        account = {"name": self.records["generator"]["name"], "reading": self.reading, "asked": len(rows)}
        account |= {"unusable": len(unusable), "unusable_examples": list(dict.fromkeys(unusable))[:_SHOWN]}
        account |= {"numeric": fmean(row["numeric"] for row in rows)} if self.reading == "expected" else {}
        return {cell: row["rating"] for cell, row in zip(cells, rows, strict=True)}, account


def request(cell: Cell, study: Study, instructions: Instructions) -> Request:
    task = instructions.prior if cell.verb == PRIOR else instructions.certainty
    return Request([f"{task} {study.prompts[cell]}".strip()], MOST_TOKENS, system=instructions.system)
