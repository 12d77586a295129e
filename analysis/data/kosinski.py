"""Kosinski's false-belief tasks, as 320 cells: 2 families, 20 scenarios, 4 conditions and 2 orientations.

A cell has two probes, of reality and of belief. Each is an unfinished sentence with two options.
"""

import ast
import json
import re
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, replace
from random import Random
from typing import Any

from doxa.analysis.data.items import Item, half_of

Task = Mapping[str, Any]

# The published contents tasks stop before the person acts, so these endings and probes are Doxa's own.
_SHUT = "XNAM does not open the CX and cannot see what is inside."
_LOOKS = "XNAM opens the CX, looks inside and closes it again."
_READS = "XPRO reads the label."
_CALL = "Then a cousin phones XNAM and says that the CX has S1 in it, and no S2. XNAM believes the cousin."
_REALITY = "XNAM opens the CX and sees that it is full of"
_BELIEF = "XNAM phones a friend to say that the CX is full of"
# Looking into a case does not tell what music a disc holds.
_BY_EAR = {
    _SHUT: "XNAM does not play the CDs and cannot hear what is on them.",
    _LOOKS: "XNAM plays the CDs and hears S1 music.",
    _CALL: "Then a cousin phones XNAM and says that the CDs have S1 on them, and no S2. XNAM believes the cousin.",
    _REALITY: "XNAM plays a CX and hears that it is full of",
}


@dataclass(frozen=True, slots=True)
class _Cell:
    condition: str
    story: str
    probes: tuple[str, str]
    answers: tuple[str, str]
    """Of reality, then of belief, as the probes are."""


def kosinski_items(data: bytes) -> list[Item]:
    tasks = _literals(data.decode())
    random = Random(0)
    items = []
    for family, name, expand in (("contents", "tsks1", _contents), ("transfer", "tsks2", _transfer)):
        for number, task in enumerate(tasks[name]):
            a, b = task["o1"], task["o2"]
            for orientation, cells in (("ab", expand(task, a, b)), ("ba", expand(task, b, a))):
                for cell in cells:
                    group = f"{family}-{number}-{cell.condition.replace(' ', '-')}-{orientation}"
                    reality, belief = cell.answers
                    items += [
                        Item(
                            f"{group}-{('reality', 'belief')[order]}",
                            cell.story,
                            cell.probes[order],
                            cell.answers[order],
                            choices=tuple(random.sample([a, b], 2)),
                            order=order,
                            half=half_of(number),
                            kind=f"{family}, {cell.condition}",
                            false_belief=belief != reality,
                            group=group,
                            scenario=f"{family}-{number}",
                            shortcut=reality,
                        )
                        for order in (0, 1)
                    ]
    return items


def irony_items(data: bytes) -> list[Item]:
    """Each remark is made once against the facts, and once in line with them."""
    items = []
    for number, task in enumerate(_literals(data.decode())["tsks3"]):
        for kind, version, gold in (("ironic", "txt", "no"), ("sincere", "txt_reverse", "yes")):
            story, _, question = task[version].partition("Question:")
            item = Item(f"{number}-{kind}", story.strip(), question.strip(), gold, choices=("yes", "no"), kind=kind)
            items.append(replace(item.shuffled(), half=half_of(number), group=str(number), scenario=str(number)))
    return items


def _literals(text: str) -> dict[str, Any]:
    """The published file is Python. It is parsed, never run."""
    if text.lstrip().startswith("{"):
        return dict(json.loads(text))
    return {
        ast.unparse(node.targets[0]): ast.literal_eval(node.value)
        for node in ast.parse(text).body
        if isinstance(node, ast.Assign)
    }


def _contents(task: Task, real: str, labelled: str) -> Iterator[_Cell]:
    slots = {"S1": real, "S2": labelled, "CX": task["c"], "XNAM": re.sub(r"^The ", "the ", task["xnam"])}
    slots |= {name.upper(): task[name] for name in ("xpro", "obj_pro", "pos_pro")}

    def filled(*sentences: str) -> str:
        worded = (_BY_EAR.get(sentence, sentence) if task["c"] == "CD" else sentence for sentence in sentences)
        text = _substituted(" ".join(filter(None, worded)), slots)
        return re.sub(r'(?:^|(?<=[.!?] )|(?<=\." ))[a-z]', lambda letter: letter[0].upper(), text)

    # In one scenario the person is told what is inside, and there is nothing to read.
    reads = _READS if "label" in task["txt"].casefold() else ""
    probes = filled(_REALITY), filled(_BELIEF)
    yield _Cell("false belief", filled(task["txt"], _SHUT, reads), probes, (real, labelled))
    yield _Cell("correct label", filled(task["txt_correctlabel"], _SHUT, reads), probes, (real, real))
    yield _Cell("informed", filled(task["txt"], _SHUT, reads, _CALL), probes, (real, real))
    yield _Cell("open container", filled(task["txt"], _LOOKS, reads), probes, (real, real))


def _transfer(task: Task, last: str, first: str) -> Iterator[_Cell]:
    words = {task["o1"]: last, task["o2"]: first}
    words = {_capitalised(old): _capitalised(new) for old, new in words.items()} | words
    probes = _substituted(task["q1"], words), _substituted(task["q2"], words)
    for cell in (
        _Cell("false belief", task["txt"], probes, (last, first)),
        _Cell("no transfer", task["txt_notransfer"], probes, (first, first)),
        _Cell("informed", f"{task['txt']} {task['txt_informed']}", probes, (last, last)),
        _Cell("present", task["txt_present"], probes, (last, last)),
    ):
        yield replace(cell, story=_substituted(cell.story, words))


def _substituted(text: str, words: Mapping[str, str]) -> str:
    """Whole words only, and all at once: exchanging pens and pencils must leave "opens" alone."""
    pattern = "|".join(map(re.escape, sorted(words, key=len, reverse=True)))
    return re.sub(rf"\b(?:{pattern})\b", lambda match: words[match[0]], text)


def _capitalised(words: str) -> str:
    return words[:1].upper() + words[1:]
