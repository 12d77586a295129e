"""When two answers are the same answer."""

import re
from collections.abc import Sequence
from decimal import Decimal
from functools import lru_cache
from typing import NamedTuple
from unicodedata import category, normalize

UNKNOWN = "unknown"
NOTHING = "nothing"
NOBODY = "nobody"
YES_OR_NO = "yes", "no"

_LEAD = re.compile(r"^(?:(?:in|inside|into|on|onto|at|under|behind|to) )?(?:(?:the|an?|his|her|their|some) )?(?=\S)")

RELATIONS = {"on top of": "on", "inside of": "in", "at": "", "to": ""} | {
    word: words.split()[0]
    for words in ("in inside into within", "on onto upon", "under underneath beneath below", "behind")
    for word in words.split()
}
"""How each preposition has a thing stand to its place. Some leave that open."""
OWNERS = ("his", "her", "their", "my", "your", "our", "its")
_PHRASE = re.compile(
    rf"(?:(?P<relation>{'|'.join(RELATIONS)}) )?(?:(?:the|an?|some) |(?P<owner>{'|'.join(OWNERS)}) )?(?P<name>.+)"
)
_TOKEN = re.compile(
    r"(?<![\w.:,])(?P<number>-?(?:(?:\d{1,3}(?:,\d{3})+|\d+)(?:\.\d+)?|\.\d+))(?![.:,]?\d)|(?P<word>[^\W_]+|-[$€£])|\S"
)
_UNITS = (
    "zero one two three four five six seven eight nine ten eleven twelve thirteen fourteen fifteen sixteen "
    "seventeen eighteen nineteen"
).split()
_TENS = "twenty thirty forty fifty sixty seventy eighty ninety".split()
_NUMBERS = {word: str(value) for value, word in enumerate(_UNITS)} | {
    f"{tens} {_UNITS[unit]}".removesuffix(" zero"): str(10 * value + unit)
    for value, tens in enumerate(_TENS, 2)
    for unit in range(10)
}
_NUMBER_WORD = re.compile(rf"\b(?:{'|'.join(sorted(_NUMBERS, key=len, reverse=True))})\b")
_SYNONYMS = {"": UNKNOWN, "null": UNKNOWN, "true": "yes", "false": "no", "nope": "no", "once": "1", "twice": "2"}
_SYNONYMS |= dict.fromkeys(("no 1", "noone", "none of them", "neither of them"), NOBODY)
_POLAR = re.compile(
    r"(?i)\W*(yes|no|nope|true|false)(?=\s*\Z|\s*[.,;:!(—–-](?!\s*(?:or|and)\b|one)| (?:she|he|they|it|I|because|as)\b)"
)


class Meaning(NamedTuple):
    relation: str
    """Such as "under". Like `owner`, it is empty where the answer does not say."""
    owner: str
    names: tuple[str, ...]
    """Several for a list."""


def answer_key(answer: str | None) -> str:
    """The place or value that a belief is about. It is too coarse to grade with: see `same_answer`."""
    words = " ".join(re.findall(r"[^\W_]+", normalize("NFKC", answer or "").casefold()))
    key = _LEAD.sub("", words)
    return UNKNOWN if key in ("", "null") else key


def plain_words(text: str) -> str:
    """In lower case, with numbers in one spelling, and no punctuation but commas. Signs such as < and % stay."""
    tokens = []
    for token in _TOKEN.finditer(normalize("NFKC", text).casefold().replace("−", "-")):
        if token["number"]:
            digits = format(Decimal(token[0].replace(",", "")), "f")
            tokens.append(digits.rstrip("0").rstrip(".") if "." in digits else digits)
        elif token["word"] or token[0] in ",;&%#" or category(token[0]) in ("Sm", "Sc", "So", "Mn", "Mc"):
            tokens.append({";": ",", "&": "and"}.get(token[0], token[0]))
    words = _NUMBER_WORD.sub(lambda word: _NUMBERS[word[0]], " ".join(tokens))
    return re.sub(r"(?<=\d)(?: 00)? ([ap]) ?m\b", r" \1m", words)


@lru_cache(maxsize=4096)
def meaning(answer: str | None) -> Meaning:
    words = plain_words(answer or "").strip(", ")
    phrases = [
        _PHRASE.fullmatch(part) for part in re.split(r" (?:, and|,|and) ", re.sub(r"^(?:only|both) ", "", words))
    ]
    if not (found := [phrase for phrase in phrases if phrase]):
        return Meaning("", "", (UNKNOWN,))
    if len(found) > 1:
        parts = ((RELATIONS.get(phrase["relation"]), phrase["owner"], phrase["name"]) for phrase in found)
        return Meaning("", "", tuple(" ".join(filter(None, part)) for part in parts))
    relation, owner, name = found[0].groups("")
    return Meaning(RELATIONS.get(relation, ""), owner, (_SYNONYMS.get(name, name),))


def read_alike(first: str | None, second: str | None) -> bool:
    """They differ only in spelling: case, punctuation, an article, or "4" for "four"."""
    return meaning(first) == meaning(second)


def same_answer(first: str | None, second: str | None) -> bool:
    """One may say more than the other. So "bed" is both "on the bed" and "under the bed", but those two differ."""
    one, other = meaning(first), meaning(second)
    details = (one.relation, other.relation), (one.owner, other.owner)
    return sorted(one.names) == sorted(other.names) and all(a == b or not (a and b) for a, b in details)


def polarity(answer: str) -> str | None:
    """ "yes" or "no", if it begins with that as a word of its own: not "No one", or "Yes and no"."""
    lead = _POLAR.match(answer)
    return lead and _SYNONYMS.get(lead[1].casefold(), lead[1].casefold())


def listed(names: Sequence[str]) -> str:
    """Such as "Ann, Bob and Cy"."""
    return " and ".join(filter(None, [", ".join(names[:-1]), *names[-1:]])) or NOBODY
