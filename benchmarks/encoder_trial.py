"""Compares frozen encoders for the learned reader, by linear probes that are tested on held-out scripts.

One probe finds the words that give the asked fact a value. The other says whether the asked person takes a value in.
"""

import argparse
from random import Random

import torch
from transformers import AutoModel, AutoTokenizer

from doxa.simulator.scripts.augmentation import varied
from doxa.simulator.scripts.corpus import sources
from doxa.simulator.scripts.questions import draw_question
from doxa.simulator.scripts.variant import tell

ENCODERS = (
    "cross-encoder/nli-deberta-v3-xsmall",
    "cross-encoder/nli-deberta-v3-base",
    "MoritzLaurer/DeBERTa-v3-base-mnli-fever-anli",
    "answerdotai/ModernBERT-base",
)


def examples(split, count):
    rng, found = Random(0), []
    while len(found) < count:
        script = varied(rng, rng.choice(sources(split)))
        fact = rng.choice(script.facts)
        variant = tell(script, rng.choice(sorted(script.expected)), fact)
        asked = draw_question(rng, script, fact, variant)
        found += [(variant, asked)] * (len(asked.chain) == 1)
    return found


@torch.no_grad()
def features(model, tokenizer, variant, asked):
    inputs = tokenizer(" ".join(variant.steps), asked.marked.text, return_offsets_mapping=True, return_tensors="pt")
    starts, ends = inputs.pop("offset_mapping")[0].T
    story, question = (torch.tensor([at == part for at in inputs.sequence_ids()]) for part in (0, 1))
    layers = model(**inputs, output_hidden_states=True).hidden_states
    hidden = torch.cat([layers[2 * len(layers) // 3][0], layers[-1][0]], 1).float()
    values = [story & (ends > span.start) & (starts < span.end) for span in variant.spans]
    words = hidden[story], torch.stack([story & False, *values]).any(0)[story]
    person = hidden[question].mean(0)
    rows = [torch.cat([hidden[value].mean(0), hidden[value].mean(0) * person]) for value in values]
    takes = [label.is_believed_by(asked.chain[0]) for label in variant.labels[: len(rows)]]
    return words, (torch.stack(rows) if rows else torch.zeros(0, 2 * len(person)), torch.tensor(takes).bool())


def area(train, test):
    """Under the ROC curve, of a ridge regression."""
    (x, y), (unseen, truth) = (map(torch.cat, zip(*rows, strict=True)) for rows in (train, test))
    mean, spread = x.mean(0), x.std(0)
    x, unseen = (x - mean) / spread, (unseen - mean) / spread
    weights = torch.linalg.solve(x.T @ x + 3000 * torch.eye(x.shape[1]), x.T @ (y.float() - y.float().mean()))
    scores = unseen @ weights
    return float((scores[truth][:, None] > scores[~truth]).float().mean())


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("encoders", nargs="*", default=ENCODERS)
    splits = examples("train", 1000), examples("held-out", 400)
    print("| encoder | value words | who takes it in |\n|---|---|---|")
    for name in parser.parse_args().encoders:
        model, tokenizer = AutoModel.from_pretrained(name, dtype=torch.bfloat16), AutoTokenizer.from_pretrained(name)
        train, test = (zip(*(features(model, tokenizer, *e) for e in split), strict=True) for split in splits)
        print(f"| {name} |", *(f"{area(*pair):.3f} |" for pair in zip(train, test, strict=True)), flush=True)


if __name__ == "__main__":
    main()
