"""Trains the tagger on written sentences, roughened so that it copes with words it has never met."""

from random import Random

import torch
from torch.nn.functional import cross_entropy

from doxa.simulator.mentions import Kind, Mention, Sentence
from doxa.simulator.progress import Monitor, Progress
from doxa.simulator.writing.writer import write_story
from doxa.verifier.encoder import Encoder
from doxa.verifier.settings import TrainSettings
from doxa.verifier.tagger import Tagger, word_features, word_tags

_MOST_STORIES = 7_000
_BATCH = 64
_EPOCHS = 4
_SYLLABLES = "ba ren tor mi lak so vin dra el on ku sha pol it ner gu fa zel".split()
# A tagger that has never seen a stray word takes it for part of a name, and hides it from the scope check.
_BEFORE = "yesterday, maybe perhaps if unless suddenly earlier, supposedly only even once, sometimes".split()
_BETWEEN = "never almost nearly quietly probably had will might often accidentally reluctantly allegedly".split()
_AFTER = (
    "unnoticed secretly unseen yesterday earlier again instead alone tomorrow blindfolded twice briefly "
    "beforehand halfway outside upstairs together anyway silently unobserved first too"
).split()


def train_tagger(encoder: Encoder, settings: TrainSettings, monitor: Monitor) -> Tagger:
    rng = Random(settings.seed)
    sentences = []
    for number in range(min(settings.stories, _MOST_STORIES)):
        story = write_story(settings.seed, number)
        chosen = rng.sample(story.sentences, min(4, len(story.sentences))) + [story.asking] * (number % 2)
        sentences += [_roughened(sentence, rng) for sentence in chosen]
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
        for done, batch in enumerate(batches):
            monitor.emit(Progress("Training the tagger", done, len(batches)))
            optimiser.param_groups[0]["lr"] = settings.learning_rate * (1 - done / len(batches))
            optimiser.zero_grad()
            logits = tagger([features[row] for row in batch])
            cross_entropy(torch.cat(logits), torch.cat([tags[row] for row in batch])).backward()
            optimiser.step()
    return tagger.eval()


def _roughened(sentence: Sentence, rng: Random) -> Sentence:
    text, position = "", 0
    mentions: list[Mention] = []
    if rng.random() < 0.04:
        text = rng.choice(_BEFORE).capitalize() + " "
    for start, end, kind in sentence.mentions:
        text += sentence.text[position:start]
        phrase = sentence.text[start:end]
        if len(phrase) > 3 and kind is not Kind.SURFACE and rng.random() < 0.15:
            invented = "".join(rng.choices(_SYLLABLES, k=rng.randint(1, 3)))
            if kind is Kind.PERSON:
                phrase = invented.capitalize()
            else:
                phrase = rng.choice([invented, f"{invented}_{phrase.split()[-1]}", f"{phrase.split()[0]}_{invented}"])
        mentions.append(Mention(len(text), len(text) + len(phrase), kind))
        text += phrase
        position = end
        if sentence.text[end] in " ." and rng.random() < 0.04:
            text += " " + rng.choice(_BETWEEN if kind is Kind.PERSON else _AFTER)
    text += sentence.text[position : -1 if rng.random() < 0.1 else None]
    return Sentence(text.lower() if rng.random() < 0.1 else text, tuple(mentions))
