"""The model's own reasoned answer, for a question that belief tracking does not cover: irony, a motive, a faux pas."""

import re
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace

from doxa.agent.engines.protocol import Engine, Request, Session, Weigher
from doxa.agent.generators import prompts
from doxa.agent.generators.parser import parse_choice
from doxa.simulator.problem import Problem
from doxa.simulator.result import Usage
from doxa.simulator.support.progress import Monitor, Progress
from doxa.simulator.text.answers import UNKNOWN
from doxa.simulator.text.questions import asks_yes_or_no

_REASONING_TOKENS, _ANSWER_TOKENS = 72, 32


@dataclass(frozen=True, slots=True)
class Opinion:
    reasoning: str
    answer: str
    usage: Usage


def opine(engine: Engine, monitor: Monitor, problem: Problem) -> Opinion:
    monitor.emit(Progress("Asking the model"))
    session, turns = engine.session(monitor), prompts.opinion_turns(problem)
    options = problem.choices or (("yes", "no") if asks_yes_or_no(problem.question) else ())
    if not isinstance(session, Weigher):
        reasoning, answer = _parsed(
            _written(session, Request(turns, 2 * (_REASONING_TOKENS + _ANSWER_TOKENS))), options
        )
        return Opinion(reasoning, answer or UNKNOWN, session.usage)
    # A small model rambles and strays from the options, so it is led through the two parts where that can be done.
    begun = Request(turns, _REASONING_TOKENS, prefill=prompts.OPINION_PREFILL, is_enough=_has_sentences(2))
    reasoning = _written(session, begun)
    cued = replace(begun, parts=(f" {reasoning}", prompts.OPINION_CUE), max_tokens=_ANSWER_TOKENS)
    if options:
        sums = session.likelihoods(replace(cued, choices=[f" {option}" for option in options]))
        likelihoods = [total / session.count_tokens(f" {option}") for total, option in zip(sums, options, strict=True)]
        answer = options[likelihoods.index(max(likelihoods))]
    else:
        answer = _written(session, replace(cued, is_enough=_has_sentences(1))).rstrip(".") or UNKNOWN
    return Opinion(reasoning, answer, replace(session.usage, generated=session.count_tokens(f" {reasoning} {answer}")))


def _written(session: Session, request: Request) -> str:
    return session.write([request])[0][0].text.strip()


def _has_sentences(count: int) -> Callable[[str], bool]:
    """The end of a line is enough too."""
    return lambda text: "\n" in text.lstrip() or len(re.findall(r"[.!?]\W*(?:\s|$)", text)) >= count


def _parsed(reply: str, options: Sequence[str]) -> tuple[str, str | None]:
    """The reasoning and the answer of a whole reply."""
    reasoning, *said = re.split(r"[*_]*\bAnswer[*_]*:[*_]*", reply, maxsplit=1)
    reasoning = " ".join(reasoning.split()).removeprefix(prompts.OPINION_PREFILL).strip()
    answer = "".join(said).strip().partition("\n")[0].rstrip(".")
    if not options:
        return reasoning, answer
    return reasoning, parse_choice("", answer, options).belief or parse_choice("", answer.split(",")[0], options).belief
