"""Retells a story that the grammar has read, so that a supposition is true: "Sally had stayed"."""

import re
from collections.abc import Sequence
from dataclasses import replace

from doxa.simulator.belief.view import reaches
from doxa.simulator.grammar.parser import SUBORDINATING, parse
from doxa.simulator.grammar.sentences import ParsedStory, ResolvedClause, parse_story
from doxa.simulator.story import Story
from doxa.simulator.support.errors import quoted
from doxa.simulator.text.answers import listed
from doxa.simulator.text.lexicon import inflections
from doxa.simulator.what_if.edit import Retell, Revision
from doxa.simulator.what_if.supposition import Supposition, Verb
from doxa.simulator.world.actions import Leave

_LEAVING = frozenset(["leave", "go", "errand"])
_RETURNING = frozenset(["return", "enter", "enter known"])
_MOVING = frozenset(["put", "take", "carry", "give"])
_DRIFTING = frozenset(["asleep", "distracted"])
_WATCHING = frozenset(["watched", "spied"])
_MISSING = frozenset(["missed", "not looking"])
_ASIDES = _WATCHING | _MISSING | {"believed", "doubted"}
_RULES: dict[Verb | None, frozenset[str]] = {
    "leave": _LEAVING,
    "return": _RETURNING,
    "move": _MOVING,
    "sleep": _DRIFTING,
    "watch": _WATCHING,
    "spy": _WATCHING,
    "miss": _MISSING,
    "tell": frozenset(["tell"]),
    "look": frozenset(["look"]),
    "read": frozenset(["read label", "read message"]),
    "believe": frozenset(["believed"]),
}
_FILLER = frozenset(
    """a all an anyone anything at away back behind being camera do door doorway everything from happen her hide
    hiding him his home in inside into is it keyhole looking message move moved moving of off on out outside put
    room s secret secretly so that the their them there this through to truth unnoticed unseen up was what where
    window with""".split()
)
"""Words after the verb that name nothing else than the step does."""
_PAST = {"gone": "went", "taken": "took", "hidden": "hid", "seen": "saw", "fallen": "fell", "come": "came"}
_PAST |= {"been": "was", "woken": "woke"}
_PRESENT = {past: third for _, third, past in map(inflections, "do stay put move hide place tell".split())}
_PRESENT |= {"was": "is"}


def retellings(told: Story, supposition: Supposition) -> list[Revision]:
    story = parse_story(told.steps, told.convention, "in")
    person, verb = supposition.person or "", supposition.verb
    first, _, rest = supposition.predicate.partition(" ")
    predicate = f"{_PAST.get(first.casefold(), first)} {rest}".strip()
    about = supposition.complement
    if supposition.denied:
        return _undoing(story, person, _RULES.get(verb, frozenset()), about)
    if verb == "wake":
        return _undoing(story, person, _DRIFTING, about)
    if verb == "stay" and not supposition.secretly:
        absences = (_undoing(story, person, rules, about, staying=True) for rules in (_LEAVING, frozenset(["away"])))
        return next(filter(None, absences), [])
    if verb in ("watch", "spy"):
        return _undoing(story, person, _MISSING, about) or _watching(story, person, about)
    return _doing(story, person, predicate, supposition.instead)


def _revision(description: str, steps: tuple[str, ...]) -> Revision:
    return Revision(description, (Retell(steps),))


def _undoing(
    story: ParsedStory, person: str, rules: frozenset[str], about: str, staying: bool = False
) -> list[Revision]:
    found = [
        index
        for index, resolved in enumerate(story.clauses)
        if any(person in each.who and each.clause.rule in rules for each in resolved)
        and _speaks_of(story, index, about, staying)
    ]
    # "Had not moved it to the box" picks the step that names the box.
    named = [index for index in found if about and about.split()[-1] in story.steps[index].text]
    return [_revision(f"Undo {_step(story, index)}", _without(story, person, rules, index)) for index in named or found]


def _speaks_of(story: ParsedStory, index: int, about: str, staying: bool = False) -> bool:
    """Whether the step has all that the words name. To have "heard a noise" is not to have seen the move."""
    told = story.story
    # One cannot stay in the room that one was going to.
    rooms = (each.name for each in told.entities if each.kind == "room" and each.step <= index)
    goals = {action.destination for action in story.steps[index].actions if isinstance(action, Leave)}
    known = [*told.people, *(room for room in rooms if not (staying and room in goals))]
    known += [] if staying else [told.steps[index], told.paraphrases[index]]
    return _words(about) <= _FILLER | _words(" ".join(known))


def _words(text: str) -> set[str]:
    return set(re.findall(r"\w+", text.casefold()))


def _without(story: ParsedStory, person: str, rules: frozenset[str], index: int) -> tuple[str, ...]:
    """Also drops what only made sense after it: the return from a trip, the waking from a sleep."""
    sequels = {_LEAVING: _RETURNING, frozenset(["away"]): _RETURNING, _DRIFTING: frozenset(["wake"])}.get(
        rules, frozenset()
    )
    reminders = {_LEAVING: {"away", "spied"}, _DRIFTING: set(_DRIFTING)}.get(rules, set())
    texts = [step.text for step in story.steps]
    started, finished = False, not sequels
    for at in range(index, len(texts)):
        kept = []
        for each in story.clauses[at]:
            rule, theirs = each.clause.rule, person in each.who
            undone = theirs and at == index and rule in rules and not (started and sequels)
            follows = theirs and started and not finished and rule in sequels | reminders
            started |= undone
            finished |= follows and rule in sequels
            if not (undone or follows):
                kept.append(each)
            elif others := tuple(who for who in each.who if who != person):
                kept.append(replace(each, who=others))
            elif undone and (instead := _instead(each, story.clauses[at])):
                kept.append(_saying(each, instead))
        if kept != list(story.clauses[at]):
            texts[at] = _sentence(kept)
    for at in range(index + 1, len(texts)) if not sequels and rules.isdisjoint(_ASIDES) else ():
        if any(each.clause.rule not in _ASIDES for each in story.clauses[at]):
            break
        texts[at] = ""
    return tuple(filter(None, texts))


def _instead(undone: ResolvedClause, sentence: Sequence[ResolvedClause]) -> str | None:
    """What a person does in place of their only action in a sentence, so that they stay in the story."""
    theirs = [each for each in sentence if each.who == undone.who]
    if undone.clause.rule == "away":
        return "was there"
    if undone.clause.rule in _MOVING and undone is theirs[0] and all(each.clause.rule in _MOVING for each in theirs):
        return "did nothing"
    # Unless the story says so, nobody is known to be still there.
    return "stayed" if undone.clause.rule in _LEAVING | _DRIFTING and undone is theirs[-1] else None


def _saying(resolved: ResolvedClause, predicate: str) -> ResolvedClause:
    """The clause with other words, given in the past tense and put into the tense of the old ones."""
    verb, _, rest = predicate.partition(" ")
    old = resolved.clause.predicate.split()[0]
    if old.endswith("s") and old != "was":
        predicate = f"{_PRESENT.get(verb, verb)} {rest}".strip()
    return replace(resolved, clause=replace(resolved.clause, predicate=predicate))


def _watching(story: ParsedStory, person: str, about: str) -> list[Revision]:
    texts = story.story.steps
    placings = (event for event in story.story.events if any(fact.attribute == "place" for fact in event.facts))
    unseen = dict.fromkeys(event.span.step for event in placings if not reaches(event, [person]))
    missed = [index for index in unseen if any(each.clause.rule == "put" for each in story.clauses[index])]
    missed = [index for index in missed if _speaks_of(story, index, about)]
    watching = f"{person} was secretly watching."
    return [
        _revision(f"{person} sees {_step(story, at)}", (*texts[: at + 1], watching, *texts[at + 1 :])) for at in missed
    ]


def _doing(story: ParsedStory, person: str, predicate: str, instead: bool) -> list[Revision]:
    sentence = f"{person[0].upper()}{person[1:]} {predicate}."
    texts = [step.text for step in story.steps]
    at_the_end = [_revision(f"Add {quoted(sentence)} at the end", (*texts, sentence))]
    parsed = parse(sentence)
    if parsed is None or not instead:
        return at_the_end if parsed else []
    rule = parsed.clauses[-1].rule
    replaced = []
    for index, resolved in enumerate(story.clauses):
        for old in (
            each for each in resolved if each.who == (person,) and each.clause.rule == rule and rule in ("put", "tell")
        ):
            new = [_saying(each, predicate) if each is old else each for each in resolved]
            replaced.append(
                _revision(f"Change {_step(story, index)}", (*texts[:index], _sentence(new), *texts[index + 1 :]))
            )
    moves = [
        index for index, resolved in enumerate(story.clauses) if any(each.clause.rule == "put" for each in resolved)
    ]
    if replaced or not moves or rule not in _LEAVING | _RETURNING | _DRIFTING:
        return replaced or at_the_end
    last = moves[-1]
    for later in range(last + 1, len(texts)) if rule in _RETURNING else ():
        if any(person in each.who and each.clause.rule in _RETURNING for each in story.clauses[later]):
            rest = _without(story, person, _RETURNING, later)[last:]
            return [_revision(f"Move {_step(story, later)} before step {last + 1}", (*texts[:last], sentence, *rest))]
    earlier = _revision(f"Add {quoted(sentence)} before step {last + 1}", (*texts[:last], sentence, *texts[last:]))
    return [earlier, *at_the_end]


def _step(story: ParsedStory, index: int) -> str:
    return f"step {index + 1}, {quoted(story.steps[index].text, 60)}"


def _sentence(resolved: Sequence[ResolvedClause]) -> str:
    """The clauses as a sentence again. People are named, since a pronoun may have lost its antecedent."""
    text = ""
    for at, each in enumerate(resolved):
        joint, before = each.clause.joint, resolved[at - 1] if at else None
        subordinate = joint in SUBORDINATING
        if before is None:
            text += f"{joint} " if subordinate and len(resolved) > 1 else ""
        else:
            text += f" {joint} " if joint else ", "
        elided = before is not None and each.clause.subject == "" and before.who == each.who
        names = listed(each.who) if each.who else ""
        text += each.clause.predicate if elided or not names else f"{names} {each.clause.predicate}"
    return f"{text[0].upper()}{text[1:]}." if text else ""
