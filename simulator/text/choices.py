"""The options of a question. An answer is one of them by identity, and their letters are labels, not text."""

import re
from collections.abc import Sequence
from string import ascii_uppercase

from doxa.simulator.text.answers import OWNERS, RELATIONS, answer_key, meaning, plain_words, read_alike, same_answer

_LABELLED = re.compile(
    r"(?is)\s*(?:option )?(?:[(\[](?P<closed>[a-z]|\d\d?|[iv]{2,4})[)\]][.:]?"
    r"|(?P<letter>[a-z]|[iv]{2,4})(?:[.):]| [-–])|(?P<number>\d\d?)(?:\)|[.:]\s))\s*(?P<text>\S.*)"
)
_SERIES = (ascii_uppercase, [str(number) for number in range(100)], "I II III IV V VI VII VIII".split())
_GAPS = 2
"""Labels that may be missing from a series. Beyond that, letters are more likely people's initials."""


def labelled(options: Sequence[str]) -> dict[str, str] | None:
    """Each text by its label in capitals, if the options are like "A. vase", "(b) tin" or "1) box", in any order."""
    matches = filter(None, (_LABELLED.fullmatch(re.sub(r"^\*\*(.{1,4})\*\*", r"\1", each)) for each in options))
    texts = {(m["closed"] or m["letter"] or m["number"]).upper(): m["text"].strip() for m in matches}
    in_series = any(set(texts) <= set(series[: len(options) + _GAPS]) for series in _SERIES)
    return texts if in_series and len(texts) == len(options) > 1 else None


def letters(choices: Sequence[str]) -> dict[str, str]:
    """The labels under which a model is shown the options. There are none if one could be taken for an option."""
    ambiguous = any(re.fullmatch(r"\W*[A-Za-z]\W*", choice) for choice in choices)
    return {} if ambiguous or len(choices) > len(ascii_uppercase) else dict(zip(ascii_uppercase, choices, strict=False))


def matching_choice(answer: str | None, choices: Sequence[str]) -> str | None:
    """The one option that is this answer. A looser match is tried only where no closer one is found."""
    if answer in choices:
        return answer
    for matches in (read_alike, same_answer):
        if found := {choice for choice in choices if matches(answer, choice)}:
            return found.pop() if len(found) == 1 else None
    return None


def vote_key(belief: str | None, choices: Sequence[str]) -> str:
    """Equal for the beliefs that count as one answer. Two options never do."""
    return matching_choice(belief, choices) or answer_key(belief)


def is_told_otherwise(choice: str, steps: Sequence[str]) -> bool:
    """Whether the story names this option's place only with another preposition or owner."""
    relation, owner, names = meaning(choice)
    if not (relation or owner):
        return False
    lead = rf"\b(?:(?:{'|'.join(RELATIONS)}) )?(?:(?:the|an?|{'|'.join(OWNERS)}) )?"
    told = [meaning(found) for found in re.findall(rf"{lead}{re.escape(names[0])}\b", plain_words(" ".join(steps)))]
    relations, owners = {each.relation for each in told} - {""}, {each.owner for each in told} - {""}
    return any(own and others and own not in others for own, others in ((relation, relations), (owner, owners)))
