"""The plain way, which the fast paths are timed and tested against.

Traces come from `generate` with `num_return_sequences`. The verifier reads the whole prefix once for each step
of each sample. The prompts and the kind of trace are Doxa's own.
"""

from collections import Counter
from collections.abc import Sequence
from itertools import chain
from typing import Any

import torch

from doxa.agent.generators import prompts
from doxa.agent.generators.free import Writer
from doxa.agent.generators.guided import Scaffold
from doxa.agent.lm_pbm import PooledLmPBM
from doxa.agent.models.pool import PooledModel
from doxa.simulator import Problem, TraceStep

Trace = tuple[TraceStep, ...]


def guided_traces(problem: Problem, scaffold: Scaffold, n: int, temperature: float) -> list[Trace]:
    """One call per step and last belief, kept to the options by constrained decoding."""
    traces: list[Trace] = [()] * n
    for step, sentence in enumerate(problem.steps):
        before = [trace[-1].belief if trace else None for trace in traces]
        drawn = {b: iter(_beliefs(scaffold, step, b, count, temperature)) for b, count in Counter(before).items()}
        traces = [(*trace, TraceStep(sentence, next(drawn[b]))) for trace, b in zip(traces, before, strict=True)]
    return traces


def free_traces(writer: Writer, n: int) -> list[Trace]:
    """One call for whole traces. The cues are forced, since a small model would lose its place."""
    lm, prompt = writer.lm, writer.context(())
    rows = [_ForcedRow(writer) for _ in range(n)]

    def force(tokens: torch.Tensor, scores: torch.Tensor) -> torch.Tensor:
        for at, row in enumerate(rows):
            if row.due:
                scores[at] = -torch.inf
                scores[at, row.due[0]] = 0
        return scores

    def finished(tokens: torch.Tensor, scores: Any, **_: Any) -> torch.Tensor:
        return torch.tensor([row.take(token) for row, token in zip(rows, tokens[:, -1].tolist(), strict=True)])

    options = {"logits_processor": [force], "stopping_criteria": [finished], "eos_token_id": None}
    _generate(lm, prompt, n, writer.temperature, writer.longest_trace, **options)
    return [tuple(row.steps) for row in rows]


@torch.no_grad()
def step_scores(pbm: PooledLmPBM, problem: Problem, trace: Sequence[TraceStep]) -> list[float]:
    tokens, scores = pbm.wording.prompt(problem), []
    for step in trace:
        tokens += pbm.wording.step(step)
        logits = pbm.lm.model(torch.tensor([tokens], device=pbm.lm.model.device), use_cache=False, logits_to_keep=1)
        right, wrong = logits.logits[0, -1, pbm.wording.answers].float()
        scores.append(float((right - wrong).sigmoid()))
    return scores


class _ForcedRow:
    def __init__(self, writer: Writer) -> None:
        self.writer = writer
        self.steps: list[TraceStep] = []
        self.written: list[int] = []
        self.due: list[int] = []

    def take(self, token: int) -> bool:
        """Whether the trace is finished."""
        cues = self.writer.cues
        if self.due:
            del self.due[0]
        elif len(self.steps) < len(cues):
            self.written.append(token)
            if step := self.writer.step(len(self.steps), self.written):
                self.steps.append(step)
                closing = self.writer.lm.encode("\n" if step.parsed else prompts.free_reply(TraceStep("", None)))
                self.written, self.due = [], list(chain(closing, *cues[len(self.steps) : len(self.steps) + 1]))
        return len(self.steps) == len(cues)


def _beliefs(scaffold: Scaffold, step: int, before: str | None, n: int, temperature: float) -> list[str | None]:
    lm, options = scaffold.lm, {scaffold.spellings[option]: option for option in scaffold.options[step]}
    if len(options) == 1:
        return list(options.values()) * n
    prompt = list(chain(scaffold.opening, *scaffold.sentences[: step + 1], scaffold.cues[before]))

    def allowed(_: int, tokens: torch.Tensor) -> list[int]:
        written = tuple(tokens[len(prompt) :].tolist())
        following = [s[len(written)] for s in options if s[: len(written)] == written and s != written]
        return following or [lm.tokenizer.eos_token_id]

    rows = _generate(lm, prompt, n, temperature, max(map(len, options)), prefix_allowed_tokens_fn=allowed)
    return [next(option for s, option in options.items() if tuple(row[: len(s)]) == s) for row in rows]


def _generate(
    lm: PooledModel, prompt: Sequence[int], n: int, heat: float, most: int, **options: Any
) -> list[list[int]]:
    tokens = torch.tensor([prompt], device=lm.model.device)
    sampling = {"do_sample": True, "temperature": heat, "top_k": 0, "top_p": 1.0} if heat else {"do_sample": False}
    written = lm.model.generate(
        tokens,
        attention_mask=torch.ones_like(tokens),
        num_return_sequences=n,
        max_new_tokens=most,
        pad_token_id=lm.tokenizer.eos_token_id,
        **sampling,
        **options,
    )
    return written[:, len(prompt) :].tolist()
