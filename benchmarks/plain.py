"""The plain way, which the fast paths are timed and tested against.

Traces come from `generate` with `num_return_sequences`. The verifier reads the whole prefix once for each step
of each sample. The prompts and the kind of trace are Doxa's own.
"""

from collections import Counter
from collections.abc import Sequence
from itertools import chain
from typing import Any

import torch

from doxa.agent.engines.protocol import Completion
from doxa.agent.generators import prompts
from doxa.agent.generators.parser import NEXT_STEP, parse_step
from doxa.agent.generators.protocol import STEP_TOKENS, StepOptions
from doxa.agent.models.lm_pbm import PooledLmPBM
from doxa.agent.models.pool import PooledModel
from doxa.simulator import Problem, TraceStep

Trace = tuple[TraceStep, ...]

_CLOSING = prompts.free_reply(TraceStep("", None))


def guided_traces(lm: PooledModel, problem: Problem, options: StepOptions, n: int, temperature: float) -> list[Trace]:
    """One call per step and last belief, kept to the options by constrained decoding."""
    traces: list[Trace] = [()] * n
    for step, sentence in enumerate(problem.steps):
        before = [trace[-1].belief if trace else None for trace in traces]
        drawn = {
            b: iter(_beliefs(lm, guided_prompt(lm, problem, step, b), options[step], count, temperature))
            for b, count in Counter(before).items()
        }
        traces = [(*trace, TraceStep(sentence, next(drawn[b]))) for trace, b in zip(traces, before, strict=True)]
    return traces


def guided_prompt(lm: PooledModel, problem: Problem, step: int, before: str | None) -> list[int]:
    opening = lm.encode_opening(prompts.guided_turns(problem, None), prompts.GUIDED_PREFILL)
    return list(chain(opening, *map(lm.encode, prompts.guided_parts(problem, step, before))))


def free_traces(lm: PooledModel, problem: Problem, n: int, temperature: float) -> list[Trace]:
    """One call for whole traces. The cues are forced, since a small model would lose its place."""
    cues = [lm.encode(prompts.free_cue(number, sentence)) for number, sentence in enumerate(problem.steps, 1)]
    prompt = lm.encode_opening(prompts.free_turns(problem, None)) + cues[0]
    longest = sum(len(cue) + STEP_TOKENS + len(lm.encode(_CLOSING)) for cue in cues)
    rows = [_ForcedRow(lm, problem, cues) for _ in range(n)]

    def force(tokens: torch.Tensor, scores: torch.Tensor) -> torch.Tensor:
        for at, row in enumerate(rows):
            if row.due:
                scores[at] = -torch.inf
                scores[at, row.due[0]] = 0
        return scores

    def finished(tokens: torch.Tensor, scores: Any, **_: Any) -> torch.Tensor:
        return torch.tensor([row.take(token) for row, token in zip(rows, tokens[:, -1].tolist(), strict=True)])

    options = {"logits_processor": [force], "stopping_criteria": [finished], "eos_token_id": None}
    _generate(lm, prompt, n, temperature, longest, **options)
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
    def __init__(self, lm: PooledModel, problem: Problem, cues: list[list[int]]) -> None:
        self.lm, self.problem, self.cues = lm, problem, cues
        self.steps: list[TraceStep] = []
        self.written: list[int] = []
        self.due: list[int] = []

    def take(self, token: int) -> bool:
        """Whether the trace is finished."""
        cues = self.cues
        if self.due:
            del self.due[0]
        elif len(self.steps) < len(cues):
            self.written.append(token)
            if step := self._finished_step():
                self.steps.append(step)
                closing = self.lm.encode("" if step.parsed else _CLOSING)
                self.written, self.due = [], list(chain(closing, *cues[len(self.steps) : len(self.steps) + 1]))
        return len(self.steps) == len(cues)

    def _finished_step(self) -> TraceStep | None:
        text, next_step, _ = self.lm.tokenizer.decode(self.written, skip_special_tokens=True).partition(NEXT_STEP)
        text, closed, _ = text.partition("]\n")
        ended = bool(closed or next_step) or self.written[-1] in self.lm.ending_tokens
        if not ended and len(self.written) < STEP_TOKENS:
            return None
        return parse_step(self.problem.steps[len(self.steps)], Completion(text + closed, cut=not ended))


def _beliefs(
    lm: PooledModel, prompt: list[int], beliefs: Sequence[str | None], n: int, temperature: float
) -> list[str | None]:
    options = {tuple(lm.encode(prompts.guided_choice(belief))): belief for belief in beliefs}
    if len(options) == 1:
        return list(options.values()) * n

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
