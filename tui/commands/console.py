"""Shows the engine's reports on standard error while a command runs."""

from collections.abc import Iterator
from contextlib import contextmanager

from rich import progress as bars
from rich.console import Console

from doxa.simulator.support.controls import printable
from doxa.simulator.support.progress import Monitor, Notice, Progress, Report, StepChosen
from doxa.tui.views import belief_words, plain, score_words


@contextmanager
def console_monitor() -> Iterator[Monitor]:
    console = Console(stderr=True)
    columns = (
        bars.SpinnerColumn(),
        bars.TextColumn("{task.description}", markup=False),
        bars.BarColumn(),
        bars.TextColumn("{task.fields[count]}"),
        bars.TimeRemainingColumn(),
        bars.TextColumn("{task.fields[latest]}", style="dim", markup=False),
    )
    display = bars.Progress(*columns, console=console, transient=True, disable=not console.is_terminal)
    task = display.add_task("", count="", latest="", total=None)
    name, tenths = "", -1

    def show(report: Report) -> None:
        nonlocal task, name, tenths
        if isinstance(report, Notice):
            console.print(plain(report.message, "yellow"))
        elif isinstance(report, StepChosen):
            display.update(task, latest=printable(f"{belief_words(report.step)} {score_words(report.step)}"))
        elif isinstance(report, Progress):
            count = f"{report.done:,}/{report.total:,}" if report.total else ""
            if report.task != name:
                display.remove_task(task)
                task = display.add_task(
                    printable(report.task), total=report.total, completed=report.done, count="", latest=""
                )
                name, tenths = report.task, -1
            display.update(task, completed=report.done, total=report.total, count=count)
            # A log gets a line for each tenth of a long task.
            reached = 10 * report.done // report.total if report.total and report.task != "Searching" else 0
            if not console.is_terminal and reached > tenths and report.task != "Starting":
                console.print(plain(f"{report.task} {count}".strip()), soft_wrap=True)
                tenths = reached

    with display:
        yield Monitor(show)
