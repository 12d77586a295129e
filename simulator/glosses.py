"""How each sentence was read, in plain words, so that a user can check it."""

from collections import defaultdict
from collections.abc import Sequence

from doxa.simulator.accounts import News, Role, Standing
from doxa.simulator.estimates import Estimate
from doxa.simulator.text.answers import listed
from doxa.simulator.world import actions as ev

NO_NEWS = "no news of the matter"
_NOTHING = "changes nothing"
_STANDINGS = {
    Standing.REAL: "really {}",
    Standing.CLAIM: "said to be {}",
    Standing.PAST: "earlier {}",
    Standing.BACK: "{} again",
}
_ROLES = {
    Role.OPEN: "known to {}",
    Role.SECRET: "known unnoticed to {}",
    Role.MISSED: "missed unnoticed by {}",
    Role.REJECTS: "not believed by {}",
}
_ASIDES = {"watched": "sees that", "missed": "misses that", "believed": "believes that", "doubted": "doubts that"}


def simulated_glosses(steps: Sequence[ev.Step]) -> list[str]:
    return ["; ".join(map(_event, step.events)) or _NOTHING for step in steps]


def estimated_glosses(estimate: Estimate) -> list[str]:
    glosses: list[list[str]] = [[] for _ in range(estimate.account.steps)]
    for news in estimate.account.news:
        for step in sorted({news.step, *(uptake.step for uptake in news.uptakes.values())}):
            takers = _takers(news, step)
            if news.value is None:
                finders = [who for who, uptake in news.uptakes.items() if uptake.step == step]
                glosses[step] += [f"found gone by {listed(finders)}"] if finders else []
            elif step == news.step:
                unheard = "known to nobody" + " yet" * bool(news.uptakes)
                glosses[step].append(f"{_STANDINGS[news.standing].format(news.value)}, {takers or unheard}")
            else:
                glosses[step].append(f"{news.value} (step {news.step + 1}) is now {takers}")
    return ["; ".join(parts) or NO_NEWS for parts in glosses]


def _takers(news: News, step: int) -> str:
    by_role: defaultdict[Role, list[str]] = defaultdict(list)
    for person, uptake in news.uptakes.items():
        if uptake.step == step:
            by_role[uptake.role].append(person)
    return ", ".join(_ROLES[role].format(listed(by_role[role])) for role in sorted(by_role))


def _event(event: ev.Event) -> str:
    match event:
        case ev.Enter(people, room):
            return f"{listed(people)} in" + (f"to the {room}" if room else "")
        case ev.Leave(people, room, destination):
            return (
                f"{listed(people)} out" + f" of the {room}" * bool(room) + f" to the {destination}" * bool(destination)
            )
        case ev.Stay(people, room):
            return f"{listed(people)} {f'in the {room}' if room else 'present'}"
        case ev.Away(people):
            return f"{listed(people)} away"
        case ev.Place(thing, spot, person):
            placed = f"the {thing} {_spot(spot)}"
            return f"{person} {'secretly ' * event.secret}puts {placed}" if person else placed
        case ev.Carry(person, thing, room):
            return f"{person} carries the {thing} to the {room}"
        case ev.Look(person, container):
            return f"{person} {'secretly ' * event.secret}looks in the {container}"
        case ev.Label(container, says):
            return f"the {container} is labelled {says}"
        case ev.ReadLabel(person, container):
            return f"{person} reads the label of the {container}"
        case ev.Tell(person, listeners, thing, spot):
            verb = "lies to" if event.lie else "writes to" if event.channel == "message" else "tells"
            return f"{person} {verb} {_hearers(listeners)}: the {thing} {_spot(spot)}"
        case ev.TellWhere(person, listeners, who, room):
            return f"{person} tells {_hearers(listeners)}: {who} in the {room}"
        case ev.Discuss(person, listeners, topic):
            return f"{person} tells {_hearers(listeners)} about {topic}"
        case ev.ReadMessage(person):
            return f"{person} reads the message"
        case ev.Attention(person, state):
            return f"{person} {state}"
        case ev.Aside(person, how):
            return f"{person} {_ASIDES[how]}"


def _spot(spot: ev.Spot) -> str:
    return spot.answer if spot.relation == "with" else f"{spot.relation} the {spot.holder}"


def _hearers(listeners: Sequence[str]) -> str:
    return listed(listeners) if listeners else "those present"
