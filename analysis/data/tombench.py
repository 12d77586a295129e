"""Two tasks of ToMBench, in English: faux pas, and strange stories of lies, jokes and irony."""

import json
import re

from doxa.analysis.data.items import Item


def tombench_items(faux_pas: bytes, strange_stories: bytes) -> list[Item]:
    items = []
    for task, data in (("faux-pas", faux_pas), ("strange", strange_stories)):
        for number, row in enumerate(map(json.loads, filter(bytes.strip, data.splitlines())), 1):
            # Keys are bilingual, an absent option is NaN, and some options and answers carry their letter's dot.
            cells = {key.split("\n")[-1]: value for key, value in row.items() if isinstance(value, str)}
            letters = (letter for letter in "ABCD" if f"OPTION-{letter}" in cells)
            options = {letter: re.sub(rf"^{letter}\.\s*", "", cells[f"OPTION-{letter}"].strip()) for letter in letters}
            gold, kind = options[cells["ANSWER"].strip()[0]], cells["ABILITY"].rpartition(": ")[2].casefold()
            choices = tuple(options.values())
            items.append(Item(f"{task}-{number}", cells["STORY"], cells["QUESTION"], gold, choices=choices, kind=kind))
    return [item.shuffled() for item in items]
