"""Reads a question about a story that has been read."""

import re

from doxa.simulator.errors import InputError, Unclear
from doxa.simulator.events import Question
from doxa.simulator.reading.clauses import Interpreter
from doxa.simulator.reading.grammar import PERSON, are_people, compiled, slots_of
from doxa.simulator.reading.references import only, split_noun_phrase

_EMPHASIS = re.compile(r" (?:really|actually|now|currently|at the end|in the end)\b", re.IGNORECASE)
_START = r"(?:at the (?:beginning|start)|in the beginning|at first|originally|initially|to begin with)"
_LINK = rf"(?P<person>{PERSON}) [think believe suppose assume](?: that)? "
_SEEKS = r"{P} (?:will |would )?(?:first )?[look search](?: first)?(?: for {T})?(?: first)?"


def read_question(text: str, story: Interpreter) -> Question:
    plain = _EMPHASIS.sub("", text.rstrip("?.! "))
    opening = re.match(r"(?i)(where|what)('s| is| are| was| were| does| do| did| will| would) ", plain)
    if opening is None:
        raise Unclear("it reads questions about where something is, or what a container holds")
    where, auxiliary, rest = (opening[1].casefold() == "where", opening[2].strip().casefold(), plain[opening.end() :])
    if auxiliary in ("'s", "is", "are", "was", "were"):
        start = re.search(rf"(?i) {_START}$", rest)
        if auxiliary in ("was", "were") and not start and not _EMPHASIS.search(text):
            raise Unclear('it does not say when; add "at the start" or "at the end"')
        rest = rest[: start.start()] if start else rest
        question = _about(story, [], where, f"{rest} is" if where else f"is {rest}", at_start=bool(start))
    else:
        chain = []
        while (link := compiled(_LINK).match(rest)) and are_people(link["person"]):
            chain.append(link["person"])
            rest = rest[link.end() :]
        question = _about(story, chain, where, rest)
    if question.at_start and question.subject in story.origin_untold:
        raise Unclear(f"the story does not say where the {question.subject} was before it was moved")
    return question


def _about(story: Interpreter, chain: list[str], where: bool, rest: str, at_start: bool = False) -> Question:
    def people(*more: str) -> tuple[str, ...]:
        return tuple(_person(story, phrase) for phrase in (*chain, *more))

    if not where:
        if slots := slots_of(r"{is} (?:in|inside) {C}", rest) or slots_of(r"{C} [contain hold]", rest):
            return Question(people(), "contents", _container(story, slots["C"]), at_start)
        if slots := slots_of(r"{P} [expect] to find (?:in|inside) {C}", rest):
            return Question(people(slots["P"]), "contents", _container(story, slots["C"]))
    elif slots := slots_of(_SEEKS, rest) or slots_of(r"{P} [expect] to find {T}", rest):
        return Question(people(slots["P"]), "place", _thing(story, slots.get("T", "it")))
    elif (slots := slots_of(r"{P} {is}", rest)) and (story.people.known(slots["P"]) or slots["P"].istitle()):
        if at_start:
            raise Unclear("the story does not say where people were before it began")
        return Question(people(), "person", _person(story, slots["P"]))
    elif slots := slots_of(r"{T} {is}", rest):
        return Question(people(), "place", _thing(story, slots["T"]), at_start)
    raise Unclear("it does not know this form of question")


def _person(story: Interpreter, phrase: str) -> str:
    if phrase.casefold() in ("he", "she"):
        story.people.earlier, story.people.current = [], []
        return story.people.pronoun(phrase)
    if phrase.casefold() in ("they", "them", "him", "her"):
        raise Unclear(f'it is not clear who "{phrase}" is')
    if name := story.people.known(phrase):
        return name
    raise InputError(f"{phrase} is not in the story. Ask about one of: {', '.join(story.people.names.values())}.")


def _thing(story: Interpreter, phrase: str) -> str:
    props = story.props
    if phrase.casefold() in ("it", "them"):
        return only(props.spots.keys() - props.holders.keys(), "which thing is meant")
    determiner, words = split_noun_phrase(phrase)
    name = props.nouns.known(words)
    if name is None or (name not in props.spots and name in props.holders.keys() | props.rooms | story.in_hand):
        raise Unclear(f"the story does not say where the {words} is")
    owner = props.nouns.owners.get(name)
    if owner and determiner.endswith("'s") and story.people.known(determiner[:-2]) != owner:
        raise Unclear(f"the {name} in the story is {owner}'s")
    return name


def _container(story: Interpreter, phrase: str) -> str:
    props = story.props
    name = None if phrase.casefold() == "it" else props.nouns.known(split_noun_phrase(phrase)[1])
    if name is None or name in props.rooms or name not in story.filled:
        raise Unclear("the story does not say what that holds")
    return name
