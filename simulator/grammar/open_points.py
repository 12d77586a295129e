"""What a story leaves open in a way that no rival reading can be played for. It is declined if that may matter."""

import re
from collections.abc import Iterator, Sequence
from itertools import chain

from doxa.simulator.belief.beliefs import UNNAMED_ROOM, Beliefs
from doxa.simulator.belief.timeline import Moment
from doxa.simulator.convention import Convention
from doxa.simulator.grammar.sentences import ParsedStory
from doxa.simulator.problem import Problem
from doxa.simulator.query import ValueOf, Who
from doxa.simulator.reader import Reading
from doxa.simulator.story import Fact, Spot
from doxa.simulator.support.errors import NotUnderstood
from doxa.simulator.text import lexicon
from doxa.simulator.text.answers import NOTHING
from doxa.simulator.world import actions as act
from doxa.simulator.world.actions import Action, people_in, rooms_in


def check_open_points(problem: Problem, parsed: ParsedStory, reading: Reading) -> None:
    """Raises `NotUnderstood` at the first."""
    query = reading.query
    assert query
    asks_room = isinstance(query, ValueOf) and (query.fact.attribute, query.detail) == ("place", "room")
    if asks_room and _room_is_assumed(parsed, reading.answer.text):
        raise NotUnderstood(problem.question, "the story does not say which room that is")
    if query.at == "start" and query.fact.attribute == "contents" and _start_is_unclear(reading, query.fact):
        raise NotUnderstood(problem.question, f"the story does not say what the {query.fact.subject} held at the start")
    if problem.convention is not Convention.EVERYDAY:
        return
    minds = reading.story.people if isinstance(query, Who) else query.chain
    for why in chain(_unsure_minds(minds, parsed, reading, query.fact), _half_answers(reading)):
        raise NotUnderstood(problem.question, why)
    for step, why in _open_steps(parsed, reading, query.fact, minds):
        raise NotUnderstood(problem.steps[step], why, step + 1)


def _open_steps(parsed: ParsedStory, reading: Reading, fact: Fact, minds: Sequence[str]) -> Iterator[tuple[int, str]]:
    yield from _errands(parsed, fact)
    yield from _poured(parsed, fact)
    yield from _misplaced(parsed, fact)
    yield from _hearsay(parsed, reading, fact)
    yield from _swallowed(parsed, reading, fact)
    if minds:
        yield from _called_across(parsed, reading, minds)
        yield from _look_alikes(parsed, fact)
        yield from _inferred_movers(parsed, reading, fact)
        yield from _unsure_sightings(parsed, fact.subject)
        yield from _untold_absences(parsed, minds)
        yield from _watched_words(parsed, minds)
        yield from _nested_looks(parsed, reading, fact)
        yield from _unseen_sources(minds, parsed, reading)
        yield from _unseen_contents(parsed, reading, fact)


def _errands(parsed: ParsedStory, fact: Fact) -> Iterator[tuple[int, str]]:
    """To go upstairs or to work is played only as leaving, and to move a thing to another room as staying."""
    for index, clauses in enumerate(parsed.clauses if fact.attribute == "whereabouts" else ()):
        own = [
            each for each in parsed.steps[index].actions if isinstance(each, act.Place) and each.person == fact.subject
        ]
        # What is no known thing may be a bus.
        delivers = any(
            _is_afar(each.spot.holder, parsed, index) or lexicon.head(each.thing) not in lexicon.OBJECTS for each in own
        )
        if delivers or any(each.clause.rule in ("errand", "away") and fact.subject in each.who for each in clauses):
            yield index, f"it does not follow where {fact.subject} goes here"


def _is_afar(holder: str, parsed: ParsedStory, step: int) -> bool:
    rooms = _rooms_of(holder, parsed, step)
    return lexicon.is_room(holder) or any(lexicon.belongs_elsewhere(holder, room) for room in rooms)


def _rooms_of(holder: str, parsed: ParsedStory, step: int) -> set[str]:
    """The named room that the step is played as showing it in, if there is one."""
    rooms = (event.facts.get(Fact(holder, "room")) for event in parsed.story.events if event.span.step == step)
    return {room.holder for room in rooms if isinstance(room, Spot)} - {UNNAMED_ROOM}


def _poured(parsed: ParsedStory, fact: Fact) -> Iterator[tuple[int, str]]:
    """To put the milk in the fridge is to put its carton there, and to move a plant is to move its pot."""
    inside: set[str] = set()
    is_packaging = not lexicon.conceals(fact.subject) or lexicon.head(fact.subject) in lexicon.WRAPPERS
    for index, (step, clauses) in enumerate(zip(parsed.steps, parsed.clauses, strict=True)):
        is_taken_out = any(each.clause.slots.keys() & {"S", "out"} for each in clauses)
        is_filled = any(each.clause.rule == "fill" for each in clauses)
        for action in (action for action in step.actions if isinstance(action, act.Place | act.Carry)):
            if action.thing in inside and not is_taken_out:
                yield index, f"it is not clear whether the {fact.subject} goes too"
            inside.discard(action.thing)
            is_put_in = isinstance(action, act.Place) and action.spot == Spot("in", fact.subject)
            if is_put_in and (is_filled or is_packaging or fact.attribute == "place"):
                inside.add(action.thing)


def _hearsay(parsed: ParsedStory, reading: Reading, fact: Fact) -> Iterator[tuple[int, str]]:
    """Where only a claim gives a thing's place, the thing is played as being nowhere."""
    assert reading.query
    actions = [(index, action) for index, step in enumerate(parsed.steps) for action in step.actions]
    placed = {action.thing for _, action in actions if isinstance(action, act.Place)}
    opened = {action.container for _, action in actions if isinstance(action, act.Look)}
    for index, action in actions:
        if isinstance(action, act.Tell) and action.thing not in placed:
            is_put_to_the_test = action.spot.holder in opened or not reading.query.chain
            if is_put_to_the_test and fact.subject in (action.thing, action.spot.holder):
                yield index, "the story does not say whether that is true"


def _swallowed(parsed: ParsedStory, reading: Reading, fact: Fact) -> Iterator[tuple[int, str]]:
    """One also takes a pill, a bus or a test, and then does not hold it."""
    is_held = (reading.answer.text or "").startswith("with ") and lexicon.head(fact.subject) not in lexicon.OBJECTS
    for index, clauses in enumerate(parsed.clauses if is_held else ()):
        if any(each.clause.rule == "take" and each.clause.slots.keys() == {"T"} for each in clauses):
            yield index, f"it is not clear whether the {fact.subject} is a thing that one picks up"


def _misplaced(parsed: ParsedStory, fact: Fact) -> Iterator[tuple[int, str]]:
    """What is described after another room has come up may well be in that room."""
    named: str | None = None
    for index, step in enumerate(parsed.steps):
        for action in step.actions:
            named = next(reversed(rooms_in(action)), named)
            if named and isinstance(action, act.Place) and not action.person:
                holder = action.spot.holder
                if fact.subject in (action.thing, holder) and _rooms_of(holder, parsed, index) - {named}:
                    yield index, f"it is not clear whether the {holder} is in the {named}"


def _called_across(parsed: ParsedStory, reading: Reading, minds: Sequence[str]) -> Iterator[tuple[int, str]]:
    """Words to someone in another room are played as private, but they may be shouted."""
    for index, step in enumerate(parsed.steps):
        for tell in (each for each in step.actions if isinstance(each, act.Tell) and each.channel == "aloud"):
            reality, talking = Beliefs(reading.timeline, (), Moment(index), []), {tell.person, *tell.listeners}
            rooms = {reality.spot(who, "whereabouts") for who in talking}
            if len(rooms) > 1 and any(reality.spot(who, "whereabouts") in rooms - {None} for who in {*minds} - talking):
                yield index, "the story does not say who else hears this"


def _inferred_movers(parsed: ParsedStory, reading: Reading, fact: Fact) -> Iterator[tuple[int, str]]:
    """Whoever finds that a thing was moved may work out who did it, and so what that person thinks."""
    assert reading.query
    finders = reading.query.chain[:-1]
    for index, step in enumerate(parsed.steps[1:], 1):
        before, after = (Beliefs(reading.timeline, (), Moment(at), []) for at in (index - 1, index))
        for who in () if any(isinstance(each, act.Tell | act.ReadMessage) for each in step.actions) else finders:
            old = before.of(who).words(fact)
            if old == reading.answer.text and old not in (None, before.words(fact), after.of(who).words(fact)):
                yield index, f"{who} may work out who moved it"


def _look_alikes(parsed: ParsedStory, fact: Fact) -> Iterator[tuple[int, str]]:
    """A look tells buttons from biscuits, but not salt from sugar."""
    actions = [(index, action) for index, step in enumerate(parsed.steps) for action in step.actions]
    said = [each.says for _, each in actions if isinstance(each, act.Label) and each.container == fact.subject]
    held = [each.thing for _, each in actions if isinstance(each, act.Place) and each.spot.holder == fact.subject]
    if said and held and all(map(lexicon.may_be_a_substance, said + held)):
        looks = (index for index, each in actions if isinstance(each, act.Look) and each.container == fact.subject)
        yield from ((index, f"it is not clear whether a look tells {held[0]} from {said[0]}") for index in looks)


def _watched_words(parsed: ParsedStory, minds: Sequence[str]) -> Iterator[tuple[int, str]]:
    """Whoever "was watching" just after something was said may have seen what went before."""
    last: Action | None = None
    for index, (step, clauses) in enumerate(zip(parsed.steps, parsed.clauses, strict=True)):
        watchers = {who for each in clauses if re.search("watch|saw|see", each.clause.predicate) for who in each.who}
        for action in step.actions:
            if not isinstance(action, act.Aside):
                last = action
            elif action.how == "watched" and isinstance(last, act.Tell) and action.person in watchers & set(minds):
                yield index, "it is not clear which event this is about"


def _half_answers(reading: Reading) -> Iterator[str]:
    """To say "in the wallet" hides a false belief about where the wallet is."""
    query, reality = reading.query, Beliefs(reading.timeline, (), reading.timeline.end, [])
    if query and query.fact.attribute == "contents" and reading.answer.text is None and " " in query.fact.subject:
        yield f"a {query.fact.subject} may be expected to hold what its name says"
    if query and reading.answer.text == NOTHING and lexicon.head(query.fact.subject) in lexicon.STORES:
        yield f"a {query.fact.subject} may hold more than the story says"
    if isinstance(query, ValueOf) and query.fact.attribute == "place" and not query.detail:
        believed, real = (each.path(query.fact.subject) for each in (reality._replace(chain=query.chain), reality))
        spots = [spot for spot in reading.timeline.values(query.fact) if isinstance(spot, Spot)]
        if believed and any(spot.holder == believed[0].holder and spot != believed[0] for spot in spots):
            yield f"the {believed[0].holder} is more than one place in this story"
        if believed[:1] == real[:1] and believed[1:] and believed != real:
            yield f"the {real[0].holder} is not where it is thought to be; ask about that"


def _nested_looks(parsed: ParsedStory, reading: Reading, fact: Fact) -> Iterator[tuple[int, str]]:
    """Whoever finds a box in the drawer has not found that the ring is missing."""
    for index, step in enumerate(parsed.steps):
        for look in (action for action in step.actions if isinstance(action, act.Look)):
            path = Beliefs(reading.timeline, (), Moment(index), []).path(fact.subject)
            if look.container in (spot.holder for spot in path[1:]):
                yield index, f"it does not say whether the {fact.subject} is seen inside the {path[0].holder}"


def _unseen_contents(parsed: ParsedStory, reading: Reading, fact: Fact) -> Iterator[tuple[int, str]]:
    """To see a thing go in or out is not to see what else is there, and a look may not find what is hidden."""
    assert reading.query
    timeline, hidden = reading.timeline, set()
    believer = Beliefs(timeline, reading.query.chain, timeline.end, [])
    is_told = any(isinstance(action, act.Label | act.Tell) for step in parsed.steps for action in step.actions)
    for index, (step, clauses) in enumerate(zip(parsed.steps, parsed.clauses, strict=True)):
        for action in step.actions:
            if isinstance(action, act.Look) and (action.container, fact.subject) in hidden:
                yield index, "the story does not say whether what is hidden there is found"
            if not isinstance(action, act.Place):
                continue
            holder = action.spot.holder
            if timeline.facts_with(action.spot)[1:] and any(
                each.clause.predicate.startswith("hid") for each in clauses
            ):
                hidden |= {(holder, holder), (holder, action.thing)}
            if (
                fact == Fact(holder, "contents")
                and reading.answer.text
                and (not is_told or reading.answer.text == NOTHING)
            ):
                is_there = believer._replace(chain=()).spot(action.thing) == action.spot
                if is_there and not believer.spot(action.thing):
                    yield index, f"the story does not say who knows that the {holder} holds this too"


def _unseen_sources(minds: Sequence[str], parsed: ParsedStory, reading: Reading) -> Iterator[tuple[int, str]]:
    """A liar may know the truth, and a place that a thing is taken from may have been known all along."""
    assert reading.query
    fact, reality = reading.query.fact, Beliefs(reading.timeline, (), reading.timeline.end, [])
    at_a_loss = {who for who in minds if reality.of(who).words(fact) is None}
    for index, (step, clauses) in enumerate(zip(parsed.steps, parsed.clauses, strict=True)):
        for tell in (action for action in step.actions if isinstance(action, act.Tell) and action.lie):
            if tell.person in minds and reality._replace(moment=Moment(index)).of(tell.person).words(fact) is None:
                yield index, f"the story does not say whether {tell.person} knows the truth"
        now = reality._replace(moment=Moment(index))
        for tell in (action for action in step.actions if isinstance(action, act.Tell) and action.person in minds):
            if tell.spot == now.spot(tell.thing) != now.of(tell.person).spot(tell.thing):
                yield index, f"{tell.person} says what is true, and so may have found it out"
        speakers = {action.person for action in step.actions if isinstance(action, act.Tell) and not action.lie}
        if reading.answer.text is None and not speakers.isdisjoint(reading.query.chain[1:]):
            yield index, "it is not clear what this shows of the speaker's own belief"
        is_first = index == 0 or reality._replace(moment=Moment(index - 1)).words(fact) is None
        if at_a_loss and is_first and any("S" in each.clause.slots for each in clauses):
            yield index, "the story does not say who knew where that was"


def _unsure_minds(minds: Sequence[str], parsed: ParsedStory, reading: Reading, fact: Fact) -> Iterator[str]:
    """Why the story may not show what one of these people knows."""
    acting = {person for step in parsed.steps for action in step.actions for person in people_in(action)}
    yield from (f"the story does not say whether {who} is there" for who in minds if who not in acting)
    if minds and reading.answer.text is None and fact.subject in parsed.interpreter.origin_untold:
        yield f"the story does not say where the {fact.subject} was before it was moved"
    reality = Beliefs(reading.timeline, (), reading.timeline.end, [])
    for person in minds:
        if (person, fact.subject) in parsed.interpreter.admired and reality.of(person).words(fact) != reality.words(
            fact
        ):
            yield f"{person} admires the {fact.subject}, and so may have seen it"


def _unsure_sightings(parsed: ParsedStory, subject: str) -> Iterator[tuple[int, str]]:
    """Steps at which the thing asked about may or may not be seen."""
    real = [event for event in parsed.story.events if event.is_real]
    rooms = {(event.span.step, fact): value for event in real for fact, value in event.facts.items()}
    for index, step in enumerate(parsed.steps):
        for action in step.actions:
            if isinstance(action, act.Place) and subject in (action.thing, action.spot.holder):
                holder = action.spot.holder
                if action.person is None and lexicon.head(holder) == "pocket":
                    yield index, "the story does not say who knows what is in a pocket"
                room = rooms.get((index, Fact(holder, "room")))
                named = room.holder if isinstance(room, Spot) and room.holder != UNNAMED_ROOM else None
                if named and lexicon.belongs_elsewhere(holder, named):
                    yield index, f"it is not clear whether the {holder} is in the {named}"


def _untold_absences(parsed: ParsedStory, minds: Sequence[str]) -> Iterator[tuple[int, str]]:
    """Whoever comes in was out, and whoever wakes was asleep, but the story may not have said since when."""
    rooms: dict[str, str | None] = {}
    lapsed: set[str] = set()
    asleep: set[str] = set()
    for index, (step, clauses) in enumerate(zip(parsed.steps, parsed.clauses, strict=True)):
        arriving = {who for each in clauses if each.clause.rule.startswith("enter") for who in each.who}
        waking = {who for each in clauses if each.clause.rule == "wake" for who in each.who}
        for action in step.actions:
            if isinstance(action, act.Tell) and action.channel != "message" and not asleep.isdisjoint(action.listeners):
                yield index, "the story does not say whether this wakes the sleeper"
            is_dozing = isinstance(action, act.Attention) and action.state == "asleep"
            asleep = asleep | set(people_in(action)) if is_dozing else asleep - set(people_in(action)[:1])
            for who in (who for who in people_in(action) if who in minds):
                if (
                    isinstance(action, act.Enter)
                    and who in arriving
                    and who in rooms
                    and action.room in (None, rooms[who])
                ):
                    yield index, f"the story does not say when {who} had left"
                if isinstance(action, act.Attention) and action.state == "alert" and who in waking - lapsed:
                    yield index, f"the story does not say what {who} had missed"
                lapsed |= {who} if isinstance(action, act.Attention) and action.state != "alert" else set()
                if isinstance(action, act.Leave | act.Away):
                    rooms.pop(who, None)
                elif isinstance(action, act.Enter | act.Stay):
                    rooms[who] = action.room or rooms.get(who)
                elif isinstance(action, act.Place) and action.person == who:
                    rooms.setdefault(who, None)


def _room_is_assumed(parsed: ParsedStory, room: str | None) -> bool:
    """A place that is narrated before anyone appears need not be in the first room that they enter."""
    actions = [action for step in parsed.steps for action in step.actions]
    stated = any(isinstance(action, act.Place) and room in (action.spot.holder, action.room) for action in actions)
    return room is not None and not stated and not people_in(actions[0])


def _start_is_unclear(reading: Reading, contents: Fact) -> bool:
    """The first thing in a container may have come from elsewhere, or be only part of what one sentence puts there."""
    timeline, inside = reading.timeline, Spot("in", contents.subject)
    first = next((event for event in timeline.events if event.is_real and inside in event.facts.values()), None)
    if first is None:
        return False
    earlier = Moment(first.span.step, first.time - 0.5)
    moved = any(timeline.belief(fact, (), earlier).value for fact, spot in first.facts.items() if spot == inside)
    after = Beliefs(timeline, (), Moment(first.span.step), []).words(contents)
    return moved or after not in (reading.answer.text, NOTHING)
