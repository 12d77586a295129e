"""What else a lesion may harm: perplexity, repeating a passage, and MMLU."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Self

import torch

from doxa.agent.decoding import Job, decode
from doxa.agent.pool import PooledModel
from doxa.agent.token_tree import TokenTree
from doxa.analysis.lesions.fisher import Sample, loss
from doxa.analysis.lesions.mmlu_files import Question, Subject
from doxa.analysis.lesions.probes import continuation
from doxa.simulator.progress import Monitor

_BEFORE, _AFTER = "Copy the text word for word.\n\nText:", "\n\nCopy:"


@torch.no_grad()
def block_loss(lm: PooledModel, block: Sample, monitor: Monitor) -> float:
    with lm.lease(monitor) as model:
        return float(loss(model, block))


@dataclass(frozen=True, slots=True)
class _Copy:
    tokens: tuple[int, ...]
    left: int

    @property
    def progress(self) -> float:
        return float(not self.left)

    def after(self, token: int) -> Self:
        return replace(self, tokens=(*self.tokens, token), left=self.left - 1)


def repetitions(lm: PooledModel, passages: Sequence[Sequence[int]], monitor: Monitor) -> list[Sequence[int]]:
    """The model's greedy copy of each passage, with as many tokens."""
    tree, before, after = TokenTree(lm.model), lm.encode(_BEFORE), lm.encode(_AFTER)
    lm.refuse_too_long(len(before + after) + 2 * max(map(len, passages)))
    jobs = [Job(_Copy((*before, *x, *after), len(x)), 1, len(x), 0, torch.Generator(), tree) for x in passages]
    copies = decode(lm, jobs, monitor.notices_only())
    return [drafts[0][0].tokens[-job.room :] for drafts, job in zip(copies, jobs, strict=True)]


def overlap(passage: Sequence[int], copy: Sequence[int]) -> float:
    return (Counter(passage) & Counter(copy)).total() / len(passage)


def in_order(passage: Sequence[int], copy: Sequence[int]) -> float:
    """By the longest common subsequence."""
    longest = [0] * (len(copy) + 1)
    for token in passage:
        above, longest = longest, [0]
        for at, other in enumerate(copy):
            longest.append(above[at] + 1 if token == other else max(above[at + 1], longest[at]))
    return longest[-1] / len(passage)


def mmlu_prompt(lm: PooledModel, subject: Subject, question: Question, shots: int) -> list[int]:
    """With as many of the worked examples as the context has room for."""
    heading = f"Questions on {subject.name.replace('_', ' ')}, with their answers.\n\n"
    worked = [f"{example.prompt} {example.letters[example.answer]}\n\n" for example in subject.examples[:shots]]
    while len(tokens := lm.encode("".join([heading, *worked, question.prompt]))) > lm.context and worked:
        worked.pop()
    lm.refuse_too_long(len(tokens))
    return tokens


def mmlu_grades(lm: PooledModel, subject: Subject, shots: int, monitor: Monitor) -> list[bool]:
    tree, grades = TokenTree(lm.model), []
    for question in subject.questions:
        letters = [continuation(lm, "Answer:", letter) for letter in question.letters]
        # Where the space before a letter is a token of its own, it belongs to the prompt.
        prompt = [*mmlu_prompt(lm, subject, question, shots), *letters[0][:-1]]
        with lm.lease(monitor):
            logits = tree.logits([prompt])[0]
        grades.append(int(logits[[letter[-1] for letter in letters]].argmax()) == question.answer)
    return grades
