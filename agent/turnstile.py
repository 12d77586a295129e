"""Taking turns at something that only one job can use at a time."""

import time
from collections.abc import Iterator
from contextlib import contextmanager
from threading import Condition

from doxa.simulator.support.progress import Monitor, Progress

_RESERVED = 0.25
"""Seconds. An answer takes a turn for each step, and a run's batch must not slip in between each two."""


class Turnstile:
    """A lock at which urgent callers go first, and whose waiters can be cancelled."""

    def __init__(self) -> None:
        self._changed = Condition()
        self._held = False
        self._urgent_waiters = 0
        self._reserved_until = 0.0

    @contextmanager
    def turn(self, monitor: Monitor) -> Iterator[None]:
        def is_free() -> bool:
            wanted = self._urgent_waiters or time.monotonic() < self._reserved_until
            return not self._held and (monitor.urgent or not wanted)

        with self._changed:
            self._urgent_waiters += monitor.urgent
            try:
                while not self._changed.wait_for(is_free, timeout=0.1):
                    monitor.emit(Progress("Waiting for the model"))
            finally:
                self._urgent_waiters -= monitor.urgent
            self._held = True
        try:
            yield
        finally:
            with self._changed:
                self._held = False
                self._reserved_until = time.monotonic() + _RESERVED * monitor.urgent
                self._changed.notify_all()
