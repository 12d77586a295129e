"""One turn of a conversation, as a LangGraph graph: understand, then tell, ask, explain or branch.

Its state is checkpointed, so it holds nothing but JSON values.
"""

from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass
from difflib import SequenceMatcher
from typing import Any

from langgraph.graph import END, START, StateGraph
from langgraph.runtime import Runtime
from pydantic import BaseModel

from doxa.agent.asking import answer
from doxa.agent.chat.intents import interpret
from doxa.agent.chat.records import FORMAT, AnswerRecord, Change, Context, Plan, Turn
from doxa.agent.settings import Settings
from doxa.simulator.answers import answer_key
from doxa.simulator.conventions import Convention
from doxa.simulator.errors import InputError, NotUnderstood, quoted
from doxa.simulator.inspection import changed_beliefs, explanation, formed_at
from doxa.simulator.problem import Problem
from doxa.simulator.progress import Monitor
from doxa.simulator.simulation import simulate


class ChatState(BaseModel):
    format: int = FORMAT
    message: str = ""
    plan: dict[str, Any] | None = None
    turn: dict[str, Any] | None = None
    """The turn that this checkpoint finished. The thread's checkpoints, in order, are the transcript."""


@dataclass(frozen=True, slots=True)
class Exchange:
    earlier: list[Turn]
    settings: Settings
    monitor: Monitor

    @property
    def context(self) -> Context:
        return self.earlier[-1].context if self.earlier else Context()

    @property
    def convention(self) -> Convention:
        return self.settings.convention or Convention.EVERYDAY

    def problem(self, context: Context) -> Problem:
        return Problem.from_steps(context.story, context.question, self.convention)

    def earlier_answer(self, problem: Problem) -> AnswerRecord | None:
        return next((t.answer for t in reversed(self.earlier) if t.answer and t.answer.problem() == problem), None)


def understand(state: ChatState, runtime: Runtime[Exchange]) -> dict[str, Any]:
    exchange = runtime.context
    offered = exchange.earlier[-1].options if exchange.earlier else []
    meaning = interpret(state.message, exchange.context, offered, exchange.convention)
    if len(meaning.plans) == 1:
        return {"plan": meaning.plans[0].model_dump(mode="json")}
    return {
        "turn": Turn(
            said=state.message, context=exchange.context, reply=meaning.guidance, options=meaning.plans
        ).stored()
    }


def tell(turn: Turn, plan: Plan, exchange: Exchange) -> None:
    steps = len(plan.context.story)
    invitation = (
        'Ask about it, or say "again" to repeat the last question.' if plan.context.question else "Ask about it."
    )
    turn.reply = f"The story now has {steps} step{'s' * (steps != 1)}. {invitation}"


def ask(turn: Turn, plan: Plan, exchange: Exchange) -> None:
    problem = exchange.problem(plan.context)
    turn.answer = AnswerRecord.of(problem.question, answer(problem, exchange.settings, exchange.monitor))


def explain(turn: Turn, plan: Plan, exchange: Exchange) -> None:
    problem = exchange.problem(plan.context)
    earlier = exchange.earlier_answer(problem)
    try:
        simulation = simulate(problem)
    except NotUnderstood:
        if earlier is None:
            ask(turn, plan, exchange)
        turn.reply = _estimate(earlier or turn.answer)
        return
    turn.reply = explanation(simulation)
    if earlier and answer_key(earlier.answer) != answer_key(simulation.beliefs[-1]):
        turn.reply = f"The simulator disagrees with the answer {quoted(earlier.answer)}.\n{turn.reply}"


def _estimate(record: AnswerRecord | None) -> str:
    assert record
    formed = formed_at(tuple(step.belief for step in record.steps))
    where = "at no step" if formed is None else f"at step {formed + 1}, {quoted(record.steps[formed].text)}"
    return f"This is an estimate from the chosen trace, since the simulator cannot read the story.\nIt settles {where}"


def branch(turn: Turn, plan: Plan, exchange: Exchange) -> None:
    old = plan.context.original if plan.context.supposing and plan.context.original else exchange.context.story
    new = plan.context.story
    lines = [
        'The story has branched. Say "back" to return.' if plan.context.original else "Back to the original story."
    ]
    for kind, start, end, new_start, new_end in SequenceMatcher(None, old, new).get_opcodes():
        if kind != "equal":
            lines += [f"- {text}" for text in old[start:end]] + [f"+ {text}" for text in new[new_start:new_end]]
    if plan.context.question:
        ask(turn, plan, exchange)
        changes = _changes(Problem(tuple(old), plan.context.question, exchange.convention), turn, exchange)
        turn.changes = changes or []
        if not changes:
            lines.append("No belief changed." if changes == [] else "The simulator cannot compare these stories.")
    turn.reply = "\n".join(lines)


def _changes(before: Problem, turn: Turn, exchange: Exchange) -> list[Change] | None:
    assert turn.answer
    with suppress(InputError):
        changed = changed_beliefs(simulate(before), simulate(turn.answer.problem()))
        return [Change(whose=whose, before=old, after=new) for whose, old, new in changed]
    earlier = exchange.earlier_answer(before)
    if earlier and answer_key(earlier.answer) != answer_key(turn.answer.answer):
        return [Change(whose="The answer (an estimate)", before=earlier.answer, after=turn.answer.answer)]
    return None


def _node(action: Callable[[Turn, Plan, Exchange], None]) -> Any:
    def act(state: ChatState, runtime: Runtime[Exchange]) -> dict[str, Any]:
        plan = Plan.model_validate(state.plan)
        turn = Turn(said=state.message, context=plan.context)
        action(turn, plan, runtime.context)
        runtime.context.monitor.check()
        return {"turn": turn.stored(), "plan": None}

    return act


def chat_graph() -> StateGraph[ChatState, Exchange, ChatState, ChatState]:
    graph = StateGraph(ChatState, context_schema=Exchange)
    graph.add_node(understand)
    graph.add_edge(START, "understand")
    actions = {action.__name__: action for action in (tell, ask, explain, branch)}
    graph.add_conditional_edges(
        "understand", lambda state: state.plan["action"] if state.plan else END, [*actions, END]
    )
    for name, action in actions.items():
        graph.add_node(name, _node(action))
        graph.add_edge(name, END)
    return graph
