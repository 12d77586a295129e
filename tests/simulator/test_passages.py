"""The learned reader's training material, and its format."""

import re
import subprocess
import sys
from pathlib import Path
from random import Random

import pytest

from doxa.simulator.annotation import Awareness
from doxa.simulator.passages.corpus import sources, tale_of, varied
from doxa.simulator.passages.held_out import held_out_questions
from doxa.simulator.passages.litbank import litbank_passages, novels
from doxa.simulator.passages.marks import tale_file
from doxa.simulator.passages.passage import faults, parse_passage, with_offsets
from doxa.simulator.passages.published import published_files
from doxa.simulator.passages.scripts import from_script
from doxa.simulator.scripts import corpus as scripts
from doxa.simulator.scripts.script import parse_script
from doxa.simulator.scripts.variant import tell

DOCS = (Path(__file__).parents[2] / "docs/passages.md").read_text("utf-8")
ALLOTMENT = re.findall(r"```text\n(.*?)\n```", DOCS, re.DOTALL)[0]
EVERY = [*sources("train"), *sources("held-out")]
TALE = "# hen\ncast: A the hen; B the fox\ntale: hen-story 2\n---\n«The hen»{@ A}\n«in the barn»{1a A}\n---\n"
TALE += "1: where the egg is; a it is in the barn\n? Does {B the fox} know where it is? | 1 knows => no"


def words(passage, span):
    return passage.steps[span.step][span.start : span.end]


def test_every_written_passage_agrees_with_its_own_answers():
    written = [ALLOTMENT, *(source for source in EVERY if not tale_of(source))]
    assert len(written) > 1500
    assert [(source.splitlines()[0], fault) for source in written for fault in faults(source)] == []


def test_every_labelled_tale_agrees_with_its_own_answers(public_data):
    public_data("fairytales")
    assert [(source.splitlines()[0], fault) for source in filter(tale_of, EVERY) for fault in faults(source)] == []


def test_a_tale_is_only_offsets_into_a_published_training_file():
    tales = list(filter(tale_of, EVERY))
    assert len(tales) > 200
    assert all(tale_file(tale_of(source)) in published_files() for source in tales)
    assert [source.splitlines()[0] for source in tales if re.search(r"«(?!\d+-\d+»)", source)] == []


def test_offsets_give_the_same_passage_as_words(home, monkeypatch):
    monkeypatch.setenv("DOXA_DATA", str(home))
    (path := home / tale_file("hen-story")).parent.mkdir(parents=True)
    path.write_text('section,text\n1,"The fox slept."\n2,"The hen laid an egg\nin the barn."\n', "utf-8")
    assert "«20-31»{1a A}" in with_offsets(TALE)
    assert parse_passage(with_offsets(TALE)) == parse_passage(TALE)
    assert not list(faults(TALE))


def test_marks_keep_their_words_when_the_text_is_cut_into_steps():
    passage = parse_passage(ALLOTMENT.replace("---\n{@ A B}", "---\n# The Allotment\n\n{@ A B}1. ", 1))
    assert passage.steps[0] == "Wanda hung the shed key on the nail while Piet held the door."
    statements = passage.facts[0].statements
    assert [words(passage, each.span) for each in statements] == ["on the nail", "under the water butt", "in his coat"]
    assert statements[1].people == {"B": Awareness.OPEN, "C": Awareness.SECRET}
    assert [point.step for point, _ in passage.presence] == [0, 2, 4, 7]


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [
        ("in the lock => c", "in the lock => a", "the marks give c"),
        ("{3a B D}", "{3a B E}", "nobody in the cast"),
        ("{3a B D}", "{3c B D}", "not listed"),
        ("«Friday»", "«Friday", "stray"),
        ("2 at t1", "2 at t2", "no query"),
        ("3 is a who not", "3 who not", "need `is`"),
        ("0 Piet thinks", "- Piet thinks", "No option"),
    ],
)
def test_a_fault_is_named(old, new, message):
    assert message in " ".join(faults(ALLOTMENT.replace(old, new)))


def test_the_checker_fails_on_a_faulty_file(tmp_path):
    (path := tmp_path / "passages.txt").write_text(f"{ALLOTMENT}\n\n{ALLOTMENT.replace('=> 0', '=> b')}", "utf-8")
    done = subprocess.run([sys.executable, "-m", "doxa.simulator.passages", path], capture_output=True, text=True)
    assert (done.returncode, done.stdout.splitlines()[-1]) == (1, "2 passages, 1 faults")


def test_a_built_question_marks_its_believers():
    for seed in range(50):
        passage = varied(Random(seed), ALLOTMENT, ALLOTMENT)
        for question in passage.questions[9:]:
            for who, (start, end) in zip(question.asked.chain, question.believers, strict=True):
                assert question.text[start:end].lower() in map(str.lower, passage.cast[who])


def test_a_script_as_a_passage_keeps_nearly_every_first_order_belief():
    """A script can say that a claim is read late, and a passage cannot."""
    kept = []
    for source in scripts.sources("train")[::10]:
        script = parse_script(source)
        letter = Random(script.title).sample(sorted(script.expected), len(script.expected))[0]
        for passage in from_script(Random(0), source, 0, 1, vary=False):
            question = passage.questions[0] if passage.questions else None
            if question and len(question.asked.chain) == 1 and not (question.asked.attitude or question.asked.tense):
                belief = tell(script, letter, script.facts[0]).beliefs(question.asked.chain)[-1]
                kept += [question.answer == (belief or "0")] * (question.fact is passage.facts[0])
    assert len(kept) > 50 and sum(kept) >= 0.98 * len(kept)


def test_a_held_out_question_has_one_right_option(public_data):
    public_data("fairytales")
    offering = [each for each in held_out_questions(0) if each.question.options]
    assert len(offering) > 100
    assert all(any(map(each.is_right, each.problem.choices)) for each in offering)
    assert not any(all(map(each.is_right, each.problem.choices)) for each in offering)


def test_litbanks_offsets_fall_on_its_pronouns_and_quotations(public_data):
    public_data("litbank")
    assert len(novels()) == 100
    passage = litbank_passages("1342_pride_and_prejudice_brat")[0]
    (husband,) = (who for who, names in passage.cast.items() if "Mr. Bennet" in names)
    assert {"he", "him"} <= {words(passage, span) for span, who in passage.mentions if who == husband}
    assert words(passage, passage.speakers[0][0]) == '"My dear Mr. Bennet,"'
    assert passage.speakers[0][1] != husband
