"""Words and clauses for the values of a matter, for questions and their options."""

import re
from random import Random

from doxa.simulator.accounts import Standing
from doxa.simulator.scripts.script import Matter, Script
from doxa.simulator.scripts.telling import Telling
from doxa.simulator.text.answers import answer_key


class Phrasing:
    def __init__(self, rng: Random, script: Script, matter: Matter, telling: Telling) -> None:
        self.rng, self.script, self.matter, self.telling = rng, script, matter, telling
        self.text = " ".join(telling.steps)
        self.words = self._words()

    def name(self, number: int) -> str:
        return self.telling.names.get(number, str(number))

    def _words(self) -> dict[str, str]:
        """Words for each value, those of other variants included."""
        news = self.telling.account.news
        words: dict[str, str] = {}
        for item, (start, end, _) in zip(news, self.telling.spans, strict=False):
            if item.value and item.standing is not Standing.BACK:
                words.setdefault(item.value, self.text[start:end])
        taken = {answer_key(self.text[start:end]).split()[-1] for start, end, _ in self.telling.spans}
        for _, line in self.script.lines:
            for phrase, number, note in re.findall(r"\[([^\[\]^]+)\]\{(\d+)([^}]*)\}", line):
                elsewhere = int(number) in self.matter.numbers and int(number) not in self.telling.names
                if elsewhere and "=" not in note and "back" not in note and answer_key(phrase).split()[-1] not in taken:
                    words.setdefault(number, phrase)
        return words

    def clauses(self) -> list[tuple[str, str]]:
        matter = self.matter
        if matter.clauses:
            return list({self.name(number): self.rng.choice(each) for number, each in matter.clauses.items()}.items())
        if matter.asks == "Where":
            return [(value, f"{matter.clause} {self.located(words)}") for value, words in self.words.items()]
        if matter.asks == "What" and matter.clause.startswith("is in"):
            return [(value, f"there is {words} {matter.clause[3:]}") for value, words in self.words.items()]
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
