"""Seeded stories with a question and the simulator's belief after each step."""

from collections.abc import Callable
from dataclasses import dataclass
from random import Random
from typing import Any

from doxa.simulator.belief.timeline import Timeline
from doxa.simulator.convention import Convention
from doxa.simulator.problem import Problem
from doxa.simulator.stage import stage
from doxa.simulator.support.errors import InputError, NotUnderstood
from doxa.simulator.synthetic.improvising import improvisation
from doxa.simulator.synthetic.plots import Plot, gatherings, mislabelling
from doxa.simulator.synthetic.prose import Narrator
from doxa.simulator.text.answers import UNKNOWN
from doxa.simulator.text.mentions import Sentence
from doxa.simulator.text.vocabulary import Bank, Split, bank
from doxa.simulator.world.actions import Carry, Label, Place, Question, Step, Tell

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
    question: Question
    convention: Convention
    timeline: Timeline
    beliefs: tuple[str | None, ...]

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
        cast, beats = plot(rng, bank(split), convention)
        narrator = Narrator(rng, cast)
        drafts = narrator.tell(beats)
        sentences = tuple(draft.finished(".") for draft in drafts)
        steps = [Step(s.text, tuple(draft.events)) for s, draft in zip(sentences, drafts, strict=True)]
        try:
            timeline = stage(steps, convention)
        except NotUnderstood:
            # The plot left something open, such as whether a watcher went on watching.
            continue
        if drawn := _draw_question(rng, steps, timeline, cast.rooms):
            question, beliefs = drawn
            return LabelledStory(sentences, narrator.ask(question), question, convention, timeline, beliefs)


def _draw_question(
    rng: Random, steps: list[Step], timeline: Timeline, rooms: list[str]
) -> tuple[Question, tuple[str | None, ...]] | None:
    events = [event for step in steps for event in step.events]
    placings = [event for event in events if isinstance(event, Place)]
    if not placings or not timeline.people:
        return None
    labelled = [event.container for event in events if isinstance(event, Label)]
    containers = [e.spot.holder for e in placings if e.spot.relation == "in" and e.spot.holder not in rooms]
    things = [e.thing for e in placings if e.spot.holder not in rooms] + [
        e.thing for e in events if isinstance(e, Carry)
    ]
    order = rng.choices(range(len(_ORDER_WEIGHTS)), _ORDER_WEIGHTS)[0]
    luck = rng.random()
    claims = [event for event in events if isinstance(event, Tell)]
    if claims and order in (1, 2) and rng.random() < 0.5:
        # A chain drawn blindly seldom turns on who believed whom.
        claim = rng.choice(claims)
        listener = rng.choice(claim.listeners or [who for who in timeline.people if who != claim.person])
        chain = ((listener, claim.person) if order == 1 or luck < 0.7 else (claim.person, listener))[:order]
        question = (
            Question(chain, "contents", claim.spot.holder) if claim.only else Question(chain, "place", claim.thing)
        )
        return question, tuple(timeline.beliefs(question))
    for _ in range(3):
        chain = _draw_chain(rng, timeline.people, order)
        if containers and luck < (0.85 if labelled else 0.05):
            question = Question(chain, "contents", rng.choice(labelled or containers), not chain and luck < 0.01)
        elif luck > 0.95:
            question = Question(chain, "person", rng.choice(timeline.people))
        else:
            subject = rng.choice(placings).thing if luck > 0.9 or not things else rng.choice(things)
            question = Question(chain, "place", subject, not chain and rng.random() < 0.35)
        beliefs = tuple(timeline.beliefs(question))
        if beliefs[-1] is not None or rng.random() < 0.3:
            break
    return question, beliefs


def _draw_chain(rng: Random, people: tuple[str, ...], order: int) -> tuple[str, ...]:
    if order <= len(people) and rng.random() < 0.8:
        return tuple(rng.sample(people, order))
    chain: list[str] = []
    for _ in range(order if len(people) > 1 else min(order, 1)):
        chain.append(rng.choice([person for person in people if [person] != chain[-1:]]))
    return tuple(chain)
