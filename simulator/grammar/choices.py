"""Which option is the grammar's answer. A sentence counts only if it restates the question and names an answer."""

import re
from collections.abc import Sequence

from doxa.simulator.grammar.references import RELATIONS
from doxa.simulator.query import Before, Holds, Query, Who
from doxa.simulator.reader import Reading
from doxa.simulator.story import Spot
from doxa.simulator.text import lexicon
from doxa.simulator.text.answers import OWNERS, UNKNOWN, same_answer
from doxa.simulator.text.choices import is_told_otherwise, matching_choice

_PREPOSITION = r"(?P<relation>on top of|inside|into|in|onto|on|underneath|under|beneath|behind)"
_OWNER = r"(?:(?:the|an?|his|her|their|some) )?"
_NAMED = _OWNER + r"(?P<named>[\w-]+(?: [\w-]+){0,3}?)"
_BE = r"(?:is|are)(?: now| still)?"


def chosen_option(reading: Reading, choices: Sequence[str]) -> str | None:
    """None if there are options and the answer is not, beyond doubt, one of them."""
    answer, query = reading.answer.text, reading.query
    if not choices or query is None:
        return answer or UNKNOWN
    if isinstance(query, Who):
        return matching_choice(answer, choices)
    relations = _relations(reading, query)
    for pattern in (rf"(?:{_PREPOSITION} )?(?P<named>.+)", *_restatements(query)):
        options = [re.fullmatch(pattern, choice.rstrip(".! "), re.IGNORECASE | re.DOTALL) for choice in choices]
        said = [(choice, match.groupdict()) for choice, match in zip(choices, options, strict=True) if match]
        fitting = [c for c, slots in said if _says(slots, answer, relations) and not _has_other_owner(c, reading)]
        bare = len(fitting) == 1 and matching_choice(answer, fitting) is not None
        if len(fitting) == 1 and (bare or all(option and _is_a_name(option["named"]) for option in options)):
            return fitting[0]
    return None


def _relations(reading: Reading, query: Query) -> set[str]:
    """How the thing may stand to its place, since "under the box" is not "in the box". Empty if it has no place."""
    answer, gaps = reading.answer.text, {gap.span.step for gap in reading.story.gaps}
    for event in reversed(reading.answer.evidence):
        if isinstance(spot := event.facts.get(query.fact), Spot) and spot.holder == answer and spot.relation != "at":
            return {"in", "on"} if event.span.step in gaps else {spot.relation}
    if answer is None or query.fact.attribute == "contents" or isinstance(query, Holds):
        return set()
    return {"in", "on"} if lexicon.head(answer) in lexicon.OUTDOORS else {"in"}


def _says(slots: dict[str, str | None], answer: str | None, relations: set[str]) -> bool:
    preposition = (slots.get("relation") or "").casefold()
    fits = not (relations and preposition) or RELATIONS.get(preposition, preposition) in relations
    return fits and same_answer(slots["named"], answer)


def _has_other_owner(choice: str, reading: Reading) -> bool:
    """The story's "his bag" is a place called "bag", so the owner is looked up in the sentences that name it."""
    steps = [reading.story.steps[step] for step in reading.evidence]
    owned = re.findall(rf"(?i)\b(?:{'|'.join(OWNERS)}) {re.escape(reading.answer.text or UNKNOWN)}\b", choice)
    return any(is_told_otherwise(phrase, steps) for phrase in owned)


def _is_a_name(words: str) -> bool:
    return lexicon.NEVER_IN_A_NAME.isdisjoint(set(words.casefold().split()) - {"back", "can"})


def _ways_to_name(person: str) -> str:
    name = person.casefold().split()[0]
    pronouns = "she" if name in lexicon.FEMALE else "he" if name in lexicon.MALE else "he|she"
    return f"(?:{re.escape(person)}|{pronouns})"


def _restatements(query: Query) -> list[str]:
    """The sentences that answer this very question. One about another person or another time does not."""
    if isinstance(query, Holds) or isinstance(query.at, Before):
        return []
    people = [_ways_to_name(person) if len(query.chain) == 1 else re.escape(person) for person in query.chain]
    thinks = [rf"{person} (?:thinks|believes)(?: that)? " for person in people]
    name = f"(?:{re.escape(query.fact.subject)}|{re.escape(query.fact.subject.split()[-1])})"
    subject = name if query.fact.attribute == "whereabouts" else f"(?:{_OWNER}{name}|it|they|them)"
    be = "(?:was|were)" if query.at == "start" else _BE
    # "It is in the box" answers "Where does she think it is?" as well.
    stated = f"(?:{''.join(thinks)})?"
    seeker = f"{''.join(thinks[:-1])}{people[-1]}" if people else None
    if query.fact.attribute == "contents":
        holds = "(?:contained|held)" if query.at == "start" else "(?:contains|holds)"
        return [
            f"{stated}{subject} (?:{holds}|{be} (?:full of|filled with)) {_NAMED}",
            f"{stated}there {be} {_NAMED} (?:in|inside) {subject}",
            *([f"{seeker} (?:expects|will expect) to find {_NAMED}(?: (?:in|inside) {subject})?"] if seeker else []),
        ]
    place = f"{_PREPOSITION} {_NAMED}"
    looks = f"{seeker} (?:(?:will|would) (?:look|search)|looks|searches)"
    sought = [
        f"{looks} for {subject} {place}",
        f"{looks} {place}(?: for {subject})?",
        f"{seeker} (?:expects|will expect) to find {subject} {place}",
    ]
    return [f"{stated}{subject} {be} {place}", *(sought if seeker else [])]
