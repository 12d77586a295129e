"""The command line."""

import io
import json
import sys
from pathlib import Path
from typing import Annotated, Any

import typer
from rich.console import Console

from doxa.agent.asking import answer, answer_each
from doxa.agent.questions import problems_in
from doxa.agent.saved import saved_defaults
from doxa.agent.settings import Settings
from doxa.analysis.auditing import run_audit
from doxa.analysis.catalogue import ANALYSES, Analysis
from doxa.analysis.settings import AuditSettings
from doxa.simulator.conventions import Convention
from doxa.simulator.errors import Cancelled, DoxaError, InputError, explained
from doxa.simulator.files import decode, read_text
from doxa.simulator.problem import Problem
from doxa.simulator.simulation import solve_problem
from doxa.simulator.trace import Result
from doxa.tui.console import console_monitor
from doxa.tui.data_commands import data
from doxa.tui.parameters import AsJson, Command, Out, given, with_settings
from doxa.tui.rendering import answer_lines, audit_view, plain, printable, trace_table
from doxa.tui.run_commands import print_outcome, runs

app = typer.Typer(
    help="Who believes what? Doxa answers with a belief trace, and checks each step.\n\n"
    "With no command, it opens the app.",
    add_completion=False,
    rich_markup_mode=None,
    pretty_exceptions_enable=False,
    context_settings={"help_option_names": ["-h", "--help"]},
)

Text = Annotated[str, typer.Argument(help="The story and then the question or, with --story, the question alone")]
Story = Annotated[
    str | None, typer.Option(metavar="FILE", help="Read the story from a file, or from standard input with -")
]
Choices = Annotated[list[str] | None, typer.Option("--choice", help="An option to choose among. Repeat it for each")]


@app.callback(invoke_without_command=True)
def open_app(context: typer.Context) -> None:
    if context.invoked_subcommand:
        return
    if sys.stdin.isatty() and sys.stdout.isatty():
        from doxa.tui.app import run_app

        run_app()
    else:
        print(context.get_help())


@app.command()
@with_settings(Settings)
def ask(text: Text = "", story: Story = None, choices: Choices = None, as_json: AsJson = False, **values: Any) -> None:
    """Answer a question by verified search."""
    settings = Settings.checked(saved_defaults() | given(values))
    problems = _problems(text, story, settings.convention, choices)
    with console_monitor() as monitor:
        result = answer_each(problems, lambda problem: answer(problem, settings, monitor))
    _print_result(problems[0], result, as_json)


@app.command()
def solve(
    text: Text = "",
    story: Story = None,
    choices: Choices = None,
    convention: Annotated[Convention | None, typer.Option(help="What people perceive. Default: everyday")] = None,
    as_json: AsJson = False,
) -> None:
    """Answer with the simulator alone. No model is loaded."""
    problems = _problems(text, story, convention or saved_defaults().get("convention"), choices)
    _print_result(problems[0], answer_each(problems, solve_problem), as_json)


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


def _problems(text: str, story: str | None, convention: Convention | None, choices: list[str] | None) -> list[Problem]:
    how = convention or Convention.EVERYDAY, choices or ()
    if story is None:
        return problems_in(text, None, *how)
    told = decode(sys.stdin.buffer.read(), "Standard input") if story == "-" else read_text(Path(story).expanduser())
    return problems_in(told, text or None, *how)


def _print_result(problem: Problem, result: Result, as_json: bool) -> None:
    if as_json:
        print(json.dumps(result.to_json()))
    else:
        console = Console()
        for question, each in [(problem.question, result), *result.further]:
            console.print(plain("\n" * (each is not result) + question, "bold"), "", trace_table(each), "", sep="\n")
            console.print(answer_lines(each), soft_wrap=True)


def main() -> None:
    # A pipe on Windows, or an ASCII locale, has no κ or →, and a finished run must not end in a crash.
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(errors="backslashreplace")
    try:
        app()
    except KeyboardInterrupt:
        _fail(Cancelled())
    except (DoxaError, OSError) as error:
        _fail(explained(error))


def _fail(error: DoxaError) -> None:
    print(printable(" ".join(str(error).splitlines())), file=sys.stderr)
    sys.exit(error.exit_status)
