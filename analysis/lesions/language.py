"""What else a lesion may harm: perplexity, repeating a passage, and MMLU."""

from collections import Counter
from collections.abc import Sequence

import torch

from doxa.agent.engines.local import LocalEngine
from doxa.agent.models.pool import PooledModel
from doxa.analysis.lesions.fisher import Sample, loss
from doxa.analysis.lesions.mmlu_files import Question, Subject
from doxa.simulator.support.progress import Monitor

_BEFORE, _AFTER = "Copy the text word for word.\n\nText:", "\n\nCopy:"


@torch.no_grad()
def block_loss(lm: PooledModel, block: Sample, monitor: Monitor) -> float:
    with lm.lease(monitor) as model:
        return float(loss(model, block))


def repetitions(lm: PooledModel, passages: Sequence[Sequence[int]], monitor: Monitor) -> list[Sequence[int]]:
    """The model's greedy copy of each passage, with as many tokens."""
    prompts = [[*lm.encode(_BEFORE), *passage, *lm.encode(_AFTER)] for passage in passages]
    return LocalEngine(lm).continuations(prompts, list(map(len, passages)), monitor)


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
    return tokens


def mmlu_grades(lm: PooledModel, subject: Subject, shots: int, monitor: Monitor) -> list[bool]:
    engine, grades = LocalEngine(lm), []
    for question in subject.questions:
        letters = [lm.continuation("Answer:", letter) for letter in question.letters]
        # Where the space before a letter is a token of its own, it belongs to the prompt.
        prompt = [*mmlu_prompt(lm, subject, question, shots), *letters[0][:-1]]
        logits = engine.logits([prompt], monitor)[0]
        grades.append(int(logits[[letter[-1] for letter in letters]].argmax()) == question.answer)
    return grades
