"""Draws a question about a telling: one of the script's own, or one built from its matter."""

import re
from dataclasses import dataclass, replace
from random import Random

from doxa.simulator.accounts import Sort, Standing
from doxa.simulator.scripts.marks import Marked, believers, unmark
from doxa.simulator.scripts.phrasing import Phrasing
from doxa.simulator.scripts.script import Matter, Script
from doxa.simulator.scripts.telling import Telling
from doxa.simulator.text.answers import answer_key

_THINK = ["think", "think", "think", "believe", "believe", "assume", "suppose", "reckon", "imagine", "really think"]
_SEEKING = ["look for", "look for", "search for", "expect to find", "go to get", "try to find", "first look for"]
_LEADS = ["At the end of the story, ", "Now, ", "So ", "After all this, ", "Later, ", "In the end, ", "Tell me: "]
_TAILS = [" now", " right now", " at the end", " at this point", " afterwards"]
_AT_FIRST = ["at first", "at the beginning", "originally", "at the start", "to begin with", "at the start of the day"]
_UNTRACKED = [
    "Who moved {it}?",
    "Who put {it} there?",
    "Who owns {it}?",
    "How many times was {it} moved?",
    "Why did {who} want {it}?",
    "Where did {who} go?",
    "What did {who} do with {it}?",
    "What colour is {it}?",
    "When was {it} moved?",
    "Did {who} move {it}?",
    "Was {who} lying?",
    "Where should {who} keep {it} in future?",
]
_NO_BELIEF = ["unknown", "Has no idea", "There is no way to tell", "Does not know", "Nowhere in particular"]
_SPARE_PLACES = ["basket", "cupboard", "top shelf", "green bag", "garage", "fridge", "drawer", "pocket", "car"]
_SORTS = {Sort.VALUE: 38, Sort.FIRST: 2.5, Sort.KNOWS: 4, Sort.WHO_KNOWS: 1.2, Sort.WHETHER: 6, Sort.OTHER: 1.5}
_WRITTEN_SORTS = {"": Sort.VALUE, "first": Sort.FIRST, "other": Sort.OTHER}


@dataclass(frozen=True, slots=True)
class Asked:
    marked: Marked
    """Its braces are the believers."""
    chain: tuple[str, ...]
    sort: Sort
    about: str | None = None
    """The value that a question of whether gives."""
    options: tuple[tuple[str, str | None], ...] = ()
    """Each with the value that it stands for. None is for having no belief."""


def draw_question(rng: Random, script: Script, matter: Matter, telling: Telling) -> Asked:
    asker = _Asker(rng, script, matter, telling)
    asked = (rng.random() < 0.52 and asker.written()) or asker.built()
    if asked.sort in (Sort.VALUE, Sort.FIRST) and rng.random() < (0.7 if matter.clauses else 0.22):
        return asker.with_options(asked)
    return asked


class _Asker:
    def __init__(self, rng: Random, script: Script, matter: Matter, telling: Telling) -> None:
        self.rng, self.script, self.matter, self.telling = rng, script, matter, telling
        self.phrasing = Phrasing(rng, script, matter, telling)
        self.topic = f"{matter.asks.lower()} {matter.clause}"
        self.names: dict[str, list[str]] = {}
        for start, end, who in telling.people:
            known = script.cast[who].names if who in script.cast else ()
            spelt = self.phrasing.text[start:end].casefold()
            for name in known:
                if name.casefold() == spelt and spelt not in ("me", "my", "mine", "myself", "our", "us", "their"):
                    self.names.setdefault(who, []).append(name)

    def written(self) -> Asked | None:
        if not self.matter.questions:
            return None
        weights = [{"": 1 if "{" in text else 0.4}.get(sort, 0.5) for sort, text in self.matter.questions]
        sort, text = self.rng.choices(self.matter.questions, weights)[0]
        asked = self._asked(re.sub(r"[{}]", "", text) if sort == "other" else text, _WRITTEN_SORTS[sort])
        return asked if self.names.keys() >= set(asked.chain) else None

    def built(self) -> Asked:
        """A sort that does not suit the matter gives way to a question of value."""
        builders = {
            Sort.WHO_KNOWS: self._who_knows,
            Sort.FIRST: self._first,
            Sort.OTHER: self._untracked,
            Sort.KNOWS: self._knows,
            Sort.WHETHER: self._whether,
        }
        sort = self.rng.choices(list(_SORTS), list(_SORTS.values()))[0]
        chain = self._chain()
        asked = builders[sort](chain) if sort in builders else None
        return asked or self._asked(self._decorated(self._value_question(chain)), Sort.VALUE)

    def with_options(self, asked: Asked) -> Asked:
        rng = self.rng
        asked, options = self._options(asked)
        listed: list[tuple[str, str | None]] = [(text, value) for value, text in options.items()]
        belief = self.telling.account.beliefs(asked.chain, asked.sort is Sort.FIRST)[-1]
        if rng.random() < (0.7 if belief is None else 0.06):
            listed.append((rng.choice(_NO_BELIEF), None))
        rng.shuffle(listed)
        if len(listed) > 2 and rng.random() < 0.4:
            listed.pop()
        distinct = len({answer_key(text) for text, _ in listed}) == len(listed) > 1
        return replace(asked, options=tuple(listed)) if distinct else asked

    def _options(self, asked: Asked) -> tuple[Asked, dict[str, str]]:
        """An option for each value. Options that are actions bring their own question."""
        rng, matter, phrasing = self.rng, self.matter, self.phrasing
        actions = [(phrasing.name(number), rng.choice(each)) for number, each in matter.actions.items()]
        clauses = phrasing.clauses()
        if len(actions) > 1 and "A" in self.names and rng.random() < 0.2:
            form = rng.choice(["What will {} do?", "What will {} do next?", "What is {} likely to do?"])
            return self._asked(form.format(self._believer("A")), Sort.VALUE), dict(actions)
        if len(clauses) > 1 and rng.random() < (0.9 if matter.clauses else 0.3):
            verb = rng.choice(["believes", "believes", "thinks", "believes that"])
            lead = "".join(f"{self.names[who][0]} {verb} " for who in asked.chain)
            return asked, {value: f"{(lead + clause)[0].upper()}{(lead + clause)[1:]}." for value, clause in clauses}
        form = rng.choice(["{}", "{}", "the {}", "in the {}"] if matter.thing else ["{}"])
        spare = rng.sample(_SPARE_PLACES, rng.choice([0, 0, 1, 2])) if matter.thing else []
        words = phrasing.words | {place: place for place in spare if place.split()[-1] not in phrasing.text}
        return asked, {value: form.format(phrasing.shortened(text)) for value, text in words.items()}

    def _who_knows(self, chain: list[str]) -> Asked | None:
        forms = ["Who knows {}?", "Who knows {}?", "Which of them know {}?", "Who is aware of {}?"]
        return self._asked(self.rng.choice(forms).format(self.topic), Sort.WHO_KNOWS)

    def _first(self, chain: list[str]) -> Asked | None:
        if not self.matter.thing:
            return None
        verb = "were" if self.matter.clause.endswith("are") else "was"
        return self._asked(f"Where {verb} {self.matter.thing} {self.rng.choice(_AT_FIRST)}?", Sort.FIRST)

    def _untracked(self, chain: list[str]) -> Asked | None:
        if not (self.matter.thing and chain):
            return None
        return self._asked(
            self.rng.choice(_UNTRACKED).format(it=self.matter.thing, who=self.names[chain[0]][0]), Sort.OTHER
        )

    def _knows(self, chain: list[str]) -> Asked | None:
        rng, topic = self.rng, self.topic
        if not chain:
            return None
        if len(chain) == 1 and rng.random() < 0.25:
            forms = ["Is {} right about {}?", "Is {} aware of {}?", "Would {} know {}?", "Can {} say {}?"]
            return self._asked(rng.choice(forms).format(self._believer(chain[0]), topic), Sort.KNOWS)
        ending = rng.choice([topic, topic, f"{topic} now", *self._that_it_changed()])
        verb = "know" if not ending.startswith("that") else rng.choice(["know", "realise"])
        return self._asked(f"D{self._thinking(chain, verb)[1:]} {ending}?", Sort.KNOWS)

    def _whether(self, chain: list[str]) -> Asked | None:
        rng, matter, phrasing = self.rng, self.matter, self.phrasing
        if matter.thing and matter.asks == "Where" and chain and phrasing.words and rng.random() < 0.4:
            about, words = rng.choice(list(phrasing.words.items()))
            seeking = rng.choice(["look", "search", "look first", f"look for {matter.thing}", "expect it to be"])
            text = f"{rng.choice(['Will', 'Would'])} {self._believer(chain[0])} {seeking} {phrasing.located(words)}?"
        elif clauses := phrasing.clauses():
            about, clause = rng.choice(clauses)
            text = self._whether_clause(chain, clause)
        else:
            return None
        return replace(self._asked(text, Sort.WHETHER), about=about)

    def _whether_clause(self, chain: list[str], clause: str) -> str:
        rng = self.rng
        if rng.random() < 0.25 or not chain:
            lead = rng.choice(["Is it true that", "Is it the case that", "Is it right to say that"])
            plain = re.fullmatch(r"(the \w+(?: \w+)??|it) (is|are) (.+)", clause)
            return f"{plain[2].title()} {plain[1]} {plain[3]}?" if plain else f"{lead} {clause}?"
        thinking = self._thinking(chain, rng.choice(["think", "believe", "believe that", "know that"]))
        return f"D{thinking[1:]} {clause}?"

    def _asked(self, text: str, sort: Sort) -> Asked:
        marked = unmark(text, self.script.cast, question=True)
        return Asked(marked, believers(marked), sort)

    def _chain(self) -> list[str]:
        chain: list[str] = []
        for _ in range(self.rng.choices([1, 2, 3], [62, 34, 4])[0]):
            if others := [who for who in self.names if [who] != chain[-1:]]:
                chain.append(self.rng.choices(others, [2 if who == "A" else 1 for who in others])[0])
        return chain

    def _believer(self, who: str) -> str:
        genders = [person.gender for person in self.script.cast.values()]
        gender = self.script.cast[who].gender
        if gender != "n" and genders.count(gender) == 1 and self.rng.random() < 0.18:
            return "{she}" if gender == "f" else "{he}"
        return "{" + self.rng.choice(self.names[who]) + "}"

    def _thinking(self, chain: list[str], last_verb: str) -> str:
        """Such as "does Ida think Ulf knows"."""
        verbs = [*(self.rng.choice(_THINK) for _ in chain[1:]), last_verb]
        text = "do" if self.names[chain[0]][0] == "I" else "does"
        for at, (who, verb) in enumerate(zip(chain, verbs, strict=True)):
            joint = " that" if at and self.rng.random() < 0.25 else ""
            inflected = re.sub(r"^((?:really )?\w+)", r"\1s", verb) if at else verb
            text += f"{joint} {self._believer(who)} {inflected}"
        return text

    def _value_question(self, chain: list[str]) -> str:
        rng, matter = self.rng, self.matter
        if not chain or rng.random() < 0.1:
            if matter.thing and matter.asks == "Where":
                verb = "are" if matter.clause.endswith("are") else "is"
                return f"Where {verb} {matter.thing}{rng.choice(['', '', ' really', ' actually', ' in fact'])}?"
            return f"{matter.asks} would you say {matter.clause}, in reality?"
        if matter.clauses and len(self.phrasing.clauses()) > 1 and rng.random() < 0.6:
            (_, first), (_, second) = rng.sample(self.phrasing.clauses(), 2)
            return f"D{self._thinking(chain, 'believe')[1:]} {first} or {rng.choice(['', 'that '])}{second}?"
        if matter.thing and matter.asks == "Where" and rng.random() < 0.5:
            *outer, seeker = chain
            seeking = f"{rng.choice(_SEEKING)} {matter.thing}"
            if len(self.script.matters) == 1 and rng.random() < 0.15:
                seeking = rng.choice(["look", "look first", "search", "look for it"])
            if outer:
                return f"Where {self._thinking(outer, rng.choice(_THINK))} {self._believer(seeker)} will {seeking}?"
            if rng.random() < 0.2:
                opening = re.sub(r"^\{\w", lambda start: start[0].upper(), self._believer(seeker))
                return f"{opening} will {seeking} in the"
            return f"Where {rng.choice(['will', 'will', 'would', 'does'])} {self._believer(seeker)} {seeking}?"
        return f"{matter.asks} {self._thinking(chain, rng.choice(_THINK))} {matter.clause}?"

    def _decorated(self, question: str) -> str:
        luck = self.rng.random()
        if luck < 0.06 and question[0] != "{":
            return self.rng.choice(_LEADS) + question[0].lower() + question[1:]
        return question.replace("?", self.rng.choice(_TAILS) + "?") if luck < 0.14 else question

    def _that_it_changed(self) -> list[str]:
        real = {news.value for news in self.telling.account.news if news.standing is not Standing.CLAIM}
        if self.matter.thing and len(real) == 2 and self.matter.asks == "Where":
            return [f"that {self.matter.thing} {self.rng.choice(['has been', 'was', 'got'])} moved"]
        return []
