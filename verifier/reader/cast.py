"""Who is in a text, by which names, and what each of them perceives. None of it depends on a question."""

import re
from collections import defaultdict
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from itertools import pairwise

import torch
from torch import Tensor

from doxa.simulator.story import Entity
from doxa.simulator.text.mentions import is_misspelling
from doxa.verifier.reader.document import FUNCTION_WORDS, Document, content_words
from doxa.verifier.reader.network import BEGINS, OUTSIDE, People

_MOST_NAMES = 96
_NAMES_IN_PROBE = 3
_SET_OFF = re.compile(r"(?:, (?:the |an? )?\|(?:\.|,(?! and| or))| \((?:the )?\|\)).*")
"""What stands between and after two names, where the second explains the first and they are no list."""

Follow = Callable[[Sequence[tuple[str, ...]]], list[People]]
"""Gives the track of each person, who is known by these names."""


@dataclass(frozen=True, slots=True)
class Person:
    entity: Entity
    tokens: list[int]
    """Of their names in the text."""
    track: People

    @property
    def names(self) -> tuple[str, ...]:
        return self.entity.name, *self.entity.aliases


def find_cast(document: Document, tags: Tensor, follow: Follow) -> list[Person]:
    """Each name is first followed alone. Two are one person's if each is taken to refer to the other."""
    mentions = _mentions(document, tags)
    names = sorted(mentions, key=lambda name: -len(mentions[name]))[:_MOST_NAMES]
    tokens = {name: [at for span in mentions[name] for at in span] for name in names}
    alone = dict(zip(names, follow([(name,) for name in names]), strict=True))
    chances = {name: track.in_context[0, :, 0].sigmoid().cpu() for name, track in alone.items()}

    steps = {name: {document.spans[at].step for at in tokens[name]} for name in names}

    apposed = _appositions(document, mentions)

    def link(one: str, other: str) -> float:
        if (
            _bare(one) == _bare(other)
            or {one, other} in apposed
            or _fuller(one, names) == [other]
            or _fuller(other, names) == [one]
        ):
            return 1.0
        if (
            len(mentions[one]) == 1 < len(mentions[other])
            and is_misspelling(one, other)
            and not steps[one] & steps[other]
        ):
            return 1.0
        return float(chances[one][tokens[other]].mean() + chances[other][tokens[one]].mean()) / 2

    groups: list[list[str]] = []
    for name in names:
        links = [max(link(name, other) for other in group) for group in groups]
        if max(links, default=0) > 0.5:
            groups[links.index(max(links))].append(name)
        else:
            groups.append([name])
    groups = [sorted(group, key=lambda name: not _is_proper(name)) for group in groups]
    groups.sort(key=lambda group: min(tokens[name][0] for name in group))
    joined = iter(follow([tuple(group[:_NAMES_IN_PROBE]) for group in groups if group[1:]]))
    cast = []
    for name, *aliases in groups:
        own = sorted(at for each in (name, *aliases) for at in tokens[each])
        entity = Entity(name, "person", document.spans[own[0]].step, tuple(aliases))
        cast.append(Person(entity, own, next(joined) if aliases else alone[name]))
    return cast


def called(cast: Sequence[Person], words: str) -> list[int]:
    """Those who go by just these words or, failing that, by a name that has them all."""
    wanted = content_words(words)
    exactly = [at for at, person in enumerate(cast) if words.casefold() in map(str.casefold, person.names)]
    alike = [at for at, person in enumerate(cast) if wanted and wanted in map(content_words, person.names)]
    partly = [
        at
        for at, person in enumerate(cast)
        if wanted and any(wanted <= content_words(name) and "'s " not in name for name in person.names)
    ]
    # "Noemi's brother" is whoever the text calls "her brother".
    owned = words.partition("'s ")[2]
    return exactly or alike or partly or (called(cast, owned) if owned else [])


def nearly_called(cast: Sequence[Person], words: str) -> list[int]:
    """Those of whose name this is a misspelling, or the start."""
    typed = words.casefold()
    parts = (content_words(" ".join(person.names)) for person in cast)
    return [at for at, own in enumerate(parts) if any(is_misspelling(typed, w) or w.startswith(typed) for w in own)]


def within_sentence(name: str) -> str:
    """As it would stand within a sentence."""
    first, _, rest = name.partition(" ")
    if rest and first.casefold() in ("the", "a", "an"):
        return f"the {rest}"
    if rest and first.casefold() in ("his", "her", "their", "my", "our", "your"):
        return f"{first.lower()} {rest}"
    return name.title() if name.isupper() and len(name) > 2 else name


def _mentions(document: Document, tags: Tensor) -> dict[str, list[range]]:
    """For each name, wherever it is tagged. Its spelling is that of its first mention."""
    spans: list[range] = []
    for at, tag in enumerate(tags.argmax(-1).tolist()):
        if tag != OUTSIDE:
            adjoins = spans and spans[-1].stop == at and document.spans[at - 1].step == document.spans[at].step
            within_word = adjoins and document.span(spans[-1]).overlaps(document.spans[at])
            spans.append(range(spans.pop().start if within_word or (adjoins and tag != BEGINS) else at, at + 1))
    found: defaultdict[str, list[range]] = defaultdict(list)
    spellings: dict[str, str] = {}
    for span in spans:
        name = within_sentence(document.quote(span).removesuffix("'s"))
        if name.casefold() == "i" or not FUNCTION_WORDS.issuperset(name.casefold().split()) or name == "A":
            found[spellings.setdefault(name.casefold(), name)].append(span)
    return found


def _fuller(name: str, names: Sequence[str]) -> list[str]:
    """As Inspector Rudge is to Rudge. Mrs Rudge is no fuller name for Mr Rudge, nor is Rudge's aunt for Rudge."""
    fuller = (other for other in names if _bare(name) < _bare(other))
    return [other for other in fuller if not re.search(r" (?:of|and) ", other)]


def _bare(name: str) -> set[str]:
    return set(name.casefold().split()) - {"the"}


def _appositions(document: Document, mentions: Mapping[str, Sequence[range]]) -> list[set[str]]:
    """Such as "the owner, Mrs Clarke, came home" and "her sister Ruth"."""
    placed = sorted((document.span(span), name) for name, spans in mentions.items() for span in spans)
    found = []
    for ((step, _, end), one), ((other_step, other_start, other_end), other) in pairwise(placed):
        text = document.steps[step]
        joint = f"{text[end:other_start]}|{text[other_end:][:5]}"
        if step == other_step and _is_proper(one) != _is_proper(other):
            is_title = _is_proper(other) and text[end:other_start] == " "
            found += [{one, other}] * bool(is_title or _SET_OFF.fullmatch(joint))
    return found


def _is_proper(name: str) -> bool:
    return name.split()[-1][0].isupper() and "@" not in name


def stacked(cast: Sequence[Person]) -> People:
    return People(*map(torch.cat, zip(*(person.track for person in cast), strict=True)))
