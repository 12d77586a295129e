"""Taking turns at something that only one job can use at a time."""

from collections.abc import Iterator
from contextlib import contextmanager
from threading import Condition

from doxa.simulator.progress import Monitor, Progress


class Turnstile:
    """A lock at which urgent callers go first, and whose waiters can be cancelled."""

    def __init__(self) -> None:
        self._changed = Condition()
        self._held = False
        self._urgent_waiters = 0

    @contextmanager
    def turn(self, monitor: Monitor) -> Iterator[None]:
        def is_free() -> bool:
            return not self._held and (monitor.urgent or not self._urgent_waiters)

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
                self._changed.notify_all()
