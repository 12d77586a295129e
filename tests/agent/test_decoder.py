from collections import Counter
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, replace
from threading import Barrier, Event

import plain
import pytest
import torch
import transformers

from doxa.agent.engines.batcher import Batcher
from doxa.agent.engines.local import LocalEngine, LocalSession
from doxa.agent.generators.free import FreeGenerator
from doxa.agent.generators.guided import GuidedGenerator
from doxa.agent.generators.protocol import Sampling
from doxa.agent.models import decoder
from doxa.agent.models.decoder import Job, decode
from doxa.agent.models.pool import PooledModel
from doxa.agent.models.token_tree import TokenTree, plain_logits
from doxa.simulator import Cancelled, Monitor, Problem

STORY = Problem(("Ida puts the key in the box.", "Ulf moves it to the jar."), "Where is the key?")


@dataclass(frozen=True)
class TwoTokens:
    tokens: tuple
    progress: float = 0.0

    def after(self, token):
        return replace(self, tokens=(*self.tokens, token), progress=self.progress + 0.5)


@pytest.fixture(scope="module")
def toy():
    torch.manual_seed(0)
    sizes = {"hidden_size": 16, "intermediate_size": 16, "num_hidden_layers": 2, "num_attention_heads": 2}
    model = transformers.LlamaForCausalLM(transformers.LlamaConfig(vocab_size=4, initializer_range=0.3, **sizes))
    return PooledModel("tiny", None, model.eval(), None)


def job(lm, context, count, temperature):
    return Job(TwoTokens(context), count, 2, temperature, torch.Generator().manual_seed(0), TokenTree(lm.model))


@pytest.mark.parametrize("temperature", [0.5, 1.5])
def test_merged_samples_have_the_models_distribution(toy, temperature):
    contexts, count = [(1, 2, 3), (1, 0)], 6000
    drawn = decode(toy, [job(toy, context, count, temperature) for context in contexts], Monitor())
    for context, finished in zip(contexts, drawn, strict=True):
        first, *second = (plain_logits(toy.model, [context, *((*context, t) for t in range(4))]) / temperature).softmax(
            1
        )
        shares = torch.zeros(4, 4)
        for draft, draws in finished:
            shares[draft.tokens[-2:]] += draws / count
        assert float(shares.sum()) == pytest.approx(1)
        torch.testing.assert_close(shares, first[:, None] * torch.stack(second), atol=0.025, rtol=0)


def test_rows_are_limited_by_memory(toy, monkeypatch):
    token_bytes, held = 2 * 2 * 16 * 4, []
    monkeypatch.setattr(decoder, "_CACHE_BYTES", 5 * 2 * token_bytes)
    opened = decoder.open_rows
    monkeypatch.setattr(decoder, "open_rows", lambda *given: held.append(given[2]) or opened(*given))
    decode(toy, [job(toy, (1, 2), 12, 1.0)], Monitor())
    assert held == [4, 4, 4]


def test_whole_free_traces_are_those_of_generate_and_of_single_steps(lm):
    writer = FreeGenerator(LocalEngine(lm), Monitor()).proposer(STORY, Sampling(0, 0, False))
    (trace,) = plain.free_traces(lm, STORY, 1, 0)
    assert writer.complete(3) == {trace: 3}
    assert writer.propose([trace[:1]], [2]) == [{trace[1]: 2}]


def test_free_traces_of_several_threads_are_those_of_one(pooled):
    generator = FreeGenerator(LocalEngine(pooled("llama")), Monitor(), instructions="Go.")

    def traces(sentence):
        return generator.proposer(replace(STORY, steps=(sentence,)), Sampling(0, 0, False)).complete(2)

    with ThreadPoolExecutor(2) as threads:
        assert list(threads.map(traces, STORY.steps)) == list(map(traces, STORY.steps))


def test_guided_beliefs_are_drawn_as_constrained_generate_draws_them(pooled):
    lm = pooled("llama")
    problem, options = replace(STORY, steps=STORY.steps[:1]), [[None, "box", "key"]]
    generator = GuidedGenerator(LocalEngine(lm), Monitor())
    (fast,) = generator.proposer(problem, Sampling(0, 1.0, False, options)).propose([()], [4000])
    torch.manual_seed(0)
    slow = Counter(trace[0] for trace in plain.guided_traces(lm, problem, options, 300, 1.0))
    assert all(abs(fast.get(step, 0) / 4000 - slow[step] / 300) < 0.1 for step in {*fast, *slow})
    assert len(slow) > 1


def test_calls_from_several_threads_share_a_batch():
    batches, together = [], Barrier(8)
    batcher = Batcher(lambda tasks, _: batches.append(tasks) or [-task for task in tasks])

    def call(number):
        together.wait()
        return batcher([number, number + 10], Monitor())

    with ThreadPoolExecutor(8) as threads:
        assert list(threads.map(call, range(8))) == [[-number, -number - 10] for number in range(8)]
    assert len(batches) < 8
    assert sum(map(len, batches)) == 16


def test_one_callers_cancel_does_not_fail_the_others():
    leading, cancelled = Event(), Monitor()

    def run(tasks, monitor):
        if monitor is cancelled:
            leading.set()
            cancelled.stop.wait()
        monitor.check()
        return tasks

    batcher = Batcher(run)
    with ThreadPoolExecutor(2) as threads:
        first = threads.submit(batcher, [1], cancelled)
        leading.wait()
        second = threads.submit(batcher, [2], Monitor())
        cancelled.stop.set()
        assert second.result() == [2]
        assert isinstance(first.exception(), Cancelled)


def test_the_examples_are_read_once_and_change_no_trace(lm, monkeypatch):
    def written(engine, problem):
        read = []
        with lm.model.get_input_embeddings().register_forward_pre_hook(lambda _, given: read.append(given[0].numel())):
            traces = FreeGenerator(engine, Monitor()).proposer(problem, Sampling(0, 0.8, False)).complete(2)
        return traces, sum(read)

    written(engine := LocalEngine(lm), replace(STORY, steps=STORY.steps[:1]))
    traces, tokens = written(engine, STORY)
    monkeypatch.setattr(LocalSession, "_take_examples", lambda *_: None)
    plain_traces, plain_tokens = written(LocalEngine(lm), STORY)
    assert traces == plain_traces and tokens < plain_tokens - 300
