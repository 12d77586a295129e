"""Whatever a causal model scores begins with its BOS token, once."""

import shutil
from contextlib import contextmanager

import pytest
from tokenizers.processors import TemplateProcessing
from transformers import AutoTokenizer

from doxa.agent.engines.local import LocalEngine
from doxa.agent.engines.protocol import Request
from doxa.agent.models.pool import shared_pool
from doxa.analysis.gelp.judges import LikelihoodJudge
from doxa.analysis.rsa.ratings import ExpectedRatings
from doxa.analysis.sparsity import measures
from doxa.analysis.sparsity.inputs import tokenized
from doxa.analysis.sparsity.probes import Probe, score_probes
from doxa.analysis.sparsity.settings import SparsitySettings
from doxa.analysis.sparsity.stories import written_items
from doxa.analysis.sparsity.texts import Prompt, Question, Subject, Texts
from doxa.simulator import Monitor
from doxa.simulator.problem import Problem
from doxa.verifier.lm.prompt import Wording

BOS = 1
ITEMS = written_items("held-out", 1, 0)
SUBJECT = Subject("sums", [], [Question("1 + 1?", ("1", "2"), 1)])
SCORERS = {
    "ToM": lambda lm: score_probes(lm, [Probe.of(ITEMS[0])], 0, Monitor()),
    "MMLU": lambda lm: measures.mmlu_grades(lm, SUBJECT, 0, Monitor()),
    "localization": lambda lm: measures.repetitions(lm, [[20, 21]], Monitor()),
    "rsa": lambda lm: ExpectedRatings(LocalEngine(lm), Monitor())([Request(["How sure?"], 1)]),
    "gelp": lambda lm: LikelihoodJudge(LocalEngine(lm), Monitor(), 1)([("It rains.", "It is wet.")]),
}


@pytest.fixture(scope="module")
def marking(tiny, tmp_path_factory):
    """A base model whose tokenizer marks a text as a template says."""

    def make(template):
        folder = shutil.copytree(tiny("llama"), tmp_path_factory.mktemp("marking"), dirs_exist_ok=True)
        tokenizer = AutoTokenizer.from_pretrained(folder)
        marks = [(mark, token) for token, mark in enumerate(tokenizer.convert_ids_to_tokens([0, 1, 2]))]
        single = template.format(*(mark for mark, _ in marks))
        tokenizer.backend_tokenizer.post_processor = TemplateProcessing(single, special_tokens=marks)
        tokenizer.backend_tokenizer.save(str(folder / "tokenizer.json"))
        (folder / "chat_template.jinja").unlink()
        return shared_pool().get(str(folder), "generator", Monitor())

    return make


@contextmanager
def watched(lm):
    read = []
    with lm.model.get_input_embeddings().register_forward_pre_hook(lambda _, given: read.append(given[0].flatten())):
        yield read


@pytest.mark.parametrize(("template", "bos"), [("$A", []), ("{1} $A", [1]), ("{0} {1} $A {2}", [0, 1]), ("$A {2}", [])])
def test_a_text_gets_what_its_tokenizer_puts_before_it_and_nothing_after(marking, template, bos):
    lm = marking(template)
    assert lm.encode_text("the box") == [*bos, *lm.encode("the box")]


@pytest.mark.parametrize("scorer", SCORERS)
def test_the_model_reads_it_first_and_once(marking, scorer):
    with watched(lm := marking("{1} $A")) as read:
        SCORERS[scorer](lm)
    assert (read[0][0], read[0].tolist().count(BOS)) == (BOS, 1)


def test_the_language_model_pbm_reads_it(marking):
    prompt = Wording(marking("{1} $A").tokenizer).prompt(Problem(("Ida leaves.",), "Where is Ida?"))
    assert (prompt[0], prompt.count(BOS)) == (BOS, 1)


def test_each_block_has_it_and_no_text_for_a_gradient_does(marking):
    prose = " ".join(item.story for item in written_items("train", 3, 0))
    texts = Texts([Prompt("It is in the", "box")], prose, ITEMS, ITEMS, [], prose, [])
    settings = SparsitySettings(block_length=32, blocks=3, samples=2)
    marked, plain = (tokenized(texts, marking(template), settings) for template in ("{1} $A", "$A"))
    assert (marked.tom, marked.general) == (plain.tom, plain.general)
    for ours, theirs in zip(marked.blocks + marked.choosing_blocks, plain.blocks + plain.choosing_blocks, strict=True):
        assert (ours.tokens, ours.supervised) == ([BOS, *theirs.tokens[:-1]], 31)
    assert {text[0] for text in marked.watched} == {BOS}
