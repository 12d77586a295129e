"""What `doxa rsa` is to do. Light enough to import without torch."""

import re
from pathlib import Path
from typing import Literal, Self

from pydantic import Field, model_validator

from doxa.agent.settings import DEFAULT_MODEL, MODEL, ModelChoice
from doxa.simulator.support.errors import InputError

_SCALE = re.compile(r"\s*(-?\d+(?:\.\d+)?)\s*(?:-|–|to|:|,)\s*(-?\d+(?:\.\d+)?)\s*")


class RsaSettings(ModelChoice):
    model: str = Field(DEFAULT_MODEL, min_length=1, description=MODEL)
    recorded: bool = Field(False, description="Ask no model: only people, RSA and the recorded GPT models")
    reading: Literal["expected", "written"] | None = Field(
        None, description="The rating under the model's probabilities, or its reply. Default: expected, where it can be"
    )
    limit: int | None = Field(None, ge=1, description="Ask the model about only so many of the items")
    prompt: Path | None = Field(None, description="Your instructions: a table of part and text")
    stimuli: Path | None = Field(None, description="Your study's sentences")
    ratings: Path | None = Field(None, description="Your study's ratings by people, a row per trial")
    scale: str = Field("0-1", description="The ends of your ratings' scale, such as 1-7")
    verbs: Path | None = Field(None, description="A table of further verbs' thresholds and weights")

    @model_validator(mode="after")
    def _can_be_done(self) -> Self:
        if not _SCALE.fullmatch(self.scale) or self.ends[0] >= self.ends[1]:
            raise InputError(f"--scale cannot be {self.scale!r}. Give the lowest and the highest rating, such as 1-7.")
        if self.stimuli and not self.ratings:
            raise InputError("--stimuli needs people's ratings of them, to compare with. Give those as --ratings.")
        if self.reading == "expected" and self.server:
            raise InputError("The expected rating needs the model's probabilities. Use --reading written on a server.")
        return self

    @property
    def asks_model(self) -> bool:
        return not self.recorded

    @property
    def ends(self) -> tuple[float, float]:
        low, high = map(float, _SCALE.findall(self.scale)[0])
        return low, high
