"""The prose network as a scorer, with the check of what it can judge."""

import re
from collections.abc import Sequence
from dataclasses import dataclass, replace
from pathlib import Path

import torch
from torch import Tensor
from torch.nn.functional import normalize

from doxa.simulator.accounts import Sort, Standing
from doxa.simulator.convention import Convention
from doxa.simulator.problem import Problem
from doxa.simulator.support import limits
from doxa.simulator.text.answers import UNKNOWN, answer_key, listed, matching_choice
from doxa.simulator.text.sentences import is_english
from doxa.verifier.calibration import Calibration
from doxa.verifier.checkpoint import PROSE_WEIGHTS, NetworkCard
from doxa.verifier.encoder import Encoder
from doxa.verifier.prose.network import ProseNetwork
from doxa.verifier.prose.passage import passage
from doxa.verifier.prose.questions import question_objection, with_stem
from doxa.verifier.prose.reader import ProseReading, read_prose
from doxa.verifier.scorer import PBMScorer, ending_with
from doxa.verifier.state import load_weights

_LONGEST_QUESTION = 1024
_MOST_TOKENS, _LONGEST_CHAIN, _MOST_VALUES, _MOST_PEOPLE = 320, 3, 6, 6
"""Beyond these the scripts have too few stories to calibrate on."""


@dataclass(frozen=True, slots=True)
class ProsePBM:
    network: ProseNetwork
    calibration: Calibration | None

    @classmethod
    def load(cls, folder: Path, card: NetworkCard, encoder: Encoder) -> "ProsePBM":
        network = ProseNetwork(encoder.model, card.settings.tuned_layers)
        load_weights(network, folder / PROSE_WEIGHTS)
        return cls(network.to(encoder.model.device).eval(), card.calibration)

    def read(self, problem: Problem, encoder: Encoder) -> PBMScorer:
        problem = with_stem(problem)
        with encoder.lease():
            tokens = passage(problem, encoder.tokenizer)
        asking = len(tokens.tokens) - tokens.story.stop
        limits.refuse_over(_LONGEST_QUESTION, asking, "The question and choices have {} tokens", "Shorten them.")
        reading = read_prose(self.network, encoder, tokens)
        columns, chosen = answer_chances(reading, problem.choices)
        probabilities: dict[str, list[float]] = {}
        for belief, column in columns.items():
            probabilities.setdefault(answer_key(belief), column.clamp(0, 1).tolist())
        options = ending_with(problem.choices, _options(reading, list(columns)))
        for by_step in probabilities.values() if problem.choices else ():
            by_step[-1] = 0.0
        for choice in problem.choices:
            probabilities.setdefault(answer_key(choice), [0.0] * len(options))[-1] = min(1.0, chosen.get(choice, 0.0))
        certainty = float(reading.sorts.max()) * reading.cast.certainty
        tracked = reading.sort is not Sort.OTHER
        estimate = reading.estimate() if tracked else None
        objection = _objection(problem, reading)
        return PBMScorer(probabilities, options, objection, self.calibration, certainty, estimate, tracked)


def _options(reading: ProseReading, beliefs: list[str | None]) -> list[list[str | None]]:
    """A value is on offer from the step that gives it."""
    firsts = dict(zip(reversed(reading.names), reversed(reading.chances.steps.tolist()), strict=True))
    steps = range(reading.passage.step_count)
    return [sorted((b for b in beliefs if firsts.get(b, 0) <= step), key=lambda b: b is not None) for step in steps]


def _objection(problem: Problem, reading: ProseReading) -> str | None:
    if not is_english(reading.passage.text):
        return "The PBM reads only English."
    if reading.sort is Sort.OTHER:
        return "The PBM tracks who believes what about one matter, and this question asks for something else."
    if problem.convention is not Convention.EVERYDAY:
        return f"The PBM learnt prose under the everyday convention, not under {problem.convention}."
    if objection := question_objection(problem, reading.sort, len(reading.cast.chain)):
        return objection
    values = int((reading.chances.exists[:-1] > 0.5).sum())
    if not values:
        return "The PBM found nothing in the story on what the question asks about."
    for size, most, what in (
        (len(reading.passage.story), _MOST_TOKENS, "tokens"),
        (len(reading.cast.chain), _LONGEST_CHAIN, "people in the question"),
        (values, _MOST_VALUES, "moves and claims"),
        (len(reading.cast.names), _MOST_PEOPLE, "people"),
    ):
        if size > most:
            return f"On prose the PBM is calibrated for up to {most} {what}, and this has {size}."
    return None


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
    return columns, _choice_chances(reading, sources[-1], choices) if choices else {}


def _choice_chances(reading: ProseReading, sources: Tensor, choices: Sequence[str]) -> dict[str, float]:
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
