"""One scripted model that thinks, behind every engine. It is their handling of its words that is tested."""

import copy
import sys
from dataclasses import dataclass, replace
from types import SimpleNamespace

import pytest
import torch

from doxa.agent import ask
from doxa.agent.engines import local, vllm
from doxa.agent.engines.protocol import Completion, Request, Weigher
from doxa.agent.engines.server import Server
from doxa.agent.engines.thinking import without_thinking
from doxa.agent.models.chat_template import opening
from doxa.agent.settings import Settings
from doxa.simulator import Monitor

THOUGHT, ANSWER = "Perhaps the [vase], or so Olek would say. " * 6, "She is away. [tin] So."
HEADER, FINAL = "<|start|>assistant", "<|channel|>final<|message|>"
SPECIAL = ["<|start|>", "<|channel|>", "<|message|>", "<|end|>", "[THINK]", "[/THINK]"]
QUESTION = Request(["Where is the coin?"], 24)


@dataclass(frozen=True)
class Model:
    cue: str
    """The end of its template."""
    start: str = "<think>"
    end: str = "</think>"
    thought: str = THOUGHT
    answer: str = ANSWER

    def __call__(self, prompt):
        begun = prompt.rpartition("Reply:")[2]
        if self.start in begun and self.end not in begun:
            return self.thought + self.end + self.answer
        return self.answer if begun.removeprefix(HEADER) else self.start + self.thought + self.end + self.answer


MODELS = {
    "opened by the template": Model("<think>\n"),
    "with a switch": Model("{% if not enable_thinking %}<think>\n\n</think>\n\n{% endif %}"),
    "opened by the model": Model("", "◁think▷", "◁/think▷"),
    "special tokens": Model("", "[THINK]", "[/THINK]"),
    "channels": Model(HEADER, "<|channel|>analysis<|message|>", f"<|end|>{HEADER}{FINAL}"),
}
CONTINUING = ["transformers", "vLLM", "vllm", "llamacpp"]
any_model = pytest.mark.parametrize("model", MODELS.values(), ids=MODELS)


@pytest.fixture(scope="module")
def tokenizer(lm):
    own = copy.deepcopy(lm.tokenizer)
    own.add_special_tokens({"additional_special_tokens": SPECIAL})
    return own


@pytest.fixture
def engine(lm, tokenizer, mock_server, monkeypatch):
    """`vLLM` is in the process. A place in lower case, but for `transformers`, is the owner that a server names."""

    def make(place, model, thinking_tokens=0):
        tokenizer.chat_template = "{% for m in messages %}{{ m.content }} {% endfor %}Reply:{{ '' }}" + model.cue
        tokenizer.chat_template += "{{ '' }}"

        def generate(prompt, most, stops=(), skips_special=False):
            tokens = tokenizer.encode(model(prompt))
            text = tokenizer.decode(tokens[:most], skip_special_tokens=skips_special)
            if stop := min((stop for stop in stops if stop in text), key=text.index, default=None):
                return {"text": text.partition(stop)[0], "finish_reason": "stop", "stop_reason": stop}
            return {"text": text, "finish_reason": "length" if len(tokens) >= most else "stop", "stop_reason": None}

        def template(said, thinks):
            return tokenizer.apply_chat_template(said, tokenize=False, enable_thinking=thinks)

        def decode(lm, jobs, monitor):
            return [[(written(job.draft), job.count)] for job in jobs]

        def written(draft):
            read = None
            while draft.progress < 1:
                if draft.tokens != read:
                    due = iter([*tokenizer.encode(model(tokenizer.decode(draft.tokens))), tokenizer.eos_token_id])
                read = (*draft.tokens, next(due))
                draft = draft.after(read[-1])
            return draft

        def in_process(prompt, asked):
            text = tokenizer.decode(prompt["prompt_token_ids"])
            one = SimpleNamespace(
                **generate(text, asked.max_tokens, asked.stop, asked.skip_special_tokens), token_ids=[]
            )
            return SimpleNamespace(**prompt, outputs=[one] * asked.n, num_cached_tokens=0)

        def served(body, number):
            stops = body.get("stop", ())
            if "messages" in body:
                one = generate(template(body["messages"], True), body["max_tokens"], stops)
                return (
                    200,
                    {},
                    {"choices": [{"message": {"content": one["text"]}, "finish_reason": one["finish_reason"]}]},
                )
            if place == "vllm":
                one = generate(body["prompt"], body["max_tokens"], stops, body.get("skip_special_tokens", True))
                return 200, {}, {"choices": [one] * body.get("n", 1)}
            one = generate(body["prompt"], body["n_predict"], stops, not set(SPECIAL) <= set(body["preserved_tokens"]))
            how = "limit" if one["finish_reason"] == "length" else "word" if one["stop_reason"] else "eos"
            return 200, {}, {"content": one["text"], "stop_type": how, "stopping_word": one["stop_reason"] or ""}

        settings = Settings(thinking_tokens=thinking_tokens)
        if place == "transformers":
            monkeypatch.setattr(local, "decode", decode)
            pool = SimpleNamespace(get=lambda *_: replace(lm, tokenizer=tokenizer))
            monkeypatch.setattr(local, "shared_pool", lambda: pool)
            return local.open_local(settings, Monitor())
        if place == "vLLM":
            llm = SimpleNamespace(get_tokenizer=lambda: tokenizer, generate=lambda *a, **_: [*map(in_process, *a)])
            started = SimpleNamespace(llm=llm, context=8192, device=torch.device("cpu"))
            stub = SimpleNamespace(SamplingParams=SimpleNamespace, StructuredOutputsParams=SimpleNamespace)
            monkeypatch.setitem(sys.modules, "vllm.sampling_params", stub)
            monkeypatch.setattr(vllm, "start_vllm", lambda *_: started)
            monkeypatch.setattr(vllm, "shared_pool", lambda: SimpleNamespace(hold=lambda key, name, load, _: load()))
            return vllm.open_vllm(settings, Monitor())
        url = mock_server(served, owner=place, template=template).url
        return Server(Settings(server=url, thinking_tokens=thinking_tokens), Monitor())

    return make


def write(engine, request=QUESTION, **changes):
    (completions,) = engine.session(Monitor(), temperature=1).write([replace(request, n=2, **changes)])
    assert len(completions) == 2
    assert completions[0] == completions[1]
    return completions[0]


@any_model
@pytest.mark.parametrize("place", [*CONTINUING, "nobody"])
def test_by_default_a_model_that_thinks_still_answers(engine, place, model):
    assert write(engine(place, model)) == Completion(ANSWER)


@any_model
@pytest.mark.parametrize("place", [*CONTINUING, "nobody"])
@pytest.mark.parametrize("thinking_tokens", [0, 200])
def test_a_stop_string_acts_only_after_the_thought(engine, place, model, thinking_tokens):
    reply = write(engine(place, model, thinking_tokens), stop=("]",))
    assert (reply.text, reply.ending[:1], reply.cut) == ("She is away. [tin", "]", False)


@any_model
@pytest.mark.parametrize("place", [*CONTINUING, "nobody"])
def test_thinking_tokens_let_it_think_and_the_thought_is_kept_apart(engine, place, model):
    thinker = engine(place, model, 200)
    reply = write(thinker)
    assert reply == Completion(ANSWER)
    assert reply.raw.endswith(THOUGHT + model.end + ANSWER)
    assert not thinker.continues
    assert not isinstance(thinker.session(Monitor()), Weigher)


@any_model
@pytest.mark.parametrize("place", [*CONTINUING, "nobody"])
def test_a_thought_that_never_ends_gives_no_text(engine, place, model):
    reply = write(engine(place, model, 10))
    assert reply == Completion("", cut=True)
    assert "[vase]" in reply.raw


@any_model
@pytest.mark.parametrize("place", CONTINUING)
@pytest.mark.parametrize("thinking_tokens", [0, 200])
def test_a_prefill_is_never_inside_a_thought(engine, place, model, thinking_tokens):
    thinker, request = engine(place, model, thinking_tokens), replace(QUESTION, prefill="Remark:")
    prompt = thinker.rendered(request)
    assert prompt.startswith("Where is the coin? Reply:")
    assert without_thinking(prompt).endswith("Remark:")
    assert model.cue != HEADER or prompt.endswith(f"{HEADER}{FINAL}Remark:")
    assert write(thinker, request).raw == ANSWER


@pytest.mark.parametrize("place", CONTINUING)
def test_a_bracket_that_the_model_left_open_has_no_ending(engine, place):
    reply = write(engine(place, Model("", answer=" [bo")), prefill="Remark:", stop=("]",))
    assert reply == Completion(" [bo", cut=False, ending="")


def test_a_mark_in_the_story_is_not_the_templates(tokenizer):
    tokenizer.chat_template = "{{ messages[0].content }} Reply:"
    assert opening(tokenizer, ["Ida writes <think>"]) == "Ida writes <think> Reply:"


@pytest.mark.parametrize(
    "written",
    [
        "<think>[jar]</think>[box]",
        "<THINKING>[jar]</Thinking>[box]",
        "[jar] it is.</think>[box]",
        "[box]<think>or [jar]",
        "[THINK][jar][/THINK][box]",
        "<seed:think>[jar]</seed:think>[box]",
        "◁think▷[jar]◁/think▷[box]",
        "<|channel>thought\n[jar]<channel|>[box]",
        "<|START_THINKING|>[jar]<|END_THINKING|><|START_RESPONSE|>[box]<|END_RESPONSE|>",
        f"<|channel|>analysis<|message|>[jar]<|end|>{HEADER}{FINAL}[box]<|return|>",
        f"<|channel|>commentary<|message|>[jar]<|end|>{HEADER}<|channel|>final <|constrain|>json<|message|>[box]",
        "analysisWe say [jar].assistantfinal[box]",
    ],
)
def test_thinking_is_not_the_answer(written):
    assert without_thinking(written) == "[box]"


@pytest.mark.parametrize("written", ["They [think] so.", "analysis shows [box]", "I think 1 < 2 > 0"])
def test_plain_words_are_no_marks(written):
    assert without_thinking(written) == written


def chat(message, reason="stop", **usage):
    return 200, {}, {"choices": [{"message": message, "finish_reason": reason}], "usage": usage}


SPENT = "Could not finish the message because max_tokens or model output limit was reached."
OUT_OF_TOKENS = [
    (400, {}, {"error": {"message": SPENT}}),
    chat({"content": None}, "length"),
    chat(None, "length"),
    chat({"content": "", "reasoning": "Perhaps [jar]"}, "length"),
    chat({"content": "The"}, "length", completion_tokens_details={"reasoning_tokens": 20}),
]


@pytest.mark.parametrize("spent", OUT_OF_TOKENS)
def test_a_hosted_model_that_must_think_is_given_room_once_and_for_all(mock_server, spent):
    server = mock_server(lambda body, _: spent if body["max_tokens"] < 1000 else ["[box]"])
    story = "Ida puts the key in the box. Ida leaves. Where is the key?"
    result = ask(story, server=server.url, verifier="none", concurrency=1)
    assert [step.belief for step in result.steps] == ["box", "box"]
    assert [body["max_tokens"] < 1000 for body in server.bodies] == [True, False, False]


def test_a_budget_that_is_still_spent_cuts_the_reply_and_says_what_to_give(mock_server):
    reports = []
    server = Server(Settings(server=mock_server(lambda *_: OUT_OF_TOKENS[0]).url, thinking_tokens=2000), Monitor())
    assert server.write([QUESTION], Monitor(reports.append))[0].completions == [Completion("", cut=True)]
    assert "--thinking-tokens 8000" in reports[-1].message


@pytest.mark.parametrize("why", ["The maximum context length is 1024 tokens.", "max_tokens is too large: 4024."])
def test_a_thought_gets_what_room_the_server_has(mock_server, why):
    server = mock_server(lambda body, _: (400, {}, {"error": why}) if body["max_tokens"] > 1000 else ["Hi"])
    assert write(Server(Settings(server=server.url, thinking_tokens=4000), Monitor())).text == "Hi"
    assert server.bodies[-1]["max_tokens"] > 500


@pytest.mark.parametrize(
    "message",
    [
        {"content": "[box]", "reasoning": "Not [jar]"},
        {"content": "[box]", "reasoning_content": "Not [jar]"},
        {
            "content": [
                {"type": "thinking", "thinking": [{"type": "text", "text": "Not [jar]"}]},
                {"type": "text", "text": "[box]"},
            ]
        },
    ],
)
def test_thinking_that_a_server_sets_apart_is_in_the_raw_reply(mock_server, message):
    reply = write(Server(Settings(server=mock_server(lambda *_: chat(message)).url), Monitor()))
    assert (reply.text, reply.raw) == ("[box]", "<think>Not [jar]</think>[box]")


@pytest.mark.parametrize(("owner", "tokens", "effort"), [("library", 0, "none"), ("library", 9, None), ("ai", 0, None)])
def test_ollama_is_told_not_to_think(mock_server, owner, tokens, effort):
    server = mock_server(lambda *_: ["Hi"], owner=owner)
    write(Server(Settings(server=server.url, thinking_tokens=tokens), Monitor()))
    assert server.bodies[0].get("reasoning_effort") == effort


def test_an_ollama_that_will_not_be_told_so_is_asked_without(mock_server):
    refusal = 400, {}, {"error": {"message": 'invalid think value: "none"'}}
    server = mock_server(lambda body, _: refusal if "reasoning_effort" in body else ["Hi"], owner="library")
    assert write(Server(Settings(server=server.url), Monitor())).text == "Hi"


def test_a_template_that_tells_the_date_gives_the_same_prompt_every_day(lm, monkeypatch):
    monkeypatch.setattr(lm.tokenizer, "chat_template", "{{ strftime_now('%d %B %Y') }}: {{ messages[0].content }}")
    assert lm.tokenizer.decode(lm.encode_opening(["Hello"])) == "01 July 2025: Hello"
