"""The people that a question of who, or one of its options, has in mind."""

import re
from collections.abc import Sequence

from doxa.verifier.reader.cast import Person, called

_JOINT = re.compile(r"(?i),|&|\b(?:and|or|nor|only|just|alone|both|too|also|plus|as well as)\b")
_AMONG = re.compile(
    r"(?i)(?:\bwhich of|(?:^|, |\bwho,? )(?:of|out of|among|between)) "
    r"(?P<names>.*?\b(?:and|or) \S+(?: (?-i:[A-Z])\S+| (?<=the )\S+)?)"
)
_EXCEPT = re.compile(r"(?i)\b(?:except(?: for)?|but|apart from|other than)\b")
_NOBODY = re.compile(r"(?i)\W*(?:nobody|no[ -]?one|none|neither)\b")
_EVERYONE = re.compile(r"(?i)\b(?:every\w*|all|both|whole)\b")
_KNOWING = re.compile(r"(?i)\b(?:knows?|knew|heard|aware|do|did|have|has)\b")


def named(cast: Sequence[Person], words: str) -> set[int]:
    """In a list such as "Ann, her uncle and Dr Roy only"."""
    found = set()
    for part in filter(None, map(str.strip, _JOINT.split(words))):
        tokens = part.split()
        lengths = range(len(tokens), 0, -1)
        pieces = (" ".join(tokens[start : start + size]) for size in lengths for start in range(len(tokens) - size + 1))
        found |= next((set(people) for piece in pieces if len(people := called(cast, piece)) == 1), set())
    return found


def listed_in(cast: Sequence[Person], question: str) -> set[int]:
    """As in "Which of Ann, Bob and Cy knows?"."""
    listing = _AMONG.search(question)
    people = named(cast, listing["names"]) if listing else set()
    return people if len(people) > 1 else set()


def is_listed(question: str, offset: int) -> bool:
    listing = _AMONG.search(question)
    return bool(listing and listing.start("names") <= offset < listing.end("names"))


def names_a_stranger(choice: str, group: set[int]) -> bool:
    """It has none of the cast, and yet does not say nobody."""
    return not (group or _NOBODY.match(choice) or _EVERYONE.search(choice))


def among(cast: Sequence[Person], question: str, chain: Sequence[int]) -> list[int]:
    return sorted(listed_in(cast, question)) or [at for at in range(len(cast)) if at not in chain[-1:]]


def option_groups(
    cast: Sequence[Person], choices: Sequence[str], candidates: Sequence[int], negated: bool
) -> list[set[int]]:
    """People whom neither the question nor any option names do not count, even for "everyone"."""
    mentioned = set().union(*(named(cast, choice) for choice in choices))
    everyone = set(candidates) if len(candidates) < len(cast) - 1 or len(mentioned) < 2 else mentioned

    def group(choice: str) -> set[int]:
        kept, *excepted = _EXCEPT.split(choice, maxsplit=1)
        if _NOBODY.match(kept):
            return named(cast, excepted[0]) if excepted else set()
        if (people := named(cast, kept)) or not _EVERYONE.search(kept):
            return people
        # To "Who doesn't know?", "they all know" means nobody.
        return set() if negated and _KNOWING.search(kept) else everyone - named(cast, "".join(excepted))

    return list(map(group, choices))
