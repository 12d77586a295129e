"""Settings as they are being filled in: which fields are of use, and what each would be if left alone."""

from collections.abc import Iterator, Mapping
from contextlib import suppress
from functools import cache
from typing import Annotated, Any

from pydantic import TypeAdapter, ValidationError

from doxa.simulator.support.options import Options
from doxa.tui.forms.layouts import LAYOUTS, Layout, Rule


class Draft:
    def __init__(self, settings: type[Options], entered: Mapping[str, Any]) -> None:
        self.settings, self.layout = settings, LAYOUTS.get(settings, Layout())
        self.values = {name: value for name, value in entered.items() if name not in self.layout.unused.split()}
        """What is entered in the fields that are shown, unchecked."""
        # A hidden value must not decide what else is shown.
        for _ in range(len(settings.model_fields)):
            self.hidden = self._hidden()
            if (shown := {name: value for name, value in entered.items() if name not in self.hidden}) == self.values:
                break
            self.values = shown

    def default(self, name: str) -> Any:
        """A value, or words for one."""
        others = self._so_far({other: value for other, value in self.values.items() if other != name})
        if (value := getattr(others, name)) not in (None, []):
            return value
        return next((rule(others) for rule in _naming(self.layout.defaults, name)), None)

    def differs(self, name: str) -> bool:
        return name in self.values and _parsed(self.settings, self.values).get(name) != self.default(name)

    def _hidden(self) -> set[str]:
        so_far, fields = self._so_far(self.values), self.settings.model_fields
        idle = {name for name in fields if not all(rule(so_far) for rule in _naming(self.layout.needs, name))}
        return idle | set(self.layout.unused.split())

    def _so_far(self, values: Mapping[str, Any]) -> Options:
        """Without the checks across fields, which a half-filled form need not pass."""
        parsed = _parsed(self.settings, values)
        needed = {name: None for name, field in self.settings.model_fields.items() if field.is_required()}
        return self.settings.model_construct(None, **needed | self.settings.defaults_with(parsed) | parsed)


def groups_of(settings: type[Options]) -> dict[str, list[str]]:
    """The fields under "" come first and are never folded. They include any that the layout does not name."""
    layout = LAYOUTS.get(settings, Layout())
    groups = {title: names.split() for title, names in {"": layout.first, **layout.groups}.items()}
    placed = {name for names in (*groups.values(), layout.unused.split()) for name in names}
    groups[""] += [name for name in settings.ordered_fields() if name not in placed]
    return {title: [name for name in names if name in settings.model_fields] for title, names in groups.items()}


def _naming(rules: Mapping[str, Rule], name: str) -> Iterator[Rule]:
    return (rule for names, rule in rules.items() if name in names.split())


def _parsed(settings: type[Options], values: Mapping[str, Any]) -> dict[str, Any]:
    """Less those that are not valid."""
    parsed = {}
    for name, value in values.items():
        with suppress(ValidationError):
            parsed[name] = _adapter(settings, name).validate_python(value)
    return parsed


@cache
def _adapter(settings: type[Options], name: str) -> TypeAdapter[Any]:
    field = settings.model_fields[name]
    constrained: Any = Annotated[field.annotation, None, *field.metadata]
    return TypeAdapter(constrained)
