"""Where a story leaves something open, the other readings are played too. The answer must survive them all."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from itertools import islice

from doxa.simulator.belief.beliefs import UNNAMED_ROOM, Beliefs
from doxa.simulator.belief.timeline import Moment
from doxa.simulator.convention import Convention
from doxa.simulator.grammar.sentences import ParsedStory
from doxa.simulator.problem import Problem
from doxa.simulator.query import ValueOf, Who
from doxa.simulator.reader import Reading
from doxa.simulator.story import Fact, Spot, Story
from doxa.simulator.support.errors import NotUnderstood
from doxa.simulator.text import lexicon
from doxa.simulator.text.answers import NOTHING
from doxa.simulator.world import actions as act
from doxa.simulator.world.actions import Action, Step, people_in
from doxa.simulator.world.hindsight import named_rooms
from doxa.simulator.world.rules import Rules
from doxa.simulator.world.simulation import simulate
from doxa.simulator.world.variants import Lingering, Observant, Retracing

_MOST_REORDERINGS, _MOST_OPENINGS = 16, 3


def check_rivals(problem: Problem, parsed: ParsedStory, reading: Reading) -> None:
    """Raises `NotUnderstood` if another fair reading gives another answer."""
    query, convention = reading.query, problem.convention
    assert query
    minds = reading.story.people if isinstance(query, Who) else query.chain

    def refusal(step: int, why: str) -> NotUnderstood:
        return NotUnderstood(problem.steps[step], why, step + 1)

    for step, steps in _reorderings(parsed):
        if _parting(_played(steps, convention), parsed, reading) is not None:
            raise refusal(step, "the answer depends on whether this comes before or after the event just told")
    asks_room = isinstance(query, ValueOf) and (query.fact.attribute, query.detail) == ("place", "room")
    if asks_room and _room_is_assumed(parsed, reading.answer.text):
        raise NotUnderstood(problem.question, "the story does not say which room that is")
    if query.at == "start" and query.fact.attribute == "contents" and _start_is_unclear(reading, query.fact):
        raise NotUnderstood(problem.question, f"the story does not say what the {query.fact.subject} held at the start")
    if convention is not Convention.EVERYDAY or not minds:
        return
    if why := next(_unsure_minds(minds, parsed, reading, query.fact), None):
        raise NotUnderstood(problem.question, why)
    if sighting := next(_unsure_sightings(parsed, query.fact.subject), None):
        raise refusal(*sighting)
    for rival, open_point in _everyday_rivals(parsed):
        if (parted := _parting(rival, parsed, reading)) is not None:
            raise refusal(parted, f"the answer depends on {open_point}")


def _parting(played: Story | None, parsed: ParsedStory, reading: Reading) -> int | None:
    """The step from which the rival's answer differs, if it does at the end."""
    if played is None:
        return None
    rival = Reading(parsed.completed(played), reading.query)
    if rival.answer.doubt:
        return len(parsed.steps) - 1
    if rival.answer.text == reading.answer.text:
        return None
    return max((step for step, belief in enumerate(reading.beliefs) if belief == rival.beliefs[step]), default=-1) + 1


def _unsure_minds(minds: Sequence[str], parsed: ParsedStory, reading: Reading, fact: Fact) -> Iterator[str]:
    """Why the story may not show what one of these people knows."""
    acting = {person for step in parsed.steps for action in step.actions for person in people_in(action)}
    yield from (f"the story does not say whether {who} is there" for who in minds if who not in acting)
    reality = Beliefs(reading.timeline, (), reading.timeline.end, [])
    for person in minds:
        if (person, fact.subject) in parsed.interpreter.admired and reality.of(person).words(fact) != reality.words(
            fact
        ):
            yield f"{person} admires the {fact.subject}, and so may have seen it"


def _everyday_rivals(parsed: ParsedStory) -> Iterator[tuple[Story | None, str]]:
    """Each with the point on which it differs. They are played one by one, since a long story's are large."""
    steps, everyday = parsed.steps, Convention.EVERYDAY
    actions = [action for step in steps for action in step.actions]
    yield _played(steps, everyday, Observant), "how much is noticed here"
    if any(isinstance(action, act.Enter) and action.returning and not action.room for action in actions):
        yield _played(steps, everyday, Retracing), "which room someone came back to"
    if any(isinstance(action, act.Aside) for action in actions):
        yield _played(steps, everyday, Lingering), "whether this too is seen or missed"
    if far := _unvisited_rooms(parsed):
        yield simulate(steps, everyday, more_rooms=far), "who is in the room where this is"
    for room in islice(_rooms_maybe_returned_to(actions), _MOST_OPENINGS):
        yield _played(steps, everyday, opening=room), f"whether the story began in the {room}"


def _played(
    steps: Sequence[Step], convention: Convention, how: type[Rules] | None = None, opening: str | None = None
) -> Story | None:
    """A rival that cannot be played is no reading."""
    try:
        return simulate(steps, convention, how, opening=opening)
    except NotUnderstood:
        return None


def _reorderings(parsed: ParsedStory) -> Iterator[tuple[int, list[Step]]]:
    """The story with an undated action put before the one that it follows. Past a limit, several move at once."""
    undated = set(map(id, parsed.interpreter.undated))
    swaps: list[tuple[int, Action, Action]] = []
    last: Action | None = None
    for index, step in enumerate(parsed.steps):
        for action in step.actions:
            # After "Ann goes out", "meanwhile" means while she is out.
            lasting = last is None or isinstance(last, act.Leave | act.Away | act.Attention)
            if id(action) in undated and last and not lasting and not set(people_in(last)[:1]) & set(people_in(action)):
                swaps.append((index, action, last))
            elif not isinstance(action, act.Aside):
                last = action
    for start in range(min(len(swaps), _MOST_REORDERINGS)):
        batch = swaps[start::_MOST_REORDERINGS]
        told: dict[int, list[Action]] = {id(action): [] for _, action, _ in batch}
        for _, action, earlier in batch:
            told.setdefault(id(earlier), [earlier]).insert(-1, action)
        actions = (tuple(new for old in step.actions for new in told.get(id(old), [old])) for step in parsed.steps)
        yield batch[0][0], [replace(step, actions=new) for step, new in zip(parsed.steps, actions, strict=True)]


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


def _rooms_maybe_returned_to(actions: Sequence[Action]) -> Iterator[str]:
    """Where the first room has no name, it may be one that someone goes to after having left."""
    gone: set[str] = set()
    named: set[str] = set()
    for action in (action for action in actions if isinstance(action, act.Enter | act.Leave | act.Stay | act.Away)):
        room = None if isinstance(action, act.Away) else action.room
        if room and not gone:
            return
        room = action.destination if isinstance(action, act.Leave) else room
        if room and room not in named and gone.issuperset(action.people) and lexicon.head(room) not in lexicon.OUTDOORS:
            yield room
        named.update(filter(None, [room]))
        if isinstance(action, act.Leave | act.Away):
            gone.update(action.people)


def _unvisited_rooms(parsed: ParsedStory) -> list[str]:
    """The simulation takes a room that nobody goes to for a container in the room at hand."""
    spots = (action.spot for step in parsed.steps for action in step.actions if isinstance(action, act.Place))
    holders = dict.fromkeys(spot.holder for spot in spots if spot.relation == "in")
    rooms = named_rooms(parsed.steps)
    return [holder for holder in holders if lexicon.is_room(holder) and holder not in rooms]
