"""`doxa ask` and `doxa solve`."""

import json
import sys
from collections.abc import Callable
from pathlib import Path
from typing import Annotated, Any

import typer
from rich.console import Console

from doxa.agent.api import answer
from doxa.agent.records import AnswerRecord
from doxa.agent.settings import Settings, saved_defaults
from doxa.analysis.report.export import TRACE_ENDINGS, export, new_file, trace_formats
from doxa.simulator.convention import Convention
from doxa.simulator.problem import Problem, problems_in
from doxa.simulator.result import Result, answer_each
from doxa.simulator.solver import solve_problem
from doxa.simulator.support.files import decode, read_text
from doxa.tui.commands.console import console_monitor
from doxa.tui.commands.parameters import AsJson, given, with_settings
from doxa.tui.views import answer_lines, plain, trace_table

Text = Annotated[str, typer.Argument(help="The story and then the question or, with --story, the question alone")]
Story = Annotated[
    str | None, typer.Option(metavar="FILE", help="Read the story from a file, or from standard input with -")
]
Choices = Annotated[list[str] | None, typer.Option("--choice", help="An option to choose among. Repeat it for each")]
Export = Annotated[
    Path | None, typer.Option("--export", metavar="FILE", help="Also save the trace as a new .png, .svg or .md file")
]


@with_settings(Settings)
def ask(
    text: Text = "",
    story: Story = None,
    choices: Choices = None,
    file: Export = None,
    as_json: AsJson = False,
    **values: Any,
) -> None:
    """Answer a question by verified search."""
    settings = Settings.checked(saved_defaults() | given(values))

    def search(problem: Problem) -> Result:
        with console_monitor() as monitor:
            return answer(problem, settings, monitor)

    _answer(_problems(text, story, settings.convention, choices), search, file, as_json)


def solve(
    text: Text = "",
    story: Story = None,
    choices: Choices = None,
    convention: Annotated[Convention | None, typer.Option(help="What people perceive. Default: everyday")] = None,
    file: Export = None,
    as_json: AsJson = False,
) -> None:
    """Answer with the simulator alone. No model is loaded."""
    problems = _problems(text, story, convention or saved_defaults().get("convention"), choices)
    _answer(problems, solve_problem, file, as_json)


def _problems(text: str, story: str | None, convention: Convention | None, choices: list[str] | None) -> list[Problem]:
    how = convention or Convention.EVERYDAY, choices or ()
    if story is None:
        return problems_in(text, None, *how)
    told = decode(sys.stdin.buffer.read(), "Standard input") if story == "-" else read_text(Path(story).expanduser())
    return problems_in(told, text or None, *how)


def _answer(problems: list[Problem], method: Callable[[Problem], Result], file: Path | None, as_json: bool) -> None:
    file = file and new_file(file, TRACE_ENDINGS)
    result = answer_each(problems, method)
    answers = [(problems[0].question, result), *result.further]
    if as_json:
        print(json.dumps(result.to_json()))
    else:
        console = Console()
        for question, each in answers:
            console.print(plain("\n" * (each is not result) + question, "bold"), "", trace_table(each), "", sep="\n")
            console.print(answer_lines(each), soft_wrap=True)
    if file:
        export(file, trace_formats([AnswerRecord.of(*each) for each in answers]))
