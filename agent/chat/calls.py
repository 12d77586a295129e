"""What a planner or a key may ask for. A docstring here is also what a served model is told of its tool."""

from collections.abc import Sequence
from typing import Annotated, Literal, NamedTuple

from pydantic import BaseModel, ConfigDict, Field

from doxa.agent.chat.context import Context
from doxa.simulator.belief.table import State
from doxa.simulator.support.errors import quoted

Words = Annotated[str, Field(pattern=r"\S")]


class _Call(BaseModel):
    model_config = ConfigDict(extra="forbid", frozen=True)

    def __str__(self) -> str:
        given = self.model_dump(exclude_defaults=True, exclude={"context"})
        shown = (f"{name}={quoted(value, 60) if isinstance(value, str) else value}" for name, value in given.items())
        return f"{self.model_dump()['tool']}({', '.join(shown)})"


class Tell(_Call):
    """Add the user's own words to the story. Never for a request or a question."""

    tool: Literal["tell"] = "tell"
    text: Words
    new: bool = Field(False, description="It starts another story")


class Ask(_Call):
    """Answer a whole question about the story, with names in place of pronouns."""

    tool: Literal["ask"] = "ask"
    question: Words
    before: str | None = Field(None, description='An event just before which to ask it, such as "Ann left"')
    guess: str | None = Field(None, description="Only if it is unclear what the user means: what you took them to mean")


class Explain(_Call):
    """Say why the last answer, or the answer to this question, is what it is."""

    tool: Literal["explain"] = "explain"
    question: str | None = None


class Justify(_Call):
    """Say how sure the last answer is, what it rests on, and what was assumed."""

    tool: Literal["justify"] = "justify"


class Beliefs(_Call):
    """Show who knows what, for all the main facts. It can be narrowed to a person, a state or both."""

    tool: Literal["beliefs"] = "beliefs"
    person: str | None = None
    state: State | None = None
    of_last: bool = Field(False, description="Only for the fact that the last question was about")


class Discovery(_Call):
    """Say when and how a person found something out."""

    tool: Literal["discovery"] = "discovery"
    person: Words
    matter: str | None = Field(None, description='Such as "about the party". By default, that of the last question')
    teller: bool = Field(False, description="The user asks who told them")


class Truth(_Call):
    """Say what is really so, of the fact that the last question was about."""

    tool: Literal["truth"] = "truth"


class Lies(_Call):
    """Say who told a lie, or whether this person did."""

    tool: Literal["lies"] = "lies"
    person: str | None = None


class Suppose(_Call):
    """Try a what-if, and show which beliefs change."""

    tool: Literal["suppose"] = "suppose"
    what: Words = Field(description='Such as "Ann had stayed"')
    question: str | None = Field(None, description="To ask under it. By default, the last one")
    also: bool = Field(False, description="It adds to the last what-if")


class Correct(_Call):
    """Correct how the story was read."""

    tool: Literal["correct"] = "correct"
    what: Words = Field(description='Such as "Ann saw it"')
    step: int | None = None


class Edit(_Call):
    """Put other words in place of a numbered step, or with none delete it."""

    tool: Literal["edit"] = "edit"
    step: int
    text: str = ""
    mends: bool = Field(False, description="The story was meant to be so, and this is no what-if")


class Replace(_Call):
    """Change some of the story's words or, with no new ones, take out the part that they are about."""

    tool: Literal["replace"] = "replace"
    old: Words
    new: str = ""


class Undo(_Call):
    """Take back the last change to the story."""

    tool: Literal["undo"] = "undo"


class Back(_Call):
    """Leave all what-ifs, and return to the original story."""

    tool: Literal["back"] = "back"


class Clear(_Call):
    """Put the story away, for another that the user has not given yet."""

    tool: Literal["clear"] = "clear"


class Passage(_Call):
    """Find where the story says something. By default, the sentences that the last answer rests on."""

    tool: Literal["passage"] = "passage"
    words: str | None = None


class Show(_Call):
    """Show the story, its people, the last answer's trace or Kripke model, or what the user can ask."""

    tool: Literal["show"] = "show"
    what: Literal["story", "people", "trace", "kripke", "help"]


class Export(_Call):
    """Offer to save the table of who knows what, or the conversation."""

    tool: Literal["export"] = "export"
    what: Literal["table", "conversation"]


class Library(_Call):
    """List the classic theory-of-mind tasks, or load one by its name."""

    tool: Literal["library"] = "library"
    task: str | None = None


class Analyse(_Call):
    """Fill in the form of an analysis. The user starts it."""

    tool: Literal["analyse"] = "analyse"
    name: Literal["bench", "sparsity", "rsa", "gelp", "synth", "train"] = "bench"
    data: str | None = Field(None, pattern=r"^[\w-]+$", description='For bench, a named set such as "hitom"')


class Branch(_Call):
    """One of several meanings that were offered. No planner makes this call."""

    tool: Literal["branch"] = "branch"
    context: Context


Planned = (
    Tell | Ask | Explain | Justify | Beliefs | Discovery | Truth | Lies | Suppose | Correct | Edit | Replace | Undo
    | Back | Clear | Passage | Show | Export | Library | Analyse
)  # fmt: skip
Call = Annotated[Planned | Branch, Field(discriminator="tool")]


class Option(BaseModel):
    """What a message might have meant."""

    label: str
    calls: list[Call]


class Request(NamedTuple):
    """A message, or the calls of a key with the words that the transcript shows for them."""

    message: str
    calls: Sequence[Call] = ()


class Plan(BaseModel):
    calls: list[Call] = []
    reply: str = ""
    """The planner's own words: guidance, or a question about the `options`."""
    options: list[Option] = []
    suggestions: list[str] = []
    """Other things that the message might have asked."""
