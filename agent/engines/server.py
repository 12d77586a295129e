"""An OpenAI-compatible server as an engine."""

import asyncio
import re
from collections.abc import Awaitable, Callable, Coroutine, Iterable, Sequence
from contextlib import suppress
from dataclasses import replace
from functools import partial
from typing import Any, TypeVar
from urllib.parse import urlsplit

from doxa.agent.engines.completions import completion_of, past_thoughts
from doxa.agent.engines.connection import Connection, Faulty, Refused, Unreachable
from doxa.agent.engines.dialects import Dialect, kind_of
from doxa.agent.engines.protocol import Completion, Engine, Reply, Request
from doxa.agent.engines.replies import read_likelihood, read_llama_reply, read_models, read_reply
from doxa.agent.engines.seeds import derived_seed
from doxa.agent.engines.templates import VllmTemplate, served_template
from doxa.agent.engines.thinking import begins_in_thought, parted
from doxa.agent.settings import DEFAULT_MODEL, ModelChoice
from doxa.simulator.result import Usage
from doxa.simulator.support.errors import InputError, quoted
from doxa.simulator.support.progress import Monitor, Notice

T = TypeVar("T")

_TOO_LONG = re.compile(r"(?i)context (?:length|size|window)|context_length|maximum (?:model )?length|too long")
_TOO_MANY_TOKENS = re.compile(r"(?i)max_\w*tokens.{0,80}(?:too large|less than|at most|maximum|range|exceed)")
_SPENT = re.compile(r"(?i)could not finish the message|output limit was reached")
_THINKING_TOKENS = 4096
"""For a model that turns out to think, where that cannot be switched off and the user has given no number."""
_GREETING_ROOM, _LEAST_ROOM = 1024, 128
_SMALLEST_CONTEXT = _LONG_REPLY = 1024
_MODELS_NAMED = 8
_GREETING = Request(["Say hello."], max_tokens=16)


class Server(Engine):
    def __init__(self, settings: ModelChoice, monitor: Monitor) -> None:
        """Asks the server what it serves, so that one that is not there is reported at once."""
        assert settings.server
        self.url, self.settings, self.thinking_tokens = settings.server, settings, settings.thinking_tokens
        self.connection = Connection(self.url, settings.concurrency, settings.timeout)
        self._noticed: set[str] = set()
        self._room = settings.thinking_tokens
        self._greeting, self._greeted = asyncio.Lock(), Reply([], Usage())
        listed = self._listed(monitor)
        entry = self._entry(listed or [], monitor)
        self.dialect = Dialect(kind_of(entry), entry["id"], settings.send_seed, bool(settings.thinking_tokens))
        self.template = self._run(served_template(self.connection, self.dialect, monitor), monitor)
        if not self.template and self.dialect.kind in ("vLLM", "llama.cpp"):
            self._notice(f"{self.url} does not show its chat template, so it is asked as a hosted API is.", monitor)
        if listed is None:
            self._run(self._write(_GREETING, self._room, monitor), monitor)

    @property
    def continues(self) -> bool:
        return self.template is not None and super().continues

    @property
    def shows_likelihoods(self) -> bool:
        return isinstance(self.template, VllmTemplate)

    def record(self) -> dict[str, Any]:
        # Stored runs know Ollama as a chat server, and resume only on the same record.
        kind = "chat" if self.dialect.kind == "Ollama" else self.dialect.kind
        return {"name": self.dialect.model, "server": self.url, "kind": kind}

    def rendered(self, request: Request) -> str:
        if self.template:
            # A prompt that the server will not take is for `write` to report.
            with suppress(Faulty):
                return self._run(self.template.prompt(request, self._thinks(request), Monitor()), Monitor()).text
        return super().rendered(request)

    def write(self, requests: Sequence[Request], monitor: Monitor) -> list[Reply]:
        def write_all(requests: Sequence[Request]) -> list[Reply]:
            ask = self._continued if self.template else self._chatted
            return self._run(self._blaming(lambda: _together(ask(r, monitor) for r in requests), monitor), monitor)

        replies = past_thoughts(write_all, requests, self.thinking_tokens) if self.template else write_all(requests)
        if any(all(each.cut and not each.text.strip() for each in reply.completions) for reply in replies):
            more = max(_THINKING_TOKENS, 4 * self._room)
            self._notice(f"The model used all its tokens before it answered. Try --thinking-tokens {more}.", monitor)
        return replies

    def likelihoods(self, request: Request, monitor: Monitor) -> tuple[list[float], Usage]:
        scored = self._run(self._blaming(partial(self._scored, request, monitor), monitor), monitor)
        return [total for total, _ in scored], sum((usage for _, usage in scored), Usage())

    def _run(self, work: Coroutine[Any, Any, T], monitor: Monitor) -> T:
        try:
            return self.connection.run(work, monitor)
        except Unreachable as error:
            raise self._with_command(error) from None

    async def _blaming(self, work: Callable[[], Awaitable[T]], monitor: Monitor) -> T:
        """A failure is the question's own if it comes twice, and a plain request succeeds after each time."""
        for _ in range(2):
            try:
                return await work()
            except Faulty as error:
                fault = error
                if isinstance(error, Refused) and _is_too_long(error):
                    raise InputError(
                        f"The story is too long for {self.dialect.model}: {quoted(error.why, 300)}. "
                        "Shorten it, or serve the model with a longer context."
                    ) from None
                await self._write(_GREETING, 0, Monitor(stop=monitor.stop))
        raise InputError(f"The server cannot answer this question. {fault}")

    def _thinks(self, request: Request) -> bool:
        return bool(request.room(self.thinking_tokens))

    async def _scored(self, request: Request, monitor: Monitor) -> list[tuple[float, Usage]]:
        template = self.template
        assert isinstance(template, VllmTemplate)
        sent = (await template.prompt(request, False, monitor)).sent
        prompt = await template.encode(sent, monitor) if isinstance(sent, str) else sent
        before = len(await template.encode(request.beginning, monitor))

        async def score(choice: str) -> tuple[float, Usage]:
            # Some tokenizers spell a text otherwise on its own.
            tokens = prompt + (await template.encode(request.beginning + choice, monitor))[before:]
            body = {"model": self.dialect.model, "prompt": tokens, "max_tokens": 1, "prompt_logprobs": 0}
            read = partial(read_likelihood, tokens=tokens, start=len(prompt))
            return await self.connection.post("completions", body, read, monitor)

        return await _together(map(score, request.choices))

    async def _continued(self, request: Request, monitor: Monitor) -> Reply:
        assert self.template
        # Once here, or each part of a large request would ask for it at the same time.
        await self.template.prompt(request, self._thinks(request), monitor)
        return await self._write(request, request.room(self.thinking_tokens), monitor)

    async def _chatted(self, request: Request, monitor: Monitor) -> Reply:
        """Only its replies show that a model thinks. The first that is cut off for that is asked for again."""
        whole, room = replace(request, stop=()), self._room
        reply = await self._write(whole, room, monitor)
        cut = any(completion.cut for completion in reply.completions)
        spent = await self._greet(monitor) if cut and not reply.thought else Usage()
        if cut and not room and (reply.thought or self._greeted.thought):
            self._room = _THINKING_TOKENS
            thinks = f"{self.dialect.model} thinks before it answers, so each reply gets {self._room:,} more tokens"
            self._notice(f"{thinks}. --thinking-tokens sets that number.", monitor)
            spent, reply = spent + reply.usage, await self._write(whole, self._room, monitor)
        completions = [completion_of(request, self._marked(each), each.cut) for each in reply.completions]
        return Reply(completions, spent + reply.usage)

    def _marked(self, completion: Completion) -> str:
        """Where the template opens a thought, what was cut off before any mark is all thought."""
        opened = any(begins_in_thought(each.raw) for each in self._greeted.completions)
        return "<think>" * (opened and completion.cut and not parted(completion.raw).thought) + completion.raw

    async def _greet(self, monitor: Monitor) -> Usage:
        """A thought that the template opened looks like a reply until it ends. So one short one is let end, once."""
        async with self._greeting:
            if self._greeted.completions:
                return Usage()
            self._greeted = await self._write(_GREETING, _GREETING_ROOM, monitor)
            return self._greeted.usage

    async def _write(self, request: Request, room: int, monitor: Monitor) -> Reply:
        """Tops up until there are `n` completions, since many servers give fewer without saying so."""
        most = self.dialect.most_choices
        if request.n > most:
            sizes = enumerate(min(most, request.n - at) for at in range(0, request.n, most))
            return _joined(await _together(self._write(_part(request, *at), room, monitor) for at in sizes))
        route, body, read = await self._asking(request, room, monitor)
        try:
            reply = await self.connection.post(route, body, read, monitor)
        except Refused as refusal:
            if refusal.status == 400 and _SPENT.search(refusal.why):
                return Reply([Completion("", cut=True) for _ in range(request.n)], Usage(), thought=True)
            # A thought, and then a long reply, gets what room there is.
            if _is_too_long(refusal) or _TOO_MANY_TOKENS.search(refusal.why):
                if room:
                    return await self._write(request, room // 2 if room > _LEAST_ROOM else 0, monitor)
                if request.max_tokens > _LONG_REPLY:
                    return await self._write(replace(request, max_tokens=request.max_tokens * 3 // 4), 0, monitor)
            self._learn(body, refusal, monitor)
            return await self._write(request, room, monitor)
        self._check(request, reply, monitor)
        if missing := request.n - len(reply.completions):
            self.dialect.most_choices = min(self.dialect.most_choices, len(reply.completions))
            return _joined([reply, await self._write(_part(request, -1, missing), room, monitor)])
        return reply

    async def _asking(
        self, request: Request, room: int, monitor: Monitor
    ) -> tuple[str, dict[str, Any], Callable[[bytes], Reply]]:
        """The route, the body, and what reads the reply."""
        if not self.template:
            return "chat/completions", self.dialect.chat(request, room), partial(read_reply, request=request)
        prompt = await self.template.prompt(request, self._thinks(request), monitor)
        body = self.dialect.continuation(request, room, prompt.sent, self._thinks(request))
        route, read = ("completions", read_reply) if self.dialect.kind == "vLLM" else ("/completion", read_llama_reply)
        return route, body, partial(read, request=request, begun=prompt.begun)

    def _learn(self, body: dict[str, Any], refusal: Refused, monitor: Monitor) -> None:
        if refusal.status not in (400, 422) or _is_too_long(refusal):
            raise refusal
        if (dropped := self.dialect.learn(body, refusal.why)) is None:
            raise refusal
        for name in dropped:
            self._notice(f"{self.url} does not take `{name}`, so its own setting holds.", monitor)

    def _check(self, request: Request, reply: Reply, monitor: Monitor) -> None:
        # Ollama cuts a long prompt without a word. No tokenizer makes fewer tokens than there are words.
        may_cut = self.dialect.kind in ("Ollama", "chat")
        if may_cut and _SMALLEST_CONTEXT <= reply.usage.prompt < (words := _words(request)):
            raise InputError(
                f"{self.url} read only {reply.usage.prompt:,} tokens of a prompt of {words:,} words. "
                "Shorten the story, or give the model a longer context (for Ollama, OLLAMA_CONTEXT_LENGTH)."
            )
        if not reply.usage.prompt:
            self._notice(f"{self.url} does not count its tokens, so they are missing from the totals.", monitor)

    def _notice(self, message: str, monitor: Monitor) -> None:
        if message not in self._noticed:
            self._noticed.add(message)
            monitor.emit(Notice(message))

    def _listed(self, monitor: Monitor) -> list[dict[str, Any]] | None:
        """None if the key is in doubt: some hosts answer 401 here to a key that can complete."""
        try:
            return self._run(self.connection.models(read_models, monitor), monitor)
        except Refused as refusal:
            # Some gateways, and keys with few rights, can complete but not list.
            if refusal.status in (401, 403, 404, 405):
                return None if refusal.status == 401 else []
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


def _is_too_long(refusal: Refused) -> bool:
    return refusal.status in (400, 413) and bool(_TOO_LONG.search(refusal.why))


def _words(request: Request) -> int:
    return len(re.findall(r"[^\W_]+", " ".join(request.turns)))


def _part(request: Request, number: int, n: int) -> Request:
    """With its own seed, or a server that honours seeds would repeat itself."""
    return replace(request, n=n, seed=derived_seed(request.seed, number, bits=31))


def _joined(replies: Sequence[Reply]) -> Reply:
    completions = [completion for reply in replies for completion in reply.completions]
    return Reply(completions, sum((reply.usage for reply in replies), Usage()), any(r.thought for r in replies))


async def _together(work: Iterable[Coroutine[Any, Any, T]]) -> list[T]:
    """The first failure ends the rest."""
    try:
        async with asyncio.TaskGroup() as group:
            tasks = [group.create_task(each) for each in work]
    except ExceptionGroup as failures:
        raise failures.exceptions[0] from None
    return [task.result() for task in tasks]
