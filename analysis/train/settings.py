"""What `doxa synth` is to do. `TrainSettings` is in the verifier, since a checkpoint records it."""

from pathlib import Path
from typing import Literal, Self

from pydantic import Field

from doxa.agent.settings import Serving, Settings
from doxa.simulator.convention import Convention
from doxa.simulator.text.vocabulary import Split

_TRACES = 4


class SynthSettings(Serving):
    stories: int = Field(1_000, ge=1, description="Stories to write", json_schema_extra={"flags": ["-n", "--limit"]})
    seed: int = Field(0, description="The same seed gives the same stories")
    convention: Convention | None = Field(None, description="What people perceive. Default: a mix of all")
    split: Split = Field("train", description="Which names and nouns to use. The PBM has never met the held-out ones")
    traces: int | None = Field(
        None,
        ge=1,
        description="Traces to sample for each story, to train a language-model PBM on. "
        f"Default: none, or {_TRACES} with a generator",
    )
    model: str | None = Field(None, min_length=1, description="The model that writes the traces")
    generator: Literal["guided", "free", "uniform"] | None = Field(
        None, description="Who writes how much of a step. Default: free"
    )
    temperature: float | None = Field(None, ge=0, description="Sampling temperature. Default: as for ask")
    prompt: Path | None = Field(None, description="A text file that replaces the model's instructions")

    @property
    def tracing(self) -> Settings | None:
        """How to sample the traces. None if no setting asks for any."""
        given = self.model_dump(exclude_defaults=True, exclude={"stories", "seed", "convention", "split"})
        sampling = {"n": given.pop("traces", _TRACES), "seed": self.seed, "search": "vote", "verifier": "none"}
        return Settings.checked({"generator": "free"} | given | sampling) if given or self.traces else None

    def anchored(self) -> Self:
        model = self.tracing.anchored().model if self.model and self.tracing else None
        return super().anchored().model_copy(update={"model": model})
