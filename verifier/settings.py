"""How the PBM is shaped and trained. Light enough to import without torch."""

from pathlib import Path
from typing import Literal, Self

from pydantic import Field, model_validator

from doxa.simulator.support.errors import InputError
from doxa.simulator.support.files import absolute_if_there
from doxa.simulator.support.options import Options


class TrainSettings(Options):
    only: Literal["tracker", "prose", "reader", "entailment", "panel"] | None = Field(
        None, description="Train one part, and copy the shipped others"
    )
    stories: int = Field(160_000, ge=64, description="Simulated stories to train on. With --base, the most")
    seed: int = Field(0, description="Seed of the stories and the first weights")
    held_out: int = Field(2_000, ge=8, description="Stories to calibrate on, and as many again to test on")
    encoder: str = Field("sentence-transformers/all-MiniLM-L6-v2", description="The tracker's frozen encoder")
    width: int = Field(64, ge=8, multiple_of=2, description="Width of an entity's track")
    blocks: int = Field(4, ge=1, description="Depth of the tracker")
    learning_rate: float | None = Field(
        None, gt=0, description="The peak. Default: 0.003 for the tracker, 0.0003 for LoRA, 0.00001 for a whole model"
    )
    tales: int = Field(50_400, ge=16, description="Questions on the story scripts to train the prose network on")
    prose_encoder: str = Field(
        "cross-encoder/nli-deberta-v3-xsmall", description="A DeBERTa-v3 model to tune for prose"
    )
    passages: int = Field(6_600, ge=16, description="Passages and scripts to train the learned reader on")
    reader_encoder: str = Field(
        "MoritzLaurer/DeBERTa-v3-base-mnli-fever-anli", description="A DeBERTa-v3 model to tune as the learned reader"
    )
    quizzes: int = Field(6_600, ge=16, description="Texts with questions to train the entailment network on")
    tuned_layers: int = Field(8, ge=1, description="How many upper layers of those two models are tuned")
    device: str = Field("auto", description="auto, cpu, mps, cuda or cuda:N")
    base: str | None = Field(None, min_length=1, description="Tune this causal LM as the paper's PBM instead")
    data: Path | None = Field(None, description="With --base: a run of `doxa synth --traces`, or a folder of them")
    lora_rank: int = Field(16, ge=0, description="With --base: the adapter's rank, or 0 to tune every weight")
    epochs: float = Field(1.0, gt=0, description="With --base: passes over the traces")
    batch: int = Field(4, ge=1, description="With --base: traces per update, on each device")

    @model_validator(mode="after")
    def _one_kind(self) -> Self:
        if self.base and not self.data:
            raise InputError(
                "--base needs traces to learn from. Run `doxa synth --traces 4 --out DIR`, then --data DIR."
            )
        if self.base and self.only:
            raise InputError("--only is for the compact PBM, and --base for a language model. Give one of them.")
        if not self.base and (self.data or (self.lora_rank, self.epochs, self.batch) != (16, 1, 4)):
            raise InputError("--data, --lora-rank, --epochs and --batch are for tuning a language model. Add --base.")
        return self

    def anchored(self) -> Self:
        data = self.data.expanduser().resolve() if self.data else None
        return self.model_copy(update={"base": self.base and absolute_if_there(self.base), "data": data})

    @property
    def peak_rate(self) -> float:
        return self.learning_rate or (0.003 if not self.base else 3e-4 if self.lora_rank else 1e-5)
