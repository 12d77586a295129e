"""An everyday story retold without one of the convention's defaults, which an ordinary reader need not share.

Each retelling changes the actions only. If it changes the answer, the text has not settled that answer.
"""

import re
from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace

from doxa.simulator.grammar.sentences import ParsedStory
from doxa.simulator.query import Query, ValueOf
from doxa.simulator.text import lexicon
from doxa.simulator.world import actions as act
from doxa.simulator.world.actions import Action, Step, people_in

Told = list[tuple[int, Action]]
"""Each action with its step."""
_HIDES = re.compile(r"(?i)(?:secretly )?(?:hid|stash)")
_LEAVES_BEHIND = re.compile(r"(?i)(?:secretly )?(?:leave|left)")
_TIME_PASSES = re.compile(r"(?i)\b(?:later|pass(?:es|ed)?\W*$)")


def retellings(parsed: ParsedStory, query: Query) -> Iterator[tuple[list[Step], str]]:
    """Each with the point that it decides otherwise."""
    told = [(index, action) for index, step in enumerate(parsed.steps) for action in step.actions]
    for retell, point in _DEFAULTS:
        if (retold := list(retell(told, parsed, query))) != told:
            actions: list[list[Action]] = [[] for _ in parsed.steps]
            for index, action in retold:
                actions[index].append(action)
            yield [replace(step, actions=tuple(own)) for step, own in zip(parsed.steps, actions, strict=True)], point


def _arriving_late(told: Told, parsed: ParsedStory, query: Query) -> Iterator[tuple[int, Action]]:
    """To leave, one must have been there. So must whoever knows where to find the thing that is asked about."""
    met: set[str] = set()
    placed: set[str] = set()
    for index, action in told:
        newcomers = tuple(person for person in people_in(action) if person not in met)
        if newcomers and met and isinstance(action, act.Leave) and not action.room:
            if not _does(parsed, index, newcomers[0], "leave"):
                action = act.Enter(action.people, action.destination) if action.destination else act.Away(action.people)
        elif newcomers and met and isinstance(action, act.Place | act.Carry | act.Attention):
            finds = not isinstance(action, act.Attention) and action.thing in placed & {query.fact.subject}
            if not finds or newcomers[0] in query.chain[1:]:
                yield index, act.Enter(newcomers)
        met.update(people_in(action))
        placed.update([action.thing] if isinstance(action, act.Place) else [])
        yield index, action


def _passing_through(told: Told, parsed: ParsedStory, query: Query) -> Iterator[tuple[int, Action]]:
    """Whoever is never said to be there does what they do and goes, unless what comes next for them shows otherwise."""
    stated: set[str] = set()
    for at, (index, action) in enumerate(told):
        yield index, action
        if isinstance(action, act.Enter | act.Stay | act.Leave):
            stated.update(action.people)
        elif isinstance(action, act.Place | act.Look | act.ReadLabel) and action.person:
            person = action.person
            goes = person not in stated or _does(parsed, index, person, "put", _LEAVES_BEHIND)
            if goes and not _stays_on(person, told[at + 1 :]):
                yield index, act.Away((person,))


def _stays_on(person: str, later: Told) -> bool:
    for at, (_, action) in enumerate(later):
        if person in people_in(action):
            return at == 0 or isinstance(action, act.Leave | act.Stay | act.Attention | act.Aside)
    return all(not people_in(action) or isinstance(action, act.Aside) for _, action in later)


def _dispersing(told: Told, parsed: ParsedStory, query: Query) -> Iterator[tuple[int, Action]]:
    """After "later", those who are not named may have gone."""
    gaps = [index for index, step in enumerate(parsed.steps) if _TIME_PASSES.search(step.text)]
    met: dict[str, None] = {}
    for at, (index, action) in enumerate(told):
        if gaps and gaps[0] <= index:
            gaps = [gap for gap in gaps if gap > index]
            named = {person for own in parsed.steps[index].actions for person in people_in(own)}
            if gone := tuple(person for person in met if person not in named and not _stays_on(person, told[at:])):
                yield index, act.Away(gone)
        met |= dict.fromkeys(people_in(action))
        yield index, action


def _hiding_unseen(told: Told, parsed: ParsedStory, query: Query) -> Iterator[tuple[int, Action]]:
    """Nobody sees a thing hidden but whoever then goes straight to it. Whoever is said to stay is meant to see."""
    stays = False
    for at, (index, action) in enumerate(told):
        stays = stays or any(_does(parsed, index, who, "stay") for who in query.chain)
        if isinstance(action, act.Place) and action.person and _does(parsed, index, action.person, "put", _HIDES):
            following = (each for _, each in told[at + 1 :] if isinstance(each, act.Place | act.Carry))
            finder = next((each.person for each in following if each.thing == action.thing), None)
            is_watched = stays or any(isinstance(each, act.Aside) for _, each in told[at + 1 : at + 2])
            if not is_watched and (finder == action.person or finder not in query.chain):
                action = replace(action, secret=True)
        yield index, action


def _secrecy_lasting(told: Told, parsed: ParsedStory, query: Query) -> Iterator[tuple[int, Action]]:
    """What someone does next after doing something in secret is secret too."""
    sneaking: set[str | None] = set()
    for index, action in told:
        if isinstance(action, act.Place | act.Look):
            sneaking |= {action.person} if action.secret else set()
            action = replace(action, secret=action.person in sneaking)
        if isinstance(action, act.Carry) and action.person in sneaking:
            action = act.Leave((action.person,), None, action.room)
        yield index, action


def _missing_more(told: Told, parsed: ParsedStory, query: Query) -> Iterator[tuple[int, Action]]:
    """Whoever did not notice one thing is distracted until they next come up."""
    missing: set[str] = set()
    for index, action in told:
        for person in () if isinstance(action, act.Aside) else sorted(missing.intersection(people_in(action))):
            missing.remove(person)
            yield index, act.Attention(person, "alert")
        yield index, action
        if isinstance(action, act.Aside) and action.how == "missed" and action.person not in missing:
            missing.add(action.person)
            yield index, act.Attention(action.person, "distracted")


def _looking_alone(told: Told, parsed: ParsedStory, query: Query) -> Iterator[tuple[int, Action]]:
    """Only whoever looks into a container sees what is in it. That they look is no secret."""
    for index, action in told:
        is_private = isinstance(action, act.Look) and query.chain[-1:] != (action.person,)
        yield index, replace(action, secret=True) if isinstance(action, act.Look) and is_private else action


def _lapsed_all_along(told: Told, parsed: ParsedStory, query: Query) -> Iterator[tuple[int, Action]]:
    """After several events, "Ann was distracted" may cover all of them since Ann last did anything."""
    undated, retold = set(map(id, parsed.interpreter.undated)), list[tuple[int, Action]]()
    for index, action in told:
        at = len(retold)
        if id(action) in undated and isinstance(action, act.Attention | act.Away | act.Stay):
            while (
                at and set(people_in(retold[at - 1][1])).isdisjoint(people_in(action)) and people_in(retold[at - 1][1])
            ):
                at -= 1
        retold.insert(at, (retold[at][0] if retold[at:] else index, action))
    return iter(retold)


def _elsewhere_meanwhile(told: Told, parsed: ParsedStory, query: Query) -> Iterator[tuple[int, Action]]:
    """What is done "while Ann is in the garden" is not done in the garden."""
    for index, action in told:
        meanwhile = {who for each in parsed.clauses[index] if each.clause.joint == "while" for who in each.who}
        is_apart = isinstance(action, act.Stay) and action.room and meanwhile.issuperset(action.people)
        yield index, act.Away(people_in(action)) if is_apart else action


def _messages_read(told: Told, parsed: ParsedStory, query: Query) -> Iterator[tuple[int, Action]]:
    """A message is read at once, unless the story goes on to say what became of it."""
    for at, (index, action) in enumerate(told):
        yield index, action
        if isinstance(action, act.Tell) and action.channel == "message":
            settled = {each.person for _, each in told[at:] if isinstance(each, act.ReadMessage | act.Aside)}
            yield from ((index, act.ReadMessage(who)) for who in action.listeners if who not in settled)


def _outside_too(told: Told, parsed: ParsedStory, query: Query) -> Iterator[tuple[int, Action]]:
    """Someone who has gone and then acts may do so where they went, among the others who went."""
    away: dict[str, None] = {}
    met: dict[str, None] = {}
    for index, action in told:
        people = people_in(action)
        if isinstance(action, act.Place | act.Look) and action.person in away:
            yield index, act.Away(tuple(person for person in met if person not in away))
            yield index, act.Enter(tuple(away))
            away = dict.fromkeys(person for person in met if person not in away)
        elif isinstance(action, act.Away) or (isinstance(action, act.Leave) and not action.destination):
            away |= dict.fromkeys(people)
        elif isinstance(action, act.Enter | act.Leave | act.Stay):
            away = {person: None for person in away if person not in people}
        met |= dict.fromkeys(people)
        yield index, action


def _known_only_to_the_teller(told: Told, parsed: ParsedStory, query: Query) -> Iterator[tuple[int, Action]]:
    """To ask where someone will look is to grant that they know what the narrator said. Other questions do not."""
    is_granted = isinstance(query, ValueOf) and query.fact.attribute == "place"
    is_granted = is_granted and not any(isinstance(action, act.Tell) for _, action in told)
    for at, (index, action) in enumerate(told):
        yield index, action
        if isinstance(action, act.Place) and not action.person and action.spot.relation != "on":
            fills = any(each.clause.rule == "fill" for each in parsed.clauses[index])
            takers = {own.person for _, own in told[at:] if isinstance(own, act.Place) and own.thing == action.thing}
            for person in _minds(parsed, query) if fills or not is_granted else ():
                if person not in takers and any(person in people_in(own) for _, own in told):
                    yield index, act.Aside(person, "missed")


def _labels_of_no_contents(told: Told, parsed: ParsedStory, query: Query) -> Iterator[tuple[int, Action]]:
    """A label may say "danger", or whose the jar is."""
    placed = {action.thing for _, action in told if isinstance(action, act.Place)}
    labels = (action for _, action in told if isinstance(action, act.Label))
    goods = {*placed, *lexicon.THINGS, *(f"{thing}s" for thing in lexicon.THINGS)}
    odd = {each.container for each in labels if goods.isdisjoint([each.says, lexicon.head(each.says)])}
    for index, action in told:
        if not (isinstance(action, act.ReadLabel) and action.container in odd):
            yield index, action


def _seeing_least(told: Told, parsed: ParsedStory, query: Query) -> Iterator[tuple[int, Action]]:
    """Someone may learn a thing in two ways, each of which rests on a default."""
    for retell in (_lapsed_all_along, _arriving_late, _hiding_unseen, _looking_alone, _known_only_to_the_teller):
        told = list(retell(told, parsed, query))
    return iter(told)


def _minds(parsed: ParsedStory, query: Query) -> Sequence[str]:
    return query.chain or parsed.story.people


def _does(parsed: ParsedStory, index: int, person: str, rule: str, verb: re.Pattern[str] | None = None) -> bool:
    own = (each.clause for each in parsed.clauses[index] if person in each.who and each.clause.rule == rule)
    return any(not verb or verb.match(clause.predicate) for clause in own)


_DEFAULTS: list[tuple[Callable[[Told, ParsedStory, Query], Iterator[tuple[int, Action]]], str]] = [
    (_arriving_late, "whether someone who comes up later was there from the start"),
    (_passing_through, "whether someone is still there"),
    (_dispersing, "who is still there after some time"),
    (_hiding_unseen, "whether the others see it being hidden"),
    (_secrecy_lasting, "how much is done in secret"),
    (_missing_more, "whether this too is missed"),
    (_looking_alone, "whether the others see inside too"),
    (_lapsed_all_along, "how much of what was just told is missed"),
    (_elsewhere_meanwhile, "whether this happens in the same room"),
    (_messages_read, "whether the message is read"),
    (_outside_too, "where this happens, and who is there"),
    (_known_only_to_the_teller, "whether those present know what the narrator says"),
    (_labels_of_no_contents, "whether the label names what is inside"),
    (_seeing_least, "how much is seen that the story does not say is seen"),
]
