"""A conversation as Markdown or JSON."""

import json
import re
from collections.abc import Sequence

from doxa.agent.chat.turns import FORMAT, Turn
from doxa.agent.records import AnswerRecord


def to_json(title: str, turns: list[Turn]) -> str:
    return json.dumps(
        {"format": FORMAT, "title": title, "turns": [t.stored() for t in turns]}, ensure_ascii=False, indent=1
    )


def to_markdown(title: str, turns: list[Turn]) -> str:
    blocks = [f"# {_text(title)}"]
    for turn in turns:
        blocks.append("  \n".join(f"> {_text(line)}" for line in turn.said.splitlines()))
        blocks.append("  \n".join(map(_text, turn.reply.splitlines())))
        blocks.append("\n".join(f"{number}. {_text(plan.label)}" for number, plan in enumerate(turn.options, 1)))
        blocks.append("\n".join(f"- {_text(c.whose)}: {_text(c.before)} → {_text(c.after)}" for c in turn.changes))
        blocks.append(answers_to_markdown(turn.answers).rstrip())
    return "\n\n".join(filter(None, blocks)) + "\n"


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
        _text(record.reason or ""),
        "\n".join(["| # | step | belief | score |", "|---|---|---|---|", *rows]),
    ]


def _score(score: float | None) -> str:
    return "" if score is None else f"{score:.2f}"


def _text(words: str) -> str:
    """Escaped, so that what the user typed is shown and not obeyed."""
    escaped = re.sub(r"[\\`*_\[\]<>|&~#$]", r"\\\g<0>", re.sub(r"[\x00-\x1f\x7f]", " ", words).strip())
    return re.sub(r"^(\d*)([-+=]|(?<=\d)[.)])", r"\1\\\2", escaped)
