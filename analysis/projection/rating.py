"""A model's rating of a prompt: the number that it writes, or the one to expect under its probabilities."""

import re
from collections.abc import Sequence

import torch

from doxa.agent.engines.local import LocalEngine
from doxa.agent.engines.protocol import Completion, Engine, Request
from doxa.analysis.runs import Row
from doxa.simulator.support.errors import InputError
from doxa.simulator.support.progress import Monitor

MOST_TOKENS = 5
CUE = "Rating:"
_RATING = re.compile(r"""(?i)[\s*_`"']*(?:(?:rating|answer)[\s*:]*)?(\d+(?:[.,]\d+)?|\.\d+)[\s*_`"'.]*""")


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
