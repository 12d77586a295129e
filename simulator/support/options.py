"""The base of every settings class: frozen, strict about unknown options, and plain in its errors."""

import inspect
import os
import shlex
import subprocess
from collections.abc import Collection, Mapping
from pathlib import Path
from typing import Any, Self

from pydantic import BaseModel, BeforeValidator, ConfigDict, ValidationError, model_validator
from pydantic.fields import FieldInfo

from doxa.simulator.support.errors import InputError

INCIDENTAL: dict[str, Any] = {"incidental": True}
"""Marks a setting that changes no result, so that a run may be resumed with another value."""


class Options(BaseModel):
    model_config = ConfigDict(frozen=True, extra="forbid", allow_inf_nan=False)

    @classmethod
    def checked(cls, values: Mapping[str, Any], source: str = "") -> Self:
        """Like the constructor, but a bad value is an `InputError`. `source` names a file that holds them."""
        try:
            return cls.model_validate(values)
        except ValidationError as invalid:
            error = invalid.errors()[0]
            name = str(error["loc"][0])
            where = f"`{name}` in {source}" if source else flag(name)
            if error["type"] == "extra_forbidden":
                raise InputError(f"{where} is no setting. Use one of: {', '.join(cls.model_fields)}.") from None
            if error["type"] == "missing":
                raise InputError(f"{where} is needed. Give it a value.") from None
            raise InputError(f"{where} cannot be {error['input']!r}. {error['msg']}.") from None

    @classmethod
    def ordered_fields(cls) -> dict[str, FieldInfo]:
        """What a class adds comes before what it inherits, since that is what its user most wants to set."""
        names = (name for owner in cls.__mro__ for name in inspect.get_annotations(owner))
        return {name: cls.model_fields[name] for name in names if name in cls.model_fields}

    @classmethod
    def inherited(cls) -> set[str]:
        """The fields for which the user's saved defaults hold."""
        return set()

    @classmethod
    def implied(cls, values: Mapping[str, Any]) -> dict[str, Any]:
        """The defaults that follow from these values, as from a preset."""
        return {}

    @classmethod
    def defaults_with(cls, values: Mapping[str, Any]) -> dict[str, Any]:
        """With any that depend on the machine. Unlike the implied ones, those yield to the user's saved defaults."""
        return cls.implied(values)

    @model_validator(mode="before")
    @classmethod
    def _with_defaults(cls, values: Mapping[str, Any]) -> dict[str, Any]:
        return cls.defaults_with(values) | dict(values)

    def anchored(self) -> Self:
        """With every path made absolute, so that a run can be resumed from another folder."""
        return self.model_copy(update={name: _absolute(value) for name, value in self})


def _absolute(value: Any) -> Any:
    if isinstance(value, list):
        return list(map(_absolute, value))
    return value.expanduser().resolve() if isinstance(value, Path) else value


def _as_list(values: Any) -> Any:
    """A form gives several values as one text."""
    return [value.strip() for value in values.split(",")] if isinstance(values, str) else values


LISTED = BeforeValidator(_as_list)


def command_line(command: str, settings: Options, always: Collection[str] = ()) -> str:
    """The command that has these settings. Defaults are left out, except those named in `always`."""
    words, implied = ["doxa", *command.split()], settings.defaults_with(dict(settings))
    for name, field in settings.ordered_fields().items():
        value = getattr(settings, name)
        if field.is_required():
            words.insert(len(command.split()) + 1, str(value))
        elif value != implied.get(name, field.default) or name in always:
            words += [flag(name if value else f"no_{name}")] if isinstance(value, bool) else _given(name, value)
    return subprocess.list2cmdline(words) if os.name == "nt" else shlex.join(words)


def _given(name: str, value: Any) -> list[str]:
    return [
        word
        for each in (value if isinstance(value, list) else [value])
        for word in (flag(name), "" if each is None else str(each))
    ]


def flag(name: str) -> str:
    return f"-{name}" if len(name) == 1 else f"--{name.replace('_', '-')}"
