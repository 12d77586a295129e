"""The actions that each kind of clause stands for."""

from collections.abc import Callable
from typing import ClassVar, Literal

from doxa.simulator.grammar.references import People, Things, only, split_noun_phrase
from doxa.simulator.story import Spot
from doxa.simulator.support.errors import Unclear
from doxa.simulator.text import lexicon
from doxa.simulator.world import actions as act
from doxa.simulator.world.actions import Action

Group = tuple[str, ...]
Slots = dict[str, str]


class Interpreter:
    """Reads clauses in story order. `RULES` gives the method for each rule of the grammar."""

    def __init__(self, guess: str, homonyms: frozenset[str]) -> None:
        self.people = People()
        self.things = Things(self.people, guess, homonyms)
        self.met: set[str] = set()
        self.unread: set[str] = set()
        self.labelled: list[str] = []
        self.in_hand: set[str] = set()
        self.filled: set[str] = set()
        self.last_placing: act.Place | None = None
        self.last_claim: act.Tell | None = None
        self.lost: list[str] = []
        self.origin_untold: set[str] = set()
        self.admired: set[tuple[str, str]] = set()
        self.undated: list[Action] = []
        self.subjects: set[str] = set()
        """The topics of conversation."""

    def actions(self, rule: str, who: Group, slots: Slots) -> list[Action]:
        actions = self.RULES[rule](self, who, slots)
        self.met.update(person for action in actions for person in act.people_in(action))
        return actions

    # Coming and going

    def _return(self, who: Group, slots: Slots) -> list[Action]:
        return [act.Enter(who, self.things.room(slots.get("R")), returning=True)]

    def _enter(self, who: Group, slots: Slots) -> list[Action]:
        return [act.Enter(who, self.things.room(slots.get("R"), verb_shows_it=True))]

    def _enter_known(self, who: Group, slots: Slots) -> list[Action]:
        return [act.Enter(who, self.things.room(slots["R"], verb_shows_it=self.met.isdisjoint(who)))]

    def _go(self, who: Group, slots: Slots) -> list[Action]:
        room = self.things.room(slots["R"])
        if room is None:
            raise Unclear("it is not clear which room is meant")
        # With no scene yet, there is nowhere to leave.
        return [act.Leave(who, None, room) if self.met or self.things.spots else act.Enter(who, room)]

    def _errand(self, who: Group, slots: Slots) -> list[Action]:
        if not self.met and not self.things.spots:
            raise Unclear("it is not clear where the story takes place")
        return [act.Leave(who)]

    def _leave(self, who: Group, slots: Slots) -> list[Action]:
        return [act.Leave(who, self.things.room(slots.get("R"), verb_shows_it=True))]

    def _stay(self, who: Group, slots: Slots) -> list[Action]:
        return [act.Stay(who, self.things.room(slots.get("R")))]

    def _be_in(self, who: Group, slots: Slots) -> list[Action]:
        room = self.things.room(slots["R"], verb_shows_it=not self.met)
        stay = act.Stay(who, room, "alone" in slots)
        if room is None and not self.met.isdisjoint(who):
            return [act.Enter(who), stay] if stay.alone else [act.Enter(who)]
        return [stay]

    def _away(self, who: Group, slots: Slots) -> list[Action]:
        return [act.Away(who)]

    def _find(self, who: Group, slots: Slots) -> list[Action]:
        container = self.things.holder(slots["C"], who[0])
        if container in self.things.spots or container not in self.things.holders:
            raise Unclear(f"the story does not say where the {container} is found")
        return [act.Enter(who)]

    # Things

    def _put(self, who: Group, slots: Slots) -> list[Action]:
        thing, actions = self._handled(who, slots)
        spot = self.things.spot(slots.get("rel"), slots["H"], who[0])
        if (
            split_noun_phrase(slots["H"])[0].casefold() in ("his", "her")
            and lexicon.head(spot.holder) not in lexicon.NOUNS
        ):
            raise Unclear(f"{slots['H']} may go where its owner goes")
        if not actions and thing not in self.things.spots and ("rel" not in slots or thing in self.filled):
            self.origin_untold.add(thing)
        return actions + self._placed(who, act.Place(thing, spot, who[0], secret="quiet" in slots))

    def _take(self, who: Group, slots: Slots) -> list[Action]:
        thing, actions = self._handled(who, slots)
        self.things.topics = [thing]
        if thing not in self.things.spots and thing not in self.things.holders:
            if "out" in slots and lexicon.head(thing) in lexicon.CONTAINERS:
                raise Unclear(f"it is not clear whether {who[0]} goes out with the {thing}")
            return self._holding(who, thing)
        if not actions and thing not in self.things.spots:
            self.origin_untold.add(thing)
        return actions + self._placed(who, act.Place(thing, Spot("with", who[0]), who[0], secret="quiet" in slots))

    def _give(self, who: Group, slots: Slots) -> list[Action]:
        thing, _ = self._handled(who, slots)
        taker = only(self.people.group(slots["P"], besides=who), "who gets it")
        if thing in self.in_hand and thing not in self.things.spots:
            raise Unclear(f"it follows the {thing} only once it has been put somewhere")
        if self.things.spots.get(thing) != Spot("with", who[0]):
            raise Unclear(f"{who[0]} was not holding the {thing}")
        return self._placed((taker,), act.Place(thing, Spot("with", taker), taker))

    def _own(self, who: Group, slots: Slots) -> list[Action]:
        thing = self.things.thing(slots["T"], who[0]).name
        if thing in self.things.spots or thing in self.in_hand:
            raise Unclear(f"the story does not say how {who[0]} came by the {thing}")
        return self._holding(who, thing)

    def _holding(self, who: Group, thing: str) -> list[Action]:
        """A thing that has not been put anywhere yet has no place to believe in."""
        if lexicon.head(thing) not in lexicon.OBJECTS or thing == "car":
            raise Unclear(f'"{thing}" may not be a thing that one holds')
        self.in_hand.add(thing)
        return [act.Stay(who)]

    def _carry(self, who: Group, slots: Slots) -> list[Action]:
        thing, _ = self._handled(who, slots)
        room = self.things.room(slots["R"])
        if room is None or len(who) > 1:
            raise Unclear("it is not clear who goes where")
        if thing not in self.things.spots:
            self.origin_untold.add(thing)
        self.things.spots[thing] = Spot("in", room)
        return [act.Carry(who[0], thing, room)]

    def _handled(self, who: Group, slots: Slots) -> tuple[str, list[Action]]:
        """The thing, and the action that puts it at its source if that is news."""
        noun = self.things.thing(slots["T"], who[0])
        is_bare = not split_noun_phrase(slots["T"])[0] and slots["T"].casefold() not in ("it", "them")
        if noun.reintroduced or (is_bare and noun.name in self.things.spots):
            raise Unclear(f"there may be more than one {noun.name}")
        if "S" not in slots:
            return noun.name, []
        if before := self.things.spots.get(noun.name):
            if self.things.holder(slots["S"], who[0]) != before.holder:
                raise Unclear(f"the {noun.name} was not there")
            return noun.name, []
        source = self.things.spot(None, slots["S"], who[0])
        return noun.name, self._placed(who, act.Place(noun.name, source, who[0], secret="quiet" in slots))

    def _placed(self, who: Group, action: act.Place) -> list[Action]:
        self.things.spots[action.thing] = action.spot
        self.last_placing = action
        if action.spot.relation == "in":
            self.filled.add(action.spot.holder)
        if len(who) < 2:
            return [action]
        if action.secret:
            raise Unclear("it is not clear who sees this")
        return [act.Enter(who) if self.met else act.Stay(who), action]

    def _narrate(self, who: Group, slots: Slots) -> list[Action]:
        noun = self.things.thing(slots["T"], None)
        if noun.name in self.things.holders and split_noun_phrase(slots["H"])[1].casefold() in self.things.homonyms:
            spot = Spot("in", self.things.room(slots["H"]) or "")
        else:
            spot = self.things.spot(slots["rel"], slots["H"], None)
        return self._placed(who, act.Place(noun.name, spot))

    def _fill(self, who: Group, slots: Slots) -> list[Action]:
        spot = self._inside(slots["C"], None)
        return self._placed(who, act.Place(self.things.thing(slots["T"], None).name, spot))

    def _inside(self, phrase: str, subject: str | None) -> Spot:
        container = self.things.holder(phrase, subject)
        self.things.holders[container] = "in"
        return Spot("in", container)

    def _see(self, who: Group, slots: Slots) -> list[Action]:
        thing = self.things.thing(slots["T"], who[0]).name
        spot = self.things.spot(slots["rel"], slots["H"], who[0])
        if thing not in self.things.spots:
            return self._placed(who, act.Place(thing, spot, who[0]))
        if self.things.spots[thing] != spot or spot.relation != "in" or spot.holder in self.things.rooms:
            raise Unclear(f"it is not clear how the {thing} is seen there")
        return [act.Look(person, spot.holder) for person in who]

    def _look(self, who: Group, slots: Slots) -> list[Action]:
        container = self._opened(who, slots)
        return [act.Look(person, container, "quiet" in slots) for person in who]

    def _close(self, who: Group, slots: Slots) -> list[Action]:
        """It shows nothing, but whoever does it is there and awake."""
        self._opened(who, slots)
        return [act.Stay(who), *(act.Attention(person, "alert") for person in who)]

    def _opened(self, who: Group, slots: Slots) -> str:
        container = self.things.holder(slots.get("C"), who[0])
        if container in lexicon.VAGUE and container not in self.things.holders and self.filled:
            raise Unclear("it is not clear which container is meant")
        if container in self.things.rooms or not (
            self.things.holders.get(container) == "in" or lexicon.head(container) in lexicon.CONTAINERS
        ):
            raise Unclear(f"the {container} is not known to be a container")
        self.things.holders[container] = "in"
        self.things.topics = [*self.things.topics, container]
        return container

    def _label(self, who: Group, slots: Slots) -> list[Action]:
        container = self.things.holder(slots.get("C"), None)
        if container in self.labelled:
            raise Unclear(f"the {container} already has a label")
        self.labelled.append(container)
        return [act.Label(container, self.things.nouns.resolve(slots["T"]).name)]

    def _read_label(self, who: Group, slots: Slots) -> list[Action]:
        container = (
            self.things.holder(slots["C"], who[0]) if "C" in slots else only(self.labelled, "which label is meant")
        )
        return [act.ReadLabel(person, container) for person in who]

    # Talk

    def _tell(self, who: Group, slots: Slots) -> list[Action]:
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
            owned = slots["T"].casefold().startswith(("his ", "her ")) and self.things.nouns.known(slots["T"][4:])
            thing = self.things.thing(f"the {slots['T'][4:]}" if owned else slots["T"], speaker).name
            spot = (
                self._inside(slots["C"], speaker)
                if "C" in slots
                else self.things.spot(slots["rel"], slots["H"], speaker)
            )
        channel: Literal["aloud", "private", "call", "message"] = "aloud"
        if "message" in slots:
            channel = "message"
            self.unread.update(listeners)
        elif "call" in slots:
            channel = "call"
        elif slots.keys() & {"quiet", "aside", "only"}:
            channel = "private"
        self.last_claim = act.Tell(speaker, listeners, thing, spot, channel, "lie" in slots, "C" in slots)
        return [self.last_claim]

    def _read_message(self, who: Group, slots: Slots) -> list[Action]:
        self.unread.difference_update(who)
        return [act.ReadMessage(person) for person in who]

    def _believed(self, who: Group, slots: Slots, how: Literal["believed", "doubted"] = "believed") -> list[Action]:
        speaker = [self.last_claim.person] if self.last_claim else []
        if "P" in slots and list(self.people.group(slots["P"], who, speaker)) != speaker:
            raise Unclear(f"{slots['P']} was not the last to speak")
        return [act.Aside(person, how) for person in who]

    def _doubted(self, who: Group, slots: Slots) -> list[Action]:
        return self._believed(who, slots, "doubted")

    # Attention

    def _asleep(self, who: Group, slots: Slots) -> list[Action]:
        return [act.Attention(person, "asleep") for person in who]

    def _distracted(self, who: Group, slots: Slots) -> list[Action]:
        return [act.Attention(person, "distracted") for person in who]

    def _wake(self, who: Group, slots: Slots) -> list[Action]:
        if not self.met.issuperset(who) and self.things.spots:
            raise Unclear("it is not clear what they have missed")
        return [act.Attention(person, "alert") for person in who]

    def _spied(self, who: Group, slots: Slots) -> list[Action]:
        return [act.Aside(person, "watched") for person in who]

    def _watched(self, who: Group, slots: Slots) -> list[Action]:
        return self._spied(who, slots) if self.met.issuperset(who) else [act.Stay(who)]

    def _missed(self, who: Group, slots: Slots) -> list[Action]:
        return [act.Aside(person, "missed") for person in who]

    # Clauses that change nothing

    def _idle(self, who: Group, slots: Slots) -> list[Action]:
        if "animal" in slots:
            self.things.topics = []
        elif (phrase := slots.get("T") or slots.get("C", "it")).casefold() not in ("it", "them"):
            noun = split_noun_phrase(phrase)[1]
            self.things.topics = [self.things.nouns.names.get(noun.casefold(), noun)]
            self.things.note_container(self.things.topics[0])
        if "seen" in slots:
            self.admired.update((person, thing) for person in who for thing in self.things.topics)
        return []

    def _scenery(self, who: Group, slots: Slots) -> list[Action]:
        return []

    def _lose(self, who: Group, slots: Slots) -> list[Action]:
        """Harmless only for a thing that the story does not track, which the reader checks at the end."""
        if lexicon.head(slots["T"]) not in lexicon.THINGS:
            raise Unclear("losing that may change what is believed")
        self.lost.append(split_noun_phrase(slots["T"])[1])
        return self._idle(who, slots)

    RULES: ClassVar[dict[str, Callable[..., list[Action]]]] = {
        "return": _return, "enter": _enter, "enter known": _enter_known, "go": _go, "errand": _errand, "leave": _leave,
        "stay": _stay, "be in": _be_in, "away": _away, "find": _find, "put": _put, "take": _take, "give": _give,
        "own": _own, "carry": _carry, "narrate": _narrate, "fill": _fill, "see": _see, "look": _look, "close": _close,
        "label": _label, "read label": _read_label, "tell": _tell, "read message": _read_message,
        "believed": _believed, "doubted": _doubted, "asleep": _asleep, "distracted": _distracted, "wake": _wake,
        "spied": _spied, "watched": _watched, "missed": _missed, "idle": _idle, "scenery": _scenery, "lose": _lose,
        "not looking": _missed, "refrain": _idle,
    }  # fmt: skip
