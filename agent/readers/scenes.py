"""Cuts a text into scenes, and adds what a model wrote of each to the story. Nothing that it wrote is trusted."""

import re
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace

from doxa.agent.readers.prompts import facts_of
from doxa.agent.readers.schema import EventForm, PersonForm, SceneForm
from doxa.simulator.story import CLAUSE, Access, Audience, Entity, Event, Fact, Gap, Span, Story
from doxa.simulator.support.errors import quoted
from doxa.simulator.text.answers import plain_words, read_alike

_SCENE_WORDS = 450
_WORD = re.compile(r"[^\W_]+")


def scenes(steps: Sequence[str]) -> Iterator[range]:
    """Of about equal length, and each short enough for a model to cover in one reply."""
    lengths = [len(step.split()) for step in steps]
    size = sum(lengths) / -(-sum(lengths) // _SCENE_WORDS)
    start, words = 0, 0
    for step, length in enumerate(lengths, 1):
        if (words := words + length) >= size or step == len(steps):
            yield range(start, step)
            start, words = step, 0


def with_gap(story: Story, step: int, why: str) -> Story:
    return replace(story, gaps=(*story.gaps, Gap(Span(step), why)))


def with_scene(story: Story, scene: range, form: SceneForm) -> Story:
    """An event whose words are not in the scene is left out, and leaves a gap."""
    story = with_people(story, form.people)
    earliest = min((event.time for event in story.events), default=0) - len(form.events)
    latest = max((event.time for event in story.events), default=0)
    for number, written in enumerate(form.events):
        if span := _located(written, story.steps, scene):
            chains = (name for access in written.exceptions for name in access.chain)
            story = with_people(story, (PersonForm(name=name) for name in (*written.witnesses, *chains)))
            time = earliest + number if written.flashback else latest + 1 + number
            story = replace(story, events=(*story.events, _event(story, written, span, time)))
        else:
            step = written.step - 1 if written.step - 1 in scene else scene.start
            story = with_gap(story, step, f"an event was left out, since the text has no {quoted(written.quote, 60)}")
    return replace(story, events=tuple(sorted(story.events, key=lambda event: (event.span.step, event.time))))


def with_people(story: Story, people: Iterable[PersonForm]) -> Story:
    entities = list(story.entities)
    for form in (form for form in people if plain_words(form.name)):
        known = person_called(entities, form.name)
        entity = known or Entity(form.name, "person")
        named = entity._replace(aliases=tuple(dict.fromkeys([*entity.aliases, *filter(plain_words, form.aliases)])))
        entities = [named if each == known else each for each in entities] if known else [*entities, named]
    return replace(story, entities=tuple(entities))


def person_called(entities: Sequence[Entity], name: str) -> Entity | None:
    """An alias counts only if it is one person's."""
    people = [entity for entity in entities if entity.kind == "person"]
    found = [each for each in people if plain_words(each.name) == plain_words(name)]
    found = found or [each for each in people if any(read_alike(alias, name) for alias in (each.name, *each.aliases))]
    return found[0] if len(found) == 1 else None


def _event(story: Story, written: EventForm, span: Span, time: int) -> Event:
    def named(names: Iterable[str]) -> tuple[str, ...]:
        return tuple(person.name for name in names if (person := person_called(story.entities, name)))

    facts = facts_of(story)
    fact = next((fact for fact in facts if read_alike(fact.subject, written.fact)), Fact(written.fact, CLAUSE))
    value = written.value and next((v for v in facts.get(fact, ()) if read_alike(v, written.value)), written.value)
    access = (Access(named(each.chain), each.stance) for each in written.exceptions if named(each.chain))
    audience = Audience(frozenset(named(written.witnesses)), tuple(access))
    real = [event for event in story.events if fact in event.facts and event.is_real and event.time < time]
    is_new = value and (not real or max(real, key=lambda event: event.time).facts[fact] != value)
    event = Event(span, time, "change" if is_new else "observation", {fact: value or None}, audience)
    return replace(event, kind="claim") if written.kind == "claim" else event


def _located(written: EventForm, steps: Sequence[str], scene: range) -> Span | None:
    """Where the quoted words begin, nearest to the step that the model named. Case and punctuation do not count."""
    wanted = _WORD.findall(written.quote.casefold())
    words = [(step, word) for step in scene for word in _WORD.finditer(steps[step])]
    spelt = [word[0].casefold() for _, word in words]
    starts = [at for at in range(len(words)) if spelt[at : at + len(wanted)] == wanted] if wanted else []
    if not starts:
        # A thumbs-up has no words, and may be all that someone says.
        bare = not wanted and written.quote and written.step - 1 in scene and written.quote in steps[written.step - 1]
        return Span(written.step - 1) if bare else None
    start = min(starts, key=lambda at: abs(words[at][0] + 1 - written.step))
    (step, first), (last_step, last) = words[start], words[start + len(wanted) - 1]
    return Span(step, first.start(), last.end() if last_step == step else None)
