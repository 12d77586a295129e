"""Questions of knowledge, of rooms and of earlier times, and options that are sentences."""

import pytest

from doxa.simulator import Convention, InputError, NotUnderstood, solve

START = "Cy, Ann and Bob are in the kitchen. Ann puts the key in the box. "
AWAY = START + "Ann leaves. "
MISSED = AWAY + "Bob moves the key to the jar. "
CARRIED = AWAY + "Bob carries the box to the den. "
KNOWS = "Does Ann know where the key is?"


@pytest.mark.parametrize("convention", Convention)
@pytest.mark.parametrize(
    ("story", "question", "answer"),
    [
        (AWAY, KNOWS, "yes"),
        (MISSED, KNOWS, "no"),
        (MISSED, "Does Bob think Ann knows where the key is?", "no"),
        (MISSED, "Does Ann think that Bob knows where the key is?", "yes"),
        (START, "Who knows where the key is?", "Cy, Ann and Bob"),
        (MISSED, "Who knows where the key is?", "Cy and Bob"),
        (MISSED, "Which room is the key in?", "kitchen"),
        (MISSED, "In which room does Ann think the key is?", "kitchen"),
        (MISSED, "In which container will Ann look for the key?", "box"),
        (MISSED, "Where was the key before Bob moved it to the jar?", "box"),
        (AWAY + "Bob carries the key to the den.", "Which room is the key in?", "den"),
        (AWAY + "Bob carries the key to the den.", "Which room does Ann think the key is in?", "kitchen"),
        ("Ann enters the den. Ann leaves. The key is in the box.", "Who knows where the key is?", "nobody"),
    ],
)
def test_under_every_convention(story, question, answer, convention):
    assert solve(story, question, convention=convention).answer == answer


def test_each_step_has_its_answer():
    assert [step.belief for step in solve(MISSED, KNOWS).steps] == [None, "yes", "yes", "no"]


@pytest.mark.parametrize(
    ("story", "question", "answer"),
    [
        ("Ben moves the ball from the box to the basket.", "Where was the ball at the beginning?", "box"),
        ("Ben puts the ball in the box and moves it to the jar.", "Where was the ball at first?", "box"),
        ("Ben moves the ball from the box to the basket.", "What was in the box at the start?", "ball"),
        ("A pen is in the box, and a key is in the box.", "What was in the box at the start?", "pen and key"),
    ],
)
def test_the_start_may_lie_within_the_first_sentence(story, question, answer):
    assert solve(story, question).answer == answer


def test_an_answer_names_the_steps_that_it_rests_on():
    assert [solve(MISSED, asked).to_json()["evidence"] for asked in ("Where will Ann look?", KNOWS)] == [[1], [1, 3]]


def test_a_questions_pronoun_leaves_no_mark_on_the_story():
    story = "Ngozi puts the key in the box."
    assert [solve(story, f"Where will {who} look?").answer for who in ("she", "he")] == ["box", "box"]


def test_a_thing_goes_along_with_its_container():
    assert solve(CARRIED, "Which room is the key in?").answer == "den"
    assert solve(CARRIED, "Which room does Ann think the key is in?").answer == "kitchen"
    assert solve(CARRIED, "Which room was the key in at the start?").answer == "kitchen"


@pytest.mark.parametrize(
    ("story", "question"),
    [
        (MISSED + "Bob moves the key to the box.", KNOWS),
        (CARRIED, KNOWS),
        (MISSED + "Bob calls Ann to say that the key is in the kitchen.", KNOWS),
        (START + "Bob takes the key and leaves.", KNOWS),
        (START + "Di enters the kitchen.", "Does Di think Ann knows where the key is?"),
        (MISSED, "Doesn't Ann know where the key is?"),
        (MISSED, "Does Ann know where the key was?"),
        (MISSED, "Who does not know where the key is?"),
        (MISSED, "Which room is the key not in?"),
        (MISSED, "Where was the key before Cy moved it to the jar?"),
        ("Ann puts the key in the box.", "Which room is the key in?"),
        ("The key is in the box. Ann enters the den.", "Which room is the key in?"),
        (START + "Bob puts the key in his pocket and goes to the den.", "Which room is the key in?"),
        (MISSED, "What was in the jar at the start?"),
        (START + "Bob puts the key in the jar and moves it to the bag.", "What was in the jar at the start?"),
        ("Ann puts a key in the box and Bob puts a pen in the box.", "What was in the box at the start?"),
        (START + "Bob moves the pen to the jar.", "Where was the pen before Bob moved it to the jar?"),
        (CARRIED + "Ann returns.", "Which room does Ann think the key is in?"),
    ],
)
def test_a_doubtful_answer_is_declined(story, question):
    with pytest.raises(NotUnderstood, match="the question"):
        solve(story, question)


@pytest.mark.parametrize(
    ("question", "wrong", "right"),
    [
        ("Where will Ann look?", "Ann will look in the jar.", "Ann will look in the box."),
        ("Where will Ann look?", "She will look for it in the jar.", "She will look for it in the box."),
        ("Where will Ann look?", "under the box", "in the box"),
        ("Where is the key?", "The key is in the box.", "The key is in the jar."),
        ("What is in the jar?", "The jar contains a pen.", "The jar contains a key."),
        ("Who knows where the key is?", "Only Bob", "Bob and Cy"),
        (KNOWS, "Yes", "No"),
    ],
)
def test_an_option_that_restates_the_question(question, wrong, right):
    assert solve(MISSED, question, choices=[wrong, right]).answer == right


@pytest.mark.parametrize(
    "frame",
    [
        "Ann will not look in the {}.",
        "Ann will avoid the {}.",
        "Bob will look in the {}.",
        "He will look in the {}.",
        "Ann will look for the pen in the {}.",
        "Ann will look under the {}.",
        "The key is really in the {}.",
        "Ann will look in the {} last.",
    ],
)
def test_an_option_that_says_something_else_is_never_exact(frame):
    with pytest.raises(InputError, match="choices"):
        solve(MISSED, "Where will Ann look for the key?", choices=[frame.format("box"), frame.format("jar")])


@pytest.mark.parametrize(
    ("story", "question", "option"),
    [
        (START + "Bob moves the pen to the plinth.", "Where is the key?", "under the box"),
        (START + "Bob moves the key to the plinth.", "Where is the key?", "under the plinth"),
        (START, "Which room is the key in?", "under the kitchen"),
        (START, "Where is Ann?", "on the kitchen"),
    ],
)
def test_an_option_with_another_preposition_is_never_exact(story, question, option):
    assert solve(story, question, choices=[f"in {option.split(' ', 1)[1]}", "in the jar"]).answer != "in the jar"
    with pytest.raises(InputError, match="choices"):
        solve(story, question, choices=[option, "in the jar"])
