"""Changes to a script that change no belief, so that nothing can be learnt from a name or a story's length."""

import re
from dataclasses import replace
from random import Random

from doxa.simulator.scripts.script import Script, parse_script
from doxa.simulator.text.vocabulary import CONTAINERS, MEN, WOMEN

_SCENERY = [
    line.strip()
    for line in """
    It was raining outside.
    Somewhere a dog barks.
    The radio was playing quietly.
    It is a Tuesday.
    The weather had turned cold that week.
    A bus goes past in the street.
    There is a calendar on the wall.
    Nobody had watered the geraniums.
    The clock in the hall struck four.
    A fly was sitting on the windowsill.
    The neighbours are away on holiday.
    Some time passes.
    The floor had not been swept for days.
    Far off, a train sounded its horn.
    There was an empty bucket in the corner.
    A newspaper is lying on a chair.
    The sun came out.
    It smells faintly of paint.
    A pigeon lands on the roof and flies off again.
    It had been a long week for everyone.
    The light is not very good.
    An old umbrella stood in a stand by the door.
    Across the road, builders were putting up scaffolding.
    Nothing else happens for a while.
    The wind moves the leaves about.
    """.strip().splitlines()
]
_OF_ANY_GENDER = (
    "Sam Alex Chris Robin Kim Pat Jamie Taylor Jordan Casey Charlie Max Lee Andrea Sasha Yuki Ade Toni".split()
)
_TITLE = re.compile(r"(?:Mum|Mom|Dad|Gran|Nan|Aunt|Uncle|Mother|Father|Papa|Mama|Grand|Miss|Mr|Ms|Dr|Cap|Prof)")


def varied(rng: Random, source: str) -> Script:
    script = parse_script(source)
    swaps = (_new_names(rng, script, source) if rng.random() < 0.6 else {}) | _new_places(rng, script, source)
    if swaps:
        pattern = "|".join(map(re.escape, sorted(swaps, key=len, reverse=True)))
        swapped = re.sub(rf"\b(?:{pattern})\b", lambda match: swaps[match[0]], source)
        script = replace(parse_script(swapped), title=script.title)
    lines = list(script.lines)
    while rng.random() < 0.15:
        joints = [at + 1 for at, (_, line) in enumerate(lines) if re.search(r"\.(\{[^}]*\})*$", line)]
        lines.insert(rng.choice([0, *joints]), ("", rng.choice(_SCENERY)))
    rate, seed = rng.choice([0, 0.5, 1]), rng.random()
    texts = (" ".join(line for letters, line in lines if each in letters or not letters) for each in script.expected)
    told = (joined(text, script, seed, rate) for text in texts)
    return replace(script, lines=list(zip(script.expected, told, strict=True)))


def _new_names(rng: Random, script: Script, source: str) -> dict[str, str]:
    swaps: dict[str, str] = {}
    for person in script.cast.values():
        for name in person.names:
            fitting = {"f": WOMEN, "m": MEN}.get(person.gender, WOMEN + MEN)
            fresh = rng.choice(_OF_ANY_GENDER if rng.random() < 0.2 else fitting)
            unused = fresh not in source and fresh not in swaps.values() and " " not in fresh
            spelt_one_way = len(set(re.findall(rf"(?i)\b{re.escape(name)}\b", source.partition("\n")[2]))) == 1
            if re.fullmatch(r"[A-Z][^\W\d_]{2,}", name) and not _TITLE.match(name) and unused and spelt_one_way:
                swaps[name] = fresh
    return swaps


def _new_places(rng: Random, script: Script, source: str) -> dict[str, str]:
    if rng.random() > 0.25 or not all(fact.thing and not fact.clauses for fact in script.facts):
        return {}
    swaps: dict[str, str] = {}
    for place in dict.fromkeys(re.findall(r"\bin(?:to)? the \[([a-z ]+)\]", source)):
        fresh, head = rng.choice(CONTAINERS), place.split()[-1]
        always_in_full = source.count(head) == source.count(place)
        if always_in_full and fresh.split()[-1] not in " ".join([source, *swaps.values()]):
            swaps[place] = fresh
    return swaps


_SENTENCE = re.compile(r".+?(?:(?:(?<=[a-z]{2})|(?<=\}))(?<!Mrs)\.(?:\{[^}]*\})*(?= |$)|$)")
_FULL_STOP = re.compile(r"\.((?:\{[^}]*\})*)$")
_NO_CAPITAL = ("she", "he", "the", "a", "her", "his", "their", "my")


def joined(text: str, script: Script, seed: float, rate: float) -> str:
    """With one seed, a sentence is treated alike in every variant."""
    letters = {name.casefold(): who for who, person in script.cast.items() for name in person.names}
    names = "|".join(map(re.escape, sorted([*letters, "she", "he"], key=len, reverse=True)))
    subject = re.compile(rf"(?i)(?:then )?({names})(?:\^(\w))? (?!and )(?=(?-i:[a-z]))")

    def meant(found: re.Match[str] | None) -> str | None:
        if found is None:
            return None
        gender = {"she": "f", "he": "m"}.get(found[1].casefold())
        fitting = [who for who, person in script.cast.items() if person.gender == gender]
        return found[2] or letters.get(found[1].casefold()) or (fitting[0] if len(fitting) == 1 else None)

    told: list[str] = []
    last = ""
    for sentence in filter(None, map(str.strip, _SENTENCE.findall(text))):
        rng, found = Random(f"{seed} {sentence}"), subject.match(sentence)
        # Two things learnt in one step would lose their order.
        in_order = "{" not in last or not re.search(r"\{[^}]*(?:now|gone)", sentence)
        plain = _FULL_STOP.search(last) and not re.search(r'["!?]|\. ', last + sentence)
        same = meant(found) is not None and meant(found) == meant(subject.match(last))
        if found and plain and in_order and rng.random() < (rate if same else 0.3 * rate):
            if same:
                tail = f"{rng.choice([' and', ' and', ' and', ' and then', ', then'])} {sentence[found.end() :]}"
            else:
                clause = sentence[found.start(1) :]
                common = found[1].casefold().split()[0] in _NO_CAPITAL and found[1] != "A"
                tail = rng.choice([", and ", " and ", "; "]) + (clause[0].lower() + clause[1:] if common else clause)
            told[-1], last = _FULL_STOP.sub(r"\1", told[-1]) + tail, ""
        else:
            told.append(last := sentence)
    return " ".join(told)
