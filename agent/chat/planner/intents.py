"""What a sentence of a message can be for, and the model-written messages that show each."""

from collections.abc import Iterator
from pathlib import Path

INTENTS = tuple(
    """story new preamble question belief ignorance swap reality moment knowers outsiders mistaken discovery why sure
    opinion table suppose edit delete correct undo original again passage text people trace kripke analysis export
    library help chat yes no other liar first""".split()
)
"""In the order of the classifier's outputs."""
MESSAGES = Path(__file__).parent / "messages"
HELD_OUT = MESSAGES / "held-out.txt"
"""One writer's, which the classifier never trains on."""


def labelled_messages(path: Path) -> Iterator[tuple[str, str]]:
    """A line of `# intent` comes before that intent's messages."""
    intent = ""
    for line in filter(None, map(str.strip, path.read_text("utf-8").splitlines())):
        if line.startswith("# "):
            intent = line[2:]
        else:
            yield line, intent
