"""`doxa runs`."""

import json
from pathlib import Path
from typing import Annotated, Any

import typer
from rich.console import Console
from rich.table import Table

from doxa.agent.settings import Aggregate
from doxa.analysis.catalogue import rescore, resume
from doxa.analysis.runs import Run, find_run, stored_runs
from doxa.simulator.support.controls import printable
from doxa.simulator.support.errors import DoxaError
from doxa.tui.analyses.views import run_view, sections_view
from doxa.tui.commands.console import console_monitor
from doxa.tui.commands.parameters import AsJson, Out, given
from doxa.tui.views import plain

runs = typer.Typer(help="List, show, compare and resume runs.", no_args_is_help=True, rich_markup_mode=None)

RunName = Annotated[str, typer.Argument(help="A run folder, or a name from `doxa runs list`")]


@runs.command("list")
def list_runs(as_json: AsJson = False) -> None:
    """List the runs under DOXA_HOME, newest first."""
    stored = stored_runs()
    readable = [run for run in stored if isinstance(run, Run)]
    for error in stored[len(readable) :]:
        Console(stderr=True).print(plain(str(error), "yellow"))
    if as_json:
        print(json.dumps({"runs": [run.manifest.model_dump() | {"run": str(run.folder)} for run in readable]}))
        return
    table = Table("run", "data", "result", box=None, pad_edge=False)
    for run in readable:
        table.add_row(plain(run.folder.name), plain(run.subject), plain(run.headline))
    Console().print(table if readable else "There are no runs yet. Try `doxa bench hitom --limit 20`.")


@runs.command("show")
def show_run(run: RunName, as_json: AsJson = False) -> None:
    """Show a run's results."""
    found = find_run(run)
    try:
        found.check_rows()
    except DoxaError as lost:
        Console(stderr=True).print(plain(str(lost), "yellow"))
    unfinished = {"finished": False, "done": sum(1 for _ in found.rows())} if found.manifest.summary is None else {}
    print_outcome(unfinished | found.outcome(), as_json)


@runs.command("resume")
def resume_run(run: RunName, as_json: AsJson = False) -> None:
    """Go on with a run that was stopped."""
    with console_monitor() as monitor:
        outcome = resume(find_run(run), monitor)
    print_outcome(outcome, as_json)


@runs.command("compare")
def compare_runs(
    names: Annotated[list[str], typer.Argument(metavar="RUNS...", help="Two or more runs of one analysis")],
    out: Annotated[Path | None, typer.Option(metavar="DIR", help="A new folder for the page and plots")] = None,
    as_json: AsJson = False,
) -> None:
    """Put runs in one table. Two also get a paired test, and the items that changed."""
    found = [find_run(name) for name in names]
    from doxa.analysis.report.comparison import compare

    comparison = compare(found, out)
    if as_json:
        print(json.dumps(comparison.to_json()))
        return
    Console().print(sections_view(comparison.sections))
    print(f"report: {printable(comparison.to_json()['report'])}")


@runs.command("rescore")
def rescore_run(
    run: RunName,
    verifier: Annotated[str, typer.Option(help="pbm, auto, exact, or a checkpoint folder")] = "pbm",
    verifier_device: Annotated[str | None, typer.Option(help="auto, cpu, mps, cuda or cuda:N")] = None,
    aggregate: Annotated[Aggregate | None, typer.Option(help="A trace's score. Default: the run's")] = None,
    weighted: Annotated[bool | None, typer.Option(help="Sum the scores of traces with the same answer")] = None,
    out: Out = None,
    as_json: AsJson = False,
) -> None:
    """Score a run's stored traces with another verifier, without generating again."""
    changes = {"verifier": verifier, "verifier_device": verifier_device, "aggregate": aggregate, "weighted": weighted}
    with console_monitor() as monitor:
        outcome = rescore(find_run(run), given(changes), out, monitor)
    print_outcome(outcome, as_json)


def print_outcome(outcome: dict[str, Any], as_json: bool) -> None:
    if as_json:
        print(json.dumps(outcome))
        return
    Console().print(run_view(Run(Path(outcome["run"]))))
    print(f"run: {printable(outcome['run'])}")
    for page in Path(outcome["run"]).glob("*.html"):
        print(f"report: {printable(str(page))}")
