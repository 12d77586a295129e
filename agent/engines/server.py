"""An OpenAI-compatible server as an engine."""

import asyncio
import re
from collections.abc import Awaitable, Callable, Coroutine, Iterable, Sequence
from dataclasses import replace
from typing import Any
from urllib.parse import urlsplit

from doxa.agent.engines.connection import Connection, Faulty, Refused, Unreachable
from doxa.agent.engines.dialects import Dialect, kind_of
from doxa.agent.engines.protocol import Engine, Reply, Request
from doxa.agent.engines.replies import read_models, read_reply
from doxa.agent.engines.seeds import derived_seed
from doxa.agent.settings import DEFAULT_MODEL, ModelChoice
from doxa.simulator.result import Usage
from doxa.simulator.support.errors import InputError, quoted
from doxa.simulator.support.progress import Monitor, Notice

_TOO_LONG = re.compile(r"(?i)context (?:length|size|window)|context_length|maximum (?:model )?length|too long")
_SMALLEST_CONTEXT = 1024
_MODELS_NAMED = 8
_GREETING = Request(["Say hello."], max_tokens=16)


class Server(Engine):
    def __init__(self, settings: ModelChoice, monitor: Monitor) -> None:
        """Asks the server what it serves, so that one that is not there is reported at once."""
        assert settings.server
        self.url, self.settings = settings.server, settings
        self.connection = Connection(self.url, settings.concurrency, settings.timeout)
        self._noticed: set[str] = set()
        listed = self._listed(monitor)
        entry = self._entry(listed, monitor)
        self.dialect = Dialect(kind_of(entry), entry["id"], settings.send_seed)

    @property
    def continues(self) -> bool:
        return self.dialect.continues

    def record(self) -> dict[str, Any]:
        return {"name": self.dialect.model, "server": self.url, "kind": self.dialect.kind}

    def write(self, requests: Sequence[Request], monitor: Monitor) -> list[Reply]:
        async def write_all() -> list[Reply]:
            return await _together(self._write(request, monitor) for request in requests)

        try:
            return self.connection.run(self._blaming(write_all, monitor), monitor)
        except Unreachable as error:
            raise self._with_command(error) from None

    async def _blaming(self, work: Callable[[], Awaitable[list[Reply]]], monitor: Monitor) -> list[Reply]:
        """A failure is the question's own if it comes twice, and a plain request succeeds after each time."""
        for _ in range(2):
            try:
                return await work()
            except Faulty as error:
                fault = error
                await self._write(_GREETING, Monitor(stop=monitor.stop))
        raise InputError(f"The server cannot answer this question. {fault}")

    async def _write(self, request: Request, monitor: Monitor) -> Reply:
        """Tops up until there are `n` completions, since many servers give fewer without saying so."""
        most = self.dialect.most_choices
        if request.n > most:
            sizes = (min(most, request.n - at) for at in range(0, request.n, most))
            return _joined(await _together(self._write(_part(request, *at), monitor) for at in enumerate(sizes)))
        body = self.dialect.body(replace(request, max_tokens=request.max_tokens + self.settings.thinking_tokens))
        try:
            reply = await self.connection.complete(body, lambda content: read_reply(content, request), monitor)
        except Refused as refusal:
            self._learn(body, refusal, monitor)
            return await self._write(request, monitor)
        self._check(request, reply, monitor)
        if missing := request.n - len(reply.completions):
            self.dialect.most_choices = min(self.dialect.most_choices, len(reply.completions))
            return _joined([reply, await self._write(_part(request, -1, missing), monitor)])
        return reply

    def _learn(self, body: dict[str, Any], refusal: Refused, monitor: Monitor) -> None:
        if refusal.status in (400, 413) and _TOO_LONG.search(refusal.why):
            raise InputError(
                f"The story is too long for {self.dialect.model}: {quoted(refusal.why, 300)}. "
                "Shorten it, or serve the model with a longer context."
            ) from None
        if refusal.status not in (400, 422) or (dropped := self.dialect.learn(body, refusal.why)) is None:
            raise refusal
        for name in dropped:
            self._notice(f"{self.url} does not take `{name}`, so its own setting holds.", monitor)

    def _check(self, request: Request, reply: Reply, monitor: Monitor) -> None:
        # Ollama cuts a long prompt without a word. No tokenizer makes fewer tokens than there are words.
        if self.dialect.kind == "chat" and _SMALLEST_CONTEXT <= reply.usage.prompt < (words := _words(request)):
            raise InputError(
                f"{self.url} read only {reply.usage.prompt:,} tokens of a prompt of {words:,} words. "
                "Shorten the story, or give the model a longer context (for Ollama, OLLAMA_CONTEXT_LENGTH)."
            )
        if not reply.usage.prompt:
            self._notice(f"{self.url} does not count its tokens, so they are missing from the totals.", monitor)
        if all(completion.cut and not completion.text.strip() for completion in reply.completions):
            self._notice("The model used all its tokens before it answered. Try --thinking-tokens 4000.", monitor)

    def _notice(self, message: str, monitor: Monitor) -> None:
        if message not in self._noticed:
            self._noticed.add(message)
            monitor.emit(Notice(message))

    def _listed(self, monitor: Monitor) -> list[dict[str, Any]]:
        try:
            return self.connection.run(self.connection.models(read_models, monitor), monitor)
        except Unreachable as error:
            raise self._with_command(error) from None
        except Refused as refusal:
            # Some gateways, and keys with few rights, can complete but not list.
            if refusal.status in (403, 404, 405):
                return []
            raise

    def _entry(self, listed: list[dict[str, Any]], monitor: Monitor) -> dict[str, Any]:
        """A name that is not listed may be an alias, so it is for the server to refuse."""
        name = self.settings.model
        if entry := next((entry for entry in listed if entry["id"] == name), None):
            return entry
        if len(listed) == 1 and (name == DEFAULT_MODEL or kind_of(listed[0]) == "llama.cpp"):
            if name != DEFAULT_MODEL:
                monitor.emit(Notice(f"{self.url} serves only {listed[0]['id']}, which is used."))
            return listed[0]
        if listed and (
            kind_of(listed[0]) == "vLLM" or (name == DEFAULT_MODEL and kind_of(listed[0]) != "transformers")
        ):
            names = ", ".join(entry["id"] for entry in listed[:_MODELS_NAMED]) + ", …" * (len(listed) > _MODELS_NAMED)
            raise InputError(f"{self.url} does not serve {name}. Give --model one of: {names}.")
        return (listed[0] if listed else {}) | {"id": name}

    def _with_command(self, error: Unreachable) -> Unreachable:
        port, model = urlsplit(self.url).port or 8000, self.settings.model
        commands = f"`vllm serve {model} --port {port}` or `transformers serve {model} --port {port}`"
        return Unreachable(f"{error} To start one: {'`ollama serve`' if port == 11434 else commands}.")


def _words(request: Request) -> int:
    return len(re.findall(r"[^\W_]+", " ".join(request.turns)))


def _part(request: Request, number: int, n: int) -> Request:
    """With its own seed, or a server that honours seeds would repeat itself."""
    return replace(request, n=n, seed=derived_seed(request.seed, number, bits=31))


def _joined(replies: Sequence[Reply]) -> Reply:
    completions = [completion for reply in replies for completion in reply.completions]
    return Reply(completions, sum((reply.usage for reply in replies), Usage()))


async def _together(work: Iterable[Coroutine[Any, Any, Reply]]) -> list[Reply]:
    """The first failure ends the rest."""
    try:
        async with asyncio.TaskGroup() as group:
            tasks = [group.create_task(each) for each in work]
    except ExceptionGroup as failures:
        raise failures.exceptions[0] from None
    return [task.result() for task in tasks]
