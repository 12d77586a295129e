"""The belief engine on stories that are written out as events, with no reader."""

from dataclasses import replace
from itertools import count, groupby, product

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from doxa.simulator.belief.answer import answer, answers
from doxa.simulator.belief.timeline import Moment, Timeline
from doxa.simulator.belief.translation import kripke_models
from doxa.simulator.belief.view import reaches
from doxa.simulator.logic import formula as f
from doxa.simulator.query import WHO, After, Before, Holds, Is, KnowsValue, Mistaken, ValueOf, When, Who, believed
from doxa.simulator.story import GONE, Access, Audience, Entity, Event, Fact, Span, Spot, Story

PEOPLE = ("Ann", "Bea", "Cy")
KEY, DINNER, VENUE = Fact("key", "place"), Fact("dinner", "time"), Fact("dinner", "venue")
BOX, JAR, TIN = (Spot("in", holder) for holder in ("box", "jar", "tin"))


def seen_by(*witnesses, access=(), already_knew=()):
    return Audience(frozenset(witnesses), tuple(Access(*each) for each in access), frozenset(already_knew))


def story(*events, steps=None):
    """Each event is (facts, audience, other fields). By default it has a step and a time of its own."""
    told = [
        Event(**{"span": Span(at), "time": at, "kind": "change", "facts": facts, "audience": audience} | dict(*rest))
        for at, (facts, audience, *rest) in enumerate(events)
    ]
    texts = ("…",) * (steps or told[-1].span.step + 1)
    return Timeline(Story(texts, tuple(Entity(person, "person") for person in PEOPLE), tuple(told)))


def said(timeline, query):
    return answer(timeline, query).text


def rests_on(timeline, query):
    return [event.span.step for event in answer(timeline, query).evidence]


PUT = {KEY: BOX}, seen_by(*PEOPLE)
MOVED = story(
    PUT,
    ({Fact("Ann", "whereabouts"): Spot("at", "garden")}, seen_by(*PEOPLE)),
    ({KEY: JAR}, seen_by("Bea")),
    ({KEY: JAR}, seen_by("Bea", "Cy"), {"kind": "claim", "speaker": "Bea"}),
)


def test_two_facts_at_once():
    dinner = story(
        ({DINNER: "seven", VENUE: "the Swan"}, seen_by(*PEOPLE)),
        ({DINNER: "eight", VENUE: "the Crown"}, seen_by("Bea")),
        ({DINNER: "eight"}, seen_by("Bea", "Ann"), {"kind": "claim", "speaker": "Bea"}),
    )
    beliefs = {who: [said(dinner, ValueOf((who,), fact)) for fact in (DINNER, VENUE)] for who in PEOPLE}
    assert beliefs == {"Ann": ["eight", "the Swan"], "Bea": ["eight", "the Crown"], "Cy": ["seven", "the Swan"]}
    both = Who(KnowsValue(WHO, DINNER) & KnowsValue(WHO, VENUE))
    assert said(dinner, both) == "Bea"
    assert rests_on(dinner, Holds(f.Believes("Ann", Is(DINNER, ("eight",)) & Is(VENUE, ("the Swan",))))) == [0, 2]


def test_a_flashback_is_older_than_what_was_told_before_it():
    flashback = story(({KEY: JAR}, seen_by("Bea"), {"time": 1}), ({KEY: BOX}, seen_by("Ann", "Bea"), {"time": 0}))

    def by_step(chain, at="end"):
        return [each.text for each in answers(flashback, ValueOf(chain, KEY, at))]

    assert by_step(()) == by_step(("Bea",)) == ["jar", "jar"]
    assert by_step(("Ann",)) == by_step(("Bea", "Ann")) == [None, "box"]
    assert by_step((), "start") == ["jar", "box"]
    assert said(flashback, ValueOf((), KEY, Before((Span(0),)))) == "box"


def test_a_watcher_whom_one_person_notices_and_another_does_not():
    watched = [(("Ann",), "accepts"), (("Bea", "Ann"), "accepts")]
    spied = story(PUT, ({KEY: JAR}, seen_by("Bea", "Cy", access=watched)))
    chains = ["Ann", "Bea Ann", "Cy Ann", "Ann Bea Ann", "Cy Bea Ann", "Bea Ann Cy", "Bea Cy Ann"]
    assert [said(spied, ValueOf(tuple(chain.split()), KEY)) for chain in chains] == [
        *("jar", "jar", "box"),
        *("box", "box", "jar", "box"),
    ]
    assert said(spied, Who(f.Believes(WHO, KnowsValue("Ann", KEY)))) == "Ann and Bea"


def test_secrecy_nests_to_any_depth():
    chain = ("Ann", "Bea", "Ann", "Bea", "Ann")
    bluffs = [(chain[:depth], "accepts") for depth in range(1, len(chain) + 1)]
    deep = story(PUT, ({KEY: JAR}, seen_by(access=bluffs)))
    assert [said(deep, ValueOf(each, KEY)) for each in (chain, (*chain, "Bea"), chain[1:])] == ["jar", "box", "box"]


def test_before_she_left():
    """She moves it and leaves in one sentence, so the moment lies within a step."""
    moving, leaving = Span(1, 0, 24), Span(1, 29, 35)
    left = story(
        PUT,
        ({KEY: TIN}, seen_by("Ann", "Bea"), {"span": moving}),
        ({Fact("Ann", "whereabouts"): None}, seen_by("Ann", "Bea"), {"span": leaving}),
        ({KEY: JAR}, seen_by("Bea"), {"span": Span(2)}),
    )
    assert said(left, ValueOf(("Bea",), KEY, Before((leaving,)))) == "tin"
    assert said(left, ValueOf(("Bea",), KEY, Before((moving,)))) == "box"
    assert said(left, ValueOf(("Bea",), KEY, After((Span(2),)))) == "jar"
    assert said(left, Who(KnowsValue(WHO, KEY), Before((leaving,)))) == "Ann and Bea"
    assert "more than once" in answer(left, ValueOf((), KEY, Before((moving, leaving)))).doubt


def test_words_that_make_no_event_still_name_a_moment():
    quiet = story(PUT, ({KEY: JAR}, seen_by("Bea"), {"span": Span(2)}))
    assert said(quiet, ValueOf((), KEY, Before((Span(1),)))) == "box"


def test_who_does_not_know_and_who_is_mistaken():
    late = story(({KEY: BOX}, seen_by("Ann", "Bea")), ({KEY: JAR}, seen_by("Bea")))
    assert said(late, Who(KnowsValue(WHO, KEY))) == "Bea"
    assert said(late, Who(~KnowsValue(WHO, KEY))) == "Ann and Cy"
    assert said(late, Who(Mistaken(WHO, KEY))) == "Ann"
    assert said(late, Who(f.Believes("Ann", Mistaken(WHO, KEY)))) == "nobody"


def test_when_did_he_learn():
    learning = {who: When(KnowsValue(who, KEY)) for who in PEOPLE}
    assert [said(MOVED, learning[who]) for who in ("Cy", "Bea")] == ["step 4", "step 1"]
    assert rests_on(MOVED, learning["Cy"]) == [3]
    assert said(MOVED, When(f.Believes("Bea", Is(KEY, ("jar",))))) == "step 3"
    assert said(MOVED, When(f.Believes("Ann", Is(KEY, ("jar",))))) == "never"
    assert said(MOVED, When(Mistaken("Ann", KEY))) == "step 3"


def test_an_answer_rests_on_the_events_that_formed_its_beliefs():
    assert [rests_on(MOVED, ValueOf((who,), KEY)) for who in PEOPLE] == [[0], [2], [3]]
    assert rests_on(MOVED, Holds(KnowsValue("Ann", KEY))) == [0, 2]


def test_a_thing_can_be_gone_which_is_not_to_have_no_belief():
    eaten = story(PUT, ({KEY: GONE}, seen_by("Bea")), ({}, seen_by("Cy"), {"emptied": frozenset([BOX])}))
    assert [said(eaten, ValueOf(chain, KEY)) for chain in [(), *zip(PEOPLE)]] == ["gone", "box", "gone", None]
    assert said(eaten, Holds(Is(KEY, ("box",)))) == "no"
    assert answer(eaten, Who(KnowsValue(WHO, KEY)))[::2] == ("Bea", None)


def test_someone_with_no_belief_neither_affirms_nor_denies():
    hidden, in_box = story(({KEY: BOX}, seen_by("Bea"))), Is(KEY, ("box",))
    assert [said(hidden, Holds(f.Believes("Ann", each))) for each in (in_box, ~in_box)] == ["no", "no"]
    assert said(hidden, Holds(Is(DINNER, ("eight",)))) is None


def test_late_news_does_not_undo_what_its_teller_has_learnt_since():
    told = story(
        ({KEY: BOX}, seen_by("Bea")),
        ({KEY: JAR}, seen_by("Bea")),
        ({KEY: BOX}, seen_by("Bea", "Cy", already_knew=["Bea"]), {"kind": "report"}),
    )
    chains = [(), ("Bea",), ("Cy",), ("Bea", "Cy"), ("Cy", "Bea")]
    assert [said(told, ValueOf(chain, KEY)) for chain in chains] == ["jar", "jar", "box", "box", "box"]


def test_being_right_by_luck_is_a_doubt():
    back = story(PUT, ({KEY: JAR}, seen_by("Bea")), ({KEY: BOX}, seen_by("Bea")))
    assert "by luck" in answer(back, Holds(KnowsValue("Ann", KEY))).doubt
    assert answer(back, Holds(KnowsValue("Bea", KEY))).doubt is None


people = st.sampled_from(PEOPLE)
groups = st.frozensets(people)
chains = st.lists(people, min_size=1, max_size=3).map(lambda each: tuple(person for person, _ in groupby(each)))
exceptions = st.dictionaries(chains, st.sampled_from(["accepts", "rejects", "unaware"]), max_size=4)
audiences = st.builds(
    Audience, groups, exceptions.map(lambda each: tuple(map(Access._make, each.items()))), st.just(frozenset()) | groups
)
CHAINS = [chain for depth in range(4) for chain in product(PEOPLE, repeat=depth)]


@st.composite
def stories(draw, ignorance=True):
    """In any order of time. Without `ignorance`, everyone starts with a belief and never loses it."""
    values = st.sampled_from([BOX, JAR, TIN, GONE, *[None] * ignorance])
    events = [
        (
            draw(st.dictionaries(st.sampled_from([KEY, DINNER]), values)),
            draw(audiences),
            {
                "span": Span(step),
                "time": draw(st.integers(1, 6)) if draw(st.booleans()) else step + 1,
                "kind": draw(st.sampled_from(["change", "observation", "report", "claim"])),
                "emptied": draw(st.frozensets(st.sampled_from([BOX, JAR]), max_size=int(ignorance))),
            },
        )
        for step in sorted(draw(st.lists(st.integers(0, 3), min_size=1, max_size=5)))
    ]
    return story(*([] if ignorance else [PUT]), *events, steps=4)


@given(audiences)
def test_an_audience_compiles_to_what_its_definition_says(audience):
    event, stances = Event(Span(0), 0, "claim", {}, audience), dict(audience.access)
    for chain in (chain for depth in range(1, 6) for chain in product(PEOPLE, repeat=depth)):
        plain = tuple(person for person, _ in groupby(chain))
        on_the_way = [
            stances.get(plain[:depth], "accepts" if person in audience.witnesses else "unaware")
            for depth, person in zip(count(1), plain)
        ]
        takes = "unaware" not in on_the_way and on_the_way[-1] == "accepts" and not audience.already_knew >= set(chain)
        assert reaches(event, chain) == takes


@settings(max_examples=200)
@given(stories())
def test_every_belief_agrees_with_product_update(timeline):
    for fact in (KEY, DINNER):
        for step, model in enumerate(kripke_models(timeline, fact)):
            for chain in CHAINS:
                held = [value for value in timeline.values(fact) if model.holds(believed(chain, f.Atom(value)))]
                assert [timeline.belief(fact, chain, Moment(step)).value] == (held or [None])


formulas = st.recursive(
    st.builds(Is, st.just(KEY), st.sampled_from([("box",), ("jar", "gone")]))
    | st.builds(KnowsValue, people, st.just(KEY))
    | st.builds(Mistaken, people, st.just(KEY)),
    lambda inner: st.one_of(
        st.builds(f.Not, inner),
        st.builds(f.And, st.tuples(inner, inner)),
        st.builds(f.Or, st.tuples(inner, inner)),
        st.builds(f.Believes, people, inner),
        st.builds(f.Knows, people, inner),
        st.builds(f.CommonBelief, st.frozensets(people, min_size=1), inner),
        st.builds(f.CommonKnowledge, st.frozensets(people, min_size=1), inner),
    ),
    max_leaves=4,
)


def in_the_logic(formula):
    atoms = {"box": f.Atom(BOX), "jar": f.Atom(JAR), "tin": f.Atom(TIN), "gone": f.Atom(GONE)}
    match formula:
        case Is(_, values):
            return f.Or(tuple(atoms[value] for value in values))
        case KnowsValue(agent):
            return f.Or(tuple(f.Knows(agent, atom) for atom in atoms.values()))
        case Mistaken(agent):
            return f.Or(tuple(f.Believes(agent, atom) & ~atom for atom in atoms.values()))
        case f.And(parts) | f.Or(parts):
            return replace(formula, formulas=tuple(map(in_the_logic, parts)))
    return replace(formula, formula=in_the_logic(formula.formula))


@settings(max_examples=200)
@given(stories(ignorance=False), formulas)
def test_every_statement_agrees_with_product_update(timeline, formula):
    expected = ["yes" if model.holds(in_the_logic(formula)) else "no" for model in kripke_models(timeline, KEY)]
    assert [each.text for each in answers(timeline, Holds(formula))] == expected


@given(stories(), st.sampled_from(CHAINS[:13]), st.sampled_from(["start", "end"]))
def test_the_answer_after_a_step_is_that_of_the_story_cut_there(timeline, chain, at):
    whole = timeline.story
    for query in (ValueOf(chain, KEY, at), Who(~KnowsValue(WHO, KEY), at), When(Mistaken("Ann", KEY), at)):
        cuts = (
            replace(whole, steps=whole.steps[:end], events=tuple(e for e in whole.events if e.span.step < end))
            for end in range(1, len(whole.steps) + 1)
        )
        assert [each.text for each in answers(Timeline(whole), query)] == [said(Timeline(cut), query) for cut in cuts]


def test_an_announcement_is_no_query():
    with pytest.raises(TypeError, match="cannot be asked"):
        answer(MOVED, Holds(f.AfterAnnouncing(Is(KEY, ("box",)), Is(KEY, ("box",)))))
