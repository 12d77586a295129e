"""Joins a script's sentences. It gives each deed its own line, where people write "puts it in the box and leaves"."""

import re
from random import Random

from doxa.simulator.scripts.script import Script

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
