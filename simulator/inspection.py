"""A story seen from every side: who believes what, why, and what another story would change.

Each view is exact for a `Simulation`, and only a guess for an `Estimate`.
"""

from collections.abc import Sequence
from dataclasses import dataclass, replace

from doxa.simulator.accounts import Sort
from doxa.simulator.estimates import Estimate
from doxa.simulator.solver import Simulation
from doxa.simulator.support.errors import quoted
from doxa.simulator.text.answers import UNKNOWN
from doxa.simulator.updates import UNAWARE, View
from doxa.simulator.world.actions import Question

Chain = tuple[str, ...]
_MOST_PEOPLE = 12
_MOST_MISSED = 8


@dataclass(frozen=True, slots=True)
class Cell:
    belief: str | None
    false: bool
    """It differs from what it is a belief about: reality, or the other person's belief."""


class BeliefGrid:
    """First- and second-order beliefs about a question's matter. The question's own people come first."""

    def __init__(self, story: Simulation | Estimate) -> None:
        people = story.people if isinstance(story, Estimate) else story.timeline.people
        everyone = list(dict.fromkeys([*_chain(story), *people]))
        self.people, self.left_out = everyone[:_MOST_PEOPLE], len(everyone[_MOST_PEOPLE:])
        chains = [(), *((a,) for a in self.people), *((a, b) for a in self.people for b in self.people if a != b)]
        self.beliefs = {chain: _beliefs(story, chain) for chain in chains}

    def cell(self, chain: Chain, step: int) -> Cell:
        belief = self.beliefs[chain][step]
        return Cell(belief, belief is not None and belief != self.beliefs[chain[1:]][step])


def _chain(story: Simulation | Estimate) -> Chain:
    return story.chain if isinstance(story, Estimate) else story.reading.question.chain


def _beliefs(story: Simulation | Estimate, chain: Chain, as_asked: bool = False) -> list[str | None]:
    """With `as_asked`, a question of where it was at first keeps to that."""
    if isinstance(story, Estimate):
        return story.account.beliefs(chain, as_asked and story.sort is Sort.FIRST)
    question = story.reading.question
    if as_asked and question.form not in ("whether", "who"):
        return list(story.beliefs)
    return story.timeline.beliefs(replace(question, chain=chain, at_start=False))


def chain_words(chain: Chain) -> str:
    return " ".join(f"{person} thinks" for person in chain) or "Really"


def matter_words(question: Question) -> str:
    forms = {"place": "where the {} is", "person": "where {} is", "contents": "what is in the {}", "topic": "{}"}
    return forms[question.matter].format(question.subject)


def changed_beliefs(before: Simulation | Estimate, after: Simulation | Estimate) -> list[tuple[str, str, str]]:
    """Whose final belief differs between two stories, with the old and the new one."""
    old, new = (
        {chain: beliefs[-1] for chain, beliefs in BeliefGrid(story).beliefs.items()}
        | {_chain(story): _beliefs(story, _chain(story), as_asked=True)[-1]}
        for story in (before, after)
    )
    chains = sorted(old | new, key=len)
    return [
        (chain_words(chain), old.get(chain) or UNKNOWN, new.get(chain) or UNKNOWN)
        for chain in chains
        if old.get(chain) != new.get(chain)
    ]


def formed_at(beliefs: Sequence[str | None]) -> int | None:
    """The step since which the last belief has been held. None if there never was one."""
    changes = [step for step, pair in enumerate(zip((None, *beliefs), beliefs, strict=False)) if pair[0] != pair[1]]
    return changes[-1] if changes else None


def explanation(story: Simulation | Estimate, steps: Sequence[str]) -> str:
    """The step at which the belief was formed, and the later ones that passed it by."""
    asks_who = story.sort is Sort.WHO_KNOWS if isinstance(story, Estimate) else story.reading.question.form == "who"
    chains = [(), *((person,) for person in BeliefGrid(story).people)] if asks_who else [_chain(story)]
    return "\n".join(_explained(story, chain, steps) for chain in chains)


def _explained(story: Simulation | Estimate, chain: Chain, steps: Sequence[str]) -> str:
    beliefs = _beliefs(story, chain, as_asked=True)
    belief, formed = beliefs[-1], formed_at(beliefs)

    def step(index: int) -> str:
        return f"step {index + 1}, {quoted(steps[index])}"

    if formed is None:
        lines = [f"{chain_words(chain)}: {UNKNOWN}. No step gives any evidence for it."]
    elif not chain:
        return f"The answer, {belief or UNKNOWN}, comes from {step(formed)}"
    else:
        how = "formed" if belief else "lost"
        lines = [f"{chain_words(chain)}: {belief or UNKNOWN}. That belief was {how} at {step(formed)}"]
    reality = _beliefs(story, ())
    missed = []
    for index, views in enumerate(_news(story)):
        changed = reality[index] != (reality[index - 1] if index else None)
        news = [view for view in views if changed or not view.accepts]
        if index > (-1 if formed is None else formed) and news and not any(view.reaches(chain) for view in news):
            missed.append(f"{_who_missed(chain, news[-1])} {step(index)}")
    if len(missed) > _MOST_MISSED:
        missed[_MOST_MISSED:] = [f"There are {len(missed) - _MOST_MISSED} more such steps."]
    return "\n".join(lines + (missed or (["No later step was missed."] if formed is not None else [])))


def _news(story: Simulation | Estimate) -> list[list[View]]:
    if isinstance(story, Simulation):
        return story.timeline.news(story.reading.question)
    account = story.account
    return [[news.view for news in account.news if news.step == step and news.value] for step in range(account.steps)]


def _who_missed(chain: Chain, view: View) -> str:
    if not chain:
        return "It is only a claim at"
    depth = next((depth for depth in range(1, len(chain)) if view.of_chain(chain[:depth]) is UNAWARE), len(chain))
    verb = "missed" if view.of_chain(chain[:depth]) is UNAWARE else "was not swayed by"
    onlookers = f"{chain_words(chain[: depth - 1])} " if depth > 1 else ""
    return f"{onlookers}{chain[depth - 1]} {verb}"
