"""What `doxa gelp` and its grid are to do. Light enough to import without torch."""

from pathlib import Path
from typing import Annotated, Self

from pydantic import Field

from doxa.agent.settings import DEFAULT_MODEL, ModelChoice
from doxa.simulator.support.errors import InputError
from doxa.simulator.support.files import absolute_if_there
from doxa.simulator.support.options import LISTED, Options

MINIATURES = [
    f"google/bert_uncased_L-{layers}_H-{64 * heads}_A-{heads}" for heads in (2, 4, 8, 12) for layers in range(2, 13, 2)
]
_ITEMS = "Your own table of premise, hypothesis and label, with people's responses"
_LIMIT = "Only a sample, balanced over the design"


class GelpSettings(ModelChoice):
    model: str = Field(DEFAULT_MODEL, min_length=1, description="An NLI classifier or a causal LM, or a served name")
    baselines: bool = Field(False, description="Ask no model: only people, and the rules that need none")
    limit: int | None = Field(None, ge=1, description=_LIMIT)
    items: Path | None = Field(None, description=_ITEMS)

    @property
    def asks_model(self) -> bool:
        return not self.baselines


class GridSettings(Options):
    model: Annotated[list[str], LISTED] = Field(
        [], description="An encoder to fine-tune. Repeat it for each. Default: the 24 BERT miniatures"
    )
    tuned: Annotated[list[str], LISTED] = Field(
        [], description="An NLI classifier to score as it is, beside the others. Repeat it for each"
    )
    nli_data: Annotated[list[Path], LISTED] = Field(
        [],
        description="Your table of premise, hypothesis and label. It may be repeated. Default: public pairs",
    )
    epochs: int = Field(3, ge=1, description="Passes over the NLI data")
    learning_rate: float = Field(1e-4, gt=0, description="The peak, after a tenth of the steps")
    batch: int = Field(32, ge=1, description="Pairs in a step")
    limit: int | None = Field(None, ge=1, description=_LIMIT)
    items: Path | None = Field(None, description=_ITEMS)
    seed: int = Field(0, description="Seed of the new weights and the order of the pairs")
    device: str = Field("auto", description="auto, cpu, mps, cuda or cuda:N")

    def anchored(self) -> Self:
        names = {key: list(dict.fromkeys(map(absolute_if_there, getattr(self, key)))) for key in ("model", "tuned")}
        if both := set(names["model"]) & set(names["tuned"]):
            raise InputError(f"{min(both)} is given as --model and as --tuned. Give it once.")
        return super().anchored().model_copy(update=names)
