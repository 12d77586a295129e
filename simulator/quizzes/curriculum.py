"""The seeded order in which the entailment network meets its material. Passages and scripts become quizzes too."""

from collections.abc import Iterable, Iterator
from functools import cache, lru_cache
from pathlib import Path
from random import Random

from doxa.simulator.passages import corpus
from doxa.simulator.passages.curriculum import in_turn
from doxa.simulator.passages.passage import NO_BELIEF, Passage, Question, parse_passage
from doxa.simulator.passages.scripts import from_script
from doxa.simulator.quizzes.quiz import Item, Quiz, read_quizzes
from doxa.simulator.statements import Attitude, Sought
from doxa.simulator.text.answers import UNKNOWN, YES_OR_NO, listed

_CYCLE = "qpqsq"
"""Written quizzes, passages, and pairs of a script's variants."""
_STEPS_PER_BUILT, _MOST_BUILT = 3, 8


@cache
def written_quizzes() -> list[Quiz]:
    return read_quizzes(Path(__file__).parent / "texts")


@cache
def blind_quizzes() -> list[Quiz]:
    """Their writers had not seen Doxa's code or material. They calibrate the panel, and no network trains on them."""
    return read_quizzes(Path(__file__).parent / "blind")


def training_quizzes(seed: int, number: int) -> list[Quiz]:
    """Texts that differ in little come together, so that what they have in common cancels out of the gradient."""
    cycles, at = divmod(number, len(_CYCLE))
    kind, rng = _CYCLE[at], Random(f"{seed} quiz {number}")
    count = cycles * _CYCLE.count(kind) + _CYCLE[:at].count(kind)
    if kind == "q":
        turn, at = divmod(count, len(written_quizzes()))
        return [_shuffled(seed, turn)[at]]
    if kind == "p":
        passage = parse_passage(in_turn("passages", seed, count)[0])
        return _quizzes(rng, [(corpus.retyped(rng, passage), [*passage.questions, *_built(rng, passage)])])
    source, turn = in_turn("scripts", seed, count)
    return _quizzes(rng, ((each, each.questions) for each in from_script(rng, source, turn + seed, count=2)))


@lru_cache(maxsize=2)
def _shuffled(seed: int, turn: int) -> list[Quiz]:
    return Random(f"{seed} turn {turn}").sample(written_quizzes(), len(written_quizzes()))


def _built(rng: Random, passage: Passage) -> Iterator[Question]:
    """A question costs far less than its text, so a long text gets more. Half are answered yes, and half no."""
    drawn = [corpus.built_question(rng, passage, rng.choice(passage.facts)) for _ in range(4 * _MOST_BUILT)]
    yes, no = ({each.text: each for each in drawn if each.answer == reply}.values() for reply in YES_OR_NO)
    pairs = list(zip(yes, no, strict=False))[: min(_MOST_BUILT, len(passage.steps) // _STEPS_PER_BUILT) // 2]
    yield from (each for pair in pairs for each in pair)
    yield from [each for each in drawn if each.options][: len(pairs) // 2]


def _quizzes(rng: Random, asked: Iterable[tuple[Passage, Iterable[Question]]]) -> list[Quiz]:
    quizzes = (
        Quiz(" ".join(passage.steps), tuple(item for each in questions if (item := _item(rng, passage, each))))
        for passage, questions in asked
    )
    return [quiz for quiz in quizzes if quiz.items]


def _item(rng: Random, passage: Passage, question: Question) -> Item | None:
    asked = question.asked
    if asked.attitude is Attitude.OTHER or asked.sought is Sought.WHEN:
        return None
    truth = passage.reading(question).answer.text or NO_BELIEF
    if asked.sought is Sought.WHO:
        return _of_whom(
            rng, passage, question.text, {who for who in passage.cast if who in truth.replace(",", "").split()}
        )
    if asked.attitude is not Attitude.VALUE:
        return Item(question.text, truth) if truth in YES_OR_NO else None
    named = (each for each in question.fact.statements if each.named and each.value)
    quotes = [(passage.steps[each.span.step][slice(*each.span[1:])], each.value or "") for each in named]
    options = question.options or (*quotes, (UNKNOWN, NO_BELIEF))
    rights = [words for words, meaning in options if meaning == truth]
    wrongs = list(dict.fromkeys(words for words, meaning in options if meaning != truth and words not in rights))
    return (
        Item(question.text, rng.choice(rights), (*rng.sample(wrongs, min(2, len(wrongs))),))
        if rights and wrongs
        else None
    )


def _of_whom(rng: Random, passage: Passage, question: str, people: set[str]) -> Item:
    def names(group: set[str]) -> str:
        return listed([own[0] for who, own in passage.cast.items() if who in group])

    return Item(question, names(people), (names(people ^ {rng.choice(list(passage.cast))}),))
