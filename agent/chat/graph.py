"""One turn of a conversation, as a LangGraph graph.

    plan -> call -> reply
            ^  |
            +--+

Its state is checkpointed, so it holds nothing but JSON values.
"""

from typing import Any, Literal

from langgraph.graph import START, StateGraph
from langgraph.runtime import Runtime
from pydantic import BaseModel

from doxa.agent.chat.exchange import Exchange
from doxa.agent.chat.planner.plan import plan_for
from doxa.agent.chat.tools.registry import carry_out
from doxa.agent.chat.turns import FORMAT
from doxa.simulator.support.errors import InputError

MOST_CALLS = 50


class ChatState(BaseModel):
    format: int = FORMAT
    message: str = ""
    made: int = 0
    """How many of the turn's calls."""
    turn: dict[str, Any] | None = None
    """The turn that this checkpoint finished. The thread's checkpoints, in order, are the transcript."""


def plan(state: ChatState, runtime: Runtime[Exchange]) -> dict[str, Any]:
    """A key of the app comes with its calls."""
    turn = runtime.context.turn
    if not turn.calls:
        planned = plan_for(state.message, runtime.context)
        turn.calls, turn.reply, turn.options = planned.calls, planned.reply, planned.options
        turn.suggestions = turn.suggestions or planned.suggestions
    if len(turn.calls) > MOST_CALLS:
        raise InputError(f"That asks for {len(turn.calls)} things at once. Send up to {MOST_CALLS} at a time.")
    return {"made": 0}


def call(state: ChatState, runtime: Runtime[Exchange]) -> dict[str, Any]:
    turn = runtime.context.turn
    try:
        carry_out(turn.calls[state.made], runtime.context)
    except InputError as error:
        # A story that came with a bad question is still wanted.
        if not state.made:
            raise
        turn.say(str(error))
    if turn.options:
        # The rest waits for the user's choice.
        for option in turn.options:
            option.calls += turn.calls[state.made + 1 :]
        del turn.calls[state.made + 1 :]
    return {"made": state.made + 1}


def reply(state: ChatState, runtime: Runtime[Exchange]) -> dict[str, Any]:
    runtime.context.monitor.check()
    return {"turn": runtime.context.turn.stored()}


def _next(state: ChatState, runtime: Runtime[Exchange]) -> Literal["call", "reply"]:
    return "call" if state.made < len(runtime.context.turn.calls) else "reply"


def chat_graph() -> StateGraph[ChatState, Exchange, ChatState, ChatState]:
    graph = StateGraph(ChatState, context_schema=Exchange)
    for node in (plan, call, reply):
        graph.add_node(node.__name__, node)
    graph.add_edge(START, "plan")
    graph.add_conditional_edges("plan", _next)
    graph.add_conditional_edges("call", _next)
    return graph
