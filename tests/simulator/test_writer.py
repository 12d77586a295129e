import json
import re
from collections import Counter
from contextlib import suppress
from functools import partial
from itertools import product

from hypothesis import given, settings
from hypothesis import strategies as st

from doxa.simulator import Convention, NotUnderstood, Problem
from doxa.simulator.belief.translation import kripke_models
from doxa.simulator.belief.view import revised
from doxa.simulator.epistemic import kripke_history
from doxa.simulator.story import Fact
from doxa.simulator.synthetic.writer import write_story
from doxa.simulator.text import vocabulary as bank
from doxa.simulator.text.mentions import Kind
from doxa.simulator.world.simulator import simulate

numbers = st.integers(0, 10**6)


@settings(max_examples=300)
@given(numbers)
def test_the_fast_path_agrees_with_product_update(number):
    story = write_story(7, number)
    assert tuple(story.timeline.beliefs(story.question, partial(kripke_history, story.timeline))) == story.beliefs


@given(numbers)
def test_skipping_updates_that_do_not_bear_on_a_fact_changes_no_belief(number):
    timeline = write_story(8, number).timeline
    every = [update for updates in timeline.updates for update in updates]
    for fact, chain in product({fact for fact, _ in timeline.ever_shown}, [(), *zip(timeline.people)]):
        assert timeline.history(fact, chain)[-1] == revised(None, fact, chain, every)


def test_the_chocolate_story_ends_with_the_talks_three_worlds(chocolate):
    *_, model = kripke_models(simulate(Problem.from_text(chocolate)).timeline, Fact("place", "chocolate"))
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
        assert simulate(problem).beliefs == story.beliefs


def test_the_reader_declines_few_written_stories():
    """The writer follows the convention even where a second reading is fair."""
    read = 0
    for number in range(500):
        with suppress(NotUnderstood):
            read += bool(simulate(write_story(7, number).problem))
    assert read >= 490


def test_a_seed_fixes_the_story():
    assert write_story(1, 5).to_json() == write_story(1, 5).to_json() != write_story(2, 5).to_json()


def test_stories_vary():
    stories = [write_story(0, number) for number in range(400)]
    orders = Counter(len(story.question.chain) for story in stories)
    assert all(orders[order] >= 20 for order in range(5))
    assert {story.convention for story in stories} == set(Convention) - {Convention.EXPLORETOM}
    assert {story.question.matter for story in stories} == {"place", "person", "contents"}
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
