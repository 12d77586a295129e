"""Which questions to read, and how to read a file of them. Light enough for `--help`."""

from typing import Annotated, Literal, Self

from pydantic import Field

from doxa.analysis.data.named import NAMED_SETS
from doxa.simulator.support.files import absolute_if_there
from doxa.simulator.support.options import LISTED, Options

AnswerAs = Literal["text", "letter", "index0", "index1"]


class DataSettings(Options):
    data: str = Field(
        min_length=1,
        examples=["hitom"],
        description=f"A CSV, TSV, JSON, JSON Lines, Parquet or xlsx file, or one of: {', '.join(NAMED_SETS)}",
    )
    limit: int | None = Field(None, ge=1, description="Only a fixed sample of a named set, or a file's first rows")
    column: Annotated[list[str], LISTED] = Field(
        [], description="Which column of your file holds what, like story=text or answer=meta.gold. It may be repeated"
    )
    answer_as: AnswerAs | None = Field(
        None, description="How your file names the right option, if in doubt: by text, letter, or index from 0 or 1"
    )

    def anchored(self) -> Self:
        data = self.data if self.data in NAMED_SETS else absolute_if_there(self.data)
        return super().anchored().model_copy(update={"data": data})
