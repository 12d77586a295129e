"""Which answers count as right, and that options are never taken for one another."""

import json
from string import ascii_uppercase

import pytest
from hypothesis import given
from hypothesis import strategies as st

from doxa.agent import ask
from doxa.analysis.audit import AuditSettings, run_audit
from doxa.analysis.data.items import Item
from doxa.simulator import InputError, Monitor, solve
from doxa.simulator.text.choices import vote_key

STORY = "Mira puts the coin {} and leaves. Olek moves it to the vase."
QUESTION = "Where will Mira look for the coin?"
NEAR = [
    *("bed", "Bed", "the bed", "on the bed", "under the bed", "in the bed", "his bag", "her bag", "a bag"),
    *("5", "-5", "5%", ".5", "five", "1,000", "1000", "1.000", "yes", "true", "no", "unknown", "null", "?", "🙂"),
    *("Ann and Bob", "Bob and Ann", "Ann", "C", "C++", "<", ">", "A", "B"),
]
LABELS = ["{}", "{letter}. {}", "({letter}) {}", "{letter}) {}", "{letter}: {}", "{number}. {}", "({number}) {}"]


def with_labels(options, style, lower):
    letters = ascii_uppercase.lower() if lower else ascii_uppercase
    return [style.format(text, letter=letters[at], number=at + 1) for at, text in enumerate(options)]


@given(
    st.lists(st.sampled_from(NEAR) | st.text(min_size=1, max_size=6), min_size=2, max_size=6, unique=True), st.data()
)
def test_no_two_distinct_options_are_graded_alike(options, data):
    gold = data.draw(st.sampled_from(options))
    for order in (options, data.draw(st.permutations(options))):
        item = Item("1", "", "", gold, choices=tuple(order)).shuffled()
        assert [option for option in options if item.is_right(option)] == [gold]
    assert len({vote_key(option, options) for option in options}) == len(options)


@given(
    st.sampled_from(["on the bed", "under the bed", "in the tin", "behind the tin", "in her bag"]),
    st.permutations(["on the bed", "under the bed", "in the tin", "behind the tin", "in her bag", "in his bag"]),
    st.sampled_from(LABELS),
    st.booleans(),
    st.randoms(),
)
def test_labels_and_order_change_nothing(tmp_path_factory, place, options, style, lower, random):
    labelled = with_labels(options, style, lower)
    right = labelled[options.index(place)]
    random.shuffle(labelled)
    assert solve(STORY.format(place), QUESTION, choices=labelled).answer == right
    rows = [{"story": STORY.format(place), "question": QUESTION, "choices": labelled, "answer": a} for a in options]
    file = tmp_path_factory.mktemp("options") / "questions.jsonl"
    file.write_text("\n".join(map(json.dumps, rows)))
    disputed = {item.gold for item, _ in run_audit(AuditSettings(data=str(file)), Monitor()).disputed}
    assert disputed == set(options) - {place}


@pytest.mark.parametrize(
    ("gold", "right", "wrong"),
    [
        ("red box", ["In the RED_BOX.", "a crate"], ["blue box", "box", "red box or jar"]),
        ("on the bed", ["bed", "on top of the bed"], ["under the bed", "in bed"]),
        ("his bag", ["the bag", "in his bag"], ["her bag"]),
        ("-5", ["−5", "-5.0"], ["5"]),
        ("1000", ["1,000", "1000.00"], ["1.000", "100", "1000%"]),
        ("4", ["four", "Four."], ["four chairs", "0.4", ".4"]),
        ("False", ["no", "No."], ["yes", "unknown"]),
        ("Olek and Mira", ["Mira and Olek", "Mira, Olek", "both Mira & Olek"], ["Mira", "Mira, Olek and Ann"]),
        ("nobody", ["No one"], ["no", None]),
    ],
)
def test_an_open_answer_is_graded_by_its_meaning(gold, right, wrong):
    item = Item("1", "", "", gold, aliases=("crate",))
    assert [answer for answer in right + wrong if item.is_right(answer)] == right


@pytest.mark.parametrize(
    ("last", "kept"),
    [
        *((last, True) for last in ("None of the above", "All the above", "Neither", "both of them", "None of these.")),
        *((last, True) for last in ("Both A and B", "Both (a) and (b)", "A & B", "a and c", "1 and 2", "I and II")),
        *((last, True) for last in ("A, B", "B only", "Same as option A", "The former")),
        *((last, False) for last in ("Neither Mira nor Olek", "a cup and a jar", "above the bed", "all the coins")),
    ],
)
def test_an_option_that_refers_to_the_others_keeps_its_place(last, kept):
    item = Item("1", "story", "question", last, choices=("tin", "vase", "jar", "cup", "box", last))
    assert (item.shuffled() == item) == kept


def test_the_audit_minds_a_labels_preposition_without_options(tmp_path):
    rows = [f"{STORY.format('under the bed')};{QUESTION};{gold}" for gold in ("on the bed", "under the bed", "bed")]
    (tmp_path / "q.csv").write_text("\n".join(["story;question;answer", *rows]))
    assert [item.gold for item, _ in run_audit(AuditSettings(data=str(tmp_path / "q.csv")), Monitor()).disputed] == [
        "on the bed"
    ]


def test_another_owners_bag_is_not_the_answer():
    with pytest.raises(InputError, match="not exactly one of the choices"):
        solve(STORY.format("in her bag"), QUESTION, choices=["his bag", "vase"])


@pytest.mark.parametrize("verifier", ["pbm", "exact"])
@pytest.mark.parametrize("options", [["A. on the bed", "B. under the bed"], ["(a) under the bed", "(b) on the bed"]])
def test_the_search_tells_near_options_apart(verifier, options):
    for place in ("on the bed", "under the bed"):
        result = ask(STORY.format(place), QUESTION, choices=options, verifier=verifier, generator="uniform")
        assert result.search_answer == next(option for option in options if place in option)


def test_the_pbm_passes_no_option_that_the_story_words_otherwise():
    options = {"choices": ["on the bed", "in the vase"], "verifier": "pbm", "generator": "uniform"}
    told, untold = (ask(STORY.format(place), QUESTION, **options) for place in ("on the bed", "under the bed"))
    assert (told.answer, told.status, untold.status) == ("on the bed", "verified", "unverified")
