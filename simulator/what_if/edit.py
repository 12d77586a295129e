"""Changes to a story. What-ifs and corrections are both made of these."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

from doxa.simulator.story import Audience, Event, Fact, Story, Value


@dataclass(frozen=True, slots=True)
class Add:
    event: Event


@dataclass(frozen=True, slots=True)
class Drop:
    event: int
    """Its index in the story's events."""


@dataclass(frozen=True, slots=True)
class SetValue:
    event: int
    fact: Fact
    value: Value


@dataclass(frozen=True, slots=True)
class SetAudience:
    event: int
    audience: Audience


@dataclass(frozen=True, slots=True)
class Retell:
    """The story in other sentences. One sentence can change who sees all the others, so it is read afresh."""

    steps: tuple[str, ...]


Edit = Add | Drop | SetValue | SetAudience | Retell


@dataclass(frozen=True, slots=True)
class Revision:
    """Edits that belong together, with words by which a user can pick them."""

    description: str
    edits: tuple[Edit, ...]


def edited(story: Story, edits: Sequence[Edit]) -> Story:
    """A story that is retold comes back unread, with only its steps."""
    events = dict(enumerate(story.events))
    added = []
    for edit in edits:
        match edit:
            case Retell(steps):
                return Story(steps, (), (), convention=story.convention)
            case Add(event):
                added.append(event)
            case Drop(at):
                del events[at]
            case SetValue(at, fact, value):
                events[at] = replace(events[at], facts={**events[at].facts, fact: value})
            case SetAudience(at, audience):
                events[at] = replace(events[at], audience=audience)
    told = tuple(sorted([*events.values(), *added], key=lambda event: event.span.step))
    return story if told == story.events else replace(story, events=told, paraphrases=())
