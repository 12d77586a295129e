"""A conversation as plain text, Markdown or JSON."""

import json
import re
from collections.abc import Sequence

from doxa.agent.chat.turns import FORMAT, Turn
from doxa.agent.records import AnswerRecord
from doxa.simulator.belief.table import Table
from doxa.simulator.support.errors import quoted

_MOST_QUOTES = 2


def to_text(turn: Turn) -> str:
    """All of one reply."""
    lines = [turn.reply, *(f"{each.whose}: {each.before} → {each.after}" for each in turn.changes)]
    if turn.table and turn.shows_table:
        lines += ["Who knows what (an estimate):" if turn.table.is_estimate else "Who knows what:"]
        lines += (f"- {sentence}" for sentence in turn.table.sentences(len(turn.context.story) - 1))
    for record in turn.answers:
        lines += [f"{record.question} {record.answer} [{record.status}]"]
        lines += [f"Taken as: {record.taken_as}." if record.taken_as else "", record.reason or ""]
        lines += [f"From a lesioned model: {record.lesion}." if record.lesion else "", rests_on(record)]
    return "\n".join(filter(None, [*lines, *(f"{number}. {offer}" for number, offer in enumerate(turn.offers, 1))]))


def rests_on(record: AnswerRecord) -> str:
    """The last few sentences of its evidence."""
    quotes = [f"step {at + 1}, {quoted(record.steps[at].text, 100)}" for at in record.evidence[-_MOST_QUOTES:]]
    return f"From {' and '.join(quotes)}" if quotes else ""


def to_json(title: str, turns: list[Turn]) -> str:
    return json.dumps(
        {"format": FORMAT, "title": title, "turns": [t.stored() for t in turns]}, ensure_ascii=False, indent=1
    )


def to_markdown(title: str, turns: list[Turn]) -> str:
    blocks = [f"# {_text(title)}"]
    for turn in turns:
        blocks.append("  \n".join(f"> {_text(line)}" for line in turn.said.splitlines()))
        blocks.append("  \n".join(map(_text, turn.reply.splitlines())))
        blocks.append("\n".join(f"{number}. {_text(offer)}" for number, offer in enumerate(turn.offers, 1)))
        if turn.table and turn.shows_table:
            blocks.append(table_to_markdown(turn.table, len(turn.context.story) - 1).rstrip())
        blocks.append("\n".join(f"- {_text(c.whose)}: {_text(c.before)} → {_text(c.after)}" for c in turn.changes))
        blocks.append(answers_to_markdown(turn.answers).rstrip())
    return "\n\n".join(filter(None, blocks)) + "\n"


def table_to_markdown(table: Table, step: int) -> str:
    head, *rows = (f"| {' | '.join(map(_text, cells))} |" for cells in table.grid(step))
    caption = ["", "This table is an estimate."] * table.is_estimate
    return "\n".join([head, "|---" * (len(table.people) + 1) + "|", *rows, *caption, ""])


def answers_to_markdown(records: Sequence[AnswerRecord]) -> str:
    return "\n\n".join(block for record in records for block in _answer(record) if block) + "\n"


def _answer(record: AnswerRecord) -> list[str]:
    rows = [
        f"| {number} | {_text(step.text)} | {_text(step.belief or 'null')} | {_score(step.score)} |"
        for number, step in enumerate(record.steps, 1)
    ]
    return [
        f"{_text(record.question)} **{_text(record.answer)}** ({record.status})",
        f"**From a lesioned model:** {record.lesion}." if record.lesion else "",
        f"Taken as: {_text(record.taken_as)}." if record.taken_as else "",
        _text(record.reason or ""),
        "\n".join(["| # | step | belief | score |", "|---|---|---|---|", *rows]),
    ]


def _score(score: float | None) -> str:
    return "" if score is None else f"{score:.2f}"


def _text(words: str) -> str:
    """Escaped, so that what the user typed is shown and not obeyed."""
    escaped = re.sub(r"[\\`*_\[\]<>|&~#$]", r"\\\g<0>", re.sub(r"[\x00-\x1f\x7f]", " ", words).strip())
    return re.sub(r"^(\d*)([-+=]|(?<=\d)[.)])", r"\1\\\2", escaped)
