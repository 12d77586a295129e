"""What every generator must do, on every engine.

`transformers serve` is started here. It and the local engine are held to the contract on a tiny model, and then
each write a step on the real one. vLLM is tested on the real model where it is installed, and so is each server
whose address is in DOXA_TEST_SERVERS.
"""

import json
import os
import socket
import subprocess
import sys
import time
from importlib.util import find_spec
from pathlib import Path

import pytest
import torch
import transformers

from doxa.agent import ask
from doxa.agent.engines.backends import open_engine
from doxa.agent.engines.protocol import Completion, Request
from doxa.agent.engines.server import Server
from doxa.agent.generators.protocol import Sampling
from doxa.agent.reasoner import Reasoner
from doxa.agent.settings import DEFAULT_MODEL, Settings
from doxa.simulator import DoxaError, InputError, Monitor, Problem, TraceStep, reader

PROBLEM = Problem(("Ida puts the key in the box.", "Ulf moves the key to the jar."), "Where is the key?")
PLACES = ["transformers", "vllm", "transformers serve", *os.environ.get("DOXA_TEST_SERVERS", "").split()]


@pytest.fixture(scope="module")
def tiny_model(lm, tmp_path_factory):
    """Random weights, with the real model's tokenizer and chat template."""
    sizes = {"hidden_size": 8, "intermediate_size": 8, "num_hidden_layers": 1, "num_attention_heads": 2}
    config = transformers.LlamaConfig(vocab_size=len(lm.tokenizer), initializer_range=1.0, **sizes)
    folder = tmp_path_factory.mktemp("model")
    with torch.random.fork_rng():
        torch.manual_seed(0)
        transformers.LlamaForCausalLM(config).save_pretrained(folder)
    lm.tokenizer.save_pretrained(folder)
    return str(folder)


@pytest.fixture(scope="module")
def served(lm, tmp_path_factory):
    """It loads whichever model a request names."""
    with socket.socket() as free:
        free.bind(("127.0.0.1", 0))
        port = str(free.getsockname()[1])
    command = [Path(sys.executable).with_name("transformers"), "serve", "--dtype", "float32"]
    log = tmp_path_factory.mktemp("server") / "log"
    with log.open("wb") as output:
        process = subprocess.Popen([*command, "--host", "127.0.0.1", "--port", port], stdout=output, stderr=output)
    try:
        for _ in range(360):
            try:
                yield Server(Settings(server=f"127.0.0.1:{port}"), Monitor()).url
                return
            except DoxaError:
                assert process.poll() is None, log.read_text()
                time.sleep(0.5)
        pytest.fail(f"The server did not start: {log.read_text()}")
    finally:
        process.terminate()
        process.wait()


@pytest.fixture(
    params=[("uniform", "transformers"), *((kind, at) for at in PLACES for kind in ("guided", "free"))], ids=str
)
def options(request, tiny_model):
    kind, place = request.param
    if place == "vllm" and not find_spec("vllm"):
        pytest.skip("needs vLLM: make install-gpu")
    model = tiny_model if place.startswith("transformers") else DEFAULT_MODEL
    return {"generator": kind, "model": model} | located(place, request)


def located(place, request):
    if place in ("transformers", "vllm"):
        return {"backend": place}
    return {"server": request.getfixturevalue("served") if place == "transformers serve" else place}


def proposer(options, temperature, distinct=False):
    tools = Reasoner(Settings(**options), Monitor()).tools
    offered = reader.options(tools.readers[-1].read(PROBLEM)) if tools.readers else ()
    return tools.generator.proposer(PROBLEM, Sampling(0, temperature, distinct, offered))


def test_each_trace_gets_as_many_steps_as_were_asked_for(options):
    traces = [[TraceStep(PROBLEM.steps[0], belief, remark="Ida sees it.")] for belief in ("box", None)]
    proposals = proposer(options, 1.5).propose(traces, [4, 1])
    assert [sum(steps.values()) for steps in proposals] == [4, 1]
    for step in (step for steps in proposals for step in steps):
        assert (step.text, step.score) == (PROBLEM.steps[1], None)
        assert step.parsed or step.belief is None
        assert options["generator"] == "free" or step.belief in (None, "box", "jar")
    assert options["generator"] != "free" or len(proposals[0]) > 1


def test_at_temperature_zero_every_draw_is_the_same(options):
    (proposals,) = proposer(options, 0).propose([()], [3])
    assert sum(proposals.values()) == 3
    assert len(proposals) == 1 or options["generator"] == "uniform"


@pytest.mark.parametrize("search", ["bon", "beam"])
def test_a_search_gives_whole_traces_and_counts_their_tokens(options, search):
    result = Reasoner(Settings(**options, search=search, n=3, verifier="pbm"), Monitor()).answer(PROBLEM)
    assert result.traces == (3 if search == "bon" else 1)
    assert all(tuple(step.text for step in candidate.steps) == PROBLEM.steps for candidate in result.candidates)
    assert result.status == "unverified" or result.answer == "jar"
    assert (result.tokens.prompt > 0) == (result.tokens.generated > 0) == (options["generator"] != "uniform")


@pytest.mark.parametrize("kind", ["guided", "free"])
@pytest.mark.parametrize("place", ["transformers", "transformers serve"])
def test_the_real_model_writes_a_step(kind, place, request):
    problem = Problem(PROBLEM.steps[:1], PROBLEM.question)
    settings = Settings(generator=kind, search="bon", n=1, temperature=0, verifier="pbm", **located(place, request))
    result = Reasoner(settings, Monitor()).answer(problem)
    (step,) = result.steps
    assert step.parsed or step.remark
    assert result.status == "unverified" or result.answer == "box"
    assert min(result.tokens.prompt, result.tokens.generated) > 0


@pytest.fixture(params=[place for place in PLACES if place != "transformers serve"])
def engine(request):
    """The real model, wherever Doxa can begin its reply."""
    if request.param == "vllm" and not find_spec("vllm"):
        pytest.skip("needs vLLM: make install-gpu")
    opened = open_engine(Settings(**located(request.param, request)), Monitor())
    return opened if opened.continues else pytest.skip("this server only chats")


def test_a_completion_says_what_ended_it(engine):
    turns = [f"{PROBLEM.steps[0]} {PROBLEM.question}"]
    asked = [
        Request(turns, 12, prefill="The key is in the [", stop=("]",)),
        Request(turns, 12, prefill="Ida put it in the", stop=("]",)),
        Request(turns, 1, prefill="Ida put it in the", stop=("]",)),
    ]
    stopped, ended, cut = (reply.completions[0] for reply in engine.write(asked, Monitor()))
    assert (stopped.text[:3], stopped.ending, stopped.cut, stopped.raw) == ("box", "]", False, f"{stopped.text}]")
    assert (ended, cut) == (Completion(" box."), Completion(" box", cut=True))


def test_likelihoods_are_those_of_one_plain_pass_over_the_rendered_prompt(engine, lm):
    if not engine.shows_likelihoods:
        pytest.skip("this server shows no likelihoods")
    request = Request([PROBLEM.question], 0, prefill="Answer:", choices=[" box", " in the red jar", " Ida's café"])
    prompt, expected = engine.rendered(request), []
    for choice in request.choices:
        tokens, start = torch.tensor(lm.encode(prompt + choice)), len(lm.encode(prompt))
        with torch.inference_mode():
            chances = lm.model(tokens[None]).logits[0, start - 1 : -1].log_softmax(-1)
        expected.append(float(chances.gather(1, tokens[start:, None]).sum()))
    assert engine.session(Monitor()).likelihoods(request) == pytest.approx(expected, rel=0.01)


def test_a_question_beyond_beliefs_gets_a_served_models_own_view(served):
    problem = Problem(("Bob spills the soup.", "Ann says that he is a real genius."), "Why does Ann say that?")
    result = Reasoner(Settings(server=served), Monitor()).answer(problem)
    assert (result.status, result.traces) == ("unverified", 0)
    assert result.steps[-1].remark
    assert result.tokens.generated > 0


@pytest.mark.skipif(bool(find_spec("vllm")), reason="vLLM is installed")
def test_a_missing_vllm_is_explained():
    with pytest.raises(InputError, match="make install-gpu"):
        Reasoner(Settings(backend="vllm"), Monitor())


@pytest.mark.parametrize("place", PLACES)
def test_a_reading_is_asked_for_and_a_useless_one_is_refused(place, tiny_model, request, monkeypatch):
    """vLLM and llama.cpp hold a model to the schema. Elsewhere the tiny model writes no JSON."""
    if place == "vllm" and not find_spec("vllm"):
        pytest.skip("needs vLLM: make install-gpu")
    if place.startswith("transformers"):
        monkeypatch.setattr("doxa.agent.readers.model._SCENE_TOKENS", 0)
        with pytest.raises(InputError, match="not the JSON"):
            ask(
                "Ida left.",
                "Who left?",
                reader="model",
                generator="uniform",
                model=tiny_model,
                **located(place, request),
            )
        return
    engine = open_engine(Settings(**located(place, request)), Monitor())
    stance = {"type": "object", "properties": {"stance": {"enum": ["unaware"]}}, "additionalProperties": False}
    (reply,) = engine.write([Request(["Say hello."], 60, schema=stance | {"required": ["stance"]})], Monitor())
    assert json.loads(reply.completions[0].text) == {"stance": "unaware"}
