"""What `doxa sparsity` is to do. Light enough to import without torch."""

from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Annotated, Any, Literal, Self

from pydantic import Field, field_validator, model_validator

from doxa.agent.settings import DEFAULT_MODEL, Placement
from doxa.simulator.support import limits
from doxa.simulator.support.errors import InputError
from doxa.simulator.support.files import absolute_if_there
from doxa.simulator.support.options import INCIDENTAL, LISTED

OPTIONAL_STAGES = ("localization", "mmlu", "mechanism", "rescue", "compression")
_LARGEST_KAPPA = 0.1
_PAPER = {
    "kappa": [round(step * 2e-6, 7) for step in range(1, 26)],
    "samples": 100,
    "scenarios": 20,
    "seeds": 3,
    "blocks": 0,
    "block_length": 2048,
    "mmlu_questions": 0,
    "rescue_questions": 200,
    "n": 64,
}

TOLERATED_PERPLEXITY = 1.25
"""The paper's largest rise is by 21%."""
CHANCE = 0.25
"""Of a cell: both its probes right by guessing."""


@dataclass(frozen=True, slots=True)
class Sizes:
    """What a preset fixes and no option changes."""

    choosing_scenarios: int
    choosing_blocks: int
    lengths: tuple[int, ...]
    passages: int
    watched_texts: int
    shots: int
    compressed_share: float
    rescue_steps: int


_SIZES = {
    "quick": Sizes(3, 1, (2, 5, 10, 20, 50, 100), 3, 4, 0, 1 / 3, 10),
    "paper": Sizes(20, 8, tuple(range(2, 101)), 10, 32, 5, 1, limits.STORY_STEPS),
}


class SparsitySettings(Placement):
    model: str = Field(DEFAULT_MODEL, min_length=1, description="A causal LM's id or folder")
    preset: Literal["quick", "paper"] = Field("quick", description="paper: the published sizes, which want a GPU")
    kappa: Annotated[list[float], LISTED] = Field(
        [], description="The share of each matrix to select. Repeat it for a grid. Default: six, from 1e-5"
    )
    loss: Literal["answer", "last"] = Field(
        "answer", description="Supervise the answer's first token or, as released, the prompt's last"
    )
    strength: float = Field(0, description="How much of a masked weight's distance from the mean is left")
    tom_data: Path | None = Field(None, description="Your ToM text: a table as for bench, or a prompt per line")
    general_data: Path | None = Field(None, description="Your general text. Default: WikiText-2's validation split")
    perplexity_data: Path | None = Field(None, description="Your text for perplexity. Default: its test split")
    mmlu_data: Path | None = Field(None, description="Your table of subject, question, choices and answer")
    samples: int = Field(32, ge=1, description="Texts for each Fisher diagonal")
    scenarios: int = Field(
        8, ge=1, le=20, description="Of each family's 20, how many to score", json_schema_extra={"flags": ["--limit"]}
    )
    seeds: int = Field(1, ge=1, le=20, description="Masks of each control that are drawn for every scenario")
    blocks: int = Field(4, ge=0, description="Blocks of text for perplexity, or 0 for all")
    block_length: int = Field(512, ge=2, description="Tokens in a block, if the model's context allows")
    mmlu_questions: int = Field(4, ge=0, description="Questions of each subject, or 0 for all")
    rescue_questions: int = Field(10, ge=1, description="Questions for lesion and rescue")
    n: int = Field(16, ge=1, le=limits.SAMPLES, description="The largest N of the rescue's Best-of-N")
    skip: Annotated[list[str], LISTED] = Field([], description=f"Leave out any of: {', '.join(OPTIONAL_STAGES)}")
    memory: float | None = Field(
        None,
        gt=0,
        description="GB for the Fisher diagonals. Default: 2, or half of what a GPU has free",
        json_schema_extra=INCIDENTAL,
    )
    seed: int = Field(0, description="Seed of the texts, the controls and the sampling")
    server: str | None = Field(None, description="Of no use here: this analysis needs the weights")

    @classmethod
    def inherited(cls) -> set[str]:
        return {"model", "server", "dtype", "device", "seed"}

    @classmethod
    def implied(cls, values: Mapping[str, Any]) -> dict[str, Any]:
        return _PAPER if values.get("preset") == "paper" else {}

    @field_validator("kappa")
    @classmethod
    def _as_grid(cls, grid: list[float]) -> list[float]:
        if not all(0 <= kappa <= _LARGEST_KAPPA for kappa in grid):
            raise InputError(f"--kappa is a share of a matrix, from 0 to {_LARGEST_KAPPA}. Try 5e-5.")
        return sorted(set(grid))

    @model_validator(mode="after")
    def _can_be_done(self) -> Self:
        if self.server and "model" not in self.model_fields_set:
            raise InputError(
                "This analysis needs the weights: it takes gradients and changes them, which no server allows. "
                "Give the served model's id or folder as --model, and Doxa loads it here."
            )
        if unknown := set(self.skip) - set(OPTIONAL_STAGES):
            raise InputError(f"There is no stage {min(unknown)!r} to skip. Use: {', '.join(OPTIONAL_STAGES)}.")
        return self

    def anchored(self) -> Self:
        return super().anchored().model_copy(update={"model": absolute_if_there(self.model), "server": None})

    @property
    def sizes(self) -> Sizes:
        return _SIZES[self.preset]

    def departures(self) -> list[str]:
        """Where the data are not the paper's."""
        differences = {
            "tom_data": "The ToM text is Doxa's own stories, not the paper's 640 prompts (--tom-data).",
            "general_data": "The general text is WikiText-2's validation split, not C4 (--general-data).",
            "perplexity_data": "Perplexity is on the WikiText-2 with <unk>, not the raw one (--perplexity-data).",
            "mmlu_data": "MMLU has ten of its 57 subjects (--mmlu-data).",
        }
        wording = "The instruction, and the contents tasks' endings and probes, are in Doxa's words."
        return [*(words for name, words in differences.items() if not getattr(self, name)), wording]
