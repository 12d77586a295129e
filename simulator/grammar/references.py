"""The people, things and rooms met so far: who "she" is, and which box is meant. Two readings are refused."""

from collections.abc import Collection, Iterable
from dataclasses import dataclass

from doxa.simulator.grammar.patterns import DETERMINED, split_people
from doxa.simulator.story import Spot
from doxa.simulator.support.errors import Unclear
from doxa.simulator.text import lexicon
from doxa.simulator.text.mentions import longer_names, noun_key

_GENDERS = {"she": "f", "her": "f", "he": "m", "him": "m", "his": "m"}
# Every action costs time and memory for each person and thing at the scene.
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
        self.first_users: dict[str, str | None] = {}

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
        # After Ben has used "the bag", "her bag" is most likely another.
        user = self.first_users.setdefault(name, owner or subject)
        if owner and (self.owners.setdefault(name, owner) != owner or user not in (None, owner)):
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


RELATIONS = {"inside": "in", "into": "in", "onto": "on", "on top of": "on", "underneath": "under", "beneath": "under"}


class Things:
    def __init__(self, people: People, guess: str, homonyms: frozenset[str]) -> None:
        self.nouns = Nouns(people)
        self.homonyms = homonyms
        """Nouns that name both a room and a container, as "pantry" can."""
        self.guess = guess
        self.guessed: list[str] = []
        """Holders that a thing was moved "to", with no telling whether it went in or on."""
        self.spots: dict[str, Spot] = {}
        self.holders: dict[str, str] = {}
        """Each holder, with how things last stood to it."""
        self.rooms: set[str] = set()
        self.topics: list[str] = []
        self.container: str | None = None
        self._topics_are_stale = False

    def next_sentence(self) -> None:
        self._topics_are_stale = True

    def thing(self, phrase: str, subject: str | None) -> Noun:
        if phrase.casefold() in ("it", "them"):
            noun = Noun(only(self.topics, f'what "{phrase}" is'))
        else:
            noun = self.nouns.resolve(phrase, subject)
            unplaced = self.spots and noun.name not in self.spots and noun.name not in self.holders
            if unplaced and noun.name in lexicon.VAGUE and split_noun_phrase(phrase)[0].casefold() not in ("a", "an"):
                raise Unclear(f'"{phrase}" may be another name for something already mentioned')
            if unplaced and (twin := next((name for name in self.spots if _extends(name, noun.name)), None)):
                raise Unclear(f"it is not clear whether {phrase} is the {twin}")
        bare_name = not split_noun_phrase(phrase)[0] and noun.name in lexicon.NAMES
        if bare_name or lexicon.head(noun.name) in lexicon.ROLES or self.nouns.people.known(noun.name):
            raise Unclear(f"{phrase} seems to be a person")
        if noun.name in self.rooms:
            raise Unclear(f"the {noun.name} is a room")
        if not split_noun_phrase(phrase)[0]:
            self.nouns.people.mistaken.add(noun.name)
        self.topics = [noun.name] if self._topics_are_stale else [*self.topics, noun.name]
        self._topics_are_stale = False
        if subject:
            self.note_container(noun.name)
        return noun

    def note_container(self, name: str) -> None:
        """A container that is handled or mentioned is what "opens it" refers to next."""
        if self.holders.get(name) == "in" or lexicon.head(name) in lexicon.CONTAINERS:
            self.container = name

    def holder(self, phrase: str | None, subject: str | None) -> str:
        if phrase is None or phrase.casefold() == "it":
            return only(filter(None, [self.container]), "which container is meant")
        noun = self.nouns.resolve(phrase, subject)
        if noun.reintroduced:
            raise Unclear(f"there may be more than one {noun.name}")
        if noun.name not in self.rooms:
            self.container = noun.name
        return noun.name

    def spot(self, preposition: str | None, phrase: str, subject: str | None) -> Spot:
        holder = self.holder(phrase, subject)
        if preposition:
            relation = RELATIONS.get(preposition.casefold(), preposition.casefold())
        elif lexicon.head(holder) in lexicon.SURFACES:
            relation = "on"
        elif lexicon.head(holder) in lexicon.CONTAINERS or lexicon.is_room(holder) or holder in self.rooms:
            relation = "in"
        elif not (relation := self.holders.get(holder, "")):
            self.guessed.append(holder)
            relation = self.guess
        if (
            relation == "on"
            and holder in self.spots
            and lexicon.head(holder) not in lexicon.SURFACES | lexicon.CONTAINERS
        ):
            raise Unclear(f"it is not clear whether this hides the {holder}")
        if relation in ("in", "on"):
            self.holders[holder] = relation
        self.holders.setdefault(holder, "")
        return Spot(relation, holder)

    def room(self, phrase: str | None, verb_shows_it: bool = False) -> str | None:
        """None for "the room". Only a verb such as "enter" makes an unknown noun a room."""
        if phrase is None or phrase.casefold() == "the room":
            return None
        words = split_noun_phrase(phrase)[1]
        if words.casefold() in self.homonyms:
            self.rooms.add(phrase.casefold())
            return phrase.casefold()
        name = self.nouns.known(words)
        if name not in self.rooms:
            furniture = lexicon.head(words) in lexicon.SURFACES | lexicon.THINGS and not lexicon.is_room(words)
            if name in self.spots or furniture or not (lexicon.is_room(words) or (verb_shows_it and name is None)):
                raise Unclear(f"it is not clear whether the {words} is another room")
            name = self.nouns.resolve(phrase).name
            self.rooms.add(name)
        if lexicon.head(name) in lexicon.BUILDINGS and any(
            lexicon.head(room) not in lexicon.OUTDOORS for room in self.rooms - {name}
        ):
            raise Unclear(f"the {name} may have the other rooms in it")
        return name


def _extends(first: str, second: str) -> bool:
    """A chocolate bar may be the chocolate. A cookie jar is not the cookie."""
    shorter, longer = sorted((first, second), key=len)
    return longer.startswith(f"{shorter} ") and lexicon.head(longer) not in lexicon.CONTAINERS | lexicon.SURFACES
