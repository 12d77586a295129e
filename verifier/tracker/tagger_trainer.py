"""Trains the tagger on written sentences, roughened so that it copes with words it has never met."""

from collections.abc import Iterable
from dataclasses import astuple
from random import Random

import torch
from torch.nn.functional import cross_entropy

from doxa.simulator.support.progress import Monitor, Progress
from doxa.simulator.synthetic.wordings import OPENERS, WORDINGS
from doxa.simulator.synthetic.writer import write_story
from doxa.simulator.text.mentions import Kind, Mention, Sentence
from doxa.simulator.text.vocabulary import bank
from doxa.verifier.encoder import Encoder
from doxa.verifier.settings import TrainSettings
from doxa.verifier.tracker.entities import WORD
from doxa.verifier.tracker.tagger import Tagger, packed, word_features, word_tags

_MOST_STORIES = 7_000
_BATCH = 64
_EPOCHS = 4
_TITLES = "Mr. Mrs. Ms. Dr. Prof.".split()
# A tagger that has never seen a stray word takes it for part of a name, and hides it from the scope check.
_BEFORE = "yesterday, maybe perhaps if unless suddenly earlier, supposedly only even once, sometimes".split()
_BETWEEN = "never almost nearly quietly probably had will might often accidentally reluctantly allegedly".split()
_AFTER = (
    "unnoticed secretly unseen yesterday earlier again instead alone tomorrow blindfolded twice briefly "
    "beforehand halfway outside upstairs together anyway silently unobserved first too"
).split()


def train_tagger(encoder: Encoder, settings: TrainSettings, monitor: Monitor) -> Tagger:
    rng = Random(settings.seed)
    roughener = _Roughener(encoder.tokenizer.get_vocab(), rng)
    sentences: list[Sentence] = []
    for number in range(min(settings.stories, _MOST_STORIES)):
        story = write_story(settings.seed, number)
        chosen = rng.sample(story.sentences, min(4, len(story.sentences))) + [story.asking] * (number % 2)
        sentences += map(roughener.roughen, chosen)
    features = []
    for at in range(0, len(sentences), 1_024):
        monitor.emit(Progress("Encoding sentences", at, len(sentences)))
        features += word_features(encoder, [sentence.text for sentence in sentences[at : at + 1_024]])
    tags = [word_tags(sentence) for sentence in sentences]

    with torch.random.fork_rng([]):
        torch.manual_seed(settings.seed)
        tagger = Tagger(encoder.width, settings.width)
        batches = [batch for _ in range(_EPOCHS) for batch in torch.randperm(len(sentences)).split(_BATCH)]
        optimiser = torch.optim.AdamW(tagger.parameters(), weight_decay=0.05)
        for done in monitor.track("Training the tagger", range(len(batches))):
            optimiser.param_groups[0]["lr"] = settings.peak_rate * (1 - done / len(batches))
            optimiser.zero_grad()
            rows = batches[done].tolist()
            cross_entropy(
                tagger([features[row] for row in rows]).data, packed([tags[row] for row in rows]).data
            ).backward()
            optimiser.step()
    return tagger.eval()


class _Roughener:
    """Swaps names for words of the encoder's vocabulary, so that a mention is known by its place."""

    def __init__(self, vocabulary: Iterable[str], rng: Random) -> None:
        self.rng = rng
        reserved = [*OPENERS, *_BEFORE, *_BETWEEN, *_AFTER, *(text for texts in WORDINGS.values() for text in texts)]
        reserved += [name for names in astuple(bank("held-out")) for name in names]
        words = {word for word in vocabulary if word.isascii() and word.isalpha() and len(word) > 3}
        words -= set(WORD.findall(" ".join(reserved).lower()))
        self.strays = sorted(word for word in words if word.endswith(("ly", "ed")))
        self.nouns = sorted(words.difference(self.strays))

    def roughen(self, sentence: Sentence) -> Sentence:
        rng, position = self.rng, 0
        text = rng.choice(_BEFORE).capitalize() + " " if rng.random() < 0.04 else ""
        mentions: list[Mention] = []
        for start, end, kind in sentence.mentions:
            text += sentence.text[position:start]
            phrase = sentence.text[start:end]
            # Only the noun itself shows that "moved to the shelf" means on it.
            noun_matters = kind is Kind.SURFACE and not text.endswith((" on the ", " under the ", " behind the "))
            if phrase.lower() not in ("he", "she", "it") and not noun_matters and rng.random() < 0.4:
                phrase = self._renamed(phrase, kind)
            mentions.append(Mention(len(text), len(text) + len(phrase), kind))
            text += phrase
            position = end
            if sentence.text[end] in " ." and rng.random() < 0.05:
                text += " " + rng.choice(rng.choice([_BETWEEN if kind is Kind.PERSON else _AFTER, self.strays]))
        text += sentence.text[position : -1 if rng.random() < 0.1 else None]
        return Sentence(text.lower() if rng.random() < 0.1 else text, tuple(mentions))

    def _renamed(self, phrase: str, kind: Kind) -> str:
        word, other = self.rng.choices(self.nouns, k=2)
        if kind is Kind.PERSON:
            shapes = [word.title(), (word[:3] + other[2:]).title(), f"{self.rng.choice(_TITLES)} {word.title()}"]
            return self.rng.choices(shapes, [6, 3, 1])[0]
        shapes = [word, f"{word}_{other}", f"{word} {phrase.split()[-1]}", f"{word} {other}", f"{word[0]}-{other}"]
        return self.rng.choices(shapes, [12, 3, 3, 1, 0.3])[0]
