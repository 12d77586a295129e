"""Whom a message speaks of: by a name, a part of one, a role, or a pronoun for someone in an earlier turn."""

import re
from collections import defaultdict
from collections.abc import Iterator, Sequence
from functools import cache, lru_cache
from pathlib import Path
from statistics import mode
from unicodedata import normalize

from doxa.agent.chat.context import Context
from doxa.simulator.text import lexicon
from doxa.simulator.text.clauses import SPEECH, is_inflected_verb
from doxa.simulator.text.layout import is_word
from doxa.simulator.text.sentences import split_sentences

_WORD = re.compile(r"[^\W\d_]+")
_TITLES = frozenset("the his her my their our other mr mrs ms miss dr lord lady sir little old".split())
_GENDERS = {
    "she": lexicon.FEMALE
    | {*"aunt daughter girl girlfriend gran granddaughter grandmother lady maid mother niece queen sister".split()}
    | {"wife", "woman"},
    "he": lexicon.MALE
    | {*"boy boyfriend brother father grandfather grandson husband king lord man nephew sir son uncle".split()},
}
_MOST_STEPS = 40
"""That are searched for the pronouns of people."""
_FRAGMENT = 3
"""Words, in a message that may leave out "the"."""
_PLURAL = re.compile(r"(?i) and |(?:parents|kids|children|people|guests|friends|police|staff|team|family|class)$")
_PRONOUNS = {"she": "she", "her": "she", "he": "he", "him": "he", "his": "he"}


def cast_of(context: Context) -> list[str]:
    """Those whom a reader has found, and then anyone else who seems to be a person of the story."""
    story = " ".join(context.story)
    found = [who for who in context.people if re.search(rf"(?i)\b{re.escape(who.split()[-1])}\b", story)]
    aliases = [alias for alias, who in context.aliases.items() if who in found]
    taken = {word.casefold() for who in (*found, *aliases) for word in _WORD.findall(who)}
    return [*found, *(who for who in _candidates(story) if who.split()[-1].casefold() not in taken)]


@lru_cache(maxsize=8)
def _candidates(story: str) -> list[str]:
    names = (word for word in dict.fromkeys(_WORD.findall(story)) if word.istitle() and len(word) > 1)
    plain = set(re.findall(r"\b[a-z]+", story)) | lexicon.NEVER_IN_A_NAME | _TITLES

    def is_name(word: str) -> bool:
        is_inside = re.search(rf"[a-z,] {word}\b", story) and not word.endswith("day")
        if re.search(rf"\b{word} (?i:street|road|lane|avenue|park|room|hall)\b", story):
            return False
        return word.casefold() not in plain and bool(is_inside or word.casefold() in lexicon.NAMES or not is_word(word))

    # In "her brother Felix" the role is nobody else.
    roles = re.finditer(r"\b(?i:the|his|her|my|their|our) ([a-z]+)\b(?!,? [A-Z])", story)
    kinds = lexicon.ROLES | lexicon.RELATIVES
    # Without capitals, a name is no English word and does something.
    doers = re.finditer(r"(?<!the )(?<!his )(?<!her )(?<!my )(?<!'s )\b([a-z]{3,}) (?=([a-z]+))", story)
    uncapitalised = (each[1] for each in doers if is_inflected_verb(each[2]) and not is_word(each[1]))
    others = [word for word in dict.fromkeys(uncapitalised) if not word.endswith(("s", "nt"))]
    return [
        *filter(is_name, names),
        *others,
        *{role[1]: role[0].lower() for role in roles if role[1] in kinds}.values(),
    ]


def mentions(text: str, context: Context) -> Iterator[tuple[re.Match[str], str]]:
    """In the text's order, with whom each is of."""
    cast = cast_of(context)
    named = {word: who for who in reversed(cast) for word in _words_for(who)}
    roles = ((alias.split()[-1], who) for alias, who in context.aliases.items() if who in cast)
    people = {word: who for role, who in roles for word in _words_for(role)} | named
    if not people:
        return
    one = f"(?:{'|'.join(map(re.escape, people))})"
    titled = rf"(?:(?:{'|'.join(sorted(_TITLES - {'her', 'his'}))})\.? |(?:his|her) (?=(?-i:[a-z])))?"
    for found in re.finditer(rf"(?i)\b{titled}(?P<words>{one}(?: {one})*)\b", text):
        first, *more = found["words"].casefold().split()
        # A pattern takes more letters for the same than `casefold` does, such as a dotless i.
        if not people.keys() >= {first, *more}:
            continue
        # "The head" may be someone, and "where will she head" is not about them.
        is_bare = first not in named and found.start() == found.start("words") and len(text.split()) > _FRAGMENT
        if is_bare and first not in lexicon.RELATIVES | lexicon.ROLES:
            continue
        if all(people[word] == people[first] for word in more):
            # "Will" and "May" start questions too.
            if not (first in lexicon.MODALS and (found[0].islower() or not found.start())):
                yield found, people[first]
        else:
            each = re.compile(rf"(?i)\b{one}\b").finditer(text, *found.span("words"))
            yield from ((word, people[word[0].casefold()]) for word in each if word[0] not in lexicon.MODALS)


def _words_for(person: str) -> set[str]:
    words = {word.casefold() for word in _WORD.findall(person)} - _TITLES - lexicon.NEVER_IN_A_NAME
    return words.union(*(kin for kin in lexicon.KIN if kin & words))


def named_in(text: str, context: Context) -> list[str]:
    return list(dict.fromkeys(who for _, who in mentions(text, context)))


def referent(pronoun: str, context: Context, besides: Sequence[str] = ()) -> str | None:
    """The last spoken of whom it fits. Before anyone is, it has to fit just one."""
    wanted = _PRONOUNS[pronoun.casefold()]
    people = _genders(context).items()
    fitting = [who for who, gender in people if gender in (wanted, None) and who not in (*besides, "I")]
    fitting = [who for who in fitting if not _PLURAL.search(who)]
    # Where the story does not say, a name's ending is a fair guess.
    known = dict(people)
    places = {
        who: at + (not known[who]) * (2 + 4 * (who.endswith(("a", "e", "i", "y")) != (wanted == "she")))
        for at, who in enumerate(fitting)
    }
    # One of no known gender does not come before the last spoken of, if that one is sure to fit.
    is_settled = context.people[:1] == fitting[:1] and all(known[who] for who in fitting[:1])
    places |= {who: at - len(context.focus) for at, who in enumerate(context.focus) if known.get(who) or not is_settled}
    fitting.sort(key=places.__getitem__)
    return fitting[0] if fitting and (context.question or context.focus or len(fitting) == 1) else None


def put_forward(words: str, context: Context) -> Context:
    """After a change to the story, "she" is whoever was told something, and else whoever did something."""
    focus: list[str | None] = []
    for sentence in reversed(split_sentences(words)):
        if said := SPEECH.search(sentence):
            is_told_by_pronoun = re.match(r"\w* (?:her|him)\b(?! [A-Z])", sentence[said.end() :])
            focus += [person_in(sentence[said.end() :], context)] if is_told_by_pronoun else []
            focus += named_in(sentence[said.start() :], context)[:1]
        focus += named_in(sentence, context)
    return context.but(focus=list(dict.fromkeys(filter(None, focus))) or context.focus)


def fits(pronoun: str, person: str, context: Context) -> bool:
    return _genders(context).get(person) in (_PRONOUNS[pronoun.casefold()], None)


def is_ambiguous(pronoun: str, context: Context) -> bool:
    """It fits several people, and the last question was not about just one of those."""
    fitting = {who for who, gender in _genders(context).items() if gender in (_PRONOUNS[pronoun.casefold()], None)}
    asked = fitting.intersection(named_in(context.question or "", context))
    return len(fitting) > 1 and asked != {referent(pronoun, context)}


def person_in(text: str, context: Context) -> str | None:
    """The first who is named or referred to."""
    pronoun = re.search(rf"(?i)\b(?:{'|'.join(_PRONOUNS)})\b", text)
    first = next(mentions(text, context), None)
    if first and not (pronoun and pronoun.start() < first[0].start()):
        return first[1]
    return referent(pronoun[0], context, named_in(text, context)) if pronoun else None


@cache
def _given_names() -> dict[str, str]:
    """A model-written list. A line of `# she` or `# he` comes before its names."""
    parts = Path(__file__).with_name("names.txt").read_text("utf-8").split("# ")[1:]
    return {name: pronoun for pronoun, *names in map(str.split, parts) for name in names}


def _genders(context: Context) -> dict[str, str | None]:
    """By a word of the name or before it. Failing that, a pronoun is likeliest to be of its sentence's subject."""
    text, genders = " ".join(context.story), dict[str, str | None]()
    for person in cast_of(context):
        before = re.findall(rf"(?i)(\w+),? {re.escape(person.split()[-1])}\b", text)[:1]
        roles = (alias.split()[-1] for alias, who in context.aliases.items() if who == person)
        words = [word.casefold() for word in (*_WORD.findall(person), *roles, *before)]
        genders[person] = next((each for word in words for each, known in _GENDERS.items() if word in known), None)
        plain = normalize("NFKD", person.split()[0].casefold()).encode("ascii", "ignore").decode()
        genders[person] = genders[person] or _given_names().get(plain)
    subject, votes = None, defaultdict[str, list[str]](list)
    for step in context.story[:_MOST_STEPS]:
        first, pronoun = next(mentions(step, context), None), re.search(r"(?i)\b(?:s?he|his|her(?= \w))\b", step)
        subject = first[1] if first and not (pronoun and pronoun.start() < first[0].start()) else subject
        if (
            subject
            and pronoun
            and not re.search(r"(?i)\b(?:t[eo]l[ld]s?|g[ai]ves?|shows?|to) $", step[: pronoun.start()])
        ):
            votes[subject].append(_PRONOUNS[pronoun[0].casefold()])
        subject = first[1] if first else subject
    return {who: known or (mode(votes[who]) if votes[who] else None) for who, known in genders.items()}
