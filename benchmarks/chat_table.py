"""Holds the conversations of a file through `doxa chat`'s path, and prints the chat's figures in docs/results.md.

A turn with a short answer is graded here. The others are written to the log, for a reader to judge.
"""

import argparse
import json
import os
from pathlib import Path
from tempfile import TemporaryDirectory

from doxa.agent.chat.exports import to_text
from doxa.agent.chat.store import ChatStore
from doxa.agent.settings import Settings
from doxa.simulator import DoxaError, Monitor
from doxa.simulator.text.grading import is_right


def held(turns: list[dict], settings: Settings) -> list[dict]:
    chat, before, rows = None, ([], []), []
    for wanted in turns:
        try:
            chat, (*_, turn) = ChatStore().say(chat, wanted["say"], settings, Monitor())
        except DoxaError as error:
            rows.append(wanted | {"reply": str(error), "given": None, "changed": False, "right": False})
            continue
        short, now = turn.finding or turn.answer, (turn.context.story, turn.context.suppositions)
        right = (
            bool(short and is_right(short.answer, wanted["answer"], wanted["say"], ())) if wanted["answer"] else None
        )
        found = {"reply": to_text(turn), "given": short and short.answer, "status": short and short.status}
        rows.append(wanted | found | {"calls": [*map(str, turn.calls)], "changed": now != before, "right": right})
        before = now
    return rows


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("log", type=Path)
    parser.add_argument("file", nargs="?", type=Path, default=Path(__file__).with_name("conversations.json"))
    options = parser.parse_args()
    with TemporaryDirectory() as os.environ["DOXA_HOME"]:
        chats = [held(each, Settings(generator="uniform")) for each in json.loads(options.file.read_text("utf-8"))]
    options.log.write_text(json.dumps(chats, indent=1, ensure_ascii=False), "utf-8")
    rows = [row for chat in chats for row in chat]
    for name, grades in {
        "short answers that are right": [row["right"] for row in rows if row["answer"]],
        "changes that are made": [row["changed"] for row in rows if row["changes_story"]],
        "requests that leave the story alone": [not row["changed"] for row in rows if not row["changes_story"]],
    }.items():
        print(f"| {name} | {sum(grades)} of {len(grades)} |")


if __name__ == "__main__":
    main()
