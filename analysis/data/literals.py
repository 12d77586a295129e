"""Lists and objects that an export has flattened into a cell, as JSON, Python, NumPy or R prints them."""

import ast
import json
import re
import warnings
from contextlib import suppress
from typing import Any

_OPENS = re.compile(r"[\[{]|\(\s*['\"]|(?:c|list|character|(?:np\.)?array)\(")
_TOKEN = re.compile(
    r"""(?sx)(?P<skipped>[\s,]+|dtype=[^)]+)
    |(?P<value>'(?:[^'\\]|\\.)*'|"(?:[^"\\]|\\.)*"|-?(?:\d+\.?\d*|\.\d+)(?:[eE][-+]?\d+)?)L?
    |(?P<wrapper>(?:np\.\w+|array)\()|(?P<open>[\[{(]|(?:c|list)\()|(?P<close>[\]})])|(?P<colon>:)
    |(?P<word><NA>|[\w.]+|.)"""
)
_WORDS = {"true": "True", "false": "False"} | dict.fromkeys(("none", "null", "nan", "na", "<na>"), "None")


def unflattened(value: Any) -> Any:
    """The list or object that a text spells, or else the value as it is."""
    if not isinstance(value, str) or not _OPENS.match(text := value.strip()) or text[-1] not in "]})":
        return value
    if text == "character(0)":
        return []
    with suppress(ValueError, RecursionError):
        return json.loads(text)
    with suppress(ValueError, SyntaxError, TypeError, LookupError, RecursionError, MemoryError):
        with warnings.catch_warnings(action="ignore"):  # Of a stray backslash.
            (found,) = ast.literal_eval(f"[{_as_python(text)}]")
        return found if isinstance(found, list | dict) else value
    return value


def _as_python(text: str) -> str:
    """With a comma after every value. NumPy prints none, and Python would join its strings into one."""
    parts: list[str] = []
    closers: list[str] = []
    for token in _TOKEN.finditer(text):
        match token.lastgroup:
            case "value":
                parts += [token["value"].replace("\n", "\\n"), ","]
            case "word":
                parts += [_WORDS[token[0].casefold().removeprefix("np.").rstrip("_")], ","]
            case "wrapper":
                closers.append("")
            case "open":
                parts.append("{" if token[0] == "{" else "[")
                closers.append("}," if token[0] == "{" else "],")
            case "close":
                parts.append(closers.pop())
            case "colon":
                parts[-1] = ":"
    return "".join(parts)
