"""The shipped passages, and seeded variations of them."""

import re
import zlib
from dataclasses import replace
from functools import cache
from pathlib import Path
from random import Random

from doxa.simulator.passages.passage import (
    NEITHER,
    NO_BELIEF,
    NO_FACT,
    LabelledFact,
    Passage,
    Question,
    parse_passage,
    split_passages,
    without_braces,
)
from doxa.simulator.statements import Asked, Attitude, Sought
from doxa.simulator.text.vocabulary import Split

FOLDER = Path(__file__).parent / "texts"
MAIN_FACTS = "List the main facts."
"""The reader learns to find the statements of every fact under this question."""
_HELD_OUT_ONE_IN = 16
_THINKS = ("think", "believe", "believe that", "assume", "know that", "know", "realise that", "realize", "suspect that")
_UNAWARE = (
    "{} has no idea.",
    "{} does not know.",
    "{} never heard anything about it.",
    "{} is unaware of this, having been elsewhere when it came up.",
    "There is no way for {} to know.",
)


@cache
def sources(split: Split) -> list[str]:
    """Passages from one tale are held out together."""
    every = (source for path in sorted(FOLDER.glob("*.txt")) for source in split_passages(path.read_text("utf-8")))

    def is_held_out(source: str) -> bool:
        name = tale_of(source) or source.partition("\n")[0]
        return zlib.crc32(name.encode()) % _HELD_OUT_ONE_IN == 0

    return [source for source in every if is_held_out(source) == (split == "held-out")]


def tale_of(source: str) -> str | None:
    return found[1] if (found := re.search(r"(?m)^tale: (\S+)", source)) else None


def varied(rng: Random, source: str, other: str) -> Passage:
    """With questions built from its facts. One may be from the `other` passage's, which this text says nothing of."""
    passage = parse_passage(source)
    facts = rng.sample(passage.facts, min(len(passage.facts), 1 + len(passage.steps) // 12, 3))
    if rng.random() < 0.3:
        foreign = rng.choice(parse_passage(other).facts)
        facts.append(replace(foreign, assumed=None, statements=[]))
    questions = [*passage.questions, *(built_question(rng, passage, fact) for fact in facts)]
    if rng.random() < 0.4:
        every = {each.span: each for fact in passage.facts for each in fact.statements}
        questions.append(
            Question(MAIN_FACTS, (), replace(NO_FACT, statements=[*every.values()]), Asked(Attitude.OTHER))
        )
    questions = [replace(each, options=tuple(rng.sample(each.options, len(each.options)))) for each in questions]
    return retyped(rng, replace(passage, questions=tuple(questions)))


def retyped(rng: Random, passage: Passage) -> Passage:
    """As hasty typists would have it. Every offset stays."""

    def lower(text: str, chance: float) -> str:
        return text.lower() if rng.random() < chance and len(text.lower()) == len(text) else text

    chance = rng.random() < (0.08 if len(passage.steps) < 10 else 0.01)
    questions = (replace(each, text=lower(each.text, max(0.06, chance))) for each in passage.questions)
    return replace(passage, steps=tuple(lower(step, chance) for step in passage.steps), questions=tuple(questions))


def built_question(rng: Random, passage: Passage, fact: LabelledFact) -> Question:
    people = [who for who, names in passage.cast.items() if names[0] not in ("I", "you")]
    chain = rng.sample(people, min(len(people), 1 + (rng.random() < 0.3)))
    if not chain:
        return Question("What is this about?", (), NO_FACT, Asked(Attitude.OTHER))
    names = [rng.choice([name for name in passage.cast[who] if name not in ("I", "you")]) for who in chain]
    first, *second = (f"{{{who} {name}}}" for who, name in zip(chain, names, strict=True))
    value, luck = rng.choice(list(fact.values)), rng.random()
    options: tuple[tuple[str, str], ...] = ()

    def thinking(verb: str) -> str:
        inflected = re.sub(r"^\w+", r"\g<0>s", verb)
        return f"{first} {rng.choice(_THINKS[:3])} {second[0]} {inflected}" if second else f"{first} {verb}"

    if luck < 0.45:
        verb = rng.choice(_THINKS)
        wording, asked = f"Does {thinking(verb)} {fact.values[value]}?", Asked(Attitude.IS, tuple(chain), (value,))
    elif luck < 0.55:
        wording, asked = f"Does {thinking('know')} {fact.clause}?", Asked(Attitude.KNOWS, tuple(chain))
    elif luck < 0.65:
        negated = rng.random() < 0.4
        wording = f"Who {'does not know' if negated else 'knows'} {fact.clause}?"
        asked = Asked(Attitude.KNOWS, (), (), Sought.WHO, negated)
    elif luck < 0.72:
        wording, asked = f"Is it true that {fact.values[value]}?", Asked(Attitude.IS, (), (value,))
    else:
        wording, asked = f"What does {thinking('believe')} about {fact.clause}?", Asked(Attitude.VALUE, tuple(chain))
        if second and rng.random() < 0.6:
            state = rng.choice(["belief about", "understanding of", "knowledge of", "view on", "belief regarding"])
            wording = f"What does {first} {rng.choice(_THINKS[:2])} about {second[0]}'s {state} {fact.clause}?"
        lead = rng.choice(["", "".join(f"{name} believes that " for name in names)])
        listed = [(f"{lead}{words}.", letter) for letter, words in fact.values.items()]
        if rng.random() < 0.3 and (others := [each for each in passage.facts if each.clause != fact.clause]):
            listed.append((f"{lead}{rng.choice(list(rng.choice(others).values.values()))}.", NEITHER))
        options = (*listed[:3], (rng.choice(_UNAWARE).format(names[0]), NO_BELIEF))
    text, believers = without_braces(wording)
    question = Question(text, tuple(span for _, span in believers), fact, asked, options)
    return replace(question, answer=passage.reading(question).answer.text or NO_BELIEF)
