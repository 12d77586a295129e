"""Questions on the material that the reader never trains on, to test it."""

import re
from dataclasses import dataclass
from functools import lru_cache
from random import Random

from doxa.simulator.passages import corpus
from doxa.simulator.passages.passage import NO_BELIEF, Passage, Question, parse_passage
from doxa.simulator.passages.scripts import from_script
from doxa.simulator.problem import Problem
from doxa.simulator.scripts import corpus as scripts
from doxa.simulator.statements import Attitude, Sought
from doxa.simulator.text.answers import NOBODY, UNKNOWN
from doxa.simulator.text.grading import likest


@dataclass(frozen=True, slots=True)
class HeldOut:
    passage: Passage
    question: Question

    @property
    def problem(self) -> Problem:
        return Problem(self.passage.steps, self.question.text, choices=tuple(text for text, _ in self.question.options))

    def is_right(self, answer: str) -> bool:
        """An answer without options is taken for the value, or the people, whose words are most like it."""
        passage, question = self.passage, self.question
        truth = passage.reading(question).answer.text or NO_BELIEF
        if question.options:
            return (answer, truth) in question.options
        if question.asked.sought is Sought.WHO:
            people = [(name, who) for who, names in passage.cast.items() for name in names]
            named = {likest(name, people) for name in re.split(", | and ", answer) if name != NOBODY}
            return named == set(re.findall("[A-Z]", truth))
        if answer == UNKNOWN or question.asked.attitude is not Attitude.VALUE:
            return truth == (NO_BELIEF if answer == UNKNOWN else answer)
        named_ones = (each for each in question.fact.statements if each.named)
        return truth == likest(answer, [(passage.steps[s.span.step][slice(*s.span[1:])], s.value) for s in named_ones])


@lru_cache(maxsize=2)
def held_out_questions(seed: int) -> list[HeldOut]:
    """A text's questions stand together, so it is read once."""
    rng = Random(f"held-out {seed}")
    passages = [*map(parse_passage, corpus.sources("held-out"))]
    passages += [each for text in scripts.sources("held-out") for each in from_script(rng, text, 0, 4, False)]
    rng.shuffle(passages)
    return [HeldOut(passage, each) for passage in passages for each in passage.questions if _has_an_answer(each)]


def _has_an_answer(question: Question) -> bool:
    offered = not question.options or question.answer in [meaning for _, meaning in question.options]
    return offered and question.asked.attitude is not Attitude.OTHER and question.asked.sought is not Sought.WHEN
