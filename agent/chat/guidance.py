"""What the chat says of how to go on, and the questions that it suggests about a story."""

from collections.abc import Iterator

from doxa.simulator.belief.table import Table

START = 'Start with a story, such as "Sally puts her marble in the basket and leaves. Anne moves it to the box."'
ASK = 'Ask about the story, or say "who knows what".'
EDIT = 'You can change a step yourself, as in "edit 2: Ann stays."'
WHICH = "Which do you mean? Reply with its number."
ABILITIES = (
    "I work out who knows and believes what in a story, a chat or an e-mail thread. Ask what someone thinks, who is "
    'mistaken, or how they found out. Then try "why?", "are you sure?", a what-if, or "undo".'
)
_MOST_SUGGESTIONS = 4


def suggestions(table: Table, step: int) -> list[str]:
    return list(dict.fromkeys(_suggested(table, step)))[:_MOST_SUGGESTIONS]


def _suggested(table: Table, step: int) -> Iterator[str]:
    """About the fact that people differ on most."""
    rows = sorted(table.main_rows(step), key=lambda row: -len(table.having("mistaken", row, step)))
    for row in rows[:1]:
        left_out = [who for state in ("mistaken", "unaware") for who in table.having(state, row, step) if who != "I"]
        for person in left_out[:1]:
            asking, _, rest = (row.topic or "").partition(" ")
            if asking in ("where", "what"):
                yield f"{asking.title()} does {person} think {rest}?"
            yield f"What doesn't {person} know?"
            yield f"What if {person} had {'seen it' if asking == 'where' else 'been told'}?"
        yield from ["Who is mistaken?"] * bool(table.having("mistaken", row, step))
        yield from (f"When did {who} find out?" for who in table.having("knows", row, step)[-1:] if who != "I")
    yield "Who knows what?"
