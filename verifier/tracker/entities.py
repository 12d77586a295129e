"""Turns tagged text into what the PBM reads: wordings with the names taken out, and who stood where.

The network never sees a name or a noun, so renaming cannot change its scores.
"""

import re
from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from itertools import chain, islice

from doxa.simulator.convention import Convention
from doxa.simulator.text.mentions import Kind, Sentence, longer_names, noun_key

WORD = re.compile(r"\w+(?:-\w+|'(?!s\b)\w+)*|'s\b|[^\w\s]")
SLOTS = {kind: f"<{kind.name.lower()}>" for kind in Kind}

_PERSONAL = frozenset("he she him her they them".split())
_IMPERSONAL = frozenset(["it", "them", "they"])


@dataclass(slots=True)
class Entity:
    name: str
    first_step: int
    kinds: set[Kind] = field(default_factory=set)

    @property
    def is_person(self) -> bool:
        return Kind.PERSON in self.kinds


@dataclass(frozen=True, slots=True)
class Line:
    words: tuple[str, ...]
    links: tuple[tuple[int, int], ...]
    """For each mention, its position among the words and its entity."""


@dataclass(frozen=True, slots=True)
class LinkedStory:
    lines: tuple[Line, ...]
    question: Line
    entities: tuple[Entity, ...]
    convention: Convention
    doubtful: tuple[int, ...]
    """Lines with a mention that could be linked in more than one way. The question is the last line."""

    @property
    def subject(self) -> int | None:
        """What the question is about, which English puts last."""
        return self.question.links[-1][1] if self.question.links else None

    @property
    def chain(self) -> list[int]:
        return [entity for _, entity in self.question.links[:-1] if self.entities[entity].is_person]

    def narrowed(self, most: int) -> "LinkedStory":
        """With at most that many entities: the question's, then those met beside its subject, the latest first."""
        if len(self.entities) <= most:
            return self
        named = [[entity for _, entity in line.links] for line in (self.question, *self.lines[::-1])]
        ranking = dict.fromkeys(chain(named[0], *(line for line in named if self.subject in line), *named))
        numbers = {entity: number for number, entity in enumerate(sorted(islice(ranking, most)))}

        def renumbered(line: Line) -> Line:
            return Line(line.words, tuple((at, numbers[entity]) for at, entity in line.links if entity in numbers))

        entities = tuple(self.entities[entity] for entity in numbers)
        return replace(
            self, lines=tuple(map(renumbered, self.lines)), question=renumbered(self.question), entities=entities
        )


def link_story(sentences: Sequence[Sentence], question: Sentence, convention: Convention) -> LinkedStory:
    linker = _Linker(convention)
    *lines, asked = (linker.link(step, sentence) for step, sentence in enumerate([*sentences, question]))
    return LinkedStory(tuple(lines), asked, tuple(linker.entities), convention, tuple(linker.doubtful))


class _Linker:
    def __init__(self, convention: Convention) -> None:
        self.sees_surfaces = not convention.entering_reveals_all
        self.entities: list[Entity] = []
        self.index: dict[str, int] = {}
        self.doubtful: list[int] = []
        self.recent: dict[Kind, tuple[int, list[int]]] = {}

    def link(self, step: int, sentence: Sentence) -> Line:
        words: list[str] = []
        links = []
        text, position = sentence.text, 0
        for start, end, kind in sentence.mentions:
            words += WORD.findall(text[position:start].casefold())
            if kind is Kind.SURFACE and not self.sees_surfaces:
                kind = Kind.PLACE
            entity = self._entity(text[start:end], kind, step)
            last_step, named = self.recent.get(kind, (-1, []))
            self.recent[kind] = step, [*named, entity] if last_step == step else [entity]
            self.entities[entity].kinds.add(kind)
            links.append((len(words), entity))
            words.append(SLOTS[kind])
            position = end
        words += WORD.findall(text[position:].casefold())
        while words and words[-1] in ".!?":
            words.pop()
        return Line(tuple(words) or ("",), tuple(links))

    def _entity(self, phrase: str, kind: Kind, step: int) -> int:
        key = noun_key(phrase)
        if key in self.index:
            return self.index[key]
        if key in _PERSONAL or key in _IMPERSONAL:
            last_step, named = self.recent.get(Kind.PERSON if kind is Kind.PERSON else Kind.THING, (-2, []))
            if len(set(named)) != 1 or last_step < step - 1:
                self.doubtful.append(step)
            if named:
                return named[0] if kind is Kind.PERSON else named[-1]
        elif longer := longer_names(key, self.index):
            if len(longer) > 1:
                self.doubtful.append(step)
            return self.index[longer[-1]]
        self.index[key] = len(self.entities)
        self.entities.append(Entity(phrase, step))
        return self.index[key]
