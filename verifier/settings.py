"""How a compact PBM is shaped and trained. Light enough to import without torch."""

from pydantic import Field

from doxa.simulator.options import Options


class TrainSettings(Options):
    stories: int = Field(160_000, ge=64, description="Simulated stories to train on, each seen once")
    seed: int = Field(0, description="Seed of the stories and the first weights")
    held_out: int = Field(2_000, ge=8, description="Stories to calibrate on, and as many again to test on")
    encoder: str = Field("sentence-transformers/all-MiniLM-L6-v2", description="The frozen text encoder")
    width: int = Field(64, ge=8, multiple_of=2, description="Width of an entity's track")
    blocks: int = Field(4, ge=1, description="Depth of the tracker")
    learning_rate: float = Field(0.003, gt=0, description="Peak learning rate")
    device: str = Field("auto", description="auto, cpu, mps, cuda or cuda:N")
