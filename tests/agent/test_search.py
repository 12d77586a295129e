"""The graph and the selection rules, with a scripted generator and verifier."""

import pytest

from doxa.agent import ask
from doxa.agent.models.pbm import PooledPBM
from doxa.agent.search.loop import SearchState, Toolkit, search, search_graph
from doxa.agent.settings import Settings
from doxa.simulator import Cancelled, InputError, Monitor, Problem, StepChosen, TraceStep
from doxa.simulator.grammar.reader import GrammarReader
from doxa.verifier import Verdict

PROBLEM = Problem(("One.", "Two."), "Where?")


class Scripted:
    """`tree` maps the beliefs so far to the next beliefs, each with its draws and its score."""

    def __init__(self, tree, problem=PROBLEM):
        self.tree, self.problem = tree, problem

    def proposer(self, problem, sampling):
        return self

    def scorer(self, problem):
        return self

    def _next(self, trace):
        return self.tree["".join(step.belief or "?" for step in trace)]

    def propose(self, traces, counts):
        def step(trace, belief):
            return TraceStep(self.problem.steps[len(trace)], None if belief == "?" else belief, parsed=belief != "?")

        return [{step(trace, belief): draws for belief, (draws, _) in self._next(trace).items()} for trace in traces]

    def score(self, traces):
        return [self._next(trace[:-1])[trace[-1].belief or "?"][1] for trace in traces]

    def verdict(self, trace):
        return Verdict(0.9, None if min(step.score for step in trace) > 0.5 else "Too weak.")


def run(tree, problem=PROBLEM, listener=None, **options):
    scripted, settings = Scripted(tree, problem), Settings(**{"verifier": "pbm"} | options)
    verifier = None if settings.verifier == "none" else scripted
    readers = [GrammarReader()] if settings.verifier == "auto" else []
    return search(problem, Toolkit(settings, scripted, verifier, Monitor(listener), readers=readers))


RIVALS = {
    "": {"p": (1, 0.1), "q": (1, 0.66), "r": (1, 1.0), "s": (1, 0.89), "t": (5, 0.4)},
    "p": {"L": (1, 0.99)},
    "q": {"M": (1, 0.66)},
    "r": {"A": (1, 0.53)},
    "s": {"P": (1, 0.62)},
    "t": {"V": (5, 0.4)},
}


@pytest.mark.parametrize(("aggregate", "answer"), [("last", "L"), ("min", "M"), ("avg", "A"), ("prod", "P")])
def test_best_of_n(aggregate, answer):
    assert run(RIVALS, search="bon", aggregate=aggregate).answer == answer
    assert run(RIVALS, search="bon", aggregate=aggregate, weighted=True).answer == "V"


def test_weighting_sums_scores_not_votes():
    tree = {"": {"p": (4, 1.0)}, "p": {"X": (3, 0.1), "Y": (1, 0.9)}}
    assert run(tree, search="bon", weighted=True).answer == "Y"
    assert run(tree, search="vote").answer == "X"


def test_a_vote_without_a_verifier_is_unverified():
    result = run(RIVALS, search="vote", verifier="none")
    assert (result.answer, result.status, result.confidence, result.traces) == ("V", "unverified", None, 9)


def test_a_wider_beam_finds_what_a_narrow_one_drops():
    assert run(RIVALS, beams=1).answer == "A"
    result = run(RIVALS, beams=2)
    assert (result.answer, result.status) == ("P", "verified")
    assert [step.belief for step in result.rejected[0]] == ["r", "q", "t", "p"]


def test_duplicate_beams_vote_once():
    tree = {"": {"p": (9, 1.0)}, "p": {"X": (9, 0.6), "Y": (1, 0.7)}}
    result = run(tree, beams=8, weighted=True)
    assert (result.answer, result.traces) == ("Y", 2)


def test_beam_search_goes_round_the_graph_once_per_step():
    def nodes(strategy):
        scripted = Scripted(RIVALS)
        tools = Toolkit(Settings(verifier="pbm", search=strategy), scripted, scripted, Monitor())
        return [
            name for update in search_graph().stream(SearchState(problem=PROBLEM), context=tools) for name in update
        ]

    assert nodes("beam") == ["read", *["propose", "score", "select"] * 2, "answer"]
    assert nodes("bon") == ["read", "propose", "score", "select", "answer"]


def test_a_long_story_outlasts_the_default_recursion_limit():
    problem, reports = Problem(("Step.",) * 200, "Where?"), []
    tree = {"x" * length: {"x": (1, 1.0)} for length in range(200)}
    assert run(tree, problem, reports.append).answer == "x"
    assert [report.number for report in reports if isinstance(report, StepChosen)] == list(range(1, 201))


@pytest.mark.parametrize("strategy", ["vote", "bon"])
def test_unparsed_traces_are_counted_and_never_chosen(strategy):
    result = run({"": {"p": (4, 1.0)}, "p": {"?": (3, 1.0), "Y": (1, 0.2)}}, search=strategy)
    assert (result.answer, result.traces, result.unparsed) == ("Y", 4, 3)


def test_nothing_parsed_is_unverified():
    result = run({"": {"p": (1, 1.0)}, "p": {"?": (1, 1.0)}})
    assert (result.status, result.unparsed) == ("unverified", 1)
    assert "could be read" in result.reason


def test_only_auto_lets_the_simulator_overrule_the_search():
    problem = Problem.from_text("Ida puts the key in the box. Where is the key?")
    tree = {"": {"jar": (1, 0.99)}}
    result = run(tree, problem, verifier="auto")
    assert (result.answer, result.status, result.search_answer) == ("box", "exact", "jar")
    assert "jar" in result.reason
    scripted = Scripted(tree, problem)
    assert ask(*problem.steps, problem.question, generator=scripted).answer == "box"
    result = ask(*problem.steps, problem.question, generator=scripted, verifier="pbm")
    assert (result.answer, result.simulated) == ("jar", None)


def test_the_options_come_from_the_story_and_not_from_the_verifier():
    story = "Ida puts the key in the box and leaves. Ulf moves it to the jar."
    result = ask(story, "Where will Ida look?", generator="uniform", verifier="exact")
    assert [{step.belief for step in rivals} for rivals in result.rejected] == [{None}, {None, "jar"}]
    assert (result.search_answer, result.tokens.scored) == ("box", 0)


def test_an_answer_outside_the_choices_is_never_marked():
    problem = Problem.from_text("Ida puts the key in the box. Where is the key?", choices=["jar", "tin"])
    assert run({"": {"jar": (1, 0.99)}}, problem, verifier="auto").status == "unverified"
    assert run({"": {"box": (1, 0.99)}}, problem).status == "unverified"


def test_a_search_can_be_cancelled():
    scripted, monitor = Scripted(RIVALS), Monitor()
    monitor.stop.set()
    with pytest.raises(Cancelled):
        search(PROBLEM, Toolkit(Settings(), scripted, scripted, monitor))


def test_the_state_is_not_uploaded_unasked(monkeypatch, dead_address):
    from langsmith.utils import get_env_var, tracing_is_enabled

    monkeypatch.setenv("LANGSMITH_TRACING", "true")
    monkeypatch.setenv("LANGSMITH_ENDPOINT", dead_address)
    get_env_var.cache_clear()
    traced = []
    try:
        assert tracing_is_enabled()
        run(RIVALS, listener=lambda _: traced.append(tracing_is_enabled()))
    finally:
        get_env_var.cache_clear()
    assert set(traced) == {False}


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"n": 4097}, "limit of 4,096"),
        ({"beams": 100, "branch": 100}, "limit of 4,096"),
        ({"n": 0}, "-n cannot be 0"),
        ({"verifier": "none", "search": "bon"}, "needs a verifier"),
        ({"colour": "red"}, "--colour is no setting"),
    ],
)
def test_bad_settings(options, message):
    with pytest.raises(InputError, match=message):
        Settings.checked(options)


class Lucky:
    """Proposes the right belief only when asked for enough, and knows whether a better one exists."""

    def __init__(self, enough, improvable=True):
        self.enough, self.improvable, self.counts = enough, improvable, []

    def proposer(self, problem, sampling):
        return self

    def scorer(self, problem):
        return self

    def propose(self, traces, counts):
        self.counts.append(sum(counts))
        return [{TraceStep("One.", "right" if count >= self.enough else "wrong"): count} for count in counts]

    def score(self, traces):
        return [float(trace[-1].belief == "right") for trace in traces]

    def verdict(self, trace):
        return Verdict(0.9, None) if trace[-1].score else Verdict(0.1, "Too weak.", self.improvable)


@pytest.mark.parametrize(
    ("lucky", "options", "counts", "status"),
    [
        (Lucky(1), {}, [8], "verified"),
        (Lucky(20), {}, [8, 32], "verified"),
        (Lucky(999), {}, [8, 32, 128], "unverified"),
        (Lucky(999, improvable=False), {}, [8], "unverified"),
        (Lucky(999), {"verifier": "pbm"}, [32], "unverified"),
        (Lucky(99), {"verifier": "pbm", "adaptive": True}, [8, 32, 128], "verified"),
    ],
)
def test_the_search_stops_when_sure_and_widens_while_that_may_help(lucky, options, counts, status):
    result = search(Problem(("One.",), "Where?"), Toolkit(Settings(search="bon", **options), lucky, lucky, Monitor()))
    assert (lucky.counts, result.status) == (counts, status)


def test_an_exact_answer_needs_none_of_the_networks_for_prose(monkeypatch):
    monkeypatch.setattr(PooledPBM, "event_scorer", lambda *_: pytest.fail("The prose was read."))
    story = "Ida and Ulf entered the hall. Ida put the key in the box. Ida left the hall. Ulf moved the key to the jar."
    result = ask(story, "Where does Ida think the key is?", generator="uniform")
    assert (result.answer, result.status) == ("box", "exact")
