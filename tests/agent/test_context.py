"""A story that is too long for the model is refused from the model's small files, and no other is."""

import json
import shutil
import subprocess
import sys
from dataclasses import replace
from pathlib import Path

import pytest

from doxa.agent.api import open_reasoner
from doxa.agent.chat.store import ChatStore
from doxa.agent.models.context import refuse_long_story
from doxa.agent.parts import Parts
from doxa.agent.settings import Settings
from doxa.simulator import InputError, Monitor
from doxa.simulator.problem import Problem

QUESTION = "Where does Ida think the key is?"
EARLY = "need at least"


def story(moves):
    steps = [f"Ulf moved the key to the {('jar', 'box')[move % 2]}." for move in range(moves)]
    return Problem(("Ida and Ulf entered the kitchen.", "Ida put the key in the box.", *steps), QUESTION)


def is_refused(problem, own=None, **options):
    try:
        refuse_long_story(problem, Settings.checked(options), Monitor(), own)
    except InputError as error:
        return EARLY in str(error)
    return False


@pytest.fixture
def weightless(tiny, tmp_path):
    """A model's files without its weights, and with this config."""

    def make(config):
        folder = shutil.copytree(tiny("llama"), tmp_path / "model", ignore=shutil.ignore_patterns("*.safetensors"))
        (folder / "config.json").write_text(json.dumps(config))
        return str(folder)

    return make


@pytest.mark.parametrize("generator", ["guided", "free", "direct"])
def test_the_shortest_story_that_is_refused_is_too_long_for_the_engine_too(tiny, tmp_path, generator):
    folder = shutil.copytree(tiny("llama"), tmp_path / "model")
    config = json.loads((folder / "config.json").read_text()) | {"max_position_embeddings": 2048}
    (folder / "config.json").write_text(json.dumps(config))
    options = {"model": str(folder), "generator": generator, "backend": "transformers", "search": "greedy"}
    moves = next(moves for moves in range(200) if is_refused(story(moves), **options))
    reasoner = open_reasoner(Settings.checked(options | {"reply_tokens": 1}), Monitor())
    with pytest.raises(InputError, match=r"need [\d,]+ tokens, over the limit of 2,048"):
        reasoner.answer(story(moves))
    # Nor is it refused much later than it could be.
    assert reasoner.answer(story(moves * 3 // 4)).answer


def test_a_story_that_fits_only_for_an_opinion_is_left_to_the_engine():
    problem = next(each for moves in range(600, 1_900, 20) if is_refused(each := story(moves)))
    assert not is_refused(replace(problem, question="Why is Ida so cross with Ulf?"))


def test_a_model_that_thinks_is_asked_in_a_chat_which_keeps_no_room_for_later_steps():
    options = {"generator": "free", "backend": "transformers"}
    assert (is_refused(story(120), **options), is_refused(story(120), thinking_tokens=64, **options)) == (True, False)


def test_the_chat_refuses_it_too_and_keeps_the_story():
    _, (turn,) = ChatStore().say(None, " ".join([*story(1_000).steps, QUESTION]), Settings(), Monitor())
    assert EARLY in turn.reply
    assert (turn.answer, len(turn.context.story)) == (None, 1_002)


@pytest.mark.parametrize(
    ("config", "options", "refused"),
    [
        ({"max_position_embeddings": 1024}, {}, True),
        ({"n_positions": 1024}, {}, True),
        ({"text_config": {"max_position_embeddings": 1024}}, {}, True),
        ({"max_position_embeddings": 1024, "text_config": {"hidden_size": 8}}, {}, False),
        ({}, {}, False),
        ([], {}, False),
        ({"max_position_embeddings": 10**6}, {}, False),
        ({"max_position_embeddings": 10**6}, {"backend": "vllm"}, True),
        ({"max_position_embeddings": 1024}, {"generator": "uniform"}, False),
        ({"max_position_embeddings": 1024}, {"server": "localhost:1"}, False),
        ({"max_position_embeddings": 1024}, {"own": Parts(generator=object())}, False),
    ],
)
def test_only_a_context_that_is_known_and_used_refuses(weightless, config, options, refused):
    assert is_refused(story(1_900), model=weightless(config), **options) == refused


def test_a_language_model_pbm_has_a_context_too():
    options = {"generator": "uniform", "verifier": str(Path(__file__).parents[1] / "stored/format-1/lm-pbm")}
    assert (is_refused(story(1), **options), is_refused(story(1_900), **options)) == (False, True)


def test_it_is_refused_without_torch(weightless):
    script = """
import sys
from doxa.agent import ask
try:
    ask(sys.stdin.read(), model=sys.argv[1])
except Exception as error:
    print(error, {"torch", "transformers"} & set(sys.modules))
"""
    command = [sys.executable, "-c", script, weightless({"max_position_embeddings": 1024})]
    said = subprocess.run(command, input=" ".join([*story(300).steps, QUESTION]), capture_output=True, text=True).stdout
    assert EARLY in said
    assert said.endswith("shorten the story, choose another --model, or use `doxa solve`. set()\n")
