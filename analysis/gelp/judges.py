"""Whether a premise entails a hypothesis, by an NLI classifier or by a causal LM's yes against no."""

import json
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, Protocol

import torch

from doxa.agent.engines.backends import open_engine
from doxa.agent.engines.local import LocalEngine
from doxa.agent.engines.protocol import Completion, Engine, Request
from doxa.agent.generators.extractor import extract
from doxa.agent.models.hub import model_folder
from doxa.agent.models.pool import PooledModel, shared_pool
from doxa.analysis.data.tables import column_key
from doxa.analysis.gelp.pairs import Pair
from doxa.analysis.gelp.scores import Answers
from doxa.analysis.gelp.settings import GelpSettings
from doxa.analysis.runs import ActiveRun, Row
from doxa.simulator.support.errors import InputError
from doxa.simulator.support.files import read_text
from doxa.simulator.support.progress import Monitor
from doxa.simulator.text.answers import YES_OR_NO

Texts = tuple[str, str]
"""A premise and a hypothesis."""

CUE = "Answer:"
_INSTRUCTION = "Read the text, then say whether the statement follows from it. Reply yes or no."
_REPLY_TOKENS = 128


class Judge(Protocol):
    @property
    def batch(self) -> int: ...

    def __call__(self, pairs: Sequence[Texts]) -> list[Row]:
        """Each row has `entailed`, which is None for a reply that cannot be read."""


def open_judge(settings: GelpSettings, monitor: Monitor) -> tuple[Judge, dict[str, Any]]:
    """With the records that a run keeps of it."""
    if not settings.server and _is_classifier(settings.model, monitor):
        if settings.mask:
            raise InputError(f"A mask belongs to a causal LM, and {settings.model} is a classifier. Leave out --mask.")
        lm = shared_pool().get(settings.model, "classifier", monitor, settings.device, settings.dtype)
        return ClassifierJudge(lm, monitor), {"generator": lm.record()}
    engine = open_engine(settings, monitor)
    batch = engine.batch_size(settings)
    if isinstance(engine, LocalEngine):
        return LikelihoodJudge(engine, monitor, batch), engine.records()
    return ReplyJudge(engine, monitor, batch), engine.records()


def judge_pairs(judge: Judge, pairs: Sequence[Pair], run: ActiveRun, monitor: Monitor) -> tuple[Answers, Answers]:
    """The answers on the hypotheses as given, and as repaired. The run gets a row for each distinct hypothesis."""
    versions = {f"given/{pair.id}": (pair, pair.hypothesis) for pair in pairs}
    versions |= {f"repaired/{pair.id}": (pair, pair.repaired) for pair in pairs if pair.repaired}

    def rows(batch: Sequence[tuple[Pair, str]]) -> list[Row]:
        verdicts = judge([(pair.premise, hypothesis) for pair, hypothesis in batch])
        facts = (
            {"premise": p.premise, "hypothesis": h, "label": p.label, "human": p.human, "sentence": p.sentence}
            for p, h in batch
        )
        return [fact | verdict for fact, verdict in zip(facts, verdicts, strict=True)]

    # Neighbours then need little padding, and share their premise where they can.
    ordered = dict(sorted(versions.items(), key=lambda entry: (len(entry[1][0].premise), entry[1][0].premise)))
    said = {row["id"]: row["entailed"] for row in run.in_batches("Judging", ordered, rows, judge.batch, monitor)}
    given = [said[f"given/{pair.id}"] for pair in pairs]
    return given, [said.get(f"repaired/{pair.id}", answer) for pair, answer in zip(pairs, given, strict=True)]


class ClassifierJudge:
    batch = 32

    def __init__(self, lm: PooledModel, monitor: Monitor) -> None:
        self.lm, self.monitor = lm, monitor.notices_only()
        labels: dict[Any, str] = dict(lm.model.config.id2label or {})
        entailment = [int(number) for number, name in labels.items() if column_key(name).startswith("entail")]
        if len(entailment) != 1:
            raise InputError(
                f"The labels of {lm.name} are {', '.join(labels.values())}, and Doxa will not guess which is "
                "entailment. Name it in `id2label` in the model's config.json."
            )
        (self.entailment,) = entailment

    @torch.no_grad()
    def __call__(self, pairs: Sequence[Texts]) -> list[Row]:
        with self.lm.lease(self.monitor) as model:
            inputs = self.lm.tokenizer(*map(list, zip(*pairs, strict=True)), padding=True, return_tensors="pt")
            self.lm.refuse_too_long(inputs["input_ids"].shape[1])
            chances = model(**inputs.to(model.device)).logits.float().softmax(-1).cpu()
        return [{"entailed": int(row.argmax()) == self.entailment, "p": float(row[self.entailment])} for row in chances]


class LikelihoodJudge:
    def __init__(self, engine: LocalEngine, monitor: Monitor, batch: int) -> None:
        self.engine, self.monitor, self.batch = engine, monitor, batch
        self.spellings = [engine.lm.continuation(CUE, word) for word in ("yes", "Yes", "no", "No")]

    def __call__(self, pairs: Sequence[Texts]) -> list[Row]:
        openings = [self.engine.lm.encode_opening([_asked(pair)], CUE) for pair in pairs]
        # With most tokenizers each word is one token, and there is nothing to read beyond the opening.
        starts = list({word[:at] for word in self.spellings for at in range(len(word))})
        logits = self.engine.logits([[*opening, *start] for opening in openings for start in starts], self.monitor)
        chances = logits.log_softmax(-1).unflatten(0, (len(pairs), -1))
        steps = (
            [chances[:, starts.index(word[:at]), token] for at, token in enumerate(word)] for word in self.spellings
        )
        yes, capital_yes, no, capital_no = (torch.stack(each).sum(0) for each in steps)
        odds = yes.logaddexp(capital_yes) - no.logaddexp(capital_no)
        return [{"entailed": p > 0.5, "p": p} for p in odds.sigmoid().tolist()]


@dataclass(frozen=True, slots=True)
class ReplyJudge:
    engine: Engine
    monitor: Monitor
    batch: int

    def __call__(self, pairs: Sequence[Texts]) -> list[Row]:
        choices = ("Yes", "No") if self.engine.continues else ()
        requests = [Request([_asked(pair)], _REPLY_TOKENS, choices=choices) for pair in pairs]
        replies = [reply.completions[0] for reply in self.engine.write(requests, self.monitor)]
        return [{"entailed": parse_yes_or_no(reply), "reply": reply.text} for reply in replies]


def parse_yes_or_no(reply: Completion) -> bool | None:
    answer = extract(reply, YES_OR_NO).answer
    return None if answer is None else answer == "yes"


def _asked(pair: Texts) -> str:
    return f"{_INSTRUCTION}\n\nText: {pair[0]}\nStatement: {pair[1]}"


def _is_classifier(name: str, monitor: Monitor) -> bool:
    try:
        architectures = json.loads(read_text(model_folder(name, monitor) / "config.json")).get("architectures")
    except ValueError:
        return False
    return any(architecture.endswith("ForSequenceClassification") for architecture in architectures or ())
