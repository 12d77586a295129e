"""The simulator's front door: text in, exact beliefs out."""

from collections.abc import Iterable
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

from doxa.simulator.answering import answers
from doxa.simulator.belief.timeline import Timeline
from doxa.simulator.choices import chosen_option
from doxa.simulator.convention import Convention
from doxa.simulator.doubts import check_doubts
from doxa.simulator.epistemic import kripke_models
from doxa.simulator.grammar.reader import Reading, read
from doxa.simulator.messages import answer_each, problems_in
from doxa.simulator.problem import Problem
from doxa.simulator.result import Result, Status, TraceStep
from doxa.simulator.stage import stage
from doxa.simulator.support.errors import InputError, NotUnderstood, Unclear, quoted
from doxa.simulator.text.answers import UNKNOWN
from doxa.simulator.updates import Fact
from doxa.simulator.world.actions import Spot
from doxa.simulator.worlds import pictured_fact, world_label


@dataclass(frozen=True, slots=True)
class Simulation:
    reading: Reading
    timeline: Timeline
    beliefs: tuple[str | None, ...]

    def answer(self, choices: tuple[str, ...]) -> str | None:
        """None if there are options and the answer is not, beyond doubt, one of them."""
        if not choices:
            return self.beliefs[-1] or UNKNOWN
        question = self.reading.question
        history = self.timeline.history(Fact("place", question.subject), question.chain)
        spots = [spot for spot in history if isinstance(spot, Spot) and spot.holder == self.beliefs[-1]]
        relation = spots[0 if question.at_start else -1].relation if spots and not self.reading.guesses else None
        return chosen_option(self.beliefs[-1], relation, question, choices)


def simulate(problem: Problem) -> Simulation:
    """Raises `NotUnderstood` unless every sentence and the question have exactly one reading."""
    simulation = _simulate(problem, "in")
    guesses = simulation.reading.guesses
    if guesses and _simulate(problem, "on").beliefs != simulation.beliefs:
        why = 'the answer depends on whether that is in plain view; say "in" or "on"'
        raise NotUnderstood(problem.steps[guesses[0]], why, guesses[0] + 1)
    check_doubts(problem, simulation.reading, simulation.timeline, simulation.beliefs)
    return simulation


def _simulate(problem: Problem, guess: str) -> Simulation:
    reading = read(problem, guess)
    timeline = stage(reading.steps, problem.convention)
    try:
        return Simulation(
            reading, timeline, tuple(answers(timeline, reading.question, problem.convention, reading.cast))
        )
    except Unclear as why:
        raise NotUnderstood(problem.question, str(why)) from None


def solve(
    story: str,
    question: str | None = None,
    *,
    convention: Convention | str = Convention.EVERYDAY,
    choices: Iterable[str] = (),
) -> Result:
    """Answer with the simulator alone.

    Without `question`, the story ends with the question. The answers to any more are in `further`.
    """
    return answer_each(problems_in(story, question, convention, choices), solve_problem)


def solve_problem(problem: Problem) -> Result:
    simulation = simulate(problem)
    answer = simulation.answer(problem.choices)
    if answer is None:
        found = quoted(simulation.beliefs[-1] or UNKNOWN)
        raise InputError(f"The answer is {found}, which is not exactly one of the choices. Add it, or offer none.")
    steps = tuple(map(TraceStep, problem.steps, simulation.beliefs))
    return Result(answer, Status.EXACT, problem.convention, steps, confidence=1.0, simulated=simulation.beliefs)


if TYPE_CHECKING:
    from networkx import MultiDiGraph


def kripke_graphs(
    story: str, question: str | None = None, *, convention: Convention | str = Convention.EVERYDAY
) -> "list[MultiDiGraph[Any]]":
    """The model of the question's matter after each step.

    A node has a `label` and whether it is `actual`. An edge leads to a world that its `agent` thinks possible.
    """
    simulation = simulate(Problem.from_text(story, question, convention))
    return [model.to_networkx(world_label) for model in kripke_models(simulation.timeline, pictured_fact(simulation))]
