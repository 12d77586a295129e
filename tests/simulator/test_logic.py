import json
import re
from itertools import combinations

import pytest
from hypothesis import given
from hypothesis import strategies as st

from doxa.simulator.logic import formula as f
from doxa.simulator.logic.action_model import Action, ActionModel, product_update
from doxa.simulator.logic.bisimulation import contract
from doxa.simulator.logic.kripke import KripkeModel

AGENTS = ["a", "b"]


def subsets(atoms):
    return [frozenset(chosen) for size in range(len(atoms) + 1) for chosen in combinations(atoms, size)]


@st.composite
def models(draw):
    worlds = range(draw(st.integers(1, 5)))
    some = st.frozensets(st.sampled_from(worlds))
    valuation = {world: draw(st.frozensets(st.sampled_from("pq"))) for world in worlds}
    return KripkeModel(valuation, {agent: {w: draw(some) for w in worlds} for agent in AGENTS}, frozenset([0]))


agents, groups = st.sampled_from(AGENTS), st.frozensets(st.sampled_from(AGENTS), min_size=1)
formulas = st.recursive(
    st.builds(f.Atom, st.sampled_from("pq")),
    lambda inner: st.one_of(
        st.builds(f.Not, inner),
        st.builds(f.And, st.tuples(inner, inner)),
        st.builds(f.Or, st.tuples(inner, inner)),
        st.builds(f.Believes, agents, inner),
        st.builds(f.Knows, agents, inner),
        st.builds(f.CommonBelief, groups, inner),
        st.builds(f.CommonKnowledge, groups, inner),
        st.builds(f.AfterAnnouncing, inner, inner),
    ),
    max_leaves=5,
)


@given(models(), formulas)
def test_contraction_keeps_every_truth(model, formula):
    smaller = contract(model)
    assert smaller.holds(formula) == model.holds(formula)
    assert len(contract(smaller).valuation) == len(smaller.valuation) <= len(model.valuation)


def test_contraction_merges_worlds_that_nothing_tells_apart():
    ring = KripkeModel(
        dict.fromkeys(range(4), frozenset("p")), {"a": {w: frozenset([(w + 1) % 4]) for w in range(4)}}, frozenset([0])
    )
    assert len(contract(ring).valuation) == 1


@given(models(), formulas, formulas)
def test_an_announcement_is_a_public_action(model, announced, formula):
    updated = product_update(model, ActionModel.public(Action(announced), AGENTS))
    assert updated.holds(formula) == model.holds(f.AfterAnnouncing(announced, formula))


@given(models(), groups, formulas)
def test_common_belief_is_belief_at_every_depth(model, group, formula):
    depths = [formula]
    for _ in model.valuation:
        depths.append(f.And(tuple(f.Believes(agent, depths[-1]) for agent in group)))
    assert model.worlds_where(f.CommonBelief(group, formula)) == model.worlds_where(f.And(tuple(depths[1:])))
    assert model.worlds_where(f.CommonKnowledge(group, formula)) == model.worlds_where(f.And(tuple(depths)))


@pytest.mark.parametrize("muddy", [1, 2, 3, 4])
def test_muddy_children_step_forward_in_the_round_of_their_number(muddy):
    children = list("abcd")
    model = KripkeModel.from_observations(subsets(children), {c: set(children) - {c} for c in children})
    model = KripkeModel(model.valuation, model.access, frozenset([frozenset(children[:muddy])]))
    someone = f.Or(tuple(map(f.Atom, children)))
    assert not model.holds(f.CommonKnowledge(frozenset(children), someone))
    model = model.announce(someone)
    assert model.holds(f.CommonKnowledge(frozenset(children), someone))
    nobody_knows = f.And(tuple(~f.knows_whether(child, f.Atom(child)) for child in children))
    for _ in range(muddy - 1):
        assert model.holds(nobody_knows)
        model = model.announce(nobody_knows)
    assert [c for c in children if model.holds(f.knows_whether(c, f.Atom(c)))] == children[:muddy]


def test_a_private_change_leaves_a_false_belief():
    people, basket = ["Sally", "Anne"], f.Atom("basket")
    start = KripkeModel.from_observations([frozenset(["basket"])], dict.fromkeys(people, ()))
    move = Action(basket, {"basket": f.FALSE, "box": f.TRUE})
    model = contract(product_update(start, ActionModel.private(move, ["Anne"], people)))
    assert model.holds(f.Believes("Sally", basket) & ~f.Knows("Sally", basket) & f.Knows("Anne", f.Atom("box")))
    assert model.holds(f.Believes("Anne", f.Believes("Sally", basket)))
    graph = model.to_networkx()
    assert dict(graph.nodes(data="label")) == {0: "box", 1: "basket"}
    assert graph.nodes[0]["actual"]
    assert set(graph.edges) == {(0, 0, "Anne"), (0, 1, "Sally"), (1, 1, "Anne"), (1, 1, "Sally")}


def parse_smcdel(problem):
    atoms, observations, query = re.fullmatch(r"VARS (\S+) LAW Top OBS(.*)VALID\? (.*)", problem).groups()
    atoms = atoms.split(",")
    observed = {agent: [] for agent in re.findall(r"Agent\w", problem)}
    observed |= {agent: seen.split(",") for agent, seen in re.findall(r"(Agent\w):([\d,]*)", observations)}
    tokens = re.findall(r"\w+|\S", query)[::-1]

    def joined(symbol, connective, part):
        parts = [part()]
        while tokens[-1:] == [symbol]:
            tokens.pop()
            parts.append(part())
        return connective(tuple(parts))

    def formula():
        return joined("|", f.Or, lambda: joined("&", f.And, unary))

    def closed_by(bracket):
        inner = formula()
        assert tokens.pop() == bracket
        return inner

    def unary():
        token = tokens.pop()
        if token == "(":
            return closed_by(")")
        if token == "~":
            return ~unary()
        if token == "[":
            assert tokens.pop() == "!"
            return f.AfterAnnouncing(closed_by("]"), unary())
        if token in observed:
            assert tokens.pop() == "knows"
            return {"that": f.Knows, "whether": f.knows_whether}[tokens.pop()](token, unary())
        assert token in atoms
        return f.Atom(token)

    claim = formula()
    assert not tokens
    return KripkeModel.from_observations(subsets(atoms), observed), claim


def test_agrees_with_every_mindgames_label(public_data):
    rows = [json.loads(line) for line in public_data("mindgames/validation.jsonl").read_text("utf-8").splitlines()]
    problems = (parse_smcdel(row["smcdel_problem"]) for row in rows)
    assert [model.holds(claim) for model, claim in problems] == [row["label"] == "entailment" for row in rows]
    assert len(rows) == 3725
