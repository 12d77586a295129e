"""A reading seen from every side: who believes what, why, how each step was read, and what another story changes."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import replace
from typing import NamedTuple

from doxa.simulator.belief.beliefs import Beliefs
from doxa.simulator.belief.timeline import Moment
from doxa.simulator.belief.view import UNAWARE, reaches, view
from doxa.simulator.query import Query, ValueOf, Who
from doxa.simulator.reader import Reading
from doxa.simulator.story import CLAUSE, Chain, Event, Fact, Spot, Stance, Story, value_words
from doxa.simulator.support.errors import quoted
from doxa.simulator.text.answers import UNKNOWN, listed

NO_NEWS = "nothing on what is asked about"
_MOST_PEOPLE = 12
_MOST_MISSED = 8
_FACT_WORDS = {
    "place": "where the {} is",
    "whereabouts": "where {} is",
    "contents": "what is in the {}",
    "topic": "{}",
    CLAUSE: "{}",
}
_TAKEN: dict[tuple[Stance, bool], str] = {
    ("accepts", True): "known to {}",
    ("accepts", False): "known unnoticed to {}",
    ("unaware", True): "missed unnoticed by {}",
    ("rejects", True): "not believed by {}",
    ("rejects", False): "overheard and not believed by {}",
}
"""By a person's stance, and whether they are a witness."""


class Cell(NamedTuple):
    belief: str | None
    false: bool
    """It differs from what it is a belief about: reality, or the other person's belief."""


class BeliefGrid:
    """Any chain's belief about the fact that was asked about. The question's own people come first."""

    def __init__(self, reading: Reading) -> None:
        self.timeline, self.fact = reading.timeline, _query(reading).fact
        everyone = list(dict.fromkeys([*_query(reading).chain, *reading.story.people]))
        self.people, self.left_out = everyone[:_MOST_PEOPLE], len(everyone[_MOST_PEOPLE:])

    def belief(self, chain: Chain, step: int) -> str | None:
        return Beliefs(self.timeline, chain, Moment(step), []).words(self.fact)

    def history(self, chain: Chain) -> list[str | None]:
        return [self.belief(chain, step) for step in range(self.timeline.end.step + 1)]

    def cell(self, chain: Chain, step: int) -> Cell:
        belief = self.belief(chain, step)
        return Cell(belief, belief is not None and belief != self.belief(chain[1:], step))


def fact_words(fact: Fact) -> str:
    return _FACT_WORDS.get(fact.attribute, f"the {fact.attribute} of {{}}").replace("{}", fact.subject)


def events_about(story: Story, fact: Fact) -> list[list[Event]]:
    """For each step, its events that speak of the fact."""
    signs = {fact, Fact(fact.subject, "label"), Fact(fact.subject, "inspected")}
    by_step: list[list[Event]] = [[] for _ in story.steps]
    for event in story.events:
        if fact.attribute == "contents":
            speaks = not signs.isdisjoint(event.facts) or Spot("in", fact.subject) in event.facts.values()
        else:
            speaks = fact in event.facts
        by_step[event.span.step] += [event] * speaks
    return by_step


def changed_beliefs(before: Reading, after: Reading) -> list[tuple[str, str, str]]:
    """Whose final belief differs between two stories, with the old and the new one."""
    old, new = _final_beliefs(before), _final_beliefs(after)
    return [
        (_chain_words(chain), old.get(chain) or UNKNOWN, new.get(chain) or UNKNOWN)
        for chain in sorted(old | new, key=len)
        if old.get(chain) != new.get(chain)
    ]


def _final_beliefs(reading: Reading) -> dict[Chain, str | None]:
    grid, query = BeliefGrid(reading), _query(reading)
    pairs = ((first, second) for first in grid.people for second in grid.people if first != second)
    beliefs = {chain: grid.belief(chain, grid.timeline.end.step) for chain in [(), *zip(grid.people), *pairs]}
    return beliefs | {query.chain: _asked_of(reading, query.chain).answer.text}


def formed_at(beliefs: Sequence[str | None]) -> int | None:
    """The step since which the last belief has been held. None if there never was one."""
    changes = [step for step, pair in enumerate(zip((None, *beliefs), beliefs, strict=False)) if pair[0] != pair[1]]
    return changes[-1] if changes else None


def why(reading: Reading) -> str:
    """The step at which the belief was formed, and the later ones that passed it by."""
    query = _query(reading)
    chains = [(), *zip(BeliefGrid(reading).people)] if isinstance(query, Who) else [query.chain]
    return "\n".join(_explained(reading, chain) for chain in chains)


def _explained(reading: Reading, chain: Chain) -> str:
    beliefs = _asked_of(reading, chain).beliefs
    belief, formed = beliefs[-1], formed_at(beliefs)

    def step(index: int) -> str:
        return f"step {index + 1}, {quoted(reading.story.steps[index])}"

    if formed is None:
        lines = [f"{_chain_words(chain)}: {UNKNOWN}. No step gives any evidence for it."]
    elif not chain:
        return f"The answer, {belief or UNKNOWN}, comes from {step(formed)}"
    else:
        how = "formed" if belief else "lost"
        lines = [f"{_chain_words(chain)}: {belief or UNKNOWN}. That belief was {how} at {step(formed)}"]
    reality = BeliefGrid(reading).history(())
    missed = []
    for index, events in enumerate(events_about(reading.story, _query(reading).fact)):
        changed = reality[index] != (reality[index - 1] if index else None)
        news = [e for e in events if (changed or e.kind == "claim") and e.audience.already_knew.isdisjoint(chain)]
        if index > (-1 if formed is None else formed) and news and not any(reaches(event, chain) for event in news):
            missed.append(f"{_who_missed(chain, news[-1])} {step(index)}")
    if len(missed) > _MOST_MISSED:
        missed[_MOST_MISSED:] = [f"There are {len(missed) - _MOST_MISSED} more such steps."]
    return "\n".join(lines + (missed or (["No later step was missed."] if formed is not None else [])))


def _who_missed(chain: Chain, event: Event) -> str:
    if not chain:
        return "It is only a claim at"
    depth = next((depth for depth in range(1, len(chain)) if view(event, chain[:depth]) is UNAWARE), len(chain))
    verb = "missed" if view(event, chain[:depth]) is UNAWARE else "was not swayed by"
    onlookers = f"{_chain_words(chain[: depth - 1])} " if depth > 1 else ""
    return f"{onlookers}{chain[depth - 1]} {verb}"


def _chain_words(chain: Chain) -> str:
    return " ".join(f"{person} thinks" for person in chain) or "Really"


def _asked_of(reading: Reading, chain: Chain) -> Reading:
    """A question of who knows, or whether, is explained by the beliefs behind it."""
    query = _query(reading)
    return reading if isinstance(query, ValueOf) else replace(reading, query=ValueOf(chain, query.fact))


def _query(reading: Reading) -> Query:
    assert reading.query, "a reading without a query has nothing to explain"
    return reading.query


def paraphrases(story: Story) -> Sequence[str]:
    """How each step was read, so that a user can check it."""
    if story.paraphrases:
        return story.paraphrases
    parts: list[list[str]] = [[] for _ in story.steps]
    for at, event in enumerate(story.events):
        about = "".join(f"{fact.subject}: " for fact in event.facts if fact.attribute == CLAUSE)
        parts[event.span.step] += (about + words for words in _event_words(event, story.events[:at], story.people))
    for gap in story.gaps:
        parts[gap.span.step].append(gap.why)
    return ["; ".join(each) or NO_NEWS for each in parts]


def _event_words(event: Event, earlier: Sequence[Event], people: Sequence[str]) -> list[str]:
    audience = event.audience
    learners = [person for person in people if person in audience.people - audience.already_knew]
    by_manner = defaultdict(list)
    for person in learners:
        by_manner[audience.stance(person), person in audience.witnesses].append(person)
    takers = ", ".join(words.format(listed(by_manner[how])) for how, words in _TAKEN.items() if how in by_manner)
    value = " and ".join(filter(None, map(value_words, event.facts.values())))
    if not value:
        return [f"found gone by {listed(learners)}"] if learners else []
    same = [other for other in earlier if other.facts == event.facts and other.span.step < event.span.step]
    sources = [other for other in same if other.kind == "change" or (other.kind, other.time) == ("claim", event.time)]
    if sources and (event.kind == "report" or sources[-1].time == event.time):
        return [f"{value} (step {sources[-1].span.step + 1}) is now {takers}"] if takers else []
    flashback = any(
        other.kind == "change" and other.time > event.time and other.facts.keys() & event.facts for other in earlier
    )
    lead = "said to be" if event.kind == "claim" else "earlier" if flashback else "really"
    return [f"{lead} {value}, {takers or 'known to nobody'}"]
