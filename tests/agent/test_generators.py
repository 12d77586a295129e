from dataclasses import replace

import plain
import pytest
import torch

from doxa.agent import ask
from doxa.agent.engines.local import LocalEngine
from doxa.agent.engines.protocol import Completion, Request
from doxa.agent.generators import prompts
from doxa.agent.generators.free import FreeGenerator
from doxa.agent.generators.guided import GuidedGenerator
from doxa.agent.generators.opinion import opine
from doxa.agent.generators.parser import parse_choice, parse_step, parse_trace
from doxa.agent.generators.protocol import Sampling
from doxa.agent.generators.uniform import Chooser, UniformGenerator
from doxa.agent.models.token_tree import plain_logits
from doxa.simulator import InputError, Monitor, NotUnderstood, Problem, TraceStep

SHORT = Problem(("Ida puts the key in the red box.",), "Where is the key?")


def test_the_chocolate_story_on_the_real_model_without_the_reader(chocolate, chocolate_beliefs, monkeypatch):
    monkeypatch.delattr("doxa.simulator.grammar.reader.GrammarReader.read")
    result = ask(chocolate, verifier="pbm")
    assert [step.belief for step in result.steps] == chocolate_beliefs
    assert (result.answer, result.status) == ("table", "verified")
    assert 0.95 < result.confidence < 1


def test_prose_that_neither_checker_can_judge_is_unverified():
    story = "Ida tosses her key into the bowl. While she naps, her brother whisks it off to the shed."
    result = ask(story + " It rained and rained." * 250, "Where will Ida look for the key?", generator="uniform")
    assert (result.status, result.confidence) == ("unverified", None)
    assert "can be checked for up to" in result.reason
    with pytest.raises(NotUnderstood):
        ask(story, "Where will Ida look for the key?", verifier="exact")


def test_choices_are_answered_in_their_own_words(chocolate):
    result = ask(chocolate, choices=["In the drawer", "On the table"], verifier="pbm", generator="uniform")
    assert (result.answer, result.status) == ("On the table", "verified")


def test_samples_depend_on_the_seed_and_on_nothing_else(chocolate):
    def pool(seed):
        return ask(chocolate, generator="uniform", search="bon", n=4, seed=seed).candidates

    first = pool(1)
    torch.rand(9)
    assert pool(2) != first == pool(1)


def test_guided_weights_are_those_of_plain_constrained_decoding(lm):
    options = [None, "red box", "red jar", "red", "tin"]
    proposer = GuidedGenerator(LocalEngine(lm), Monitor()).proposer(SHORT, Sampling(0, 1, False, [options]))
    prompt = plain.guided_prompt(lm, SHORT, 0, "tin")
    spellings = [lm.encode(prompts.guided_choice(option)) for option in options]
    expected = torch.zeros(len(options))
    for option, spelling in enumerate(spellings):
        for at, token in enumerate(spelling):
            allowed = sorted({other[at] for other in spellings if other[:at] == spelling[:at]})
            logits = plain_logits(lm.model, [[*prompt, *spelling[:at]]])[0]
            expected[option] += logits[allowed].log_softmax(0)[allowed.index(token)]
    tolerance = 1e-3 if lm.model.dtype == torch.float32 else 0.5
    torch.testing.assert_close(proposer.weigh(0, [None, "tin"])[1], expected, atol=tolerance, rtol=0)


def test_choices_are_sampled_from_the_tempered_distribution():
    def drawn(count, temperature, distinct=False):
        weights = torch.tensor([0.8, 0.2]).log()
        chooser = Chooser(SHORT, Sampling(0, temperature, distinct, [["a", "b"]]))
        chooser.weigh = lambda *_: weights[None]
        return {step.belief: times for step, times in chooser.propose([()], [count])[0].items()}

    assert drawn(4000, 1)["a"] / 4000 == pytest.approx(0.8, abs=0.02)
    assert drawn(4000, 2)["a"] / 4000 == pytest.approx(2 / 3, abs=0.02)
    assert drawn(9, 0) == {"a": 9}
    assert drawn(9, 1, distinct=True) == {"a": 1, "b": 1}


def test_free_greedy_writes_what_transformers_would(lm):
    problem = Problem(("Ann and Bob are in the hall.",), "Where does Ann think the key is?")
    (step,) = FreeGenerator(LocalEngine(lm), Monitor()).proposer(problem, Sampling(0, 0, False)).propose([()], [1])[0]
    tokens = lm.encode_opening(prompts.free_turns(problem, None), prompts.free_cue(1, problem.steps[0]))
    output = lm.model.generate(torch.tensor([tokens], device=lm.model.device), max_new_tokens=24, do_sample=False)
    assert step.parsed
    assert step == parse_step(
        problem.steps[0], Completion(lm.tokenizer.decode(output[0, len(tokens) :]).partition("\n")[0])
    )


def test_free_traces_through_the_graph():
    result = ask(
        "Ida puts the key in the box. Ida leaves. Where is the key?",
        generator="free",
        search="bon",
        n=3,
        adaptive=False,
    )
    assert result.traces == 3
    assert all(step.remark and step.score is not None for step in result.steps)


@pytest.mark.parametrize(
    ("written", "belief", "parsed"),
    [
        (" She saw it. [red box]\n", "red box", True),
        ("[Null]", None, True),
        (" It is [", None, False),
        ("[ ]", None, False),
    ],
)
def test_parsing_a_step(written, belief, parsed):
    step = parse_step("Text.", Completion(written))
    assert (step.belief, step.parsed) == (belief, parsed)


@pytest.mark.parametrize(
    ("written", "beliefs"),
    [
        ("Step 1: One.\nRemark: None yet. [unknown]\nStep 2: Two.\nRemark: Seen. [box]", [None, "box"]),
        ("Sure!\n\n**Step 1:** One.\n**Remark:** Hm. [jar]\n\n### Step 2\n[box]\nFinal answer: [tin]", ["jar", "tin"]),
        ("1. One. [jar]\n2) [box]", ["jar", "box"]),
        ("Step 2: Two. [box]", ["?", "box"]),
        ("Step 1: One. [jar]\nStep 2: Two. It is in the [bo", ["jar", "?"]),
        ("[jar] [box]", ["?", "?"]),
    ],
)
def test_parsing_a_chat_models_trace(written, beliefs):
    steps = parse_trace(["One.", "Two."], Completion(written))
    assert [step.belief if step.parsed else "?" for step in steps] == beliefs
    assert [step.text for step in steps] == ["One.", "Two."]


@pytest.mark.parametrize(
    ("written", "belief"),
    [
        ("red_box", "red box"),
        ("box] and more", "box"),
        ("It was in the [box], and is now in the [jar].", "jar"),
        ("I think it is in the jar.", "jar"),
        ("[unknown]", None),
        ("It is not in the jar.", "?"),
        ("The jar or the box.", "?"),
        ("[tin]", "?"),
        ("", "?"),
        ("...", "?"),
    ],
)
def test_parsing_a_choice(written, belief):
    step = parse_choice("Text.", Completion(written), [None, "box", "red box", "jar"])
    assert (step.belief if step.parsed else "?") == belief


@pytest.mark.parametrize("generator", ["guided", "free"])
def test_a_story_longer_than_the_context_is_refused_before_its_first_step(generator, pooled):
    problem = Problem(SHORT.steps * 120, SHORT.question)
    made = {"guided": GuidedGenerator, "free": FreeGenerator}[generator](LocalEngine(pooled("llama")), Monitor())
    with pytest.raises(InputError, match="limit of 1,024"):
        made.proposer(problem, Sampling(0, 0, False, [[None, "red box"]] * 120))


def test_a_prompt_longer_than_the_real_models_context_is_refused():
    story = "Ida moves the key from the wooden chest to the metal locker. " * 700
    with pytest.raises(InputError, match="limit of 8,192"):
        ask(story, "Where is the key?", generator="free", verifier="none")


def test_a_generator_that_chooses_needs_options():
    with pytest.raises(ValueError, match=r"Sampling\.options"):
        UniformGenerator().proposer(SHORT, Sampling(0, 0, False))


def test_guided_reads_the_story_once_for_all_steps_and_traces(pooled):
    lm, problem = pooled("llama"), Problem(SHORT.steps * 4, SHORT.question)
    proposer = GuidedGenerator(LocalEngine(lm), Monitor()).proposer(
        problem, Sampling(0, 1, False, [["box", "jar"]] * 4)
    )
    for step in range(4):
        proposer.propose([[TraceStep(SHORT.steps[0], None)] * step] * 3, [5] * 3)
    cue = len(lm.encode(prompts.guided_cue(None)))
    assert 0 <= proposer.usage.prompt - len(plain.guided_prompt(lm, problem, 3, None)) <= 3 * cue


def test_the_local_engine_keeps_to_a_requests_seed_length_and_stop(pooled):
    engine, request = LocalEngine(pooled("llama")), Request(["Hello"], 12, n=3, temperature=1, seed=1)
    first, again, other = engine.write([request, request, replace(request, seed=2)], Monitor())
    assert first == again != other
    assert ([each.cut for each in first.completions], first.usage.generated) == ([True] * 3, 36)
    greedy = replace(request, n=1, temperature=0)
    whole = engine.write([greedy], Monitor())[0].completions[0].text
    stop = next(letter for letter in whole[4:] if letter.isascii())
    (stopped,) = engine.write([replace(greedy, stop=[stop])], Monitor())[0].completions
    assert (stopped.text, stopped.ending[0], stopped.cut) == (whole.partition(stop)[0], stop, False)


@pytest.mark.parametrize("choices", [(), ("box", "red jar", "tin")])
def test_a_local_opinion_is_that_of_plain_passes(pooled, choices):
    lm, problem = pooled("llama"), replace(SHORT, choices=choices)
    opinion = opine(LocalEngine(lm), Monitor(), problem)

    def greedy(tokens):
        output = lm.model.generate(torch.tensor([tokens], device=lm.model.device), max_new_tokens=72, do_sample=False)
        return lm.tokenizer.decode(output[0, len(tokens) :], skip_special_tokens=True).lstrip()

    def likelihood(choice):
        spelling = lm.encode(f" {choice}")
        chances = plain_logits(lm.model, [cued + spelling[:at] for at in range(len(spelling))]).log_softmax(-1)
        return chances[range(len(spelling)), spelling].mean()

    opening = lm.encode_opening(prompts.opinion_turns(problem), prompts.OPINION_PREFILL)
    cued = opening + lm.encode(f" {opinion.reasoning}") + lm.encode(prompts.OPINION_CUE)
    assert opinion.reasoning and greedy(opening).startswith(opinion.reasoning)
    # This model's babble is cut off before it ends a sentence, and so is no answer.
    assert opinion.answer == (max(choices, key=likelihood) if choices else None)
