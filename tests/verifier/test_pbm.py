import shutil
from dataclasses import replace

import pytest
import torch

from doxa.agent.chat.planner.classifier import WEIGHTS as INTENT_WEIGHTS
from doxa.agent.models.pbm import PooledPBM
from doxa.simulator import DoxaError, Monitor, Problem, TraceStep
from doxa.simulator.synthetic.writer import write_story
from doxa.verifier.checkpoint import CARD, FILES, PANEL_FILES, SHIPPED, open_checkpoint
from doxa.verifier.exact import ExactVerifier
from doxa.verifier.lm.card import CARD as LM_CARD
from doxa.verifier.lm.card import lm_card
from doxa.verifier.tracker.network import collate
from doxa.verifier.tracker.trainer import example, step_accuracy


@pytest.fixture
def tracked(pbm):
    """The tracker's own scorer, whichever network the story would go to."""
    network, encoder = pbm.tracker
    return lambda problem: network.scorer(problem, encoder)


def scored_trace(scorer, problem, beliefs):
    steps = [TraceStep(text, belief) for text, belief in zip(problem.steps, beliefs, strict=True)]
    scores = scorer.score([steps[: length + 1] for length in range(len(steps))])
    return [replace(step, score=score) for step, score in zip(steps, scores, strict=True)]


@pytest.mark.parametrize("kind", ["pbm", "exact"])
def test_a_verifier_passes_the_right_trace_and_finds_the_wrong_step(kind, pbm, chocolate, chocolate_beliefs):
    problem = Problem.from_text(chocolate)
    scorer = (pbm if kind == "pbm" else ExactVerifier()).scorer(problem)
    right = scored_trace(scorer, problem, chocolate_beliefs)
    assert min(step.score for step in right) > 0.9
    assert scorer.verdict(right).objection is None
    wrong = scored_trace(scorer, problem, [*chocolate_beliefs[:-1], "the cupboard"])
    assert wrong[-1].score < 0.1
    assert "step 6" in scorer.verdict(wrong).objection


def test_step_accuracy_on_fresh_held_out_stories(tracked):
    stories = [write_story(99, number, "held-out") for number in range(50)]
    by_order = step_accuracy(((story, tracked(story.problem)) for story in stories), seed=0)
    assert all(by_order[str(order)]["accuracy"] > 0.98 for order in range(5))


def test_renaming_changes_no_score(pbm, chocolate):
    renamed = chocolate.replace("Mary", "Oluwaseun").replace("chocolate", "sextant").replace("drawer", "red_coffer")
    before, after = (pbm.scorer(Problem.from_text(text)).probabilities for text in (chocolate, renamed))
    assert after["red coffer"] == pytest.approx(before["drawer"], abs=1e-3)


def test_a_question_without_its_object_is_sure_only_of_a_lone_thing(tracked):
    story = "Ida puts the key in the box and leaves. Ulf moves it to the jar."
    scorer = tracked(Problem.from_text(story, "Where will Ida look?"))
    assert scorer.out_of_scope is None
    assert scorer.probability("box", 1) > 0.9
    assert tracked(Problem.from_text(f"{story} Ulf puts a pen in the cup.", "Where will Ida look?")).out_of_scope


def test_the_convention_is_an_input(pbm):
    story = "Ida and Ulf enter the den. The key is in the box. Ida leaves. Ulf moves it to the jar. Ida enters the den."
    for convention, belief in (("everyday", "box"), ("tomi", "jar")):
        problem = Problem.from_text(story, "Where will Ida look for the key?", convention)
        assert pbm.scorer(problem).probability(belief, 4) > 0.9


@pytest.mark.parametrize(
    "sentence",
    [
        "Mary never moved the chocolate to the bin.",
        "Mary meant to move the chocolate to the bin.",
        "Alice moved the chocolate to the bin unobserved.",
        "Alice ate the chocolate.",
        "Mary saw a chocolate.",
        "Marie déplace le chocolat dans le tiroir.",
    ],
)
def test_unfamiliar_wording_is_out_of_scope(tracked, chocolate, sentence):
    problem = Problem.from_text(chocolate.replace("Where", f"{sentence} Where"))
    assert "sentence 7" in tracked(problem).out_of_scope


def test_a_story_longer_than_any_calibrated_is_out_of_scope(tracked, chocolate):
    problem = Problem.from_text(chocolate.replace("Where", "Alice smiled. " * 200 + "Where"))
    assert "steps" in tracked(problem).out_of_scope


@pytest.mark.parametrize("story", ["Hm. Why?", "word " * 900 + "end. Why?", "It. Is it?"], ids=range(3))
def test_text_with_nothing_to_track_is_never_verified(pbm, story):
    assert pbm.scorer(Problem.from_text(story)).is_in_doubt


def test_a_crowded_story_keeps_the_entities_that_matter(tracked, chocolate):
    crowd = "".join(f"Alice likes the toy_{number}. " for number in range(100))
    scorer = tracked(Problem.from_text(chocolate.replace("Where", f"{crowd}Where")))
    assert scorer.out_of_scope
    assert len(scorer.probabilities) == 2 + 64
    assert scorer.probability("table", 105) > 0.5


def test_an_uncalibrated_pbm_verifies_nothing(pbm, chocolate, chocolate_beliefs):
    problem = Problem.from_text(chocolate)
    scorer = replace(pbm.scorer(problem), calibration=None)
    verdict = scorer.verdict(scored_trace(scorer, problem, chocolate_beliefs))
    assert verdict.confidence is None
    assert "calibrated" in verdict.objection


def test_a_story_scores_the_same_alone_and_in_a_batch(pbm):
    stories = [example(write_story(0, number)).story for number in range(60)]
    alike = [story for story in stories if len(story.lines) == len(stories[0].lines)] * 2
    with torch.no_grad():
        together = pbm.tracker[0].tracker(collate(alike, pbm.tracker[1])).belief
        for story, row in zip(alike, together, strict=True):
            alone = pbm.tracker[0].tracker(collate([story], pbm.tracker[1])).belief[0]
            torch.testing.assert_close(row[:, : alone.shape[1]], alone, atol=1e-3, rtol=1e-3)


def test_the_shipped_weights_are_small_and_say_what_made_them():
    assert sum(path.stat().st_size for path in (*SHIPPED.iterdir(), INTENT_WEIGHTS)) < 50_000_000
    card = open_checkpoint(SHIPPED).card
    assert f"--stories {card.tracker.settings.stories}" in card.tracker.command
    assert f"--tales {card.prose.settings.tales}" in card.prose.command
    assert f"--passages {card.reader.settings.passages}" in card.reader.command
    assert f"--quizzes {card.entailment.settings.quizzes}" in card.entailment.command


@pytest.mark.parametrize("name", [*FILES, *PANEL_FILES])
@pytest.mark.parametrize("kept", [0, 999, -9])
def test_a_file_cut_short_is_named(tmp_path, pbm, name, kept):
    folder = shutil.copytree(SHIPPED, tmp_path / "copy")
    (folder / name).write_bytes((folder / name).read_bytes()[:kept])
    with pytest.raises(DoxaError, match=f"{name} is damaged. Restore"):
        getattr(PooledPBM(folder, "cpu", Monitor()), "tracker" if name == CARD else name.partition(".")[0])


def test_missing_weights_are_named(tmp_path):
    shutil.copy(SHIPPED / CARD, tmp_path)
    with pytest.raises(DoxaError, match="safetensors is missing"):
        open_checkpoint(tmp_path)


@pytest.mark.parametrize(("name", "read"), [(CARD, open_checkpoint), (LM_CARD, lm_card)])
@pytest.mark.parametrize(("text", "cause"), [('{"format": 9}', "newer Doxa"), ('{"format": 1, "sett', "damaged")])
def test_a_newer_or_damaged_card_is_refused(tmp_path, name, read, text, cause):
    (tmp_path / name).write_text(text, "utf-8")
    with pytest.raises(DoxaError, match=cause):
        read(tmp_path)


def test_an_encoder_with_other_weights_verifies_nothing(tmp_path, pbm):
    folder = shutil.copytree(SHIPPED, tmp_path / "copy")
    (folder / CARD).write_bytes((folder / CARD).read_bytes().replace(b'_fingerprint": "', b'_fingerprint": "other'))
    changed, problem = PooledPBM(folder, "cpu", Monitor()), Problem(("Ida has a key.",), "Where is the key?")
    assert (changed.tracker_scorer(problem).calibration, changed.event_scorer(problem).confidence) == (None, None)
    assert pbm.tracker_scorer(problem).calibration and pbm.event_scorer(problem).confidence
