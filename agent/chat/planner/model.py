"""The planner for a server that can call tools.

The model sees the message, the people and the last question. It never sees the story or a tool's result, and its
replies are never shown. All its calls are checked before any is made, so a bad series changes nothing.
"""

import json
import re
from functools import cache
from typing import TYPE_CHECKING, Any, get_args

from pydantic import BaseModel, TypeAdapter

from doxa.agent.chat.calls import Call, Option, Plan, Planned
from doxa.agent.chat.context import Context
from doxa.agent.chat.exchange import Exchange
from doxa.agent.chat.people import cast_of
from doxa.agent.engines.backends import open_server
from doxa.agent.engines.protocol import Request
from doxa.simulator.support.progress import Monitor, Notice, Progress
from doxa.simulator.text.clauses import stems

if TYPE_CHECKING:
    from doxa.agent.engines.server import Server

MOST_CALLS = 6
_TOKENS, _MOST_PEOPLE = 400, 20
_TASK = (
    "You plan for Doxa, which works out who knows and believes what in the user's story. Call the tools that do what "
    "the user's message asks, and no others. The user sees their results, and you do not. Then reply with the one word "
    "done."
)
_WRITTEN = {"tell": ["text"], "edit": ["text"], "replace": ["new"], "suppose": ["what"], "correct": ["what"]}
"""The arguments that may go into the story."""
_REMOVAL = re.compile(r"(?i)\b(?:del|remov|cut|drop|eras|scra|strike|lose|rid|out|without|forget|ignore)")
_without_tools: set[tuple[str, str]] = set()
"""Each server and model that has refused them."""


class _Function(BaseModel):
    name: str
    arguments: Any = "{}"


class _ToolCall(BaseModel):
    id: str | None = None
    function: _Function


class _Message(BaseModel):
    tool_calls: list[_ToolCall] | None = None


class _Choice(BaseModel):
    message: _Message


class _Completion(BaseModel):
    choices: list[_Choice]


class _BadSeries(Exception):
    pass


def model_plan(message: str, learned: Plan, exchange: Exchange) -> Plan | None:
    """None if there is no such server, or its model calls nothing. The `learned` plan is offered if it fails."""
    settings = exchange.settings
    if not settings.server or (settings.server, settings.model) in _without_tools:
        return None
    from doxa.agent.engines.connection import Faulty, Refused
    from doxa.agent.engines.server import Server

    if not isinstance(server := open_server(settings, exchange.monitor), Server):
        return None
    try:
        calls = _series(server, message, exchange.context, bool(learned.calls), exchange.monitor)
    except Faulty as fault:
        # llama.cpp refuses tools with a 500. Any other failure may pass.
        if is_lasting := isinstance(fault, Refused) or "tool" in str(fault):
            _without_tools.add((settings.server, settings.model))
        cause = f"{settings.server} does not take tools" if is_lasting else f"{settings.server} gave no plan"
        exchange.monitor.emit(Notice(f"{cause}, so Doxa's own planner is used."))
        return None
    except _BadSeries as fault:
        own = [Option(label=f"Do this instead: {', '.join(map(str, learned.calls))}", calls=learned.calls)]
        reply = f"The model {fault}, so nothing was done. Reword the message, or choose a stronger model."
        return Plan(reply=reply, options=own if learned.calls else [])
    return Plan(calls=calls) if calls else None


def _series(server: "Server", message: str, context: Context, must_call: bool, monitor: Monitor) -> list[Call]:
    """Unless it is made to call a tool, a small model answers a question itself."""
    # The tools follow the system's words in a prompt, so with those fixed a server can keep them from turn to turn.
    request = Request([f"{_situation(context)}\n\nThe user's message: {message}"], _TOKENS, system=_TASK)
    body, calls = server.dialect.chat(request, server.thinking_tokens) | {"tools": _tools()}, list[Call]()
    while True:
        monitor.emit(Progress("Planning"))
        body = body | {"tool_choice": "required" if must_call and not calls else "auto"}
        made = server.connection.run(server.connection.post("chat/completions", body, _calls_in, monitor), monitor)
        if not made:
            return calls
        calls += (_checked(each.function, message, context) for each in made)
        if len(calls) > MOST_CALLS:
            raise _BadSeries(f"made more than {MOST_CALLS} calls")
        ids = [each.id or f"call{len(calls)}{at}" for at, each in enumerate(made)]
        echoed = (
            {
                "id": id,
                "type": "function",
                "function": {"name": call.tool, "arguments": call.model_dump_json(exclude={"tool"})},
            }
            for id, call in zip(ids, calls[-len(made) :], strict=True)
        )
        results = ({"role": "tool", "tool_call_id": id, "content": "The user will see the result."} for id in ids)
        body["messages"] = [*body["messages"], {"role": "assistant", "content": "", "tool_calls": [*echoed]}, *results]


def _situation(context: Context) -> str:
    if not context.story:
        return "There is no story yet."
    people = json.dumps([who[:30] for who in cast_of(context)[:_MOST_PEOPLE]], ensure_ascii=False)
    last = f"The last question was {json.dumps(context.question, ensure_ascii=False)}." * bool(context.question)
    return f"The story has {len(context.story)} steps. Its people, the last spoken of first, are {people}. {last}"


def _calls_in(content: bytes) -> list[_ToolCall]:
    return [
        call
        for choice in _Completion.model_validate_json(content).choices[:1]
        for call in choice.message.tool_calls or ()
    ]


def _checked(function: _Function, message: str, context: Context) -> Call:
    try:
        given = json.loads(function.arguments or "{}") if isinstance(function.arguments, str) else function.arguments
        # Many models fill in every argument, with null or an empty text for those that they do not need.
        arguments = {name: value for name, value in (given or {}).items() if value not in (None, "")}
        if function.name == "suppose" and re.match(r"(?i)what if\b", str(arguments.get("question", ""))):
            del arguments["question"]
        call: Call = TypeAdapter(Planned).validate_python(arguments | {"tool": function.name})
    except (ValueError, AttributeError):
        raise _BadSeries("made a call that fits no tool") from None
    written = " ".join(str(arguments.get(name, "")) for name in _WRITTEN.get(call.tool, ()))
    if stems(written) - stems(" ".join([message, *cast_of(context)])):
        raise _BadSeries("tried to add words of its own to the story")
    if call.tool in ("edit", "replace") and not written and not _REMOVAL.search(message):
        raise _BadSeries("tried to delete a part of the story")
    return call


@cache
def _tools() -> list[dict[str, Any]]:
    def described(call: type[BaseModel]) -> dict[str, Any]:
        schema = call.model_json_schema()
        name, fields = schema["properties"].pop("tool")["const"], schema["properties"]
        # Not every server's grammar takes a pattern or a union, so each argument gets its plain type alone.
        plain = {key: next(iter(field.get("anyOf", [])), field) | field for key, field in fields.items()}
        kept = {
            key: {k: v for k, v in field.items() if k in ("type", "enum", "description")}
            for key, field in plain.items()
        }
        parameters = {"type": "object", "properties": kept, "required": schema.get("required", [])}
        return {"type": "function", "function": {"name": name, "description": call.__doc__, "parameters": parameters}}

    return list(map(described, get_args(Planned)))
