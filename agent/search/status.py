"""Gives an answer its status. A wrong `exact` or `verified` is the worst fault that Doxa can have."""

from dataclasses import replace

from doxa.agent.generators.opinion import Opinion
from doxa.agent.search.beams import Branch
from doxa.simulator.grammar.choices import chosen_option
from doxa.simulator.problem import Problem
from doxa.simulator.reader import Reading
from doxa.simulator.result import Result, Status, untraced_answer
from doxa.simulator.support.errors import quoted
from doxa.simulator.text.answers import UNKNOWN, same_answer
from doxa.simulator.text.choices import matching_choice
from doxa.verifier.protocol import Scorer, Verdict
from doxa.verifier.scorer import PBMScorer

_UNREAD = "the model was asked, but no answer could be read from its reply."


def conclude(
    problem: Problem, chosen: Branch, scorer: Scorer | None, reading: Reading | None, declined: str | None
) -> Result:
    """`declined` is why the grammar gave no reading, if it was asked."""
    steps = tuple(chosen)
    option = matching_choice(steps[-1].belief, problem.choices)
    found = option or steps[-1].belief or UNKNOWN
    simulated = reading.beliefs if reading and not reading.is_estimate else None
    result = Result(found, Status.UNVERIFIED, problem.convention, steps, None, None, found, simulated)
    result = result.with_reading(reading, problem.question)
    if reading and simulated and (exact := chosen_option(reading, problem.choices)):
        same = exact == found if problem.choices else same_answer(exact, found)
        reason = None if same else f"The search picked {quoted(found)}, which the simulator overrules."
        return replace(result, answer=exact, status=Status.EXACT, confidence=1.0, reason=reason)

    if simulated:
        verdict = Verdict(None, f"The simulator's answer, {quoted(simulated[-1] or UNKNOWN)}, is none of the choices.")
    elif not steps[-1].parsed:
        verdict = Verdict(None, "No trace ended on a belief that could be read. Try another --generator or --model.")
    elif problem.choices and option is None:
        verdict = Verdict(None, "No trace ended on one of the choices.")
    else:
        verdict = scorer.verdict(steps) if scorer else Verdict(None, "No verifier was used.")
    status = Status.UNVERIFIED if verdict.objection else Status.VERIFIED
    details = tuple(filter(None, [declined, verdict.detail]))
    estimate = scorer.estimate if isinstance(scorer, PBMScorer) else None
    return replace(
        result,
        status=status,
        confidence=verdict.confidence,
        reason=verdict.objection,
        details=details,
        estimate=estimate,
    )


def may_improve(problem: Problem, chosen: Branch, scorer: Scorer | None) -> bool:
    """Whether a wider search could find a better trace. It cannot where the verifier itself is unsure."""
    if not chosen[-1].parsed or (problem.choices and not matching_choice(chosen[-1].belief, problem.choices)):
        return True
    if isinstance(scorer, PBMScorer):
        # The second check has no bearing on this, and would load two networks that an exact answer does without.
        scorer = replace(scorer, second_check=lambda answer: None)
    return scorer is not None and scorer.verdict(tuple(chosen)).improvable


def opined(problem: Problem, opinion: Opinion) -> Result:
    if opinion.is_withheld:
        return replace(untraced_answer(problem, None, "", opinion.reasoning), unparsed=0)
    view = _UNREAD if opinion.answer is None else f"this is the model's own view: {opinion.reasoning}"
    reason = f"Belief tracking does not cover this question, so {view}"
    return untraced_answer(problem, opinion.answer, opinion.reasoning, reason)
