"""`doxa data`."""

import json
from typing import Annotated

import typer
from rich.console import Console

from doxa.analysis.data.datasets import fetch
from doxa.analysis.data.named import all_data
from doxa.simulator.support.files import data_home
from doxa.tui.commands.console import console_monitor
from doxa.tui.commands.parameters import AsJson
from doxa.tui.views import plain

_MOST_LISTED = 20
data = typer.Typer(help="List and fetch the named sets.", no_args_is_help=True, rich_markup_mode=None)


@data.command("list")
def list_sets(as_json: AsJson = False) -> None:
    """Show each set's source, licence and citation."""
    if as_json:
        print(json.dumps({"folder": str(data_home()), "sets": {name: s.to_json() for name, s in all_data().items()}}))
        return
    console = Console(soft_wrap=True)
    for name, named in all_data().items():
        console.print(plain(name, "bold") + plain(f"  {named.about}\n  {named.citation}. Licence: {named.licence}."))
        if len(named.sources) > _MOST_LISTED:
            here = sum(source.present for source in named.sources)
            console.print(plain(f"  here: {here} of {len(named.sources)} files, which --json lists", "dim"))
            continue
        for source in named.sources:
            console.print(plain(f"  {'here' if source.present else 'not fetched'}: {source.url}", "dim"))
    console.print(plain(f"\nThey are kept in {data_home()}."))


@data.command("fetch")
def fetch_sets(
    names: Annotated[list[str] | None, typer.Argument(help="The sets. Default: all")] = None, as_json: AsJson = False
) -> None:
    """Download what is missing, and check every file."""
    with console_monitor() as monitor:
        files = [str(path) for path in fetch(names or (), monitor)]
    if as_json:
        print(json.dumps({"files": files}))
    else:
        Console(soft_wrap=True).print(plain("\n".join(files) or "This needs no download."))
