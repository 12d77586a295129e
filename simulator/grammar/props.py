"""The things, containers and rooms that a story has mentioned so far."""

from doxa.simulator.grammar.references import Noun, Nouns, People, only, split_noun_phrase
from doxa.simulator.support.errors import Unclear
from doxa.simulator.text import lexicon
from doxa.simulator.world.actions import Spot

RELATIONS = {"inside": "in", "into": "in", "onto": "on", "on top of": "on", "underneath": "under", "beneath": "under"}


class Props:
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
