"""`doxa doctor`."""

import json
from dataclasses import asdict
from typing import Annotated

import typer
from rich.console import Console
from rich.table import Table

from doxa.tui.commands.console import console_monitor
from doxa.tui.commands.parameters import AsJson
from doxa.tui.views import plain

_COLOURS = {"ok": "green", "note": "yellow", "fault": "bold red"}


def doctor(
    server: Annotated[str | None, typer.Option(help="A server to try. Default: the one in your settings")] = None,
    offline: Annotated[bool, typer.Option("--offline", help="Try no address")] = False,
    as_json: AsJson = False,
) -> None:
    """Say what is installed, cached and reachable."""
    from doxa.analysis.doctor import examine

    with console_monitor() as monitor:
        checks = list(examine(server, offline, monitor))
    healthy = all(check.state != "fault" for check in checks)
    if as_json:
        print(json.dumps({"healthy": healthy, "checks": [asdict(check) for check in checks]}))
    else:
        table = Table.grid(padding=(0, 2))
        for check in checks:
            table.add_row(plain(check.state, _COLOURS[check.state]), check.name, plain(check.detail))
        table.columns[-1].overflow = "fold"
        Console().print(table)
    raise typer.Exit(0 if healthy else 1)
