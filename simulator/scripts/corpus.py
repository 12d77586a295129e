"""The shipped scripts, and seeded questions drawn from them."""

import re
import zlib
from collections.abc import Mapping
from dataclasses import dataclass
from functools import cache
from pathlib import Path
from random import Random

from doxa.simulator.annotation import Annotation, QuestionType
from doxa.simulator.problem import Problem
from doxa.simulator.scripts.augmentation import varied
from doxa.simulator.scripts.questions import Question, draw_question
from doxa.simulator.scripts.script import ScriptFact, parse_script, split_scripts
from doxa.simulator.scripts.variant import Variant, tell
from doxa.simulator.text.answers import NOBODY, UNKNOWN, answer_key, listed
from doxa.simulator.text.vocabulary import THINGS, Split

FOLDER = Path(__file__).parent / "texts"
_HELD_OUT_ONE_IN = 12


@dataclass(frozen=True, slots=True)
class Example:
    variant: Variant
    asked: Question
    variants: tuple[Variant, ...]
    """Of the same script and fact, this one among them."""

    @property
    def problem(self) -> Problem:
        return Problem(self.variant.steps, self.asked.marked.text, choices=tuple(t for t, _ in self.asked.options))

    def is_right(self, answer: str) -> bool:
        """An answer without options is taken for the value whose words are most like it."""
        variant, asked = self.variant, self.asked
        text = " ".join(variant.steps)
        people = {text[start:end]: who for start, end, who in variant.people if len(who) == 1}
        cast = tuple(sorted(set(people.values())))
        labels = Annotation(len(variant.steps), variant.labels, cast, asked.chain, asked.type, (asked.about or "",))
        truth = labels.reading(variant.steps).answer.text
        if asked.type is QuestionType.WHETHER:
            truth = truth or "no"
        if asked.type in (QuestionType.KNOWS, QuestionType.WHETHER, QuestionType.OTHER):
            return answer == truth and asked.type is not QuestionType.OTHER
        if asked.type is QuestionType.WHO_KNOWS:
            named = {_likest(name, people) for name in re.split(", | and ", answer) if name != NOBODY}
            return listed(sorted(who or "?" for who in named)) == truth
        if asked.options or answer == UNKNOWN:
            return (answer, truth) in (asked.options or [(UNKNOWN, None)])
        worded = zip(variant.labels, variant.spans, strict=False)
        return truth is not None and truth == _likest(answer, {text[a:b]: label.value for label, (a, b, _) in worded})

    def clues(self, person: str, number: int) -> list[bool | None]:
        """For each step: true if the person takes that value in all variants with the step, false if in none.

        It is None where the step makes no difference, as every step does if the person's belief never varies.
        """
        outcomes = [
            (other.steps, other.labels[list(other.names).index(number)].is_believed_by(person))
            for other in self.variants
            if number in other.names
        ]
        varies = len({takes for _, takes in outcomes}) > 1
        with_step = ({takes for steps, takes in outcomes if step in steps} for step in self.variant.steps)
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


def draw_examples(rng: Random, source: str, turn: int, count: int, vary: bool = True) -> list[Example]:
    """Variants of one script, on one fact. Successive turns go through the variants."""
    script = varied(rng, source) if vary else parse_script(source)
    fact = script.facts[0] if rng.random() < 0.2 else rng.choice(script.facts)
    if vary and rng.random() < 0.015 and (thing := rng.choice(THINGS)).split()[-1] not in source:
        # Otherwise any question of where would get the place of whatever the story is about.
        fact = ScriptFact(frozenset(), "Where", f"the {thing} is", f"the {thing}")
    letters = Random(script.title).sample(sorted(script.expected), len(script.expected))
    variants = [tell(script, letter, fact) for letter in letters]
    drawn = (variants[(turn * count + at) % len(variants)] for at in range(count))
    return [Example(variant, draw_question(rng, script, fact, variant), tuple(variants)) for variant in drawn]


def held_out_example(seed: int, number: int, testing: bool) -> Example:
    """A question that tracking can answer. Calibration and testing each have half of the held-out scripts."""
    scripts = sources("held-out")[testing::2]
    turn, at = divmod(number, len(scripts))
    rng = Random(f"held-out {seed} {testing} {number}")
    while True:
        (example,) = draw_examples(rng, scripts[at], turn, count=1, vary=False)
        asked, options = example.asked, example.asked.options
        if asked.type is not QuestionType.OTHER and (not options or any(example.is_right(text) for text, _ in options)):
            return example
