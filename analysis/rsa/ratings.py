"""A model's rating of each prompt: the number that it writes, or the one to expect under its probabilities."""

import re
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import partial
from random import Random
from statistics import fmean
from typing import Any

import torch

from doxa.agent.engines.backends import open_engine
from doxa.agent.engines.local import LocalEngine, open_local
from doxa.agent.engines.protocol import Completion, Engine, Request
from doxa.analysis.rsa.settings import RsaSettings
from doxa.analysis.rsa.study import PRIOR, Cell, Instructions, Ratings, Study
from doxa.analysis.runs import ActiveRun, Row
from doxa.simulator.support.errors import InputError
from doxa.simulator.support.progress import Monitor

_SHOWN = 5

MOST_TOKENS = 5
CUE = "Rating:"
_RATING = re.compile(r"""(?i)[\s*_`"']*(?:(?:rating|answer)[\s*:]*)?(\d+(?:[.,]\d+)?|\.\d+)[\s*_`"'.]*""")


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
        """With a summary of the replies."""
        items = sorted({cell.item for cell in study.prompts})
        kept = Random(0).sample(items, len(items))[:limit]
        # Prompts that begin alike are neighbours.
        cells = sorted((c for c in study.prompts if c.item in kept), key=lambda c: (c.verb != PRIOR, study.prompts[c]))

        def rated(batch: Sequence[Cell]) -> list[Row]:
            replies = self.rate([request(cell, study, instructions) for cell in batch])
            return [cell._asdict() | reply for cell, reply in zip(batch, replies, strict=True)]

        rows = run.in_batches("Rating", {cell.id: cell for cell in cells}, rated, self.batch, monitor)
        unusable = [row["reply"] for row in rows if row["rating"] is None]
        summary = {"name": self.records["generator"]["name"], "reading": self.reading, "asked": len(rows)}
        summary |= {"unusable": len(unusable), "unusable_examples": list(dict.fromkeys(unusable))[:_SHOWN]}
        summary |= {"numeric": fmean(row["numeric"] for row in rows)} if self.reading == "expected" else {}
        return {cell: row["rating"] for cell, row in zip(cells, rows, strict=True)}, summary


def request(cell: Cell, study: Study, instructions: Instructions) -> Request:
    task = instructions.prior if cell.verb == PRIOR else instructions.certainty
    return Request([f"{task} {study.prompts[cell]}".strip()], MOST_TOKENS, system=instructions.system)


def parse_rating(reply: Completion) -> float | None:
    """The first line must be a number from 0 to 1, and little else. A "0" that was cut off may have been 0.9."""
    line, *rest = reply.text.lstrip().splitlines() or [""]
    if not (match := _RATING.fullmatch(line)) or (
        reply.cut and not rest and re.search(r"(?<![\d.,])0\.?$", reply.text)
    ):
        return None
    return rating if (rating := float(match[1].replace(",", "."))) <= 1 else None


def written_ratings(engine: Engine, monitor: Monitor, requests: Sequence[Request]) -> list[Row]:
    replies = [reply.completions[0] for reply in engine.write(requests, monitor)]
    return [{"rating": parse_rating(reply), "reply": reply.text} for reply in replies]


class ExpectedRatings:
    """After the cue, over the replies 1, 0, and "0." with one more token of digits.

    `numeric` is the probability that the reply begins with 0 or 1 at all.
    """

    def __init__(self, engine: LocalEngine, monitor: Monitor) -> None:
        self.engine, self.monitor, lm = engine, monitor, engine.lm
        *self.lead, self.zero = lm.continuation(CUE, "0")
        *lead, self.one = lm.continuation(CUE, "1")
        *before, self.point = lm.continuation(CUE, "0.")
        spelt = {token: text for text, token in lm.tokenizer.get_vocab().items() if re.fullmatch("[0-9]+", text)}
        if lead != self.lead or before != [*self.lead, self.zero] or not spelt:
            raise InputError(f"{lm.name} spells numbers in a way that Doxa cannot follow. Use --reading written.")
        self.digits, self.values = list(spelt), torch.tensor([float(f"0.{text}") for text in spelt.values()])

    def __call__(self, requests: Sequence[Request]) -> list[Row]:
        openings = [self.engine.lm.encode_opening(r.turns, CUE, r.system) + self.lead for r in requests]
        tails: list[list[int]] = [[], [self.zero], [self.zero, self.point]]
        logits = self.engine.logits([opening + tail for opening in openings for tail in tails], self.monitor)
        first, second, third = logits.unflatten(0, (-1, len(tails))).unbind(1)
        zero, one = first[:, [self.zero, self.one]].softmax(-1).T
        decimals = third.softmax(-1)[:, self.digits] @ self.values
        ratings = one + zero * second.softmax(-1)[:, self.point] * decimals
        numeric = first.softmax(-1)[:, [self.zero, self.one]].sum(-1)
        return [{"rating": r, "numeric": share} for r, share in zip(ratings.tolist(), numeric.tolist(), strict=True)]
