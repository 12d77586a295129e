"""From a question's track along the text to the words of its statements, and the moment that it asks about."""

from collections.abc import Sequence

import torch
from torch import Tensor

from doxa.simulator.problem import Problem
from doxa.simulator.story import Span
from doxa.verifier.reader.backbone import WINDOW
from doxa.verifier.reader.cast import Person
from doxa.verifier.reader.document import Document, content_words
from doxa.verifier.reader.network import MARGIN, Parse

_MOST_STATEMENTS = 24
_NEAR_TOKENS, _FADE_TOKENS = 300, 50
_OF_ANY_QUESTION = frozenset(
    "about believe believes expect find know knows look now really still think thinks when which will would".split()
)
_LEAST_ODDS = 4
_FAINT = 0.03
"""A statement that may be there is kept, so that it lowers the confidence."""


def find_statements(parse: Parse, document: Document, priors: Tensor) -> tuple[list[range], list[float]]:
    """Each grows from its likeliest token. Its odds are the sum of those of its tokens and their neighbours."""
    odds, inside = parse.values.clamp(max=20).exp().cpu() * priors, (parse.inside > 0).tolist()
    free, found = [True] * len(odds), dict[range, float]()
    while len(found) < _MOST_STATEMENTS and odds.max() > _FAINT / 4:
        start = int(odds.argmax())
        stop, step = start + 1, document.step_tokens[document.spans[start].step]
        while start - 1 in step and free[start - 1] and inside[start - 1]:
            start -= 1
        while stop in step and free[stop] and inside[stop]:
            stop += 1
        near = slice(max(step.start, start - MARGIN), min(step.stop, stop + MARGIN))
        total = float(odds[near].sum())
        odds[near], free[start:stop] = 0, [False] * (stop - start)
        if total > _FAINT and document.quote(range(start, stop)):
            found[range(start, stop)] = total / (1 + total)
    spans = sorted(found, key=lambda span: span.start)
    return spans, [found[span] for span in spans]


def presupposed(chances: Sequence[float], document: Document) -> list[float]:
    """Options imply that the text states one. In a long text the network spreads its odds too thinly to say so."""
    odds = [chance / (1 - chance + 1e-9) for chance in chances]
    factor = max(1, _LEAST_ODDS / max(odds)) if odds and len(document.tokens) > WINDOW else 1
    return [factor * each / (1 + factor * each) for each in odds]


def on_topic(problem: Problem, document: Document, cast: Sequence[Person]) -> Tensor:
    """[token]: a factor on a statement's odds. It is low far from the question's words, which only a long text can be.

    The network has met no text that long, and would take any hiding place for the one that is asked about.
    """
    names = content_words(" ".join(name for person in cast for name in person.names))
    asked = content_words(" ".join([problem.question, *problem.choices])) - names - _OF_ANY_QUESTION
    shared = document.shared_words(" ".join(asked))[:, 1].nonzero()[:, 0]
    if len(shared) == 0:
        return torch.ones(len(document.tokens))
    places = torch.arange(len(document.tokens))
    after = torch.searchsorted(shared, places).clamp(max=len(shared) - 1)
    distances = torch.minimum((shared[after] - places).abs(), (shared[(after - 1).clamp(min=0)] - places).abs())
    return (-(distances - _NEAR_TOKENS).clamp(min=0) / _FADE_TOKENS).exp()


def find_moment(logits: Tensor, spans: Sequence[range], document: Document) -> Span:
    """Just before the likeliest token of the likeliest stretch between two statements."""
    stretches = logits.tensor_split([span.start + 1 for span in spans])
    at = max(range(len(stretches)), key=lambda each: float(stretches[each].logsumexp(0)))
    step, start, _ = document.spans[sum(map(len, stretches[:at])) + int(stretches[at].argmax())]
    return Span(step, start, start)
