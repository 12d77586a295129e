"""The clauses of a story's steps, and which of them some words of the user's are about."""

import math
import re
from collections import Counter
from collections.abc import Collection, Iterator, Sequence

from doxa.simulator.story import Span
from doxa.simulator.text import lexicon

_JOINT = re.compile(r'(?i)(?:[,;:!?]+ |,? (?=(?:and|but|so|while|because) )|,?" ?)(?:(?:and|but|so|then) )*')
_LEAD = re.compile(r"(?i)^(?:(?:and|but|so|then|also|ok|oh|ugh|well|not knowing that),? )+(?=\S+ )")
_REPORTED = re.compile(r"^.*\b(?:t[eo]l[ld]s?|sa(?:ys?|id)|announce\w*|scream\w*|claim\w*)\b.*? that ")
_ENOUGH_WORDS, _MOST_WORDS = 5, 22
_STEM = 5
_BASES = {past: base for base, past in lexicon.IRREGULAR.items()} | {
    "ate": "eat", "eaten": "eat", "seen": "see", "gone": "go", "goes": "go", "taken": "take", "hidden": "hide",
    "sent": "send", "wrote": "write", "written": "write", "given": "give", "broke": "break", "broken": "break",
    "sold": "sell", "bought": "buy", "stole": "steal", "stolen": "steal", "drank": "drink", "drunk": "drink",
}  # fmt: skip
_DEEDS = {
    "<leaving>": re.compile(
        r"(?i)\b(?:le(?:ft|aves?|aving)(?! (?:it|them|an?|no|his|her)\b)|exit|(?:go\w*|went) (?!back))"
    ),
    "<return>": re.compile(r"(?i)\b(?:return|re-?join|(?:c[ao]m\w+|g[eo]t\w*) (?:back|home))"),
    "<move>": re.compile(r"(?i)\b(?:mov(?:e|ing)|hid|swap|switch|chang|reschedul)"),
    "<telling>": re.compile(r"(?i)\b(?:tell|told|text|messag|call|phon|rang|e-?mail|letter|note\b)"),
}
"""A user seldom names these in the story's own words."""
_MINOR = 0.35
"""What a name or a kind of deed counts for, beside a word."""
SPEECH = re.compile(
    r'(?i)"|\b(?:t[eo]l[ld]|sa[iy]|lie|claim|insist|sw[eo]|den[iy]|assur|text|wr[io]te|pretend|blam|whisper|confid|'
    r"confess|mention|warn|r[ai]ng|call|messag|forward|e-?mail|sen[dt]|show|leave(?= \w+ a ))"
)
_HANDLING = re.compile(
    r"(?i)\b(?:(?:secretly|quietly|then|later) )?(?:move[sd]|puts?|hid(?:es)?|takes|took|place[sd]|carrie[sd]|stash\w+|"
    r"slip(?:s|ped)|stuff(?:s|ed)|stuck|sticks|lock(?:s|ed)|burie[sd]|swap\w+|fill(?:s|ed)|steals|stole|finds|found|"
    r"ate|eats|change[sd]|switche[sd]|tuck(?:s|ed))\b"
)
_UNWITTING = re.compile(
    r"(?i)\b(?:accident\w*|unknow\w*|unwitting\w*|mistak\w+|absent\w*|without|wrong|sleepwalk\w*)\b"
)
_ANOTHER_DOER = re.compile(r"\b(?:s?he|they|who|which|that|while|but|when)\b")


def clauses(steps: Sequence[str], step: int) -> Iterator[Span]:
    text, start = steps[step], 0
    for joint in _JOINT.finditer(text):
        if re.search(r"\w", text[start : joint.start()]):
            yield Span(step, start, joint.start())
        start = joint.end()
    if re.search(r"\w", text[start:]):
        yield Span(step, start, len(text.rstrip('.!?" ')))


def words_of(steps: Sequence[str], span: Span) -> str:
    return steps[span.step][span.start : span.end]


def clause_around(steps: Sequence[str], span: Span, whole: bool = False) -> str:
    """The clauses that hold the span. With `whole`, one that may lack its subject also gets those before it."""
    text, parts = steps[span.step], list(clauses(steps, span.step))
    if not (own := [at for at, part in enumerate(parts) if part.overlaps(span)]):
        return text
    first, end = own[0], parts[own[-1]].end

    def is_whole(at: int) -> bool:
        words = text[parts[at].start : end].split()
        goes_on = at and text[: parts[at].start].rstrip().endswith((" and", " then")) and words[0].islower()
        return not goes_on and len(words) >= _ENOUGH_WORDS

    while whole and first and not is_whole(first) and len(text[parts[first - 1].start : end].split()) <= _MOST_WORDS:
        if re.search(r'[:"]', text[parts[first - 1].end : parts[first].start]):
            break
        first -= 1
    return _LEAD.sub("", text[parts[first].start : end])


def what_is_said(clause: str) -> str:
    """Without "Ann told him that"."""
    return _REPORTED.sub("", clause)


def stems(text: str) -> set[str]:
    """Of the words that say something, so that "moved" and "moves" are one."""
    words = (_BASES.get(word, word) for word in re.findall(r"[^\W_]{2,}|\d", text.casefold()))
    kept = (word for word in words if word not in lexicon.NEVER_IN_A_NAME or word.endswith("day"))
    return {re.sub(r"(?<=\w{3})(?:ing|ed|es|e|s)$", "", word)[:_STEM] for word in kept} - {"hadn", "didn", "wasn"}


def matches(words: str, steps: Sequence[str], people: Collection[str] = ()) -> list[Span]:
    """The clauses that share more than a name with the words, the likest first. A rare word counts for most."""

    def marks(text: str) -> set[str]:
        deeds = {deed for deed, pattern in _DEEDS.items() if pattern.search(f"{text} ")}
        # To leave is not to leave a note.
        return (stems(text) - stems("leave" * ("<leaving>" in deeds))) | deeds

    names, wanted = stems(" ".join(people)), marks(words)
    shared = {span: marks(words_of(steps, span)) & wanted for at in range(len(steps)) for span in clauses(steps, at)}
    counts = Counter(mark for own in shared.values() for mark in own)

    def score(span: Span) -> float:
        # A clause's subject may stand earlier in its sentence.
        own = shared[span] | (stems(steps[span.step][: span.start]) & wanted & names)
        return sum((_MINOR if mark in names or mark in _DEEDS else 1) / math.sqrt(counts[mark]) for mark in own)

    return sorted((span for span, own in shared.items() if own - names), key=lambda span: -score(span))


def is_inflected_verb(word: str) -> bool:
    """As a story would inflect it."""
    is_inflected = word.endswith(("s", "ed")) or word in (*lexicon.IRREGULAR.values(), "ate")
    return word.islower() and is_inflected and word not in lexicon.NEVER_IN_A_NAME


def doer_of(words: str, people: Sequence[Sequence[str]]) -> int | None:
    """Which of the people, each with their names, knowingly does the handling that the words end in."""
    for deed in reversed([*_HANDLING.finditer(words)]):
        subject, rest = words[: deed.start()].casefold().rstrip(), words[deed.start() :]
        if _UNWITTING.search(words) or '"' in words or _ANOTHER_DOER.search(rest):
            return None
        if not subject.endswith((" and", " then", ",")):
            named = (
                at for at, names in enumerate(people) for name in names if f" {subject}".endswith(f" {name.casefold()}")
            )
            return next(named, None)
    return None
