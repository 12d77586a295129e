import json
import re
from collections import Counter
from contextlib import suppress
from itertools import product

from hypothesis import given, settings
from hypothesis import strategies as st

from doxa.simulator import Convention, NotUnderstood, Problem
from doxa.simulator.belief.timeline import Moment
from doxa.simulator.belief.translation import kripke_models
from doxa.simulator.belief.view import revised
from doxa.simulator.grammar.reader import GrammarReader
from doxa.simulator.logic.formula import Atom
from doxa.simulator.query import believed
from doxa.simulator.reader import options
from doxa.simulator.story import Fact, Spot
from doxa.simulator.synthetic.writer import write_story
from doxa.simulator.text import vocabulary as bank
from doxa.simulator.text.mentions import Kind

numbers = st.integers(0, 10**6)


@settings(max_examples=150)
@given(numbers)
def test_the_fast_path_agrees_with_product_update(number):
    story = write_story(7, number)
    timeline, chain = story.reading.timeline, story.question.chain
    for fact in {fact for event in timeline.events for fact in event.facts if story.question.fact.subject in fact} | {
        *timeline.facts_with(Spot("in", story.question.fact.subject))
    }:
        for step, model in enumerate(kripke_models(timeline, fact)):
            held = [value for value in timeline.values(fact) if model.holds(believed(chain, Atom(value)))]
            assert [timeline.belief(fact, chain, Moment(step)).value] == (held or [None])


@given(numbers)
def test_skipping_updates_that_do_not_bear_on_a_fact_changes_no_belief(number):
    timeline = write_story(8, number).reading.timeline
    facts = {fact for event in timeline.events for fact in event.facts}
    for fact, chain in product(facts, [(), *zip(timeline.story.people)]):
        assert timeline.belief(fact, chain, timeline.end).value == revised(None, fact, chain, timeline.events)


def test_the_chocolate_story_ends_with_the_talks_three_worlds(chocolate):
    *_, model = kripke_models(GrammarReader().read(Problem.from_text(chocolate)).timeline, Fact("chocolate", "place"))
    places = {world: next(iter(atoms)).holder for world, atoms in model.valuation.items()}
    assert sorted(places.values()) == ["cupboard", "drawer", "table"]
    seen = {person: [places[world] for world in arrows[0]] for person, arrows in model.access.items()}
    assert seen == {"John": ["drawer"], "Mary": ["table"], "Alice": ["cupboard"]}


@settings(max_examples=400)
@given(numbers, st.sampled_from(["train", "held-out"]))
def test_the_reader_gets_the_writers_labels_from_the_text(number, split):
    story = write_story(7, number, split)
    row = story.to_json()
    problem = Problem.from_text(row["story"], row["question"], row["convention"])
    assert problem == story.problem
    with suppress(NotUnderstood):
        reading = GrammarReader().read(problem)
        assert reading.beliefs == story.beliefs
        assert all(belief in offered for belief, offered in zip(story.beliefs, options(reading), strict=True))


def test_the_reader_declines_few_written_stories():
    """The writer follows the convention even where a second reading is fair."""
    read = 0
    for number in range(500):
        with suppress(NotUnderstood):
            read += bool(GrammarReader().read(write_story(7, number).problem))
    assert read >= 385


def test_a_seed_fixes_the_story():
    assert write_story(1, 5).to_json() == write_story(1, 5).to_json() != write_story(2, 5).to_json()


def test_stories_vary():
    stories = [write_story(0, number) for number in range(400)]
    orders = Counter(len(story.question.chain) for story in stories)
    assert all(orders[order] >= 20 for order in range(5))
    assert {story.convention for story in stories} == set(Convention) - {Convention.EXPLORETOM}
    assert {story.question.fact.attribute for story in stories} == {"place", "whereabouts", "contents"}
    assert len({len(story.sentences) for story in stories}) > 30


def test_held_out_stories_have_their_own_people():
    def people(split):
        sentences = (s for number in range(200) for s in write_story(0, number, split).sentences)
        return {s.text[m.start : m.end].lower() for s in sentences for m in s.mentions if m.kind is Kind.PERSON}

    assert people("train") & people("held-out") == {"he", "she"}


def test_the_bank_shares_no_name_or_noun_with_a_benchmark(public_data):
    stories = [row["story"] for row in json.loads(public_data("hitom/Hi-ToM_data.json").read_bytes())["data"]]
    stories += [
        json.loads(row)["story"] for row in public_data("tomi/corrected_test_balanced.jsonl").read_bytes().splitlines()
    ]
    theirs = set(re.findall(r"[\w-]+", " ".join(stories).lower()))
    lists = (bank.WOMEN, bank.MEN, bank.THINGS, bank.CONTAINERS, bank.SURFACES, bank.ROOMS, bank.ANIMALS)
    assert not theirs & {word.lower().replace(" ", "_") for words in lists for word in words}
