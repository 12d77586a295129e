"""Gives an answer its status. A wrong `exact` or `verified` is the worst fault that Doxa can have."""

from doxa.agent.branches import Branch
from doxa.simulator.answers import UNKNOWN, answer_key, matching_choice
from doxa.simulator.errors import quoted
from doxa.simulator.problem import Problem
from doxa.simulator.simulation import Simulation
from doxa.simulator.trace import Result, Status
from doxa.verifier.protocol import Scorer, Verdict


def conclude(
    problem: Problem, chosen: Branch, scorer: Scorer | None, simulation: Simulation | None, declined: str | None
) -> Result:
    """`declined` is why the simulator gave no `simulation`, if it was asked."""
    steps = tuple(chosen)
    option = matching_choice(steps[-1].belief, problem.choices)
    found = option or steps[-1].belief or UNKNOWN
    simulated = simulation.beliefs if simulation else None
    if simulation and (exact := simulation.answer(problem.choices)):
        same = answer_key(exact) == answer_key(found)
        reason = None if same else f"The search picked {quoted(found)}, which the simulator overrules."
        return Result(exact, Status.EXACT, problem.convention, steps, 1.0, reason, found, simulated)

    if simulated:
        verdict = Verdict(None, f"The simulator's answer, {quoted(simulated[-1] or UNKNOWN)}, is none of the choices.")
    elif not steps[-1].parsed:
        verdict = Verdict(None, "No trace ended on a belief that could be read. Try --generator guided.")
    elif problem.choices and option is None:
        verdict = Verdict(None, "No trace ended on one of the choices.")
    else:
        verdict = scorer.verdict(steps) if scorer else Verdict(None, "No verifier was used.")
    status = Status.UNVERIFIED if verdict.objection else Status.VERIFIED
    reason = " ".join(filter(None, [declined, verdict.objection])) if verdict.objection else None
    return Result(found, status, problem.convention, steps, verdict.confidence, reason, found, simulated)
