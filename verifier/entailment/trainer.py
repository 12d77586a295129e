"""Trains the entailment network, in rounds that a killed run resumes from."""

import logging
from collections.abc import Sequence
from dataclasses import dataclass
from functools import partial
from pathlib import Path

import torch
from torch import Tensor
from torch.nn.functional import softplus
from torch.optim import AdamW

from doxa.simulator.quizzes.curriculum import training_quizzes
from doxa.simulator.quizzes.quiz import Item, Quiz
from doxa.simulator.support.progress import Monitor, Progress
from doxa.verifier.encoder import Encoder
from doxa.verifier.entailment.network import EntailmentNetwork, Tokens, hypothesis
from doxa.verifier.optimiser import Gradients, balanced, flushed_denormals, share_of_peak, two_workers, update
from doxa.verifier.reader.backbone import SECTION, Backbone, backbone_of
from doxa.verifier.settings import TrainSettings
from doxa.verifier.state import restore, store

_ROUND, _PACK_TOKENS = 200, 700
_WARM_UP, _FALL = 100, 1.3
_HEAD_RATE, _ADAPTER_RATE = 1e-3, 8e-4
_log = logging.getLogger(__name__)


@dataclass(frozen=True, slots=True)
class _Example:
    quiz: Quiz
    text: Tokens
    hypotheses: Sequence[Tokens]
    """Of each item, the right answer's first."""

    @property
    def size(self) -> int:
        return len(self.text) + sum(len(each) + 2 for each in self.hypotheses)


def train_entailment(encoder: Encoder, settings: TrainSettings, state: Path, monitor: Monitor) -> EntailmentNetwork:
    """The last weights are the result: no checkpoint is chosen by its score."""
    with torch.random.fork_rng([]):
        torch.manual_seed(settings.seed)
        network = EntailmentNetwork(encoder.model.config, settings.tuned_layers).to(encoder.model.device).train()
    groups = [
        {"params": list(network.head.parameters()), "peak": _HEAD_RATE},
        {"params": list(network.adapters.parameters()), "peak": _ADAPTER_RATE},
    ]
    backbone, optimiser = backbone_of(encoder), AdamW(groups, betas=(0.9, 0.99), weight_decay=0.01, fused=True)
    done = restore(state, network, [optimiser])
    with flushed_denormals(), two_workers(encoder.model.device) as workers:
        while done < settings.quizzes:
            numbers, losses = range(done, min(done + _ROUND, settings.quizzes)), list[float]()
            drawn = [[_example(encoder, quiz) for quiz in training_quizzes(settings.seed, n)] for n in numbers]
            batches = balanced(
                [[each for each in own if len(each.text) <= SECTION] for own in drawn], _PACK_TOKENS, done
            )
            for at, packs in enumerate(batches):
                reached = done + len(numbers) * (at + 1) // len(batches)
                monitor.emit(Progress("Training the entailment network", reached, settings.quizzes))
                for group in optimiser.param_groups:
                    group["lr"] = group["peak"] * share_of_peak(reached, settings.quizzes, _WARM_UP, _FALL)
                with encoder.lease():
                    gradients, found = zip(*workers.map(partial(_learn, network, backbone), packs), strict=True)
                update(network, [optimiser], gradients, workers)
                losses += (loss for own in found for loss in own)
            done = numbers.stop
            _log.info("%d: %.3f on %d questions", done, sum(losses) / len(losses), len(losses))
            store(state, done, network, [optimiser])
    return network.eval()


def _example(encoder: Encoder, quiz: Quiz) -> _Example:
    answers = ((item, (item.right, *item.wrong) if item.wrong else (None,)) for item in quiz.items)
    sentences = [quiz.text, *(hypothesis(item.question, each) for item, own in answers for each in own)]
    with encoder.lease():
        text, *hypotheses = encoder.tokenizer(sentences, add_special_tokens=False, verbose=False)["input_ids"]
    return _Example(quiz, text, hypotheses)


def _learn(network: EntailmentNetwork, backbone: Backbone, pack: Sequence[_Example]) -> tuple[Gradients, list[float]]:
    """With each question's loss."""
    texts = backbone.read(network.adapters, [each.text for each in pack])
    logits = network(backbone, [(text, each.hypotheses) for text, each in zip(texts, pack, strict=True)])
    items = [item for each in pack for item in each.quiz.items]
    losses = torch.stack(list(map(_loss, items, logits.split([1 + len(item.wrong) for item in items]))))
    return torch.autograd.grad(losses.sum(), list(network.parameters())), losses.tolist()


def _loss(item: Item, logits: Tensor) -> Tensor:
    """An answer has to beat the others, and also to be judged rightly by itself, since an open question has none."""
    if not item.wrong:
        return softplus(-logits[0] if item.right == "yes" else logits[0])
    return (-logits.log_softmax(0)[0] + softplus(-logits[0]) / 2 + softplus(logits[1:]).mean() / 2) * 0.7
