"""The settings of each analysis. Light enough to import without torch."""

from collections.abc import Mapping
from pathlib import Path
from typing import Annotated, Any, Literal, Self

from pydantic import Field, model_validator

from doxa.agent.settings import NAMED_VERIFIERS, GeneratorName, Serving, Settings
from doxa.analysis.items import Half
from doxa.analysis.sets.named import NAMED_SETS
from doxa.simulator.convention import Convention
from doxa.simulator.support.errors import InputError
from doxa.simulator.support.files import absolute_if_there
from doxa.simulator.support.options import INCIDENTAL, LISTED, Options
from doxa.simulator.text.vocabulary import Split
from doxa.verifier.lm.card import lm_card

_PAPER = {"generator": "free", "search": "bon", "n": 1024, "adaptive": False}
_PAPER_BEAMS = {"n": 256}
_TRACES = 4
_DATA = f"A CSV, TSV, JSON, JSON Lines or xlsx file, or one of: {', '.join(NAMED_SETS)}"
_LIMIT = "Only a fixed sample of a named set, or a file's first rows"


class BenchSettings(Settings):
    data: str = Field(min_length=1, examples=["hitom"], description=_DATA)
    limit: int | None = Field(None, ge=1, description=_LIMIT)
    half: Half | None = Field(None, description="Only every other story: study to develop on, report to publish")
    # Under `auto` the simulator would answer, and every model would score the same.
    verifier: str = Field("pbm", min_length=1, description="pbm, auto, exact, none, or a checkpoint folder")
    by: Annotated[list[str], LISTED] = Field(
        [], description="A column of your file to group the results by. It may be repeated"
    )
    baselines: bool = Field(True, description="Also answer by the generator alone, and over uniform proposals")
    pool: Path | None = Field(None, description="Score the traces stored in this run. See `doxa runs rescore`")
    preset: Literal["paper"] | None = Field(None, description="paper: free traces, an LM PBM and Best-of-1024")
    parallel: int | None = Field(
        None,
        ge=1,
        le=256,
        description="Questions at once. Default: 16 on vLLM or a server",
        json_schema_extra=INCIDENTAL,
    )

    @classmethod
    def implied(cls, values: Mapping[str, Any]) -> dict[str, Any]:
        return _PAPER | (_PAPER_BEAMS if values.get("search") == "beam" else {}) if values.get("preset") else {}

    @model_validator(mode="after")
    def _has_the_papers_pbm(self) -> Self:
        if self.preset and (self.verifier in NAMED_VERIFIERS or not lm_card(Path(self.verifier).expanduser())):
            raise InputError(
                "--preset paper needs a language-model PBM as --verifier. Make one with "
                "`doxa synth --traces 4 --out traces`, then `doxa train --base MODEL --data traces --out FOLDER`."
            )
        return self

    def anchored(self) -> Self:
        data = self.data if self.data in NAMED_SETS else absolute_if_there(self.data)
        return super().anchored().model_copy(update={"data": data})


class AuditSettings(Options):
    data: str = Field(min_length=1, description=_DATA)
    limit: int | None = Field(None, ge=1, description=_LIMIT)
    convention: Convention | None = Field(None, description="What people perceive. Default: the set's own")


class SynthSettings(Serving):
    stories: int = Field(1_000, ge=1, description="How many to write", json_schema_extra={"flags": ["-n", "--limit"]})
    seed: int = Field(0, description="The same seed gives the same stories")
    convention: Convention | None = Field(None, description="What people perceive. Default: a mix of all")
    split: Split = Field("train", description="Which names and nouns to use. The PBM has never met the held-out ones")
    traces: int | None = Field(
        None, ge=1, description=f"Traces per story. Default: none, or {_TRACES} with a generator"
    )
    model: str | None = Field(None, min_length=1, description="The model that writes the traces")
    generator: GeneratorName | None = Field(None, description="Who writes how much of a step. Default: free")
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
