"""What `doxa bench` is to do. Light enough to import without torch."""

from collections.abc import Mapping
from pathlib import Path
from typing import Annotated, Any, Literal, Self

from pydantic import Field, model_validator

from doxa.agent.settings import NAMED_VERIFIERS, Settings
from doxa.analysis.data.items import Half
from doxa.analysis.data.settings import DataSettings
from doxa.simulator.support.errors import InputError
from doxa.simulator.support.options import INCIDENTAL, LISTED
from doxa.verifier.lm.card import lm_card

_PAPER = {"generator": "free", "search": "bon", "n": 1024, "adaptive": False}
_PAPER_BEAMS = {"n": 256}


class BenchSettings(DataSettings, Settings):
    half: Half | None = Field(None, description="Only every other story: study to develop on, report to publish")
    # Under `auto` the simulator would answer, and every model would score the same.
    verifier: str = Field("pbm", min_length=1, description="pbm, auto, exact, none, or a checkpoint folder")
    by: Annotated[list[str], LISTED] = Field(
        [], description="A column of your file to group the results by. It may be repeated"
    )
    baselines: bool = Field(True, description="Also ask the model alone, and search over uniform proposals")
    shots: int = Field(0, ge=0, le=64, description="Solved examples shown to the model when it is asked directly")
    examples: Path | None = Field(None, description="A file of questions to take the shots from. Default: simulated")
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

    @model_validator(mode="after")
    def _shows_its_examples(self) -> Self:
        if self.examples and not self.shots:
            raise InputError("--examples needs --shots, the number of them to show.")
        return self
