"""The entailment network's judgement of hypotheses about one text."""

from collections import OrderedDict
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from pathlib import Path

import torch

from doxa.verifier.checkpoint import ENTAILMENT_WEIGHTS, NetworkCard
from doxa.verifier.encoder import Encoder
from doxa.verifier.entailment.network import EntailmentNetwork
from doxa.verifier.reader.backbone import SECTION, Backbone, Section, backbone_of
from doxa.verifier.state import load_weights

Judge = Callable[[Sequence[str]], list[float] | None]
"""`logits`, for one text."""
_KEPT_TEXTS = 4


@dataclass(frozen=True, slots=True)
class EntailmentPBM:
    """Not for two threads at once."""

    network: EntailmentNetwork
    backbone: Backbone
    _kept: OrderedDict[tuple[str, ...], Section] = field(default_factory=OrderedDict)

    @classmethod
    def load(cls, folder: Path, card: NetworkCard, encoder: Encoder) -> "EntailmentPBM":
        network = EntailmentNetwork(encoder.model.config, card.settings.tuned_layers)
        load_weights(network, folder / ENTAILMENT_WEIGHTS)
        return cls(network.to(encoder.model.device).eval(), backbone_of(encoder))

    @torch.no_grad()
    def logits(self, steps: tuple[str, ...], encoder: Encoder, claims: Sequence[str]) -> list[float] | None:
        """That each `hypothesis` follows. It gives none for a text longer than any that it has met."""
        with encoder.lease():
            sentences = [" ".join(steps), *claims]
            text, *hypotheses = encoder.tokenizer(sentences, add_special_tokens=False, verbose=False)["input_ids"]
            if not 0 < len(text) <= SECTION:
                return None
            if steps not in self._kept:
                (self._kept[steps],) = self.backbone.read(self.network.adapters, [text])
            self._kept.move_to_end(steps)
            if len(self._kept) > _KEPT_TEXTS:
                self._kept.popitem(last=False)
            logits: list[float] = self.network(self.backbone, [(self._kept[steps], hypotheses)]).tolist()
        return logits
