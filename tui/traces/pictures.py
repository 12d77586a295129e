"""The belief grid and the Kripke model, as terminal text."""

from rich.console import Group, RenderableType
from rich.table import Table
from rich.text import Text

from doxa.simulator.belief.diagram import Diagram
from doxa.simulator.belief.explanation import BeliefGrid
from doxa.tui.views import plain

_MOST_WORLDS = 20


def beliefs_view(grid: BeliefGrid, step: int, width: int) -> RenderableType:
    """Row A, column B is what A thinks B thinks. Columns that do not fit are left out."""

    def cell(chain: tuple[str, ...]) -> Text:
        found = grid.cell(chain, step)
        return (
            plain(f"✗{found.belief}", "red")
            if found.false
            else plain(found.belief or "?", "" if found.belief else "dim")
        )

    names = [plain(person, "bold") for person in grid.people]
    columns = [(Text("thinks"), [cell((row,)) for row in grid.people])]
    for other in grid.people if len(grid.people) > 1 else ():
        columns.append(
            (plain(f"of {other}"), [Text("·", "dim") if row == other else cell((row, other)) for row in grid.people])
        )
    table = Table("", box=None, pad_edge=False, header_style="dim")
    room = width - max(map(len, names), default=0)
    shown: list[list[Text]] = []
    for heading, cells in columns:
        room -= 2 + max(text.cell_len for text in (heading, *cells))
        if room >= 0 or not shown:
            table.add_column(heading, no_wrap=True)
            shown.append(cells)
    for row in zip(names, *shown, strict=True):
        table.add_row(*row)
    notes = ["✗ false", "? no belief"] + ["g for more"] * (len(shown) < len(columns))
    notes += [f"{grid.left_out} more people"] * bool(grid.left_out)
    reality = Text("Really: ") + plain(grid.belief((), step) or "?", "bold")
    return Group(reality, table, Text(" · ".join(notes), "dim"))


def worlds_view(worlds: Diagram) -> Text:
    def world(number: int) -> Text:
        return plain(f"(w{number} {worlds.labels[number]})", "bold yellow" if number == 0 else "cyan")

    lines = []
    for number in range(min(len(worlds.labels), _MOST_WORLDS)):
        loop = worlds.arrows.get((number, number))
        lines.append(
            world(number) + Text(" actual" * (number == 0), "dim") + plain(f" ↺ {', '.join(loop)}" if loop else "")
        )
        leaving = [(target, people) for (source, target), people in worlds.arrows.items() if source == number != target]
        for target, people in leaving:
            corner = "└" if target == leaving[-1][0] else "├"
            lines.append(plain(f" {corner}─ {', '.join(people)} ─▶ ") + world(target))
    if len(worlds.labels) > _MOST_WORLDS:
        lines.append(Text(f"… and {len(worlds.labels) - _MOST_WORLDS} more worlds. Export to see all.", "dim"))
    return Text("\n").join(lines)
