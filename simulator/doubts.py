"""Where a story leaves something open, the other readings are played too. The answer must survive them all."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from itertools import islice

from doxa.simulator.answering import answers, final_answer
from doxa.simulator.belief.timeline import Timeline
from doxa.simulator.convention import Convention
from doxa.simulator.grammar.reader import Reading
from doxa.simulator.problem import Problem
from doxa.simulator.stage import stage
from doxa.simulator.support.errors import NotUnderstood, Unclear
from doxa.simulator.text import lexicon
from doxa.simulator.updates import Fact, revised
from doxa.simulator.world import actions as ev
from doxa.simulator.world.actions import Event, Spot, Step, people_in
from doxa.simulator.world.performance import Performance
from doxa.simulator.world.scene import UNNAMED_ROOM
from doxa.simulator.world.variants import Lingering, Observant, Retracing

_MOST_REORDERINGS, _MOST_OPENINGS = 16, 3


def check_doubts(problem: Problem, reading: Reading, timeline: Timeline, beliefs: Sequence[str | None]) -> None:
    """Raises `NotUnderstood` if another fair reading gives another answer."""
    question, convention = reading.question, problem.convention
    minds = reading.cast if question.form == "who" else question.chain

    def refusal(step: int, why: str) -> NotUnderstood:
        return NotUnderstood(problem.steps[step], why, step + 1)

    for step, steps in _reorderings(reading):
        if _parting(_staged(steps, convention), reading, convention, beliefs) is not None:
            raise refusal(step, "the answer depends on whether this comes before or after the event just told")
    if question.form == "room" and question.matter == "place" and _room_is_assumed(reading, beliefs[-1]):
        raise NotUnderstood(problem.question, "the story does not say which room that is")
    if convention is not Convention.EVERYDAY or not minds:
        return
    if why := next(_unsure_minds(minds, reading, timeline), None):
        raise NotUnderstood(problem.question, why)
    if sighting := next(_unsure_sightings(reading, timeline), None):
        raise refusal(*sighting)
    for rival, open_point in _everyday_rivals(reading, timeline):
        if (parted := _parting(rival, reading, convention, beliefs)) is not None:
            raise refusal(parted, f"the answer depends on {open_point}")


def _parting(
    rival: Timeline | None, reading: Reading, convention: Convention, beliefs: Sequence[str | None]
) -> int | None:
    """The step from which the rival's answer differs, if it does at the end."""
    try:
        if rival is None or final_answer(rival, reading.question, convention, reading.cast) == beliefs[-1]:
            return None
    except Unclear:
        return len(beliefs) - 1
    theirs = answers(rival, reading.question, convention, reading.cast)
    return max((step for step, belief in enumerate(beliefs) if belief == theirs[step]), default=-1) + 1


def _unsure_minds(minds: Sequence[str], reading: Reading, timeline: Timeline) -> Iterator[str]:
    """Why the story may not show what one of these people knows."""
    question = reading.question
    yield from (f"the story does not say whether {who} is there" for who in minds if who not in timeline.people)
    for person in (person for person in minds if (person, question.subject) in reading.admired):
        theirs, real = (timeline.beliefs(replace(question, chain=chain))[-1] for chain in ((person,), ()))
        if theirs != real:
            yield f"{person} admires the {question.subject}, and so may have seen it"


def _everyday_rivals(reading: Reading, timeline: Timeline) -> Iterator[tuple[Timeline | None, str]]:
    """Each with the point on which it differs. They are staged one by one, since a long story's are large."""
    steps, everyday = reading.steps, Convention.EVERYDAY
    events = [event for step in steps for event in step.events]
    yield _staged(steps, everyday, Observant), "how much is noticed here"
    if any(isinstance(event, ev.Enter) and event.returning and not event.room for event in events):
        yield _staged(steps, everyday, Retracing), "which room someone came back to"
    if any(isinstance(event, ev.Aside) for event in events):
        yield _staged(steps, everyday, Lingering), "whether this too is seen or missed"
    if far := _unvisited_rooms(reading, timeline):
        yield stage(steps, everyday, more_rooms=far), "who is in the room where this is"
    for room in islice(_rooms_maybe_returned_to(events), _MOST_OPENINGS):
        yield _staged(steps, everyday, opening=room), f"whether the story began in the {room}"


def _staged(
    steps: Sequence[Step], convention: Convention, how: type[Performance] | None = None, opening: str | None = None
) -> Timeline | None:
    """A rival that cannot be staged is no reading."""
    try:
        return stage(steps, convention, how, opening=opening)
    except NotUnderstood:
        return None


def _reorderings(reading: Reading) -> Iterator[tuple[int, list[Step]]]:
    """The story with an undated event put before the one that it follows. Past a limit, several move at once."""
    undated = set(map(id, reading.undated))
    swaps: list[tuple[int, Event, Event]] = []
    last: Event | None = None
    for index, step in enumerate(reading.steps):
        for event in step.events:
            # After "Ann goes out", "meanwhile" means while she is out.
            lasting = last is None or isinstance(last, ev.Leave | ev.Away | ev.Attention)
            if id(event) in undated and last and not lasting and not set(people_in(last)[:1]) & set(people_in(event)):
                swaps.append((index, event, last))
            elif not isinstance(event, ev.Aside):
                last = event
    for start in range(min(len(swaps), _MOST_REORDERINGS)):
        batch = swaps[start::_MOST_REORDERINGS]
        told: dict[int, list[Event]] = {id(event): [] for _, event, _ in batch}
        for _, event, earlier in batch:
            told.setdefault(id(earlier), [earlier]).insert(-1, event)
        events = (tuple(new for old in step.events for new in told.get(id(old), [old])) for step in reading.steps)
        yield batch[0][0], [replace(step, events=new) for step, new in zip(reading.steps, events, strict=True)]


def _unsure_sightings(reading: Reading, timeline: Timeline) -> Iterator[tuple[int, str]]:
    """Steps at which the thing asked about may or may not be seen."""
    subject = reading.question.subject
    for index, step in enumerate(reading.steps):
        for event in step.events:
            if isinstance(event, ev.Place) and subject in (event.thing, event.spot.holder):
                holder = event.spot.holder
                if event.person is None and lexicon.head(holder) == "pocket":
                    yield index, "the story does not say who knows what is in a pocket"
                room = revised(None, Fact("room", holder), (), timeline.updates[index])
                named = room.holder if isinstance(room, Spot) and room.holder != UNNAMED_ROOM else None
                if named and lexicon.belongs_elsewhere(holder, named):
                    yield index, f"it is not clear whether the {holder} is in the {named}"


def _room_is_assumed(reading: Reading, room: str | None) -> bool:
    """A place that is narrated before anyone appears need not be in the first room that they enter."""
    events = [event for step in reading.steps for event in step.events]
    stated = any(isinstance(event, ev.Place) and room in (event.spot.holder, event.room) for event in events)
    return room is not None and not stated and not people_in(events[0])


def _rooms_maybe_returned_to(events: Sequence[Event]) -> Iterator[str]:
    """Where the first room has no name, it may be one that someone goes to after having left."""
    gone: set[str] = set()
    named: set[str] = set()
    for event in (event for event in events if isinstance(event, ev.Enter | ev.Leave | ev.Stay | ev.Away)):
        room = None if isinstance(event, ev.Away) else event.room
        if room and not gone:
            return
        room = event.destination if isinstance(event, ev.Leave) else room
        if room and room not in named and gone.issuperset(event.people) and lexicon.head(room) not in lexicon.OUTDOORS:
            yield room
        named.update(filter(None, [room]))
        if isinstance(event, ev.Leave | ev.Away):
            gone.update(event.people)


def _unvisited_rooms(reading: Reading, timeline: Timeline) -> list[str]:
    """The stage takes a room that nobody goes to for a container in the room at hand."""
    spots = (event.spot for step in reading.steps for event in step.events if isinstance(event, ev.Place))
    holders = dict.fromkeys(spot.holder for spot in spots if spot.relation == "in")
    return [holder for holder in holders if lexicon.is_room(holder) and holder not in timeline.rooms]
