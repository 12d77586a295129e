"""The solved examples that a model sees before a direct question. None is from the stories that it is tested on."""

from collections.abc import Iterator
from dataclasses import replace
from itertools import count, islice

from doxa.agent.generators.direct import Example
from doxa.analysis.bench.settings import BenchSettings
from doxa.analysis.data.datasets import Dataset, load_dataset, synthetic_item
from doxa.analysis.data.items import Item
from doxa.simulator.convention import Convention
from doxa.simulator.grammar.reader import parse
from doxa.simulator.reader import Reading, options
from doxa.simulator.support.errors import InputError
from doxa.simulator.support.progress import Monitor
from doxa.simulator.text.answers import UNKNOWN, answer_key

_LONGEST_SIMULATED = 8
"""Sentences."""


def shots(settings: BenchSettings, dataset: Dataset, monitor: Monitor) -> list[Example]:
    if not settings.shots:
        return []
    tested = {answer_key(item.story) for item in dataset.items} | {item.scenario for item in dataset.items} - {None}
    offered = _from_file(settings, monitor) if settings.examples else _simulated(settings, dataset)
    fresh = (
        item for item in offered if item.gold is not None and tested.isdisjoint({answer_key(item.story), item.scenario})
    )
    if len(items := list(islice(fresh, settings.shots))) < settings.shots:
        raise InputError(
            f"--shots {settings.shots} needs as many answered questions on other stories than those tested, "
            f"and {settings.examples} has {len(items)}. Add some, or ask for fewer."
        )
    return [Example(item.problem(settings.convention), item.gold or UNKNOWN) for item in items]


def _from_file(settings: BenchSettings, monitor: Monitor) -> list[Item]:
    """It is read as the questions are, if those are from a file too."""
    return load_dataset(
        str(settings.examples), None, monitor, column=settings.column, answer_as=settings.answer_as
    ).items


def _simulated(settings: BenchSettings, dataset: Dataset) -> Iterator[Item]:
    """Under the set's convention, and with options if it has them."""
    first = dataset.items[0]
    convention = settings.convention or first.convention
    # The story writer has no stories under ExploreToM's rules, whose moves are those of everyday life.
    convention = Convention.EVERYDAY if convention is Convention.EXPLORETOM else convention
    for item in (synthetic_item(settings.seed + 1, number) for number in count(1)):
        if item.convention is convention and item.story.count("\n") < _LONGEST_SIMULATED and item.gold != UNKNOWN:
            yield _with_choices(item) if first.choices else item


def _with_choices(item: Item) -> Item:
    # The convention has labelled it, so a rival reading does not matter.
    parsed, query = parse(item.problem())
    others = [each for each in options(Reading(parsed.story, query))[-1] if each and each != item.gold]
    return replace(item, choices=(item.gold or UNKNOWN, *others[-2:])).shuffled() if others else item
