"""What a model is told before each prompt. The wording is Doxa's."""

from dataclasses import dataclass, fields, replace
from pathlib import Path

from doxa.analysis.user_files.cells import cells_of, needed, text
from doxa.analysis.user_files.tables import read_table
from doxa.simulator.support.errors import InputError, quoted
from doxa.simulator.support.files import read_text
from doxa.simulator.support.progress import Monitor


@dataclass(frozen=True, slots=True)
class Instructions:
    system: str = (
        "You take part in a rating study. Reply to each task with one number from 0 to 1, "
        "to two decimal places, and with nothing else."
    )
    prior: str = (
        "Below are a fact and a question. Take the fact as true, and judge the probability of what is asked about. "
        "Answer on a scale from 0 (it cannot be so) to 1 (it must be so)."
    )
    certainty: str = (
        "Picture yourself at a gathering, where you happen to hear one guest put a question to another. "
        "Below are a fact to bear in mind, and the words that you heard. Going by those words, judge how sure "
        "the speaker is of the matter named. Answer on a scale from 0 (not sure of it at all) to 1 (wholly sure)."
    )


def read_instructions(path: Path | None, monitor: Monitor) -> Instructions:
    """A plain text file replaces those of the projection task."""
    if path is None or path.suffix.lower() == ".txt":
        return Instructions(certainty=read_text(path).strip()) if path else Instructions()
    parts, known = {}, [field.name for field in fields(Instructions)]
    for row in read_table(path, ("part", "text"), monitor):
        with cells_of(row) as cells:
            if (part := needed(cells, "part").casefold()) not in known:
                raise InputError(f"There is no part {quoted(part)}. Use {', '.join(known)}.")
            parts[part] = text(cells, "text") or ""
    return replace(Instructions(), **parts)
