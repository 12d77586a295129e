"""`doxa chat`: the app's conversation, on standard input and output."""

import json
import sys
from collections.abc import Iterator
from typing import Annotated, Any

import typer

from doxa.agent.chat.exports import to_text
from doxa.agent.chat.turns import Turn
from doxa.agent.settings import Settings, saved_defaults
from doxa.simulator.support.controls import printable
from doxa.simulator.support.errors import InputError, explained
from doxa.simulator.support.files import decode
from doxa.tui.commands.console import console_monitor
from doxa.tui.commands.parameters import given, with_settings

AsLines = Annotated[bool, typer.Option("--json", help="Read one JSON string a line, and write one JSON object a line")]
_FENCE = '"""'
_GREETING = f"Type a story, and ask about it. Put {_FENCE} on a line before and after several lines. Ctrl+D ends."


@with_settings(Settings)
def chat(as_json: AsLines = False, **values: Any) -> None:
    """Hold a conversation on standard input and output."""
    settings = Settings.checked(saved_defaults() | given(values))
    from doxa.agent.chat.store import ChatStore

    store, name, turns = ChatStore(), None, list[Turn]()
    if sys.stdin.isatty():
        print(_GREETING, file=sys.stderr)
    for line in filter(str.strip, _lines()) if as_json else _messages():
        try:
            with console_monitor() as monitor:
                name, turns = store.say(name, _string(line) if as_json else line, settings, monitor)
            reply = _reply(turns[-1])
        except Exception as error:
            story = turns[-1].context.story if turns else []
            reply = {"text": str(explained(error)), "answer": None, "status": None, "story": story, "calls": []}
        print(json.dumps(reply) if as_json else f"{printable(reply['text'])}\n", flush=True)


def _reply(turn: Turn) -> dict[str, Any]:
    short = turn.finding or turn.answer
    return {
        "text": to_text(turn),
        "answer": short and short.answer,
        "status": short and short.status,
        "story": turn.context.story,
        "calls": [call.model_dump(mode="json") for call in turn.calls],
    }


def _lines() -> Iterator[str]:
    return (decode(line, "Standard input").rstrip("\r\n") for line in sys.stdin.buffer)


def _messages() -> Iterator[str]:
    fenced: list[str] | None = None
    for line in _lines():
        if line.strip() == _FENCE:
            yield from ["\n".join(fenced)] if fenced else []
            fenced = [] if fenced is None else None
        elif fenced is not None:
            fenced.append(line)
        elif line.strip():
            yield line
    yield from ["\n".join(fenced)] if fenced else []


def _string(line: str) -> str:
    try:
        if isinstance(message := json.loads(line), str):
            return message.encode(errors="replace").decode()
    except (ValueError, RecursionError):
        pass
    raise InputError('With --json, each line is one JSON string, such as "Where is the key?" with its quotes.')
