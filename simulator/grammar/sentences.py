"""Reads a story's sentences into actions, each in the light of those before it."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cached_property, lru_cache

from doxa.simulator.convention import Convention
from doxa.simulator.grammar.clauses import Interpreter
from doxa.simulator.grammar.context import ONLOOKING, Chronicle, check_context, check_scopes, is_undated
from doxa.simulator.grammar.parser import SUBORDINATING, Clause, Parse, parse
from doxa.simulator.grammar.patterns import are_people
from doxa.simulator.grammar.references import split_noun_phrase
from doxa.simulator.grammar.templates import TemplateInterpreter, parse_template
from doxa.simulator.reader import GRAMMAR
from doxa.simulator.story import Entity, Gap, Span, Story
from doxa.simulator.support.errors import NotUnderstood, Unclear
from doxa.simulator.text import lexicon
from doxa.simulator.world.actions import Action, Aside, Place, Step, paraphrase
from doxa.simulator.world.simulation import simulate

_BACKGROUND = frozenset(["away", "asleep", "distracted", "be in", "stay", "scenery"])
_MOST_CLAUSES = 5_000


@dataclass(frozen=True, slots=True)
class ResolvedClause:
    """A clause, and the people whom its subject stands for."""

    clause: Clause
    who: tuple[str, ...]


@dataclass(frozen=True)
class ParsedStory:
    steps: tuple[Step, ...]
    clauses: tuple[tuple[ResolvedClause, ...], ...]
    guesses: tuple[int, ...]
    """Steps that move a thing "to" something which may be a container or a surface."""
    interpreter: Interpreter
    convention: Convention

    @cached_property
    def story(self) -> Story:
        """Raises `NotUnderstood` at the first action that does not fit what came before."""
        return self.completed(simulate(self.steps, self.convention))

    def completed(self, played: Story) -> Story:
        """The played story with what only the text shows, such as the people who never act."""
        others = (entity for entity in played.entities if entity.kind != "person")
        gaps = (Gap(Span(step), "it does not say whether that is in or on") for step in self.guesses)
        paraphrases = tuple(map(paraphrase, self.steps))
        return replace(
            played, entities=(*self._people, *others), gaps=tuple(gaps), reader=GRAMMAR, paraphrases=paraphrases
        )

    @cached_property
    def _people(self) -> list[Entity]:
        """In order of first mention."""
        text = " ".join(step.text for step in self.steps)

        def first_mention(name: str) -> int:
            found = re.search(rf"(?i)(?<!\w){re.escape(name)}(?!\w)", text)
            return found.start() if found else len(text)

        return [Entity(name, "person") for name in sorted(self.interpreter.people.names.values(), key=first_mention)]


@lru_cache(maxsize=8)
def parse_story(sentences: tuple[str, ...], convention: Convention, guess: str) -> ParsedStory:
    """Raises `NotUnderstood` at the first sentence that it cannot read in full. Further questions reuse the result.

    `guess` is "in" or "on", for a thing that is moved "to" something unfamiliar.
    """
    templated = convention is Convention.EXPLORETOM
    parses = list(_parses(sentences, templated))
    interpreter = TemplateInterpreter if templated else Interpreter
    story = interpreter(guess, _homonyms([clause for parsed in parses if parsed for clause in parsed.clauses]))
    steps, resolved = [], []
    earlier: list[Clause] = []
    chronicle = Chronicle()
    guesses: list[int] = []
    losses: list[tuple[int, str]] = []
    for index, (text, parsed) in enumerate(zip(sentences, parses, strict=True)):
        try:
            actions, done = _sentence(parsed, story, earlier, chronicle)
        except Unclear as why:
            raise NotUnderstood(text, str(why), index + 1) from None
        steps.append(Step(text, tuple(actions)))
        resolved.append(tuple(done))
        guesses += [index] * (len(story.things.guessed) - len(guesses))
        losses += [(index, noun) for noun in story.lost[len(losses) :]]
    tracked = {lexicon.head(name) for name in story.things.nouns.names}
    for index, noun in losses:
        if lexicon.head(noun) in tracked:
            raise NotUnderstood(sentences[index], f"it does not say where the {noun} went", index + 1)
    return ParsedStory(tuple(steps), tuple(resolved), tuple(guesses), story, convention)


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
) -> tuple[list[Action], list[ResolvedClause]]:
    """Adds its clauses to `earlier`, and its actions to `chronicle`."""
    if parsed is None:
        raise Unclear("it has a word or a construction that is not modelled")
    story.people.next_sentence()
    story.things.next_sentence()
    clauses = parsed.clauses
    check_scopes(clauses)
    groups: list[list[Action]] = []
    resolved = []
    who: tuple[str, ...] = ()
    for at, clause in enumerate(clauses):
        if clause.subject != "":
            who = _subject(clause, story)
        elif not who:
            raise Unclear("it is not clear who does that")
        check_context(parsed, clause, earlier, story)
        groups.append(story.actions(*_in_context(parsed, at, who)))
        if clause.joint in SUBORDINATING:
            chronicle.check(clause.joint, groups[-1])
        if is_undated(parsed, clause, earlier):
            story.undated += groups[-1]
        earlier.append(clause)
        resolved.append(ResolvedClause(clause, who))
    actions = _without_handovers([action for group in _in_time_order(clauses, groups) for action in group])
    if "meanwhile" in parsed.openers:
        story.undated += actions
    if parsed.unaware and clauses[0].rule not in ONLOOKING:
        if not are_people(parsed.unaware) or len(actions) != 1 or not isinstance(actions[0], Place):
            raise Unclear("it is not clear who misses what")
        actions += [Aside(person, "missed") for person in story.people.group(parsed.unaware, besides=who)]
    chronicle.add(actions)
    return actions, resolved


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


def _in_time_order(clauses: tuple[Clause, ...], groups: list[list[Action]]) -> list[list[Action]]:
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


def _without_handovers(actions: list[Action]) -> list[Action]:
    """Taking a thing and putting it down in one breath is one move, and secret if either part is."""
    merged: list[Action] = []
    for action in actions:
        last = merged[-1] if merged else None
        if (
            isinstance(action, Place)
            and isinstance(last, Place)
            and (last.thing, *last.spot) == (action.thing, "with", action.person)
        ):
            action = replace(action, secret=action.secret or last.secret)
            merged.pop()
        merged.append(action)
    return merged
