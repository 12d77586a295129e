"""Answers with the grammar and the belief engine alone. No model is loaded."""

from collections.abc import Iterable
from typing import TYPE_CHECKING, Any

from doxa.simulator.belief.diagram import pictured_fact, world_label
from doxa.simulator.belief.translation import kripke_models
from doxa.simulator.convention import Convention
from doxa.simulator.grammar.choices import chosen_option
from doxa.simulator.grammar.reader import GrammarReader
from doxa.simulator.problem import Problem, check_believers, problems_in
from doxa.simulator.result import Result, Status, TraceStep, answer_each
from doxa.simulator.support.errors import InputError, quoted
from doxa.simulator.text.answers import UNKNOWN

if TYPE_CHECKING:
    from networkx import MultiDiGraph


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
    check_believers(problem)
    reading = GrammarReader().read(problem)
    if (answer := chosen_option(reading, problem.choices)) is None:
        found = quoted(reading.answer.text or UNKNOWN)
        raise InputError(f"The answer is {found}, which is not exactly one of the choices. Add it, or offer none.")
    steps = tuple(map(TraceStep, problem.steps, reading.beliefs))
    result = Result(answer, Status.EXACT, problem.convention, steps, 1.0, simulated=reading.beliefs)
    return result.with_reading(reading, problem.question)


def kripke_graphs(
    story: str, question: str | None = None, *, convention: Convention | str = Convention.EVERYDAY
) -> "list[MultiDiGraph[Any]]":
    """The model of the question's fact after each step.

    A node has a `label` and whether it is `actual`. An edge leads to a world that its `agent` thinks possible.
    """
    check_believers(problem := Problem.from_text(story, question, convention))
    reading = GrammarReader().read(problem)
    return [model.to_networkx(world_label) for model in kripke_models(reading.timeline, pictured_fact(reading))]
