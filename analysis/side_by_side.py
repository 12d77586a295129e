"""Works on several items at once, so that a server or a batch is kept full."""

from collections.abc import Callable, Generator, Iterable
from concurrent.futures import FIRST_COMPLETED, Future, ThreadPoolExecutor, wait
from contextlib import suppress
from dataclasses import replace
from itertools import islice
from threading import Event
from typing import TypeVar

from doxa.simulator.support.errors import Cancelled
from doxa.simulator.support.progress import Monitor, Progress

Item = TypeVar("Item")
Outcome = TypeVar("Outcome")


class Crew:
    def __init__(self, monitor: Monitor) -> None:
        self._job = monitor
        self.monitor = replace(monitor.notices_only(), stop=Event())
        """For the work itself. It is stopped when the job is, or when any item fails."""

    def report(self, progress: Progress) -> None:
        """Unlike `emit` it raises no cancel, so that the outcomes still to come are stored."""
        with suppress(Cancelled):
            self._job.emit(progress)

    def each(
        self, work: Callable[[Item], Outcome], items: Iterable[Item], width: int
    ) -> Generator[Outcome, None, None]:
        """Outcomes as they finish. Before a failure or a cancel is raised, all that did finish are given."""
        waiting = iter(items)
        running: list[Future[Outcome]] = []
        failure: BaseException | None = None
        with ThreadPoolExecutor(width, "items") as threads:
            try:
                while running := running + [threads.submit(work, i) for i in islice(waiting, width - len(running))]:
                    try:
                        done = wait(running, 0.05, FIRST_COMPLETED).done
                        self._job.check()
                    except (Cancelled, KeyboardInterrupt) as stopped:
                        failure = stopped
                        break
                    if failure := next(filter(None, (future.exception() for future in done)), None):
                        break
                    yield from (future.result() for future in running if future in done)
                    running = [future for future in running if future not in done]
            finally:
                if running:
                    self.monitor.stop.set()
        yield from (future.result() for future in running if not future.exception())
        if failure:
            raise failure
