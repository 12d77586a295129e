"""The prose network as a scorer, with the check of what it can judge."""

import re
from collections.abc import Sequence
from dataclasses import dataclass, replace
from pathlib import Path

import torch
from torch import Tensor
from torch.nn.functional import normalize

from doxa.simulator.annotation import QuestionType, ValueKind
from doxa.simulator.convention import Convention
from doxa.simulator.problem import Problem
from doxa.simulator.text.answers import UNKNOWN, answer_key, listed
from doxa.simulator.text.choices import matching_choice
from doxa.simulator.text.sentences import is_english
from doxa.verifier.checkpoint import PROSE_WEIGHTS, NetworkCard
from doxa.verifier.encoder import Encoder
from doxa.verifier.prose.network import ProseNetwork
from doxa.verifier.prose.questions import question_objection
from doxa.verifier.prose.reader import Prediction, ProseReader
from doxa.verifier.reader.wording import polarities
from doxa.verifier.scorer import GUESS, PBMScorer, told_apart
from doxa.verifier.state import load_weights

_MOST_TOKENS, _LONGEST_CHAIN, _MOST_VALUES, _MOST_PEOPLE = 320, 3, 6, 6
"""Beyond these the scripts have too few stories to learn from."""
_SURE_OF_QUESTION = 0.7


@dataclass(frozen=True, slots=True)
class ProsePBM:
    network: ProseNetwork

    @classmethod
    def load(cls, folder: Path, card: NetworkCard, encoder: Encoder) -> "ProsePBM":
        network = ProseNetwork(encoder.model, card.settings.tuned_layers)
        load_weights(network, folder / PROSE_WEIGHTS)
        return cls(network.to(encoder.model.device).eval())

    def scorer(self, problem: Problem, encoder: Encoder) -> PBMScorer:
        prediction = ProseReader(self.network, encoder).predict(problem)
        problem = prediction.problem
        columns, chosen = answer_chances(prediction, problem.choices)
        probabilities: dict[str, list[float]] = {}
        for belief, column in columns.items():
            probabilities.setdefault(answer_key(belief), column.clamp(0, 1).tolist())
        estimate = None if prediction.sort is QuestionType.OTHER else prediction.annotation()
        objection = _objection(problem, prediction)
        choices = told_apart({choice: chosen.get(choice, 0.0) for choice in problem.choices}, problem.steps)
        reading = prediction.reading()
        return PBMScorer(probabilities, reading, objection, None, estimate, choices=choices)


def _objection(problem: Problem, prediction: Prediction) -> str | None:
    if not is_english(prediction.passage.text):
        return "The PBM reads only English."
    if prediction.sort is QuestionType.OTHER:
        return "The PBM tracks who believes what about one fact, and this question asks for something else."
    if problem.convention is not Convention.EVERYDAY:
        return f"The PBM learnt prose under the everyday convention, not under {problem.convention}."
    if float(prediction.sorts.max()) * prediction.cast.certainty < _SURE_OF_QUESTION:
        return "It is unclear what the question asks, or whom it asks about."
    if objection := question_objection(problem, prediction.sort, len(prediction.cast.chain)):
        return objection
    values = int((prediction.chances.exists[:-1] > 0.5).sum())
    if not values:
        return "The PBM found nothing in the story on what the question asks about."
    for size, most, what in (
        (len(prediction.passage.story), _MOST_TOKENS, "tokens"),
        (len(prediction.cast.chain), _LONGEST_CHAIN, "people in the question"),
        (values, _MOST_VALUES, "moves and claims"),
        (len(prediction.cast.names), _MOST_PEOPLE, "people"),
    ):
        if size > most:
            return f"On prose the PBM is calibrated for up to {most} {what}, and this has {size}."
    return None


Columns = dict[str | None, Tensor]
"""For each belief, its chance after each step."""


def answer_chances(prediction: Prediction, choices: Sequence[str]) -> tuple[Columns, dict[str, float]]:
    """The second part gives the chance of each option."""
    sort, chain = prediction.sort, prediction.cast.chain
    if sort is QuestionType.WHO_KNOWS:
        return _who_knows(prediction, choices)
    if sort is QuestionType.KNOWS and chain:
        return _yes_or_no(_knows(prediction, chain), choices)
    sources = prediction.sources(chain, sort is QuestionType.FIRST)
    if prediction.wants_yes_or_no:
        return _yes_or_no(sources[:, :-1] @ prediction.logits.asked[:-1].sigmoid().cpu(), choices)
    columns: Columns = {}
    for name, column in zip(prediction.names, sources.T, strict=True):
        columns[name] = columns.get(name, 0) + column
    return columns, _choice_chances(prediction, sources[-1], choices) if choices else {}


def _choice_chances(prediction: Prediction, sources: Tensor, choices: Sequence[str]) -> dict[str, float]:
    fits = prediction.logits.options.softmax(-1).cpu()
    for at, name in enumerate(prediction.names):
        if option := matching_choice(name or UNKNOWN, choices):
            fits[at] = torch.tensor([False, *(choice == option for choice in choices)])
    unfit, fits = fits[:, 0], fits[:, 1:]
    # For a guess, values that are no option are passed over. With no other, it is what was claimed, or else the
    # old state, which is an option that no real value fits.
    exists = prediction.chances.exists.cpu()
    narrowed = replace(prediction.chances, exists=(exists * (1 - unfit)).to(prediction.chances.exists))
    real = exists * (1 - prediction.chances.kinds[:, ValueKind.CLAIM].cpu())
    unclaimed = 1 - (real[:-1] @ fits[:-1]).clamp(max=0.99) + (exists - real)[:-1] @ fits[:-1]
    shares = normalize(torch.cat([fits[:-1] + 1e-9, unclaimed[None]]), p=1)
    guess = (
        replace(prediction, chances=narrowed).sources(prediction.cast.chain, prediction.sort is QuestionType.FIRST)[-1]
        @ shares
    )
    return dict(zip(choices, (sources @ fits + GUESS * (sources @ unfit) * guess).tolist(), strict=True))


def _knows(prediction: Prediction, chain: list[int]) -> Tensor:
    return ((prediction.sources(chain) @ prediction.sameness()) * prediction.sources(chain[:-1])).sum(1).clamp(max=1)


def _yes_or_no(yes: Tensor, choices: Sequence[str]) -> tuple[Columns, dict[str, float]]:
    last = float(yes[-1])
    return {"yes": yes, "no": 1 - yes}, {text: last if affirms else 1 - last for text, affirms in polarities(choices)}


def _who_knows(prediction: Prediction, choices: Sequence[str]) -> tuple[Columns, dict[str, float]]:
    people = prediction.cast.names
    knows = torch.zeros(prediction.passage.step_count, len(people))
    for person in range(len(people)):
        knows[:, person] = _knows(prediction, [person])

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
