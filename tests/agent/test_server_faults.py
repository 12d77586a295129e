"""A mock stands in for the faults that a real server will not show on demand."""

import json
import time
from threading import Event, Lock, Timer

import pytest

from doxa.agent import ask
from doxa.agent.engines.dialects import kind_of
from doxa.agent.engines.protocol import Completion, Request
from doxa.agent.engines.server import Server
from doxa.agent.settings import Settings, base_url
from doxa.analysis.api import bench
from doxa.analysis.catalogue import resume
from doxa.analysis.runs import Run
from doxa.simulator import Cancelled, DoxaError, InputError, Monitor, Notice

STORY = "Ida puts the key in the box and leaves. Ulf moves it to the jar. Where will Ida look?"


def refusal(status, message, headers=None):
    return status, headers or {}, {"error": {"message": message}}


def write(server, n=1, monitor=None, request=None, **settings):
    monitor = monitor or Monitor()
    engine = Server(Settings(server=server.url, **settings), monitor)
    (reply,) = engine.write([request or Request(["Hello"], 8, n, temperature=0.8)], monitor)
    return [completion.text for completion in reply.completions]


@pytest.mark.parametrize("most", [1, 3])
def test_missing_choices_are_topped_up_with_other_seeds(mock_server, most):
    server = mock_server(lambda body, number: [f"{number} {at}" for at in range(min(most, body.get("n", 1)))])
    assert len(set(write(server, 10, send_seed=True))) == 10
    assert len({body["seed"] for body in server.bodies}) == len(server.bodies)


@pytest.mark.parametrize(
    ("entry", "kind"),
    [
        ({"owned_by": "HuggingFaceTB", "created": 0, "status": {"value": "loaded"}}, "transformers"),
        ({"owned_by": "HuggingFaceTB", "created": 1700000000.25}, "transformers"),
        ({"owned_by": "library", "created": 1700000000}, "Ollama"),
        ({"owned_by": "unsloth", "id": "hf.co/unsloth/Qwen3-4B-GGUF:Q4_K_M"}, "Ollama"),
        ({"owned_by": "openai", "id": "ft:gpt-4o-mini:acme::a1"}, "chat"),
        ({"id": "qwen/qwen3-4b:free"}, "chat"),
        ({"owned_by": "vllm", "created": 1700000000}, "vLLM"),
    ],
)
def test_a_server_is_told_by_its_list_of_models(entry, kind):
    assert kind_of(entry) == kind


def test_no_seed_is_sent_unasked(mock_server):
    server = mock_server(lambda *_: ["Hi"])
    write(server)
    assert "seed" not in server.bodies[0]


def test_what_a_server_refuses_is_left_out_and_said(mock_server):
    def reply(body, number):
        if "max_tokens" in body:
            return refusal(400, "'max_tokens' is not supported with this model. Use 'max_completion_tokens' instead.")
        if "temperature" in body:
            return refusal(400, "Unsupported value: 'temperature' does not support 0.8.")
        return refusal(400, "'n' must be at most 2") if body.get("n", 1) > 2 else ["Hi"] * body.get("n", 1)

    reports = []
    assert write(mock_server(reply), 7, Monitor(reports.append)) == ["Hi"] * 7
    assert ["`temperature`" in report.message for report in reports if isinstance(report, Notice)] == [True]


def test_temperature_is_kept_where_it_is_refused_only_beside_top_p(mock_server):
    both = refusal(400, "`temperature` and `top_p` cannot both be specified for this model. Please use only one.")
    server = mock_server(lambda body, _: both if {"temperature", "top_p"} <= set(body) else ["Hi"])
    Server(Settings(server=server.url), Monitor()).write([Request(["Hello"], 8)] * 5, Monitor())
    assert [body.get("temperature") for body in server.bodies if "top_p" not in body] == [0] * 5


def test_a_base_model_on_vllm_is_given_raw_text(mock_server):
    untemplated = refusal(400, "you must provide a chat template")
    server = mock_server(lambda *_: [" jar"], owner="vllm", template=lambda *_: untemplated)
    assert write(server, request=Request(["Where?"], 8, prefill="In the")) == [" jar"]
    assert server.bodies[-1]["prompt"] == "Where?\n\nIn the"


def test_a_template_whose_text_loses_tokens_is_sent_as_tokens(mock_server):
    server = mock_server(lambda *_: ["Hi"], owner="vllm", template=lambda *_: (200, {}, {"tokens": [0, ord("Q"), 0]}))
    write(server, request=Request(["Q"], 8, prefill="A"))
    assert server.bodies[-1]["prompt"] == [0, ord("Q"), 0, ord("A")]


@pytest.mark.parametrize("owner", ["vllm", "llamacpp"])
def test_no_reply_is_begun_in_a_template_that_cannot_be_seen(mock_server, owner):
    server = mock_server(lambda *_: ["Hi"], owner=owner)
    engine = Server(Settings(server=server.url), Monitor())
    assert not (engine.continues or engine.shows_likelihoods)
    assert write(server) == ["Hi"]


def test_a_key_that_may_complete_but_not_list_is_enough(mock_server):
    assert write(mock_server(lambda *_: ["Hi"], listing=401), model="mock") == ["Hi"]
    with pytest.raises(DoxaError, match=r"401.*DOXA_API_KEY"):
        Server(Settings(server=mock_server(lambda *_: refusal(401, "Who?"), listing=401).url), Monitor())


PROVIDER = {"code": 502, "message": "Provider returned error", "metadata": {"raw": "The model is down"}}


@pytest.mark.parametrize(
    ("body", "said"),
    [
        ({"error": PROVIDER}, "502.*Provider returned error: The model is down"),
        ({"choices": [{"message": {"content": "[ja"}, "finish_reason": "error", "error": PROVIDER}]}, "model is down"),
        ({"error": {"code": 402, "message": "Insufficient credits"}}, "Insufficient credits.*Add credit"),
        ({"error": "No such route"}, "No such route"),
    ],
)
def test_an_error_inside_a_200_is_reported_in_its_own_words(mock_server, body, said):
    with pytest.raises(DoxaError, match=said):
        write(mock_server(lambda *_: (200, {}, body)))


def test_an_error_inside_a_200_is_waited_out_or_learnt_from_as_any_other(mock_server):
    def reply(body, number):
        error = {"code": 429, "message": "Slow down"} if number < 7 else {"code": 400, "message": "Bad top_p"}
        return (200, {}, {"error": error}) if "top_p" in body else ["Hi"]

    assert write(mock_server(reply)) == ["Hi"]


@pytest.mark.parametrize("reason", ["length", "content_filter", "abort"])
def test_a_reply_that_was_not_finished_is_cut(mock_server, reason):
    body = {"choices": [{"message": {"content": "In the [ja"}, "finish_reason": reason}]}
    engine = Server(Settings(server=mock_server(lambda *_: (200, {}, body)).url), Monitor())
    assert engine.write([Request(["Where?"], 8)], Monitor())[0].completions == [Completion("In the [ja", cut=True)]


def test_vllm_gives_the_likelihood_of_each_choice_alone(mock_server):
    def reply(body, number):
        chances = [None, *({token: {"logprob": -token / 100}} for token in body["prompt"][1:])]
        return 200, {}, {"choices": [{"prompt_logprobs": chances}], "usage": {"prompt_tokens": len(chances)}}

    server = mock_server(reply, owner="vllm", template=lambda said, _: f"{said[0]['content']}<think>")
    session = Server(Settings(server=server.url), Monitor()).session(Monitor())
    assert session.likelihoods(Request(["Q"], 1, prefill="A:", choices=["d", "de"])) == pytest.approx([-1, -2.01])
    asked = sorted("".join(map(chr, body["prompt"])) for body in server.bodies)
    assert asked == ["Q<think></think>A:d", "Q<think></think>A:de"]
    assert session.usage.prompt == len("".join(asked))


def test_retry_after_holds_back_every_request(mock_server):
    times = []

    def reply(body, number):
        times.append(time.monotonic())
        return refusal(429, "Slow down", {"Retry-After": "0.4"}) if number == 1 else ["Hi"]

    engine = Server(Settings(server=mock_server(reply).url, concurrency=1), Monitor())
    assert len(engine.write([Request(["Hello"], 8)] * 3, Monitor())) == 3
    assert min(times[1:]) - times[0] >= 0.4


@pytest.mark.parametrize("wait", ["86400", "Fri, 01 Jan 2100 00:00:00 GMT"])
def test_a_wait_of_a_day_is_reported_and_not_sat_out(mock_server, wait):
    with pytest.raises(DoxaError, match="stays busy"):
        write(mock_server(lambda *_: refusal(429, "Quota", {"Retry-After": wait})))


@pytest.mark.parametrize(
    "busy",
    [
        refusal(503, "Loading model"),
        (503, {}, {"error": "The model is loading"}),
        refusal(429, "Slow down", {"Retry-After": f"Fri, 01 Jan {10**30} 00:00:00 GMT"}),
    ],
)
def test_a_server_that_names_no_wait_is_outlasted(mock_server, busy):
    server = mock_server(lambda _, number: busy if number < 7 else ["Hi"])
    assert write(server) == ["Hi"]
    assert all(body == server.bodies[0] for body in server.bodies)


def test_concurrency_is_bounded(mock_server):
    state, lock = {"open": 0, "most": 0}, Lock()

    def reply(body, number):
        with lock:
            state["open"] += 1
            state["most"] = max(state.values())
        time.sleep(0.05)
        with lock:
            state["open"] -= 1
        return ["Hi"]

    write(mock_server(reply), 20, concurrency=3)
    assert 1 < state["most"] <= 3


NONSENSE = [b"<html>Welcome</html>", b"", b"[]", {"choices": []}, {"choices": [{}]}, {"choices": [{"message": 3}]}]


@pytest.mark.parametrize("fault", [None, refusal(500, "Oops"), *((200, {}, body) for body in NONSENSE)])
def test_a_passing_fault_is_retried_and_a_lasting_one_reported(mock_server, fault):
    assert write(mock_server(lambda _, number: fault if number < 3 else ["Hi"])) == ["Hi"]
    with pytest.raises(DoxaError, match=r"127\.0\.0\.1") as raised:
        write(mock_server(lambda *_: fault))
    assert raised.value.exit_status == 1


@pytest.mark.parametrize("fault", [refusal(500, "Oops"), refusal(400, "Filtered"), (200, {}, b"?")])
def test_a_fault_on_one_prompt_alone_is_that_questions(mock_server, fault):
    server = mock_server(lambda body, _: fault if body["messages"][0]["content"] == "Hello" else ["Hi"])
    with pytest.raises(InputError, match="cannot answer this question"):
        write(server)
    assert write(mock_server(lambda _, number: fault if number == 1 else ["Hi"])) == ["Hi"]


def test_a_silent_server_times_out_or_is_cancelled(mock_server):
    released, monitor = Event(), Monitor()
    server = mock_server(lambda *_: released.wait(30) and None)
    with pytest.raises(DoxaError, match="--timeout"):
        write(server, timeout=0.5)
    Timer(0.3, monitor.stop.set).start()
    with pytest.raises(Cancelled):
        write(server, monitor=monitor)
    released.set()


def test_a_server_that_trickles_meets_the_deadline(mock_server):
    def trickle():
        for _ in range(100):
            time.sleep(0.05)
            yield b" "
        yield json.dumps({"choices": [{"message": {"content": "Hi"}}]}).encode()

    with pytest.raises(DoxaError, match="--timeout"):
        write(mock_server(lambda *_: (200, {}, trickle())), timeout=0.5)


def test_an_absent_server_is_reported_with_a_command(dead_address):
    with pytest.raises(DoxaError, match=r"Cannot reach .* `vllm serve \S+ --port \d+`"):
        ask(STORY, server=dead_address)


def test_the_model_is_the_only_one_served_or_must_be_named(mock_server):
    assert Server(Settings(server=mock_server(None).url), Monitor()).record()["name"] == "mock"
    with pytest.raises(InputError, match="one of: a, b"):
        write(mock_server(None, models=["a", "b"]))


def test_a_redirect_is_not_followed(mock_server):
    other = mock_server(lambda *_: ["Hi"])
    with pytest.raises(DoxaError, match="307"):
        write(mock_server(lambda *_: (307, {"Location": f"{other.url}/v1/chat/completions"}, b"")))
    assert not other.bodies


def test_a_prompt_that_is_refused_or_cut_fails_that_question(mock_server):
    with pytest.raises(InputError, match="too long"):
        write(mock_server(lambda *_: refusal(400, "This model's maximum context length is 64 tokens.")))
    cut = {"choices": [{"message": {"content": "Hi"}}], "usage": {"prompt_tokens": 2048}}
    with pytest.raises(InputError, match="read only 2,048 tokens"):
        write(mock_server(lambda *_: (200, {}, cut)), request=Request(["word " * 3000], 8))


@pytest.mark.parametrize("url", ["localhost:8000", "http://localhost:8000/v1/", "localhost:8000/v1/chat/completions"])
def test_an_address_is_taken_however_it_is_written(url):
    assert base_url(url) == "http://localhost:8000/v1"


@pytest.mark.parametrize(
    "url", ["ftp://localhost", "http://", "localhost:x", "a b", "me:key@localhost", "localhost?key=1"]
)
def test_a_bad_address_is_refused(url):
    with pytest.raises(InputError):
        Settings.checked({"server": url})


def test_a_chat_api_does_best_of_n_in_one_request_and_is_costed(mock_server):
    traces = ["Step 1: [box]\nStep 2: [jar]"] * 3 + ["<think>Step 2: [jar]</think>Step 1: [box]\nStep 2: Away. [box]"]
    server = mock_server(lambda *_: traces)
    prices = {"price_prompt": 2, "price_generated": 8}
    result = ask(STORY, server=server.url, generator="free", search="bon", n=4, verifier="pbm", **prices)
    assert (result.answer, result.status, result.traces, result.distinct) == ("box", "verified", 4, 2)
    assert (len(server.bodies), result.tokens.prompt, result.tokens.generated) == (1, 100, 40)
    assert result.tokens.scored > 20
    assert result.cost == pytest.approx(520e-6)


@pytest.mark.parametrize("generator", ["guided", "free"])
@pytest.mark.parametrize("search", ["bon", "beam"])
@pytest.mark.parametrize("owner", ["vllm", "nobody"])
@pytest.mark.parametrize("text", ["", "\x00]][[ 𝔘", "Step 1: [jar]\nStep 2: [jar]", "<think>[box]"])
def test_nonsense_is_never_wrongly_verified(mock_server, generator, search, owner, text):
    server = mock_server(lambda body, _: [text] * body.get("n", 1), owner=owner, template=lambda *_: "Reply:")
    result = ask(STORY, server=server.url, generator=generator, search=search, n=4, verifier="pbm")
    offered_the_rest = (generator, search) == ("guided", "beam") and "jar" in text
    assert result.status == "unverified" or (offered_the_rest and result.answer == "box")


def test_a_run_that_loses_its_server_keeps_its_items_and_no_key(mock_server, tmp_path, monkeypatch):
    monkeypatch.setenv("DOXA_API_KEY", "secret-word")
    names, down = ["Ida", "Ann", "Eve", "Mia", "Zoe", "Uma"], {"Zoe"}
    rows = [
        {"story": f"{name} puts the key in the box.", "question": "Where is the key?", "answer": "box"}
        for name in names
    ]
    (tmp_path / "questions.jsonl").write_text("\n".join(map(json.dumps, rows)))

    def reply(body, number):
        return None if any(name in body["messages"][-1]["content"] for name in down) else ["[box]"]

    server, out = mock_server(reply), tmp_path / "run"
    with pytest.raises(DoxaError, match="doxa runs resume"):
        bench(tmp_path / "questions.jsonl", out=out, server=server.url, parallel=2, baselines=False)
    kept = list(Run(out).rows())
    assert 3 <= len(kept) < 6
    down.clear()
    server.bodies.clear()
    outcome = resume(Run(out), Monitor())
    assert list(Run(out).rows())[: len(kept)] == kept
    assert (outcome["n"], outcome["accuracy"], outcome["tokens"]["generated"]) == (6, 1, 60)
    assert len(server.bodies) == 6 - len(kept)
    assert server.keys == {"Bearer secret-word"}
    assert not any(b"secret-word" in path.read_bytes() for path in out.iterdir())


def test_a_refused_key_is_not_repeated(mock_server, monkeypatch):
    monkeypatch.setenv("DOXA_API_KEY", "secret-word")
    with pytest.raises(DoxaError, match=r"Wrong key: <key>.*DOXA_API_KEY"):
        write(mock_server(lambda *_: refusal(401, "Wrong key: secret-word")))
