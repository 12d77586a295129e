"""Reads a server's reply, trusting none of it."""

from contextlib import suppress
from typing import Annotated, Any

from pydantic import BaseModel, Field, ValidationError
from pydantic_core import from_json

from doxa.agent.engines.completions import completion_of
from doxa.agent.engines.protocol import Reply, Request
from doxa.agent.engines.thinking import parted
from doxa.simulator.result import Usage

_OUT_OF_TOKENS = ("length", "max_tokens", "model_length")
_UNFINISHED = (*_OUT_OF_TOKENS, "content_filter", "error", "abort", "insufficient_system_resource")
_Count = Annotated[int | None, Field(ge=0, lt=2**40)]


class Reported(ValueError):
    """An error in a reply whose status said that all was well."""

    def __init__(self, body: Any) -> None:
        code = str(body.get("code")) if isinstance(body, dict) else ""
        self.body, self.status_code = body, int(code) if code in map(str, range(400, 600)) else 502


class _Part(BaseModel):
    type: str | None = None
    text: str | None = None
    thinking: "str | list[_Part] | None" = None


class _Message(BaseModel):
    content: str | list[_Part] | None = None
    refusal: str | None = None
    reasoning: Any = None
    reasoning_content: Any = None


class _Choice(BaseModel):
    message: _Message | None = None
    text: str | None = None
    finish_reason: str | None = None
    stop_reason: Any = None
    """From vLLM, the stop string that it dropped."""
    error: Any = None

    @property
    def written(self) -> str:
        if self.message:
            return _text(self.message.content) or self.message.refusal or ""
        return (self.text or "") + (self.stop_reason if isinstance(self.stop_reason, str) else "")

    @property
    def thought(self) -> str:
        """What the server has set apart."""
        message = self.message or _Message()
        parts = [_text(part.thinking) for part in message.content] if isinstance(message.content, list) else []
        given = message.reasoning, message.reasoning_content, "".join(parts)
        return next((each for each in given if isinstance(each, str) and each.strip()), "")

    @property
    def raw(self) -> str:
        if not self.thought:
            return self.written
        # A mark inside the thought would end it early.
        return f"<think>{self.thought.replace('</think>', '')}{self.written and '</think>'}{self.written}"


class _Details(BaseModel):
    cached_tokens: _Count = None
    reasoning_tokens: _Count = None


class _Usage(BaseModel):
    prompt_tokens: _Count = None
    completion_tokens: _Count = None
    prompt_tokens_details: _Details | None = None
    completion_tokens_details: _Details | None = None

    @property
    def counted(self) -> Usage:
        prompt, details = self.prompt_tokens or 0, self.prompt_tokens_details or _Details()
        return Usage(prompt, min(prompt, details.cached_tokens or 0), self.completion_tokens or 0)


class _Body(BaseModel):
    choices: list[_Choice] = Field(min_length=1)
    usage: _Usage | None = None


class _Failure(BaseModel):
    error: Any = None


class _Timings(BaseModel):
    cache_n: _Count = None


class _LlamaBody(BaseModel):
    content: str
    stop_type: str | None = None
    stopping_word: str = ""
    tokens_evaluated: _Count = None
    tokens_predicted: _Count = None
    timings: _Timings = _Timings()


class _Chance(BaseModel):
    logprob: float


class _Scored(BaseModel):
    prompt_logprobs: list[dict[int, _Chance] | None]


class _ScoredBody(BaseModel):
    choices: tuple[_Scored]
    usage: _Usage = _Usage()


def read_models(body: bytes) -> list[dict[str, Any]]:
    """The entries that have an id. Raises `ValueError` for what is no JSON."""
    listing = from_json(body)
    entries = listing.get("data") if isinstance(listing, dict) else listing
    entries = entries if isinstance(entries, list) else []
    return [entry for entry in entries if isinstance(entry, dict) and isinstance(entry.get("id"), str)]


def read_reply(body: bytes, request: Request, begun: str = "") -> Reply:
    """Raises `ValueError` for what is no completion. There may be fewer choices than were asked for.

    `begun` is the mark of a thought that the prompt has opened.
    """
    with suppress(ValidationError):
        if error := _Failure.model_validate_json(body).error:
            raise Reported(error)
    parsed = _Body.model_validate_json(body)
    choices, usage = parsed.choices[: request.n], parsed.usage or _Usage()
    if error := next((choice.error for choice in choices if choice.error), None):
        raise Reported(error)
    # Hosted models hide their thinking, which may take every token and leave no message at all.
    silent = any(choice.finish_reason in _OUT_OF_TOKENS and not choice.written.strip() for choice in choices)
    if not silent and not any(choice.message or choice.text is not None for choice in choices):
        raise ValueError("no choice has a message")
    completions = [completion_of(request, begun + each.raw, each.finish_reason in _UNFINISHED) for each in choices]
    hidden = (usage.completion_tokens_details or _Details()).reasoning_tokens
    return Reply(completions, usage.counted, bool(silent or hidden or any(parted(c.raw).thought for c in completions)))


def read_llama_reply(body: bytes, request: Request, begun: str = "") -> Reply:
    """From llama.cpp's own route, which alone says what stopped the reply."""
    parsed = _LlamaBody.model_validate_json(body)
    completion = completion_of(request, begun + parsed.content + parsed.stopping_word, parsed.stop_type == "limit")
    prompt = parsed.tokens_evaluated or 0
    return Reply([completion], Usage(prompt, min(prompt, parsed.timings.cache_n or 0), parsed.tokens_predicted or 0))


def read_likelihood(body: bytes, tokens: list[int], start: int) -> tuple[float, Usage]:
    """The summed log-probability of a prompt's tokens from `start` on."""
    parsed = _ScoredBody.model_validate_json(body)
    pairs = list(zip(tokens, parsed.choices[0].prompt_logprobs, strict=True))[start:]
    chances = [offered[token].logprob for token, offered in pairs if offered and token in offered]
    if len(chances) < len(pairs):
        raise ValueError("a token has no probability")
    return sum(chances), parsed.usage.counted


def _text(content: str | list[_Part] | None) -> str:
    if isinstance(content, list):
        return "".join(part.text or "" for part in content if part.type == "text")
    return content or ""
