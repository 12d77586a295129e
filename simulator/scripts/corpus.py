"""The shipped scripts, and seeded questions drawn from them."""

import re
import zlib
from collections.abc import Mapping
from dataclasses import dataclass
from functools import cache
from pathlib import Path
from random import Random

from doxa.simulator.accounts import Sort
from doxa.simulator.estimates import Estimate
from doxa.simulator.problem import Problem
from doxa.simulator.scripts.asking import Asked, draw_question
from doxa.simulator.scripts.script import Matter, parse_script, split_scripts
from doxa.simulator.scripts.telling import Telling, tell
from doxa.simulator.scripts.varying import varied
from doxa.simulator.text.answers import NOBODY, UNKNOWN, answer_key, listed
from doxa.simulator.text.vocabulary import THINGS, Split

FOLDER = Path(__file__).parent / "texts"
_HELD_OUT_ONE_IN = 12


@dataclass(frozen=True, slots=True)
class Tale:
    telling: Telling
    asked: Asked
    variants: tuple[Telling, ...]
    """Of the same script and matter, this one among them."""

    @property
    def problem(self) -> Problem:
        return Problem(self.telling.steps, self.asked.marked.text, choices=tuple(t for t, _ in self.asked.options))

    def is_right(self, answer: str) -> bool:
        """An answer without options is taken for the value whose words are most like it."""
        telling, asked = self.telling, self.asked
        text = " ".join(telling.steps)
        people = {text[start:end]: who for start, end, who in telling.people if len(who) == 1}
        cast = tuple(sorted(set(people.values())))
        truth = Estimate(telling.account, cast, asked.chain, asked.sort, (asked.about or "",)).answers()[-1]
        if asked.sort in (Sort.KNOWS, Sort.WHETHER, Sort.OTHER):
            return answer == truth and asked.sort is not Sort.OTHER
        if asked.sort is Sort.WHO_KNOWS:
            named = {_likest(name, people) for name in re.split(", | and ", answer) if name != NOBODY}
            return listed(sorted(who or "?" for who in named)) == truth
        if asked.options or answer == UNKNOWN:
            return (answer, truth) in (asked.options or [(UNKNOWN, None)])
        worded = zip(telling.account.news, telling.spans, strict=False)
        return truth is not None and truth == _likest(answer, {text[a:b]: news.value for news, (a, b, _) in worded})

    def clues(self, person: str, number: int) -> list[bool | None]:
        """For each step: true if the person takes that value in all variants with the step, false if in none.

        It is None where the step makes no difference, as every step does if the person's belief never varies.
        """
        outcomes = [
            (other.steps, other.account.news[list(other.names).index(number)].reaches([person]) is not None)
            for other in self.variants
            if number in other.names
        ]
        varies = len({takes for _, takes in outcomes}) > 1
        with_step = ({takes for steps, takes in outcomes if step in steps} for step in self.telling.steps)
        return [found.pop() if varies and len(found) == 1 else None for found in with_step]


def _likest(phrase: str, meanings: Mapping[str, str | None]) -> str | None:
    """The meaning of the wording that shares most with the phrase, if there is just one."""
    words = set(answer_key(phrase).split())
    shares = {known: len(words & (its := set(answer_key(known).split()))) / len(words | its) for known in meanings}
    best = {meanings[known] for known, share in shares.items() if share == max(shares.values()) > 0}
    return best.pop() if len(best) == 1 else None


@cache
def sources(split: Split, harder_too: bool = True) -> list[str]:
    """Whole scripts are held out, with their settings and wordings."""
    paths = sorted(FOLDER.rglob("*.txt") if harder_too else FOLDER.glob("*.txt"), key=Path.as_posix)
    every = (source for path in paths for source in split_scripts(path.read_text("utf-8")))

    def is_held_out(source: str) -> bool:
        return zlib.crc32(source.partition("\n")[0].encode()) % _HELD_OUT_ONE_IN == 0

    return [source for source in every if is_held_out(source) == (split == "held-out")]


def draw_tales(rng: Random, source: str, turn: int, count: int, vary: bool = True) -> list[Tale]:
    """Variants of one script, on one matter. Successive turns go through the variants."""
    script = varied(rng, source) if vary else parse_script(source)
    matter = script.matters[0] if rng.random() < 0.2 else rng.choice(script.matters)
    if vary and rng.random() < 0.015 and (thing := rng.choice(THINGS)).split()[-1] not in source:
        # Otherwise any question of where would get the place of whatever the story is about.
        matter = Matter(frozenset(), "Where", f"the {thing} is", f"the {thing}")
    variants = Random(script.title).sample(sorted(script.expected), len(script.expected))
    tellings = [tell(script, variant, matter) for variant in variants]
    drawn = (tellings[(turn * count + at) % len(tellings)] for at in range(count))
    return [Tale(telling, draw_question(rng, script, matter, telling), tuple(tellings)) for telling in drawn]


def held_out_tale(seed: int, number: int, testing: bool) -> Tale:
    """A question that tracking can answer. Calibration and testing each have half of the held-out scripts."""
    scripts = sources("held-out")[testing::2]
    turn, at = divmod(number, len(scripts))
    rng = Random(f"held-out {seed} {testing} {number}")
    while True:
        (tale,) = draw_tales(rng, scripts[at], turn, count=1, vary=False)
        asked, options = tale.asked, tale.asked.options
        if asked.sort is not Sort.OTHER and (not options or any(tale.is_right(text) for text, _ in options)):
            return tale
