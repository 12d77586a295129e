"""Answers as Rich renderables, shared by the command line and the app. Users' text is never markup."""

from collections.abc import Sequence

from rich import box
from rich.table import Table
from rich.text import Text

from doxa.simulator.belief.explanation import NO_NEWS, paraphrases
from doxa.simulator.result import Result, Status, TraceStep, Usage
from doxa.simulator.support.controls import printable
from doxa.verifier.protocol import PASS_MARK, wrong_steps

STATUS_COLOURS = {Status.EXACT: "green", Status.VERIFIED: "cyan", Status.UNVERIFIED: "yellow"}
_REJECTED_SHOWN = 2


def plain(text: str, style: str = "") -> Text:
    # As a span, the style does not spread to text that is added after it.
    return Text.assemble((printable(text), style))


def belief_words(step: TraceStep) -> str:
    return step.belief or ("null" if step.parsed else "(unparsed)")


def score_words(step: TraceStep) -> str:
    return "" if step.score is None else f"{step.score:.2f}"


def status_words(result: Result) -> str:
    if result.status is Status.EXACT or result.confidence is None:
        return result.status.value
    # Rounding up to 100% would claim what only `exact` may.
    return f"{result.status.value}, confidence {min(result.confidence, 0.999):.1%}"


def trace_table(result: Result) -> Table:
    steps = result.steps
    columns: dict[str, Sequence[Text]] = {
        "#": [plain(str(number), "dim") for number in range(1, len(steps) + 1)],
        "step": [
            plain(step.text) + plain(note, "dim italic") for step, note in zip(steps, _notes(result), strict=True)
        ],
        "belief": [plain(belief_words(step), "bold") for step in steps],
    }
    if steps[-1].score is not None:
        columns["score"] = [
            plain(score_words(step), "green" if (step.score or 0) >= PASS_MARK else "red") for step in steps
        ]
    if result.simulated and wrong_steps(steps, result.simulated):
        columns["simulator"] = [plain(belief or "null") for belief in result.simulated]
    if any(result.rejected):
        columns["rejected"] = [plain(_rivals(rivals), "dim") for rivals in result.rejected]
    table = Table(*columns, box=box.SIMPLE_HEAD, show_edge=False, pad_edge=False, collapse_padding=True)
    for column in table.columns:
        column.overflow = "fold"
    for row in zip(*columns.values(), strict=True):
        table.add_row(*row)
    return table


def _notes(result: Result) -> list[str]:
    """Under each step, the generator's remark or else how the learned reader read it."""
    reading = result.reading
    shown = reading and reading.query and reading.is_estimate
    glosses = paraphrases(reading.story) if reading and shown else [NO_NEWS] * len(result.steps)
    read = (f"read as: {gloss}" * (gloss != NO_NEWS) for gloss in glosses)
    notes = (step.remark or gloss for step, gloss in zip(result.steps, read, strict=True))
    return [note and f"\n{note}" for note in notes]


def _rivals(rivals: Sequence[TraceStep]) -> str:
    named = ", ".join(f"{belief_words(step)} {score_words(step)}".strip() for step in rivals[:_REJECTED_SHOWN])
    return named + (f", +{len(rivals) - _REJECTED_SHOWN}" if len(rivals) > _REJECTED_SHOWN else "")


def caveats(result: Result) -> list[str]:
    unparsed = result.unparsed and f"{result.unparsed} of the generator's attempts could not be parsed."
    lesion = result.lesion and f"A mask was on the model: {result.lesion}."
    return [caveat for caveat in (lesion, result.reason, unparsed) if caveat]


def answer_lines(result: Result) -> Text:
    answer = Text("Answer: ") + plain(result.answer, "bold") + _lesion_mark(result)
    status = Text("Status: ") + plain(status_words(result), STATUS_COLOURS[result.status])
    spent = [plain(f"Tokens: {result.tokens.words(result.cost)}", "dim")] if result.tokens != Usage() else []
    taken = [Text("Taken as: ") + plain(result.taken_as)] if result.taken_as else []
    return Text("\n").join([*taken, answer, status, *map(plain, caveats(result)), *spent])


def verdict_line(result: Result) -> Text:
    status = plain(f"  [{status_words(result)}]", STATUS_COLOURS[result.status])
    return plain(result.answer, "bold") + status + _lesion_mark(result)


def _lesion_mark(result: Result) -> Text:
    return plain("  [LESIONED MODEL]" if result.lesion else "", "bold magenta")
