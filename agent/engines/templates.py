"""The chat template of a vLLM or llama.cpp server, which both will apply on request.

Seeing the prompt, Doxa can close a thought that the template opens, and begin the reply after it.
"""

from abc import ABC, abstractmethod
from functools import partial
from typing import Any, NamedTuple

from pydantic import BaseModel

from doxa.agent.engines.connection import Connection, Faulty, Refused
from doxa.agent.engines.dialects import Dialect
from doxa.agent.engines.protocol import Request
from doxa.agent.engines.thinking import closing, left_open
from doxa.agent.models.chat_template import messages, without_template
from doxa.simulator.support.progress import Monitor

_REMEMBERED = 256
_SAMPLE = Request(["Hello"], 1)


class _Text(BaseModel):
    prompt: str


class _Tokens(BaseModel):
    tokens: list[int]


class _Opening(NamedTuple):
    text: str
    tokens: list[int] | None = None
    """Only where the text would not be read back as them, as with Mistral's own tokenizers."""


class Prompt(NamedTuple):
    text: str
    sent: str | list[int]
    begun: str
    """The mark of a thought that it leaves open."""


class Template(ABC):
    def __init__(self, connection: Connection, model: str) -> None:
        self._connection, self._model = connection, model
        self._openings: dict[tuple[object, ...], _Opening] = {}

    async def prompt(self, request: Request, thinks: bool, monitor: Monitor) -> Prompt:
        key = (*request.turns, request.system, thinks)
        if not (opening := self._openings.get(key)):
            asked = {"messages": messages(request.turns, request.system)}
            opening = await self._opening(
                request, asked | {"chat_template_kwargs": {"enable_thinking": thinks}}, monitor
            )
            self._openings[key] = opening
            if len(self._openings) > _REMEMBERED:
                del self._openings[next(iter(self._openings))]
        rest = ("" if thinks else closing(opening.text)) + request.beginning
        text, begun = opening.text + rest, left_open(opening.text) if thinks else ""
        return Prompt(text, await self._sent(opening, rest, monitor), begun)

    @abstractmethod
    async def _opening(self, request: Request, asked: dict[str, Any], monitor: Monitor) -> _Opening: ...

    async def _sent(self, opening: _Opening, rest: str, monitor: Monitor) -> str | list[int]:
        return opening.text + rest

    async def _text(self, route: str, body: dict[str, Any], monitor: Monitor) -> str:
        post = partial(self._connection.post, route, {"model": self._model} | body)
        return (await post(_Text.model_validate_json, monitor)).prompt


class LlamaTemplate(Template):
    async def _opening(self, request: Request, asked: dict[str, Any], monitor: Monitor) -> _Opening:
        return _Opening(await self._text("/apply-template", asked, monitor))


class VllmTemplate(Template):
    _base_model = False

    async def encode(self, text: str, monitor: Monitor) -> list[int]:
        return await self._tokens({"prompt": text, "add_special_tokens": False}, monitor) if text else []

    async def _opening(self, request: Request, asked: dict[str, Any], monitor: Monitor) -> _Opening:
        if self._base_model:
            asked = {"prompt": without_template(request.turns, request.system), "add_special_tokens": True}
        try:
            tokens = await self._tokens(asked, monitor)
        except Refused as refusal:
            if self._base_model or request is not _SAMPLE or "chat template" not in refusal.why:
                raise
            self._base_model = True
            return await self._opening(request, asked, monitor)
        text = await self._text("/detokenize", {"tokens": tokens}, monitor)
        return _Opening(text, None if await self.encode(text, monitor) == tokens else tokens)

    async def _sent(self, opening: _Opening, rest: str, monitor: Monitor) -> str | list[int]:
        return opening.tokens + await self.encode(rest, monitor) if opening.tokens else opening.text + rest

    async def _tokens(self, body: dict[str, Any], monitor: Monitor) -> list[int]:
        post = partial(self._connection.post, "/tokenize", {"model": self._model} | body)
        return (await post(_Tokens.model_validate_json, monitor)).tokens


async def served_template(connection: Connection, dialect: Dialect, monitor: Monitor) -> Template | None:
    """None if the server has no such route, or a gateway before it passes on only `/v1`."""
    if dialect.kind not in ("vLLM", "llama.cpp"):
        return None
    template = (VllmTemplate if dialect.kind == "vLLM" else LlamaTemplate)(connection, dialect.model)
    try:
        await template.prompt(_SAMPLE, False, monitor)
    except Faulty:
        return None
    return template
