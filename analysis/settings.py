"""The settings of each analysis. Light enough to import without torch."""

from typing import Self

from pydantic import Field

from doxa.agent.settings import Settings
from doxa.analysis.datasets import NAMED_SETS
from doxa.analysis.items import Half
from doxa.simulator.conventions import Convention
from doxa.simulator.files import absolute_if_there
from doxa.simulator.options import Options
from doxa.simulator.writing.bank import Split


class BenchSettings(Settings):
    data: str = Field(min_length=1, examples=["hitom"], description=f"{', '.join(NAMED_SETS)}, or a JSON Lines file")
    limit: int | None = Field(None, ge=1, description="Only a fixed sample of a named set, or a file's first rows")
    half: Half | None = Field(None, description="Only every other story: study to develop on, report to publish")
    # Under `auto` the simulator would answer, and every model would score the same.
    verifier: str = Field("pbm", min_length=1, description="pbm, auto, exact, none, or a checkpoint folder")

    def anchored(self) -> Self:
        data = self.data if self.data in NAMED_SETS else absolute_if_there(self.data)
        return super().anchored().model_copy(update={"data": data})


class SynthSettings(Options):
    stories: int = Field(1_000, ge=1, description="How many to write", json_schema_extra={"flags": ["-n", "--limit"]})
    seed: int = Field(0, description="The same seed gives the same stories")
    convention: Convention | None = Field(None, description="What people perceive. Default: a mix of all")
    split: Split = Field("train", description="Which names and nouns to use. The PBM has never met the held-out ones")
