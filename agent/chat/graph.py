"""One turn of a conversation, as a LangGraph graph: understand, then tell, ask, explain, branch or amend.

Its state is checkpointed, so it holds nothing but JSON values.
"""

from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass, replace
from difflib import SequenceMatcher
from functools import reduce
from typing import Any

from langgraph.graph import END, START, StateGraph
from langgraph.runtime import Runtime
from pydantic import BaseModel

from doxa.agent.api import answer
from doxa.agent.chat.planner import EDIT, interpret
from doxa.agent.chat.records import FORMAT, AnswerRecord, Change, Context, Plan, Turn
from doxa.agent.settings import Settings
from doxa.simulator.amending import Amendment, amended
from doxa.simulator.belief import explanation
from doxa.simulator.belief.explanation import changed_beliefs, formed_at
from doxa.simulator.convention import Convention
from doxa.simulator.estimates import Estimate
from doxa.simulator.glosses import estimated_glosses
from doxa.simulator.problem import Problem
from doxa.simulator.result import Result, Status, TraceStep
from doxa.simulator.support.errors import InputError, NotUnderstood, quoted
from doxa.simulator.support.progress import Monitor
from doxa.simulator.text.answers import UNKNOWN, answer_key
from doxa.simulator.world.simulation import Simulation
from doxa.simulator.world.simulator import simulate

_AN_ESTIMATE = "This is an estimate, since the simulator cannot read the story."
_BACK = 'Say "back" to return.'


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

    def answer(self, context: Context) -> AnswerRecord:
        problem = self.problem(context)
        result = answer(problem, self.settings, self.monitor)
        if context.amendments and result.estimate:
            return _from_estimate(reduce(_amended_if_apt, context.amendments, result.estimate), problem)
        return AnswerRecord.of(problem.question, result)

    def earlier_answer(self, context: Context) -> AnswerRecord | None:
        alike = (turn for turn in reversed(self.earlier) if turn.context.amendments == context.amendments)
        asked = Problem(tuple(context.story), context.question or "", self.convention)
        return next((record for turn in alike for record in turn.answers if record.problem() == asked), None)


def understand(state: ChatState, runtime: Runtime[Exchange]) -> dict[str, Any]:
    exchange = runtime.context
    offered = exchange.earlier[-1].options if exchange.earlier else []
    meaning = interpret(
        state.message, exchange.context, offered, exchange.convention, exchange.settings.verifier == "auto"
    )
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
    for question in [*plan.earlier_questions, plan.context.question]:
        turn.answers.append(exchange.answer(plan.context.model_copy(update={"question": question})))


def explain(turn: Turn, plan: Plan, exchange: Exchange) -> None:
    problem = exchange.problem(plan.context)
    earlier = exchange.earlier_answer(plan.context)
    try:
        simulation = simulate(problem)
    except NotUnderstood:
        if earlier is None:
            ask(turn, plan, exchange)
        turn.reply = _estimated_explanation(earlier or turn.answers[-1])
        return
    turn.reply = explanation(simulation, problem.steps)
    if earlier and answer_key(earlier.answer) != answer_key(simulation.beliefs[-1]):
        turn.reply = f"The simulator disagrees with the answer {quoted(earlier.answer)}.\n{turn.reply}"


def _estimated_explanation(record: AnswerRecord) -> str:
    steps = [step.text for step in record.steps]
    if estimate := record.result().estimate:
        return f"{_AN_ESTIMATE}\n{explanation(estimate, steps)}"
    formed = formed_at([step.belief for step in record.steps])
    where = "at no step" if formed is None else f"at step {formed + 1}, {quoted(steps[formed])}"
    return f"{_AN_ESTIMATE}\n{record.steps[-1].remark or f'The chosen trace settles {where}'}"


def branch(turn: Turn, plan: Plan, exchange: Exchange) -> None:
    old = plan.context.original if plan.context.supposing and plan.context.original else exchange.context.story
    lines = [f"The story has branched. {_BACK}" if plan.context.original else "Back to the original story."]
    lines += _differences(old, plan.context.story)
    if plan.context.question:
        ask(turn, plan, exchange)
        before = exchange.context.model_copy(update={"story": old, "question": plan.context.question})
        lines += _compare(turn, before, exchange)
    turn.reply = "\n".join(lines)


def amend(turn: Turn, plan: Plan, exchange: Exchange) -> None:
    context = plan.context.model_copy(update={"amendments": plan.context.amendments[:-1]})
    before = (exchange.earlier_answer(context) or exchange.answer(context)).result().estimate
    if before is None:
        turn.context, turn.reply = exchange.context, f"That answer rests on no estimate that I could change. {EDIT}"
    elif (after := amended(before, plan.context.amendments[-1])) == before:
        turn.context, turn.reply = exchange.context, f"That changes nothing in how I read the story. {EDIT}"
    else:
        turn.answers.append(_from_estimate(after, exchange.problem(context)))
        turn.changes = _changes(before, after)
        readings = ([f"{at}. {gloss}" for at, gloss in enumerate(estimated_glosses(e), 1)] for e in (before, after))
        turn.reply = "\n".join([f"{_AN_ESTIMATE} Its reading has changed. {_BACK}", *_differences(*readings)])


def _amended_if_apt(estimate: Estimate, amendment: Amendment) -> Estimate:
    """The story is read anew for each question, and a reading may leave out someone whom it does not ask about."""
    try:
        return amended(estimate, amendment)
    except InputError:
        return estimate


def _from_estimate(estimate: Estimate, problem: Problem) -> AnswerRecord:
    steps = tuple(map(TraceStep, problem.steps, estimate.answers()))
    reason = "This is an estimate, from the PBM's reading with your changes."
    result = Result(steps[-1].belief or UNKNOWN, Status.UNVERIFIED, problem.convention, steps, None, reason)
    return AnswerRecord.of(problem.question, replace(result, estimate=estimate))


def _differences(old: list[str], new: list[str]) -> list[str]:
    lines = []
    for kind, start, end, new_start, new_end in SequenceMatcher(None, old, new).get_opcodes():
        if kind != "equal":
            lines += [f"- {text}" for text in old[start:end]] + [f"+ {text}" for text in new[new_start:new_end]]
    return lines


def _compare(turn: Turn, before: Context, exchange: Exchange) -> list[str]:
    """Fills in the turn's changes, and gives what there is to say of them."""
    old = _known(before, exchange.earlier_answer(before), exchange)
    new = _known(turn.context, turn.answer, exchange)
    if old is None or new is None:
        return ["I cannot compare the beliefs of these stories."]
    turn.changes = _changes(old, new)
    estimated = isinstance(old, Estimate) or isinstance(new, Estimate)
    return [_AN_ESTIMATE] * estimated + ["No belief changed."] * (not turn.changes)


def _known(context: Context, record: AnswerRecord | None, exchange: Exchange) -> Simulation | Estimate | None:
    with suppress(InputError):
        return simulate(exchange.problem(context))
    return record.result().estimate if record else None


def _changes(before: Simulation | Estimate, after: Simulation | Estimate) -> list[Change]:
    return [Change(whose=whose, before=old, after=new) for whose, old, new in changed_beliefs(before, after)]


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
    actions = {action.__name__: action for action in (tell, ask, explain, branch, amend)}
    graph.add_conditional_edges(
        "understand", lambda state: state.plan["action"] if state.plan else END, [*actions, END]
    )
    for name, action in actions.items():
        graph.add_node(name, _node(action))
        graph.add_edge(name, END)
    return graph
