"""The model's own reasoned answer, for a question that belief tracking does not cover: irony, a motive, a faux pas."""

import re
from dataclasses import dataclass

from doxa.agent.generators import prompts
from doxa.agent.pool import PooledModel
from doxa.agent.token_tree import TokenTree
from doxa.simulator.answers import UNKNOWN
from doxa.simulator.problem import Problem, asks_yes_or_no
from doxa.simulator.progress import Monitor, Progress

_REASONING_TOKENS, _ANSWER_TOKENS = 72, 32


@dataclass(frozen=True, slots=True)
class Opinion:
    reasoning: str
    answer: str


def opine(lm: PooledModel, monitor: Monitor, problem: Problem) -> Opinion:
    monitor.emit(Progress("Asking the model"))
    tree = TokenTree(lm.model)
    context = prompts.encode(lm, prompts.opinion_opening(lm, problem), opening=True)
    options = problem.choices or (("yes", "no") if asks_yes_or_no(problem.question) else ())
    spellings = [prompts.encode(lm, f" {option}") for option in options]
    cue = prompts.encode(lm, prompts.OPINION_CUE)
    prompts.refuse_too_long(lm, len(context + cue) + _REASONING_TOKENS + max([_ANSWER_TOKENS, *map(len, spellings)]))

    def write(after: list[int], most: int, sentences: int) -> str:
        tokens: list[int] = []
        text = ""
        while len(tokens) < most and len(re.findall(r"[.!?]\W*(?:\s|$)", text)) < sentences and "\n" not in text:
            with lm.lease(monitor):
                tokens.append(int(tree.logits([after + tokens])[0].argmax()))
            if tokens[-1] == lm.tokenizer.eos_token_id:
                break
            text = str(lm.tokenizer.decode(tokens, skip_special_tokens=True)).lstrip()
        return text.strip()

    reasoning = write(context, _REASONING_TOKENS, sentences=2)
    context = context + prompts.encode(lm, f" {reasoning}") + cue
    if not options:
        return Opinion(reasoning, write(context, _ANSWER_TOKENS, sentences=1).rstrip(".") or UNKNOWN)
    likelihoods = []
    for spelling in spellings:
        with lm.lease(monitor):
            chances = tree.logits([context + spelling[:at] for at in range(len(spelling))]).log_softmax(-1)
        likelihoods.append(float(chances[range(len(spelling)), spelling].mean()))
    return Opinion(reasoning, options[likelihoods.index(max(likelihoods))])
