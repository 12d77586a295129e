"""Plots with no set shape: at each turn, somebody does something that they could do."""

from collections.abc import Callable
from random import Random
from typing import Literal

from doxa.simulator.convention import Convention
from doxa.simulator.story import Spot
from doxa.simulator.synthetic.plots import Plot, PlotPoint, claiming, draw_cast, idling, locating, placing
from doxa.simulator.text.vocabulary import Bank
from doxa.simulator.world import actions as act


def improvisation(rng: Random, bank: Bank, convention: Convention) -> Plot:
    improviser = _Improviser(rng, bank, convention)
    improviser.open()
    improviser.play(rng.choice([3, 4, 5, 6, 8, 10, 12, 15, 20, 28]))
    return improviser.cast, improviser.points


class _Improviser:
    """Keeps only as much state as it takes to choose plausible actions. The simulation does the labelling."""

    def __init__(self, rng: Random, bank: Bank, convention: Convention) -> None:
        self.rng = rng
        self.convention = convention
        self.everyday = convention is Convention.EVERYDAY
        people, things = rng.choice([2, 2, 3, 3, 3, 4, 4, 5, 6]), rng.choice([1, 1, 1, 2])
        self.cast = draw_cast(rng, bank, people, things, rng.randint(2, 4), rng.randint(0, 1 + self.everyday))
        self.holders = self.cast.containers + self.cast.surfaces
        self.room, self.side_room = self.cast.rooms[:2]
        self.named = not self.everyday or rng.random() < 0.55
        self.locates = self.named and rng.random() < (0.7 if convention is Convention.TOMI else 0.1)
        self.where: dict[str, str] = {}
        self.has_left: set[str] = set()
        self.drowsy: dict[str, str] = {}
        self.unread: list[str] = []
        self.spots: dict[str, Spot] = {}
        self.points: list[PlotPoint] = []

    def open(self) -> None:
        rng, people = self.rng, self.cast.people
        group = tuple(people if rng.random() < 0.6 else people[: rng.randint(1, len(people))])
        if not self.named:
            self.where = dict.fromkeys(group, self.room)
            self.points += [self._say("away", act.Away((who,)), who) for who in people[len(group) :][:1]]
        elif rng.random() < (0.7 if self.locates else 0.2):
            for person in rng.sample(people, len(people)):
                if rng.random() < 0.15:
                    self.points.append(idling(rng, self.cast))
                if person in group or rng.random() < 0.7:
                    self._arrive((person,), self.room if person in group else self.side_room, rng.random() < 0.1)
                if rng.random() < 0.15:
                    self._leave()
        else:
            self._arrive(group, self.room, rng.random() < 0.4)
        self._place()

    def play(self, turns: int) -> None:
        moves: dict[Callable[[], None], float] = {
            self._place: 5,
            self._leave: 4.5,
            self._enter: 3,
            self._idle: 2,
            self._stay: 0.7,
        }
        if self.convention.has_talk:
            moves[self._tell] = self.rng.choice([0, 2, 4])
        if self.everyday:
            moves |= {self._drift: self.rng.choice([0, 2]), self._look: 0.8, self._plan: 0.3, self._read: 2}
            moves[self._carry] = 0.2 * self.named
        for move in self.rng.choices(list(moves), list(moves.values()), k=turns):
            move()

    def _say(self, kind: str, action: act.Action | None, person: str, **slots: str) -> PlotPoint:
        return PlotPoint(kind, action, (person,), slots)

    def _awake(self, anywhere: bool = False) -> list[str]:
        present = (who for who, room in self.where.items() if anywhere or room == self.room)
        return [who for who in present if who not in self.drowsy]

    def _absent(self) -> list[str]:
        return [who for who in self.cast.people if self.where.get(who) != self.room]

    def _arrive(self, group: tuple[str, ...], room: str, already: bool = False) -> None:
        action = act.Stay(group, room) if already else act.Enter(group, room)
        self.points.append(PlotPoint("be in" if already else "enter", action, group, {"R": room}))
        self.where.update(dict.fromkeys(group, room))

    def _enter(self) -> None:
        if not (absent := self._absent()):
            return
        person = self.rng.choice(absent)
        back = person in self.has_left and self.rng.random() < (0.7 if self.everyday else 0.2)
        if self.named and person not in self.where and self.rng.random() < 0.25:
            self._arrive((person,), self.side_room)
        elif self.named and not back:
            self._arrive((person,), self.room)
        else:
            room = self.room if self.named and self.rng.random() < 0.6 else None
            kind = "arrive" if not back else "return to" if room else "return"
            self.points.append(self._say(kind, act.Enter((person,), room, back), person, R=self.room))
            self.where[person] = self.room

    def _leave(self) -> None:
        if not (awake := self._awake(anywhere=self.named)):
            return
        person = self.rng.choice(awake)
        room, way = self.where.pop(person), self.rng.random()
        if room == self.room:
            self.has_left.add(person)
        companions = [who for who in awake if who != person and self.where[who] == room]
        if companions and way > 0.93:
            pair = person, companions[0]
            del self.where[companions[0]]
            named = room if self.named else None
            self.points.append(PlotPoint("leave room" if named else "leave", act.Leave(pair, named), pair, {"R": room}))
        elif way < 0.2 and room == self.room:
            self.points.append(self._say("go", act.Leave((person,), None, self.side_room), person, R=self.side_room))
            self.where[person] = self.side_room
        elif self.named and way < 0.85:
            self.points.append(self._say("leave room", act.Leave((person,), room), person, R=room))
        else:
            self.points.append(self._say("leave", act.Leave((person,)), person))

    def _place(self) -> None:
        rng, awake = self.rng, self._awake()
        thing = rng.choice(self.cast.things)
        before = self.spots.get(thing)
        narrated = before is None and (self.locates or rng.random() < 0.4) and (self.locates or not self.spots)
        if not awake and not narrated:
            return
        spot = self.cast.spot(rng, [holder for holder in self.holders if not before or holder != before.holder])
        person = None if narrated else rng.choice(awake)
        secret = bool(before) and self.everyday and len(awake) > 1 and rng.random() < 0.08
        source = (
            before.holder if before and not secret and spot.relation in ("in", "on") and rng.random() < 0.15 else None
        )
        absent = self._absent()
        if person and self.everyday and absent and rng.random() < 0.25:
            who = rng.choice(absent)
            self.points.append(self._say("away", act.Away((who,)), who))
        self.points.append(placing(rng, act.Place(thing, spot, person, source, secret), moved=bool(before)))
        self.spots[thing] = spot
        if self.locates:
            self.points.append(locating(rng, spot.holder, self.room))
        elif person and self.everyday and rng.random() < 0.25:
            self._aside(rng.choice([who for who in self.cast.people if who != person]), person, secret)

    def _aside(self, person: str, actor: str, secret: bool) -> None:
        if person in self._awake() and not secret:
            self.points.append(self._say("missed", act.Aside(person, "missed"), person))
        elif person not in self.drowsy:
            self.points.append(PlotPoint("watched", act.Aside(person, "watched"), (person,), others=(actor,)))
            if person in self._absent() and self.rng.random() < 0.7:
                self.points.append(self._say("arrive", act.Enter((person,)), person))
                self.where[person] = self.room

    def _tell(self) -> None:
        rng = self.rng
        if not self.spots or not (awake := self._awake(anywhere=True)):
            return
        speaker, thing = rng.choice(awake), rng.choice(list(self.spots))
        listener = rng.choice([who for who in self.cast.people if who != speaker])
        near = [who for who in awake if who != speaker and self.where[who] == self.where[speaker]]
        honest = rng.random() < 0.45
        spot = self.spots[thing] if honest else self.cast.spot(rng, self.holders)
        channel: Literal["aloud", "private", "call", "message"]
        if listener in near:
            channel = "private" if rng.random() < 0.45 else "aloud"
        elif listener in self.drowsy:
            return
        else:
            channel = "message" if self.everyday and rng.random() < 0.4 else "call"
        public = channel == "aloud" and rng.random() < 0.4
        lie = channel == "aloud" and not public and not honest and rng.random() < 0.5
        self.points.append(claiming(act.Tell(speaker, () if public else (listener,), thing, spot, channel, lie)))
        if channel == "message":
            self.unread += [listener] * (listener not in self.unread)
            if rng.random() < 0.5:
                self._read()
        elif self.everyday and rng.random() < 0.35:
            self._react(listener, speaker, [who for who in near if who != listener and channel == "private"])

    def _react(self, listener: str, speaker: str, bystanders: list[str]) -> None:
        luck = self.rng.random()
        if bystanders and luck < 0.4:
            self.points.append(self._say("overheard", act.Aside(bystanders[0], "watched"), bystanders[0]))
        elif luck > 0.9:
            self.points.append(self._say("unheard", act.Aside(listener, "missed"), listener))
        else:
            how: Literal["believed", "doubted"] = "believed" if self.rng.random() < 0.5 else "doubted"
            self.points.append(PlotPoint(how, act.Aside(listener, how), (listener,), others=(speaker,)))

    def _read(self) -> None:
        if self.unread and (person := self.unread.pop()) not in self.drowsy:
            self.points.append(self._say("read message", act.ReadMessage(person), person))

    def _drift(self) -> None:
        if self.drowsy and self.rng.random() < 0.5:
            person, state = self.drowsy.popitem()
            self.points.append(
                self._say("wake" if state == "asleep" else "attend", act.Attention(person, "alert"), person)
            )
        elif len(awake := self._awake()) > 1:
            person = self.rng.choice(awake)
            lapse: Literal["asleep", "distracted"] = "asleep" if self.rng.random() < 0.5 else "distracted"
            self.drowsy[person] = lapse
            self.points.append(self._say(lapse, act.Attention(person, lapse), person))

    def _look(self) -> None:
        if self.spots and (awake := self._awake()):
            person, box = self.rng.choice(awake), self.rng.choice(self.cast.containers)
            secret = len(awake) > 1 and self.rng.random() < 0.25
            self.points.append(
                self._say("look secretly" if secret else "look", act.Look(person, box, secret), person, C=box)
            )

    def _carry(self) -> None:
        if self.spots and (awake := self._awake()):
            person, thing = self.rng.choice(awake), self.rng.choice(list(self.spots))
            self.points.append(
                self._say("carry", act.Carry(person, thing, self.side_room), person, T=thing, R=self.side_room)
            )
            self.where[person] = self.side_room
            self.has_left.add(person)

    def _stay(self) -> None:
        if awake := self._awake():
            person, room = self.rng.choice(awake), self.room if self.named else None
            self.points.append(
                self._say("stay" if room else "stay put", act.Stay((person,), room), person, R=self.room)
            )

    def _plan(self) -> None:
        if self.spots and (awake := self._awake()):
            slots = {"T": self.rng.choice(list(self.spots)), "H": self.rng.choice(self.holders)}
            self.points.append(self._say("plan", None, self.rng.choice(awake), **slots))

    def _idle(self) -> None:
        self.points.append(idling(self.rng, self.cast))
