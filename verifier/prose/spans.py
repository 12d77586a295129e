"""From the network's tags on one passage to its values, people and believers."""

import re
from collections.abc import Iterable
from dataclasses import dataclass
from itertools import groupby

import torch
from torch import Tensor

from doxa.simulator.text.answers import answer_key
from doxa.verifier.prose.network import BEGINS, OUTSIDE, ProseNetwork, Tags
from doxa.verifier.prose.passage import Passage
from doxa.verifier.reader.wording import asks_what_is_found

MOST_VALUES, MOST_PEOPLE = 24, 12
_MOST_MENTIONS = 64
_FAINT = 0.02
_NO_BEGINNING = frozenset(["", "the", "The", "a", "an", "of", "and"])
_NO_ENDING = _NO_BEGINNING | {"for", "to", "with", "next", "from", "by"}
_OF_THE_MIND = frozenset(
    "mind opinion view belief guess knowledge eyes head first best expectation point perspective idea".split()
)
_NO_NAME = _NO_ENDING | {"s"}
_SUBJECT_PRONOUNS = frozenset("i she he they we you".split())
_PRONOUNS = _SUBJECT_PRONOUNS | frozenset("me my her hers him his them their us our your herself himself".split())


@dataclass(frozen=True, slots=True)
class Cast:
    names: list[str]
    queries: list[range]
    """The words by which each person is looked for: a believer's are in the question."""
    chain: list[int]
    certainty: float
    """That the question's believers are these people."""
    other_names: dict[str, str]


def find_values(is_value: Tensor, passage: Passage) -> list[range]:
    """Faint ones are kept, since a move that may have happened should lower the confidence."""
    chances = is_value.sigmoid().tolist()
    spans: list[range] = []
    for region in _runs(at for at in passage.story if chances[at] > _FAINT):
        level = min(0.5, max(chances[at] for at in region) / 2)
        spans += filter(None, (_trimmed(span, passage) for span in _runs(at for at in region if chances[at] > level)))
    likeliest = sorted(spans, key=lambda span: (round(max(chances[at] for at in span), 1), span.start))[-MOST_VALUES:]
    return sorted(likeliest, key=lambda span: span.start)


def _trimmed(span: range, passage: Passage) -> range:
    while span and passage.words(span[-1:]) in _NO_ENDING:
        span = span[:-1]
    while span and passage.words(span[:1]) in _NO_BEGINNING:
        span = span[1:]
    return span


def find_cast(network: ProseNetwork, hidden: Tensor, tags: Tags, passage: Passage) -> Cast:
    believing = tags.believer[0].sigmoid().tolist()
    if asks_what_is_found(passage.asked):
        believing = [0.0] * len(believing)
    tagged = _runs(at for at in passage.question if believing[at] > 0.5)
    believers = [_with_owned(span, passage) for span in _with_owners(tagged, passage)]
    certainty = min((max(believing[at] for at in span) for span in believers), default=1.0)
    near = {at for span in believers for at in range(span.start - 1, span.stop + 1)}
    certainty = min([certainty, *(1 - believing[at] for at in passage.question if at not in near)])
    if believers and re.search(r"\b(?:and|or)\b", passage.words(range(believers[0].start, believers[-1].stop))):
        # "Ida and Ulf think" is no chain.
        certainty = 0.0

    mentions = _mentions(tags.person[0], passage)
    links = network.mentions(hidden, [*mentions, *believers]).sigmoid()
    linked = [[float(row[span.start : span.stop].mean()) for span in mentions] for row in links]
    groups = _people([passage.words(span).casefold() for span in mentions], linked)
    # A proper name is better than a description.
    queries = [
        min((mentions[at] for at in group), key=lambda span: not _is_proper(passage.words(span))) for group in groups
    ]
    names, chain = [_name(passage.words(span)) for span in queries], []
    for span, row in zip(believers, linked[len(mentions) :], strict=True):
        name = _name(passage.words(span))
        fits = [max(row[at] for at in group) for group in groups]
        spelt = [person for person, known in enumerate(names) if known.casefold() == name.casefold()]
        if spelt or max(fits, default=0) > 0.5:
            person = spelt[0] if spelt else fits.index(max(fits))
            if name.casefold() in _PRONOUNS and not spelt:
                certainty = min([certainty, fits[person], *(1 - fit for at, fit in enumerate(fits) if at != person)])
            queries[person] = span
        else:
            person, certainty = len(names), 0.0
            names.append(name)
            queries.append(span)
        chain.append(person)
    kept = sorted(list(dict.fromkeys([*chain, *range(len(names))]))[: max(MOST_PEOPLE, len(chain))])
    wordings = ((_name(passage.words(mentions[at])), who) for who in kept if who < len(groups) for at in groups[who])
    others = {name: names[who] for name, who in wordings if name not in names and name.casefold() not in _PRONOUNS}
    chain = [kept.index(at) for at in chain]
    return Cast([names[at] for at in kept], [queries[at] for at in kept], chain, certainty, others)


def _runs(positions: Iterable[int]) -> list[range]:
    runs = (list(run) for _, run in groupby(enumerate(positions), lambda pair: pair[1] - pair[0]))
    return [range(run[0][1], run[-1][1] + 1) for run in runs]


def _mentions(person: Tensor, passage: Passage) -> list[range]:
    """The first mention in each wording, names before pronouns."""
    tags = person.argmax(-1).tolist()
    spans: list[range] = []
    for at in passage.story:
        if tags[at] != OUTSIDE:
            goes_on = tags[at] != BEGINS and spans and spans[-1].stop == at
            spans.append(range(spans.pop().start if goes_on else at, at + 1))
    named = (span for span in _with_owners(spans, passage) if not _NO_NAME.issuperset(passage.words(span).split()))
    firsts = {passage.words(span).casefold(): span for span in reversed(list(named))}
    ordered = sorted(firsts.items(), key=lambda item: (item[0] in _PRONOUNS, item[1].start))
    return [span for _, span in ordered[:_MOST_MENTIONS]]


def _with_owners(spans: list[range], passage: Passage) -> list[range]:
    """One like "Ida's sister" is a single mention, however its parts were tagged."""
    joined: list[range] = []
    for span in spans:
        both = range(joined[-1].start, span.stop) if joined else span
        owned = (
            joined
            and span.start - joined[-1].stop <= 2
            and re.fullmatch(r"[^']+'s(?: [a-z-]+){1,2}", passage.words(both))
        )
        joined[len(joined) - bool(owned) :] = [both if owned else span]
    return joined


def _with_owned(believer: range, passage: Passage) -> range:
    """In "Ida's sister thinks" the believer is the sister, but in "Ida's view" it is Ida."""
    for stop in range(believer.stop + 1, min(believer.stop + 3, passage.question.stop) + 1):
        owned = re.fullmatch(r"[^']+'s ([a-z-]+)", passage.words(longer := range(believer.start, stop)))
        if owned and owned[1] not in _OF_THE_MIND:
            return longer
    return believer


def _people(words: list[str], linked: list[list[float]]) -> list[list[int]]:
    """Groups of mentions. A pronoun is a person of its own only if it goes with no name, like a narrator's."""
    groups: list[list[int]] = []
    for at, spelt in enumerate(words):
        fits = torch.tensor([max(linked[at][other] + linked[other][at] for other in group) / 2 for group in groups])
        namesakes = [group for group in groups if answer_key(words[group[0]]) == answer_key(spelt)]
        if namesakes or (groups and fits.max() > (0.2 if spelt in _PRONOUNS else 0.5)):
            (namesakes[0] if namesakes else groups[int(fits.argmax())]).append(at)
        elif spelt not in _PRONOUNS or spelt == "i" or (spelt in _SUBJECT_PRONOUNS and len(groups) < 2):
            groups.append([at])
    return groups


def _is_proper(words: str) -> bool:
    return words.split()[-1].istitle() and words.casefold() not in _PRONOUNS


def _name(words: str) -> str:
    """As it would stand within a sentence."""
    first, _, rest = words.partition(" ")
    if rest and first in ("The", "A", "An", "a", "an"):
        return f"the {rest}"
    return f"{first.lower()} {rest}" if rest and first.lower() in _PRONOUNS else words
