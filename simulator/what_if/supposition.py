"""A what-if or a correction in the user's words: "Sally had stayed", "Anne didn't see it"."""

import re
from collections.abc import Callable
from dataclasses import dataclass
from typing import Literal

from doxa.simulator.text.answers import answer_key
from doxa.simulator.text.lexicon import NEVER_IN_A_NAME

Verb = Literal[
    "learn", "read", "spy", "watch", "look", "wake", "stay", "sleep", "move", "return", "leave", "miss",
    "tell", "believe",
]  # fmt: skip

_SEEING = r"(?:s(?:ee|een|ees|aw)|watch\w*|notic\w+|hear\w*|overhear\w*|witness\w*|looking)"
_VERBS: dict[Verb, str] = {
    "learn": r"(?:told|informed|warned|cc'?e?d|copied)$|f(?:ou|i)nds? out|learn\w*|kn[eo]wn?",
    "read": r"reads?|receiv\w+|listen\w*|(?:g[eo]t\w*|check\w*)(?= (?:the|his|her|their|my|that) )",
    "spy": r"sp(?:ied|ies|ying)",
    "watch": rf"{_SEEING}|(?:look|peek)\w+(?=$| through the (?:window|keyhole|door))",
    "look": r"look\w*|open\w*|peek\w*",
    "wake": r"(?:stay\w* )?awake|pa(?:id|ying) attention",
    "stay": r"(?:stay|remain)\w*\b(?! (?:away|out|outside|asleep)\b)|there|present|in the room",
    "sleep": r"(?:f[ae]ll\w* |g[eo]t\w* |stay\w* )?(?:asleep|distracted)|sle\w+|doz\w+|\w+ (?:a nap|to sleep)",
    "move": r"mov\w+|puts?|hid\w*|t(?:akes?|aken|ook)|plac\w+|carr\w+|chang\w+|swap\w*|touch\w*|switch\w*|"
    r"le(?:ft|aves?) (?:it|them)",
    "return": r"c[ao]mes?|return\w*|enter\w*|(?:g[eo]\w*|went) back",
    "leave": r"le(?:ft|aves?)|exit\w*|go(?:es|ne)?|went|(?:stay\w* )?(?:away|out|outside)",
    "miss": r"miss(?:e[sd])?",
    "tell": r"t(?:ells?|old)|cc'?e?d|warn\w*|inform\w*|e-?mail\w*|messag\w*|"
    r"lie[ds]?|sa(?:ys?|id)|call\w*|r[aiu]ng|phon\w+|text\w*|claim\w*|whisper\w*|announc\w+",
    "believe": r"believ\w+",
}
"""The first that fits the start of a predicate wins."""
_CLAUSE = re.compile(
    r"(?i)(?:(?P<had>had|has)(?P<hadnt>n't)? )?(?P<denied>(?:did|does|was|were|is)(?:n't| not| never) |not |never )?"
    r"(?:have )?(?P<predicate>.+?)(?: (?P<tail>instead|earlier|sooner|in time))?"
)
_GOAL = re.compile(r"(?i).* (?:in|into|to|on|onto) (?:the |an? |his |her )?(?P<value>.+)")
_HEARER = re.compile(
    r"(?:secretly )?\S+ (?P<person>(?:the |his |her (?=\w+$))?[^\s,]+(?: [A-Z]\w+)?)"
    r"(?: the truth| so| too| everything| (?:about|where|what|on) .*)?"
)
_ARRIVAL = re.compile(
    r"(?i)(?P<thing>(?:the|his|her|their|my|\S+'s) .+?) (?P<had>had(?:n't| not| never)? )"
    r"(?:(?:reached|got(?:ten)? to|been (?:delivered|sent) to) (?P<person>.+)|arrived|(?:got|gone) through)"
)
_SECRECY = re.compile(r"(?i)\b(?:secret(?:ly)?|peek\w*|unseen|unnoticed|through|window|(?<!stayed )behind)\b")
_NAME = re.compile(r"(?i)(?:(?:the|dr|mr|mrs|ms|mx|prof|miss|aunt|uncle)\.? )?\S+")
_LONGEST_NAME = 4


@dataclass(frozen=True, slots=True)
class Supposition:
    verb: Verb | None
    """What kind of thing the person does. With None, only a reader can make sense of the predicate."""
    person: str | None = None
    denied: bool = False
    predicate: str = ""
    """Without its negation and its "had"."""
    instead: bool = False
    """It takes the place of something, and does not just follow the story."""
    step: int | None = None
    """That a correction is about."""
    value: str | None = None
    """Where a move goes."""
    among: tuple[str, ...] = ()
    """The values of the fact that this was said of. It moves nothing in a reading of another fact."""
    scope: tuple[int, ...] = ()
    """If given, it changes only the facts that these steps speak of."""

    @property
    def secretly(self) -> bool:
        return self.verb == "spy" or bool(_SECRECY.search(self.predicate))

    @property
    def complement(self) -> str:
        """The words after the verb."""
        return _verb(self.predicate)[1]

    @property
    def hearer(self) -> str | None:
        told = _HEARER.fullmatch(self.predicate)
        return told["person"] if told else None


def supposed(words: str, step: int | None = None) -> Supposition | None:
    """The person is the words before the first verb that is known."""
    if arrival := _ARRIVAL.fullmatch(words := words.strip(" ?.!")):
        words = f"{arrival['person'] or 'they'} {arrival['had']}received {arrival['thing']}"
    parts = words.split()
    splits = (_split(parts, length, step) for length in range(1, min(len(parts), _LONGEST_NAME + 1)))
    if known := next((each for each in splits if each.verb), None):
        return known
    name = _NAME.match(" ".join(parts))
    return _split(parts, length, step) if name and (length := len(name[0].split())) < len(parts) else None


def corrected(words: str, step: int, is_person: Callable[[str], bool]) -> Supposition:
    """As `supposed`, or "no change" if the step changes nothing, or else the value that it gives."""
    words = words.strip(" .!")
    if answer_key(words) in ("nothing", "no change", "nothing changes", "nothing happens"):
        return Supposition("move", denied=True, step=step)
    said, value = supposed(words, step), re.sub(r"(?i)^(?:in |on )?the ", "", words)
    # In "the fire exit", what looks like a verb is part of a name.
    may_be_a_name = NEVER_IN_A_NAME.isdisjoint(value.casefold().split()) and not (said and said.denied)
    if said and said.verb and (is_person(said.person or "") or not may_be_a_name):
        return said
    return Supposition("move", step=step, value=value)


def _split(words: list[str], length: int, step: int | None) -> Supposition:
    clause = _CLAUSE.fullmatch(" ".join(words[length:]))
    assert clause, "any words are a predicate"
    predicate, denied = clause["predicate"], bool(clause["denied"] or clause["hadnt"])
    verb, complement = _verb(predicate)
    if verb == "move" and complement == "alone":
        predicate, denied = "moved it", not denied
    if re.match(
        r"(?i)(?:ke(?:pt|eps?)|stay\w*) (?:quiet|silent|\w+ mouth shut|(?:it |the )(?:a )?secret|it to )", predicate
    ):
        verb, predicate, denied = "tell", "told anyone", not denied
    goal = _GOAL.fullmatch(predicate) if verb == "move" else None
    instead = bool(clause["had"] or clause["tail"] == "instead")
    return Supposition(verb, " ".join(words[:length]), denied, predicate, instead, step, goal and goal["value"])


def _verb(predicate: str) -> tuple[Verb | None, str]:
    """With the words after it."""
    for verb, start in _VERBS.items():
        if found := re.match(rf"(?i)(?:(?:been|was|were|is) )?(?:secretly )?(?:{start})\b", predicate):
            return verb, predicate[found.end() :].strip()
    return None, predicate
