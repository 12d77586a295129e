"""A story's Kripke models, for networkx."""

from typing import TYPE_CHECKING, Any

from doxa.simulator.conventions import Convention
from doxa.simulator.epistemic import kripke_models
from doxa.simulator.problem import Problem
from doxa.simulator.simulation import simulate
from doxa.simulator.worlds import pictured_fact, world_label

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
