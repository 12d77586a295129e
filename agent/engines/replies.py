"""Reads a server's reply, trusting none of it."""

import re
from typing import Annotated, Any

from pydantic import BaseModel, Field
from pydantic_core import from_json

from doxa.agent.engines.protocol import Completion, Reply, Request
from doxa.simulator.result import Usage

_THOUGHT = re.compile(r"(?is)<(think|thinking|thought|reasoning)>.*?(?:</\1>|\Z)|\[THINK\].*?(?:\[/THINK\]|\Z)")
_OPENED_BY_TEMPLATE = re.compile(r"(?is)\A.*</think(?:ing)?>")
_Count = Annotated[int | None, Field(ge=0, lt=2**40)]


class _Part(BaseModel):
    type: str | None = None
    text: str | None = None


class _Message(BaseModel):
    content: str | list[_Part] | None = None


class _Choice(BaseModel):
    message: _Message | None = None
    text: str | None = None
    finish_reason: str | None = None

    @property
    def written(self) -> str:
        content = self.message.content if self.message else self.text
        if isinstance(content, list):
            return "".join(part.text or "" for part in content if part.type == "text")
        return content or ""


class _Details(BaseModel):
    cached_tokens: _Count = None


class _Usage(BaseModel):
    prompt_tokens: _Count = None
    completion_tokens: _Count = None
    prompt_tokens_details: _Details | None = None


class _Body(BaseModel):
    choices: list[_Choice] = Field(min_length=1)
    usage: _Usage | None = None


def without_thinking(text: str) -> str:
    """A thought that is never closed takes the rest of the text with it."""
    return _OPENED_BY_TEMPLATE.sub("", _THOUGHT.sub("", text))


def read_models(body: bytes) -> list[dict[str, Any]]:
    """The entries that have an id. Raises `ValueError` for what is no JSON."""
    listing = from_json(body)
    entries = listing.get("data") if isinstance(listing, dict) else listing
    entries = entries if isinstance(entries, list) else []
    return [entry for entry in entries if isinstance(entry, dict) and isinstance(entry.get("id"), str)]


def read_reply(body: bytes, request: Request) -> Reply:
    """Raises `ValueError` for what is no completion. There may be fewer choices than were asked for."""
    parsed = _Body.model_validate_json(body)
    if not any(choice.message or choice.text is not None for choice in parsed.choices):
        raise ValueError("no choice has a message")
    completions = []
    for choice in parsed.choices[: request.n]:
        # Some servers send the prefill back, and some keep the stop string.
        text = without_thinking(choice.written).removeprefix(request.beginning)
        stopped = [text.partition(stop)[0] for stop in request.stop if stop in text]
        completions.append(
            Completion(min(stopped, key=len, default=text), choice.finish_reason == "length" and not stopped)
        )
    counted = parsed.usage or _Usage()
    prompt, details = counted.prompt_tokens or 0, counted.prompt_tokens_details or _Details()
    return Reply(completions, Usage(prompt, min(prompt, details.cached_tokens or 0), counted.completion_tokens or 0))
