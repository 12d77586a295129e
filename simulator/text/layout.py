"""What the ends of a pasted story's lines mean: a title, a sentence with no full stop, a wrap or a broken word."""

import re
from collections.abc import Sequence
from functools import cache
from itertools import pairwise
from typing import TYPE_CHECKING

from doxa.simulator.text import lexicon
from doxa.simulator.text.markdown import SPEAKER, STAMP

if TYPE_CHECKING:
    from spellchecker import SpellChecker

_WORD = re.compile(r"[^\W_]+(?:['-][^\W_]+)*")
_VERBS = frozenset(
    """am is are was were be been will would can could may might must shall should enter exit exeunt ate began bent bit
    blew bought broke built burnt burst caught chose crept cut drank drew dug fed felt fled flew forgot fought froze
    gone grew hit hung hurt knew laid lay led lent let lit meant met rang rode rose sang sank sent shone shook shot
    slept slid sold spent spilt split spoke sprang stole stood struck stuck swam swept swung taught threw tore went wept
    withdrew won wore wrote arrive hide look move play return stay wait walk watch""".split()
).union(lexicon.IRREGULAR, lexicon.IRREGULAR.values())
_DETERMINERS = frozenset("the a an his her their my our your its two three".split())
_QUALITIES = frozenset("big false great hidden lost missing secret unexpected".split())
_PLURALS = frozenset("children men people women".split())
_LINKS = frozenset("and of in on at for with from to about vs".split())
_KINDS_OF_TEXT = (
    "story|tale|task|test|scenario|vignette|example|experiment|study|trial|item|problem|puzzle|exercise|passage|"
    "context|narrative|text|question|chapter|part|version|condition|background|setup|belief|mind"
)
_NUMBER = r"(?:#?\d+[a-z]?|[a-z]|[ivx]+|one|two|three|four|five)"
_LABEL = re.compile(rf"(?i)(?:the )?(?:(?:{_KINDS_OF_TEXT})s?|events|stories)(?: {_NUMBER})?:?")
_LEAD_IN = re.compile(
    r"(?i)(?:here is|here's|(?:please )?read|consider) (?:a|the|this|my) (?:following |short )?"
    r"(?:story|scenario|passage)(?: below)?(?: and answer the questions?)?:"
)
_NAMES_A_TEXT = re.compile(rf"(?i)\b(?:{_KINDS_OF_TEXT})\b")
_CALLED_TITLE = re.compile(r"(?i)title: ")
_WHEN = re.compile(
    r"(?i)\b(?:(?:yester|to|mon|tues|wednes|thurs|fri|satur|sun)day|(?:day|hour|minute|week|year)s? (?:\d+|\w+er\b)|"
    r"morning|afternoon|evening|night|noon|later|earlier|before|after|meanwhile|next \w+|flashback|dream)"
)
_OPENS_CLAUSE = frozenset("after although as because before if once since though unless until when while".split())
_OPENS_SENTENCE = frozenset(
    "After Before Did Does He Her His It Later Meanwhile She The Then There They What When Where Which While".split()
)
_SHORT_TITLE = 12
_FULL_LINE = 0.6


def is_label(line: str) -> bool:
    """Such as "Story:", "Chapter 2" or "Here is the story:"."""
    return bool(_LABEL.fullmatch(line) or _LEAD_IN.fullmatch(line))


def is_title(line: str, heading: bool, first: bool) -> bool:
    """Only what cannot be an event, a time or a setting. Any other line stays, for a reader to use or decline."""
    if is_label(line) or (first and _CALLED_TITLE.match(line)):
        return True
    words = _WORD.findall(line)
    if not (first or heading) or not 0 < len(words) <= _SHORT_TITLE or re.search(r'[.!,;"][\')]*$', line):
        return False
    # At the top, "A Morning at Home" is a title and "Monday morning" a time.
    timed = any(not first or not _WORD.search(line, when.end()) for when in _WHEN.finditer(line))
    if timed or re.match(r"(?i)(?:enter|exit|exeunt|int\.|ext\.|[(\[*])", line):
        return False
    named, *rest = re.split(r": | [-–—] ", line, maxsplit=1)
    if rest and first and is_label(named):
        return is_title(rest[0], heading, first)
    if SPEAKER.match(line) and not heading:
        return False
    if first and heading and (line.endswith("?") or _in_title_case(words)):
        return True
    if line.endswith("?") or (not first and lexicon.is_room(words[-1])):
        return False
    return _names_a_task(words) or _is_noun_phrase(words, first and heading)


def _names_a_task(words: Sequence[str]) -> bool:
    """Such as "Unexpected transfer task", but not "Olek fails the test"."""
    verbs = [word for word in words[1:] if word.islower() and _is_verb(word) and word not in lexicon.IRREGULAR]
    told = verbs or _DETERMINERS.intersection(words[1:])
    return bool(_NAMES_A_TEXT.fullmatch(words[-1])) and not told


def _in_title_case(words: Sequence[str]) -> bool:
    capitals = [
        word[0].isupper() and not word.isupper() for word in words if word.casefold() not in _LINKS | _DETERMINERS
    ]
    return len(capitals) > 1 and all(capitals)


def _is_noun_phrase(words: Sequence[str], top_heading: bool) -> bool:
    """It has no verb, so far as word lists and word order can tell."""
    lower = [word.casefold() for word in words]
    if lower[0] in lexicon.NEVER_IN_A_NAME - _DETERMINERS:
        return False
    # After a plural, as in "The lights dim", a verb has no ending to know it by.
    for before, word in zip(["and", *lower], lower, strict=False):
        if word not in _LINKS and (before in _PLURALS or re.search(r"[^\Wsui]s$", before)) and not word.isdecimal():
            return False
        modifies = before in _DETERMINERS or before.endswith("'s") or before in _QUALITIES
        if not modifies and before not in _LINKS and (_is_verb(word) or word in lexicon.NEVER_IN_A_NAME - _LINKS):
            return False
    if top_heading and lower[-1] in lexicon.NOUNS:
        return True
    # "Sally hid", "Sally in the garden" and "The key in the box" may all tell something.
    if any(word in ("in", "on", "at", "to") for word in lower[1:]) and not _in_title_case(words):
        return False
    only_names = all(word[0].isupper() or word in _LINKS | _DETERMINERS for word in words)
    opens_as_noun = lower[0] in _DETERMINERS | _QUALITIES or (lower[0].endswith("'s") and lower[-1] in lexicon.NOUNS)
    return only_names or opens_as_noun or bool(_NAMES_A_TEXT.search(" ".join(words))) or "the" in lower


def _is_verb(word: str) -> bool:
    if word in lexicon.NOUNS or word in lexicon.NAMES - lexicon.MODALS:
        return False
    return word in _VERBS or word.endswith("n't") or bool(re.fullmatch(r"[^\W\d]+(?:[^\Wsui]s|ed)", word))


def may_go_on(line: str, following: str) -> bool:
    """Whether the two lines' wording lets them be one sentence."""
    last, first = _WORD.findall(line)[-1:], _WORD.findall(following)[:1]
    hangs = line[-1] in ",-" or (line[-1].isalnum() and "".join(last) in _DETERMINERS | _LINKS)
    return hangs or "".join(first)[:1].islower()


def unwrapped(lines: Sequence[str]) -> list[str]:
    """A paragraph's lines, joined wherever a sentence may go on."""
    width, blocks = max(map(len, lines)), [[lines[0]]]
    chat = sum(map(_is_message, lines)) > max(1, len(lines) // 3)
    for line, following in pairwise(lines):
        if (chat and _is_message(following)) or _starts_afresh(line, following, width):
            blocks.append([])
        blocks[-1].append(following)
    return [" ".join(block) for block in blocks]


def _is_message(line: str) -> bool:
    return bool(SPEAKER.match(line) or STAMP.match(line))


def _starts_afresh(line: str, following: str, width: int) -> bool:
    if not line[-1].isalnum() or not following[0].isupper() or may_go_on(line, following):
        return False
    first, second, *_ = [*_WORD.findall(following), "", ""]
    short = len(line) + len(first) < _FULL_LINE * width
    if first in _OPENS_SENTENCE or (short and (SPEAKER.match(line) or SPEAKER.match(following))):
        return True
    # A name has a capital wherever it stands, so the line must look whole, and the next like a new sentence.
    clause = _WORD.findall(re.split(r"[.!?][\"')]* ", line)[-1].casefold())
    whole = any(map(_is_verb, clause[1:])) and not _OPENS_CLAUSE.intersection(clause) and clause[0] not in _LINKS
    ends_well = clause[-1] in lexicon.NOUNS or clause[-1] in ("leaves", "left", "exits", "outside", "returns", "away")
    new = len(first) > 1 and (_is_verb(second) or second == "and")
    return whole and new and (ends_well or (short and not _is_verb(clause[-1]))) and not _is_relative(following)


def _is_relative(line: str) -> bool:
    """Such as "Anne gave her.", which may tell which box the line before meant."""
    words = _WORD.findall(re.split(r"[.!?]", line)[0])
    return words[-1] in ("her", "him", "them") or (len(words) == 2 and words[1] in ("made", "brought", "owns", "has"))


def mended(lines: Sequence[str]) -> list[str]:
    """Joins each word that a hyphen breaks at a line's end. The hyphen stays if it is the word's own."""
    joined: list[str] = []
    used = set(_WORD.findall(" ".join(lines).casefold())) if any(line.endswith("-") for line in lines) else set()
    for line in lines:
        end = joined[-1][-100:] if joined else ""
        start, rest = re.search(r"(?<![^\W_])[^\W_]+[-\xad]$", end), re.match(r"[^\W_]+", line)
        if not (start and rest) or SPEAKER.match(line):
            joined.append(line)
        elif end.endswith("\xad"):
            joined[-1] += line
        else:
            joined[-1] = joined[-1][:-1] + _joint(start[0][:-1], rest[0], used) + line
    return [line.replace("\xad", "") for line in joined]


def _joint(start: str, rest: str, used: set[str]) -> str:
    """The story's own spelling elsewhere decides, or else the dictionary."""
    whole, hyphenated = (start + rest).casefold(), f"{start}-{rest}".casefold()
    if hyphenated in lexicon.NOUNS or any(hyphenated in word for word in used):
        return "-"
    if any(word.removesuffix("'s") == whole for word in used):
        return ""
    if not whole.isalpha() or (rest[0].isupper() and not start.isupper()) or len(start) == 1:
        return "-"
    if start in ("re", "co", "pre") and rest[0] == start[-1]:
        return "-"
    if is_word(whole) or whole in lexicon.NAMES:
        return ""
    if rest in ("and", "or"):
        return "- "
    # What the dictionary lacks is a rare name, or else a compound.
    known = [len(part) > 2 and is_word(part) for part in (start, rest)]
    return "-" if all(known) or (any(known) and start.islower()) else ""


def is_word(word: str) -> bool:
    """Of everyday English."""
    return word in _dictionary()


@cache
def _dictionary() -> "SpellChecker":
    from spellchecker import SpellChecker  # Slow to load, and few stories need it.

    return SpellChecker()
