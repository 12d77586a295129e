"""How models mark their thinking, and how it is told from the reply."""

import re

_ENDS = {
    **{f"<{tag}>": f"</{tag}>" for tag in ("think", "thinking", "thought", "reasoning", "seed:think", "mm:think")},
    "◁think▷": "◁/think▷",
    "[THINK]": "[/THINK]",
    "<|START_THINKING|>": "<|END_THINKING|>",
    "<|begin_of_thought|>": "<|end_of_thought|>",
    "<|channel>thought": "<channel|>",
    "<|channel|>analysis": "<|channel|>final<|message|>",
}
_MARK = re.compile("|".join(map(re.escape, [*_ENDS, *_ENDS.values()])), re.IGNORECASE)
_END_OF = {start.lower(): end.lower() for start, end in _ENDS.items()}


def without_thinking(text: str) -> str:
    """A thought that never ends takes the rest of the text with it, and one that never began all before it."""
    kept, at, awaited = "", 0, None
    for found in _MARK.finditer(text):
        mark = found[0].lower()
        if not awaited:
            awaited = _END_OF.get(mark)
            kept = kept + text[at : found.start()] if awaited else ""
        elif mark == awaited:
            awaited = None
        at = found.end()
    return kept if awaited else kept + text[at:]
