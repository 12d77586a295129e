"""Model-written wordings of each action.

`(a|b)` is a choice and `present/past` follows the story's tense. In braces: A the subject, B other
people, T a thing, H its holder, S its source, C a container, R a room, `in` the spot's preposition,
`is` and `'s` the verb that agrees with the subject, `his` its possessive, and `it` the thing again.
A wording that starts with {A} can lose its subject when it is joined to the one before.
"""

import re
from functools import cache

_CLAIM = "(that the|that the|the|that) {T} is/was {in} the {H}"
_HOLDS = "(that|) the {C} (contains/contained|holds/held|is/was full of) {T}"

WORDINGS: dict[str, list[str]] = {
    "enter": [
        "{A} enters/entered the {R}",
        "{A} enters/entered the {R}",
        "{A} (walks/walked|comes/came|steps/stepped|hurries/hurried|wanders/wandered) into the {R}",
        "{A} arrives/arrived (in|at) the {R}",
    ],
    "arrive": ["{A} (comes/came|walks/walked) in", "{A} (arrives/arrived|enters/entered the room|shows/showed up)"],
    "return": ["{A} (comes/came back|returns/returned|comes/came back in|gets/got back)"],
    "return to": ["{A} (returns/returned|comes/came back) to the {R}", "{A} re-enters/re-entered the {R}"],
    "leave room": [
        "{A} (exits/exited|leaves/left) the {R}",
        "{A} (exits/exited|leaves/left) the {R}",
        "{A} (walks/walked|steps/stepped|goes/went|runs/ran) out of the {R}",
    ],
    "leave": [
        "{A} (leaves/left|leaves/left the room|exits/exited the room)",
        "{A} (goes/went|steps/stepped|walks/walked) (out|away)",
        "{A} goes/went (outside|outside|for a walk|to work|to lunch|to school|upstairs)",
    ],
    "go": ["{A} (goes/went|walks/walked|heads/headed|goes/went off) to the {R}"],
    "be in": ["{A} {is} (in|in|sitting in|playing in|standing in) the {R}"],
    "stay": [
        "{A} (stays/stayed|remains/remained|waits/waited) in the {R} (|||for a while|for 1 minute|for 5 minutes)",
        "{A} makes/made no movements and stays/stayed in the {R} for (1 minute|2 minutes|a while)",
    ],
    "stay put": ["{A} (stays/stayed|stays/stayed behind|waits/waited|does/did nothing)"],
    "away": ["{A} {is} (away|out|gone|not there)", "{A}{'s} (away|out|gone)"],
    "narrate": [
        "the {T} is/was {in} the {H}",
        "the {T} is/was {in} the {H}",
        "(a {T}|the {T}) (is/was|lies/lay|sits/sat) {in} the {H}",
        "there is/was a {T} {in} the {H}",
    ],
    "fill": ["(a|the) {C} (is/was full of|is/was filled with|contains/contained|holds/held) {T}"],
    "put": [
        "{A} (puts/put|puts/put|places/placed|leaves/left|hides/hid|stores/stored|drops/dropped) "
        "(the|the|a|{his}) {T} {in} the {H}"
    ],
    "move": [
        "{A} (puts/put|places/placed|hides/hid|stashes/stashed|tucks/tucked|slips/slipped) the {T} {in} the {H}",
        "{A} takes/took the {T} and (puts/put|hides/hid|places/placed) {it} {in} the {H}",
        "{A} (takes/took the {T} out|picks/picked up the {T}) and (puts/put|hides/hid) {it} {in} the {H}",
    ],
    "move to": ["{A} (moves/moved|moves/moved|moves/moved|transfers/transferred|shifts/shifted) the {T} to the {H}"],
    "move from": [
        "{A} (moves/moved|transfers/transferred) the {T} from the {S} to the {H}",
        "{A} takes/took the {T} from the {S} and (puts/put|places/placed) {it} {in} the {H}",
    ],
    "move secretly": ["{A} secretly (puts/put|hides/hid|slips/slipped) the {T} {in} the {H}"],
    "carry": ["{A} (carries/carried|takes/took|brings/brought) the {T} to the {R}"],
    "look": [
        "{A} (looks/looked|peers/peered) (inside|into|in) the {C}",
        "{A} opens/opened the {C} and looks/looked inside",
    ],
    "look secretly": ["{A} secretly (looks/looked|peeks/peeked) (inside|into) the {C}"],
    "find": ["{A} (finds/found|comes/came across) the {C}"],
    "not look": ["{A} (does/did not|doesn't/didn't) (open|look inside) the {C}"],
    "label": [
        'the label on the {C} (says/said|reads/read) ("{T}"|{T})',
        '(its|the) label (says/said|reads/read) "{T}"',
        'the {C} is/was (labelled|labeled|marked) "{T}"',
    ],
    "read label": ["{A} reads/read the label on the {C}", "{A} reads/read the label"],
    "tell aloud": ["{A} (tells/told|informs/informed) {B} " + _CLAIM, "{A} says/said to {B} " + _CLAIM],
    "tell private": [
        "{A} (privately|privately|secretly) tells/told {B} " + _CLAIM,
        "{A} whispers/whispered to {B} " + _CLAIM,
    ],
    "tell call": ["{A} (calls/called|phones/phoned) {B} (to say|and says/said) " + _CLAIM],
    "tell message": ["{A} (texts/texted|emails/emailed|messages/messaged) {B} " + _CLAIM],
    "announce": [
        "{A} publicly (claims/claimed|claims/claimed|says/said|states/stated) " + _CLAIM,
        "{A} (announces/announced|tells/told everyone) " + _CLAIM,
    ],
    "lie": ["{A} (lies/lied to|falsely tells/told) {B} that the {T} is/was {in} the {H}"],
    "tell contents": ["{A} tells/told {B} " + _HOLDS],
    "read message": ["{A} (reads/read|sees/saw) the message"],
    "asleep": ["{A} (falls/fell asleep|dozes/dozed off|takes/took a nap|nods/nodded off)"],
    "wake": ["{A} (wakes/woke up|wakes/woke)"],
    "distracted": [
        "{A} (is/was distracted|gets/got distracted|is/was not paying attention|starts/started daydreaming)"
    ],
    "attend": ["{A} (looks/looked up|pays/paid attention again)"],
    "watched": [
        "{A} is/was (secretly|) watching (through the window|on a camera|from the doorway)",
        "{A} (secretly sees/saw this|sees/saw this through the window)",
        "unknown to (the others|{B}), {A} is/was watching (|through the window)",
    ],
    "overheard": ["{A} (secretly overhears/overheard this|is/was eavesdropping)"],
    "missed": ["{A} (does/did not|doesn't/didn't) (notice|notice this|see this)", "{A} misses/missed this"],
    "unheard": ["{A} (does/did not|doesn't/didn't) hear this"],
    "believed": ["{A} believes/believed (this|{B})"],
    "doubted": ["{A} (does/did not|doesn't/didn't) believe (this|{B})"],
    "taste": ["{A} (likes/liked|dislikes/disliked|loves/loved|hates/hated|admires/admired) the {T}"],
    "trifle": [
        "{A} (sees/saw|hears/heard) a {X}",
        "{A} (loses/lost) {his} {T}",
        "{A} (smiles/smiled|yawns/yawned|laughs/laughed|hums/hummed a tune|sighs/sighed)",
    ],
    "scenery": [
        "it is/was (raining|sunny|a cold day|a quiet morning)",
        "(a few minutes pass/passed|time passes/passed)",
    ],
    "plan": [
        "{A} thinks/thought about moving the {T} to the {H}, but (doesn't/didn't|does/did not)",
        "{A} (does/did not|doesn't/didn't) move the {T}",
    ],
}

# How a question ends, for each attribute. P is a person.
IN_BELIEF = {
    "contents": ["is in the {C}", "is inside the {C}", "the {C} contains"],
    "whereabouts": ["{P} is"],
    "place": ["the {T} is"],
}
IN_REALITY = {
    "contents": ["is really in the {C}", "is in the {C}", "is inside the {C}"],
    "whereabouts": ["is {P}", "is {P} really", "is {P} now"],
    "place": ["is the {T} really", "is the {T}", "is the {T} now", "is the {T} actually"],
}
AT_START = {
    "contents": ["was in the {C} at the start"],
    "place": [f"was the {{T}} {when}" for when in ("at the beginning", "at the start", "at first", "originally")],
}

OPENERS = ["then", "later,", "next,", "after that,", "a moment later,", "soon,"]
JOINS = [" and", " and", ", then", " and then"]

_CHOICE = re.compile(r"\(([^()]*)\)")
_TENSE = re.compile(r"([\w'-]+)/([\w'-]+)")

Wording = tuple[str, ...]
"""Text and slot names, alternating."""


def _expand(pattern: str) -> list[str]:
    if not (choice := _CHOICE.search(pattern)):
        return [" ".join(pattern.split())]
    options = (pattern[: choice.start()] + option + pattern[choice.end() :] for option in choice[1].split("|"))
    return [expanded for option in options for expanded in _expand(option)]


@cache
def wordings(kind: str, past: bool) -> list[list[Wording]]:
    """For each of the kind's patterns, all of its spellings."""
    tensed = (_TENSE.sub(r"\2" if past else r"\1", pattern) for pattern in WORDINGS[kind])
    return [[tuple(re.split(r"\{([\w']+)\}", text)) for text in _expand(pattern)] for pattern in tensed]
