"""The texts as one model's tokens, cut for each stage."""

from dataclasses import dataclass
from random import Random

from doxa.agent.models.pool import PooledModel
from doxa.analysis.sparsity.fisher import Sample
from doxa.analysis.sparsity.probes import MOST_TOKENS, Probe, by_scenario
from doxa.analysis.sparsity.settings import SparsitySettings
from doxa.analysis.sparsity.texts import Prompt, Subject, Texts
from doxa.simulator.support.errors import InputError

WINDOW = 128
_CHOOSING_BLOCK = 512


@dataclass(frozen=True, slots=True)
class Inputs:
    tom: list[Sample]
    general: list[Sample]
    choosing: dict[str, list[Probe]]
    choosing_blocks: list[Sample]
    scored: dict[str, list[Probe]]
    irony: dict[str, list[Probe]]
    blocks: list[Sample]
    passages: dict[int, list[list[int]]]
    """To be repeated, by their length."""
    watched: list[list[int]]
    mmlu: list[Subject]


def tokenized(texts: Texts, lm: PooledModel, settings: SparsitySettings) -> Inputs:
    """The Fisher diagonal has the first four fifths of the general text, and the other stages the rest.

    All that is scored begins with the model's BOS token. As in the authors' code, the gradients' texts do not.
    """
    sizes, rng = settings.sizes, Random(settings.seed)
    general = _enough(lm.encode(texts.general), 5 * WINDOW, "general text", "--general-data")
    fitted, spare = general[: len(general) * 4 // 5], general[len(general) * 4 // 5 :]

    def windows(tokens: list[int], length: int, number: int) -> list[list[int]]:
        return [tokens[(start := rng.randint(0, len(tokens) - length)) : start + length] for _ in range(number)]

    length = min(max(settings.block_length, len(lm.bos) + 1), lm.context)
    measured = _enough(lm.encode(texts.perplexity), length, "text for perplexity", "--perplexity-data")
    inputs = Inputs(
        [_supervised(prompt, lm, settings.loss == "answer") for prompt in texts.tom],
        [Sample(window, WINDOW - 1) for window in windows(fitted, WINDOW, settings.samples)],
        by_scenario(texts.choosing),
        _blocks(lm.bos, spare, min(_CHOOSING_BLOCK, length, len(spare)), sizes.choosing_blocks),
        by_scenario(texts.scored),
        by_scenario(texts.irony),
        _blocks(lm.bos, measured, length, settings.blocks),
        {length: windows(spare, length, sizes.passages) for length in sizes.lengths},
        [(lm.bos + window)[:WINDOW] for window in windows(spare, WINDOW, sizes.watched_texts)],
        texts.mmlu,
    )
    probes = map(Probe.of, texts.scored + texts.choosing + texts.irony)
    longest = max(len(lm.encode_text(probe.prompt)) for probe in probes) + MOST_TOKENS
    if (longest := max(longest, WINDOW, *(len(sample.tokens) for sample in inputs.tom))) > lm.context:
        raise InputError(
            f"A prompt needs {longest:,} tokens, and the context of {lm.name} is {lm.context:,}. "
            "Choose another --model, or shorten the stories of --tom-data."
        )
    return inputs


def _supervised(prompt: Prompt, lm: PooledModel, answered: bool) -> Sample:
    answer = lm.continuation(prompt.text, prompt.answer)[:1] if answered and prompt.answer else ()
    return Sample([*lm.encode(prompt.text), *answer], 1)


def _blocks(bos: list[int], tokens: list[int], length: int, most: int) -> list[Sample]:
    """Disjoint, and spread evenly over the text. `bos` counts towards the length, and is never predicted."""
    whole = len(tokens) // length
    starts = (number * whole // min(most or whole, whole) * length for number in range(min(most or whole, whole)))
    return [Sample((bos + tokens[start : start + length])[:length], length - max(1, len(bos))) for start in starts]


def _enough(tokens: list[int], least: int, what: str, option: str) -> list[int]:
    if len(tokens) < least:
        raise InputError(f"The {what} has {len(tokens):,} tokens, and needs {least:,}. Give a longer file as {option}.")
    return tokens
