"""When two answers are the same answer."""

import re
from collections.abc import Sequence
from unicodedata import normalize

UNKNOWN = "unknown"
NOTHING = "nothing"
NOBODY = "nobody"

_LEAD = re.compile(r"^(?:(?:in|inside|into|on|onto|at|under|behind|to) )?(?:(?:the|an?|his|her|their|some) )?(?=\S)")


def answer_key(answer: str | None) -> str:
    """Ignores case, underscores, punctuation, and a leading preposition or article."""
    words = " ".join(re.findall(r"[^\W_]+", normalize("NFKC", answer or "").casefold()))
    key = _LEAD.sub("", words)
    return UNKNOWN if key in ("", "null") else key


def listed(names: Sequence[str]) -> str:
    """Such as "Ann, Bob and Cy"."""
    return " and ".join(filter(None, [", ".join(names[:-1]), *names[-1:]])) or NOBODY


def matching_choice(answer: str | None, choices: Sequence[str]) -> str | None:
    """The one option that is this answer."""
    matches = {choice for choice in choices if answer_key(choice) == answer_key(answer)}
    return matches.pop() if len(matches) == 1 else None
