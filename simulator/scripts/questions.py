"""Draws a question about a variant: one of the script's own, or one built from its fact."""

import re
from dataclasses import dataclass, replace
from random import Random

from doxa.simulator.annotation import QuestionType, ValueKind
from doxa.simulator.scripts.marks import Marked, believers, unmark
from doxa.simulator.scripts.script import Script, ScriptFact
from doxa.simulator.scripts.variant import Variant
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
_SORTS = {
    QuestionType.VALUE: 38,
    QuestionType.FIRST: 2.5,
    QuestionType.KNOWS: 4,
    QuestionType.WHO_KNOWS: 1.2,
    QuestionType.WHETHER: 6,
    QuestionType.OTHER: 1.5,
}
_WRITTEN_SORTS = {"": QuestionType.VALUE, "first": QuestionType.FIRST, "other": QuestionType.OTHER}


@dataclass(frozen=True, slots=True)
class Question:
    marked: Marked
    """Its braces are the believers."""
    chain: tuple[str, ...]
    type: QuestionType
    about: str | None = None
    """The value that a question of whether gives."""
    options: tuple[tuple[str, str | None], ...] = ()
    """Each with the value that it stands for. None is for having no belief."""


def draw_question(rng: Random, script: Script, fact: ScriptFact, variant: Variant) -> Question:
    asker = _Asker(rng, script, fact, variant)
    asked = (rng.random() < 0.52 and asker.written()) or asker.built()
    if asked.type in (QuestionType.VALUE, QuestionType.FIRST) and rng.random() < (0.7 if fact.clauses else 0.22):
        return asker.with_options(asked)
    return asked


class _Asker:
    def __init__(self, rng: Random, script: Script, fact: ScriptFact, variant: Variant) -> None:
        self.rng, self.script, self.fact, self.variant = rng, script, fact, variant
        self.phrasing = Phrasing(rng, script, fact, variant)
        self.topic = f"{fact.asks.lower()} {fact.clause}"
        self.names: dict[str, list[str]] = {}
        for start, end, who in variant.people:
            known = script.cast[who].names if who in script.cast else ()
            spelt = self.phrasing.text[start:end].casefold()
            for name in known:
                if name.casefold() == spelt and spelt not in ("me", "my", "mine", "myself", "our", "us", "their"):
                    self.names.setdefault(who, []).append(name)

    def written(self) -> Question | None:
        if not self.fact.questions:
            return None
        weights = [{"": 1 if "{" in text else 0.4}.get(sort, 0.5) for sort, text in self.fact.questions]
        sort, text = self.rng.choices(self.fact.questions, weights)[0]
        asked = self._asked(re.sub(r"[{}]", "", text) if sort == "other" else text, _WRITTEN_SORTS[sort])
        return asked if self.names.keys() >= set(asked.chain) else None

    def built(self) -> Question:
        """A sort that does not suit the fact gives way to a question of value."""
        builders = {
            QuestionType.WHO_KNOWS: self._who_knows,
            QuestionType.FIRST: self._first,
            QuestionType.OTHER: self._untracked,
            QuestionType.KNOWS: self._knows,
            QuestionType.WHETHER: self._whether,
        }
        sort = self.rng.choices(list(_SORTS), list(_SORTS.values()))[0]
        chain = self._chain()
        asked = builders[sort](chain) if sort in builders else None
        return asked or self._asked(self._decorated(self._value_question(chain)), QuestionType.VALUE)

    def with_options(self, asked: Question) -> Question:
        rng = self.rng
        asked, options = self._options(asked)
        listed: list[tuple[str, str | None]] = [(text, value) for value, text in options.items()]
        belief = self.variant.beliefs(asked.chain, asked.type is QuestionType.FIRST)[-1]
        if rng.random() < (0.7 if belief is None else 0.06):
            listed.append((rng.choice(_NO_BELIEF), None))
        rng.shuffle(listed)
        if len(listed) > 2 and rng.random() < 0.4:
            listed.pop()
        distinct = len({answer_key(text) for text, _ in listed}) == len(listed) > 1
        return replace(asked, options=tuple(listed)) if distinct else asked

    def _options(self, asked: Question) -> tuple[Question, dict[str, str]]:
        """An option for each value. Options that are actions bring their own question."""
        rng, fact, phrasing = self.rng, self.fact, self.phrasing
        actions = [(phrasing.name(number), rng.choice(each)) for number, each in fact.actions.items()]
        clauses = phrasing.clauses()
        if len(actions) > 1 and "A" in self.names and rng.random() < 0.2:
            form = rng.choice(["What will {} do?", "What will {} do next?", "What is {} likely to do?"])
            return self._asked(form.format(self._believer("A")), QuestionType.VALUE), dict(actions)
        if len(clauses) > 1 and rng.random() < (0.9 if fact.clauses else 0.3):
            verb = rng.choice(["believes", "believes", "thinks", "believes that"])
            lead = "".join(f"{self.names[who][0]} {verb} " for who in asked.chain)
            return asked, {value: f"{(lead + clause)[0].upper()}{(lead + clause)[1:]}." for value, clause in clauses}
        form = rng.choice(["{}", "{}", "the {}", "in the {}"] if fact.thing else ["{}"])
        spare = rng.sample(_SPARE_PLACES, rng.choice([0, 0, 1, 2])) if fact.thing else []
        words = phrasing.words | {place: place for place in spare if place.split()[-1] not in phrasing.text}
        return asked, {value: form.format(phrasing.shortened(text)) for value, text in words.items()}

    def _who_knows(self, chain: list[str]) -> Question | None:
        forms = ["Who knows {}?", "Who knows {}?", "Which of them know {}?", "Who is aware of {}?"]
        return self._asked(self.rng.choice(forms).format(self.topic), QuestionType.WHO_KNOWS)

    def _first(self, chain: list[str]) -> Question | None:
        if not self.fact.thing:
            return None
        verb = "were" if self.fact.clause.endswith("are") else "was"
        return self._asked(f"Where {verb} {self.fact.thing} {self.rng.choice(_AT_FIRST)}?", QuestionType.FIRST)

    def _untracked(self, chain: list[str]) -> Question | None:
        if not (self.fact.thing and chain):
            return None
        return self._asked(
            self.rng.choice(_UNTRACKED).format(it=self.fact.thing, who=self.names[chain[0]][0]), QuestionType.OTHER
        )

    def _knows(self, chain: list[str]) -> Question | None:
        rng, topic = self.rng, self.topic
        if not chain:
            return None
        if len(chain) == 1 and rng.random() < 0.25:
            forms = ["Is {} right about {}?", "Is {} aware of {}?", "Would {} know {}?", "Can {} say {}?"]
            return self._asked(rng.choice(forms).format(self._believer(chain[0]), topic), QuestionType.KNOWS)
        ending = rng.choice([topic, topic, f"{topic} now", *self._that_it_changed()])
        verb = "know" if not ending.startswith("that") else rng.choice(["know", "realise"])
        return self._asked(f"D{self._thinking(chain, verb)[1:]} {ending}?", QuestionType.KNOWS)

    def _whether(self, chain: list[str]) -> Question | None:
        rng, fact, phrasing = self.rng, self.fact, self.phrasing
        if fact.thing and fact.asks == "Where" and chain and phrasing.words and rng.random() < 0.4:
            about, words = rng.choice(list(phrasing.words.items()))
            seeking = rng.choice(["look", "search", "look first", f"look for {fact.thing}", "expect it to be"])
            text = f"{rng.choice(['Will', 'Would'])} {self._believer(chain[0])} {seeking} {phrasing.located(words)}?"
        elif clauses := phrasing.clauses():
            about, clause = rng.choice(clauses)
            text = self._whether_clause(chain, clause)
        else:
            return None
        return replace(self._asked(text, QuestionType.WHETHER), about=about)

    def _whether_clause(self, chain: list[str], clause: str) -> str:
        rng = self.rng
        if rng.random() < 0.25 or not chain:
            lead = rng.choice(["Is it true that", "Is it the case that", "Is it right to say that"])
            plain = re.fullmatch(r"(the \w+(?: \w+)??|it) (is|are) (.+)", clause)
            return f"{plain[2].title()} {plain[1]} {plain[3]}?" if plain else f"{lead} {clause}?"
        thinking = self._thinking(chain, rng.choice(["think", "believe", "believe that", "know that"]))
        return f"D{thinking[1:]} {clause}?"

    def _asked(self, text: str, sort: QuestionType) -> Question:
        marked = unmark(text, self.script.cast, question=True)
        return Question(marked, believers(marked), sort)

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
        rng, fact = self.rng, self.fact
        if not chain or rng.random() < 0.1:
            if fact.thing and fact.asks == "Where":
                verb = "are" if fact.clause.endswith("are") else "is"
                return f"Where {verb} {fact.thing}{rng.choice(['', '', ' really', ' actually', ' in fact'])}?"
            return f"{fact.asks} would you say {fact.clause}, in reality?"
        if fact.clauses and len(self.phrasing.clauses()) > 1 and rng.random() < 0.6:
            (_, first), (_, second) = rng.sample(self.phrasing.clauses(), 2)
            return f"D{self._thinking(chain, 'believe')[1:]} {first} or {rng.choice(['', 'that '])}{second}?"
        if fact.thing and fact.asks == "Where" and rng.random() < 0.5:
            *outer, seeker = chain
            seeking = f"{rng.choice(_SEEKING)} {fact.thing}"
            if len(self.script.facts) == 1 and rng.random() < 0.15:
                seeking = rng.choice(["look", "look first", "search", "look for it"])
            if outer:
                return f"Where {self._thinking(outer, rng.choice(_THINK))} {self._believer(seeker)} will {seeking}?"
            if rng.random() < 0.2:
                opening = re.sub(r"^\{\w", lambda start: start[0].upper(), self._believer(seeker))
                return f"{opening} will {seeking} in the"
            return f"Where {rng.choice(['will', 'will', 'would', 'does'])} {self._believer(seeker)} {seeking}?"
        return f"{fact.asks} {self._thinking(chain, rng.choice(_THINK))} {fact.clause}?"

    def _decorated(self, question: str) -> str:
        luck = self.rng.random()
        if luck < 0.06 and question[0] != "{":
            return self.rng.choice(_LEADS) + question[0].lower() + question[1:]
        return question.replace("?", self.rng.choice(_TAILS) + "?") if luck < 0.14 else question

    def _that_it_changed(self) -> list[str]:
        real = {label.value for label in self.variant.labels if label.kind is not ValueKind.CLAIM}
        if self.fact.thing and len(real) == 2 and self.fact.asks == "Where":
            return [f"that {self.fact.thing} {self.rng.choice(['has been', 'was', 'got'])} moved"]
        return []


class Phrasing:
    def __init__(self, rng: Random, script: Script, fact: ScriptFact, variant: Variant) -> None:
        self.rng, self.script, self.fact, self.variant = rng, script, fact, variant
        self.text = " ".join(variant.steps)
        self.words = self._words()

    def name(self, number: int) -> str:
        return self.variant.names.get(number, str(number))

    def _words(self) -> dict[str, str]:
        """Words for each value, those of other variants included."""
        labels = self.variant.labels
        words: dict[str, str] = {}
        for item, (start, end, _) in zip(labels, self.variant.spans, strict=False):
            if item.value and item.kind is not ValueKind.BACK:
                words.setdefault(item.value, self.text[start:end])
        taken = {answer_key(self.text[start:end]).split()[-1] for start, end, _ in self.variant.spans}
        for _, line in self.script.lines:
            for phrase, number, note in re.findall(r"\[([^\[\]^]+)\]\{(\d+)([^}]*)\}", line):
                elsewhere = int(number) in self.fact.numbers and int(number) not in self.variant.names
                if elsewhere and "=" not in note and "back" not in note and answer_key(phrase).split()[-1] not in taken:
                    words.setdefault(number, phrase)
        return words

    def clauses(self) -> list[tuple[str, str]]:
        fact = self.fact
        if fact.clauses:
            return list({self.name(number): self.rng.choice(each) for number, each in fact.clauses.items()}.items())
        if fact.asks == "Where":
            return [(value, f"{fact.clause} {self.located(words)}") for value, words in self.words.items()]
        if fact.asks == "What" and fact.clause.startswith("is in"):
            return [(value, f"there is {words} {fact.clause[3:]}") for value, words in self.words.items()]
        return []

    def located(self, words: str) -> str:
        if re.match(r"(?:under|behind|beside|with|by|beneath|next|on|in|at)\b", words):
            return words
        on_top = re.search(rf"\bon(to)? the {re.escape(words)}", self.text)
        return f"{'on' if on_top else 'in'} the {words}"

    def shortened(self, words: str) -> str:
        """An option may give only the word that tells a value from the others."""
        parts = words.split()
        shared = {word for other in self.words.values() if other != words for word in other.split()}
        own = [word for word in parts if word not in shared]
        return " ".join(own) if own and len(parts) <= 3 and self.rng.random() < 0.4 else words
