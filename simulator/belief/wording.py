"""A query in plain words, so that a user can see what their question was taken to ask."""

import re
from collections.abc import Sequence

from doxa.simulator.annotation import FACT
from doxa.simulator.belief.explanation import fact_words
from doxa.simulator.logic import formula as f
from doxa.simulator.query import WHO, Before, Holds, Is, KnowsValue, Mistaken, Query, ValueOf, When, Who
from doxa.simulator.reader import Reading
from doxa.simulator.story import Fact
from doxa.simulator.text.answers import listed
from doxa.simulator.text.questions import is_asked_outright

ATTITUDE = re.compile(
    r"(?i)\b(?:thinks?|thought|believe[sd]?|expect(?:s|ed|ing)?|assume[sd]?|supposes?|reckons?|imagines?|knows?|knew|"
    r"reali[sz]e[sd]?|(?:un)?aware|heard|told|f(?:ou|i)nd out|"
    r"(?:look|search|check)(?:s|es|ed|ing)?(?: first)?(?: for)?)\b"
)
_FILLER = re.compile(
    r"(?i)\b(?:really|actually|now|still|currently|right now|in reality|(?:at |in )?(?:the )?(?:very )?"
    r"(?:first|start|beginning|end)|originally|initially)\b|(?:, | )(?:when|once|before|after)\b.*|[?.!,]"
)
_ASKING = re.compile(r"(?i)(?:.*?, )?((?:in |at |on )?(?:wh\w+|how)\b.*?) (?:do|does|did|will|would|is|are|was|were)\b")
_WHERE_IS = re.compile(r"(?i)where(?:'s| is| are| was| were) (.+)")


def taken_as(reading: Reading, question: str) -> str | None:
    """Such as "where Ann thinks her coat is, at the end". A network does not name its fact, so the question does."""
    if not (query := reading.query):
        return None
    return f"{_asked(query, question)}, {_time(query)}"


def matter_of(question: str) -> str | None:
    """What it is about, whoever it asks of: "where|her coat is", "that it rains", "whether so" or "about the party"."""
    question = re.sub(
        r"(?i)^(?:when|if|after|once|before) (?!do|did|is|was|will).+?,? (?=wh|do|is |will )", "", question
    )
    *before, rest = ATTITUDE.split(question)
    is_of_knowledge = before and re.search(r"(?i)kn[eo]w|reali|aware|heard|told|out", ATTITUDE.findall(question)[-1])
    if re.match(r"(?i)(?:(?:in|at|on) )?(?:wh|how)", question) and not is_of_knowledge:
        matter = _sought(question)
    elif not before:
        return None
    elif sought := re.search(r"(?i)\b(?:look|search|check)\w* .*\bfor (.+)", question):
        matter = _sought(f"Where is {sought[1]}")
    elif re.match(r"(?i)(?:wh|how|about |of )", topic := _plain(rest)):
        matter = re.sub(r"^((?:what (?:time|day)|how \w+|wh(?!ether)\w+)) ", r"\1|", topic)
    else:
        matter = f"{'that' if is_of_knowledge else 'whether'} {topic}" if len(topic.split()) > 2 else ""
    matter = re.sub(
        r"^(what|who)\|to (?:find|see|be)\b(?= (?:in|on|at|under|inside|outside|behind) )", r"\1|is", matter
    )
    matter = re.sub(r"^(who|what)\|to ", r"\1|will ", matter)
    # "Where is Ann headed?" gives no clause that another question could use.
    is_garbled = re.search(r"\b(?:going|headed|heading|\w+'s \w+ed|to \w+ \w+) (?:\w+ )*(?:is|are)$", matter)
    is_garbled = is_garbled or re.match(r"\w+\|(?:about|of|now)\b", matter)
    return matter if matter.rpartition("|")[2] and not is_garbled else None


def _asked(query: Query, question: str) -> str:
    match query:
        case ValueOf(chain, fact):
            return _with_believers(fact_words(fact) if fact != FACT else _sought(question), chain)
        case Holds(formula):
            return f"whether {_statement(formula, question)}"
        case Who(formula):
            return _statement(formula, question)
        case When(formula):
            return f"since when {_statement(formula, question)}"


def _time(query: Query) -> str:
    if isinstance(query.at, str):
        return f"at the {query.at}"
    span = query.at.spans[0]
    is_before = isinstance(query.at, Before) or (span.start, span.end) == (0, 0)
    return f"{'before' if is_before else 'as of'} step {span.step + 1}"


def _with_believers(clause: str, chain: Sequence[str]) -> str:
    """`clause` starts with what is asked for, which a bar may set off."""
    asking, rest = clause.split("|") if "|" in clause else clause.partition(" ")[::2]
    if rest.startswith("completes “"):
        return f"{clause.replace('|', ' ')}, {' '.join(f'as {each} thinks' for each in chain) or 'in reality'}"
    if not re.match(r"(?i)(?:\w+ )?(?:wh(?!ether)|how)", asking):
        clause = clause.replace("|", " ")
        asking, rest = "what", f"about {clause}" if chain else f"is true of {clause}"
    if not rest:
        *outer, last = chain or ("the story",)
        asking = {"where": "which place", "when": "which time", "who": "which person"}.get(asking, asking)
        return " ".join([asking, *(f"{each} thinks" for each in outer), last, "has in mind" if chain else "gives"])
    return " ".join([asking, *(f"{person} thinks" for person in chain), rest]) + " in reality" * (not chain)


def _sought(question: str) -> str:
    """The question without its believers, as in "where|her coat is"."""
    if not is_asked_outright(question):
        return f"what|completes “{question}”"
    found = _ASKING.match(question)
    asking = found[1].lower() if found else question.split()[0].lower()
    *before, rest = ATTITUDE.split(question)
    if place := not before and _WHERE_IS.match(question):
        asking, rest = "where", place[1]
    elif not before:
        is_of_subject = not found or found[0].endswith((" is", " are", " was", " were"))
        rest = question[len(asking) :] if is_of_subject and question.lower().startswith(asking) else ""
    rest = _plain(rest)
    if asking == "where" and not re.search(r"\b(?:is|are|was|were|has|have|will|went)\b", rest):
        thing = re.sub(r"^to find ", "", rest) or "it"
        rest = f"{thing} {'are' if re.search(r'[^s]s$', thing) else 'is'}" if before or place else ""
    return f"{asking}|{rest}"


def _plain(words: str) -> str:
    return re.sub(r"^that (?=\S+ )", "", " ".join(_FILLER.sub(" ", f"_{words.strip()}")[1:].split()))


def _statement(formula: f.Formula, question: str, denied: bool = False) -> str:
    def verb(agent: str, plain: str) -> str:
        return f"{'who' if agent == WHO else agent} {f'does not {plain}' if denied else f'{plain}s'}"

    match formula:
        case f.Not(inner):
            return _statement(inner, question, not denied)
        case f.Believes(agent, inner) | f.Knows(agent, inner):
            return f"{verb(agent, 'know' if isinstance(formula, f.Knows) else 'think')} {_statement(inner, question)}"
        case KnowsValue(agent, fact):
            return f"{verb(agent, 'know')} {_topic(fact, question) or 'the truth of it'}"
        case Mistaken(agent, fact):
            topic = fact_words(fact) if fact != FACT else "it"
            return f"{'who' if agent == WHO else agent} is {'not ' * denied}mistaken about {topic}"
        case Is(fact, values):
            said = " or ".join(f"“{value}”" for value in values)
            if fact != FACT:
                return f"{said} is {'not ' * denied}{fact_words(fact)}"
            topic = _topic(fact, question)
            is_clause = topic and not re.match(r"about|of|wh|how", topic) and len(topic.split()) > 1
            return f"it is false that {topic or said}" if denied else topic if is_clause else f"{said or 'that'} holds"
        case f.And(parts) | f.Or(parts):
            joint = " and " if isinstance(formula, f.And) else " or "
            return "it is false that " * denied + joint.join(_statement(part, question) for part in parts)
        case f.CommonBelief(agents, inner) | f.CommonKnowledge(agents, inner):
            return (
                f"it is {'not ' * denied}common ground for {listed(sorted(agents))} that {_statement(inner, question)}"
            )
    raise TypeError(f"There are no words for {formula!r}")


def _topic(fact: Fact, question: str) -> str:
    *before, rest = ATTITUDE.split(question)
    return fact_words(fact) if fact != FACT else _plain(rest) if before else ""
