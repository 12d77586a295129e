"""The model's own reasoned answer, for a question that belief tracking does not cover: irony, a motive, a faux pas."""

import re
from collections.abc import Sequence
from dataclasses import dataclass

from doxa.agent.engines.protocol import Engine, Request
from doxa.agent.generators import prompts
from doxa.agent.generators.parsing import parse_choice
from doxa.agent.models.pool import PooledModel
from doxa.agent.token_tree import TokenTree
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


def opine(lm: PooledModel, monitor: Monitor, problem: Problem) -> Opinion:
    monitor.emit(Progress("Asking the model"))
    tree = TokenTree(lm.model)
    opening = lm.encode_opening(prompts.opinion_turns(problem), prompts.OPINION_PREFILL)
    options = _options(problem)
    spellings = [lm.encode(f" {option}") for option in options]
    cue = lm.encode(prompts.OPINION_CUE)
    lm.refuse_too_long(len(opening + cue) + _REASONING_TOKENS + max([_ANSWER_TOKENS, *map(len, spellings)]))

    def write(after: list[int], most: int, sentences: int) -> str:
        tokens: list[int] = []
        text = ""
        while len(tokens) < most and len(re.findall(r"[.!?]\W*(?:\s|$)", text)) < sentences and "\n" not in text:
            with lm.lease(monitor):
                tokens.append(int(tree.logits([after + tokens])[0].argmax()))
            if tokens[-1] in lm.ending_tokens:
                break
            text = str(lm.tokenizer.decode(tokens, skip_special_tokens=True)).lstrip()
        return text.strip()

    def likelihood(spelling: list[int]) -> float:
        with lm.lease(monitor):
            chances = tree.logits([context + spelling[:at] for at in range(len(spelling))]).log_softmax(-1)
        return float(chances[range(len(spelling)), spelling].mean())

    reasoning = write(opening, _REASONING_TOKENS, sentences=2)
    context = opening + lm.encode(f" {reasoning}") + cue
    if options:
        answer = options[spellings.index(max(spellings, key=likelihood))]
    else:
        answer = write(context, _ANSWER_TOKENS, sentences=1).rstrip(".") or UNKNOWN
    return Opinion(reasoning, answer, Usage(len(opening + cue), generated=len(lm.encode(f" {reasoning} {answer}"))))


def opine_on(engine: Engine, monitor: Monitor, problem: Problem) -> Opinion:
    monitor.emit(Progress("Asking the model"))
    request = Request(prompts.opinion_turns(problem), 2 * (_REASONING_TOKENS + _ANSWER_TOKENS))
    (reply,) = engine.write([request], monitor)
    reasoning, *said = re.split(r"[*_]*\bAnswer[*_]*:[*_]*", reply.completions[0].text, maxsplit=1)
    reasoning = " ".join(reasoning.split()).removeprefix(prompts.OPINION_PREFILL).strip()
    answer = "".join(said).strip().partition("\n")[0].rstrip(".")
    if options := _options(problem):
        answer = (
            parse_choice("", answer, options).belief or parse_choice("", answer.split(",")[0], options).belief or ""
        )
    return Opinion(reasoning, answer or UNKNOWN, reply.usage)


def _options(problem: Problem) -> Sequence[str]:
    return problem.choices or (("yes", "no") if asks_yes_or_no(problem.question) else ())
