"""`doxa gelp grid`: fine-tunes each encoder on NLI, and scores it on GELP."""

import hashlib
import re
import time
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from random import Random
from statistics import fmean
from typing import Any

import torch

from doxa.agent.engines.seeds import derived_seed
from doxa.agent.models.devices import choose_device
from doxa.agent.models.hub import model_folder, revision
from doxa.agent.models.pool import PooledModel, load_model
from doxa.analysis.gelp.judges import ClassifierJudge, Texts
from doxa.analysis.gelp.nli import Example, load_examples
from doxa.analysis.gelp.pairs import load_pairs
from doxa.analysis.gelp.report import write_grid_report
from doxa.analysis.gelp.scores import PairScorer
from doxa.analysis.gelp.settings import MINIATURES, GridSettings
from doxa.analysis.runs import Row, open_run
from doxa.simulator.support.errors import InputError
from doxa.simulator.support.progress import Monitor, Notice, Progress
from doxa.verifier.state import restore, store

_LABELS = {0: "non-entailment", 1: "entailment"}
_LONGEST, _SORTED_TOGETHER, _SECONDS_BETWEEN_STORES = 256, 50, 30


def run_grid(settings: GridSettings, out: Path | None, monitor: Monitor) -> dict[str, Any]:
    pairs, sha256 = load_pairs(settings.items, settings.limit, monitor)
    examples, held_out = load_examples(settings.nli_data, monitor)
    digest = hashlib.sha256()
    for example in examples:
        digest.update(ascii(example).encode())
    with open_run(
        out, "gelp grid", settings, {"data": {"sha256": sha256}, "NLI data": {"sha256": digest.hexdigest()}}
    ) as run:
        if run.finished and not run.outcome()["skipped"]:
            return run.outcome()
        tuner, models, skipped = _Tuner(settings, examples, held_out, PairScorer(pairs), run.folder, monitor), {}, {}
        work = dict.fromkeys(settings.model or MINIATURES * (not settings.tuned), tuner.tune_and_score)
        for name, scored in (work | dict.fromkeys(settings.tuned, tuner.score_as_it_is)).items():
            try:
                models[name] = run.once(name, partial(scored, name))["scores"]
            except InputError as error:
                skipped[name] = str(error)
                monitor.emit(Notice(f"Skipped. {error}"))
        if not models:
            raise InputError("No encoder could be tuned. Try --model sentence-transformers/all-MiniLM-L6-v2.")
        summary = {
            "n": len(pairs),
            "pairs": len(examples),
            "held_out": len(held_out),
            "headline": f"{len(models)} scored",
        }
        summary |= {"models": models, "skipped": skipped}
        write_grid_report(run, summary)
        return run.finish(summary)


@dataclass(frozen=True, slots=True)
class _Tuner:
    settings: GridSettings
    examples: Sequence[Example]
    held_out: Sequence[Example]
    scorer: PairScorer
    folder: Path
    monitor: Monitor

    def tune_and_score(self, name: str) -> Row:
        kept = self.folder / "models" / re.sub(r"[^\w.-]+", "--", name).strip("-.")[-100:]
        kept.parent.mkdir(exist_ok=True)
        state = kept.with_name(f".{kept.name}.state")
        lm = _tune(name, self.examples, self.settings, state, self.monitor)
        scores = self._scores(lm) | {"folder": f"models/{kept.name}"}
        lm.model.save_pretrained(kept)
        lm.tokenizer.save_pretrained(kept)
        state.unlink()
        return {"scores": scores}

    def score_as_it_is(self, name: str) -> Row:
        """On a copy that is in no pool, so that it is freed before the next."""
        folder = model_folder(name, self.monitor)
        model, tokenizer = load_model(name, folder, "classifier", torch.float32, self.monitor)
        model.to(choose_device(self.settings.device)).eval()
        return {"scores": self._scores(PooledModel(name, revision(folder), model, tokenizer, "classifier"))}

    def _scores(self, lm: PooledModel) -> Row:
        judge, config = ClassifierJudge(lm, self.monitor), lm.model.config
        answers = self._answers(judge, [(pair.premise, pair.hypothesis) for pair in self.scorer.pairs])
        checked = self._answers(judge, [example[:2] for example in self.held_out])
        shape = {"layers": config.num_hidden_layers, "heads": config.num_attention_heads, "width": config.hidden_size}
        nli = fmean(said == example.entailed for said, example in zip(checked, self.held_out, strict=True))
        scores = self.scorer.scores(answers) | self.scorer.by_factor(answers) | {"entailed_share": fmean(answers)}
        scores["load_slope"] = self.scorer.fall_with_load(self.scorer.right(answers))
        return shape | {"revision": lm.revision, "nli": nli} | scores

    def _answers(self, judge: ClassifierJudge, pairs: Sequence[Texts]) -> list[bool]:
        starts = self.monitor.track(f"Judging with {judge.lm.name}", range(0, len(pairs), judge.batch))
        return [row["entailed"] for start in starts for row in judge(pairs[start : start + judge.batch])]


@torch.random.fork_rng(devices=[])
def _tune(name: str, examples: Sequence[Example], settings: GridSettings, state: Path, monitor: Monitor) -> PooledModel:
    """As a two-way NLI classifier, on a copy that is in no pool. `state` lets a stopped tuning go on."""
    folder, device = model_folder(name, monitor), choose_device(settings.device)
    torch.manual_seed(settings.seed)
    head = {"id2label": _LABELS, "label2id": {v: k for k, v in _LABELS.items()}, "ignore_mismatched_sizes": True}
    model, tokenizer = load_model(name, folder, "classifier", torch.float32, monitor, new_head=head)
    lm = PooledModel(name, revision(folder), model.to(device).train(), tokenizer, "classifier")
    optimiser = torch.optim.AdamW(model.parameters(), fused=device.type != "mps")
    batches, stored = list(_batches(examples, settings)), time.monotonic()
    for step in range(restore(state, model, [optimiser]), len(batches)):
        monitor.emit(Progress(f"Tuning {name}", step, len(batches)))
        # Dropout is then the same after a stop as without one.
        torch.manual_seed(derived_seed(settings.seed, step))
        part = (step + 1) / (len(batches) + 1)
        optimiser.param_groups[0]["lr"] = settings.learning_rate * min(part / 0.1, (1 - part) / 0.9)
        _loss(lm, batches[step]).backward()
        torch.nn.utils.clip_grad_norm_(model.parameters(), 1.0)
        optimiser.step()
        optimiser.zero_grad()
        if time.monotonic() - stored > _SECONDS_BETWEEN_STORES or step + 1 == len(batches):
            store(state, step + 1, model, [optimiser])
            stored = time.monotonic()
    model.eval()
    return lm


def _loss(lm: PooledModel, batch: Sequence[Example]) -> Any:
    premises, hypotheses, labels = map(list, zip(*batch, strict=True))
    fitted: dict[str, Any] = {"padding": True, "truncation": True, "max_length": min(_LONGEST, lm.context)}
    inputs = lm.tokenizer(premises, hypotheses, return_tensors="pt", **fitted).to(lm.model.device)
    return lm.model(**inputs, labels=torch.tensor(labels, dtype=torch.long, device=lm.model.device)).loss


def _batches(examples: Sequence[Example], settings: GridSettings) -> Iterator[list[Example]]:
    """Each has pairs of about one length, so that little is padding."""
    rng, run = Random(settings.seed), settings.batch * _SORTED_TOGETHER
    for _ in range(settings.epochs):
        shuffled, batches = rng.sample(examples, len(examples)), []
        for start in range(0, len(shuffled), run):
            alike = sorted(shuffled[start : start + run], key=lambda each: len(each.premise) + len(each.hypothesis))
            batches += [alike[at : at + settings.batch] for at in range(0, len(alike), settings.batch)]
        yield from rng.sample(batches, len(batches))
