"""Reads a whole problem into events and a question."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace

from doxa.simulator.convention import Convention
from doxa.simulator.grammar import strangers
from doxa.simulator.grammar.clauses import Interpreter
from doxa.simulator.grammar.context import ONLOOKING, check_context, check_scopes, is_undated
from doxa.simulator.grammar.grammar import are_people
from doxa.simulator.grammar.parser import SUBORDINATING, Clause, Parse, parse
from doxa.simulator.grammar.questions import read_question
from doxa.simulator.grammar.references import split_noun_phrase
from doxa.simulator.grammar.retelling import Chronicle
from doxa.simulator.grammar.templates import TemplateInterpreter, parse_template
from doxa.simulator.problem import Problem
from doxa.simulator.support.errors import NotUnderstood, Unclear
from doxa.simulator.text import lexicon
from doxa.simulator.world.actions import Aside, Event, Place, Question, Step

_BACKGROUND = frozenset(["away", "asleep", "distracted", "be in", "stay", "scenery"])
_MOST_CLAUSES = 5_000


@dataclass(frozen=True, slots=True)
class Reading:
    steps: tuple[Step, ...]
    question: Question
    guesses: tuple[int, ...]
    """Steps that move a thing "to" something which may be a container or a surface."""
    cast: tuple[str, ...] = ()
    """Everyone, in order of first mention."""
    undated: tuple[Event, ...] = ()
    """Events that may have come before the one that is told before them."""
    admired: frozenset[tuple[str, str]] = frozenset()
    """People, each with a thing that they may have seen without the story saying how."""


@dataclass(frozen=True, slots=True)
class Deed:
    """A clause, and the people whom its subject stands for."""

    clause: Clause
    who: tuple[str, ...]


@dataclass(frozen=True, slots=True)
class StoryReading:
    steps: tuple[Step, ...]
    deeds: tuple[tuple[Deed, ...], ...]
    guesses: tuple[int, ...]
    interpreter: Interpreter


def read(problem: Problem, guess: str = "in") -> Reading:
    """Raises `NotUnderstood` at the first sentence that it cannot read in full."""
    story = read_story(problem.steps, guess, problem.convention)
    try:
        question = read_question(problem.question, story.interpreter, story.steps)
    except Unclear as why:
        raise NotUnderstood(problem.question, str(why)) from None
    if doubt := min(_doubtful_names(story, question, problem.convention), default=None):
        index, why_not = doubt
        raise NotUnderstood(problem.steps[index], why_not, index + 1)
    text = " ".join(problem.steps)

    def first_mention(name: str) -> int:
        found = re.search(rf"(?i)(?<!\w){re.escape(name)}(?!\w)", text)
        return found.start() if found else len(text)

    cast = sorted(story.interpreter.people.names.values(), key=first_mention)
    return Reading(
        story.steps,
        question,
        story.guesses,
        tuple(cast),
        tuple(story.interpreter.undated),
        frozenset(story.interpreter.admired),
    )


def _doubtful_names(story: StoryReading, question: Question, convention: Convention) -> Iterator[strangers.Doubt]:
    clauses = [[deed.clause for deed in deeds] for deeds in story.deeds]
    yield from strangers.doubtful_things(clauses, question, story.interpreter.origin_untold)
    yield from strangers.doubtful_list_heads(clauses, story.steps, question)
    # Its templates introduce nobody who only talks or watches.
    if convention is not Convention.EXPLORETOM:
        yield from strangers.doubtful_people(story.steps, question)


def read_story(
    sentences: Sequence[str], guess: str = "in", convention: Convention = Convention.EVERYDAY
) -> StoryReading:
    templated = convention is Convention.EXPLORETOM
    parses = list(_parses(sentences, templated))
    interpreter = TemplateInterpreter if templated else Interpreter
    story = interpreter(guess, _homonyms([clause for parsed in parses if parsed for clause in parsed.clauses]))
    steps, deeds = [], []
    earlier: list[Clause] = []
    chronicle = Chronicle()
    guesses: list[int] = []
    losses: list[tuple[int, str]] = []
    for index, (text, parsed) in enumerate(zip(sentences, parses, strict=True)):
        try:
            events, done = _sentence(parsed, story, earlier, chronicle)
        except Unclear as why:
            raise NotUnderstood(text, str(why), index + 1) from None
        steps.append(Step(text, tuple(events)))
        deeds.append(tuple(done))
        guesses += [index] * (len(story.props.guessed) - len(guesses))
        losses += [(index, noun) for noun in story.lost[len(losses) :]]
    tracked = {lexicon.head(name) for name in story.props.nouns.names}
    for index, noun in losses:
        if lexicon.head(noun) in tracked:
            raise NotUnderstood(sentences[index], f"it does not say where the {noun} went", index + 1)
    return StoryReading(tuple(steps), tuple(deeds), tuple(guesses), story)


def _parses(sentences: Sequence[str], templated: bool) -> Iterator[Parse | None]:
    """Up to the first sentence that has none."""
    clauses = 0
    for number, text in enumerate(sentences, 1):
        yield (parsed := (parse_template(text) if templated else None) or parse(text))
        if parsed is None:
            return
        if (clauses := clauses + len(parsed.clauses)) > _MOST_CLAUSES:
            raise NotUnderstood(text, f"it follows at most {_MOST_CLAUSES:,} clauses", number)


def _homonyms(clauses: list[Clause]) -> frozenset[str]:
    def noun(phrase: str) -> str:
        return split_noun_phrase(phrase)[1].casefold()

    rooms = {noun(clause.slots["R"]) for clause in clauses if "R" in clause.slots}
    located = {noun(clause.slots["T"]) for clause in clauses if clause.rule == "narrate"}
    return frozenset(rooms & located & lexicon.CONTAINERS)


def _sentence(
    parsed: Parse | None, story: Interpreter, earlier: list[Clause], chronicle: Chronicle
) -> tuple[list[Event], list[Deed]]:
    """Adds its clauses to `earlier`, and its events to `chronicle`."""
    if parsed is None:
        raise Unclear("it has a word or a construction that is not modelled")
    story.people.next_sentence()
    story.props.next_sentence()
    clauses = parsed.clauses
    check_scopes(clauses)
    groups: list[list[Event]] = []
    deeds = []
    who: tuple[str, ...] = ()
    for at, clause in enumerate(clauses):
        if clause.subject != "":
            who = _subject(clause, story)
        elif not who:
            raise Unclear("it is not clear who does that")
        check_context(parsed, clause, earlier, story)
        groups.append(story.events(*_in_context(parsed, at, who)))
        if clause.joint in SUBORDINATING:
            chronicle.check(clause.joint, groups[-1])
        if is_undated(parsed, clause, earlier):
            story.undated += groups[-1]
        earlier.append(clause)
        deeds.append(Deed(clause, who))
    events = _without_handovers([event for group in _in_time_order(clauses, groups) for event in group])
    if "meanwhile" in parsed.openers:
        story.undated += events
    if parsed.unaware and clauses[0].rule not in ONLOOKING:
        if not are_people(parsed.unaware) or len(events) != 1 or not isinstance(events[0], Place):
            raise Unclear("it is not clear who misses what")
        events += [Aside(person, "missed") for person in story.people.group(parsed.unaware, besides=who)]
    chronicle.add(events)
    return events, deeds


def _in_context(parsed: Parse, at: int, who: tuple[str, ...]) -> tuple[str, tuple[str, ...], dict[str, str]]:
    """A clause's rule, people and slots. Its neighbours can change which rule that is."""
    clause, following = parsed.clauses[at], parsed.clauses[at + 1 : at + 2]
    if clause.rule == "watched" and parsed.unaware:
        return "spied", who, clause.slots
    if clause.rule == "find" and any((c.rule, c.subject, c.slots.get("T")) == ("put", "", "it") for c in following):
        return "take", who, {"T": clause.slots["C"]}
    return clause.rule, who, clause.slots


def _subject(clause: Clause, story: Interpreter) -> tuple[str, ...]:
    if clause.subject is None:
        return ()
    likely: tuple[str, ...] = ()
    if clause.rule == "read message":
        likely = tuple(story.unread)
    elif clause.rule in ("believed", "doubted") and story.last_claim:
        likely = story.last_claim.listeners
    listener = story.people.known(clause.slots["B"]) if "B" in clause.slots else None
    return story.people.group(clause.subject, [listener] if listener else [], likely)


def _in_time_order(clauses: tuple[Clause, ...], groups: list[list[Event]]) -> list[list[Event]]:
    subordinate = [at for at, clause in enumerate(clauses) if clause.joint in SUBORDINATING]
    if not subordinate:
        return groups
    at, clause = subordinate[0], clauses[subordinate[0]]
    main_has_subject = at > 0 or (len(clauses) > 1 and clauses[1].subject != "" and clauses[1].joint == "")
    if len(subordinate) > 1 or at not in (0, len(clauses) - 1) or not main_has_subject or clause.subject == "":
        raise Unclear("the order of its events is not clear")
    if clause.joint == "while" and clause.rule not in _BACKGROUND | ONLOOKING:
        raise Unclear("it is not clear who sees what while both things happen")
    main = groups[:at] + groups[at + 1 :]
    if at > 1 and clause.joint != "before" and not all(c.rule in ("take", "put") for c in clauses[:at]):
        raise Unclear("the order of its events is not clear")
    comes_last = clause.joint == "before" or (clause.joint == "while" and clause.rule in ONLOOKING)
    return [*main, groups[at]] if comes_last else [groups[at], *main]


def _without_handovers(events: list[Event]) -> list[Event]:
    """Taking a thing and putting it down in one breath is one move, and secret if either part is."""
    merged: list[Event] = []
    for event in events:
        last = merged[-1] if merged else None
        if (
            isinstance(event, Place)
            and isinstance(last, Place)
            and (last.thing, *last.spot) == (event.thing, "with", event.person)
        ):
            event = replace(event, secret=event.secret or last.secret)
            merged.pop()
        merged.append(event)
    return merged
