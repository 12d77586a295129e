import re
import subprocess
import sys
from pathlib import Path
from random import Random

import pytest

from doxa.simulator.scripts.augmentation import joined
from doxa.simulator.scripts.corpus import draw_examples, held_out_example, sources
from doxa.simulator.scripts.script import parse_script
from doxa.simulator.scripts.templates import composed
from doxa.simulator.scripts.variant import faults, tell

ROOT = Path(__file__).parents[2]
OCARINA, KILN = re.findall(r"```text\n(.*?)```", (ROOT / "docs/scripts.md").read_text("utf-8"), re.DOTALL)


def told(source, letter):
    script = parse_script(source)
    return tell(script, letter, script.facts[0])


def test_every_shipped_script_agrees_with_its_own_expectations():
    scripts = [OCARINA, KILN, *sources("train"), *sources("held-out")]
    assert len(scripts) > 2000
    assert [(source.splitlines()[0], fault) for source in scripts for fault in faults(source)] == []


def test_a_variant_is_plain_text_with_its_values_and_people():
    variant = told(OCARINA, "b")
    text = " ".join(variant.steps)
    assert variant.steps[3] == "Ashamed, the lad radios her and confesses."
    assert [text[start:end] for start, end, _ in variant.spans] == ["accordion case", "butter churn"]
    assert [text[start:end] for start, end, who in variant.people if who == "B"] == ["Her nephew", "the lad"]
    assert variant.beliefs(["A"]) == ["1", "1", "1", "2", "2"]
    assert variant.beliefs([]) == ["1", "1", "2", "2", "2"]


@pytest.mark.parametrize(("variant", "expected"), [("a", "1211"), ("c", "2222"), ("d", "3233"), ("f", "1212")])
def test_marks_give_higher_order_beliefs(variant, expected):
    labelled = told(OCARINA, variant)
    assert "".join(labelled.beliefs(chain)[-1] for chain in ("A", "B", "AB", "BA")) == expected


def test_flashbacks_returns_and_empty_places():
    source = """# x
    cast: A f Ida; B m Ulf
    Ulf puts the key in the [jar]{2 B}. Ida had left it in the [box]{1 past A B}.
    (a) He puts it [back]{3 back B}.
    (b) She finds the box empty.{gone A}
    about 1 2 3: Where | the key is
    expect: a=1 b=?"""
    assert not list(faults(source))
    assert told(source.replace("{3 back B}", "{3 B}"), "a").beliefs("B") == ["2", "2", "3"]
    assert told(source, "b").beliefs([], at_start=True)[-1] == "1"


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [
        ("a=1", "a=2", "by the marks A believes 1"),
        ("{2 A now}", "{2 C now}", "nobody in the cast"),
        ("[dovecote]{3", "[dovecote{3", "stray"),
        ("{2 A}", "{7 A}", "no words"),
        ("{Zelia}", "{Nobody}", "not one of the cast"),
        (" f=1", "", "lacks variant f"),
    ],
)
def test_a_fault_is_named(old, new, message):
    assert message in " ".join(faults(OCARINA.replace(old, new)))


def test_the_checker_fails_on_a_faulty_file(tmp_path):
    (path := tmp_path / "scripts.txt").write_text(KILN + OCARINA.replace("a=1", "a=2"))
    done = subprocess.run([sys.executable, "-m", "doxa.simulator.scripts", path], capture_output=True, text=True)
    assert (done.returncode, done.stdout.splitlines()[-1]) == (1, "2 scripts, 1 faults")


def test_varying_a_script_changes_no_belief():
    for number, source in enumerate(sources("train")[::7]):
        (plain,), (varied,) = (draw_examples(Random(number), source, 0, 1, vary) for vary in (False, True))
        if len(parse_script(source).facts) == 1 and varied.variant.spans:
            for chain in ("", "A", "B", "AB"):
                assert varied.variant.beliefs(chain)[-1] == plain.variant.beliefs(chain)[-1]


def test_joining_drops_only_a_subject_that_is_the_same():
    text = "Zelia puts it in the [box]{1 A}. She leaves.{2 A} The lad grins. Zelia returns."
    told = {joined(text, parse_script(OCARINA), seed, rate=1) for seed in range(60)}
    assert "Zelia puts it in the [box]{1 A} and leaves.{2 A} The lad grins; Zelia returns." in told
    assert all("Zelia returns" in each for each in told)


def test_composed_scripts_have_no_faults():
    assert [fault for seed in range(300) for fault in faults(composed(Random(seed)))] == []


def test_clues_are_the_steps_that_tell_variants_apart():
    examples = draw_examples(Random(0), OCARINA, 0, 6, vary=False)
    (rung,) = (example for example in examples if "radios" in " ".join(example.variant.steps))
    assert rung.clues("A", 2) == [None, None, None, True, None]


def test_a_held_out_example_has_one_right_option():
    examples = [
        example for number in range(150) if (example := held_out_example(0, number, testing=False)).asked.options
    ]
    assert len(examples) > 20
    assert all(sum(map(example.is_right, example.problem.choices)) == 1 for example in examples)
