"""HTTP to one server, through the `openai` client: bounded, patient with a busy server, and open to a cancel."""

import asyncio
import os
import random
import re
import time
from collections.abc import Awaitable, Callable, Coroutine
from concurrent.futures import wait
from contextlib import suppress
from email.utils import parsedate_to_datetime
from functools import cache, lru_cache, partial
from threading import Thread
from typing import Any, TypeVar

import openai

from doxa.agent.settings import KEY_VARIABLES
from doxa.simulator.support.errors import InputError, ServerError, quoted
from doxa.simulator.support.progress import Monitor, Notice

T = TypeVar("T")

CONNECT_SECONDS = 4.0
FIRST_PAUSE = 0.25
_FAULTS_ALLOWED = 4
_LONGEST_PAUSE = 30.0
_PATIENCE = 900.0
"""Seconds for which one request waits on a server that says it is busy."""
_WORTH_A_NOTICE = 3.0


class Unreachable(ServerError):
    pass


class Faulty(ServerError):
    """The server is there, but gave no completion."""


class Refused(Faulty):
    """The server will not take this request as it stands."""

    def __init__(self, url: str, status: int, why: str) -> None:
        remedy = f"Set {' or '.join(KEY_VARIABLES)}" if status in (401, 403) else "Check --server and --model"
        super().__init__(f"{url} refused the request ({status}): {quoted(why, 300)}. {remedy}.")
        self.status, self.why = status, why


class Connection:
    def __init__(self, url: str, concurrency: int, timeout: float) -> None:
        self.url, self.timeout = url, timeout
        self._key = next(filter(None, (os.environ.get(name, "").strip() for name in KEY_VARIABLES)), "")
        if not (self._key.isascii() and self._key.isprintable()):
            raise InputError(f"The key in {' or '.join(KEY_VARIABLES)} has characters that no key has. Set it again.")
        self._client = _client(url, self._key)
        self._open = asyncio.Semaphore(concurrency)
        self._not_before = 0.0

    def run(self, work: Coroutine[Any, Any, T], monitor: Monitor) -> T:
        """A cancel drops the open requests, so that the server stops working on them."""
        future = asyncio.run_coroutine_threadsafe(work, _loop())
        try:
            while not wait([future], timeout=0.1).done:
                monitor.check()
            return future.result()
        finally:
            future.cancel()

    async def models(self, read: Callable[[bytes], T], monitor: Monitor) -> T:
        send = partial(self._client.get, "/models", cast_to=bytes, options={"timeout": CONNECT_SECONDS})
        return await self._ask(send, read, monitor, faults_allowed=0)

    async def complete(self, body: dict[str, Any], read: Callable[[bytes], T], monitor: Monitor) -> T:
        """`read` raises `ValueError` for a reply that makes no sense, which is then asked for again."""
        path = "/chat/completions" if "messages" in body else "/completions"
        timeout = openai.Timeout(self.timeout, connect=CONNECT_SECONDS)
        send = partial(self._client.post, path, cast_to=bytes, body=body, options={"timeout": timeout})
        return await self._ask(send, read, monitor, _FAULTS_ALLOWED)

    async def _ask(
        self, send: Callable[[], Awaitable[bytes]], read: Callable[[bytes], T], monitor: Monitor, faults_allowed: int
    ) -> T:
        # The client's own retries ignore a long Retry-After, and hold back only the one request.
        async with self._open:
            faults, attempts, started = 0, 0, time.monotonic()
            while True:
                while (held_back := self._not_before - time.monotonic()) > 0:
                    await asyncio.sleep(held_back)
                pause = min(_LONGEST_PAUSE, FIRST_PAUSE * 2 ** min(attempts, 10)) * random.uniform(0.75, 1)
                attempts += 1
                try:
                    return read(await send())
                except (openai.APIError, ValueError) as error:
                    if (asked := _busy_for(error)) is not None:
                        self._hold_back(max(asked, pause), time.monotonic() - started, monitor)
                        continue
                    fault = self._explained(error)
                    # A request that timed out would take as long again.
                    faults += faults_allowed // 2 + 1 if isinstance(error, openai.APITimeoutError) else 1
                    if isinstance(fault, Refused) or faults > faults_allowed:
                        raise fault from None
                await asyncio.sleep(pause)

    def _hold_back(self, seconds: float, waited: float, monitor: Monitor) -> None:
        if waited + seconds > _PATIENCE:
            raise ServerError(f"{self.url} stays busy. Try again in {seconds:,.0f} s, or with a lower --concurrency.")
        if seconds >= _WORTH_A_NOTICE and self._not_before <= time.monotonic():
            monitor.emit(Notice(f"{self.url} is busy. Waiting {seconds:.0f} s."))
        self._not_before = max(self._not_before, time.monotonic() + seconds)

    def _explained(self, error: Exception) -> ServerError:
        if isinstance(error, openai.APITimeoutError):
            return Unreachable(f"{self.url} did not answer in time. Check it, or give a longer --timeout.")
        if isinstance(error, openai.APIConnectionError):
            return Unreachable(f"Cannot reach a server at {self.url}.")
        if not isinstance(error, openai.APIStatusError):
            return Faulty(f"{self.url} does not reply as an OpenAI-compatible server does. Check the address.")
        status = error.status_code
        said = error.body.get("message", error.body) if isinstance(error.body, dict) else error.body
        why = str(said or error.message).replace(self._key or "\0", "<key>")
        if status < 500 and status not in (408, 409):
            return Refused(self.url, status, why)
        return Faulty(f"{self.url} failed ({status}): {quoted(why, 300)}. See its log.")


def _busy_for(error: Exception) -> float | None:
    """The seconds that a busy server asks for, or zero if it names none. None for any other failure."""
    if not isinstance(error, openai.APIStatusError) or error.code == "insufficient_quota":
        return None
    asked = error.response.headers.get("retry-after", "").strip()
    if error.status_code != 429 and not (error.status_code == 503 and (asked or "loading" in str(error.body).lower())):
        return None
    if re.fullmatch(r"\d{1,9}(\.\d+)?", asked):
        return float(asked)
    with suppress(ValueError, OverflowError):
        return max(0.0, parsedate_to_datetime(asked).timestamp() - time.time())
    return 0.0


@cache
def _loop() -> asyncio.AbstractEventLoop:
    loop = asyncio.new_event_loop()
    Thread(target=loop.run_forever, name="server requests", daemon=True).start()
    return loop


@lru_cache(maxsize=8)
def _client(url: str, key: str) -> openai.AsyncOpenAI:
    # A redirect would send the story to an address that the user did not name.
    http = openai.DefaultAsyncHttpxClient(follow_redirects=False)
    return openai.AsyncOpenAI(base_url=url, api_key=key or "none", max_retries=0, http_client=http)
