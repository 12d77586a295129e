"""The base of every settings class: frozen, strict about unknown options, and plain in its errors."""

import shlex
from collections.abc import Collection, Mapping
from typing import Any, Self

from pydantic import BaseModel, ConfigDict, ValidationError

from doxa.simulator.errors import InputError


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

    def anchored(self) -> Self:
        """With every path made absolute, so that a run can be resumed from another folder."""
        return self


def command_line(command: str, settings: Options, always: Collection[str] = ()) -> str:
    """The command that has these settings. Defaults are left out, except those named in `always`."""
    words = ["doxa", command]
    for name, field in type(settings).model_fields.items():
        value = getattr(settings, name)
        if field.is_required():
            words.insert(2, str(value))
        elif value != field.default or name in always:
            words += [flag(name)] if value is True else [flag(name), str(value)]
    return shlex.join(words)


def flag(name: str) -> str:
    return f"-{name}" if len(name) == 1 else f"--{name.replace('_', '-')}"
