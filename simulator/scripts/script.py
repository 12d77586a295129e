"""Parses a script into its cast, lines and facts."""

import re
from dataclasses import dataclass, field

from doxa.simulator.support.errors import InputError, quoted

_VARIANTS = re.compile(r"\(([a-h]+)\) *")
_CHARACTER = re.compile(r"([A-Z]) ([fmn]) (.+)")
_ABOUT = re.compile(r"about ([\d ]+): *(.+)")
_WORDING = re.compile(r"(say|do) (\d+): *(.+)")
_QUESTION = re.compile(r"\?(first|other|) +(.+)")


@dataclass(frozen=True, slots=True)
class Character:
    gender: str
    names: tuple[str, ...]


@dataclass(frozen=True, slots=True)
class ScriptFact:
    numbers: frozenset[int]
    asks: str
    """Such as "Where" or "What time"."""
    clause: str
    """Such as "the keys are"."""
    thing: str | None
    questions: list[tuple[str, str]] = field(default_factory=list)
    """Each with its sort: "", "first" or "other"."""
    clauses: dict[int, list[str]] = field(default_factory=dict)
    actions: dict[int, list[str]] = field(default_factory=dict)


@dataclass(frozen=True, slots=True)
class Script:
    title: str
    cast: dict[str, Character] = field(default_factory=dict)
    lines: list[tuple[str, str]] = field(default_factory=list)
    """Each with the variants that it belongs to, or none if it belongs to all."""
    facts: list[ScriptFact] = field(default_factory=list)
    expected: dict[str, str] = field(default_factory=dict)


def split_scripts(text: str) -> list[str]:
    return [block.strip() for block in re.split(r"(?m)^(?=# )", text) if block.strip()]


def parse_script(source: str) -> Script:
    title, *lines = filter(None, map(str.strip, source.splitlines()))
    script = Script(title.removeprefix("# "))
    for line in lines:
        if line.startswith("cast:"):
            script.cast.update(map(_character, line.removeprefix("cast:").split(";")))
        elif line.startswith("expect:"):
            script.expected.update(re.findall(r"([a-h])=(\d+|\?)", line))
        elif about := _ABOUT.fullmatch(line):
            script.facts.append(_fact(*about.groups()))
        elif script.facts:
            _add_to_fact(script.facts[-1], line)
        else:
            variants = _VARIANTS.match(line)
            script.lines.append((variants[1], line[variants.end() :]) if variants else ("", line))
    if not (script.cast and script.facts and script.expected):
        raise InputError("A script needs `cast:`, `about` and `expect:` lines.")
    if unexpected := {letter for letters, _ in script.lines for letter in letters} - script.expected.keys():
        raise InputError(f"`expect:` lacks variant {min(unexpected)}.")
    return script


def _character(text: str) -> tuple[str, Character]:
    if not (parts := _CHARACTER.fullmatch(text.strip())):
        raise InputError(f"{quoted(text)} should be a letter, f, m or n, and names.")
    return parts[1], Character(parts[2], tuple(_alternatives(parts[3])))


def _fact(numbers: str, wording: str) -> ScriptFact:
    parts = [part.strip() for part in wording.split("|")]
    if len(parts) not in (2, 3):
        raise InputError(f"{quoted(wording)} should have two or three parts, with | between them.")
    return ScriptFact(frozenset(map(int, numbers.split())), parts[0], parts[1], parts[2] if parts[2:] else None)


def _add_to_fact(fact: ScriptFact, line: str) -> None:
    if question := _QUESTION.fullmatch(line):
        fact.questions.append((question[1], question[2]))
    elif wording := _WORDING.fullmatch(line):
        (fact.clauses if wording[1] == "say" else fact.actions)[int(wording[2])] = _alternatives(wording[3])
    else:
        raise InputError(f"{quoted(line)} follows `about`, so it should start with ?, say or do.")


def _alternatives(text: str) -> list[str]:
    return [part.strip() for part in text.split("/") if part.strip()]
