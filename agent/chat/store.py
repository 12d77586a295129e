"""Conversations, as threads of LangGraph's SQLite checkpointer.

Each turn adds one checkpoint, and nothing is ever rewritten, so a kill loses no finished turn. Two apps take
turns at one conversation, and each builds on what the other has added.
"""

import sqlite3
from collections.abc import Iterator, Sequence
from contextlib import closing, contextmanager
from dataclasses import dataclass
from datetime import datetime
from functools import lru_cache
from hashlib import sha256
from pathlib import Path
from typing import Any
from uuid import uuid4

from filelock import FileLock, Timeout
from langchain_core.runnables import RunnableConfig
from langgraph.checkpoint.sqlite import SqliteSaver

from doxa.agent.chat.calls import Call
from doxa.agent.chat.exchange import Exchange
from doxa.agent.chat.graph import MOST_CALLS, chat_graph
from doxa.agent.chat.turns import FORMAT, Turn, migrated
from doxa.agent.privacy import untraced
from doxa.agent.settings import Settings
from doxa.simulator.support.errors import DoxaError, InputError
from doxa.simulator.support.files import doxa_home, make_folder, refuse_newer
from doxa.simulator.support.progress import Monitor, Progress

_TITLE_LENGTH = 60


@dataclass(frozen=True, slots=True)
class Listing:
    id: str
    title: str
    updated: datetime


class ChatStore:
    def __init__(self) -> None:
        self.path = doxa_home() / "chats.sqlite"

    def say(
        self, chat: str | None, message: str, settings: Settings, monitor: Monitor, calls: Sequence[Call] = ()
    ) -> tuple[str, list[Turn]]:
        """Take one turn, in a new conversation if `chat` is None. Returns its id and all its turns.

        With `calls` nothing is planned, and the message is only what the transcript shows.
        """
        chat = chat or uuid4().hex
        with self._saver() as saver, self._floor(chat, monitor), untraced():
            exchange = Exchange.after(self._turns(saver, chat), message, settings, monitor)
            exchange.turn.calls = list(calls)
            title = {} if exchange.earlier else {"named": True, "title": " ".join(message.split())[:_TITLE_LENGTH]}
            config: RunnableConfig = {**_config(chat, title), "recursion_limit": MOST_CALLS + 5}
            fresh: Any = {"format": FORMAT, "message": message, "made": 0, "turn": None}
            try:
                chat_graph().compile(saver).invoke(fresh, config, context=exchange, durability="exit")
            finally:
                if not (turns := self._turns(saver, chat)):
                    saver.delete_thread(chat)
            return chat, turns

    def turns(self, chat: str) -> list[Turn]:
        with self._saver() as saver:
            return self._turns(saver, chat)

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
        with self._saver() as saver, self._floor(chat, Monitor()), untraced():
            config = _config(chat, {"named": True, "title": title})
            chat_graph().compile(saver).update_state(config, {"turn": None}, as_node="reply")

    def delete(self, chat: str) -> None:
        with self._saver() as saver:
            saver.delete_thread(chat)

    def _turns(self, saver: SqliteSaver, chat: str) -> list[Turn]:
        """Only the checkpoints that are new to this process are read."""
        transcript, states = _transcript(self.path, chat), []
        newest, (last_read, known) = None, transcript.read
        for stored in saver.list(_config(chat)):
            newest = newest or stored.checkpoint["id"]
            if stored.checkpoint["id"] == last_read:
                break
            states.append(stored.checkpoint["channel_values"])
        else:
            known = ()
        turns = list({turn.id: turn for turn in (*known, *_parsed(states[::-1]))}.values())
        transcript.read = newest, turns
        return list(turns)

    @contextmanager
    def _floor(self, chat: str, monitor: Monitor) -> Iterator[None]:
        """The sole right to add to a conversation."""
        make_folder(folder := self.path.with_name("locks"))
        lock = FileLock(folder / f"chat-{sha256(chat.encode()).hexdigest()[:16]}")
        while not lock.is_locked:
            try:
                lock.acquire(timeout=0.2, poll_interval=0.01)
            except Timeout:
                monitor.emit(Progress("Waiting for another window"))
        try:
            yield
        finally:
            lock.release()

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


@dataclass(slots=True)
class _Transcript:
    read: tuple[str | None, Sequence[Turn]] = None, ()
    """The newest checkpoint that has been read, and the turns up to it."""


@lru_cache(maxsize=4)
def _transcript(path: Path, chat: str) -> _Transcript:
    return _Transcript()


def _parsed(states: Sequence[dict[str, Any]]) -> list[Turn]:
    refuse_newer("This conversation", max((state.get("format", FORMAT) for state in states), default=FORMAT), FORMAT)
    try:
        return [Turn.model_validate(migrated(state["turn"], state["format"])) for state in states if state.get("turn")]
    except (ValueError, LookupError, TypeError):
        raise DoxaError("This conversation is damaged. Restore chats.sqlite from a copy, or delete it.") from None
