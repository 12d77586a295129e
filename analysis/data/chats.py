"""The text of a cell that holds a list of lines, a dialogue or a chat's messages."""

import re
from collections.abc import Sequence
from typing import Any

from doxa.analysis.data.literals import unflattened
from doxa.simulator.support.errors import InputError
from doxa.simulator.text.sentences import split_sentences

_INSTRUCTION = re.compile(
    r"(?i)(?:please |only )?(?:answer|reply|respond|read|think|choose|select|give|be|you are an? (?:\w+ )*assistant)\b"
)


def prose(value: Any, column: str) -> Any:
    """Any other value stays as it is."""
    parts = unflattened(value)
    if not isinstance(parts, list):
        return value
    if all(isinstance(part, dict) for part in parts):
        if any(part.get("role") == "user" for part in parts):
            return _of_chat(parts, column)
        parts = [
            f"{part['speaker']}: {part['text']}" if {"speaker", "text"} <= part.keys() else part.get("text")
            for part in parts
        ]
    return "\n".join(parts) if all(isinstance(part, str) for part in parts) else value


def _of_chat(messages: Sequence[dict[str, Any]], column: str) -> Any:
    """All that a model is sent, but for a system message that only says how to answer."""
    last = max(at for at, message in enumerate(messages) if message.get("role") == "user")
    texts = []
    for message in messages[: last + 1]:
        if "assistant" in (message.get("role"), str(message.get("name")).removeprefix("example_")):
            raise InputError(
                "The chat has earlier turns, which may be examples or part of the story. Name the messages, like "
                f"--column 'story={column}[0].content' --column 'question={column}[{last}].content'."
            )
        if not isinstance(text := prose(message.get("content") or "", column), str):
            return text
        if message.get("role") == "user" or not all(map(_INSTRUCTION.match, split_sentences(text))):
            texts.append(text)
    return "\n".join(texts)
