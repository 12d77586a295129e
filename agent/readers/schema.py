"""The JSON that a model writes for a scene and for a question. The prompts explain each field.

Hosted APIs hold a model to a schema only if every field is required and no other is allowed.
"""

from typing import Any, Literal

from pydantic import BaseModel, ConfigDict, model_validator

from doxa.simulator.story import Stance


def _strict(schema: dict[str, Any]) -> None:
    schema |= {"required": list(schema["properties"]), "additionalProperties": False}
    for field in schema["properties"].values():
        field.pop("default", None)


class Form(BaseModel):
    """A server that ignores the schema may leave out what is empty, or make it null."""

    model_config = ConfigDict(json_schema_extra=_strict, str_strip_whitespace=True, coerce_numbers_to_str=True)

    @model_validator(mode="before")
    @classmethod
    def _without_nulls(cls, written: Any) -> Any:
        return (
            {name: value for name, value in written.items() if value is not None}
            if isinstance(written, dict)
            else written
        )


class PersonForm(Form):
    name: str
    aliases: list[str] = []


class AccessForm(Form):
    chain: list[str]
    stance: Stance


class EventForm(Form):
    step: int
    quote: str
    fact: str
    value: str | None = None
    kind: Literal["true", "claim"]
    witnesses: list[str] = []
    exceptions: list[AccessForm] = []
    flashback: bool = False


class SceneForm(Form):
    people: list[PersonForm] = []
    events: list[EventForm]
    present: list[str] = []


class OptionForm(Form):
    option: int
    means: list[str]


class QuestionForm(Form):
    type: Literal["value", "whether", "who", "when", "other"]
    fact: int | None = None
    believers: list[str] = []
    attitude: Literal["believes", "knows", "mistaken"] = "believes"
    values: list[str] = []
    negated: bool = False
    among: list[str] = []
    time: Literal["end", "start", "before", "after"] = "end"
    step: int | None = None
    options: list[OptionForm] = []
