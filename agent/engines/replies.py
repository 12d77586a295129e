"""Reads a server's reply, trusting none of it."""

import re
from typing import Any

from pydantic import BaseModel, Field

from doxa.agent.engines.protocol import Completion, Reply, Request
from doxa.simulator.usage import Usage

_THOUGHT = re.compile(r"(?is)<(think|thinking|thought|reasoning)>.*?(?:</\1>|\Z)|\[THINK\].*?(?:\[/THINK\]|\Z)")
_OPENED_BY_TEMPLATE = re.compile(r"(?is)\A.*</think(?:ing)?>")


class _Message(BaseModel):
    content: str | list[dict[str, Any]] | None = None


class _Choice(BaseModel):
    message: _Message | None = None
    text: str | None = None
    finish_reason: str | None = None

    @property
    def written(self) -> str:
        content = self.message.content if self.message else self.text
        if isinstance(content, list):
            return "".join(str(part.get("text", "")) for part in content if part.get("type") == "text")
        return content or ""


class _Details(BaseModel):
    cached_tokens: int | None = Field(None, ge=0)


class _Usage(BaseModel):
    prompt_tokens: int | None = Field(None, ge=0)
    completion_tokens: int | None = Field(None, ge=0)
    prompt_tokens_details: _Details | None = None


class _Body(BaseModel):
    choices: list[_Choice] = Field(min_length=1)
    usage: _Usage | None = None


def without_thinking(text: str) -> str:
    """A thought that is never closed takes the rest of the text with it."""
    return _OPENED_BY_TEMPLATE.sub("", _THOUGHT.sub("", text))


def read_reply(body: bytes, request: Request) -> Reply:
    """Raises `ValueError` for what is no completion. There may be fewer choices than were asked for."""
    parsed = _Body.model_validate_json(body)
    if not any(choice.message or choice.text is not None for choice in parsed.choices):
        raise ValueError("no choice has a message")
    completions = []
    for choice in parsed.choices[: request.n]:
        # Some servers send the prefill back, and some keep the stop string.
        text = without_thinking(choice.written).removeprefix(request.prefill)
        stopped = [text.partition(stop)[0] for stop in request.stop if stop in text]
        completions.append(
            Completion(min(stopped, key=len, default=text), choice.finish_reason == "length" and not stopped)
        )
    counted = parsed.usage or _Usage()
    prompt, details = counted.prompt_tokens or 0, counted.prompt_tokens_details or _Details()
    return Reply(completions, Usage(prompt, min(prompt, details.cached_tokens or 0), counted.completion_tokens or 0))
