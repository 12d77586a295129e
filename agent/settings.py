"""How to answer a question, where the model runs, and the defaults that the user has saved.

Light enough to import without torch.
"""

import tomllib
from collections.abc import Mapping
from pathlib import Path
from typing import Any, Literal, Self
from urllib.parse import urlsplit

import tomli_w
from pydantic import Field, field_validator, model_validator

from doxa.agent.models.gpus import has_room_for
from doxa.agent.models.mask_card import mask_card, mask_file
from doxa.simulator.convention import Convention
from doxa.simulator.result import Usage
from doxa.simulator.support import limits
from doxa.simulator.support.errors import InputError
from doxa.simulator.support.files import (
    absolute_if_there,
    doxa_home,
    make_folder,
    read_text,
    refuse_newer,
    write_atomically,
)
from doxa.simulator.support.options import INCIDENTAL, Options

FORMAT = 1
"""Of `settings.toml`."""
SERVER = "The URL of an OpenAI-compatible server to generate on"


DEFAULT_MODEL = "HuggingFaceTB/SmolLM2-135M-Instruct"
LARGER_MODEL, LARGER_GIGABYTES = "HuggingFaceTB/SmolLM3-3B", 6.2
MODEL = "A causal LM's id or folder, or its name on a server"
NAMED_VERIFIERS = ("auto", "pbm", "exact", "none")
_WIDEST_BRANCH = 16

Search = Literal["greedy", "vote", "bon", "beam"]
GeneratorName = Literal["guided", "free", "uniform", "direct"]
Aggregate = Literal["last", "min", "avg", "prod"]


def default_model(values: Mapping[str, Any]) -> str:
    """Given the other settings. The larger one would be slow on a processor."""
    device, dtype = str(values.get("device", "auto")), values.get("dtype")
    may_use_gpu = device.startswith(("auto", "cuda")) and dtype != "int8" and not values.get("server")
    size = LARGER_GIGABYTES * (2 if dtype == "float32" else 1)
    return LARGER_MODEL if may_use_gpu and has_room_for(size) else DEFAULT_MODEL


def _price(of: str) -> Any:
    return Field(None, ge=0, description=f"Price of a million {of}")


class Placement(Options):
    dtype: Literal["auto", "float32", "bfloat16", "float16", "int8"] = Field(
        "auto", description="The model's number format"
    )
    device: str = Field("auto", description="auto, cpu, mps, cuda or cuda:N")

    @classmethod
    def defaults_with(cls, values: Mapping[str, Any]) -> dict[str, Any]:
        has_default = "model" in cls.model_fields and cls.model_fields["model"].default == DEFAULT_MODEL
        is_larger = has_default and default_model(values) == LARGER_MODEL
        return super().defaults_with(values) | ({"model": LARGER_MODEL} if is_larger else {})


class Serving(Placement):
    server: str | None = Field(None, description=SERVER)
    backend: Literal["auto", "transformers", "vllm"] = Field(
        "auto", description="What runs the model here. auto is vLLM if it is installed and there is a GPU"
    )
    tensor_parallel: int = Field(1, ge=1, description="GPUs that vLLM splits the model over")
    gpu_memory: float | None = Field(
        None,
        gt=0,
        le=1,
        description="vLLM's share of a GPU. Default: what leaves room for a second copy",
        json_schema_extra=INCIDENTAL,
    )
    concurrency: int = Field(16, ge=1, le=1024, description="Requests open at once", json_schema_extra=INCIDENTAL)
    timeout: float = Field(300, gt=0, description="Seconds to wait for a reply", json_schema_extra=INCIDENTAL)
    send_seed: bool = Field(False, description="Send seeds to the server. Some refuse them, or crash")
    thinking_tokens: int = Field(0, ge=0, description="Let the model think for so many tokens before each reply")
    price_prompt: float | None = _price("prompt tokens")
    price_cached: float | None = _price("prompt tokens that the server had cached. Default: as the others")
    price_generated: float | None = _price("generated tokens")
    price_scored: float | None = _price("tokens that the verifier reads")

    @field_validator("server")
    @classmethod
    def _as_base_url(cls, url: str | None) -> str | None:
        return base_url(url) if url else None

    @model_validator(mode="after")
    def _one_place(self) -> Self:
        if self.server and self.backend == "vllm":
            raise InputError("--backend vllm runs the model in this process, and --server elsewhere. Give only one.")
        return self

    def cost(self, usage: Usage) -> float | None:
        """None unless a price was given."""
        cached = self.price_prompt if self.price_cached is None else self.price_cached
        prices = self.price_prompt, cached, self.price_generated, self.price_scored
        tokens = usage.prompt - usage.cached, usage.cached, usage.generated, usage.scored
        costs = [price * count / 1e6 for price, count in zip(prices, tokens, strict=True) if price is not None]
        return sum(costs) if costs else None


def base_url(url: str) -> str:
    """Takes a server's address however its docs give it: bare, with `/v1`, or with an endpoint."""
    url = url.strip()
    try:
        parts = urlsplit(url if "://" in url else f"http://{url}")
        valid = parts.scheme in ("http", "https") and parts.hostname and parts.port != 0 and len(url.split()) == 1
    except ValueError:
        valid = False
    if not valid:
        raise InputError("--server needs an http or https address, such as http://localhost:8000/v1.")
    if "@" in parts.netloc or parts.query:
        raise InputError("The server's address is stored with runs, so it can hold no key. Set DOXA_API_KEY.")
    path = parts.path.rstrip("/").removesuffix("/chat/completions").removesuffix("/completions")
    return f"{parts.scheme}://{parts.netloc}{path or '/v1'}"


class ModelChoice(Serving):
    """Which model is asked, and where it runs."""

    model: str = Field(DEFAULT_MODEL, min_length=1, description=MODEL)
    server: str | None = Field(None, description=SERVER)
    mask: Path | None = Field(None, description="Lesion the model with this mask, or that of a sparsity run")
    seed: int = Field(0, description="Seed of the sampling")

    @model_validator(mode="after")
    def _has_weights_to_lesion(self) -> Self:
        if self.mask and self.server:
            raise InputError("--mask changes the model's weights, and a server does not lend them. Give --server ''.")
        if self.mask and not self.asks_model:
            raise InputError("These settings ask no model, so --mask would change nothing. Leave it out.")
        return self

    @classmethod
    def inherited(cls) -> set[str]:
        return set(cls.model_fields)

    @property
    def asks_model(self) -> bool:
        return True

    @property
    def has_unused_model(self) -> bool:
        return not self.asks_model and (bool(self.server) or self.model != default_model(dict(self)))

    def anchored(self) -> Self:
        model = self.model if self.server else absolute_if_there(self.model)
        if self.mask:
            mask_card(self.mask)
        return (
            super().anchored().model_copy(update={"model": model, "mask": self.mask and mask_file(self.mask).resolve()})
        )


class Settings(ModelChoice):
    model: str = Field(DEFAULT_MODEL, min_length=1, description=MODEL)
    server: str | None = Field(None, description=SERVER)
    search: Search | None = Field(None, description="How to select. Default: beam, or greedy with no verifier")
    n: int = Field(32, ge=1, description="Traces to sample, or in beam search candidates per step")
    aggregate: Aggregate | None = Field(None, description="A trace's score. Default: prod for beam, else last")
    weighted: bool = Field(False, description="Sum the scores of traces that give the same answer")
    verifier: str = Field("auto", min_length=1, description="auto, pbm, exact, none, or a checkpoint folder")
    reader: Literal["auto", "grammar", "learned", "model"] = Field(
        "auto", description="Who reads the story. auto is the learned reader, after the grammar if --verifier is auto"
    )
    convention: Convention | None = Field(None, description="What people perceive. Default: everyday, or a set's own")
    adaptive: bool | None = Field(None, description="Stop early when sure, widen to 4N if not. Default: on for auto")
    generator: GeneratorName = Field("guided", description="Who writes how much of a step. direct just asks the model")
    scoring: Literal["reply", "likelihood"] = Field(
        "reply", description="When the model is asked directly: grade its reply, or take its likeliest option"
    )
    reasoning: bool = Field(False, description="When the model is asked directly, have it reason before it answers")
    reply_tokens: int | None = Field(
        None, ge=1, description="The most tokens of a direct reply. Default: 256, or 1,024 with --reasoning"
    )
    temperature: float = Field(0.8, ge=0, description="Sampling temperature")
    beams: int | None = Field(None, ge=1, description="Partial traces that beam search keeps. Default: N / branch")
    branch: int | None = Field(None, ge=1, description="Candidate steps per beam. Default: N / beams, or up to 16")
    prompt: Path | None = Field(None, description="A text file that replaces the model's instructions")
    verifier_device: str = Field("cpu", description="Where the verifier runs: auto, cpu, mps, cuda or cuda:N")

    @classmethod
    def implied(cls, values: Mapping[str, Any]) -> dict[str, Any]:
        # Under `auto` the simulator would answer, and hide what the lesion does.
        return {"verifier": "pbm"} if values.get("mask") else {}

    @model_validator(mode="before")
    @classmethod
    def _direct_is_alone(cls, values: Mapping[str, Any]) -> Mapping[str, Any]:
        """Whatever reader, verifier and search the saved settings name."""
        alone = {"reader": "auto", "verifier": "none", "search": None}
        return {**values, **alone} if values.get("generator") == "direct" else values

    @model_validator(mode="after")
    def _verifies_what_is_read(self) -> Self:
        if self.verifier == "exact" and self.reader in ("learned", "model"):
            raise InputError(f"--verifier exact needs the grammar's reading. Leave it out, or --reader {self.reader}.")
        if self.reader == "model" and self.verifier not in NAMED_VERIFIERS:
            raise InputError("With --reader model, steps are scored by the model's reading. Leave out --verifier.")
        return self

    @model_validator(mode="after")
    def _scores_one_way(self) -> Self:
        if self.reasoning and self.scoring == "likelihood":
            raise InputError("With --scoring likelihood the model writes nothing, so leave out --reasoning.")
        return self

    @model_validator(mode="after")
    def _within_limits(self) -> Self:
        beams, branch = self.beam_shape
        size = max(self.n, beams * branch) if self.strategy == "beam" else self.n
        limits.refuse_over(limits.SAMPLES, size, "N is {}", "Use a smaller -n, --beams or --branch.")
        if self.verifier == "none" and self.strategy in ("bon", "beam"):
            raise InputError(f"--search {self.strategy} needs a verifier. Use --search vote, or --verifier pbm.")
        return self

    def with_mask(self, mask: Path | None) -> Self:
        """A lesioned model runs here, on transformers, wherever the intact one does."""
        if mask is None:
            return self
        return self.checked(self.chosen(but="server") | {"mask": mask})

    def chosen(self, but: str) -> dict[str, Any]:
        """The values that are not the defaults on this machine."""
        values = self.model_dump(mode="json", exclude_defaults=True, exclude={"model", but})
        return values if self.model == default_model(dict(self)) else {"model": self.model} | values

    def anchored(self) -> Self:
        verifier = self.verifier if self.verifier in NAMED_VERIFIERS else absolute_if_there(self.verifier)
        return super().anchored().model_copy(update={"verifier": verifier})

    @property
    def asks_model(self) -> bool:
        return self.generator != "uniform" or self.reader == "model"

    @property
    def has_no_capable_model(self) -> bool:
        """For an opinion. A lesioned model is there to be probed, so its opinion is wanted."""
        is_default = self.model == DEFAULT_MODEL and not (self.server or self.mask)
        has_no_model = self.generator == "uniform" and self.reader != "model"
        return has_no_model or (self.generator in ("guided", "uniform") and is_default)

    @property
    def may_advise(self) -> bool:
        """Whether the model's own view counts in selection. The small default model's is noise."""
        is_selected = self.generator in ("guided", "free") and self.strategy in ("bon", "beam")
        return is_selected and (bool(self.server) or self.model != DEFAULT_MODEL)

    @property
    def only_grammar(self) -> bool:
        return self.reader == "grammar" or self.verifier == "exact"

    @property
    def tries_grammar(self) -> bool:
        return self.only_grammar or self.reader == self.verifier == "auto"

    @property
    def english_only(self) -> bool:
        return self.verifier == "auto" and self.reader != "model"

    @property
    def reply_room(self) -> int:
        return self.reply_tokens or (1024 if self.reasoning else 256)

    @property
    def strategy(self) -> Search:
        return self.search or ("greedy" if self.verifier == "none" else "beam")

    @property
    def rounds(self) -> list[Self]:
        """The searches to try in turn, until one gives an answer that is as sure as it can be."""
        adaptive = self.verifier == "auto" if self.adaptive is None else self.adaptive
        if not adaptive or self.strategy not in ("bon", "beam") or self.beams or self.branch:
            return [self]
        # A narrower beam would save next to nothing, and leave no rival trace to browse.
        first = max(1, self.n // 4) if self.strategy == "bon" else self.n
        sizes = dict.fromkeys([first, self.n, min(4 * self.n, limits.SAMPLES)])
        return [self.model_copy(update={"n": size}) for size in sizes]

    @property
    def aggregation(self) -> Aggregate:
        return self.aggregate or ("prod" if self.strategy == "beam" else "last")

    @property
    def beam_shape(self) -> tuple[int, int]:
        branch = self.branch or (max(1, self.n // self.beams) if self.beams else min(self.n, _WIDEST_BRANCH))
        return self.beams or max(1, self.n // branch), branch


def saved_defaults() -> dict[str, Any]:
    """The user's own, from `settings.toml` under `DOXA_HOME`."""
    values = {name: value for name, value in _read().items() if name != "theme"}
    if Settings.checked(values, str(_path())).mask:
        raise InputError(f"`mask` in {_path()} would lesion every answer unseen. Delete it, and give --mask.")
    return values


def save_defaults(settings: Settings) -> None:
    theme = {name: value for name, value in _read().items() if name == "theme"}
    _write(settings.chosen(but="mask") | theme)


def saved_theme() -> str:
    return str(_read().get("theme", ""))


def save_theme(theme: str) -> None:
    _write(_read() | {"theme": theme})


def _path() -> Path:
    return doxa_home() / "settings.toml"


def _read() -> dict[str, Any]:
    if not _path().exists():
        return {}
    try:
        values = tomllib.loads(read_text(_path()))
    except tomllib.TOMLDecodeError as error:
        raise InputError(f"{_path()} is not valid TOML: {error}. Correct or delete it.") from None
    if not isinstance(version := values.pop("format", FORMAT), int):
        raise InputError(f"`format` in {_path()} cannot be {version!r}. Delete that line.")
    refuse_newer(str(_path()), version, FORMAT)
    return values


def _write(values: dict[str, Any]) -> None:
    make_folder(doxa_home())
    write_atomically(_path(), tomli_w.dumps({"format": FORMAT} | values).encode())
