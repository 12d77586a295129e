"""`exact` is never wrong: one word flips or stops the answer, and names and scenery do neither."""

import re
from contextlib import suppress
from random import Random

import pytest
from hypothesis import assume, given, settings
from hypothesis import strategies as st

from doxa.simulator import NotUnderstood, Problem, solve
from doxa.simulator.solver import solve_problem
from doxa.simulator.synthetic.writer import write_story
from doxa.simulator.text.lexicon import NOUNS, head

START = "Ann and Bob are in the kitchen. Ann puts the key in the box. "
MOVE = "Bob moves the key to the jar. "
MISSED = f"{START}Ann leaves. {MOVE}"
REAL, ANN = "Where is the key?", "Where does Ann think the key is?"


def answer(story, question, convention="everyday"):
    """None where the simulator declines."""
    with suppress(NotUnderstood):
        return solve(story, question, convention=convention).answer
    return None


@pytest.mark.parametrize(
    ("rest", "question", "plain", "flipped"),
    [
        *(
            (f"Bob [|{word} ]put the key in the jar.", REAL, "jar", "box")
            for word in "never almost nearly will would could might may must should cannot can't won't didn't".split()
        ),
        *(
            (f"Bob [|{verb} to ]put the key in the jar.", REAL, "jar", "box")
            for verb in "meant planned wanted forgot refused failed tried pretended promised threatened".split()
        ),
        *(
            (f"Bob smiles and [|{word} ]put the key in the jar.", REAL, "jar", "box")
            for word in ("will", "may", "shall", "cannot")
        ),
        *(
            (f"[Bob|{word}] put the key in the jar.", REAL, "jar", "box")
            for word in ("Nobody", "Noone", "No-one", "Shall", "Cannot", "Never")
        ),
        *(
            (f"[|{word}, ]Ann and Bob moved the key to the jar.", REAL, "jar", "box")
            for word in ("Hypothetically", "Supposedly", "Beforehand", "Yesterday", "Tomorrow")
        ),
        ("Will [moves|move] the key to the jar.", REAL, "jar", "box"),
        ("[When|If] Ann leaves, Bob moves the key to the jar.", REAL, "jar", "box"),
        ("Bob [moves|imagines moving] the key to the jar.", REAL, "jar", "box"),
        ("Bob hides the key in the [jar|morning].", REAL, "jar", None),
        ("Bob moves the [pen|contents] to the jar.", REAL, "box", "jar"),
        ("Bob [yawns|opens the box] and moves it to the shelf.", REAL, "shelf", None),
        ("Bob [yawns|sees a dog]. Bob puts it in the basket.", REAL, "basket", "box"),
        ("Ann [stays|leaves]. " + MOVE, ANN, "jar", "box"),
        ("Ann [smiles|vanishes]. " + MOVE, ANN, "jar", "box"),
        ("Ann takes the [pen|car]. " + MOVE, ANN, "jar", "box"),
        ("Ann leaves [after|before] " + MOVE, ANN, "jar", "box"),
        ("Bob [|secretly ]moves the key to the jar.", ANN, "jar", "box"),
        ("Bob secretly moves the key to the [jar|table].", ANN, "box", "table"),
        (MOVE + "[Then|First] Ann leaves.", ANN, "jar", "box"),
        (MOVE + "[Then|Meanwhile] Ann goes outside.", ANN, "jar", "box"),
        (MOVE + "Ann [leaves|left].", ANN, "jar", "box"),
        (MOVE + "Ann [goes|had gone] outside.", ANN, "jar", "box"),
        (MOVE + "Ann [falls|is] asleep.", ANN, "jar", "box"),
        (MOVE + "Ann [gets|was] distracted.", ANN, "jar", "box"),
        (MOVE + "Ann [goes to|was in] the garden.", ANN, "jar", "box"),
        (MOVE + "Ann is [|not ]there.", ANN, "jar", "box"),
        (MOVE + "Ann doesn't [see|hear] anything.", ANN, "box", "jar"),
        (MOVE + "[|Bob yawns. ]Ann doesn't notice.", ANN, "box", "jar"),
        ("Ann is distracted. [|Ann closes the box. ]" + MOVE, ANN, "box", "jar"),
        (f"Ann leaves. {MOVE}Bob calls Ann to say that the key [is|was] in the tin.", ANN, "tin", "box"),
        (f"Ann leaves. {MOVE}Bob [calls|never calls] Ann to say that the key is in the jar.", ANN, "jar", "box"),
        (f"Ann leaves. {MOVE}Ann returns and puts a pen in the [cup|jar].", ANN, "box", "jar"),
        (f"Ann leaves. {MOVE}Ann returns and [likes|admires] the key.", ANN, "box", "jar"),
        (f"Ann leaves. {MOVE}Ann returns. Ann likes the [jar|box] and opens it.", ANN, "jar", "unknown"),
        ("Ann leaves. Bob carries the key to the den. Ann goes to the [attic|den].", ANN, "box", "den"),
        ("Ann goes to the den. Ann goes to the attic. Ann comes back[ to the kitchen|]. " + MOVE, ANN, "jar", None),
        ("Bob moves the key to the [top|bedroom] drawer.", ANN, "top drawer", None),
    ],
)
def test_one_word_flips_the_answer_or_stops_it(rest, question, plain, flipped):
    first, second = (START + re.sub(r"\[(.*)\|(.*)\]", side, rest) for side in (r"\1", r"\2"))
    assert answer(first, question) == plain
    assert answer(second, question) in (flipped, None)


@pytest.mark.parametrize(
    ("story", "question"),
    [
        ("Ann is in the hall. The key is in the den.", ANN),
        ("Ann is in the hall. The key is in the drawer. The drawer is in the bedroom.", ANN),
        ("Ann and Bob are in the hall. The key is in Bob's pocket.", ANN),
        ("Bob is alone in the hall. Bob puts the key in the box. Ann leaves.", ANN),
        ("Bob puts the key in the box. Ann smiles.", ANN),
        ("Mum puts the key in the box. Mom leaves. " + MOVE, "Where does Mum think the key is?"),
        ("Ann and Bob are in the garden. Ann puts the key in the box. Ann walks inside. " + MOVE, ANN),
        (START.replace("kitchen", "office") + "Ann leaves. Ann returns home. " + MOVE, ANN),
        (START + "Ann is in the house. " + MOVE, ANN),
        (MISSED + "Ann returns. Ann looks in the box. Ann looks in the jar.", "Where did Ann first look for the key?"),
    ],
)
def test_what_the_story_leaves_open_is_declined(story, question):
    assert answer(story, question) is None


@pytest.mark.parametrize(
    ("rest", "question"),
    [
        # Signs and letters that are not what they seem
        ("🔑➡️🫙.", REAL),
        ("N\N{CYRILLIC SMALL LETTER O}body moves the key to the jar.", REAL),
        ("\N{FULLWIDTH LATIN CAPITAL LETTER N}obody moves the key to the jar.", REAL),
        ("No_one moves the key to the jar.", REAL),
        ("Ann leaves. Bob moves the key to the glass_jar. Ann returns.", ANN),
        # Someone or something under another name
        *((f"{name} leaves. {MOVE}", ANN) for name in ("Annie", "Anm", "Ánn", "Mum", "The teacher")),
        *((f"Bob moves the {noun} to the jar.", REAL) for noun in ("kye", "loot", "little brass key", "key card")),
        ("Bob takes the girl to the garden. Cy moves the key to the jar.", ANN),
        ("Bob puts a marble in the cup. Bob moves the ball to the jar.", "Where is the marble?"),
        ("Cy enters the kitchen. Unseen, Bob and Cy move the key to the jar.", ANN),
        ("Ngozi is on the phone. Ngozi leaves.", "Where does Ngozi think the key is?"),
        # Idioms that look like putting or taking
        *(
            (f"Ann {deed}. {MOVE}", ANN)
            for deed in ("leaves early in the day", "leaves the house in a taxi", "takes out the trash", "has class")
        ),
        ("Bob moves the key in Ann's presence.", REAL),
        # Earlier times
        ("Ann leaves. Before she leaves, " + MOVE, ANN),
        ("Ann leaves. Ann returns. While Ann is away, Bob moves the key to the table.", ANN),
        ("Ann leaves. Ann returns. After Ann leaves, Bob moves the key to the table.", ANN),
        ("After Ann takes a nap, " + MOVE, ANN),
        (MOVE + "Ann waits in the hall.", ANN),
        (MOVE, "Where does Ann think the key was?"),
        # How far a clause reaches
        ("Bob takes the key. Bob puts it in the jar. Ann doesn't notice.", ANN),
        (f"Ann leaves. {MOVE}Bob puts a pen in the cup. Ann was watching through the window.", ANN),
        ("Bob tells Ann that the key is in the box. Ann believes Bob and Cy moved the key to the jar.", REAL),
        # Places
        ("Ann leaves. Ann enters the house. " + MOVE, ANN),
        ("Ann moves the key under the mat. Bob carries the mat to the shed.", "Which room is the key in?"),
    ],
)
def test_text_that_only_looks_readable_is_declined(rest, question):
    assert answer(START + rest, question) is None


@pytest.mark.parametrize(
    "story",
    [
        f"1. {START}\n3. Ann leaves.\n2. {MOVE}",
        "Ann and Bob are in the hall. The key is in the box. Ann leaves. But first " + MOVE,
        "Ann puts the key on the table and goes outside. Bob moves it to the shelf. Ann goes to the kitchen.",
    ],
)
def test_an_unclear_order_or_first_room_is_declined(story):
    assert answer(story, ANN) is None


@pytest.mark.parametrize(
    "rest",
    [
        "Ann leaves. After Ann leaves, " + MOVE,
        "Ann leaves. Ann returns. Ann leaves. While Ann is away, " + MOVE,
        "Ann leaves. Before Ann returns, " + MOVE,
        "Ann leaves. Ulf leaves. Bob puts an ocarina in the cup. " + MOVE,
        "Anna enters the kitchen. Ann leaves. Anna moves the key to the jar.",
    ],
)
def test_their_plain_neighbours_are_still_read(rest):
    assert answer(START + rest, ANN) == "box"


HEDGES = [
    *"not never almost hardly might supposedly earlier yesterday if unless (not) ❌ ~~".split(),
    "n\N{CYRILLIC SMALL LETTER O}t",
    *("pretends to", "in a dream", "in theory", "long ago", "Cy says", "Cy imagines that", "used to"),
]


@given(st.integers(0, 999), st.sampled_from(HEDGES), st.randoms(use_true_random=False))
@settings(max_examples=300)
def test_a_hedge_anywhere_in_a_sentence_stops_the_reader(number, hedge, rng):
    problem = write_story(5, number).problem
    assume(answer(" ".join(problem.steps), problem.question, problem.convention))
    steps = list(problem.steps)
    at = rng.randrange(len(steps))
    words = steps[at].removesuffix(".").split()
    # Before a noun, any word may be part of its name.
    gaps = [gap for gap in range(len(words) + 1) if gap == len(words) or not _in_a_name(words, gap)]
    words.insert(rng.choice(gaps), hedge)
    steps[at] = " ".join(words) + "."
    with pytest.raises(NotUnderstood):
        solve_problem(Problem(tuple(steps), problem.question, problem.convention))


def _in_a_name(words, gap):
    return not NOUNS.isdisjoint(head(word.strip('",')) for word in words[gap : gap + 2])


def test_an_open_point_that_changes_nothing_stops_nothing():
    assert answer(START + MOVE + "Ann was distracted.", "Where does Bob think the key is?") == "jar"
    assert answer(START + "Ann goes outside. Meanwhile, " + MOVE, ANN) == "box"


PLOT = [
    "{A} leaves.",
    "{A} enters the kitchen.",
    "{A} goes to the garden.",
    "{A} moves the {T} to the {H}.",
    "{A} moves the {T} to the {H}.",
    "{A} secretly moves the {T} to the {H}.",
    "{A} looks in the {H}.",
    "{A} falls asleep.",
    "{A} calls {B} to say that the {T} is in the {H}.",
]
QUESTIONS = [
    "Where will {A} look for the {T}?",
    "Where does {A} think {B} thinks the {T} is?",
    "Does {A} know where the {T} is?",
    "Does {A} think {B} knows where the {T} is?",
    "Who knows where the {T} is?",
    "Which room does {A} think the {T} is in?",
]
PEOPLE = "Ngozi Kelly Tomasz Kimberly Zoë Yusuf Mei-Ling Will Sally Mark Rose Oluwaseun".split()
THINGS = ["ring", "ocarina", "blue marble", "sextant", "toy car", "watch"]
HOLDERS = ["vase", "top drawer", "safe", "old trunk", "urn", "red_crate"]


@pytest.mark.parametrize("convention", ["everyday", "tomi", "hitom", "exploretom"])
def test_renaming_changes_no_answer(convention):
    answered = 0
    for seed in range(150):
        rng = Random(seed)
        old = ["Ann", "Bob", "Cy", "key", "box", "jar", "tin"]
        new = dict(zip(old, [*rng.sample(PEOPLE, 3), rng.choice(THINGS), *rng.sample(HOLDERS, 3)], strict=True))
        lines = [
            line.format(**dict(zip("AB", rng.sample(old[:3], 2), strict=True)), T="key", H=rng.choice(old[4:]))
            for line in [*rng.choices(PLOT, k=3), rng.choice(QUESTIONS)]
        ]
        text = "Ann, Bob and Cy are in the kitchen. Ann puts the key in the box. " + " ".join(lines)

        def renamed(words, new=new):
            return words and re.sub(r"\w+", lambda word: new.get(word[0], word[0]), words)

        before = answer(text, None, convention)
        assert answer(renamed(text), None, convention) == renamed(before), text
        answered += before is not None
    assert answered > 50


@pytest.mark.parametrize("seed", range(4))
def test_scenery_changes_no_answer(seed):
    rng, answered = Random(seed), 0
    for number in range(50):
        story = write_story(seed, number)
        steps = list(story.problem.steps)
        for scenery in ("It is raining.", "Time passes.", "It was a quiet morning."):
            steps.insert(rng.randint(0, len(steps)), scenery)
        with suppress(NotUnderstood):
            result = solve_problem(Problem(tuple(steps), story.problem.question, story.convention))
            assert result.answer == (story.beliefs[-1] or "unknown"), steps
            answered += 1
    assert answered >= 35
