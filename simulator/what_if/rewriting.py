"""Puts a what-if into any text, in the user's own words, for a reader to read afresh."""

import re
from collections.abc import Collection, Sequence

from doxa.simulator.story import Span
from doxa.simulator.text.clauses import clauses, is_inflected_verb, matches, stems, words_of
from doxa.simulator.text.sentences import split_sentences
from doxa.simulator.text.turns import turns

_DENIAL = re.compile(r"(?i)\b(?:not|never|no|nobody|forg[eo]t\w*|without)\b|n'?t\b")
_OTHERWISE = re.compile(r"(?i)\b(?:had(?! (?:an?|the|some|two|another|his|her)\b)|instead|rather than)\b|'d\b")


def is_counterfactual(words: str) -> bool:
    """It undoes something that the story tells, and does not just follow it."""
    return bool(_OTHERWISE.search(words) or _DENIAL.search(words))


def rewritten(steps: Sequence[str], words: str, people: Collection[str], contrary: bool) -> list[str]:
    """A `contrary` what-if takes the place of the clause that it contradicts, or else follows the likest."""
    added = split_sentences(f"{words[:1].upper()}{words[1:].rstrip(' ?.!')}.")
    found = matches(words, steps, people) if contrary else []
    if not found or turns(steps)[found[0].step].speaker:
        return [*steps, *added]
    # Of several clauses on the same thing, the one that says the opposite is meant.
    opposed = (span for span in found[:3] if bool(_DENIAL.search(words_of(steps, span))) != bool(_DENIAL.search(words)))
    deed = re.search(r"(?i)\bhad (?:been )?(\w+)", words)
    is_redone = "instead" in words or (deed and stems(deed[1]) & stems(words_of(steps, found[0])))
    span = next(opposed, None) or (found[0] if is_redone else None)
    if span is None or '"' in steps[span.step]:
        return [*steps[: found[0].step + 1], *added, *steps[found[0].step + 1 :]]
    return with_clause(steps, span, added)


def with_clause(steps: Sequence[str], span: Span, added: Sequence[str] = ()) -> list[str]:
    """With these sentences in place of a clause. What stood before and after it become sentences too."""
    text, parts = steps[span.step], list(clauses(steps, span.step))
    if '"' in text or turns(steps)[span.step].speaker:
        # A part of a speech cannot stand alone.
        return [*steps[: span.step], *added, *steps[span.step + 1 :]]
    at = parts.index(span)
    before = text[: parts[at - 1].end] if at else ""
    after = text[parts[at + 1].start : parts[-1].end] if parts[at + 1 :] else ""
    if (
        after
        and not at
        and re.search(r"\b(?:and|but|then) $", text[: parts[1].start])
        and is_inflected_verb(after.split()[0])
    ):
        # It has no subject of its own.
        words = text.split()
        after = " ".join(
            [*words[: next((at for at, word in enumerate(words) if at and is_inflected_verb(word)), 1)], after]
        )
    kept = ([f"{part[:1].upper()}{part[1:]}."] if part else [] for part in (before, after))
    return [*steps[: span.step], *next(kept), *added, *next(kept), *steps[span.step + 1 :]]
