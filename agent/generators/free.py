"""The free generator: the model writes each step's remark and belief, as in the DEL-ToM paper."""

import re
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass

import torch

from doxa.agent.generators import prompts
from doxa.agent.generators.protocol import Proposals, Proposer, Sampling
from doxa.agent.pool import PooledModel
from doxa.agent.token_tree import TokenTree
from doxa.simulator.answers import UNKNOWN, answer_key
from doxa.simulator.problem import Problem
from doxa.simulator.progress import Monitor
from doxa.simulator.trace import TraceStep

STEP_TOKENS = 48
_GROUP = 32
_STEP = re.compile(r"(?P<remark>[^\[\]]*)\[(?P<belief>[^\[\]\n]*\w[^\[\]\n]*)\]")


def parse_step(sentence: str, written: str) -> TraceStep:
    if not (match := _STEP.match(written)):
        return TraceStep(sentence, None, remark=" ".join(written.split()), parsed=False)
    belief = None if answer_key(match["belief"]) == UNKNOWN else match["belief"].strip()
    return TraceStep(sentence, belief, remark=" ".join(match["remark"].split()))


@dataclass(frozen=True, slots=True)
class FreeGenerator:
    lm: PooledModel
    monitor: Monitor
    instructions: str | None = None

    def proposer(self, problem: Problem, sampling: Sampling) -> Proposer:
        return _Writer(self, problem, sampling)


class _Writer:
    def __init__(self, generator: FreeGenerator, problem: Problem, sampling: Sampling) -> None:
        self.lm = lm = generator.lm
        self.monitor = generator.monitor
        self.problem = problem
        self.temperature = sampling.temperature
        self.rng = torch.Generator().manual_seed(sampling.seed)
        self.tree = TokenTree(lm.model)
        self.opening = prompts.encode(lm, prompts.free_opening(lm, problem, generator.instructions), opening=True)
        scaffold = prompts.free_trace([TraceStep(text, None, remark="") for text in problem.steps])
        longest_trace = len(prompts.encode(lm, scaffold)) + STEP_TOKENS * len(problem.steps)
        prompts.refuse_too_long(lm, len(self.opening) + longest_trace)

    def propose(self, traces: Sequence[Sequence[TraceStep]], counts: Sequence[int]) -> list[Proposals]:
        number = len(traces[0]) + 1
        sentence = self.problem.steps[number - 1]
        texts = (prompts.free_trace(trace) + prompts.free_cue(number, sentence) for trace in traces)
        contexts = [self.opening + prompts.encode(self.lm, text) for text in texts]
        owners = [owner for owner, count in enumerate(counts) for _ in range(count)]
        proposals: list[Counter[TraceStep]] = [Counter() for _ in traces]
        # Groups bound the cache's memory at any N.
        for at in range(0, len(owners), _GROUP):
            group = owners[at : at + _GROUP]
            for owner, written in zip(group, self._write([contexts[owner] for owner in group]), strict=True):
                proposals[owner][parse_step(sentence, written)] += 1
        return [dict(drawn) for drawn in proposals]

    def _write(self, contexts: list[list[int]]) -> list[str]:
        written: list[list[int]] = [[] for _ in contexts]
        texts = [""] * len(contexts)
        writing = list(range(len(contexts)))
        for _ in range(STEP_TOKENS):
            sequences = [context + tokens for context, tokens in zip(contexts, written, strict=True)]
            with self.lm.lease(self.monitor):
                logits = self.tree.logits([sequences[row] for row in writing], keep=sequences)
            if self.temperature > 0:
                chances = (logits / max(self.temperature, 1e-4)).softmax(-1)
                tokens = torch.multinomial(chances, 1, generator=self.rng)[:, 0]
            else:
                tokens = logits.argmax(-1)
            for row, token in zip(list(writing), tokens.tolist(), strict=True):
                written[row].append(token)
                text = str(self.lm.tokenizer.decode(written[row], skip_special_tokens=True))
                texts[row], next_step, _ = text.partition("\nStep")
                if "]" in text or next_step or token == self.lm.tokenizer.eos_token_id:
                    writing.remove(row)
            if not writing:
                break
        return texts
