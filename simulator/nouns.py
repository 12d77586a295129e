"""When two noun phrases of one story name the same thing."""

from collections.abc import Iterable


def noun_key(phrase: str) -> str:
    return " ".join(phrase.casefold().split())


def longer_names(phrase: str, known: Iterable[str]) -> list[str]:
    """The known names that `phrase` may be short for: "key" for "spare key". `red_box` is one word."""
    return [name for name in known if name.endswith(f" {phrase}")]
