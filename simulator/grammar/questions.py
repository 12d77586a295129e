"""Reads a question about a story that has been read."""

import re
from collections.abc import Sequence
from copy import copy, deepcopy
from dataclasses import replace
from typing import Literal

from doxa.simulator.grammar.clauses import Interpreter
from doxa.simulator.grammar.patterns import LONGEST, PERSON, are_people, compiled, slots_of
from doxa.simulator.grammar.references import only, split_noun_phrase
from doxa.simulator.grammar.templates import topic_key
from doxa.simulator.query import WHO, Before, Holds, Is, KnowsValue, Query, ValueOf, Who, believed
from doxa.simulator.story import Fact, Span
from doxa.simulator.support.errors import InputError, Unclear
from doxa.simulator.world.actions import Action, Carry, Look, Place, Step
from doxa.simulator.world.exploretom import HEARD

_EMPHASIS = re.compile(r" (?:really|actually|now|currently|at the end|in the end)(?: of the story)?\b", re.IGNORECASE)
_INSTRUCTION = re.compile(r"\? (?:answer )?yes or no$", re.IGNORECASE)
_START = r"(?:(?:at the start|(?:at|in) the beginning)(?: of the story)?|at first|originally|initially|to begin with)"
_OPENING = re.compile(
    r"(?:(?P<what>what)|where|(?P<lead>in )?(?:which|what) (?P<form>room|container))"
    r"(?P<verb>'s| is| are| was| were| does| do| did| will| would) ",
    re.IGNORECASE,
)
_LINK = rf"(?P<person>{PERSON}) [think believe suppose assume](?: that)? "
_SEEKS = r"{P} (?:will |would )?(?:first )?[look search](?: first)?(?: for {N})?(?: first)?"
_BEFORE = r"(?P<rest>.+) before {P} (?:moved|put) {N} (?:to|into|onto|in|on) (?P<goal>the [^,]+)"
_LEFT_BEHIND = r"(?:, leaving the .+ in its original location)?"
_OPINION = (
    r"what does (?P<B>\S+) think about {P}'s belief on (?P<topic>.+)\? "
    r"\((?P<yes>knows about it) / (?P<no>does not know about it)\)"
)


def read_question(text: str, story: Interpreter, steps: Sequence[Step]) -> Query:
    if len(text) > LONGEST:
        raise Unclear("it is too long")
    # A question's pronouns must leave no mark on the story, which serves other questions too.
    story = copy(story)
    story.people = deepcopy(story.people)
    whole = _INSTRUCTION.sub("", text.rstrip("?.! "))
    if knowledge := _of_knowledge(whole, story):
        return knowledge
    plain = _EMPHASIS.sub("", whole)
    opening = _OPENING.match(plain)
    if opening is None:
        raise Unclear("it reads questions about where something is, who knows that, or what a container holds")
    rest = plain[opening.end() :]
    if opening["form"] and not opening["lead"]:
        rest, stranded = re.subn(rf"(?i) in(?=(?: {_START}| before .+| for .+)?$)", "", rest, count=1)
        if not stranded:
            raise Unclear("it does not know this form of question")
    if opening["verb"].strip().casefold() in ("'s", "is", "are", "was", "were"):
        query = _of_reality(opening, rest, bool(_EMPHASIS.search(text)), story, steps)
    else:
        query = _of_belief(opening, rest, story, steps)
    if query.at == "start" and query.fact.subject in story.origin_untold:
        raise Unclear(f"the story does not say where the {query.fact.subject} was before it was moved")
    if not opening["form"]:
        return query
    if opening["form"].casefold() == "room":
        return replace(query, detail="room")
    if query.fact.attribute == "whereabouts":
        raise Unclear("people are in rooms, not containers")
    return replace(query, detail="container")


def _of_reality(opening: re.Match[str], rest: str, at_end: bool, story: Interpreter, steps: Sequence[Step]) -> ValueOf:
    where, past = not opening["what"], opening["verb"].strip().casefold() in ("was", "were")
    if past and where and (move := slots_of(_BEFORE + _LEFT_BEHIND, rest)):
        return _before(story, steps, move)
    start = re.search(rf"(?i) {_START}$", rest)
    if past and not start and not at_end:
        raise Unclear('it does not say when; add "at the start" or "at the end"')
    rest = rest[: start.start()] if start else rest
    return _about(story, [], where, f"{rest} is" if where else f"is {rest}", bool(opening["form"]), bool(start))


def _of_belief(opening: re.Match[str], text: str, story: Interpreter, steps: Sequence[Step]) -> ValueOf:
    auxiliary = opening["verb"].strip().casefold()
    chain, rest = _chain(text)
    if auxiliary != "did" and re.search(r"(?i)^(?:was|were) | (?:was|were|contained|held)$", rest):
        raise Unclear("it asks about a belief of an earlier time, and does not say when")
    query = _about(story, chain, not opening["what"], rest, bool(opening["form"]))
    if auxiliary == "did" and query.fact.attribute == "whereabouts":
        raise Unclear('it may ask about an earlier time; ask with "does"')
    looks = (action.person for step in steps for action in step.actions if isinstance(action, Look))
    if (auxiliary == "did" or (auxiliary == "does" and not chain)) and set(query.chain) & set(looks):
        raise Unclear('it may ask about a look that the story tells of; ask with "will"')
    return query


def _chain(text: str) -> tuple[list[str], str]:
    """Those who think, and what the last of them thinks."""
    chain = []
    while (link := compiled(_LINK).match(text)) and are_people(link["person"]):
        chain.append(link["person"])
        text = text[link.end() :]
    return chain, text


def _of_knowledge(text: str, story: Interpreter) -> Query | None:
    if slots := slots_of(_OPINION, text):
        about = _people(story, [slots["B"], slots["P"]])
        return Holds(believed(about, _heard_of(story, slots["topic"])), replies=(slots["yes"], slots["no"]))
    knowers: list[str]
    if asking := re.match(r"(?i)who (?:still )?knows ", text):
        knowers, known = [], text[asking.end() :]
    elif asking := re.match(r"(?i)does ", text):
        knowers, rest = _chain(text[asking.end() :])
        if not (slots := slots_of(r"{P} (?:really |actually |still )?knows? {N}", rest)):
            return None
        knowers, known = [*knowers, slots["P"]], slots["N"]
    else:
        return None
    place, topic = slots_of(r"where {N} (?:is|are)", _EMPHASIS.sub("", known)), slots_of(r"about {N}", known)
    if not (slots := place or topic):
        return None
    *judges, knower = _people(story, knowers) or (WHO,)
    if place:
        formula = believed(judges, KnowsValue(knower, Fact(_thing(story, slots["N"]), "place")))
    else:
        formula = believed([*judges, knower], _heard_of(story, slots["N"]))
    return Holds(formula) if knowers else Who(formula)


def _before(story: Interpreter, steps: Sequence[Step], move: dict[str, str]) -> ValueOf:
    thing, person = _thing(story, move["rest"]), _person(story, move["P"])
    goal = story.things.nouns.known(split_noun_phrase(move["goal"])[1])
    if move["N"].casefold() not in ("it", "them") and _thing(story, move["N"]) != thing:
        raise Unclear("it asks about one thing and the move of another")

    def moves(actions: Sequence[Action]) -> list[tuple[str | None, str]]:
        handlings = (action for action in actions if isinstance(action, Place | Carry) and action.thing == thing)
        return [
            (action.person, action.room if isinstance(action, Carry) else action.spot.holder) for action in handlings
        ]

    told = [index for index, step in enumerate(steps) if (person, goal) in moves(step.actions)]
    if not told or any(len(moves(steps[index].actions)) > 1 for index in told):
        raise Unclear("it is not clear which move is meant")
    return ValueOf((), Fact(thing, "place"), Before(tuple(map(Span, told))))


def _about(
    story: Interpreter, chain: list[str], where: bool, rest: str, containers_too: bool, at_start: bool = False
) -> ValueOf:
    def people(*more: str) -> tuple[str, ...]:
        return _people(story, [*chain, *more])

    at: Literal["start", "end"] = "start" if at_start else "end"
    if not where:
        if slots := slots_of(r"{is} (?:in|inside) {C}", rest) or slots_of(r"{C} [contain hold]", rest):
            return ValueOf(people(), Fact(_container(story, slots["C"]), "contents"), at)
        if slots := slots_of(r"{P} [expect] to find (?:in|inside) {C}", rest):
            return ValueOf(people(slots["P"]), Fact(_container(story, slots["C"]), "contents"))
    elif slots := slots_of(_SEEKS, rest) or slots_of(r"{P} [expect] to find {N}", rest):
        return ValueOf(people(slots["P"]), Fact(_thing(story, slots.get("N", "it"), containers_too), "place"))
    elif (slots := slots_of(r"{P} {is}", rest)) and (story.people.known(slots["P"]) or slots["P"].istitle()):
        if at_start:
            raise Unclear("the story does not say where people were before it began")
        return ValueOf(people(), Fact(_person(story, slots["P"]), "whereabouts"))
    elif slots := slots_of(r"{N} {is}", rest):
        return ValueOf(people(), Fact(_thing(story, slots["N"], containers_too), "place"), at)
    raise Unclear("it does not know this form of question")


def _people(story: Interpreter, phrases: Sequence[str]) -> tuple[str, ...]:
    return tuple(_person(story, phrase) for phrase in phrases)


def _person(story: Interpreter, phrase: str) -> str:
    if phrase.casefold() in ("he", "she"):
        story.people.earlier, story.people.current = [], []
        return story.people.pronoun(phrase)
    if phrase.casefold() in ("they", "them", "him", "her"):
        raise Unclear(f'it is not clear who "{phrase}" is')
    if name := story.people.known(phrase):
        return name
    raise InputError(f"{phrase} is not in the story. Ask about one of: {', '.join(story.people.names.values())}.")


def _thing(story: Interpreter, phrase: str, containers_too: bool = False) -> str:
    things = story.things
    if phrase.casefold() in ("it", "them"):
        return only(things.spots.keys() - things.holders.keys(), "which thing is meant")
    determiner, words = split_noun_phrase(phrase)
    name = things.nouns.known(words)
    placeless = things.rooms | story.in_hand | (set() if containers_too else things.holders.keys())
    if name is None or (name not in things.spots and name in placeless):
        raise Unclear(f"the story gives no place for {phrase}")
    owner = things.nouns.owners.get(name)
    if owner and determiner.endswith("'s") and story.people.known(determiner[:-2]) != owner:
        raise Unclear(f"the {name} in the story is {owner}'s")
    return name


def _container(story: Interpreter, phrase: str) -> str:
    things = story.things
    name = None if phrase.casefold() == "it" else things.nouns.known(split_noun_phrase(phrase)[1])
    if name is None or name in things.rooms or name not in story.filled:
        raise Unclear("the story does not say what that holds")
    return name


def _heard_of(story: Interpreter, phrase: str) -> Is:
    if topic_key(phrase) not in story.subjects:
        raise Unclear("nobody in the story talks about that")
    return Is(Fact(topic_key(phrase), "topic"), (HEARD,))
