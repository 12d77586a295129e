"""A variant of a story script as a passage, so that the learned reader trains on both alike."""

from bisect import bisect_right
from collections.abc import Callable, Iterator
from dataclasses import replace
from itertools import accumulate
from random import Random

from doxa.simulator.annotation import Awareness, QuestionType, ValueKind
from doxa.simulator.passages.passage import NEITHER, NO_BELIEF, NO_FACT, LabelledFact, Passage, Question
from doxa.simulator.scripts.augmentation import varied
from doxa.simulator.scripts.questions import Question as ScriptQuestion
from doxa.simulator.scripts.questions import draw_question
from doxa.simulator.scripts.script import parse_script
from doxa.simulator.scripts.variant import Variant, tell
from doxa.simulator.statements import Asked, Attitude, Sought, Statement, Tense
from doxa.simulator.story import Span

_ATTITUDES = {
    QuestionType.KNOWS: Attitude.KNOWS,
    QuestionType.WHO_KNOWS: Attitude.KNOWS,
    QuestionType.WHETHER: Attitude.IS,
    QuestionType.OTHER: Attitude.OTHER,
}


def from_script(rng: Random, source: str, turn: int, count: int, vary: bool = True) -> list[Passage]:
    """Successive turns go through the variants."""
    script = varied(rng, source) if vary else parse_script(source)
    letters = Random(script.title).sample(sorted(script.expected), len(script.expected))
    passages = []
    for at in range(turn * count, (turn + 1) * count):
        variants = [tell(script, letters[at % len(letters)], fact) for fact in script.facts]
        steps, locate = variants[0].steps, _locator(variants[0])
        facts = [LabelledFact("", {}, None, sorted(_statements(each), key=lambda s: s.span[:2])) for each in variants]
        text = " ".join(steps)
        spelt = {(who, text[start:end].casefold()) for start, end, who in variants[0].people}
        cast = {
            who: names
            for who, person in script.cast.items()
            if (names := tuple(name for name in person.names if (who, name.casefold()) in spelt))
        }
        mentions = tuple((locate(start, end), who) for start, end, who in variants[0].people)
        passage = Passage(script.title, steps, cast, tuple(facts), mentions=mentions)
        asked = (0, rng.randrange(len(facts)))
        drawn = ((draw_question(rng, script, script.facts[n], variants[n]), facts[n]) for n in asked)
        questions = {
            each.marked.text: _question(passage, each, fact) for each, fact in drawn if cast.keys() >= {*each.chain}
        }
        passages += [replace(passage, questions=tuple(questions.values()))] * bool(cast)
    return passages


def _locator(variant: Variant) -> Callable[[int, int], Span]:
    starts = [0, *accumulate(len(step) + 1 for step in variant.steps)]

    def locate(start: int, end: int) -> Span:
        step = bisect_right(starts, start) - 1
        return Span(step, start - starts[step], min(end - starts[step], len(variant.steps[step])))

    return locate


def _statements(variant: Variant) -> Iterator[Statement]:
    """A script does not mark the words by which someone learns a value later, so those statements are whole steps."""
    locate = _locator(variant)
    for label, words in zip(variant.labels, [*variant.spans, None], strict=False):
        if words:
            kind = ValueKind.REAL if label.kind is ValueKind.BACK else label.kind
            at_once = {who: how for who, (how, step) in label.people.items() if step == label.step}
            yield Statement(locate(*words[:2]), label.value, kind, at_once, label.kind is not ValueKind.BACK)
        for step in {step for _, step in label.people.values()} - {label.step if words else None}:
            learners = {who: how for who, (how, when) in label.people.items() if when == step}
            # A label that is read after a look inside convinces nobody.
            unmoved = (
                who
                for who, how in learners.items()
                if how is not Awareness.MISSED and variant.beliefs([who])[step] != label.value
            )
            told_by = {who: how for who, (how, when) in label.people.items() if when < step}
            people = {} if set(learners.values()) == {Awareness.SECRET} else told_by
            people = people | learners | dict.fromkeys(unmoved, Awareness.REJECTS)
            is_so = label.kind is not ValueKind.CLAIM and variant.beliefs(())[step] == label.value
            yield Statement(Span(step), label.value, ValueKind.REAL if is_so else ValueKind.CLAIM, people, False)


def _question(passage: Passage, drawn: ScriptQuestion, fact: LabelledFact) -> Question:
    if drawn.type is QuestionType.OTHER:
        return Question(drawn.marked.text, (), NO_FACT, Asked(Attitude.OTHER))
    asked = Asked(
        _ATTITUDES.get(drawn.type, Attitude.VALUE),
        drawn.chain,
        (drawn.about,) if drawn.about else (),
        Sought.WHO if drawn.type is QuestionType.WHO_KNOWS else Sought.ANSWER,
        tense=Tense.FIRST if drawn.type is QuestionType.FIRST else Tense.END,
    )
    values = {each.value for each in fact.statements}
    options = tuple(
        (text, NO_BELIEF if not value else value if value in values else NEITHER) for text, value in drawn.options
    )
    question = Question(drawn.marked.text, tuple(mark[:2] for mark in drawn.marked.braces), fact, asked, options)
    return replace(question, answer=passage.reading(question).answer.text or NO_BELIEF)
