"""The model's own reasoned answer, for a question that belief tracking does not cover: irony, a motive, a faux pas."""

import re
from collections.abc import Callable
from dataclasses import dataclass, replace

from doxa.agent.engines.protocol import Engine, Request, Weigher
from doxa.agent.generators import prompts
from doxa.agent.generators.extractor import extract
from doxa.simulator.problem import Problem
from doxa.simulator.result import Usage
from doxa.simulator.support.progress import Monitor, Progress
from doxa.simulator.text.choices import letters

_REASONING_TOKENS, _ANSWER_TOKENS = 72, 32
_REPLY_TOKENS = 512


@dataclass(frozen=True, slots=True)
class Opinion:
    reasoning: str
    answer: str | None
    """None where none could be read."""
    usage: Usage


def opine(engine: Engine, monitor: Monitor, problem: Problem) -> Opinion:
    monitor.emit(Progress("Asking the model"))
    session, turns = engine.session(monitor), prompts.opinion_turns(problem)
    options = problem.possible_answers
    if not isinstance(session, Weigher):
        ((reply,),) = session.write([Request(turns, _REPLY_TOKENS)])
        found = extract(reply, options, letters(problem.choices), problem.question, problem.steps)
        reasoning = " ".join(found.reasoning.split()).removeprefix(prompts.OPINION_PREFILL).strip()
        return Opinion(reasoning, found.answer, session.usage)
    # A small model rambles and strays from the options, so it is led through the two parts where that can be done.
    begun = Request(turns, _REASONING_TOKENS, prefill=prompts.OPINION_PREFILL, is_enough=_has_sentences(2))
    reasoning = session.write([begun])[0][0].text.strip()
    cued = replace(begun, parts=(f" {reasoning}", prompts.OPINION_CUE), max_tokens=_ANSWER_TOKENS)
    if options:
        sums = session.likelihoods(replace(cued, choices=[f" {option}" for option in options]))
        likelihoods = [total / session.count_tokens(f" {option}") for total, option in zip(sums, options, strict=True)]
        answer: str | None = options[likelihoods.index(max(likelihoods))]
    else:
        ((reply,),) = session.write([replace(cued, is_enough=_has_sentences(1))])
        answer = extract(replace(reply, text=prompts.OPINION_CUE + reply.text), question=problem.question).answer
    return Opinion(
        reasoning, answer, replace(session.usage, generated=session.count_tokens(f" {reasoning} {answer or ''}"))
    )


def _has_sentences(count: int) -> Callable[[str], bool]:
    """The end of a line is enough too."""
    return lambda text: "\n" in text.lstrip() or len(re.findall(r"[.!?]\W*(?:\s|$)", text)) >= count
