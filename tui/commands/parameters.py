"""Makes a command's options from a settings class, so that each is spelt and described in one place."""

import inspect
from collections.abc import Callable
from pathlib import Path
from typing import Annotated, Any, Optional

import typer
from pydantic.fields import FieldInfo

from doxa.agent.settings import DEFAULT_MODEL, LARGER_MODEL
from doxa.simulator.support.options import Options, flag

AsJson = Annotated[bool, typer.Option("--json", help="Print one JSON object")]
Out = Annotated[Path | None, typer.Option(metavar="DIR", help="The run folder. An unfinished run there is resumed")]

Command = Callable[..., None]


def with_settings(settings: type[Options]) -> Callable[[Command], Command]:
    """Adds an option per field, in place of the command's `**values`. One that is not given is None."""

    def decorate(command: Command) -> Command:
        own = [p for p in inspect.signature(command).parameters.values() if p.kind is not p.VAR_KEYWORD]
        added = [_parameter(name, field) for name, field in settings.ordered_fields().items()]
        parameters = [parameter.replace(kind=inspect.Parameter.KEYWORD_ONLY) for parameter in own + added]
        command.__signature__ = inspect.Signature(parameters)  # type: ignore[attr-defined]
        command.__annotations__ = {parameter.name: parameter.annotation for parameter in parameters}
        return command

    return decorate


def given(values: dict[str, Any]) -> dict[str, Any]:
    return {name: value for name, value in values.items() if value not in (None, [])}


def _parameter(name: str, field: FieldInfo) -> inspect.Parameter:
    kind = inspect.Parameter.KEYWORD_ONLY
    if field.is_required():
        return inspect.Parameter(
            name, kind, annotation=Annotated[field.annotation, typer.Argument(help=field.description)]
        )
    extra: Any = field.json_schema_extra or {}
    spelling = f"{flag(name)}/{flag(f'no_{name}')}" if field.annotation in (bool, bool | None) else flag(name)
    unset = field.default in (None, []) or field.default is False
    default = f"{DEFAULT_MODEL}, or on a GPU {LARGER_MODEL}" if field.default == DEFAULT_MODEL else field.default
    option = typer.Option(
        spelling,
        *extra.get("flags", ()),
        help=field.description if unset else f"{field.description}. Default: {default}",
        show_default=False,
    )
    annotation = Annotated[Optional[field.annotation], option]  # type: ignore[name-defined] # noqa: UP045
    return inspect.Parameter(name, kind, default=None, annotation=annotation)
