"""Which traces to keep, and which one gives the answer."""

import math
from collections import defaultdict
from collections.abc import Sequence

from doxa.agent.branches import Branch
from doxa.agent.settings import Aggregate, Settings
from doxa.simulator.answers import answer_key, matching_choice


def ranked(branches: Sequence[Branch], aggregate: Aggregate) -> list[Branch]:
    """Best first. The product breaks ties, and still ranks where it is too small for a float."""
    return sorted(branches, key=lambda branch: (-branch.score(aggregate), -branch.log_product))


def select(finished: Sequence[Branch], settings: Settings, choices: Sequence[str]) -> Branch:
    """Traces that end on no usable answer are passed over, unless there are no others."""
    usable = [b for b in finished if b[-1].parsed and (not choices or matching_choice(b[-1].belief, choices))]
    voting = settings.strategy in ("greedy", "vote")
    # A vote must not lean on the verifier, not even for its ties.
    traces = list(usable or finished) if voting else ranked(usable or finished, settings.aggregation)
    if not voting and not settings.weighted:
        return traces[0]
    best = max(trace.log_product for trace in traces)
    support: defaultdict[str, float] = defaultdict(float)
    for trace in traces:
        if voting:
            weight = 1.0
        elif settings.aggregation == "prod":
            weight = math.exp(trace.log_product - best)
        else:
            weight = trace.score(settings.aggregation)
        support[answer_key(trace[-1].belief)] += trace.draws * weight
    winner = max(support, key=support.__getitem__)
    backers = [trace for trace in traces if answer_key(trace[-1].belief) == winner]
    return max(backers, key=lambda trace: trace.draws) if voting else backers[0]
