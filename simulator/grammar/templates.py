"""ExploreToM's fixed sentences. Their fixed words show where a name ends, so names can be long and unfamiliar."""

import re
from collections.abc import Callable
from typing import ClassVar

from doxa.simulator.grammar.clauses import Group, Interpreter, Slots
from doxa.simulator.grammar.parser import Clause, Parse
from doxa.simulator.grammar.patterns import LONGEST, are_people
from doxa.simulator.grammar.references import only
from doxa.simulator.story import Spot
from doxa.simulator.support.errors import Unclear
from doxa.simulator.text import lexicon
from doxa.simulator.text.mentions import noun_key
from doxa.simulator.world import actions as act
from doxa.simulator.world.actions import Action

_NAME = r"[^\W\d_][\w-]*"
_TOLD = rf"(?P<who>{_NAME}) told (?:privately to (?P<B>{_NAME})|out loud)"
_MOVED = rf"(?P<who>{_NAME}) moved (?P<T>the .+?) to "
_DEEDS = [
    ("enter named", rf"(?P<who>{_NAME}) entered (?P<R>the .+)"),
    ("leave named", rf"(?P<who>{_NAME}) left (?P<R>the .+)"),
    ("put within", _MOVED + r"(?P<H>the .+?), which is also located in (?P<R>the .+)"),
    ("carry out", _MOVED + r"(?P<R>the .+?), leaving (?P<S>the .+) in its original location"),
    ("move", _MOVED + r"(?P<H>the .+)"),
    ("discuss", rf"{_TOLD} about (?P<topic>.+)"),
    ("tell place", rf"{_TOLD} that (?P<T>the .+?) is in (?P<H>the .+)"),
    ("tell where", rf"{_TOLD} that (?P<P>{_NAME}) is in (?P<R>the .+)"),
]
_MEANWHILE = "While this action was happening, "
_ASIDES = [
    ("spied", rf"(?P<who>{_NAME}) witnessed this action in secret \(and only this action\)"),
    (
        "missed",
        rf"(?P<who>{_NAME}) got distracted and did not realize what happened, without anyone noticing the brief lack "
        r"of attention, and going back to paying attention immediately after the action was finished",
    ),
]
_WORDS = re.compile(r"[\w'&/-]+(?:,? [\w'&/-]+){0,15}")
_IN_A_NAME = frozenset("and back can first of second".split())
_IN_A_TOPIC = frozenset(
    """a about across after against along an and around at back before behind below between by down during first for
    from how in inside into last near next of off on onto or other out outside over the their through to under up with
    within""".split()
)
_NO_ROOMS = lexicon.NOT_MODELLED - {"corner", "front", "lot", "side", "window"}
_MOVEMENT = re.compile(r"\b(?:and|before|after) (?:leav|enter|exit|return|walk|mov|com|go)(?:e?s|ing)\b")
_PAST = frozenset(lexicon.IRREGULAR.values()) - {"set"}


def parse_template(sentence: str) -> Parse | None:
    text = sentence.removesuffix(".")
    if text.startswith(_MEANWHILE):
        clauses = [_clause(part, _ASIDES) for part in text.removeprefix(_MEANWHILE).split("; also, ")]
    else:
        clauses = [_clause(text, _DEEDS)]
    return Parse(tuple(filter(None, clauses)), None) if all(clauses) else None


def topic_key(phrase: str) -> str:
    return noun_key(phrase).removeprefix("the ")


def _clause(text: str, rules: list[tuple[str, str]]) -> Clause | None:
    if len(text) > LONGEST:
        return None
    for rule, pattern in rules:
        if match := re.fullmatch(pattern, text):
            slots = {name: value for name, value in match.groupdict().items() if value}
            if all(_fits(name, value) for name, value in slots.items()):
                subject = slots.pop("who")
                return Clause(rule, subject, text[len(subject) + 1 :], slots, "")
    return None


def _fits(slot: str, phrase: str) -> bool:
    """Whether the phrase is only a name, with no negation, condition or second clause in it."""
    if slot in ("who", "B", "P"):
        return are_people(phrase)
    if not _WORDS.fullmatch(phrase) or ("," in phrase and slot != "T"):
        return False
    words = re.sub(r"\bof the\b", "of", topic_key(phrase)).replace(",", "").split()
    allowed = _IN_A_TOPIC if slot == "topic" else _IN_A_NAME
    if not (lexicon.NEVER_IN_A_NAME - allowed).isdisjoint(words) or words[-1] in allowed - {"can"}:
        return False
    if not words[-1].strip("_") or any(map(lexicon.is_disguised, words)):
        return False
    if _MOVEMENT.search(phrase) or (slot == "T" and words[0] in lexicon.VAGUE and words[1:2] == ["of"]):
        return False
    if slot == "R" and (words[-1] in _NO_ROOMS or lexicon.is_adverb(words[-1])):
        return False
    joined = words[words.index("and") + 1 :] if "and" in words else []
    # "Research and development lab" is one name. "Key and ring" and "hall and went home" are not.
    if joined and (slot not in ("R", "topic") or (slot == "R" and len(joined) < 2)):
        return False
    return not any(word in _PAST or word.endswith(("ed", "n't")) for word in joined)


class TemplateInterpreter(Interpreter):
    """Also reads the templates' rules."""

    def __init__(self, guess: str, homonyms: frozenset[str]) -> None:
        super().__init__(guess, homonyms)
        self.spellings: dict[str, set[str]] = {}

    def actions(self, rule: str, who: Group, slots: Slots) -> list[Action]:
        if rule in dict(_DEEDS):
            for slot in slots.keys() & {"T", "H", "R", "topic"}:
                self._check_distinct(slot, topic_key(slots[slot]))
        return super().actions(rule, who, slots)

    def _check_distinct(self, slot: str, name: str) -> None:
        """With names this free, "the key unnoticed" must not pass for a second thing."""
        known = self.spellings.setdefault(slot, set())
        for other in known if slot == "topic" else known | (self.things.spots.keys() if slot == "T" else set()):
            shorter, longer = sorted((name, other), key=len)
            if longer.startswith(f"{shorter} ") or longer.endswith(f" {shorter}"):
                raise Unclear(f'it is not clear whether "{longer}" and "{shorter}" are the same')
        if slot != "topic" and name not in self.things.nouns.names and (other := self.things.nouns.known(name) or ""):
            raise Unclear(f'it is not clear whether "{other}" and "{name}" are the same')
        known.add(name)

    def _room(self, phrase: str) -> str | None:
        if " " not in topic_key(phrase):
            return self.things.room(phrase, verb_shows_it=True)
        name = self.things.nouns.resolve(phrase).name
        if name in self.things.spots or name in self.things.holders.keys() - self.things.rooms:
            raise Unclear(f"it is not clear whether the {name} is a room")
        self.things.rooms.add(name)
        return name

    def _named_room(self, phrase: str) -> str:
        return only(filter(None, [self._room(phrase)]), "which room is meant")

    def _is_room(self, phrase: str) -> bool:
        return self.things.nouns.known(topic_key(phrase)) in self.things.rooms or lexicon.is_room(phrase)

    def _enter_named(self, who: Group, slots: Slots) -> list[Action]:
        return [act.Enter(who, self._room(slots["R"]))]

    def _leave_named(self, who: Group, slots: Slots) -> list[Action]:
        return [act.Leave(who, self._room(slots["R"]))]

    def _put_within(self, who: Group, slots: Slots) -> list[Action]:
        thing, _ = self._handled(who, slots)
        room = self._named_room(slots["R"])
        return self._placed(who, act.Place(thing, self.things.spot("in", slots["H"], who[0]), who[0], room=room))

    def _carry_out(self, who: Group, slots: Slots) -> list[Action]:
        thing, placing = self._handled(who, slots)
        self._named_room(slots["R"])
        return placing + self._carry(who, {"T": f"the {thing}", "R": slots["R"]})

    def _move(self, who: Group, slots: Slots) -> list[Action]:
        if self._is_room(slots["H"]):
            return self._carry_out(who, {"T": slots["T"], "R": slots["H"]})
        if lexicon.head(slots["H"]) not in lexicon.CONTAINERS | lexicon.SURFACES:
            raise Unclear(f"it is not clear whether {slots['H']} is a room or a container")
        return self._put(who, slots)

    def _audience(self, who: Group, slots: Slots) -> tuple[str, Group]:
        listeners = self.people.group(slots["B"], besides=who) if "B" in slots else ()
        return only(who, "who speaks"), listeners

    def _discuss(self, who: Group, slots: Slots) -> list[Action]:
        self.subjects.add(topic := topic_key(slots["topic"]))
        if self.things.spots and (topic == "move" or topic.endswith(tuple(self.things.spots))):
            raise Unclear("that talk may give away where a thing is")
        return [act.Discuss(*self._audience(who, slots), topic)]

    def _tell_place(self, who: Group, slots: Slots) -> list[Action]:
        speaker, listeners = self._audience(who, slots)
        thing = self.things.thing(slots["T"], speaker).name
        in_room = self._is_room(slots["H"])
        spot = Spot("in", self._named_room(slots["H"])) if in_room else self.things.spot("in", slots["H"], speaker)
        self.last_claim = act.Tell(speaker, listeners, thing, spot, "private" if listeners else "aloud")
        return [self.last_claim]

    def _tell_where(self, who: Group, slots: Slots) -> list[Action]:
        speaker, listeners = self._audience(who, slots)
        about = only(self.people.group(slots["P"]), "who is meant")
        return [act.TellWhere(speaker, listeners, about, self._named_room(slots["R"]))]

    RULES: ClassVar[dict[str, Callable[..., list[Action]]]] = {
        **Interpreter.RULES, "enter named": _enter_named, "leave named": _leave_named, "put within": _put_within,
        "carry out": _carry_out, "move": _move, "discuss": _discuss, "tell place": _tell_place,
        "tell where": _tell_where,
    }  # fmt: skip
