"""The main facts of a text, each as a reading of its own."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace

from doxa.simulator.annotation import Awareness, ValueKind
from doxa.simulator.belief.table import MOST_PEOPLE
from doxa.simulator.passages.corpus import MAIN_FACTS
from doxa.simulator.problem import Problem
from doxa.simulator.reader import Reading
from doxa.simulator.statements import Asked, Attitude, Statement, reading_of
from doxa.simulator.support.progress import Monitor
from doxa.simulator.text.clauses import clause_around, doer_of, what_is_said
from doxa.verifier.entailment.scorer import Judge
from doxa.verifier.reader.prediction import Prediction

_MOST_PROBES, _SURE = 10, 1.5
_TAKEN_IN = Awareness.OPEN, Awareness.SECRET
_SURELY_THERE, _MAIN, _MINOR = 0.8, 0.5, 0.15


def find_facts(
    steps: tuple[str, ...], predict: Callable[[Problem], Prediction], judge: Judge, monitor: Monitor
) -> tuple[list[Reading], list[Reading]]:
    """The main ones and the minor ones.

    One pass finds statements of every fact, but not which of them rival each other. So the likeliest are asked about.
    """
    listing = predict(Problem(steps, MAIN_FACTS))
    every = replace(listing, exists=[1.0] * len(listing.spans)).statements(0)
    ranked = sorted(zip(listing.exists, every, strict=True), key=lambda pair: -pair[0])
    seeds = [each for chance, each in ranked if chance > _MAIN and each.named and each.value][:_MOST_PROBES]
    groups = []
    for seed in monitor.track("Finding who knows what", seeds):
        asked = predict(Problem(steps, f"Who knows that {clause_around(steps, seed.span, whole=True)}?"))
        sure = [each for each in asked.statements(0) if each.confidence > _SURELY_THERE or _twin(each, seeds)]
        found = list(_mended(sure, every))
        groups.append(found if any(each.span.overlaps(seed.span) for each in found) else [seed])
    main: list[list[Statement]] = []
    for group in sorted(groups, key=len, reverse=True):
        if same := next((kept for kept in main if any(_twin(each, kept) for each in group)), None):
            _join(same, [each for each in group if not any(_twin(each, kept) for kept in main if kept is not same)])
        else:
            main.append(group)
    told, minor = {each.span.step for group in main for each in group}, []
    for chance, each in ranked:
        if chance > _MINOR and each.named and each.value and each.span.step not in told:
            told.add(each.span.step)
            minor.append([replace(each, kind=ValueKind.REAL)])
    people = [person.entity for person in listing.cast]
    names = [person.name for person in people[:MOST_PEOPLE]]
    main = [list(_reviewed(group, steps, names, judge)) for group in monitor.track("Checking who knows what", main)]
    readings = [reading_of(steps, people, group, Asked(Attitude.VALUE), None) for group in (*main, *minor)]
    return readings[: len(main)], readings[len(main) :]


def _mended(statements: Sequence[Statement], listed: Sequence[Statement]) -> Iterator[Statement]:
    """A question's wording sways the network towards what it asks, so whether a statement is true is the listing's."""
    values: list[str | None] = []
    for each in statements:
        if not each.named and each.value not in values:
            if values:
                yield replace(each, value=values[-1])
            continue
        values.append(each.value)
        yield replace(each, kind=(_twin(each, listed) or each).kind)


def _reviewed(
    group: Sequence[Statement], steps: Sequence[str], people: Sequence[str], judge: Judge
) -> Iterator[Statement]:
    """Where the entailment network is sure, it overrules the reader on the last truth and on the claims after it."""
    firsts = {each.value: each for each in reversed(group)}
    last = max((at for at, each in enumerate(group) if each.kind is ValueKind.REAL), default=-1)
    for at, each in enumerate(group):
        if at < last or each.value is None:
            yield each
            continue
        clause = what_is_said(clause_around(steps, firsts[each.value].span, whole=True))
        verb = "know" if at == last else "believe"
        logits = judge([f"Is it true that {clause}?", *(f"Does {who} {verb} that {clause}?" for who in people)])
        is_true, *hold = logits or [0.0] * (1 + len(people))
        labels = dict(each.people)
        for who, logit in zip(people, hold, strict=True):
            has_it = any(own.value == each.value and own.people.get(who) in _TAKEN_IN for own in group)
            is_doer = at == last and doer_of(steps[each.span.step][: each.span.end], [[who]]) is not None
            if is_doer or (logit > _SURE and at == last and not has_it):
                labels[who] = labels[who] if labels.get(who) in _TAKEN_IN else Awareness.OPEN
            elif logit < -_SURE and labels.get(who) in _TAKEN_IN:
                labels[who] = Awareness.UNAWARE if at == last else Awareness.REJECTS
        is_real = last < 0 and len(firsts) == 1 and is_true > _SURE
        kept = {who: how for who, how in labels.items() if how}
        yield replace(each, people=kept, kind=ValueKind.REAL if is_real else each.kind)


def _twin(statement: Statement, others: Sequence[Statement]) -> Statement | None:
    return next((each for each in others if each.span.overlaps(statement.span)), None)


def _join(kept: list[Statement], group: Sequence[Statement]) -> None:
    """Adds what `kept` lacks, under its own names for the values."""
    names = {each.value: twin.value for each in group if (twin := _twin(each, kept))}
    kept += [replace(each, value=names.get(each.value, each.value)) for each in group if not _twin(each, kept)]
    kept.sort(key=lambda each: each.span[:2])
