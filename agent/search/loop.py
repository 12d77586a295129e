"""The search, as a LangGraph graph.

    read -> propose -> score -> select -> answer
               ^                  |         |
               +---- next step ---+         |
               +-- a wider search if unsure +

Beam search goes round once per step. The other searches propose whole traces, and go round once.
A question that no trace of beliefs can answer goes from `read` to the model's own opinion.
"""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from functools import cache
from typing import Any, Literal

from langgraph.graph import START, StateGraph
from langgraph.graph.state import CompiledStateGraph
from langgraph.runtime import Runtime
from pydantic import BaseModel, ConfigDict, SkipValidation

from doxa.agent.engines.seeds import derived_seed
from doxa.agent.generators.guided import GuidedGenerator
from doxa.agent.generators.opinion import Opinion
from doxa.agent.generators.protocol import Completer, Generator, Proposer, Sampling
from doxa.agent.generators.uniform import UniformGenerator
from doxa.agent.privacy import untraced
from doxa.agent.search.beams import Branch, grown, ranked, select
from doxa.agent.search.excerpt import ExcerptProposer, excerpt
from doxa.agent.search.status import conclude, may_improve, opined
from doxa.agent.settings import Settings
from doxa.simulator.problem import Problem
from doxa.simulator.reader import Reader, Reading, options
from doxa.simulator.result import Candidate, Result, TraceStep, usage_of
from doxa.simulator.support.errors import NotUnderstood
from doxa.simulator.support.progress import Monitor, Progress, StepChosen
from doxa.simulator.text.choices import vote_key
from doxa.verifier.protocol import Scorer, Verifier
from doxa.verifier.scorer import PBMScorer


@dataclass(frozen=True, slots=True)
class Toolkit:
    settings: Settings
    generator: Generator
    verifier: Verifier | None
    monitor: Monitor
    opinion: Callable[[Problem], Opinion | None] | None = None
    """Gives None for a question that a trace can answer."""
    readers: Sequence[Reader] = ()
    """The first that does not decline the problem reads it."""


class SearchState(BaseModel):
    model_config = ConfigDict(arbitrary_types_allowed=True)

    problem: SkipValidation[Problem]
    reading: SkipValidation[Reading | None] = None
    declined: str | None = None
    """Why an earlier reader gave none."""
    rounds: SkipValidation[list[Settings]] = []
    """The search under way, then the wider ones that may follow."""
    proposer: SkipValidation[Proposer] | None = None
    scorer: SkipValidation[Scorer] | None = None
    frontier: SkipValidation[list[Branch]] = []
    unscored: SkipValidation[list[Branch]] = []
    proposed: SkipValidation[list[dict[str, TraceStep]]] = []
    """For each step, the best proposal of each belief."""
    unparsed_beams: int = 0
    chosen: SkipValidation[Branch | None] = None
    result: SkipValidation[Result | None] = None


Changes = dict[str, Any]


def read(state: SearchState, runtime: Runtime[Toolkit]) -> Changes:
    tools, problem = runtime.context, state.problem
    settings = tools.settings
    reading, declined = _first_reading(tools.readers, problem)
    greedy, beam = settings.strategy == "greedy", settings.strategy == "beam"
    # Each question has its own stream, whatever was asked before it.
    seed = derived_seed(settings.seed, problem.steps, problem.question)
    if (reading is None or reading.is_estimate) and tools.opinion and (opinion := tools.opinion(problem)):
        cost = settings.cost(opinion.usage)
        result = replace(opined(problem, opinion), tokens=opinion.usage, cost=cost)
        return {"result": result.with_reading(reading, problem.question)}
    offered = tuple(map(tuple, options(reading, problem.choices))) if reading else ()
    sampling = Sampling(seed, 0.0 if greedy else settings.temperature, distinct=beam, options=offered)
    scorer = tools.verifier.scorer(problem) if tools.verifier else None
    chooses = isinstance(tools.generator, GuidedGenerator | UniformGenerator)
    kept = excerpt(reading) if reading and chooses and isinstance(scorer, PBMScorer) else None
    generator = tools.generator
    return {
        "reading": reading,
        "declined": declined,
        "scorer": scorer,
        "proposer": ExcerptProposer(generator, problem, sampling, kept)
        if kept
        else generator.proposer(problem, sampling),
        "proposed": [{} for _ in problem.steps],
        **_round(settings.rounds),
    }


def _first_reading(readers: Sequence[Reader], problem: Problem) -> tuple[Reading | None, str | None]:
    """With the reason of the reader that declined before it. If the last declines too, that is raised."""
    declined = None
    for reader in readers[:-1]:
        try:
            return reader.read(problem), declined
        except NotUnderstood as refusal:
            declined = refusal.cause
    return readers[-1].read(problem) if readers else None, declined


def _round(rounds: list[Settings]) -> Changes:
    draws = 1 if rounds[0].strategy in ("greedy", "beam") else rounds[0].n
    return {"rounds": rounds, "frontier": [Branch(draws=draws)], "unparsed_beams": 0, "chosen": None}


def propose(state: SearchState, runtime: Runtime[Toolkit]) -> Changes:
    assert state.proposer
    settings, total = state.rounds[0], len(state.problem.steps)
    beam = settings.strategy == "beam"
    if not beam and isinstance(state.proposer, Completer):
        (root,) = state.frontier
        branches = grown(root, state.proposer.complete(root.draws))
        return {"frontier": [branch for branch in branches if len(branch) == total], "unscored": branches}
    frontier, unscored = state.frontier, []
    for _ in range(1 if beam else total):
        runtime.context.monitor.emit(Progress("Searching", len(frontier[0]), total))
        counts = [settings.beam_shape[1] if beam else branch.draws for branch in frontier]
        # A beam that was drawn twice is still one beam, and votes once.
        frontier = [
            Branch(parent, step, 1 if beam else draws)
            for parent, steps in zip(frontier, state.proposer.propose(frontier, counts), strict=True)
            for step, draws in steps.items()
        ]
        unscored += frontier
    return {"frontier": frontier, "unscored": unscored}


def score(state: SearchState, runtime: Runtime[Toolkit]) -> Changes:
    if state.scorer:
        for branch, probability in zip(state.unscored, state.scorer.score(state.unscored), strict=True):
            branch.set_score(probability)
    for branch in state.unscored:
        step, rivals = branch[-1], state.proposed[len(branch) - 1]
        key = vote_key(step.belief, state.problem.choices)
        if step.parsed and (key not in rivals or (step.score or 0) > (rivals[key].score or 0)):
            rivals[key] = step
    return {"unscored": [], "proposed": state.proposed}


def select_traces(state: SearchState, runtime: Runtime[Toolkit]) -> Changes:
    settings, problem, frontier = state.rounds[0], state.problem, state.frontier
    finished = len(frontier[0]) == len(problem.steps)
    changes: Changes = {}
    if settings.strategy == "beam":
        changes["unparsed_beams"] = state.unparsed_beams + sum(not branch[-1].parsed for branch in frontier)
        changes["frontier"] = frontier = ranked(frontier, settings.aggregation)[: settings.beam_shape[0]]
        runtime.context.monitor.emit(StepChosen(len(frontier[0]), len(problem.steps), frontier[0][-1]))
    return changes | ({"chosen": select(frontier, settings, problem.choices)} if finished else {})


def answer(state: SearchState, runtime: Runtime[Toolkit]) -> Changes:
    assert state.chosen is not None
    if state.rounds[1:] and may_improve(state.problem, state.chosen, state.scorer):
        return _round(state.rounds[1:])
    settings, scored = state.rounds[0], state.scorer is not None
    result = conclude(state.problem, state.chosen, state.scorer, state.reading, state.declined)
    traces = ranked(state.frontier, settings.aggregation) if scored else sorted(state.frontier, key=lambda b: -b.draws)
    chosen = (vote_key(step.belief, state.problem.choices) for step in result.steps)
    rejected = (
        sorted((s for key, s in rivals.items() if key != kept), key=lambda s: -(s.score or 0))
        for kept, rivals in zip(chosen, state.proposed, strict=True)
    )
    tokens = usage_of(state.proposer) + usage_of(state.scorer)
    result = replace(
        result,
        tokens=tokens,
        cost=settings.cost(tokens),
        distinct=len(traces),
        traces=sum(trace.draws for trace in traces),
        unparsed=state.unparsed_beams or sum(trace.draws for trace in traces if trace.unparsed),
        candidates=tuple(
            Candidate(tuple(t), t.draws, t.score(settings.aggregation) if scored else None) for t in traces
        ),
        rejected=tuple(map(tuple, rejected)),
    )
    return {"result": result}


def _next(state: SearchState) -> Literal["propose", "answer"]:
    return "propose" if state.chosen is None else "answer"


def _unless_answered(state: SearchState) -> Literal["propose", "__end__"]:
    return "propose" if state.result is None else "__end__"


@cache
def search_graph() -> CompiledStateGraph[SearchState, Toolkit, SearchState, SearchState]:
    graph = StateGraph(SearchState, context_schema=Toolkit)
    nodes = {"read": read, "propose": propose, "score": score, "select": select_traces, "answer": answer}
    for name, node in nodes.items():
        graph.add_node(name, node)
    for source, target in [(START, "read"), ("propose", "score"), ("score", "select")]:
        graph.add_edge(source, target)
    graph.add_conditional_edges("read", _unless_answered)
    graph.add_conditional_edges("select", _next)
    graph.add_conditional_edges("answer", _unless_answered)
    # Otherwise, inside a checkpointed graph, every beam of every step would be written to disk.
    return graph.compile(checkpointer=False)


def search(problem: Problem, tools: Toolkit) -> Result:
    with untraced():
        limit = len(tools.settings.rounds) * (3 * len(problem.steps) + 5)
        final = search_graph().invoke(SearchState(problem=problem), {"recursion_limit": limit}, context=tools)
    result: Result = final["result"]
    return result
