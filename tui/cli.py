"""The command line."""

import io
import json
import sys
from importlib.metadata import version
from typing import Annotated, Any

import typer
from rich.console import Console

from doxa.analysis.audit import AuditSettings, run_audit
from doxa.analysis.catalogue import ANALYSES, Analysis
from doxa.simulator.support.controls import printable
from doxa.simulator.support.errors import Cancelled, DoxaError, InputError, explained, is_out_of_memory
from doxa.tui.analyses.views import audit_view
from doxa.tui.commands.ask import ask, solve
from doxa.tui.commands.chat import chat
from doxa.tui.commands.console import console_monitor
from doxa.tui.commands.data import data
from doxa.tui.commands.doctor import doctor
from doxa.tui.commands.parameters import AsJson, Command, Out, given, with_settings
from doxa.tui.commands.runs import print_outcome, runs

app = typer.Typer(
    help="Who believes what? Doxa answers with a belief trace, and checks each step.\n\n"
    "With no command, it opens the app.",
    rich_markup_mode=None,
    pretty_exceptions_enable=False,
    context_settings={"help_option_names": ["-h", "--help"]},
)


@app.callback(invoke_without_command=True)
def open_app(
    context: typer.Context, show_version: Annotated[bool, typer.Option("--version", help="Print the version")] = False
) -> None:
    if show_version:
        print(f"doxa {version('doxa')}")
        raise typer.Exit
    if context.invoked_subcommand:
        return
    if sys.stdin.isatty() and sys.stdout.isatty():
        if not sys.stderr.isatty():
            raise InputError("The app draws on standard error, which is redirected. Run `doxa` without `2>`.")
        from doxa.tui.app import run_app

        run_app()
    else:
        print(context.get_help())


app.command()(ask)
app.command()(chat)
app.command()(solve)


@app.command()
@with_settings(AuditSettings)
def audit(as_json: AsJson = False, **values: Any) -> None:
    """List the gold labels that the simulator contradicts."""
    with console_monitor() as monitor:
        found = run_audit(AuditSettings.checked(given(values)), monitor)
    if as_json:
        print(json.dumps(found.to_json()))
    else:
        Console().print(audit_view(found))


def _command(analysis: Analysis) -> Command:
    @with_settings(analysis.settings)
    def command(context: typer.Context, out: Out = None, as_json: AsJson = False, **values: Any) -> None:
        if (following := context.invoked_subcommand) and (given(values) or out or as_json):
            raise InputError(f"Put the options after `{following}`.")
        if not following:
            with console_monitor() as monitor:
                outcome = analysis.run(analysis.defaults(given(values)) | given(values), out, monitor)
            print_outcome(outcome, as_json)

    return command


def _add_commands() -> None:
    """An analysis whose name has two words is a subcommand of the first."""
    groups = {name.split()[0]: typer.Typer(rich_markup_mode=None) for name in ANALYSES if " " in name}
    for name, analysis in ANALYSES.items():
        if name in groups:
            groups[name].callback(invoke_without_command=True, help=analysis.summary)(_command(analysis))
            app.add_typer(groups[name], name=name)
        else:
            group, _, word = name.rpartition(" ")
            groups.get(group, app).command(word, help=analysis.summary)(_command(analysis))


_add_commands()
app.add_typer(runs, name="runs")
app.add_typer(data, name="data")
app.command()(doctor)


def main() -> None:
    # A pipe on Windows, or an ASCII locale, has no κ or →, and a finished run must not end in a crash.
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(errors="backslashreplace")
    try:
        app()
    except KeyboardInterrupt:
        _fail(Cancelled())
    except (DoxaError, OSError, MemoryError, RuntimeError) as error:
        if isinstance(error, RuntimeError) and not is_out_of_memory(error):
            raise
        _fail(explained(error))


def _fail(error: DoxaError) -> None:
    print(printable(" ".join(str(error).splitlines())), file=sys.stderr)
    sys.exit(error.exit_status)
