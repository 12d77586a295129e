"""Turns a plot into sentences, and records where each person and noun stands in them."""

import re
from dataclasses import dataclass, field
from random import Random

from doxa.simulator.query import ValueOf
from doxa.simulator.synthetic.plots import Cast, PlotPoint
from doxa.simulator.synthetic.wordings import AT_START, IN_BELIEF, IN_REALITY, JOINS, OPENERS, Wording, wordings
from doxa.simulator.text.mentions import Kind, Mention, Sentence
from doxa.simulator.world.actions import Action, Aside

_JOINABLE = frozenset("enter arrive return leave go put move look find asleep wake carry".split()).union(
    ["return to", "leave room", "move to", "move from", "read label", "tell private", "tell aloud"]
)
_HANDLING = frozenset(["put", "move", "move to", "move from", "move secretly"])
_PLURAL_VERBS = {"goes": "go", "hurries": "hurry"}


@dataclass(slots=True)
class Draft:
    text: str = ""
    mentions: list[Mention] = field(default_factory=list)
    actions: list[Action] = field(default_factory=list)
    people: set[str] = field(default_factory=set)
    things: set[str] = field(default_factory=set)

    def mention(self, words: str, kind: Kind) -> None:
        self.mentions.append(Mention(len(self.text), len(self.text) + len(words), kind))
        self.text += words

    def finished(self, mark: str) -> Sentence:
        return Sentence(self.text[0].upper() + self.text[1:] + mark, tuple(self.mentions))


class Narrator:
    """Tells one story in one voice: a tense, and more or less liking for joins and pronouns."""

    def __init__(self, rng: Random, cast: Cast) -> None:
        self.rng = rng
        self.cast = cast
        self.past = rng.random() < 0.6
        self.fluency = rng.choice([0, 0, 0.3, 0.6])
        self.serial_comma = rng.random() < 0.25
        self.previous = Draft()

    def tell(self, points: list[PlotPoint]) -> list[Draft]:
        drafts: list[Draft] = []
        waiting = points[::-1]
        while waiting:
            draft, point = Draft(), waiting.pop()
            following = waiting[-1] if waiting else None
            if following and point.kind == "away" and following.kind in _HANDLING:
                self._meanwhile(draft, point, waiting.pop())
            else:
                if drafts and point.kind in _JOINABLE and self._chance(0.3):
                    draft.text = self.rng.choice(OPENERS) + " "
                self._clause(draft, point)
                commented_on = len(waiting) > 1 and isinstance(waiting[-2].action, Aside)
                if following and following.kind == "label" and self._chance(1.2):
                    draft.text += ", but "
                    self._clause(draft, waiting.pop())
                elif following and not commented_on and self._joinable(point, following) and self._chance(1.2):
                    draft.text += self.rng.choice(JOINS)
                    self._clause(draft, waiting.pop(), elided=True)
            drafts.append(draft)
            self.previous = draft
        return drafts

    def ask(self, question: ValueOf) -> Sentence:
        draft = Draft("What " if question.fact.attribute == "contents" else "Where ")
        for index, piece in enumerate(re.split("[{}]", self._question_wording(question))):
            if index % 2 == 0:
                draft.text += piece
            elif piece.isdigit():
                draft.mention(question.chain[int(piece)], Kind.PERSON)
            else:
                draft.mention(question.fact.subject, {"P": Kind.PERSON, "T": Kind.THING, "C": Kind.PLACE}[piece])
        return draft.finished("?")

    def _question_wording(self, question: ValueOf) -> str:
        """All but its first word. A number in braces is that person of the chain."""
        rng, chain = self.rng, question.chain
        think = "think" if rng.random() < 0.8 else "believe"
        that = " that" if rng.random() < 0.25 else ""
        clauses = [f"{{{index}}} {think}s{that}" for index in range(1, len(chain))]
        if not chain:
            return rng.choice((AT_START if question.at == "start" else IN_REALITY)[question.fact.attribute])
        if question.fact.attribute == "place" and rng.random() < 0.3:
            if len(chain) == 1:
                owner = "her" if chain[0] in self.cast.women else "his"
                return f"will {{0}} {rng.choice(['look', 'search'])} for {rng.choice(['the', 'the', owner])} {{T}}"
            seeks = rng.choice(["will look", "will search", "searches", "looks"])
            return " ".join([f"does {{0}} {think}{that}", *clauses[:-1], f"{{{len(chain) - 1}}} {seeks} for the {{T}}"])
        really = " really" if rng.random() < 0.2 else ""
        believed = rng.choice(IN_BELIEF[question.fact.attribute])
        that = that if clauses or question.fact.attribute != "contents" else ""
        return " ".join([f"does {{0}}{really} {think}{that}", *clauses, believed]).replace("that is", "is")

    def _chance(self, weight: float) -> bool:
        return self.rng.random() < weight * self.fluency

    def _joinable(self, first: PlotPoint, second: PlotPoint) -> bool:
        same_subject = first.subject == second.subject and len(first.subject) == 1
        return (
            same_subject and first.kind in _JOINABLE and second.kind in _JOINABLE and not first.kind.startswith("tell")
        )

    def _meanwhile(self, draft: Draft, absence: PlotPoint, handling: PlotPoint) -> None:
        if self.rng.random() < 0.6:
            draft.text = "while "
            self._clause(draft, absence)
            draft.text += ", "
            self._clause(draft, handling)
        else:
            self._clause(draft, handling)
            draft.text += " while "
            self._clause(draft, absence)
            draft.actions.reverse()

    def _clause(self, draft: Draft, point: PlotPoint, elided: bool = False) -> None:
        wording: Wording = self.rng.choice(self.rng.choice(wordings(point.kind, self.past)))
        for index, piece in enumerate(wording):
            if index % 2:
                if not (elided and piece == "A"):
                    self._fill(draft, point, piece)
            elif len(point.subject) > 1 and index == 2 and piece.strip() and not self.past:
                verb = piece.split()[0]
                draft.text += piece.replace(verb, _PLURAL_VERBS.get(verb, verb.removesuffix("s")), 1)
            else:
                draft.text += piece
        if point.action:
            draft.actions.append(point.action)

    def _fill(self, draft: Draft, point: PlotPoint, slot: str) -> None:
        woman = bool(point.subject) and point.subject[0] in self.cast.women
        if slot == "A":
            familiar = not draft.people and self.previous.people == set(point.subject) and len(point.subject) == 1
            familiar = familiar and not point.subject[0].startswith(("Dr.", "Prof."))
            self._names(draft, (("she" if woman else "he"),) if familiar and self._chance(1) else point.subject)
            draft.people.update(point.subject)
        elif slot == "B":
            self._names(draft, point.others)
            draft.people.update(point.others)
        elif slot == "his":
            draft.text += "her" if woman else "his"
        elif slot == "is":
            draft.text += [["is", "are"], ["was", "were"]][self.past][len(point.subject) > 1]
        elif slot == "'s":
            draft.text += " was" if self.past else "'s"
        elif slot == "it":
            draft.mention("it", Kind.THING)
        elif slot == "in":
            draft.text += point.slots[slot]
        else:
            self._noun(draft, point, slot)

    def _noun(self, draft: Draft, point: PlotPoint, slot: str) -> None:
        noun = point.slots[slot]
        if slot not in "TX":
            draft.mention(noun, Kind.SURFACE if noun in self.cast.surfaces else Kind.PLACE)
            return
        familiar = (draft.things or self.previous.things) == {noun} and point.kind in ("move to", "move from", "move")
        if familiar and draft.text.endswith(" the ") and " up the " not in draft.text and self._chance(1):
            draft.text = draft.text.removesuffix("the ")
            draft.mention("it", Kind.THING)
        else:
            if draft.text.split()[-1:] == ["a"] and draft.text.endswith(" "):
                article = "some " if noun.endswith("s") else "an " if noun[0] in "aeiou" else "a "
                draft.text = draft.text.removesuffix("a ") + article
            draft.mention(noun, Kind.THING)
        draft.things.add(noun)

    def _names(self, draft: Draft, names: tuple[str, ...]) -> None:
        for index, name in enumerate(names):
            if index:
                last = index == len(names) - 1
                draft.text += ", " if not last else ", and " if self.serial_comma and index > 1 else " and "
            draft.mention(name, Kind.PERSON)
