"""The shipped PBM, on short stories that it was not trained on."""

import pytest

from doxa.agent import ask
from doxa.simulator import InputError, Problem
from doxa.simulator.belief.explanation import BeliefGrid
from doxa.simulator.reader import options
from doxa.simulator.scripts.corpus import held_out_example

SWEETS = (
    "Noemi tucked her toffees into the sewing tin and cycled to the pool. "
    "While she was out, her brother ate two and hid the rest in the coal scuttle."
)
REHEARSAL = (
    "The choir was to rehearse on Tuesday, and Benedikt put that in his diary. While he was abroad, the conductor "
    "moved the rehearsal to Friday."
)


def answer(story, question, **options):
    return ask(story, question, **{"verifier": "pbm", "generator": "uniform"} | options)


@pytest.mark.parametrize(
    ("ending", "question", "expected"),
    [
        ("", "Where will Noemi look for her toffees?", "sewing tin"),
        ("", "where are the toffees really", "coal scuttle"),
        ("", "Where were the toffees at first?", "sewing tin"),
        ("", "What does her brother expect Noemi to open to get her toffees?", "sewing tin"),
        ("", "Does Noemi know where the toffees are?", "no"),
        ("", "Will Noemi look in the coal scuttle?", "no"),
        ("", "Where will Noemi eventually discover the toffees?", "coal scuttle"),
        ("", "Where will Noemi expect to find the toffees?", "sewing tin"),
        ("", "Where are the toffees when Noemi gets home?", "coal scuttle"),
        ("", "Where does Noemi's brother think the toffees are?", "coal scuttle"),
        ("", "Who knows where the toffees are?", "her brother"),
        ("He texted her to say so, and she read it at once.", "Where will Noemi look?", "coal scuttle"),
        ("He texted her to say so, but she never read it.", "Where will Noemi look?", "sewing tin"),
        ("He phoned a friend and told him all about it.", "Where will Noemi look?", "sewing tin"),
        ("", "Where does Noemi think the trombone is?", "unknown"),
    ],
)
def test_prose(ending, question, expected):
    assert answer(f"{SWEETS} {ending}", question).answer == expected


@pytest.mark.parametrize(("ending", "right"), [("Nobody told him.", 0), ("She rang him with the news.", 1)])
def test_a_state_with_sentences_as_options(ending, right):
    choices = ["He believes the choir meets on Tuesday.", "He believes the choir meets on Friday."]
    for order in (choices, choices[::-1]):
        result = answer(f"{REHEARSAL} {ending}", "When does Benedikt think the rehearsal is?", choices=order)
        assert result.answer == choices[right]


def test_a_case_may_be_a_container():
    story = "Having emptied the violin case, Noemi filled it with toffees."
    assert answer(story, "What does Noemi think is in the case?").estimate.chain == ("Noemi",)


def test_options_may_hold_the_question():
    choices = [f"Noemi thinks the toffees are in the {place}." for place in ("coal scuttle", "sewing tin")]
    assert answer(SWEETS, "Which of these is true?", choices=choices).answer == choices[1]


def test_renaming_and_scenery_change_no_answer():
    other = SWEETS.replace("Noemi", "Oluwaseun").replace("toffees", "figs").replace(". W", ". Gulls wheeled about. W")
    results = answer(SWEETS, "Where will Noemi look?"), answer(other.lower(), "where will oluwaseun look")
    assert [result.answer for result in results] == ["sewing tin"] * 2
    assert results[0].status == "verified"
    assert BeliefGrid(results[0].reading).history(("her brother",))[-1] == "coal scuttle"


def test_accuracy_on_fresh_questions_about_held_out_scripts(pbm):
    rights = []
    for number in range(40):
        example = held_out_example(99, number, testing=True)
        scorer = pbm.prose_scorer(example.problem)
        best = max(
            options(scorer.reading, example.problem.choices)[-1], key=lambda option: scorer.probability(option, -1)
        )
        rights.append(example.is_right(best or "unknown"))
    assert sum(rights) > 0.8 * len(rights)


@pytest.mark.parametrize(
    ("story", "question", "convention", "objection"),
    [
        (SWEETS, "Why did her brother do that?", "everyday", "something else"),
        (SWEETS, "Does Noemi know where the toffees are?", "hitom", "everyday convention"),
        (SWEETS + " It rained and rained and rained." * 70, "Where will Noemi look?", "everyday", "tokens"),
        ("Elle met la clé dans le tiroir et sort.", "Où est la clé?", "everyday", "English"),
    ],
    ids=["question", "convention", "length", "language"],
)
def test_what_is_out_of_scope(pbm, story, question, convention, objection):
    assert objection in pbm.prose_scorer(Problem.from_text(story, question, convention)).out_of_scope


@pytest.mark.parametrize(
    ("question", "right"),
    [
        ("Where won't Noemi look?", "coal scuttle"),
        ("Who doesn't know where the toffees are?", "Noemi"),
        ("Where were the toffees before they went in the scuttle?", "sewing tin"),
        ("Where did Noemi put the toffees?", "sewing tin"),
        ("Where would Noemi look if she had stayed?", "coal scuttle"),
        ("Did Noemi see the toffees being moved?", "no"),
        ("Does Noemi have a false belief?", "yes"),
        ("Who moved the toffees?", "her brother"),
        ("Who still thinks the toffees are in the tin?", "Noemi"),
        ("Where do her brother and Noemi think the toffees are?", None),
    ],
)
def test_a_question_of_an_unusual_form_is_right_or_not_verified(question, right):
    result = answer(SWEETS, question)
    assert result.status == "unverified" or result.answer == right


def test_an_answer_that_is_no_option_is_not_verified():
    result = answer(SWEETS, "Where will Noemi look?", choices=["the attic", "the boot of the car"])
    assert result.status == "unverified"


def test_a_question_too_long_to_read_is_refused():
    with pytest.raises(InputError, match="1,024"):
        answer(SWEETS, "Where will Noemi look?", choices=[f"the box with number {n} on it" for n in range(400)])


def test_the_reader_gives_the_words_of_each_event(pbm):
    story = pbm.prose_scorer(Problem.from_text(SWEETS, "Where will Noemi look?")).reading.story
    spans = [event.span for event in story.events if event.kind == "change"]
    assert [story.steps[step][start:end].strip() for step, start, end in spans] == ["sewing tin", "coal scuttle"]
