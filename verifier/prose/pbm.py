"""The prose network as a scorer, with the check of what it can judge."""

from dataclasses import dataclass
from pathlib import Path

from doxa.simulator import limits
from doxa.simulator.accounts import Sort
from doxa.simulator.answers import answer_key
from doxa.simulator.conventions import Convention
from doxa.simulator.language import is_english
from doxa.simulator.problem import Problem
from doxa.verifier.calibration import Calibration
from doxa.verifier.checkpoint import PROSE_WEIGHTS, NetworkCard
from doxa.verifier.encoder import Encoder
from doxa.verifier.prose.answering import answer_chances
from doxa.verifier.prose.network import ProseNetwork
from doxa.verifier.prose.passage import passage
from doxa.verifier.prose.questions import question_objection, with_stem
from doxa.verifier.prose.reading import ProseReading, read_prose
from doxa.verifier.scorer import PBMScorer, ending_with
from doxa.verifier.weights_file import load_weights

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
