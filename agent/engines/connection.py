"""HTTP to one server, through the `openai` client: bounded, patient with a busy server, and open to a cancel."""

import asyncio
import random
import re
import time
from collections.abc import Awaitable, Callable, Coroutine
from concurrent.futures import wait
from contextlib import suppress
from email.utils import parsedate_to_datetime
from functools import cache, partial
from threading import Thread
from typing import Any, TypeVar

import openai

from doxa.agent.engines.keys import client_for, key_for
from doxa.agent.engines.replies import Reported
from doxa.simulator.support.errors import ServerError, quoted
from doxa.simulator.support.progress import Monitor, Notice

T = TypeVar("T")

CONNECT_SECONDS = 4.0
FIRST_PAUSE = 0.25
_FAULTS_ALLOWED = 4
_LONGEST_PAUSE = 30.0
_PATIENCE = 900.0
"""Seconds for which one request waits on a server that says it is busy."""
_WORTH_A_NOTICE = 3.0
_LATE = (openai.APITimeoutError, TimeoutError)


class Unreachable(ServerError):
    pass


class Faulty(ServerError):
    """The server is there, but gave no completion."""


class Refused(Faulty):
    """The server will not take this request as it stands."""

    def __init__(self, url: str, status: int, why: str, remedy: str) -> None:
        super().__init__(f"{url} refused the request ({status}): {quoted(why, 300)}. {remedy}.")
        self.status, self.why = status, why


class Connection:
    def __init__(self, url: str, concurrency: int, timeout: float) -> None:
        self.url, self.timeout = url, timeout
        self._key = key_for(url)
        self._client = client_for(url, self._key)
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

    async def post(self, route: str, body: dict[str, Any], read: Callable[[bytes], T], monitor: Monitor) -> T:
        """`read` raises `ValueError` for a reply that makes no sense, which is then asked for again.

        A route that begins with a slash is the server's own, beside `/v1`.
        """
        path = self.url.removesuffix("/v1") + route if route.startswith("/") else f"/{route}"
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
                    # The client's time-out is for each read, so a server that trickles would never meet it.
                    async with asyncio.timeout(self.timeout):
                        content = await send()
                    return read(content)
                except (openai.APIError, TimeoutError, ValueError) as error:
                    if (asked := _busy_for(error)) is not None:
                        self._hold_back(max(asked, pause), time.monotonic() - started, monitor)
                        continue
                    fault = self._explained(error)
                    # A request that timed out would take as long again.
                    faults += faults_allowed // 2 + 1 if isinstance(error, _LATE) else 1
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
        if isinstance(error, _LATE):
            return Unreachable(f"{self.url} did not answer in time. Check it, or give a longer --timeout.")
        if isinstance(error, openai.APIConnectionError):
            return Unreachable(f"Cannot reach a server at {self.url}.")
        if not isinstance(error, openai.APIStatusError | Reported):
            return Faulty(f"{self.url} does not reply as an OpenAI-compatible server does. Check the address.")
        status = error.status_code
        # As a whole word, since a dummy key such as "x" is part of many.
        secret = rf"(?<!\w){re.escape(self._key.secret or chr(0))}(?!\w)"
        why = re.sub(secret, "<key>", _said(error.body) or str(error))
        if status < 500 and status not in (408, 409):
            remedies = {401: self._key.remedy, 403: self._key.remedy} | dict.fromkeys(
                (402, 429), "Add credit to the account"
            )
            return Refused(self.url, status, why, remedies.get(status, "Check --server and --model"))
        return Faulty(f"{self.url} failed ({status}): {quoted(why, 300)}. See its log.")


def _said(error: object) -> str:
    """A gateway's own message may only say that a provider failed, with the provider's words beside it."""
    if not isinstance(error, dict):
        return str(error or "")
    providers = details.get("raw") if isinstance(details := error.get("metadata"), dict) else None
    return ": ".join(str(each) for each in (error.get("message", error), providers) if each)


def _busy_for(error: Exception) -> float | None:
    """The seconds that a busy server asks for, or zero if it names none. None for any other failure."""
    if isinstance(error, Reported):
        return 0.0 if error.status_code == 429 else None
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
