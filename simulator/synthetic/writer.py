"""Seeded stories with a question and the simulator's belief after each step."""

from collections.abc import Callable
from dataclasses import dataclass
from random import Random
from typing import Any

from doxa.simulator.convention import Convention
from doxa.simulator.problem import Problem
from doxa.simulator.query import ValueOf
from doxa.simulator.reader import Reading
from doxa.simulator.story import Chain, Fact, Story
from doxa.simulator.support.errors import InputError, NotUnderstood
from doxa.simulator.synthetic.improvisation import improvisation
from doxa.simulator.synthetic.narrator import Narrator
from doxa.simulator.synthetic.plots import Plot, gatherings, mislabelling
from doxa.simulator.text.answers import UNKNOWN
from doxa.simulator.text.mentions import Sentence
from doxa.simulator.text.vocabulary import Bank, Split, bank
from doxa.simulator.world.actions import Carry, Label, Place, Step, Tell
from doxa.simulator.world.simulation import simulate

_CONVENTIONS = {Convention.EVERYDAY: 4.5, Convention.HITOM: 3.5, Convention.TOMI: 2}
_PLOTS: dict[Convention, dict[Callable[[Random, Bank, Convention], Plot], float]] = {
    Convention.EVERYDAY: {improvisation: 8, mislabelling: 1.2, gatherings: 0.8},
    Convention.HITOM: {improvisation: 1.5, gatherings: 8.5},
    Convention.TOMI: {improvisation: 9, gatherings: 1},
}
_ORDER_WEIGHTS = [2, 5, 5, 3, 3, 0.4, 0.2]


@dataclass(frozen=True, slots=True)
class LabelledStory:
    sentences: tuple[Sentence, ...]
    asking: Sentence
    question: ValueOf
    reading: Reading
    """As the writer meant it. No reader is involved."""

    @property
    def convention(self) -> Convention:
        return self.reading.story.convention

    @property
    def beliefs(self) -> tuple[str | None, ...]:
        return self.reading.beliefs

    @property
    def problem(self) -> Problem:
        return Problem(tuple(sentence.text for sentence in self.sentences), self.asking.text, self.convention)

    def to_json(self) -> dict[str, Any]:
        """A row that `doxa bench` reads."""
        return {
            "story": " ".join(sentence.text for sentence in self.sentences),
            "question": self.asking.text,
            "answer": self.beliefs[-1] or UNKNOWN,
            "convention": self.convention.value,
            "order": len(self.question.chain),
            "steps": [{"text": s.text, "belief": b} for s, b in zip(self.sentences, self.beliefs, strict=True)],
        }


def check_writable(convention: Convention | None) -> None:
    if convention and convention not in _PLOTS:
        raise InputError(f"Doxa writes no stories under the {convention} convention. Use one of: {', '.join(_PLOTS)}.")


def write_story(seed: int, index: int, split: Split = "train", convention: Convention | None = None) -> LabelledStory:
    """Story number `index` of a seed. The two splits share no names or nouns."""
    rng = Random(f"{split} {seed} {index}")
    convention = convention or rng.choices(list(_CONVENTIONS), list(_CONVENTIONS.values()))[0]
    check_writable(convention)
    plots = _PLOTS[convention]
    plot = rng.choices(list(plots), list(plots.values()))[0]
    while True:
        cast, points = plot(rng, bank(split), convention)
        narrator = Narrator(rng, cast)
        drafts = narrator.tell(points)
        sentences = tuple(draft.finished(".") for draft in drafts)
        steps = [Step(s.text, tuple(draft.actions)) for s, draft in zip(sentences, drafts, strict=True)]
        try:
            story = simulate(steps, convention)
        except NotUnderstood:
            # The plot left something open, such as whether a watcher went on watching.
            continue
        if drawn := _draw_question(rng, steps, story, cast.rooms):
            question, reading = drawn
            return LabelledStory(sentences, narrator.ask(question), question, reading)


def _draw_question(rng: Random, steps: list[Step], story: Story, rooms: list[str]) -> tuple[ValueOf, Reading] | None:
    actions = [action for step in steps for action in step.actions]
    placings = [action for action in actions if isinstance(action, Place)]
    if not placings or not story.people:
        return None
    labelled = [action.container for action in actions if isinstance(action, Label)]
    containers = [e.spot.holder for e in placings if e.spot.relation == "in" and e.spot.holder not in rooms]
    things = [e.thing for e in placings if e.spot.holder not in rooms] + [
        e.thing for e in actions if isinstance(e, Carry)
    ]
    order = rng.choices(range(len(_ORDER_WEIGHTS)), _ORDER_WEIGHTS)[0]
    luck = rng.random()
    claims = [action for action in actions if isinstance(action, Tell)]
    if claims and order in (1, 2) and rng.random() < 0.5:
        # A chain drawn blindly seldom turns on who believed whom.
        claim = rng.choice(claims)
        listener = rng.choice(claim.listeners or [who for who in story.people if who != claim.person])
        chain = ((listener, claim.person) if order == 1 or luck < 0.7 else (claim.person, listener))[:order]
        question = ValueOf(chain, Fact(claim.spot.holder, "contents") if claim.only else Fact(claim.thing, "place"))
        return question, Reading(story, question)
    for _ in range(3):
        chain = _draw_chain(rng, story.people, order)
        if containers and luck < (0.85 if labelled else 0.05):
            fact, at_start = Fact(rng.choice(labelled or containers), "contents"), not chain and luck < 0.01
        elif luck > 0.95:
            fact, at_start = Fact(rng.choice(story.people), "whereabouts"), False
        else:
            subject = rng.choice(placings).thing if luck > 0.9 or not things else rng.choice(things)
            fact, at_start = Fact(subject, "place"), not chain and rng.random() < 0.35
        question = ValueOf(chain, fact, "start" if at_start else "end")
        reading = Reading(story, question)
        if reading.answer.text is not None or rng.random() < 0.3:
            break
    return question, reading


def _draw_chain(rng: Random, people: tuple[str, ...], order: int) -> Chain:
    if order <= len(people) and rng.random() < 0.8:
        return tuple(rng.sample(people, order))
    chain: list[str] = []
    for _ in range(order if len(people) > 1 else min(order, 1)):
        chain.append(rng.choice([person for person in people if [person] != chain[-1:]]))
    return tuple(chain)
