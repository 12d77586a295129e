"""How the PBM is shaped and trained. Light enough to import without torch."""

from typing import Literal

from pydantic import Field

from doxa.simulator.options import Options


class TrainSettings(Options):
    only: Literal["tracker", "prose"] | None = Field(None, description="Train one network, and copy the shipped other")
    stories: int = Field(160_000, ge=64, description="Simulated stories to train the tracker on, each seen once")
    seed: int = Field(0, description="Seed of the stories and the first weights")
    held_out: int = Field(2_000, ge=8, description="Stories to calibrate on, and as many again to test on")
    encoder: str = Field("sentence-transformers/all-MiniLM-L6-v2", description="The tracker's frozen encoder")
    width: int = Field(64, ge=8, multiple_of=2, description="Width of an entity's track")
    blocks: int = Field(4, ge=1, description="Depth of the tracker")
    learning_rate: float = Field(0.003, gt=0, description="The tracker's peak learning rate")
    tales: int = Field(50_400, ge=16, description="Questions on the story scripts to train the prose network on")
    prose_encoder: str = Field(
        "cross-encoder/nli-deberta-v3-xsmall", description="A DeBERTa-v3 model to tune for prose"
    )
    tuned_layers: int = Field(8, ge=1, description="How many of its upper layers are tuned")
    device: str = Field("auto", description="auto, cpu, mps, cuda or cuda:N")
