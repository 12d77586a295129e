"""One turn of a conversation, as a LangGraph graph: understand, then tell, ask, explain or branch.

Its state is checkpointed, so it holds nothing but JSON values.
"""

from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass, field, replace
from difflib import SequenceMatcher
from functools import reduce
from typing import Any

from langgraph.graph import END, START, StateGraph
from langgraph.runtime import Runtime
from pydantic import BaseModel

from doxa.agent.api import answer, read
from doxa.agent.chat.planner import interpret
from doxa.agent.chat.turns import FORMAT, Change, Context, Plan, Turn
from doxa.agent.records import AnswerRecord
from doxa.agent.settings import Settings
from doxa.simulator.belief.explanation import changed_beliefs, paraphrases, why
from doxa.simulator.convention import Convention
from doxa.simulator.grammar.reader import GrammarReader
from doxa.simulator.problem import Problem
from doxa.simulator.reader import TRACKER, Reading
from doxa.simulator.result import Result, Status, TraceStep
from doxa.simulator.support.errors import InputError, NotUnderstood, quoted
from doxa.simulator.support.progress import Monitor
from doxa.simulator.text.answers import UNKNOWN, answer_key
from doxa.simulator.what_if.edit import edited
from doxa.simulator.what_if.revisions import revisions
from doxa.simulator.what_if.supposition import Supposition

_AN_ESTIMATE = "This is an estimate, from a reading of the story that may be wrong."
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
    _readings: dict[Problem, Reading | None] = field(default_factory=dict)
    """Those that were made or opened during this turn."""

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
        if context.suppositions and (reading := self.reading(context)) and reading.query:
            return AnswerRecord.of(problem.question, _from_reading(reading))
        result = answer(problem, self.settings, self.monitor)
        self._readings[problem] = result.reading
        return AnswerRecord.of(problem.question, result)

    def earlier_answer(self, context: Context) -> AnswerRecord | None:
        alike = (turn for turn in reversed(self.earlier) if turn.context.suppositions == context.suppositions)
        asked = Problem(tuple(context.story), context.question or "", self.convention)
        return next((record for turn in alike for record in turn.answers if record.problem() == asked), None)

    def reading(self, context: Context) -> Reading | None:
        """With the context's suppositions. The text is read only if no answer has come with a reading that will do."""
        unverified = (self.settings.reader, self.settings.verifier) == ("auto", "none")
        grammar = (self.settings.tries_grammar or unverified) and not context.suppositions
        if context.question is None:
            with suppress(NotUnderstood):
                return Reading(GrammarReader().story(context.story, self.convention), None) if grammar else None
            return None
        problem = self.problem(context)
        reading = self._readings.get(problem)
        if not reading and (earlier := self.earlier_answer(context.model_copy(update={"suppositions": []}))):
            reading = self._readings[problem] = earlier.read()
        if not reading or reading.story.reader == TRACKER or not (grammar or reading.is_estimate):
            reading = self._readings[problem] = read(problem, self.settings, self.monitor, grammar)
        return reduce(_supposing, context.suppositions, reading)


def _supposing(reading: Reading, supposition: Supposition) -> Reading:
    """The reading for one question may leave out someone whom the reading for another had."""
    with suppress(InputError):
        for way in revisions(reading, supposition)[:1]:
            return replace(reading, story=edited(reading.story, way.edits))
    return reading


def _from_reading(reading: Reading) -> Result:
    steps = tuple(map(TraceStep, reading.story.steps, reading.beliefs))
    reason = "This is an estimate, from the reading with your changes."
    text = reading.answer.text or UNKNOWN
    return Result(text, Status.UNVERIFIED, reading.story.convention, steps, reason=reason).with_reading(reading)


def understand(state: ChatState, runtime: Runtime[Exchange]) -> dict[str, Any]:
    exchange = runtime.context
    offered = exchange.earlier[-1].options if exchange.earlier else []
    meaning = interpret(state.message, exchange.context, offered, exchange.reading, exchange.settings.english_only)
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
    if (record := exchange.earlier_answer(plan.context)) is None:
        ask(turn, plan, exchange)
        record = turn.answers[-1]
    reading = exchange.reading(plan.context)
    if reading is None or reading.query is None:
        turn.reply = record.steps[-1].remark or "That question is not about beliefs, so no step explains its answer."
        return
    differs = answer_key(record.answer) != answer_key(reading.answer.text)
    disagreement = f"This reading disagrees with the answer {quoted(record.answer)}."
    turn.reply = "\n".join([*[_AN_ESTIMATE] * reading.is_estimate, *[disagreement] * differs, why(reading)])


def branch(turn: Turn, plan: Plan, exchange: Exchange) -> None:
    after = plan.context
    if after.suppositions:
        before = after.model_copy(update={"suppositions": after.suppositions[:-1]})
    elif after.supposing and after.original:
        before = Context(story=after.original, question=after.question)
    else:
        before = exchange.context.model_copy(update={"question": after.question})
    lines = [f"The story has branched. {_BACK}" if after.original else "Back to the original story."]
    lines += _differences(before.story, after.story)
    if after.question:
        ask(turn, plan, exchange)
        lines += _compare(turn, before, exchange)
    turn.reply = "\n".join(lines)


def _differences(old: list[str], new: list[str]) -> list[str]:
    lines = []
    for kind, start, end, new_start, new_end in SequenceMatcher(None, old, new).get_opcodes():
        if kind != "equal":
            lines += [f"- {text}" for text in old[start:end]] + [f"+ {text}" for text in new[new_start:new_end]]
    return lines


def _compare(turn: Turn, before: Context, exchange: Exchange) -> list[str]:
    """Fills in the turn's changes, and gives what there is to say of them."""
    old = new = None
    with suppress(InputError):
        old, new = exchange.reading(before), exchange.reading(turn.context)
    if not (old and old.query and new and new.query):
        return ["I cannot compare the beliefs of these stories."]
    turn.changes = [Change(whose=whose, before=was, after=now) for whose, was, now in changed_beliefs(old, new)]
    lines = [_AN_ESTIMATE] * (old.is_estimate or new.is_estimate) + ["No belief changed."] * (not turn.changes)
    if turn.context.suppositions:
        numbered = ([f"{at}. {words}" for at, words in enumerate(paraphrases(each.story), 1)] for each in (old, new))
        lines = [*_differences(*numbered), *lines]
    return lines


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
