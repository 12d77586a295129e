"""Expected failures. Each message is one line with the cause and the remedy."""

import re

_NO_MEMORY = re.compile(r"(?i)out of memory|allocate memory|not enough memory|bad_alloc")


class DoxaError(Exception):
    """A failure that the user can do something about."""

    exit_status = 1


class InputError(DoxaError):
    """The input or the call is wrong."""

    exit_status = 2


class ServerError(DoxaError):
    """No fault of the question in hand, so a run stops rather than mark it failed."""


class NotUnderstood(InputError):
    """The simulator declines a sentence rather than guess what it means."""

    def __init__(self, sentence: str, why: str, number: int | None = None) -> None:
        self.sentence = sentence
        self.number = number
        which = "the question" if number is None else f"sentence {number}"
        self.cause = f"The simulator does not understand {which}, {quoted(sentence)}: {why}."
        super().__init__(f"{self.cause} Reword it, or use `doxa ask` for a model's answer.")


class Unclear(Exception):
    """Why a sentence cannot be read or played. Whoever knows the sentence raises `NotUnderstood`."""


class Cancelled(DoxaError):
    """The user stopped the work."""

    def __init__(self, remedy: str = "") -> None:
        super().__init__(f"Cancelled. {remedy}".strip())


def explained(error: BaseException) -> DoxaError:
    """Any failure, as a message for the user."""
    if isinstance(error, DoxaError):
        return error
    if is_out_of_memory(error):
        return DoxaError("There is not enough memory. Free some, or use a smaller --model or -n, or a shorter story.")
    if isinstance(error, OSError):
        cause = error.strerror or error
        return DoxaError(
            f"Cannot use {error.filename or 'a file'}: {cause}. Check the path, its rights and the free space."
        )
    return DoxaError(f"Something unexpected went wrong: {type(error).__name__}: {error}. Please report it.")


def is_out_of_memory(error: BaseException) -> bool:
    """Torch says so only in its message, and in other words for each device."""
    return isinstance(error, MemoryError) or (
        isinstance(error, RuntimeError | OSError) and bool(_NO_MEMORY.search(str(error)))
    )


def quoted(text: str, width: int = 160) -> str:
    """The user's text, short enough for a one-line message."""
    text = " ".join(text.split())
    return f'"{text}"' if len(text) <= width else f'"{text[:width]}…"'
