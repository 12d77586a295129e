"""How to answer a question. Light enough to import without torch."""

from collections.abc import Mapping
from pathlib import Path
from typing import Any, Literal, Self

from pydantic import Field, model_validator

from doxa.agent.mask_cards import mask_card, mask_file
from doxa.agent.serving import SERVER, Serving
from doxa.simulator.convention import Convention
from doxa.simulator.support import limits
from doxa.simulator.support.errors import InputError
from doxa.simulator.support.files import absolute_if_there

DEFAULT_MODEL = "HuggingFaceTB/SmolLM2-135M-Instruct"
MODEL = "A causal LM's id or folder, or its name on a server"
NAMED_VERIFIERS = ("auto", "pbm", "exact", "none")
_WIDEST_BRANCH = 16

Search = Literal["greedy", "vote", "bon", "beam"]
GeneratorName = Literal["guided", "free", "uniform"]
Aggregate = Literal["last", "min", "avg", "prod"]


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
        return not self.asks_model and (bool(self.server) or self.model != DEFAULT_MODEL)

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
    convention: Convention | None = Field(None, description="What people perceive. Default: everyday, or a set's own")
    adaptive: bool | None = Field(None, description="Stop early when sure, widen to 4N if not. Default: on for auto")
    generator: GeneratorName = Field("guided", description="Who writes how much of a step")
    temperature: float = Field(0.8, ge=0, description="Sampling temperature")
    beams: int | None = Field(None, ge=1, description="Partial traces that beam search keeps. Default: N / branch")
    branch: int | None = Field(None, ge=1, description="Candidate steps per beam. Default: N / beams, or up to 16")
    prompt: Path | None = Field(None, description="A text file that replaces the model's instructions")
    verifier_device: str = Field("cpu", description="Where the verifier runs: auto, cpu, mps, cuda or cuda:N")

    @classmethod
    def implied(cls, values: Mapping[str, Any]) -> dict[str, Any]:
        # Under `auto` the simulator would answer, and hide what the lesion does.
        return {"verifier": "pbm"} if values.get("mask") else {}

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
        return self.checked(self.model_dump(exclude_defaults=True, exclude={"server"}) | {"mask": mask})

    def anchored(self) -> Self:
        verifier = self.verifier if self.verifier in NAMED_VERIFIERS else absolute_if_there(self.verifier)
        return super().anchored().model_copy(update={"verifier": verifier})

    @property
    def asks_model(self) -> bool:
        return self.generator != "uniform"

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
