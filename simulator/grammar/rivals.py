"""Where a story leaves something open, the other readings are played too. The answer must survive them all."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from itertools import chain, islice

from doxa.simulator.convention import Convention
from doxa.simulator.grammar.defaults import retellings
from doxa.simulator.grammar.open_points import check_open_points
from doxa.simulator.grammar.sentences import ParsedStory
from doxa.simulator.problem import Problem
from doxa.simulator.query import Who
from doxa.simulator.reader import Reading
from doxa.simulator.story import Access, Event, Story
from doxa.simulator.support.errors import NotUnderstood
from doxa.simulator.text import lexicon
from doxa.simulator.world import actions as act
from doxa.simulator.world.actions import Action, Step, people_in
from doxa.simulator.world.hindsight import named_rooms
from doxa.simulator.world.rules import Rules
from doxa.simulator.world.simulation import simulate
from doxa.simulator.world.variants import Lingering, Observant, Overhearing, Retracing, Sceptical, SeeingIn, Unobservant

_MOST_REORDERINGS, _MOST_OPENINGS = 16, 3


def check_rivals(problem: Problem, parsed: ParsedStory, reading: Reading) -> None:
    """Raises `NotUnderstood` if another fair reading gives another answer."""
    query, convention = reading.query, problem.convention
    assert query

    def refusal(step: int, why: str) -> NotUnderstood:
        return NotUnderstood(problem.steps[step], why, step + 1)

    for step, steps in _reorderings(parsed):
        if _parting(_played(steps, convention), parsed, reading) is not None:
            raise refusal(step, "the answer depends on whether this comes before or after the event just told")
    check_open_points(problem, parsed, reading)
    if convention is not Convention.EVERYDAY or not (
        query.chain or isinstance(query, Who) or query.fact.attribute == "whereabouts"
    ):
        return
    retold = ((_played(steps, convention), point) for steps, point in retellings(parsed, query))
    for rival, open_point in chain(_everyday_rivals(parsed), retold):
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


def _everyday_rivals(parsed: ParsedStory) -> Iterator[tuple[Story | None, str]]:
    """Each with the point on which it differs. They are played one by one, since a long story's are large."""
    steps, everyday = parsed.steps, Convention.EVERYDAY
    actions = [action for step in steps for action in step.actions]
    yield _played(steps, everyday, Observant), "how much is noticed here"
    yield _played(steps, everyday, Unobservant), "whether that is noticed on coming in"
    yield _played(steps, everyday, SeeingIn), "whether one can see into that"
    if any(isinstance(action, act.Tell) for action in actions):
        yield _played(steps, everyday, Sceptical), "whether this is believed against what was seen"
        yield _played(steps, everyday, Overhearing), "whether the call is overheard"
    if any(isinstance(action, act.Enter) and action.returning and not action.room for action in actions):
        yield _played(steps, everyday, Retracing), "which room someone came back to"
    if any(isinstance(action, act.Aside) for action in actions):
        yield _played(steps, everyday, Lingering), "whether this too is seen or missed"
    yield _without_pretence(parsed.story), "whether the others can tell who missed or doubted this"
    if far := _unvisited_rooms(parsed):
        yield simulate(steps, everyday, more_rooms=far), "who is in the room where this is"
    for room in islice(_rooms_maybe_returned_to(actions), _MOST_OPENINGS):
        yield _played(steps, everyday, opening=room), f"whether the story began in the {room}"


def _without_pretence(story: Story) -> Story:
    """Everyone knows who did not take an event in. A liar still passes for sincere."""

    def candid(event: Event) -> Event:
        witnesses, access, _ = event.audience
        stances = {chain[0]: stance for chain, stance in access if len(chain) == 1 and chain[0] != event.speaker}
        unmoved = [who for who in sorted(witnesses) if stances.get(who, "accepts") != "accepts"]
        known = (Access((other, who), stances[who]) for who in unmoved for other in sorted(witnesses - {who}))
        return replace(event, audience=event.audience._replace(access=(*access, *known))) if unmoved else event

    return replace(story, events=tuple(map(candid, story.events)))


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
