"""Who "she" is and which box is meant. A reference with two readings is refused."""

from collections.abc import Collection, Iterable
from dataclasses import dataclass

from doxa.simulator.grammar.grammar import DETERMINED, split_people
from doxa.simulator.support.errors import Unclear
from doxa.simulator.text import lexicon
from doxa.simulator.text.mentions import longer_names, noun_key

_GENDERS = {"she": "f", "her": "f", "he": "m", "him": "m", "his": "m"}
# Every event costs time and memory for each person and thing at the scene.
_MOST_PEOPLE, _MOST_NOUNS = 200, 500


class People:
    def __init__(self) -> None:
        self.names: dict[str, str] = {}
        self.genders: dict[str, str] = {}
        self.earlier: list[str] = []
        self.current: list[str] = []
        self.mistaken: set[str] = set()
        """Bare words that were read as things, as an unknown name is in "Ngozi is on the phone"."""

    def next_sentence(self) -> None:
        self.earlier, self.current = self.current or self.earlier, []

    def group(self, phrase: str, besides: Collection[str] = (), likely: Collection[str] = ()) -> tuple[str, ...]:
        """`likely` is whom a pronoun must be among, where the clause shows that."""
        if phrase.casefold() in ("they", "them"):
            everyone = tuple(name for name in self.names.values() if name not in besides)
            if len(everyone) < 2 or (len(everyone) > 2 and set(everyone) != set(self.earlier)):
                raise Unclear(f'it is not clear who "{phrase}" are')
            people = everyone
        else:
            words = split_people(phrase)
            named = [self._named(word) for word in words if word.casefold() not in _GENDERS]
            pronouns = [self.pronoun(word, [*besides, *named], likely) for word in words if word.casefold() in _GENDERS]
            people = tuple(dict.fromkeys(pronouns + named))
        self.current += people
        return people

    def known(self, phrase: str) -> str | None:
        key = noun_key(phrase.replace(".", ""))
        longer = longer_names(key, self.names)
        return self.names.get(key) or (self.names[longer[0]] if len(longer) == 1 else None)

    def pronoun(self, word: str, besides: Collection[str] = (), likely: Collection[str] = ()) -> str:
        gender = _GENDERS[word.casefold()]
        fitting = [
            n for n in likely or self.names.values() if n not in besides and self.genders.get(n, gender) == gender
        ]
        if len(fitting) > 1:
            nearby = set(self.current or self.earlier).intersection(fitting)
            if len(nearby) == 1 and nearby <= self.genders.keys():
                fitting = list(nearby)
        if len(fitting) != 1:
            raise Unclear(f'it is not clear who "{word}" is')
        self.genders[fitting[0]] = gender
        return fitting[0]

    def owner(self, determiner: str, subject: str | None) -> str | None:
        word = determiner.casefold()
        if word.endswith("'s"):
            return self.known(determiner[:-2]) or determiner[:-2]
        if word not in _GENDERS:
            return None
        if subject and self.genders.get(subject, _GENDERS[word]) == _GENDERS[word]:
            if len(self.names) == 1:
                self.genders[subject] = _GENDERS[word]
            return subject
        return self.pronoun(word)

    def _named(self, phrase: str) -> str:
        if phrase in lexicon.MODALS:
            raise Unclear(f'"{phrase}" may not be a name')
        if name := self.known(phrase):
            return name
        key = noun_key(phrase.replace(".", ""))
        first, last = key.split()[0], key.split()[-1]
        gender = "f" if first in lexicon.FEMALE else "m" if first in lexicon.MALE else None
        if key in self.mistaken:
            raise Unclear(f"{phrase} was taken for a thing before")
        if last in self.names:
            raise Unclear(f"it is not clear whether {phrase} is {self.names[last]}")
        kin = next((words for words in lexicon.KIN if key in words), frozenset())
        if namesakes := [*longer_names(key, self.names), *sorted(kin.intersection(self.names))]:
            raise Unclear(f"it is not clear whether {phrase} is {self.names[namesakes[0]]}")
        if first == last and not gender and (phrase[0].islower() or lexicon.is_adverb(key) or not key[0].isalpha()):
            raise Unclear(f'"{phrase}" does not look like a name')
        if len(self.names) == _MOST_PEOPLE:
            raise Unclear(f"it follows at most {_MOST_PEOPLE} people")
        self.names[key] = key if first == "the" else phrase[0].upper() + phrase[1:]
        if gender:
            self.genders[self.names[key]] = gender
        return self.names[key]


@dataclass(frozen=True, slots=True)
class Noun:
    name: str
    reintroduced: bool = False
    """Known already, yet called "a box": it may be another one."""


class Nouns:
    def __init__(self, people: People) -> None:
        self.people = people
        self.names: dict[str, str] = {}
        self.owners: dict[str, str] = {}

    def resolve(self, phrase: str, subject: str | None = None) -> Noun:
        determiner, words = split_noun_phrase(phrase)
        name = self.known(words)
        reintroduced = name is not None and determiner.casefold() in ("a", "an", "some")
        if name is None:
            key = noun_key(words)
            if shorter := next((known for known in self.names if key.endswith(f" {known}") and known != "room"), None):
                raise Unclear(f"it is not clear whether the {words} is the {shorter}")
            if len(self.names) == _MOST_NOUNS:
                raise Unclear(f"it follows at most {_MOST_NOUNS} things and places")
            name = self.names[key] = words if determiner else key
        owner = self.people.owner(determiner, subject)
        if owner and self.owners.setdefault(name, owner) != owner:
            raise Unclear(f"there may be more than one {name}")
        return Noun(name, reintroduced)

    def known(self, words: str) -> str | None:
        key = noun_key(words)
        if key in self.names:
            return self.names[key]
        longer = longer_names(key, self.names)
        if len(longer) > 1:
            raise Unclear(f"it is not clear which {words} is meant")
        if (
            not longer
            and {key + "s", key.removesuffix("s"), key.replace(" ", "_"), key.replace("_", " ")} & self.names.keys()
        ):
            raise Unclear(f'"{words}" may be another name for something already mentioned')
        return self.names[longer[0]] if longer else None


def split_noun_phrase(phrase: str) -> tuple[str, str]:
    """The determiner, if any, and the rest."""
    match = DETERMINED.fullmatch(phrase)
    assert match, "the grammar passes no empty phrase"
    return match[1] or "", match[2]


def only(candidates: Iterable[str], what: str) -> str:
    distinct = set(candidates)
    if len(distinct) != 1:
        raise Unclear(f"it is not clear {what}")
    return distinct.pop()
