"""Where each setting stands in its form, when it is of use, and what holds while it is left alone."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from importlib.util import find_spec
from typing import Any

from doxa.agent.settings import Settings, default_model
from doxa.analysis.bench.settings import BenchSettings
from doxa.analysis.data.named import NAMED_SETS, SYNTHETIC
from doxa.analysis.gelp.settings import GelpSettings, GridSettings
from doxa.analysis.rsa.settings import RsaSettings
from doxa.analysis.sparsity.settings import SparsitySettings
from doxa.analysis.train.settings import SynthSettings
from doxa.simulator.support.options import Options
from doxa.verifier.settings import TrainSettings

Rule = Callable[[Any], Any]
"""Takes the settings as they are filled in so far, which may not be valid."""


@dataclass(frozen=True, slots=True)
class Layout:
    first: str = ""
    """Here and below, a text of field names."""
    groups: Mapping[str, str] = field(default_factory=dict)
    unused: str = ""
    """Never shown."""
    needs: Mapping[str, Rule] = field(default_factory=dict)
    """A field is shown while every rule that names it holds."""
    defaults: Mapping[str, Rule] = field(default_factory=dict)
    """For a field whose default is None or empty: the value that then holds, or words for it."""


def _on_vllm(s: Any) -> bool:
    chosen = s.backend == "vllm" or (s.backend == "auto" and find_spec("vllm") is not None)
    return chosen and not s.server and not getattr(s, "mask", None)


def _searches(s: Any) -> bool:
    return bool(s.generator != "direct")


def _scores(s: Any) -> bool:
    return _searches(s) and s.strategy in ("bon", "beam")


def _can_rescore(s: Any) -> bool:
    return _searches(s) and s.strategy in ("bon", "vote")


def _asks_plainly(s: Any) -> bool:
    """Bench's baseline does too."""
    return not _searches(s) or (s.asks_model and getattr(s, "baselines", False))


def _reads_replies(s: Any) -> bool:
    return _asks_plainly(s) and s.scoring != "likelihood"


_LOCAL = "device dtype backend tensor_parallel gpu_memory"
_SERVER = "concurrency timeout send_seed"
_PRICES = "price_prompt price_cached price_generated price_scored"
_SEARCH = "reader search n verifier aggregate weighted adaptive beams branch temperature verifier_device"
_PLAIN = "scoring reasoning reply_tokens"

_SERVING_NEEDS: dict[str, Rule] = {
    _LOCAL: lambda s: not s.server,
    _SERVER: lambda s: s.server,
    "tensor_parallel gpu_memory": _on_vllm,
}
_SERVING_DEFAULTS: dict[str, Rule] = {
    "server": lambda s: "none: the model runs here",
    "gpu_memory": lambda s: "at most 0.9, by the model's size",
    "price_prompt price_generated price_scored mask": lambda s: "none",
    "price_cached": lambda s: s.price_prompt or "none",
}
_MODEL_NEEDS: dict[str, Rule] = _SERVING_NEEDS | {
    f"model server mask prompt thinking_tokens {_LOCAL} {_SERVER}": lambda s: s.asks_model,
    # A mask that is set stays in view with its error, or the run would quietly be of the intact model.
    "mask": lambda s: s.mask or not s.server,
}
_ASKING_NEEDS: dict[str, Rule] = _MODEL_NEEDS | {
    _SEARCH: _searches,
    "n": lambda s: s.strategy != "greedy",
    "temperature": lambda s: s.strategy != "greedy" and s.generator != "uniform",
    "aggregate weighted": _scores,
    "adaptive": lambda s: _scores(s) and not (s.strategy == "beam" and (s.beams or s.branch)),
    "beams branch": lambda s: s.strategy == "beam",
    "verifier_device": lambda s: s.verifier != "exact" and s.reader != "model",
    "scoring": _asks_plainly,
    "reasoning reply_tokens": _reads_replies,
    "price_prompt price_cached price_generated": lambda s: s.asks_model,
    "price_scored": lambda s: _searches(s) and s.verifier not in ("exact", "none"),
}
_ASKING_DEFAULTS: dict[str, Rule] = _SERVING_DEFAULTS | {
    "search": lambda s: s.strategy,
    "reply_tokens": lambda s: s.reply_room,
    "aggregate": lambda s: s.aggregation,
    "adaptive": lambda s: s.verifier == "auto",
    "beams": lambda s: s.beam_shape[0],
    "branch": lambda s: s.beam_shape[1],
    "prompt": lambda s: "Doxa's instructions",
}
_GELP_DEFAULTS: dict[str, Rule] = {"limit": lambda s: "all", "items": lambda s: "GELP's 7,680"}

LAYOUTS: dict[type[Options], Layout] = {
    Settings: Layout(
        "model server reader generator search n verifier",
        {
            "Asking": f"convention prompt {_PLAIN} thinking_tokens seed",
            "Search": "aggregate weighted adaptive beams branch temperature",
            "Hardware": f"{_LOCAL} verifier_device",
            "Server": _SERVER,
            "Prices": _PRICES,
        },
        unused="mask",
        needs=_ASKING_NEEDS,
        defaults=_ASKING_DEFAULTS | {"convention": lambda s: "everyday"},
    ),
    BenchSettings: Layout(
        "data column answer_as limit model server generator",
        {
            "Questions": "half by convention seed",
            "Model alone": f"baselines {_PLAIN} shots examples",
            "Search": "preset reader search n verifier aggregate weighted adaptive beams branch temperature pool",
            "Model": "prompt thinking_tokens mask",
            "Hardware": f"{_LOCAL} verifier_device parallel",
            "Server": _SERVER,
            "Prices": _PRICES,
        },
        needs=_ASKING_NEEDS
        | {
            "column answer_as by": lambda s: s.data and s.data not in NAMED_SETS,
            "baselines preset": _searches,
            "baselines": lambda s: s.asks_model or s.pool,
            # A pool's traces are written already.
            f"reader model server prompt thinking_tokens temperature shots examples {_PLAIN} {_LOCAL} {_SERVER}": (
                lambda s: not (s.pool and _can_rescore(s))
            ),
            "pool": _can_rescore,
            "shots examples": _asks_plainly,
            "examples": lambda s: s.shots,
        },
        defaults=_ASKING_DEFAULTS
        | {
            "column": lambda s: "found by their names",
            "answer_as": lambda s: "as the file shows",
            "limit": lambda s: 200 if s.data == SYNTHETIC else "all",
            "half": lambda s: "both",
            "by": lambda s: "order, kind, length and status",
            "convention": lambda s: "each story's own",
            "preset pool": lambda s: "none",
            "examples": lambda s: "simulated stories",
            "parallel": lambda s: 16 if s.server or _on_vllm(s) else 1,
        },
    ),
    SynthSettings: Layout(
        "stories traces generator model server",
        {
            "Stories": "convention split seed",
            "Model": "temperature prompt thinking_tokens",
            "Hardware": _LOCAL,
            "Server": _SERVER,
            "Prices": "price_prompt price_cached price_generated",
        },
        unused="price_scored",
        needs=_SERVING_NEEDS
        | {
            "generator": lambda s: s.traces,
            f"model server temperature prompt thinking_tokens {_LOCAL} {_SERVER} {_PRICES}": lambda s: (
                s.traces and s.generator != "uniform"
            ),
        },
        defaults=_SERVING_DEFAULTS
        | {
            "traces": lambda s: "none",
            "generator": lambda s: "free",
            "model": lambda s: default_model(dict(s)),
            "convention": lambda s: "a mix of all",
            "temperature": lambda s: Settings().temperature,
            "prompt": lambda s: "Doxa's instructions",
        },
    ),
    TrainSettings: Layout(
        "base data only stories tales",
        {
            "Training": "learning_rate lora_rank epochs batch held_out seed device",
            "Tracker": "encoder width blocks",
            "Prose and reader": "prose_encoder passages reader_encoder quizzes tuned_layers",
        },
        needs={
            "data lora_rank epochs batch": lambda s: s.base,
            "only": lambda s: not s.base,
            "stories": lambda s: s.only in (None, "tracker"),
            "encoder width blocks": lambda s: not s.base and s.only in (None, "tracker"),
            "learning_rate": lambda s: s.only in (None, "tracker"),
            "tales prose_encoder": lambda s: not s.base and s.only in (None, "prose"),
            "passages reader_encoder": lambda s: not s.base and s.only in (None, "reader"),
            "quizzes": lambda s: not s.base and s.only in (None, "entailment"),
            "tuned_layers": lambda s: not s.base and s.only not in ("tracker", "panel"),
        },
        defaults={
            "base": lambda s: "none: train the compact PBM",
            "data": lambda s: "needed",
            "only": lambda s: "all",
            "learning_rate": lambda s: s.peak_rate,
        },
    ),
    SparsitySettings: Layout(
        "model preset kappa skip",
        {
            "Method": "loss strength seed",
            "Sizes": "samples scenarios seeds blocks block_length mmlu_questions rescue_questions n",
            "Your texts": "tom_data general_data perplexity_data mmlu_data",
            "Hardware": "device dtype memory",
        },
        unused="server",
        needs={
            "mmlu_data mmlu_questions": lambda s: "mmlu" not in s.skip,
            "rescue_questions n": lambda s: "rescue" not in s.skip,
        },
        defaults={
            "kappa": lambda s: "six, from 1e-5",
            "skip": lambda s: "nothing",
            "tom_data": lambda s: "Doxa's own stories",
            "general_data": lambda s: "WikiText-2, validation split",
            "perplexity_data": lambda s: "WikiText-2, test split",
            "mmlu_data": lambda s: "ten subjects of MMLU",
            "memory": lambda s: "2, or half of a GPU's free memory",
        },
    ),
    RsaSettings: Layout(
        "recorded model server limit",
        {
            "Your study": "ratings stimuli scale verbs",
            "Model": "reading prompt thinking_tokens mask",
            "Hardware": _LOCAL,
            "Server": "concurrency timeout",
        },
        unused=f"seed send_seed {_PRICES}",
        needs=_MODEL_NEEDS
        | {
            "limit": lambda s: s.asks_model,
            "reading": lambda s: s.asks_model and not s.server,
            "stimuli scale": lambda s: s.ratings,
        },
        defaults=_SERVING_DEFAULTS
        | {
            "limit": lambda s: "all",
            "reading": lambda s: "written" if _on_vllm(s) else "expected",
            "prompt": lambda s: "Doxa's instructions",
            "ratings stimuli verbs": lambda s: "the published ones",
        },
    ),
    GelpSettings: Layout(
        "baselines model server limit items",
        {"Model": "thinking_tokens mask", "Hardware": _LOCAL, "Server": "concurrency timeout"},
        unused=f"seed send_seed {_PRICES}",
        needs=_MODEL_NEEDS,
        defaults=_SERVING_DEFAULTS | _GELP_DEFAULTS,
    ),
    GridSettings: Layout(
        "model tuned limit items",
        {"Training": "nli_data epochs learning_rate batch seed device"},
        defaults=_GELP_DEFAULTS
        | {
            "model": lambda s: "none" if s.tuned else "the 24 BERT miniatures",
            "tuned": lambda s: "none",
            "nli_data": lambda s: "11,975 pairs from public sets",
        },
    ),
}
