"""The frozen text encoder under the compact PBM."""

import hashlib
from collections.abc import Callable, Sequence
from contextlib import AbstractContextManager, nullcontext
from typing import TYPE_CHECKING

import torch
from torch import Tensor

if TYPE_CHECKING:
    from transformers import PreTrainedModel, PreTrainedTokenizerBase

_BATCH = 64


class Encoder:
    def __init__(
        self,
        model: "PreTrainedModel",
        tokenizer: "PreTrainedTokenizerBase",
        lease: Callable[[], AbstractContextManager[object]] = nullcontext,
    ) -> None:
        """`lease` is held for each use of a model that others share."""
        self.lease = lease
        self.model = model
        self.tokenizer = tokenizer
        self.width: int = model.config.hidden_size
        self.context: int = model.config.max_position_embeddings
        self._word_vectors: dict[str, Tensor] = {}

    def fingerprint(self) -> str:
        """Of a sample of each layer's weights. Unlike a hub revision, it outlasts an edit of the model's card."""
        samples = sorted((name, w.detach().flatten()[:64].tolist()) for name, w in self.model.named_parameters())
        # A pooler may be absent from the file, and then starts at random.
        return hashlib.sha256(repr([sample for name, sample in samples if "pooler" not in name]).encode()).hexdigest()

    @torch.no_grad()
    def words_alone(self, words: Sequence[str]) -> Tensor:
        """One vector per word, out of context."""
        table = self.model.get_input_embeddings().weight
        assert isinstance(table, Tensor)
        if new := set(words) - self._word_vectors.keys():
            with self.lease():
                for word in new:
                    pieces = self.tokenizer.encode(word, add_special_tokens=False) or [0]
                    self._word_vectors[word] = table[pieces].float().mean(0).cpu()
        return torch.stack([self._word_vectors[word] for word in words])

    @torch.no_grad()
    def words_in_context(self, sentences: Sequence[Sequence[str]]) -> list[Tensor]:
        """For each sentence, one vector per word. A sentence too long for the model is read in parts."""
        size = self.context // 8
        parts = [(i, words[at : at + size]) for i, words in enumerate(sentences) for at in range(0, len(words), size)]
        order = sorted(range(len(parts)), key=lambda part: len(parts[part][1]))
        encoded: dict[int, Tensor] = {}
        for at in range(0, len(order), _BATCH):
            batch = order[at : at + _BATCH]
            with self.lease():
                encoded.update(zip(batch, self._encode([parts[part][1] for part in batch]), strict=True))
        pieces: list[list[Tensor]] = [[] for _ in sentences]
        for part, (sentence, _) in enumerate(parts):
            pieces[sentence].append(encoded[part])
        return [torch.cat(vectors) for vectors in pieces]

    def _encode(self, sentences: list[Sequence[str]]) -> list[Tensor]:
        spelt = [[word.replace("_", " ") for word in words] for words in sentences]
        inputs = self.tokenizer(spelt, is_split_into_words=True, padding=True, truncation=True, return_tensors="pt")
        hidden = self.model(**inputs.to(self.model.device)).last_hidden_state.float().cpu()
        vectors = []
        for row, words in enumerate(sentences):
            owners = torch.tensor([len(words) if word is None else word for word in inputs.word_ids(row)])
            sums = torch.zeros(len(words) + 1, self.width).index_add_(0, owners, hidden[row])
            vectors.append((sums / owners.bincount(minlength=len(words) + 1).clamp(min=1)[:, None])[:-1])
        return vectors
