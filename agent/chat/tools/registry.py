"""Which tool takes which call."""

from collections.abc import Callable
from typing import Any

from doxa.agent.chat import calls as c
from doxa.agent.chat.exchange import Exchange
from doxa.agent.chat.guidance import START
from doxa.agent.chat.tools import answers, beliefs, branches, displays, lies, stories

_TOOLS: dict[type, Callable[[Any, Exchange], None]] = {
    c.Tell: stories.tell,
    c.Clear: stories.clear,
    c.Library: stories.library,
    c.Ask: answers.ask,
    c.Explain: answers.explain,
    c.Justify: answers.justify,
    c.Passage: answers.passage,
    c.Beliefs: beliefs.beliefs,
    c.Discovery: beliefs.discovery,
    c.Truth: beliefs.truth,
    c.Lies: lies.lies,
    c.Suppose: branches.suppose,
    c.Correct: branches.correct,
    c.Edit: branches.edit,
    c.Replace: branches.replace_words,
    c.Undo: branches.undo,
    c.Back: branches.back,
    c.Branch: branches.branch,
    c.Show: displays.show,
    c.Export: displays.export,
    c.Analyse: displays.analyse,
}
_WITHOUT_A_STORY = c.Tell | c.Library | c.Undo | c.Branch | c.Analyse


def carry_out(call: c.Call, exchange: Exchange) -> None:
    if exchange.context.story or isinstance(call, _WITHOUT_A_STORY) or call == c.Show(what="help"):
        _TOOLS[type(call)](call, exchange)
    elif START not in exchange.turn.reply:
        exchange.turn.say(f"There is no story yet. {START}")
