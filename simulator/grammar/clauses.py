"""The events that each kind of clause stands for."""

from collections.abc import Callable
from typing import Literal

from doxa.simulator.grammar.props import Props
from doxa.simulator.grammar.references import People, only, split_noun_phrase
from doxa.simulator.support.errors import Unclear
from doxa.simulator.text import lexicon
from doxa.simulator.world import actions as ev
from doxa.simulator.world.actions import Event, Spot

Who = tuple[str, ...]
Slots = dict[str, str]


class Interpreter:
    """Reads clauses in story order. Each rule of the grammar has a method of its name."""

    def __init__(self, guess: str, homonyms: frozenset[str]) -> None:
        self.people = People()
        self.props = Props(self.people, guess, homonyms)
        self.on_stage: set[str] = set()
        self.unread: set[str] = set()
        self.labelled: list[str] = []
        self.in_hand: set[str] = set()
        self.filled: set[str] = set()
        self.last_placing: ev.Place | None = None
        self.last_claim: ev.Tell | None = None
        self.lost: list[str] = []
        self.origin_untold: set[str] = set()
        self.admired: set[tuple[str, str]] = set()
        self.undated: list[Event] = []
        self.subjects: set[str] = set()
        """The topics of conversation."""

    def events(self, rule: str, who: Who, slots: Slots) -> list[Event]:
        method: Callable[[Who, Slots], list[Event]] = getattr(self, "_" + rule.replace(" ", "_"))
        events = method(who, slots)
        self.on_stage.update(person for event in events for person in ev.people_in(event))
        return events

    # Coming and going

    def _return(self, who: Who, slots: Slots) -> list[Event]:
        return [ev.Enter(who, self.props.room(slots.get("R")), returning=True)]

    def _enter(self, who: Who, slots: Slots) -> list[Event]:
        return [ev.Enter(who, self.props.room(slots.get("R"), verb_shows_it=True))]

    def _enter_known(self, who: Who, slots: Slots) -> list[Event]:
        return [ev.Enter(who, self.props.room(slots["R"], verb_shows_it=self.on_stage.isdisjoint(who)))]

    def _go(self, who: Who, slots: Slots) -> list[Event]:
        room = self.props.room(slots["R"])
        if room is None:
            raise Unclear("it is not clear which room is meant")
        # With no scene yet, there is nowhere to leave.
        return [ev.Leave(who, None, room) if self.on_stage or self.props.spots else ev.Enter(who, room)]

    def _errand(self, who: Who, slots: Slots) -> list[Event]:
        if not self.on_stage and not self.props.spots:
            raise Unclear("it is not clear where the story takes place")
        return [ev.Leave(who)]

    def _leave(self, who: Who, slots: Slots) -> list[Event]:
        return [ev.Leave(who, self.props.room(slots.get("R"), verb_shows_it=True))]

    def _stay(self, who: Who, slots: Slots) -> list[Event]:
        return [ev.Stay(who, self.props.room(slots.get("R")))]

    def _be_in(self, who: Who, slots: Slots) -> list[Event]:
        room = self.props.room(slots["R"], verb_shows_it=not self.on_stage)
        stay = ev.Stay(who, room, "alone" in slots)
        if room is None and not self.on_stage.isdisjoint(who):
            return [ev.Enter(who), stay] if stay.alone else [ev.Enter(who)]
        return [stay]

    def _away(self, who: Who, slots: Slots) -> list[Event]:
        return [ev.Away(who)]

    def _find(self, who: Who, slots: Slots) -> list[Event]:
        container = self.props.holder(slots["C"], who[0])
        if container in self.props.spots or container not in self.props.holders:
            raise Unclear(f"the story does not say where the {container} is found")
        return [ev.Enter(who)]

    # Things

    def _put(self, who: Who, slots: Slots) -> list[Event]:
        thing, events = self._handled(who, slots)
        spot = self.props.spot(slots.get("rel"), slots["H"], who[0])
        if not events and thing not in self.props.spots and "rel" not in slots:
            self.origin_untold.add(thing)
        return events + self._placed(who, ev.Place(thing, spot, who[0], secret="quiet" in slots))

    def _take(self, who: Who, slots: Slots) -> list[Event]:
        thing, events = self._handled(who, slots)
        self.props.topics = [thing]
        if thing not in self.props.spots and thing not in self.props.holders:
            if "out" in slots and lexicon.head(thing) in lexicon.CONTAINERS:
                raise Unclear(f"it is not clear whether {who[0]} goes out with the {thing}")
            return self._holding(who, thing)
        return events + self._placed(who, ev.Place(thing, Spot("with", who[0]), who[0], secret="quiet" in slots))

    def _give(self, who: Who, slots: Slots) -> list[Event]:
        thing, _ = self._handled(who, slots)
        taker = only(self.people.group(slots["P"], besides=who), "who gets it")
        if self.props.spots.get(thing) != Spot("with", who[0]):
            raise Unclear(f"{who[0]} was not holding the {thing}")
        return self._placed((taker,), ev.Place(thing, Spot("with", taker), taker))

    def _own(self, who: Who, slots: Slots) -> list[Event]:
        thing = self.props.thing(slots["T"], who[0]).name
        if thing in self.props.spots or thing in self.in_hand:
            raise Unclear(f"the story does not say how {who[0]} came by the {thing}")
        return self._holding(who, thing)

    def _holding(self, who: Who, thing: str) -> list[Event]:
        """A thing that has not been put anywhere yet has no place to believe in."""
        if lexicon.head(thing) not in lexicon.OBJECTS or thing == "car":
            raise Unclear(f'"{thing}" may not be a thing that one holds')
        self.in_hand.add(thing)
        return [ev.Stay(who)]

    def _carry(self, who: Who, slots: Slots) -> list[Event]:
        thing, _ = self._handled(who, slots)
        room = self.props.room(slots["R"])
        if room is None or len(who) > 1:
            raise Unclear("it is not clear who goes where")
        if thing not in self.props.spots:
            self.origin_untold.add(thing)
        self.props.spots[thing] = Spot("in", room)
        return [ev.Carry(who[0], thing, room)]

    def _handled(self, who: Who, slots: Slots) -> tuple[str, list[Event]]:
        """The thing, and the event that puts it at its source if that is news."""
        noun = self.props.thing(slots["T"], who[0])
        if noun.reintroduced:
            raise Unclear(f"there may be more than one {noun.name}")
        if "S" not in slots:
            return noun.name, []
        if before := self.props.spots.get(noun.name):
            if self.props.holder(slots["S"], who[0]) != before.holder:
                raise Unclear(f"the {noun.name} was not there")
            return noun.name, []
        source = self.props.spot(None, slots["S"], who[0])
        return noun.name, self._placed(who, ev.Place(noun.name, source, who[0], secret="quiet" in slots))

    def _placed(self, who: Who, event: ev.Place) -> list[Event]:
        self.props.spots[event.thing] = event.spot
        self.last_placing = event
        if event.spot.relation == "in":
            self.filled.add(event.spot.holder)
        if len(who) < 2:
            return [event]
        if event.secret:
            raise Unclear("it is not clear who sees this")
        return [ev.Enter(who) if self.on_stage else ev.Stay(who), event]

    def _narrate(self, who: Who, slots: Slots) -> list[Event]:
        noun = self.props.thing(slots["T"], None)
        if noun.name in self.props.holders and split_noun_phrase(slots["H"])[1].casefold() in self.props.homonyms:
            spot = Spot("in", self.props.room(slots["H"]) or "")
        else:
            spot = self.props.spot(slots["rel"], slots["H"], None)
        return self._placed(who, ev.Place(noun.name, spot))

    def _fill(self, who: Who, slots: Slots) -> list[Event]:
        spot = self._inside(slots["C"], None)
        return self._placed(who, ev.Place(self.props.thing(slots["T"], None).name, spot))

    def _inside(self, phrase: str, subject: str | None) -> Spot:
        container = self.props.holder(phrase, subject)
        self.props.holders[container] = "in"
        return Spot("in", container)

    def _see(self, who: Who, slots: Slots) -> list[Event]:
        thing = self.props.thing(slots["T"], who[0]).name
        spot = self.props.spot(slots["rel"], slots["H"], who[0])
        if thing not in self.props.spots:
            return self._placed(who, ev.Place(thing, spot, who[0]))
        if self.props.spots[thing] != spot or spot.relation != "in" or spot.holder in self.props.rooms:
            raise Unclear(f"it is not clear how the {thing} is seen there")
        return [ev.Look(person, spot.holder) for person in who]

    def _look(self, who: Who, slots: Slots) -> list[Event]:
        container = self._opened(who, slots)
        return [ev.Look(person, container, "quiet" in slots) for person in who]

    def _close(self, who: Who, slots: Slots) -> list[Event]:
        """It shows nothing, but whoever does it is there and awake."""
        self._opened(who, slots)
        return [ev.Stay(who), *(ev.Attention(person, "alert") for person in who)]

    def _opened(self, who: Who, slots: Slots) -> str:
        container = self.props.holder(slots.get("C"), who[0])
        if container in lexicon.VAGUE and container not in self.props.holders and self.filled:
            raise Unclear("it is not clear which container is meant")
        if container in self.props.rooms or not (
            self.props.holders.get(container) == "in" or lexicon.head(container) in lexicon.CONTAINERS
        ):
            raise Unclear(f"the {container} is not known to be a container")
        self.props.holders[container] = "in"
        self.props.topics = [*self.props.topics, container]
        return container

    def _label(self, who: Who, slots: Slots) -> list[Event]:
        container = self.props.holder(slots.get("C"), None)
        if container in self.labelled:
            raise Unclear(f"the {container} already has a label")
        self.labelled.append(container)
        return [ev.Label(container, self.props.nouns.resolve(slots["T"]).name)]

    def _read_label(self, who: Who, slots: Slots) -> list[Event]:
        container = (
            self.props.holder(slots["C"], who[0]) if "C" in slots else only(self.labelled, "which label is meant")
        )
        return [ev.ReadLabel(person, container) for person in who]

    # Talk

    def _tell(self, who: Who, slots: Slots) -> list[Event]:
        speaker = only(who, "who speaks")
        listeners = self.people.group(slots["B"], besides=who) if "B" in slots else ()
        if speaker in listeners:
            raise Unclear(f"{speaker} is both speaker and listener")
        if "T" not in slots:
            if self.last_placing is None or self.last_placing.person != speaker or "lie" in slots:
                raise Unclear("it is not clear what is said")
            thing, spot = self.last_placing.thing, self.last_placing.spot
        else:
            # "Ann tells Sue that her key is in the box" may well be about Sue's.
            owned = slots["T"].casefold().startswith(("his ", "her ")) and self.props.nouns.known(slots["T"][4:])
            thing = self.props.thing(f"the {slots['T'][4:]}" if owned else slots["T"], speaker).name
            spot = (
                self._inside(slots["C"], speaker)
                if "C" in slots
                else self.props.spot(slots["rel"], slots["H"], speaker)
            )
        channel: Literal["aloud", "private", "call", "message"] = "aloud"
        if "message" in slots:
            channel = "message"
            self.unread.update(listeners)
        elif "call" in slots:
            channel = "call"
        elif slots.keys() & {"quiet", "aside", "only"}:
            channel = "private"
        self.last_claim = ev.Tell(speaker, listeners, thing, spot, channel, "lie" in slots, "C" in slots)
        return [self.last_claim]

    def _read_message(self, who: Who, slots: Slots) -> list[Event]:
        self.unread.difference_update(who)
        return [ev.ReadMessage(person) for person in who]

    def _believed(self, who: Who, slots: Slots, how: Literal["believed", "doubted"] = "believed") -> list[Event]:
        speaker = [self.last_claim.person] if self.last_claim else []
        if "P" in slots and list(self.people.group(slots["P"], who, speaker)) != speaker:
            raise Unclear(f"{slots['P']} was not the last to speak")
        return [ev.Aside(person, how) for person in who]

    def _doubted(self, who: Who, slots: Slots) -> list[Event]:
        return self._believed(who, slots, "doubted")

    # Attention

    def _asleep(self, who: Who, slots: Slots) -> list[Event]:
        return [ev.Attention(person, "asleep") for person in who]

    def _distracted(self, who: Who, slots: Slots) -> list[Event]:
        return [ev.Attention(person, "distracted") for person in who]

    def _wake(self, who: Who, slots: Slots) -> list[Event]:
        if not self.on_stage.issuperset(who) and self.props.spots:
            raise Unclear("it is not clear what they have missed")
        return [ev.Attention(person, "alert") for person in who]

    def _spied(self, who: Who, slots: Slots) -> list[Event]:
        return [ev.Aside(person, "watched") for person in who]

    def _watched(self, who: Who, slots: Slots) -> list[Event]:
        return self._spied(who, slots) if self.on_stage.issuperset(who) else [ev.Stay(who)]

    def _missed(self, who: Who, slots: Slots) -> list[Event]:
        return [ev.Aside(person, "missed") for person in who]

    _not_looking = _missed

    # Clauses that change nothing

    def _idle(self, who: Who, slots: Slots) -> list[Event]:
        if "animal" in slots:
            self.props.topics = []
        elif (phrase := slots.get("T") or slots.get("C", "it")).casefold() not in ("it", "them"):
            noun = split_noun_phrase(phrase)[1]
            self.props.topics = [self.props.nouns.names.get(noun.casefold(), noun)]
            self.props.note_container(self.props.topics[0])
        if "seen" in slots:
            self.admired.update((person, thing) for person in who for thing in self.props.topics)
        return []

    _refrain = _idle

    def _scenery(self, who: Who, slots: Slots) -> list[Event]:
        return []

    def _lose(self, who: Who, slots: Slots) -> list[Event]:
        """Harmless only for a thing that the story does not track, which the reader checks at the end."""
        if lexicon.head(slots["T"]) not in lexicon.THINGS:
            raise Unclear("losing that may change what is believed")
        self.lost.append(split_noun_phrase(slots["T"])[1])
        return self._idle(who, slots)
