"""How models mark their thinking, and how it is told from the reply."""

import re
from typing import NamedTuple

_TAG = r"(?i:(?:\w{1,9}[:|])?think(?:ing)?(?::\w{1,20})?|thought|reasoning)"
_ANALYSIS, _FINAL = "<|channel|>analysis", "<|channel|>final<|message|>"
_ENDS = {
    "◁think▷": "◁/think▷",
    "[THINK]": "[/THINK]",
    "<|START_THINKING|>": "<|END_THINKING|>",
    "<|begin_of_thought|>": "<|end_of_thought|>",
    "<|channel>thought": "<channel|>",
    _ANALYSIS: _FINAL,
}
_MARK = re.compile(
    "|".join(
        [
            # gpt-oss's other spellings. A server that drops special tokens leaves the bare words.
            r"(?P<analysis><\|channel\|>commentary|\Aanalysis(?=[A-Z]))",
            r"(?P<final><\|channel\|>final ?<\|constrain\|>\w{0,20}<\|message\|>|assistantfinal)",
            rf"(?P<tag></?{_TAG}>)",
            *map(re.escape, [*_ENDS, *_ENDS.values()]),
        ]
    )
)
_CONTROL = re.compile(r"<\|start\|>assistant|<\|\w{1,40}\|>")
_CHOOSES_CHANNEL = "<|start|>assistant"
_LONGEST_MARK = 64

MARK_TOKENS = (
    *("<think>", "</think>", "<seed:think>", "</seed:think>", "<mm:think>", "</mm:think>"),
    *("<|channel|>", "<|message|>", "<|start|>", "<|end|>", "<|constrain|>", "<|channel>"),
    *(mark for pair in _ENDS.items() if _ANALYSIS not in pair for mark in pair),
)
"""What may be special tokens, which decoding drops unless it is told to keep them."""


class Parted(NamedTuple):
    reply: str
    thought: bool
    unfinished: bool
    """It ends inside a thought."""


def parted(text: str) -> Parted:
    """A thought that never ends takes the rest of the text with it, and one that never began all before it."""
    kept: list[str] = []
    at, awaited = 0, None
    for found in _MARK.finditer(text):
        if not awaited:
            if awaited := _end_of(_spelt(found)):
                kept.append(text[at : found.start()])
            else:
                kept.clear()
        elif _spelt(found) == awaited:
            awaited = None
        at = found.end()
    return Parted(_CONTROL.sub("", "".join(kept) + ("" if awaited else text[at:])), at > 0, bool(awaited))


def without_thinking(text: str) -> str:
    return parted(text).reply


def is_mark_token(token: str) -> bool:
    return token in MARK_TOKENS or bool(_MARK.fullmatch(token))


def begins_in_thought(text: str) -> bool:
    """Whether its first mark ends a thought, which the chat template must then have opened."""
    return bool((found := _MARK.search(text)) and not _end_of(_spelt(found)))


def left_open(prompt: str) -> str:
    """The mark of a thought that a chat template has opened. Only its end is read, as a story may quote any mark."""
    tail = prompt.rstrip()[-_LONGEST_MARK:].removesuffix("<|message|>")
    last = (found for found in _MARK.finditer(tail) if found.end() == len(tail))
    return next((found[0] for found in last if _end_of(_spelt(found))), "")


def closing(prompt: str) -> str:
    """What must follow a chat template's text for the model to be writing its reply, and not a thought."""
    if prompt.endswith(_CHOOSES_CHANNEL):
        return _FINAL
    if not (mark := left_open(prompt)):
        return ""
    end = _end_of(mark) or _FINAL
    if end == _FINAL:
        return f"{'' if prompt.endswith('<|message|>') else '<|message|>'}<|end|>{_CHOOSES_CHANNEL}{_FINAL}"
    return f"\n{end}\n\n" if prompt.endswith("\n") else end


def with_thought_closed(text: str) -> str | None:
    """A reply up to where it opens a thought, with that thought ended at once. None if it opens none."""
    if not (found := _MARK.search(text)) or not _end_of(_spelt(found)):
        return None
    begun = text[: found.end()] + "\n" * bool(found["tag"])
    return begun + closing(begun)


def _spelt(found: re.Match[str]) -> str:
    if found["tag"]:
        return found[0].lower()
    return _ANALYSIS if found["analysis"] else _FINAL if found["final"] else found[0]


def _end_of(mark: str) -> str | None:
    """None for a mark that begins nothing."""
    return f"</{mark[1:]}" if re.fullmatch(f"<{_TAG}>", mark) else _ENDS.get(mark)
