"""Who speaks each step of a chat, a play or an e-mail thread, and to whom, as far as its layout says."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace

from doxa.simulator.text.markdown import STAMP

_NAME = r"[^\W\d][\w.'@-]*(?: [\w.'-]+){0,3}?"
_TIME = r"(?:(?:Today|Yesterday) at |\d\d?/\d\d?/\d+,? )?\d\d?[:.]\d\d"
_DAY = r"(?:Mon|Tues?|Wed(?:nes)?|Thu(?:rs)?|Fri|Sat(?:ur)?|Sun|To|Yester)(?:day)?\b"
_LEAD = re.compile(rf"\[[\w:/., -]*\d[\w:/., -]*\] ?|\(\d[\d:]+\) ?|(?=[\d\[]|{_DAY}){STAMP.pattern}")
_SPEAKERS = [
    re.compile(rf"(?P<name>{_NAME})(?: ?[(\[][^)\]]*[)\]]|, {_TIME}[^:]*)?:(?: |$)"),
    re.compile(r"<[@+]?(?P<name>[^\s>]+)> "),
    re.compile(rf"(?P<name>{_NAME}),?(?: [—–-])? [\[(]?{_TIME}"),
    re.compile(r"(?P<name>(?:[A-Z][A-Z.'-]+ ){0,2}[A-Z][A-Z'-]+)(?:\.$|$| \(| (?=[A-Z][a-z' ]))"),
]
_NO_SPEAKER = re.compile(
    r"(?i)(?:date|sent|subject|re|fwd?|present|absent|apologies|attendees|note|p\.?s|direct messages?|dm|scene|act|"
    r"int|ext|enter|exit|exeunt|cut to|at|by|until|from|to|cc|bcc)\b|.*\b(?:at|is|to|said|says)$"
)
_FIELD = re.compile(r"(?i)(?:^|[\s|])(from|to|cc|bcc|date|sent|subject): ?")
_QUOTED_MAIL = re.compile(r"(?i)(?:forwarded|original) message")
_MOVES = [
    (re.compile(r"(?i)^\W*(?:exit|exeunt) (?P<name>[^.\])]+)"), True),
    (re.compile(r"(?i)^\W*(?:re-)?enter (?P<name>[^.\])]+)"), False),
    (re.compile(r"(?i)\bremoved (?P<name>[^.\])]+)"), True),
    (re.compile(r"(?i)\badded (?P<name>[^.\])]+)"), False),
    (re.compile(rf"(?i)^\W*(?P<name>{_NAME}) (?:has |was )?(?:left|leaves|quit|exits?|removed|disconnected)\b"), True),
    (
        re.compile(rf"(?i)^\W*(?P<name>{_NAME}) (?:has |was )?(?:(?:re-?)?(?:join(?:ed|s)|enters)|returns|added)\b"),
        False,
    ),
]


@dataclass(frozen=True, slots=True)
class Turn:
    """People are given in the text's own words, which may name several."""

    speaker: str = ""
    addressees: str = ""
    blind_copies: str = ""
    leaving: str = ""
    joining: str = ""


def turns(steps: Sequence[str]) -> list[Turn]:
    """In prose they are all empty: one name before a colon makes no transcript."""
    found = list(_turns(steps))
    is_laid_out = len({turn.speaker for turn in found} - {""}) > 1 or any(turn.addressees for turn in found)
    return found if is_laid_out else [Turn()] * len(steps)


def _turns(steps: Sequence[str]) -> Iterator[Turn]:
    turn, quoting = Turn(), False
    for step in steps:
        stamp = _LEAD.match(step)
        line = step[stamp.end() :] if stamp else step
        before, *fields = _FIELD.split(line)
        quoting = quoting or bool(_QUOTED_MAIL.search(step))
        headers = {name.casefold(): value for name, value in zip(fields[::2], fields[1::2], strict=True)}
        if headers and (not before or len(headers) > 1 or quoting):
            # A forwarded mail's old readers are not its new ones.
            turn = turn if quoting else _headed(turn, headers)
            quoting = quoting and "subject" not in headers
        elif not turn.addressees and (speaker := _speaker(line)):
            turn = Turn(speaker)
        elif not turn.addressees and (move := _move(line, bool(stamp) or line.startswith(("(", "[", "*")))):
            yield move
            continue
        yield turn


def _headed(turn: Turn, headers: dict[str, str]) -> Turn:
    turn = Turn(headers["from"]) if "from" in headers else turn
    addressees = " ".join(filter(None, [turn.addressees, headers.get("to"), headers.get("cc")]))
    return replace(turn, addressees=addressees, blind_copies=headers.get("bcc", turn.blind_copies))


def _speaker(line: str) -> str | None:
    names = (found["name"] for pattern in _SPEAKERS if (found := pattern.match(line)))
    return next((name for name in names if not _NO_SPEAKER.match(name)), None)


def _move(line: str, set_apart: bool) -> Turn | None:
    """Within a turn, "Tom left his keys." is something said."""
    if set_apart or re.search(r"(?i)^(?:enter|exit|exeunt) |\b(?:chat|group|channel|call|meeting)\W*$|\w$", line):
        for pattern, leaves in _MOVES:
            if found := pattern.search(line):
                return Turn(leaving=found["name"]) if leaves else Turn(joining=found["name"])
    return None
