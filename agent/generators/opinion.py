"""The model's own reasoned answer, for a question that belief tracking does not cover: irony, a motive, a faux pas."""

import re
from collections.abc import Callable, Sequence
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
_MOST_TOLD = 2
_OF_OPINION = re.compile(
    r"(?i)^why\b|\b(?:feel\w*|felt|mean[st]?|motiv\w*|inten[dt]\w*|should\w*|iron\w+|sarca\w+|faux|rude|polite|tact\w*|"
    r"joking|sincere|upset|angry|happy|sad|purpose|wants?)\b"
)


@dataclass(frozen=True, slots=True)
class Opinion:
    reasoning: str
    answer: str | None
    """None where none could be read."""
    usage: Usage
    is_withheld: bool = False
    """No model was asked, and `reasoning` says what Doxa can tell instead."""


def asks_for_opinion(question: str) -> bool:
    return bool(_OF_OPINION.search(question))


def withheld(beliefs: Sequence[str]) -> Opinion:
    told = f"It can tell this much. {' '.join(beliefs[:_MOST_TOLD])} " * bool(beliefs)
    advice = "For an opinion, connect a capable language model with --server or --model, or in the app with F7."
    return Opinion(f"Doxa tracks who knows what, and this asks for more. {told}{advice}", None, Usage(), True)


def opine(engine: Engine, monitor: Monitor, problem: Problem, beliefs: Sequence[str] = ()) -> Opinion:
    monitor.emit(Progress("Asking the model"))
    session, turns = engine.session(monitor), prompts.opinion_turns(problem, beliefs)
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
