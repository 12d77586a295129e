"""`doxa gelp grid`: fine-tunes each encoder on NLI, and scores it on GELP."""

import hashlib
import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from statistics import fmean
from typing import Any

from doxa.analysis.good_enough.judges import Classifier, Texts
from doxa.analysis.good_enough.nli_files import Example, load_examples
from doxa.analysis.good_enough.pair_files import load_pairs
from doxa.analysis.good_enough.scoring import Scorer
from doxa.analysis.good_enough.sections import GOOD_ENOUGH, grid_sections
from doxa.analysis.good_enough.settings import MINIATURES, GridSettings
from doxa.analysis.good_enough.tuning import tuned
from doxa.analysis.reports.page import write_sections
from doxa.analysis.reports.plots import drawing, in_percent, legend
from doxa.analysis.runs import Row, open_run
from doxa.simulator.support.errors import InputError
from doxa.simulator.support.progress import Monitor, Notice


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
        trial, models, skipped = _Trial(settings, examples, held_out, Scorer(pairs), run.folder, monitor), {}, {}
        for name in settings.model or MINIATURES:
            try:
                models[name] = run.once(name, partial(trial.of, name))["scores"]
            except InputError as error:
                skipped[name] = str(error)
                monitor.emit(Notice(f"Skipped. {error}"))
        if not models:
            raise InputError("No encoder could be tuned. Try --model sentence-transformers/all-MiniLM-L6-v2.")
        summary = {
            "n": len(pairs),
            "pairs": len(examples),
            "held_out": len(held_out),
            "headline": f"{len(models)} tuned",
        }
        summary |= {"models": models, "skipped": skipped}
        _draw(models, run.folder / "grid.png")
        write_sections(run, "GELP by layers and heads", grid_sections(summary))
        return run.finish(summary)


@dataclass(frozen=True, slots=True)
class _Trial:
    settings: GridSettings
    examples: Sequence[Example]
    held_out: Sequence[Example]
    scorer: Scorer
    folder: Path
    monitor: Monitor

    def of(self, name: str) -> Row:
        kept = self.folder / "models" / re.sub(r"[^\w.-]+", "--", name).strip("-.")[-100:]
        kept.parent.mkdir(exist_ok=True)
        state = kept.with_name(f".{kept.name}.state")
        lm = tuned(name, self.examples, self.settings, state, self.monitor)
        judge, config = Classifier(lm, self.monitor), lm.model.config
        answers = self._answers(judge, [(pair.premise, pair.hypothesis) for pair in self.scorer.pairs])
        checked = self._answers(judge, [example[:2] for example in self.held_out])
        lm.model.save_pretrained(kept)
        lm.tokenizer.save_pretrained(kept)
        state.unlink()
        shape = {"layers": config.num_hidden_layers, "heads": config.num_attention_heads, "width": config.hidden_size}
        nli = fmean(said == example.entailed for said, example in zip(checked, self.held_out, strict=True))
        scores = self.scorer.scores(answers) | self.scorer.by_factor(answers) | {"entailed_share": fmean(answers)}
        return {"scores": shape | {"revision": lm.revision, "folder": f"models/{kept.name}", "nli": nli} | scores}

    def _answers(self, judge: Classifier, pairs: Sequence[Texts]) -> list[bool]:
        starts = self.monitor.track(f"Judging with {judge.lm.name}", range(0, len(pairs), judge.batch))
        return [row["entailed"] for start in starts for row in judge(pairs[start : start + judge.batch])]


def _draw(models: Mapping[str, Row], path: Path) -> None:
    with drawing(path, (9, 3.4), 2) as panels:
        for axes, measure in zip(panels, ("matching", "accuracy"), strict=True):
            for heads in sorted({model["heads"] for model in models.values()}):
                alike = sorted(
                    (model for model in models.values() if model["heads"] == heads), key=lambda m: m["layers"]
                )
                axes.plot([m["layers"] for m in alike], [m[measure] for m in alike], marker="o", label=f"{heads} heads")
            axes.set(xlabel="layers", xticks=sorted({model["layers"] for model in models.values()}))
            in_percent(axes, measure)
        panels[0].axhline(GOOD_ENOUGH, color="0.3", linestyle=":", linewidth=1)
        legend(panels[0])
