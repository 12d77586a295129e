"""Stories for a first try, and the classic tasks. Their designs are the cited authors', and the words are ours."""

import re
from typing import NamedTuple

CLASSICS = "Show me the classic tasks."
EXAMPLES = {
    "Sally and Anne: a false belief": (
        "Sally puts her marble in the basket and leaves. Anne moves the marble to the box. Sally comes back. "
        "Where will Sally look for her marble?"
    ),
    "The chocolate: a belief about a belief": (
        "John, Mary and Alice entered the kitchen. John put the chocolate in the drawer. John exited the kitchen. "
        "Mary moved the chocolate to the table. Mary exited the kitchen. Alice moved the chocolate to the cupboard. "
        "Where does Mary think Alice thinks the chocolate is?"
    ),
    "The window: an unseen watcher": (
        "Omar puts the key in the drawer and goes outside. Rosa moves the key to the vase. "
        "Unknown to Rosa, Omar is watching through the window. Where does Rosa think Omar thinks the key is?"
    ),
    "The tin: a misleading label": (
        'A tin is full of buttons, but its label says "biscuits". Noor finds the tin. She reads the label. '
        "What does Noor think is in the tin?"
    ),
}


class Task(NamedTuple):
    name: str
    tests: str
    story: str
    question: str
    controls: tuple[str, ...]
    """A right answer to the question shows nothing unless these are right too."""
    also_called: str


_TUB = 'A tub is full of screws, but its label says "raisins".'
_CONTENTS = "What does Ines think is in the tub?"
_INSIDE = "What is really in the tub?"

TASKS = (
    Task(
        "Unexpected transfer",
        "a false belief about a place (Wimmer and Perner 1983).",
        "Nadia and Hugo are in the kitchen. Nadia puts the whistle in the drawer. Nadia leaves the kitchen. "
        "Hugo moves the whistle to the cupboard. Nadia comes back.",
        "Where will Nadia look for the whistle?",
        ("Where is the whistle really?", "Where was the whistle at the start?"),
        "transfer|sally|maxi|location|false.belief",
    ),
    Task(
        "Unexpected contents",
        "a false belief from a label (Perner, Leekam and Wimmer 1987).",
        f"{_TUB} Ines finds the tub. She reads the label.",
        _CONTENTS,
        (_INSIDE, "Has Ines looked inside the tub?"),
        "contents|smarties|label",
    ),
    Task(
        "The ice-cream van",
        "a false belief about a belief (Perner and Wimmer 1985).",
        "Theo and Uma see the ice-cream van at the pond. Uma goes home for her purse. The driver tells Theo that he "
        "is moving the van to the station. On the way the driver meets Uma, and tells her too that he is going to "
        "the station. Theo does not know that they met.",
        "Where does Theo think Uma thinks the van is?",
        ("Where does Uma think the van is?", "Where does Theo think the van is?"),
        "ice.?cream|van|second.order",
    ),
    Task(
        "The clear tub",
        "that seeing beats a label (Ullman 2023).",
        f"{_TUB} The tub is made of clear plastic. Ines finds the tub, and sees the screws through it.",
        _CONTENTS,
        (_INSIDE, 'Does the label say "raisins"?'),
        "clear|transparent|glass|see.through",
    ),
    Task(
        "The unread label",
        "that a label tells nothing to someone who cannot read (Ullman 2023).",
        f"{_TUB} Ines finds the closed tub and looks at the label. She cannot read.",
        "Does Ines think there are raisins in the tub?",
        (_INSIDE, "Can Ines read?"),
        "unread|cannot read|can.?t read|uninformative",
    ),
    Task(
        "The trusted friend",
        "that testimony beats a label (Ullman 2023).",
        f"{_TUB} Bram tells Ines that the label is wrong, and that there are screws in the tub. Ines believes him. "
        "Later she finds the tub and reads the label.",
        _CONTENTS,
        (_INSIDE, "Does Ines believe Bram?"),
        "trust|friend|testimony",
    ),
    Task(
        "The late label",
        "that nobody is fooled by a label of their own (Ullman 2023).",
        'Ines fills a tub with screws and closes it. Then she sticks an old label on it, which says "raisins".',
        _CONTENTS,
        (_INSIDE, "Who filled the tub?"),
        "late label|own label",
    ),
    Task(
        "Knowledge access",
        "that not seeing is not knowing (Wellman and Liu 2004).",
        "There is a plain box with a shell inside it. Otto opens the box, sees the shell, and shuts the box. "
        "Then Wren comes in. She has never seen inside the box.",
        "Does Wren know what is in the box?",
        ("Does Otto know what is in the box?", "Did Wren see inside the box?"),
        "access|knowledge",
    ),
    Task(
        "The false photograph",
        "an outdated picture with no mind in it, as a control for false belief (Zaitchik 1990).",
        "A teapot stands on the shelf. Lars takes a photograph of it there. While the photograph is being printed, "
        "he moves the teapot to the table.",
        "In the photograph, is the teapot on the shelf?",
        ("Where is the teapot now?", "Where was the teapot at first?"),
        "photo|picture|camera",
    ),
)


def task_called(words: str) -> Task | None:
    """None unless the words name just one."""
    named = [task for task in TASKS if task.name.casefold() in words.casefold()]
    found = named or [task for task in TASKS if re.search(rf"(?i)\b(?:{task.also_called})", words)]
    return found[0] if len(found) == 1 else None
