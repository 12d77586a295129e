"""Short scripts put together from clauses. The deed that decides them is buried in a sentence about something else."""

import re
from dataclasses import dataclass
from random import Random
from string import Template

from doxa.simulator.text.vocabulary import Bank, bank


def _phrases(text: str) -> list[str]:
    return [" ".join(phrase.split()) for phrase in text.split(";")]


# A verb is written as "present/past".
_LEAVES = _phrases("""
    leaves/left; leaves/left; leaves/left the room; goes/went out; goes/went outside; goes/went away; goes/went out to
    play; goes/went to school; goes/went to work; goes/went for a walk; goes/went to bed; walks/walked off;
    steps/stepped out; heads/headed to the gym; drives/drove into town; runs/ran to catch the bus; pops/popped out for
    milk; wanders/wandered into the garden; hurries/hurried off to a meeting; sets/set off for the station; goes/went
    upstairs; goes/went home; exits/exited; cycles/cycled to the shops; takes/took the dog out; leaves/left for lunch;
    disappears/disappeared into the bathroom; is/was called away; is/was taken out of the room; is/was sent outside;
    dashes/dashed to answer the door; flies/flew to Lisbon; clocks/clocked off; goes/went shopping; slips/slipped
    away; falls/fell asleep; dozes/dozed off; nods/nodded off in an armchair; takes/took a nap; lies/lay down and
    sleeps/slept
""")
_STAYS = _phrases("""
    stays/stayed; sits/sat down; sits/sat down beside it; stays/stayed in the room; waits/waited; smiles/smiled;
    pulls/pulled up a chair; stands/stood by; hangs/hung around; does/did not leave; keeps/kept an eye on it;
    closes/closed the lid; stays/stayed put; chats/chatted with $B; leans/leaned on the wall; decides/decided not to
    go out; never leaves/left; remains/remained there; lingers/lingered; thinks/thought about leaving but stays/stayed
""")
_AWAY = _phrases("""
    out; away; gone; outside; at school; at work; at lunch; in the shower; asleep; napping; on holiday; on leave;
    abroad; upstairs; at the dentist; at football practice; out shopping; in another room; off sick; in the garden; at
    the market; walking the dog; in a meeting; fast asleep; out of the room; not there; playing outside; on a business
    trip; in hospital; at the gym; elsewhere; visiting a friend; not looking; distracted; looking the other way
""")
_THERE = _phrases("""
    watching; looking on; there; still there; in the room; standing right there; paying attention; helping; looking;
    sitting next to $B; standing by; present; still in the room; watching closely; talking to $B
""")
_PUTS = _phrases("""
    puts/put; puts/put; places/placed; leaves/left; hides/hid; stores/stored; drops/dropped; tucks/tucked; keeps/kept;
    stashes/stashed; pops/popped; locks/locked; packs/packed
""")
_MOVES = _phrases("""
    moves/moved $it to; moves/moved $it to; moves/moved $it into; puts/put $it in; hides/hid $it in;
    transfers/transferred $it to; takes/took $it out and puts/put $it in; shifts/shifted $it to; slips/slipped $it
    into; finds/found $it and moves/moved $it to; borrows/borrowed $it and leaves/left $it in; moves/moved $it from
    the $old to; takes/took $it from the $old and places/placed $it in; tidies/tidied $it into; stuffs/stuffed $it
    into
""")
_OPENINGS = _phrases("""
    $A $put and $deed.; $A $put and $deed.; $A $put and $deed.; $A $put and then $deed.; $A $put, then $deed.; $A $put
    before $a $deed.; After $A $put, $a $deed.; $A $put, and $a $deed.; After putting the $thing in the $first, $A
    $deed.; Having put the $thing in the $first, $A $deed.; $A, who has/had put the $thing in the $first, $deed.;
    Before $A $deed, $a $put.; The $thing is/was in the $first when $A $deed.; $A $put with $B and $deed.; $A and $B
    see/saw the $thing in the $first, and then $A $deed.
""")
_MEANWHILE = _phrases("""
    While $a is/was $state, $B $move.; While $A is/was $state, $B $move.; $B $move while $A is/was $state.; When $A
    is/was $state, $B $move.; With $A $state, $B $move.; $A is/was $state when $B $move.; $B $move, with $A $state.;
    Later, as $A is/was $state, $B $move.
""")
_UNSEEN = _phrases("""
    In $his absence, $B $move.; $B $move without $A knowing.; Unknown to $A, $B $move.; Behind $his back, $B $move.;
    Without telling $A, $B secretly $move.; $B, working alone, $move.; Before $A gets/got back, $B $move.; Unnoticed
    by $A, $B $move.; Overnight, $B $move.; $B waits/waited until $A has/had gone and $move.
""")
_SEEN = _phrases("""
    In $his presence, $B $move.; $B $move in front of $A.; $A watches/watched as $B $move.; As $A looks/looked on, $B
    $move.; $B $move and tells/told $A.; At $his request, $B $move.; $B $move and shows/showed $A.; In full view of
    $A, $B $move.; Before $A leaves/left, $B $move.; $A sees/saw that $B $move.
""")
_ENDINGS = _phrases("""
    ;;; $A comes/came back.; $A returns/returned.; Later $A wants/wanted the $thing.; $B leaves/left.; Then $a
    comes/came back and looks/looked for it.; $B goes/went out, and $A returns/returned.
""")
_LEADS = ["", "", "", "Then ", "Later, ", "A little later "]
_RELATIVES = {"f": _phrases("sister; mother; aunt; wife; niece"), "m": _phrases("brother; father; uncle; husband; son")}


def composed(rng: Random) -> str:
    """Two variants, which differ only in whether A learns of the move."""
    words = bank("train")
    genders = rng.choice(["fm", "mf", "ff", "mm"])
    slots = _people(rng, words, genders)
    thing, (old, new) = rng.choice(words.things), rng.sample(words.containers, 2)
    move = rng.choice(_MOVES)
    slots |= {"thing": thing, "old": old, "first": f"[{old}]{{1 A B}}", "move": f"{move} the [{new}]{{2 B$witness}}"}
    slots["it"] = rng.choice(["it", f"the {thing}"]) if move.count("$it") == 1 else "it"
    slots["put"] = f"{rng.choice(_PUTS)} {rng.choice(['the', '$his', 'a'])} {thing} in the $first"
    frame = _Frame.drawn(rng)
    lines = [f"({variant}) {frame.told(rng, slots, learns)}" for variant, learns in (("a", False), ("b", True))]
    cast = f"cast: A {genders[0]} {slots['A']}; B {genders[1]} {slots['B']}"
    about = f"about 1 2: Where | the {thing} is | the {thing}"
    return "\n".join([f"# {thing}", cast, *lines, about, "expect: a=1 b=2"])


def _people(rng: Random, words: Bank, genders: str) -> dict[str, str]:
    """The slots for the two names, and for A's pronouns."""
    women, men = rng.sample(words.women[:-4], 2), rng.sample(words.men[:-4], 2)
    first, second = (women.pop() if gender == "f" else men.pop() for gender in genders)
    he, his = ("she", "her") if genders[0] == "f" else ("he", "his")
    if rng.random() < 0.3:
        second = rng.choice([f"{his} {rng.choice(_RELATIVES[genders[1]])}", "the cleaner", "a friend", "a visitor"])
    return {"A": first, "B": second, "a": f"{he}^A", "his": f"{his}^A"}


@dataclass(frozen=True, slots=True)
class _Frame:
    """The wording that both variants share."""

    opening: str
    meanwhile: str
    past: bool
    lead: str
    ending: str
    shape: float
    """Picks what decides the story: a deed of A's, a state that A is in, or a phrase about the move."""

    @classmethod
    def drawn(cls, rng: Random) -> "_Frame":
        choices = rng.choice(_OPENINGS), rng.choice(_MEANWHILE), rng.choice([False, True])
        return cls(*choices, rng.choice(_LEADS), rng.choice(_ENDINGS), rng.random())

    def told(self, rng: Random, slots: dict[str, str], learns: bool) -> str:
        text, deed, state = self._plot(rng, learns)
        unnoticed = re.search("looking the|not looking|distracted", state)
        away = not (learns or unnoticed or re.search("sleep|nap|doz|nod", deed + state))
        if away or not re.search("back|return", self.ending):
            text += f" {self.ending}"
        slots = slots | {"deed": deed, "state": state, "witness": " A" if learns else " A:missed" if unnoticed else ""}
        while "$" in text:
            text = Template(text).substitute(slots)
        text = re.sub(r"(\w+)/(\w+)", r"\2" if self.past else r"\1", " ".join(text.split()))
        return re.sub(r"(?:^|(?<=\. ))[a-z]", lambda letter: letter[0].upper(), text)

    def _plot(self, rng: Random, learns: bool) -> tuple[str, str, str]:
        """The text with its slots, and A's deed or else A's state."""
        if self.shape >= 0.55:
            move = self.meanwhile if self.shape < 0.85 else rng.choice(_SEEN if learns else _UNSEEN)
            return f"$A $put. {move}", "", rng.choice(_THERE if learns else _AWAY)
        # "Before she stays" is no sentence.
        staying = "sits/sat down" if re.search(r"(?i)before|when", self.opening) else rng.choice(_STAYS)
        deed = staying if learns else rng.choice(_LEAVES)
        if learns and rng.random() < 0.3:
            return f"$A $put. $B $move, and then $A {rng.choice(_LEAVES)}.", deed, ""
        return f"{self.opening} {self.lead}$B $move.", deed, ""
