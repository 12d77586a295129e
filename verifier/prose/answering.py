"""From a reading to the chance of each answer at each step."""

import re
from collections.abc import Sequence
from dataclasses import replace

import torch
from torch import Tensor
from torch.nn.functional import normalize

from doxa.simulator.accounts import Sort, Standing
from doxa.simulator.answers import UNKNOWN, answer_key, listed, matching_choice
from doxa.verifier.prose.reading import ProseReading

Columns = dict[str | None, Tensor]
"""For each belief, its chance after each step."""

_GUESS = 0.3
"""What is left of a chance that fits no option, once shared out among them. It ranks them, and passes none."""


def answer_chances(reading: ProseReading, choices: Sequence[str]) -> tuple[Columns, dict[str, float]]:
    """The second part gives the chance of each option."""
    sort, chain = reading.sort, reading.cast.chain
    if sort is Sort.WHO_KNOWS:
        return _who_knows(reading, choices)
    if sort is Sort.KNOWS and chain:
        return _yes_or_no(_knows(reading, chain), choices)
    sources = reading.sources(chain, sort is Sort.FIRST)
    if _polarities(choices, outright=True) or (sort is Sort.WHETHER and (_polarities(choices) or not choices)):
        return _yes_or_no(sources[:, :-1] @ reading.logits.asked[:-1].sigmoid().cpu(), choices)
    columns: Columns = {}
    for name, column in zip(reading.names, sources.T, strict=True):
        columns[name] = columns.get(name, 0) + column
    return columns, _options(reading, sources[-1], choices) if choices else {}


def _options(reading: ProseReading, sources: Tensor, choices: Sequence[str]) -> dict[str, float]:
    fits = reading.logits.options.softmax(-1).cpu()
    for at, name in enumerate(reading.names):
        if option := matching_choice(name or UNKNOWN, choices):
            fits[at] = torch.tensor([False, *(choice == option for choice in choices)])
    unfit, fits = fits[:, 0], fits[:, 1:]
    # For a guess, values that are no option are passed over. With no other, it is what was claimed, or else the
    # old state, which is an option that no real value fits.
    exists = reading.chances.exists.cpu()
    narrowed = replace(reading.chances, exists=(exists * (1 - unfit)).to(reading.chances.exists))
    real = exists * (1 - reading.chances.standings[:, Standing.CLAIM].cpu())
    unclaimed = 1 - (real[:-1] @ fits[:-1]).clamp(max=0.99) + (exists - real)[:-1] @ fits[:-1]
    shares = normalize(torch.cat([fits[:-1] + 1e-9, unclaimed[None]]), p=1)
    guess = replace(reading, chances=narrowed).sources(reading.cast.chain, reading.sort is Sort.FIRST)[-1] @ shares
    return dict(zip(choices, (sources @ fits + _GUESS * (sources @ unfit) * guess).tolist(), strict=True))


def _knows(reading: ProseReading, chain: list[int]) -> Tensor:
    return ((reading.sources(chain) @ reading.sameness()) * reading.sources(chain[:-1])).sum(1).clamp(max=1)


def _yes_or_no(yes: Tensor, choices: Sequence[str]) -> tuple[Columns, dict[str, float]]:
    last = float(yes[-1])
    return {"yes": yes, "no": 1 - yes}, {text: last if affirms else 1 - last for text, affirms in _polarities(choices)}


def _polarities(choices: Sequence[str], outright: bool = False) -> list[tuple[str, bool]]:
    """Which of two options says yes and which no. Unless `outright`, a negation in only one of them will do."""
    affirms = [bool(re.match(r"(?i)\W*(?:yes|true)\b", choice)) for choice in choices]
    denies = [bool(re.match(r"(?i)\W*(?:no|false)\b", choice)) for choice in choices]
    if sum(affirms) == sum(denies) == 1:
        return [(choice, yes) for choice, yes, no in zip(choices, affirms, denies, strict=True) if yes or no]
    negated = [bool(re.search(r"(?i)\b(?:no|not|never|unaware)\b|n't\b", choice)) for choice in choices]
    if outright or sorted(negated) != [False, True]:
        return []
    return [(choice, not no) for choice, no in zip(choices, negated, strict=True)]


def _who_knows(reading: ProseReading, choices: Sequence[str]) -> tuple[Columns, dict[str, float]]:
    people = reading.cast.names
    knows = torch.zeros(reading.passage.step_count, len(people))
    for person in range(len(people)):
        knows[:, person] = _knows(reading, [person])

    def chance(knowers: Sequence[bool]) -> Tensor:
        return torch.where(torch.tensor(knowers, dtype=torch.bool), knows, 1 - knows).prod(1)

    likeliest = dict.fromkeys(map(tuple, (knows > 0.5).tolist()))
    columns: Columns = {
        listed([name for name, does in zip(people, row, strict=True) if does]): chance(row) for row in likeliest
    }
    options = {}
    for choice in choices:
        everyone = re.fullmatch(r"(?:both|all|everyone|everybody)(?: of them)?", answer_key(choice))
        named = [bool(everyone) or f" {answer_key(name)} " in f" {answer_key(choice)} " for name in people]
        meant = any(named) or re.match(r"nobody|no one|none|neither", answer_key(choice))
        options[choice] = float(chance(named)[-1]) if meant else 0.0
    return columns, options
