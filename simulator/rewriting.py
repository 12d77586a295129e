"""Rewrites a story so that a supposition is true: "Sally had stayed"."""

import re
from collections.abc import Sequence
from dataclasses import dataclass, replace

from doxa.simulator.convention import Convention
from doxa.simulator.grammar.grammar import PERSON
from doxa.simulator.grammar.parser import SUBORDINATING, parse
from doxa.simulator.grammar.reader import Deed, StoryReading, read_story
from doxa.simulator.stage import stage
from doxa.simulator.support.errors import quoted
from doxa.simulator.text.answers import listed
from doxa.simulator.text.lexicon import inflections

_LEAVING = frozenset(["leave", "go", "errand"])
_RETURNING = frozenset(["return", "enter", "enter known"])
_MOVING = frozenset(["put", "take", "carry", "give"])
_DRIFTING = frozenset(["asleep", "distracted"])
_WATCHING = frozenset(["watched", "spied"])
_MISSING = frozenset(["missed", "not looking"])
_ASIDES = _WATCHING | _MISSING | {"believed", "doubted"}
_VERBS = {
    form: rules
    for verbs, rules in {
        "leave exit go": _LEAVING,
        "come return enter": _RETURNING,
        "move put hide take place carry": _MOVING,
        "fall doze asleep distracted slept": _DRIFTING,
        "watch see notice overhear watching": _WATCHING,
        "tell lie say text call claim whisper announce": frozenset(["tell"]),
        "look open peek": frozenset(["look"]),
        "read": frozenset(["read label", "read message"]),
        "believe": frozenset(["believed"]),
    }.items()
    for verb in verbs.split()
    for form in inflections(verb)
}
_PAST = {"gone": "went", "taken": "took", "hidden": "hid", "seen": "saw", "fallen": "fell", "come": "came"}
_PAST |= {"been": "was", "woken": "woke"}
_PRESENT = {past: third for _, third, past in map(inflections, "do stay put move hide place tell".split())}
_PRESENT |= {"was": "is"}
_SUPPOSITION = re.compile(
    rf"(?P<person>{PERSON}) (?P<had>had(?:n't)? )?"
    r"(?P<denied>(?:did|does|was|were)(?:n't| not) |not |never )?(?P<rest>.+)",
    re.IGNORECASE,
)
_AWAKE = re.compile(r"(?:stayed|stays|was|were) awake|(?:paid|was paying) attention")
_STAYED = re.compile(r"(?:stay(?:ed|s)?|remain(?:ed|s)?)\b.*|(?:was|were) (?:there|present|in the room)")


@dataclass(frozen=True, slots=True)
class Rewrite:
    description: str
    steps: tuple[str, ...]


def rewrites(steps: Sequence[str], supposition: str, convention: Convention) -> list[Rewrite]:
    """Each way to make the supposition true. Raises `NotUnderstood` for a story that cannot be read."""
    story = read_story(steps, convention=convention)
    match = _SUPPOSITION.fullmatch(supposition.strip(" ?.!"))
    if not match or not (person := story.interpreter.people.known(match["person"])):
        return []
    verb, _, remainder = re.sub(r" (?:instead|earlier|sooner|in time)$", "", match["rest"]).partition(" ")
    predicate = f"{_PAST.get(verb.casefold(), verb)} {remainder}".strip()
    rules = next((_VERBS[word] for word in predicate.casefold().split()[:2] if word in _VERBS), frozenset())
    if match["denied"] or (match["had"] or "").casefold().startswith("hadn"):
        return _undoing(story, person, rules, predicate)
    if _AWAKE.fullmatch(predicate):
        return _undoing(story, person, _DRIFTING, "")
    if _STAYED.fullmatch(predicate):
        return _undoing(story, person, _LEAVING, "") or _undoing(story, person, frozenset(["away"]), "")
    if rules == _WATCHING:
        return _undoing(story, person, _MISSING, "") or _watching(story, person, convention)
    return _doing(story, person, predicate, instead=bool(match["had"]) or match["rest"].endswith(" instead"))


def _undoing(story: StoryReading, person: str, rules: frozenset[str], predicate: str) -> list[Rewrite]:
    found = [
        index
        for index, deeds in enumerate(story.deeds)
        if any(person in deed.who and deed.clause.rule in rules for deed in deeds)
    ]
    # "Had not moved it to the box" picks the step that names the box.
    named = [index for index in found if predicate.split()[1:] and predicate.split()[-1] in story.steps[index].text]
    return [Rewrite(f"Undo {_step(story, index)}", _without(story, person, rules, index)) for index in named or found]


def _without(story: StoryReading, person: str, rules: frozenset[str], index: int) -> tuple[str, ...]:
    """Also drops what only made sense after the deed: the return from a trip, the waking from a sleep."""
    sequels = {_LEAVING: _RETURNING, frozenset(["away"]): _RETURNING, _DRIFTING: frozenset(["wake"])}.get(
        rules, frozenset()
    )
    reminders = {_LEAVING: {"away", "spied"}, _DRIFTING: set(_DRIFTING)}.get(rules, set())
    texts = [step.text for step in story.steps]
    started, finished = False, not sequels
    for at in range(index, len(texts)):
        kept = []
        for deed in story.deeds[at]:
            rule, theirs = deed.clause.rule, person in deed.who
            undone = theirs and at == index and rule in rules and not (started and sequels)
            follows = theirs and started and not finished and rule in sequels | reminders
            started |= undone
            finished |= follows and rule in sequels
            if not (undone or follows):
                kept.append(deed)
            elif others := tuple(who for who in deed.who if who != person):
                kept.append(replace(deed, who=others))
            elif undone and (instead := _instead(deed, story.deeds[at])):
                kept.append(_saying(deed, instead))
        if kept != list(story.deeds[at]):
            texts[at] = _sentence(kept)
    for at in range(index + 1, len(texts)) if not sequels and rules.isdisjoint(_ASIDES) else ():
        if any(deed.clause.rule not in _ASIDES for deed in story.deeds[at]):
            break
        texts[at] = ""
    return tuple(filter(None, texts))


def _instead(undone: Deed, sentence: Sequence[Deed]) -> str | None:
    """What a person does in place of their only deed in a sentence, so that they stay in the story."""
    theirs = [deed for deed in sentence if deed.who == undone.who]
    if undone.clause.rule == "away":
        return "was there"
    if undone.clause.rule in _MOVING and undone is theirs[0] and all(deed.clause.rule in _MOVING for deed in theirs):
        return "did nothing"
    return "stayed" if undone.clause.rule in _LEAVING | _DRIFTING and len(theirs) == 1 else None


def _saying(deed: Deed, predicate: str) -> Deed:
    """The deed with other words, given in the past tense and put into the tense of the old ones."""
    verb, _, rest = predicate.partition(" ")
    old = deed.clause.predicate.split()[0]
    if old.endswith("s") and old != "was":
        predicate = f"{_PRESENT.get(verb, verb)} {rest}".strip()
    return replace(deed, clause=replace(deed.clause, predicate=predicate))


def _watching(story: StoryReading, person: str, convention: Convention) -> list[Rewrite]:
    timeline, texts = stage(story.steps, convention), [step.text for step in story.steps]
    missed = [
        index
        for index, updates in enumerate(timeline.updates)
        if any(deed.clause.rule == "put" for deed in story.deeds[index])
        and any(
            any(f.kind == "place" for f in update.shown) and not update.view.reaches([person]) for update in updates
        )
    ]
    watching = f"{person} was secretly watching."
    return [
        Rewrite(f"{person} sees {_step(story, at)}", (*texts[: at + 1], watching, *texts[at + 1 :])) for at in missed
    ]


def _doing(story: StoryReading, person: str, predicate: str, instead: bool) -> list[Rewrite]:
    sentence = f"{person[0].upper()}{person[1:]} {predicate}."
    texts = [step.text for step in story.steps]
    at_the_end = [Rewrite(f"Add {quoted(sentence)} at the end", (*texts, sentence))]
    parsed = parse(sentence)
    if parsed is None or not instead:
        return at_the_end if parsed else []
    rule = parsed.clauses[-1].rule
    replaced = []
    for index, deeds in enumerate(story.deeds):
        for old in (
            deed for deed in deeds if deed.who == (person,) and deed.clause.rule == rule and rule in ("put", "tell")
        ):
            new = [_saying(d, predicate) if d is old else d for d in deeds]
            replaced.append(
                Rewrite(f"Change {_step(story, index)}", (*texts[:index], _sentence(new), *texts[index + 1 :]))
            )
    moves = [index for index, deeds in enumerate(story.deeds) if any(deed.clause.rule == "put" for deed in deeds)]
    if replaced or not moves or rule not in _LEAVING | _RETURNING | _DRIFTING:
        return replaced or at_the_end
    last = moves[-1]
    for later in range(last + 1, len(texts)) if rule in _RETURNING else ():
        if any(person in deed.who and deed.clause.rule in _RETURNING for deed in story.deeds[later]):
            rest = _without(story, person, _RETURNING, later)[last:]
            return [Rewrite(f"Move {_step(story, later)} before step {last + 1}", (*texts[:last], sentence, *rest))]
    earlier = Rewrite(f"Add {quoted(sentence)} before step {last + 1}", (*texts[:last], sentence, *texts[last:]))
    return [earlier, *at_the_end]


def _step(story: StoryReading, index: int) -> str:
    return f"step {index + 1}, {quoted(story.steps[index].text, 60)}"


def _sentence(deeds: Sequence[Deed]) -> str:
    """The clauses as a sentence again. People are named, since a pronoun may have lost its antecedent."""
    text = ""
    for at, deed in enumerate(deeds):
        joint, before = deed.clause.joint, deeds[at - 1] if at else None
        subordinate = joint in SUBORDINATING
        if before is None:
            text += f"{joint} " if subordinate and len(deeds) > 1 else ""
        else:
            text += f" {joint} " if joint else ", "
        elided = before is not None and deed.clause.subject == "" and before.who == deed.who
        names = listed(deed.who) if deed.who else ""
        text += deed.clause.predicate if elided or not names else f"{names} {deed.clause.predicate}"
    return f"{text[0].upper()}{text[1:]}." if text else ""
