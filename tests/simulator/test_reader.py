import tracemalloc
from contextlib import suppress
from itertools import pairwise, product
from unicodedata import normalize

import pytest
from hypothesis import given
from hypothesis import strategies as st

from doxa.simulator import InputError, NotUnderstood, Problem, solve
from doxa.simulator.synthetic.writer import write_story
from doxa.simulator.text.sentences import is_english, split_sentences

OPENING = "Mona puts her ring in the top drawer and goes outside. "
ASKED = "Where will Mona look for the ring?"


def test_the_chocolate_story(chocolate, chocolate_beliefs):
    result = solve(chocolate)
    assert [step.belief for step in result.steps] == chocolate_beliefs
    assert (result.answer, result.status) == ("table", "exact")


@pytest.mark.parametrize(
    ("rest", "question", "answer"),
    [
        ("While she's away, Tom takes it out and hides it in the tin. Mona comes back.", ASKED, "top drawer"),
        ("Tom takes the ring from the drawer. He puts it in the vase.", "Where is the ring really?", "vase"),
        ("Tom moves it to the vase.", "where was the ring at the start", "top drawer"),
        ("Tom moves it to the vase.", "Where does Tom think Mona will look?", "top drawer"),
        ("Tom moves it to the vase. Unknown to Tom, Mona is watching.", ASKED, "vase"),
        ("Tom moves it to the vase after Mona returns.", ASKED, "vase"),
        ("Tom moves it to the tin before Mona returns.", ASKED, "top drawer"),
        ("The cleaner puts it in the safe, then texts her to say so. She reads the message.", ASKED, "safe"),
        ("Tom thinks about moving the ring to the vase, but doesn't.", "Where is the ring?", "top drawer"),
        ("Tom finds the ring and puts it behind the curtain.", "Where is the ring?", "curtain"),
        ("Tom takes out the ring. Tom hands it to Bob. Bob leaves too.", "Where is the ring?", "with Bob"),
        ("Tom moves it to the vase. Tom calls Mona and tells her that it is in the vase.", ASKED, "vase"),
        ("Tom does not move the ring to the vase.", "Where is the ring?", "top drawer"),
        ("Tom moves it to the hatbox.", "Where is the ring?", "hatbox"),
        ("Tom moves it to the vase.", "What does Mona expect to find in the drawer?", "ring"),
    ],
)
def test_plain_sentences(rest, question, answer):
    assert solve(OPENING + rest, question).answer == answer


@pytest.mark.parametrize(
    "sentence",
    [
        "Tom never moves the ring to the vase.",
        "Tom almost moves the ring to the vase.",
        "Tom will move the ring to the vase.",
        "Tom had moved the ring to the vase.",
        "Tom means to move the ring to the vase.",
        "Tom thinks about moving the ring to the vase.",
        "Tom pretends to put the ring in the vase.",
        "If Tom comes in, he moves the ring to the vase.",
        "Nobody moves the ring to the vase.",
        "Yesterday Tom moved the ring to the vase.",
        "Tom moves the ring to the vase unnoticed.",
        "Tom moves the ring to the vase?",
        "Tom puts a ring in the vase.",
        "Tom puts his ring in the vase.",
        "Tom puts the fake ring in the vase.",
        "Tom puts the ring in the glass jar.",
        "Tom doesn't open the drawer and take the ring.",
        "Tom swallows the ring.",
        "Tom has the ring.",
        "Tom takes Mona to the garden.",
        "Tom is not looking.",
        "Tom loses the ring.",
        "Tom goes to the window.",
        "Mona sees the ring.",
        "Mona finds the ring.",
        "The ring is in the vase.",
        "Tom tells Mona that the ring is in the vase and the pen is in the cup.",
    ],
)
def test_a_sentence_that_could_change_a_belief_is_named_not_skipped(sentence):
    with pytest.raises(NotUnderstood) as refusal:
        solve(OPENING + sentence + " Tom yawns.", ASKED)
    assert (refusal.value.number, refusal.value.sentence) == (2, sentence)


@pytest.mark.parametrize(
    ("story", "number"),
    [
        ("Mary and Anna are in the hall. Mary puts the ring in the box. Anna waits. She sings.", 4),
        ("Mary and Anna are in the hall. The ring is in the box. She leaves.", 3),
        ("Tom is in the garden. Mary puts the ring in the box.", 2),
        ("Mary puts the ring in the box and leaves. Tom moves it to the plinth. Mary returns.", 2),
        (
            "Mary puts the ring in a box and leaves. Al moves it to the jar. Mary watches. Al moves it to the tin.",
            4,
        ),
        ("Mary puts the ring in the box and leaves. Tom tells Mary that it is in the jar. Tom moves it to the tin.", 3),
    ],
)
def test_two_readings_are_refused(story, number):
    with pytest.raises(NotUnderstood) as refusal:
        solve(story, "Where does Mary think the ring is?")
    assert refusal.value.number == number


@pytest.mark.parametrize(
    "question", ["Why did Mona leave?", "Where will Mona not look?", "Where is the pen?", "Where was the ring?"]
)
def test_a_question_that_it_cannot_answer_is_refused(question):
    with pytest.raises(NotUnderstood, match="the question"):
        solve(OPENING, question)


def test_the_classic_wording():
    story = (
        "Sally and Anne are in a room. Sally has a basket. Anne has a box. Sally puts a marble in her basket. "
        "While Sally isn't looking, Anne takes the marble out of the basket and puts it in the box."
    )
    assert solve(story, "Where will Sally look for her marble?").answer == "basket"


def test_a_noun_can_name_both_a_room_and_a_container():
    story = "Al entered the closet. The hat is in the box. Al moved the hat to the closet. The closet is in the closet."
    assert solve(story, "Where will Al look for the hat?", convention="tomi").answer == "closet"


def test_the_answer_is_the_text_of_the_option():
    assert solve(OPENING, ASKED, choices=["In the vase", "In the Top_Drawer"]).answer == "In the Top_Drawer"
    with pytest.raises(InputError, match="choices"):
        solve(OPENING, ASKED, choices=["not in the top drawer", "vase"])


@pytest.mark.parametrize(
    "text",
    [
        "Dr. Li left. Bo's pen is in the cup.",
        "1 Dr. Li left.\n2 Bo’s pen is in the cup.\n\n***\n",
        "\ufeff1. Dr. Li left.\r\n2) Bo's pen is in the cup.",
        "Dr. Li left. Bo's pen\nis in the\u00a0cup.",
        "- Dr. Li left.\n- Bo's pen is in the cup.",
    ],
)
def test_layout_does_not_change_the_sentences(text):
    assert split_sentences(text) == ["Dr. Li left.", "Bo's pen is in the cup."]


def test_lines_without_full_stops_are_sentences():
    assert (
        solve("sally puts the ring in the box\nsally leaves\nanne moves it to the jar\nwhere will sally look").answer
        == "box"
    )


@pytest.mark.parametrize(
    ("story", "question", "message"),
    [
        (" \n***", ASKED, "story is empty"),
        (OPENING, None, "no question"),
        (OPENING, "Where does Zed think the ring is?", "Zed is not in the story"),
        (OPENING, "where does zed think the ring is?", "zed is not in the story"),
        ("x" * 200_001, ASKED, "limit of 200,000"),
        ("Mona waits. " * 2_001, ASKED, "limit of 2,000"),
        (OPENING, "Where does Mona think " + "Mona thinks " * 12 + "the ring is?", "limit of 12"),
    ],
    ids=range(7),
)
def test_bad_input_is_refused_with_its_cause(story, question, message):
    with pytest.raises(InputError, match=message):
        solve(story, question)


def test_the_limits_themselves_are_allowed():
    story = "Mona and Tom are in the hall. Mona puts the ring in the box. " + "Tom moves the ring to the jar. " * 1_998
    assert solve(story, "Where does Tom think " + "Mona thinks " * 11 + "the ring is?").answer == "jar"


NAMES = ["K" + "".join(letters) + "o" for letters in product("bcdfghjkmn", repeat=3)]


def test_a_crowd_that_comes_and_goes_is_followed_in_little_memory():
    arrivals = [f"{name} enters the hall." for name in NAMES[:200]]
    story = " ".join([*arrivals, "Kbbbo puts the ring in the box.", "Kbbco leaves and returns. " * 50])
    tracemalloc.start()
    answer = solve(story, "Where does Kbbco think Kbbbo thinks the ring is?").answer
    _, peak = tracemalloc.get_traced_memory()
    tracemalloc.stop()
    assert answer == "box"
    assert peak < 20e6


@pytest.mark.parametrize(
    ("sentences", "message"),
    [
        ([f"{name} enters the room." for name in NAMES[:200]], "at most 200 people"),
        ([f"Tom puts a {name} in the cup." for name in NAMES[:500]], "at most 500 things"),
        ([f"Tom puts the {a} jar in the {b} jar." for a, b in pairwise(NAMES[:14])], "over 12 deep"),
        (["Tom smiles, yawns, sighs and laughs."] * 1_250, "at most 5,000 clauses"),
    ],
    ids=range(4),
)
def test_a_story_too_crowded_to_follow_is_declined(sentences, message):
    with pytest.raises(NotUnderstood, match=message):
        solve(OPENING + " ".join(sentences), ASKED)


@given(st.text(st.sampled_from("ab1 \n.?!\"')-*\u0301é"), max_size=40))
def test_splitting_loses_no_letter_and_gives_no_empty_step(text):
    sentences = split_sentences(text)
    assert all(sentence and sentence == " ".join(sentence.split()) for sentence in sentences)
    assert "".join(sentences).count("b") == normalize("NFC", text).count("b")


@given(st.integers(0, 999), st.randoms(use_true_random=False))
def test_a_garbled_story_is_answered_or_refused_but_never_crashes(number, rng):
    story = write_story(3, number).problem
    words = " ".join([*story.steps, story.question]).split()
    for _ in range(rng.randint(1, 3)):
        words[rng.randrange(len(words))] = rng.choice([*words, "", "it", "she", "they", "'s", '"', "_"])
    with suppress(InputError):
        problem = Problem.from_text(" ".join(words), convention=story.convention)
        assert len(solve(" ".join(words), convention=story.convention).steps) == len(problem.steps)


@pytest.mark.parametrize(
    ("text", "english"),
    [
        ("Sally met sa bille dans le panier et sort. Où Sally cherchera-t-elle sa bille?", False),
        ("Maxi legt die Schokolade in den Schrank und geht raus. Wo wird Maxi suchen?", False),
        ("María pone la llave en el cajón. ¿Dónde buscará María la llave?", False),
        ("小明把球放进篮子里,然后离开了。小明会去哪里找球?", False),
        ("Маша кладёт мяч в коробку. Где мяч?", False),
        ("Kasia chowa klucz do szuflady, potem wychodzi. Tomek przenosi klucz do torby. Gdzie Kasia poszuka?", False),
        ("Дима puts the dulce de leche in the café. Where is it?", True),
        ("Juan de la Cruz and El Greco hid la bamba in a box. Where is it?", True),
        ("And Anne?", True),
        ("edit 2: Zoë stays.", True),
        ("Ида?", True),
    ],
)
def test_language(text, english):
    assert is_english(text) == english
