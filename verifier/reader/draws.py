"""Many readings drawn from the network's chances, and the belief engine's answer on all of them at once.

This is the engine's fast path for one fact. The share of draws that give a belief is its probability.
"""

from dataclasses import dataclass
from functools import cached_property
from itertools import groupby

import numpy as np
from numpy.typing import NDArray

from doxa.simulator.annotation import AWARE, BELIEVES, WITNESSES, Awareness, ValueKind
from doxa.simulator.statements import Attitude, Tense

Integers = NDArray[np.int64]
Truths = NDArray[np.bool_]
NONE = -1
"""In place of a value or an answer."""


@dataclass(frozen=True)
class Draws:
    """Each array ends [draw, statement]. The first statement is the value that is taken for granted."""

    exists: Truths
    values: Integers
    kinds: Integers
    asked: Truths
    """Its value is one that the question gives."""
    awareness: Integers  # [person, draw, statement]

    def answers(self, chain: list[int], attitude: Attitude, tense: Tense, told_before: int) -> Integers:
        """[statement, draw]: a value, or 1 for yes and 0 for no, on the text as far as that statement.

        `told_before` counts the statements before the moment that `Tense.AT` asks about.
        """
        exists = self.exists
        if tense is Tense.EVER and attitude is Attitude.IS:
            held = exists & self.asked & (self._order > 0)
            telling = (held & (bool(chain) | (self.kinds != ValueKind.CLAIM))).any(1, keepdims=True)
            exists = np.where(telling, held | (exists & (self._order == 0)), exists)
        told = exists & (self._order <= self._order[:, None, None])
        own = told & self._reaches(chain, exists)
        until = np.full((*told.shape[:2], 1), np.inf)
        if tense is Tense.FIRST:
            until = np.where(own & (self.values != NONE), self._times, np.inf).min(-1, keepdims=True)
        elif tense is Tense.AT:
            until[:] = np.where(exists & (self._order < told_before), self._times, -np.inf).max(-1, keepdims=True)
        belief, asked = self._latest(own & (self._times <= until))
        if attitude is Attitude.VALUE:
            return belief
        if attitude is Attitude.IS:
            return np.where(belief == NONE, 0 if chain else NONE, asked)
        truth, _ = self._latest(told & self._reaches(chain[:-1], exists) & (self._times <= until))
        holds: Truths = (belief != NONE) & (truth != NONE) & ((belief == truth) == (attitude is Attitude.KNOWS))
        return holds.astype(np.int64)

    @cached_property
    def _order(self) -> Integers:
        return np.arange(self.exists.shape[1])

    @cached_property
    def _times(self) -> Integers:
        """Flashbacks come before all else but what is taken for granted."""
        is_later = (self.kinds != ValueKind.PAST) & (self._order > 0)
        return np.where(is_later, self._order + len(self._order), self._order)

    def _latest(self, reaching: Truths) -> tuple[Integers, Truths]:
        at, draws = np.where(reaching, self._times, -1).argmax(-1), np.arange(len(self.exists))
        return np.where(reaching.any(-1), self.values[draws, at], NONE), self.asked[draws, at]

    def _reaches(self, chain: list[int], exists: Truths) -> Truths:
        stated = self._order > 0
        if not chain:
            real: Truths = (self.kinds != ValueKind.CLAIM) & stated
            return np.where(stated, real, ~(real & exists).any(1, keepdims=True))
        first, *others = (self.awareness[person] for person, _ in groupby(chain))
        reaches = np.isin(first, AWARE if others else BELIEVES)
        for other in others:
            reaches &= np.isin(other, WITNESSES)
        if len(others) == 1:
            reaches &= ~self._see_through(first, others[0], exists & stated)
        return reaches | ~stated

    def _see_through(self, first: Integers, second: Integers, exists: Truths) -> Truths:
        """Both reject the claim, and the first saw the second learn the truth."""
        last_real = np.maximum.accumulate(np.where(exists & (self.kinds == ValueKind.REAL), self._order, 0), axis=1)
        before = np.pad(last_real[:, :-1], ((0, 0), (1, 0)))
        shared = np.take_along_axis(np.isin(first, AWARE) & (second == Awareness.OPEN), before, 1) & (before > 0)
        both: Truths = (first == Awareness.REJECTS) & (second == Awareness.REJECTS)
        both &= shared
        return both
