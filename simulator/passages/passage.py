"""Parses a labelled passage, and finds its faults."""

import re
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field

from doxa.simulator.annotation import Awareness, ValueKind
from doxa.simulator.passages.marks import Alignment, Mark, standoff_marks, tale_text, unmarked
from doxa.simulator.reader import Reading
from doxa.simulator.statements import Asked, Attitude, Sought, Statement, Tense, reading_of
from doxa.simulator.story import Entity, Span
from doxa.simulator.support.errors import InputError, quoted
from doxa.simulator.text.answers import listed
from doxa.simulator.text.sentences import split_sentences

NO_BELIEF, NEITHER = "0", "-"
"""What an option may mean, besides a value."""
_PARTS = re.compile(r"(?s)(?P<head>.*?)\n---\n(?P<text>.*)\n---\n(?P<tail>.*)")
_BELIEVER = re.compile(r"\{([A-Z]) ([^{}]+)\}")
_KINDS = {"false": ValueKind.CLAIM, "past": ValueKind.PAST}
_QUERY = re.compile(
    r"(?P<fact>\d+)(?: (?:is(?P<values>(?: [a-z]\b)+)|(?P<attitude>knows|wrong)|(?P<sought>who|when)|(?P<not>not)|"
    r"(?P<tense>first|ever)|at (?P<moment>t\d+)|order(?P<order>(?: [A-Z]\b)+)))*"
)


@dataclass(frozen=True, slots=True)
class LabelledFact:
    clause: str
    """Such as "where the key is"."""
    values: Mapping[str, str]
    """For each letter, a whole statement."""
    assumed: str | None = None
    statements: list[Statement] = field(default_factory=list)


@dataclass(frozen=True, slots=True)
class Question:
    text: str
    believers: tuple[tuple[int, int], ...]
    """The offsets of their names, outermost first."""
    fact: LabelledFact
    asked: Asked
    options: tuple[tuple[str, str], ...] = ()
    """Each with what it means."""
    answer: str | None = None
    """As its writer gave it."""


@dataclass(frozen=True, slots=True)
class Passage:
    """People and values go by their letters."""

    name: str
    steps: tuple[str, ...]
    cast: Mapping[str, tuple[str, ...]]
    facts: tuple[LabelledFact, ...] = ()
    questions: tuple[Question, ...] = ()
    presence: tuple[tuple[Span, Mapping[str, Awareness]], ...] = ()
    """Who can see and hear, from each point on."""
    mentions: tuple[tuple[Span, str], ...] = ()
    """Besides the cast's names, each with the letters of those meant. With no letter, the text leaves that open."""
    speakers: tuple[tuple[Span, str], ...] = ()

    def reading(self, question: Question) -> Reading:
        people = [Entity(letter, "person") for letter in self.cast]
        return reading_of(self.steps, people, question.fact.statements, question.asked, question.fact.assumed)


NO_FACT = LabelledFact("", {})


def split_passages(text: str) -> list[str]:
    return [block.strip() for block in re.split(r"(?m)^(?=# .*\ncast:)", text) if block.strip()]


def parse_passage(source: str) -> Passage:
    if not (parts := _PARTS.fullmatch(source)):
        raise InputError("A passage needs its text between two lines of ---.")
    title, *head = parts["head"].splitlines()
    fields = {name: value.strip() for name, _, value in (line.partition(":") for line in head)}
    cast = dict(map(_person, filter(str.strip, fields["cast"].split(";"))))
    if "tale" in fields:
        marks = standoff_marks(text := tale_text(fields["tale"]), parts["text"])
    else:
        text, marks = unmarked(parts["text"])
    lines = list(filter(None, map(str.strip, parts["tail"].splitlines())))
    facts = dict(_fact(line) for line in lines if not line.startswith("?"))
    steps = tuple(split_sentences(text))
    alignment, presence, moments = Alignment(text, steps), [], {}
    for mark in marks:
        if mark.note.startswith("@"):
            presence.append((alignment.point(mark.start), _people(mark.note[1:].split(), cast)))
        elif re.fullmatch(r"t\d+", mark.note):
            moments[mark.note] = alignment.point(mark.start)
        else:
            _add_statement(mark, alignment, facts, cast)
    questions = tuple(_question(line, facts, moments, cast) for line in lines if line.startswith("?"))
    return Passage(title.removeprefix("# "), steps, cast, tuple(facts.values()), questions, tuple(presence))


def _person(text: str) -> tuple[str, tuple[str, ...]]:
    if not (parts := re.fullmatch(r"([A-Z]) (.+)", text.strip())):
        raise InputError(f"{quoted(text)} should be a capital letter and names.")
    return parts[1], tuple(name.strip() for name in parts[2].split(" / "))


def _fact(line: str) -> tuple[str, LabelledFact]:
    if not (parts := re.fullmatch(r"(\d+): (.+?); ([a-z]\*? .+)", line)):
        raise InputError(f"{quoted(line)} should be a number, a clause and lettered values, or a question.")
    values = [each.split(" ", 1) for each in re.split(r"; (?=[a-z]\*? )", parts[3])]
    assumed = next((letter[0] for letter, _ in values if letter.endswith("*")), None)
    return parts[1], LabelledFact(parts[2], {letter[0]: words for letter, words in values}, assumed)


def _people(words: Sequence[str], cast: Mapping[str, object]) -> dict[str, Awareness]:
    people = {}
    for word in words:
        who, _, how = word.partition(":")
        if who not in cast or (how and how.upper() not in Awareness.__members__):
            raise InputError(f"{quoted(word)} is no mark, and nobody in the cast.")
        people[who] = Awareness[how.upper() or "OPEN"]
    return people


def _add_statement(
    mark: Mark, alignment: Alignment, facts: Mapping[str, LabelledFact], cast: Mapping[str, object]
) -> None:
    head, *words = mark.note.split() or [""]
    number, value = (head, None) if "gone" in words else (head[:-1], head[-1:])
    if number not in facts or (value and value not in facts[number].values):
        raise InputError(f"{quoted('{' + mark.note + '}')} has a fact or a value that is not listed.")
    if mark.start == mark.end:
        raise InputError(f"{quoted('{' + mark.note + '}')} needs «words» before it.")
    kind = next((_KINDS[word] for word in words if word in _KINDS), ValueKind.REAL if value else ValueKind.CLAIM)
    people = _people([word for word in words if word not in (*_KINDS, "ref", "gone")], cast)
    facts[number].statements.append(Statement(alignment.words(*mark[:2]), value, kind, people, "ref" not in words))


def _question(
    line: str, facts: Mapping[str, LabelledFact], moments: Mapping[str, Span], cast: Mapping[str, object]
) -> Question:
    asking, _, answer = line.removeprefix("?").partition("=>")
    wording, query, offered, *_ = *(part.strip() for part in asking.split("|")), "", ""
    text, believers = without_braces(wording)
    if query == "other":
        return Question(text, (), NO_FACT, Asked(Attitude.OTHER))
    parts = _QUERY.fullmatch(query)
    if not parts or parts["fact"] not in facts or (parts["moment"] and parts["moment"] not in moments):
        raise InputError(f"{quoted(query)} is no query on this passage's facts and moments.")
    if parts["order"]:
        ranked = [next((each for each in believers if each[0] == who), None) for who in parts["order"].split()]
        believers = list(filter(None, ranked))
    fact, values = facts[parts["fact"]], tuple((parts["values"] or "").split())
    options = tuple((each[2:].strip(), each[0]) for each in map(str.strip, offered.split("//")) if each)
    chain = tuple(who for who, _ in believers)
    meant = {*values, *(meaning for _, meaning in options)}
    if not cast.keys() >= set(chain) or meant - {*fact.values, NO_BELIEF, NEITHER}:
        raise InputError(f"{quoted(line)} has a person or a value that is not listed.")
    asked = Asked(
        Attitude.IS if values else Attitude[(parts["attitude"] or "value").upper()],
        chain,
        values,
        Sought[(parts["sought"] or "answer").upper()],
        bool(parts["not"]),
        Tense.AT if parts["moment"] else Tense[(parts["tense"] or "end").upper()],
        moments.get(parts["moment"]),
    )
    if asked.attitude is Attitude.VALUE and (asked.negated or asked.sought):
        raise InputError(f"In {quoted(query)}, `not`, `who` and `when` need `is`, `knows` or `wrong`.")
    return Question(text, tuple(span for _, span in believers), fact, asked, options, answer.strip() or None)


def without_braces(wording: str) -> tuple[str, list[tuple[str, tuple[int, int]]]]:
    """A question's plain words, and each believer's letter and offsets."""
    text, believers, position = "", [], 0
    for believer in _BELIEVER.finditer(wording):
        text += wording[position : believer.start()]
        believers.append((believer[1], (len(text), len(text + believer[2]))))
        text, position = text + believer[2], believer.end()
    return text + wording[position:], believers


def faults(source: str) -> Iterator[str]:
    try:
        passage = parse_passage(source)
    except InputError as fault:
        yield str(fault)
        return
    for question in passage.questions:
        if question.asked.attitude is Attitude.OTHER or question.asked.sought is Sought.WHEN:
            continue
        found, written = passage.reading(question).answer.text or NO_BELIEF, question.answer or ""
        if question.asked.sought is Sought.WHO:
            written = listed([who for who in passage.cast if who in written.split()])
        if found != written:
            yield f"{quoted(question.text)} has the answer {written or 'missing'}, but the marks give {found}."
        elif question.options and question.asked.attitude is not Attitude.VALUE:
            yield f"{quoted(question.text)} may have options only if it asks for the value."
        elif question.options and found not in dict(question.options).values():
            yield f"No option of {quoted(question.text)} means {found}."


def with_offsets(source: str) -> str:
    """A tale's passage without the tale's words."""
    parts, tale = _PARTS.fullmatch(source), re.search(r"(?m)^tale: (.+)$", source)
    if not (parts and tale):
        return source
    marks = standoff_marks(tale_text(tale[1].strip()), parts["text"])
    return "\n".join([parts["head"], "---", *(f"«{a}-{b}»{{{note}}}" for a, b, note in marks), "---", parts["tail"]])
