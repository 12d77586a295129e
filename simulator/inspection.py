"""A simulated story seen from every side: who believes what, why, and what another story would change."""

from dataclasses import dataclass, replace

from doxa.simulator.answers import UNKNOWN
from doxa.simulator.errors import quoted
from doxa.simulator.events import Question
from doxa.simulator.simulation import Simulation
from doxa.simulator.updates import UNAWARE, View

_MOST_PEOPLE = 12
_MOST_MISSED = 8


@dataclass(frozen=True, slots=True)
class Cell:
    belief: str | None
    false: bool
    """It differs from what it is a belief about: reality, or the other person's belief."""


class BeliefGrid:
    """First- and second-order beliefs about a question's matter. The question's own people come first."""

    def __init__(self, simulation: Simulation) -> None:
        self.question = question = replace(simulation.reading.question, at_start=False)
        everyone = list(dict.fromkeys([*question.chain, *simulation.timeline.people]))
        self.people, self.left_out = everyone[:_MOST_PEOPLE], len(everyone[_MOST_PEOPLE:])
        chains = [(), *((a,) for a in self.people), *((a, b) for a in self.people for b in self.people if a != b)]
        self.beliefs = {chain: simulation.timeline.beliefs(replace(question, chain=chain)) for chain in chains}

    def cell(self, chain: tuple[str, ...], step: int) -> Cell:
        belief = self.beliefs[chain][step]
        return Cell(belief, belief is not None and belief != self.beliefs[chain[1:]][step])


def chain_words(chain: tuple[str, ...]) -> str:
    return " ".join(f"{person} thinks" for person in chain) or "Really"


def matter_words(question: Question) -> str:
    forms = {"place": "where the {} is", "person": "where {} is", "contents": "what is in the {}"}
    return forms[question.matter].format(question.subject)


def changed_beliefs(before: Simulation, after: Simulation) -> list[tuple[str, str, str]]:
    """Whose final belief differs between two stories, with the old and the new one."""
    old, new = (
        {chain: beliefs[-1] for chain, beliefs in BeliefGrid(story).beliefs.items()}
        | {story.reading.question.chain: story.beliefs[-1]}
        for story in (before, after)
    )
    chains = sorted(old | new, key=len)
    return [
        (chain_words(chain), old.get(chain) or UNKNOWN, new.get(chain) or UNKNOWN)
        for chain in chains
        if old.get(chain) != new.get(chain)
    ]


def formed_at(beliefs: tuple[str | None, ...]) -> int | None:
    """The step since which the last belief has been held. None if there never was one."""
    changes = [step for step, pair in enumerate(zip((None, *beliefs), beliefs, strict=False)) if pair[0] != pair[1]]
    return changes[-1] if changes else None


def explanation(simulation: Simulation) -> str:
    """The step at which the belief was formed, and the later ones that passed it by."""
    question, steps = simulation.reading.question, simulation.reading.steps
    chain, belief, formed = question.chain, simulation.beliefs[-1], formed_at(simulation.beliefs)

    def step(index: int) -> str:
        return f"step {index + 1}, {quoted(steps[index].text)}"

    if formed is None:
        lines = [f"{chain_words(chain)}: {UNKNOWN}. No step gives any evidence for it."]
    elif not chain:
        return f"The answer, {belief or UNKNOWN}, comes from {step(formed)}"
    else:
        how = "formed" if belief else "lost"
        lines = [f"{chain_words(chain)}: {belief or UNKNOWN}. That belief was {how} at {step(formed)}"]
    reality = simulation.timeline.beliefs(replace(question, chain=(), at_start=False))
    missed = []
    for index, views in enumerate(simulation.timeline.news(question)):
        changed = reality[index] != (reality[index - 1] if index else None)
        news = [view for view in views if changed or not view.accepts]
        if index > (-1 if formed is None else formed) and news and not any(view.reaches(chain) for view in news):
            missed.append(f"{_who_missed(chain, news[-1])} {step(index)}")
    if len(missed) > _MOST_MISSED:
        missed[_MOST_MISSED:] = [f"There are {len(missed) - _MOST_MISSED} more such steps."]
    return "\n".join(lines + (missed or (["No later step was missed."] if formed is not None else [])))


def _who_missed(chain: tuple[str, ...], view: View) -> str:
    if not chain:
        return "It is only a claim at"
    depth = next((depth for depth in range(1, len(chain)) if view.of_chain(chain[:depth]) is UNAWARE), len(chain))
    verb = "missed" if view.of_chain(chain[:depth]) is UNAWARE else "was not swayed by"
    onlookers = f"{chain_words(chain[: depth - 1])} " if depth > 1 else ""
    return f"{onlookers}{chain[depth - 1]} {verb}"
