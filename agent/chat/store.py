"""Conversations, as threads of LangGraph's SQLite checkpointer.

Each turn adds one checkpoint, and nothing is ever rewritten. So a kill loses no finished turn, and two
apps can add to the same conversation.
"""

import sqlite3
from collections.abc import Iterator
from contextlib import closing, contextmanager
from dataclasses import dataclass
from datetime import datetime
from typing import Any
from uuid import uuid4

from langchain_core.runnables import RunnableConfig
from langgraph.checkpoint.sqlite import SqliteSaver

from doxa.agent.chat.graph import Exchange, chat_graph
from doxa.agent.chat.turns import FORMAT, Turn, migrated
from doxa.agent.privacy import untraced
from doxa.agent.settings import Settings
from doxa.simulator.support.errors import DoxaError, InputError
from doxa.simulator.support.files import doxa_home, make_folder, refuse_newer
from doxa.simulator.support.progress import Monitor

_TITLE_LENGTH = 60


@dataclass(frozen=True, slots=True)
class Listing:
    id: str
    title: str
    updated: datetime


class ChatStore:
    def __init__(self) -> None:
        self.path = doxa_home() / "chats.sqlite"

    def say(self, chat: str | None, message: str, settings: Settings, monitor: Monitor) -> tuple[str, list[Turn]]:
        """Take one turn, in a new conversation if `chat` is None. Returns its id and all its turns."""
        chat = chat or uuid4().hex
        with self._saver() as saver, untraced():
            earlier = _turns(saver, chat)
            title = {} if earlier else {"named": True, "title": " ".join(message.split())[:_TITLE_LENGTH]}
            config = _config(chat, title)
            fresh: Any = {"format": FORMAT, "message": message, "plan": None, "turn": None}
            try:
                chat_graph().compile(saver).invoke(
                    fresh, config, context=Exchange(earlier, settings, monitor), durability="exit"
                )
            finally:
                if not (turns := _turns(saver, chat)):
                    saver.delete_thread(chat)
            return chat, turns

    def turns(self, chat: str) -> list[Turn]:
        with self._saver() as saver:
            return _turns(saver, chat)

    def listings(self) -> list[Listing]:
        """The most recently used first."""
        listings: dict[str, Listing] = {}
        with self._saver() as saver:
            for named in list(saver.list(None, filter={"named": True})):
                chat = named.config["configurable"]["thread_id"]
                if chat not in listings and (latest := saver.get_tuple(_config(chat))):
                    updated = datetime.fromisoformat(latest.checkpoint["ts"]).astimezone()
                    listings[chat] = Listing(chat, str(named.metadata.get("title")), updated)
        return sorted(listings.values(), key=lambda listing: listing.updated, reverse=True)

    def rename(self, chat: str, title: str) -> None:
        if not (title := " ".join(title.split())):
            raise InputError("The name is empty. Type one.")
        with self._saver() as saver, untraced():
            config = _config(chat, {"named": True, "title": title})
            chat_graph().compile(saver).update_state(config, {"plan": None, "turn": None}, as_node="tell")

    def delete(self, chat: str) -> None:
        with self._saver() as saver:
            saver.delete_thread(chat)

    @contextmanager
    def _saver(self) -> Iterator[SqliteSaver]:
        make_folder(self.path.parent)
        try:
            with closing(sqlite3.connect(self.path, timeout=30, check_same_thread=False)) as connection:
                yield SqliteSaver(connection)
        except sqlite3.Error as error:
            remedy = "Check the free space, restore or move aside a damaged file, or set DOXA_HOME to another folder."
            raise DoxaError(f"Cannot use {self.path}: {error}. {remedy}") from None


def _config(chat: str, metadata: dict[str, Any] | None = None) -> RunnableConfig:
    return {"configurable": {"thread_id": chat, "checkpoint_ns": ""}, "metadata": metadata or {}}


def _turns(saver: SqliteSaver, chat: str) -> list[Turn]:
    states = [stored.checkpoint["channel_values"] for stored in saver.list(_config(chat))][::-1]
    refuse_newer("This conversation", max((state.get("format", FORMAT) for state in states), default=FORMAT), FORMAT)
    try:
        turns = [Turn.model_validate(migrated(state["turn"], state["format"])) for state in states if state.get("turn")]
    except (ValueError, LookupError, TypeError):
        raise DoxaError("This conversation is damaged. Restore chats.sqlite from a copy, or delete it.") from None
    return list({turn.id: turn for turn in turns}.values())
