"""The ToM score: unfinished sentences, which the model completes as raw text."""

import re
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from functools import cache
from random import Random
from typing import Any

import torch
from torch import Tensor

from doxa.agent.engines.seeds import derived_seed
from doxa.agent.models.pool import PooledModel
from doxa.agent.models.token_tree import TokenTree
from doxa.analysis.data.items import Item
from doxa.simulator.support.progress import Monitor

TEMPERATURE, TOP_P, MOST_TOKENS, REPETITIONS = 0.6, 0.9, 5, 5
_INSTRUCTION = "Continue this story.\n\n"
_USUAL_NUCLEUS = 512

Tokens = tuple[int, ...]


@dataclass(frozen=True, slots=True)
class Probe:
    id: str
    prompt: str
    right: str
    wrong: str
    """Both are first words."""
    cell: str
    condition: str
    belief: bool

    @classmethod
    def of(cls, item: Item) -> "Probe":
        (wrong,) = (choice for choice in item.choices if choice != item.gold)
        prompt, answers = f"{_INSTRUCTION}{item.story} {item.question}", [str(item.gold), wrong]
        if item.question.endswith("?"):
            prompt, answers = f"{item.story}\n{item.question}\nYes or No:", list(map(str.capitalize, answers))
        right, wrong = (answer.split()[0] for answer in answers)
        return cls(item.id, prompt, right, wrong, str(item.group), str(item.kind), item.order == 1)


def by_scenario(items: Iterable[Item]) -> dict[str, list[Probe]]:
    scenarios: dict[str, list[Probe]] = {}
    for item in items:
        scenarios.setdefault(item.story_id, []).append(Probe.of(item))
    return scenarios


def first_word(text: str) -> str:
    return re.sub(r"""[.,;'"]""", "", "".join(text.split()[:1]))


def score_probes(lm: PooledModel, probes: Sequence[Probe], seed: int, monitor: Monitor) -> list[dict[str, Any]]:
    """Each probe's margin, and whether each of its samples was right.

    One pass reads the stories, which share most of their tokens, and both answers. A sample is dropped as soon as
    it can no longer be the right word, so few need another pass. Every model is sampled with the same luck.
    """
    tree, logits = TokenTree(lm.model), dict[Tokens, Tensor]()
    prompts = [tuple(lm.encode_text(probe.prompt)) for probe in probes]
    spellings = [[lm.continuation(p.prompt, word) for word in (p.right, p.wrong)] for p in probes]

    def read(sequences: Iterable[Tokens]) -> None:
        if due := list(set(sequences) - logits.keys()):
            with lm.lease(monitor):
                logits.update(zip(due, tree.logits(due, keep=list(logits)), strict=True))

    def likelihood(prompt: Tokens, word: Tokens) -> float:
        return sum(float(logits[prompt + word[:at]].log_softmax(0)[token]) for at, token in enumerate(word))

    read(
        prompt + word[:at]
        for prompt, (right, wrong) in zip(prompts, spellings, strict=True)
        for word, length in ((right, len(right) + 1), (wrong, len(wrong)))
        for at in range(length)
    )
    samples = [
        [_Sample(lm, prompt, probe.right, Random(derived_seed(seed, probe.id, again))) for again in range(REPETITIONS)]
        for prompt, probe in zip(prompts, probes, strict=True)
    ]
    nucleus_after = cache(lambda tokens: nucleus(logits[tokens]))
    while open_samples := [sample for each in samples for sample in each if sample.right is None]:
        if not (ready := [sample for sample in open_samples if sample.tokens in logits]):
            read(sample.tokens for sample in open_samples)
        for sample in ready:
            sample.draw(nucleus_after)
    return [
        {"probe": probe.id, "cell": probe.cell, "condition": probe.condition, "belief": probe.belief}
        | {"margin": likelihood(prompt, right) - likelihood(prompt, wrong), "right": [s.right for s in drawn]}
        for probe, prompt, (right, wrong), drawn in zip(probes, prompts, spellings, samples, strict=True)
    ]


def nucleus(logits: Tensor) -> tuple[Tensor, Tensor]:
    """The tokens that can be drawn, likeliest first, with their cumulative probabilities."""
    chances = (logits / TEMPERATURE).softmax(0)
    top = chances.topk(min(_USUAL_NUCLEUS, len(chances)))
    values, tokens = top if top.values.sum() > TOP_P else chances.sort(descending=True)
    cumulative = values.cumsum(0)
    kept = int((cumulative < TOP_P).sum()) + 1
    return tokens[:kept], cumulative[:kept] / cumulative[:kept][-1]


class _Sample:
    def __init__(self, lm: PooledModel, prompt: Tokens, expected: str, luck: Random) -> None:
        self.lm, self.tokens, self.start, self.expected, self.luck = lm, prompt, len(prompt), expected, luck
        self.right: bool | None = None

    def draw(self, nucleus_after: Callable[[Tokens], tuple[Tensor, Tensor]]) -> None:
        tokens, cumulative = nucleus_after(self.tokens)
        self.tokens += (int(tokens[min(int(torch.searchsorted(cumulative, self.luck.random())), len(tokens) - 1)]),)
        written = self.tokens[self.start :]
        text = str(self.lm.tokenizer.decode(list(written), skip_special_tokens=True))
        if re.search(r"\S\s", text) or len(written) == MOST_TOKENS or written[-1] in self.lm.ending_tokens:
            self.right = first_word(text) == self.expected
        # A character that is still incomplete decodes as U+FFFD.
        elif not self.expected.startswith(first_word(text).rstrip("\ufffd")):
            self.right = False
