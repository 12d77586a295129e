"""Whatever a model or a server sends, reading it neither fails, stalls nor invents a belief."""

import json
import time
from contextlib import suppress

import pytest
from hypothesis import given
from hypothesis import strategies as st

from doxa.agent.engines.protocol import Completion, Request
from doxa.agent.engines.replies import read_models, read_reply
from doxa.agent.engines.thinking import without_thinking
from doxa.agent.generators.parser import parse_choice, parse_step, parse_trace
from doxa.agent.generators.prompts import free_trace
from doxa.simulator import TraceStep

SENTENCES = ["Ida puts the key in the box.", "Ulf moves it to the jar."]
OPTIONS = [None, "box", "red box", "jar"]
REQUEST = Request(["Where?"], 8, n=2, prefill="In the", stop=("]",))

MARKUP = ["[", "]", "\n", " ", "**", "Step 1:", "\nStep 2", "\n1.", "Remark:", "<think>", "</think>", "[THINK]"]
texts = st.lists(st.sampled_from([*MARKUP, "box", "jar", "not", "unknown"]) | st.text(max_size=4)).map("".join)
phrases = st.lists(st.sampled_from(["Ida", "sees", "2.", "the", "tin", "café"]), min_size=1, max_size=6).map(" ".join)
anything = st.recursive(
    st.none() | st.booleans() | st.integers() | st.floats() | texts,
    lambda inner: st.lists(inner, max_size=2) | st.dictionaries(st.sampled_from(["data", "id", "text"]), inner),
    max_leaves=4,
)


def shaped(**fields):
    """A record with these fields, any of which may be missing or hold something else."""
    return st.fixed_dictionaries({}, optional={name: values | anything for name, values in fields.items()})


def beliefs(steps):
    return [step.belief if step.parsed else "?" for step in steps]


@given(texts)
def test_a_belief_is_only_ever_what_stood_in_brackets(written):
    bracketed = [" ".join(part.partition("]")[0].split()) for part in written.split("[")[1:] if "]" in part]
    steps = [
        parse_step(SENTENCES[0], Completion(written)),
        *parse_trace(SENTENCES, Completion(written)),
        *parse_trace(SENTENCES[:1], Completion(written)),
    ]
    assert [step.text for step in steps] == [SENTENCES[0], *SENTENCES, SENTENCES[0]]
    for step in steps:
        assert bracketed or not step.parsed
        assert step.belief is None or (step.parsed and step.belief in bracketed)


@given(texts)
def test_a_choice_is_only_ever_an_option_that_was_written(written):
    step = parse_choice(SENTENCES[0], Completion(written), OPTIONS[1:])
    assert step.belief in OPTIONS[1:] and step.belief in written if step.parsed else step.belief is None


@given(
    st.lists(
        st.tuples(phrases, st.sampled_from([None, "tin", "St. Ann's café", "box 2"]), phrases), min_size=1, max_size=12
    )
)
def test_a_written_trace_is_read_back(parts):
    trace = tuple(TraceStep(text, belief, remark=remark) for text, belief, remark in parts)
    assert parse_trace([step.text for step in trace], Completion(free_trace(trace))) == trace


@pytest.mark.parametrize(
    ("written", "expected"),
    [
        ("Step 1:\n1. Ida is there.\n2. She sees it. [box]\nStep 2: [jar]", ["box", "jar"]),
        (f"1. {SENTENCES[0]}\n2. {SENTENCES[1]}\n\nStep 1: [box]\nStep 2: [jar]", ["box", "jar"]),
        ("1. [box]\n2.5 hours pass in the [tin]", ["tin", "?"]),
    ],
)
def test_other_numbers_are_no_headings(written, expected):
    assert beliefs(parse_trace(SENTENCES, Completion(written))) == expected


@pytest.mark.parametrize(
    "written",
    [
        "I cannot tell that it is in the jar.",
        "Is it in the jar?",
        "Anywhere but the jar.",
        "Neither the jar nor the tin.",
        "The jar or the b",
        SENTENCES[1],
        "[unknown], [box], [jar]",
        "[box] or [jar]",
        "It is not in the **[jar]**.",
    ],
)
def test_naming_an_option_is_not_choosing_it(written):
    assert not parse_choice(SENTENCES[1], Completion(written), OPTIONS).parsed


@pytest.mark.parametrize(
    "written",
    [
        "She did not see it move, so [box]",
        "Not the [jar], but the [box].",
        "In the [box], not in the **[jar]**.",
    ],
)
def test_doubt_elsewhere_leaves_a_choice_standing(written):
    assert parse_choice(SENTENCES[1], Completion(written), OPTIONS).belief == "box"


@pytest.mark.parametrize("piece", [*MARKUP, "remark*", "not ", "\u0301\u0323"], ids=ascii)
def test_a_long_reply_is_read_in_linear_time(piece):
    written, started = f"Step 1: [a{piece * (60_000 // len(piece))}]", time.thread_time()
    for text in (written, written + "[box]"):
        parse_trace(SENTENCES, Completion(text))
        parse_choice(SENTENCES[0], Completion(text), OPTIONS)
        without_thinking(text)
    # Quadratic time would be minutes.
    assert time.thread_time() - started < 10


@given(texts.filter(lambda text: "</think>" not in text))
def test_nothing_of_a_thought_is_kept(thought):
    assert without_thinking(f"<think>{thought}</think>[box]") == "[box]"
    assert without_thinking(f"[box]<think>{thought}") == "[box]"


contents = texts | st.lists(shaped(type=st.just("text"), text=texts), max_size=2)
choices = shaped(message=shaped(content=contents), text=texts, finish_reason=st.just("length"))
counts = st.integers(0, 9) | st.just(10**400)
usages = shaped(prompt_tokens=counts, completion_tokens=counts, prompt_tokens_details=shaped(cached_tokens=counts))


@given(st.lists(choices, min_size=1, max_size=3), st.none() | usages)
def test_a_reply_is_sound_or_a_value_error(choices, usage):
    with suppress(ValueError):
        reply = read_reply(json.dumps({"choices": choices, "usage": usage}).encode(), REQUEST)
        assert 1 <= len(reply.completions) <= REQUEST.n
        assert not any("]" in completion.text for completion in reply.completions)
        assert 0 <= reply.usage.cached <= float(reply.usage.prompt)
        assert float(reply.usage.generated) >= 0


@pytest.mark.parametrize("text", [None, ["jar"], {"jar": 1}])
def test_what_is_no_text_is_not_read_as_text(text):
    body = {"choices": [{"message": {"content": [{"type": "text", "text": text}]}}]}
    with suppress(ValueError):
        assert read_reply(json.dumps(body).encode(), REQUEST).completions[0].text == ""


@given(st.binary() | anything.map(lambda value: json.dumps(value).encode()) | st.just(b"[" * 100_000))
def test_a_list_of_models_is_sound_or_a_value_error(body):
    with suppress(ValueError):
        assert all(isinstance(entry["id"], str) for entry in read_models(body))
