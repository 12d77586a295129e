"""What vLLM is started with, on imagined GPUs. A stand-in takes the place of `vllm.LLM`."""

import subprocess
import sys
from pathlib import Path
from threading import Thread
from types import SimpleNamespace

import pytest
import torch
from safetensors.torch import save_file
from transformers import AutoConfig

from doxa.agent.engines import vllm_startup
from doxa.agent.models.footprint import Footprint, weight_bytes
from doxa.agent.models.pool import load_model
from doxa.agent.settings import ModelChoice
from doxa.simulator import DoxaError, Monitor
from doxa.simulator.support.progress import Notice

QWEN3_4B = {"num_hidden_layers": 36, "hidden_size": 2560, "intermediate_size": 9728, "vocab_size": 151_936}
QWEN3_4B |= {"num_attention_heads": 32, "num_key_value_heads": 8, "head_dim": 128, "max_position_embeddings": 40_960}
PARAMETERS = 4.02e9


@pytest.fixture
def start(tmp_path, monkeypatch):
    """Starts Qwen3-4B on GPUs with so many GB free, and gives the result, whose `llm` has the arguments."""

    def run(*free, total=None, fitted=40_960, during=lambda: None, monitor=None, **options):
        def llm(folder, **arguments):
            during()
            longest = fitted if arguments["max_model_len"] == -1 else arguments["max_model_len"]
            return SimpleNamespace(model_config=SimpleNamespace(max_model_len=longest), **arguments)

        AutoConfig.for_model("qwen3", **QWEN3_4B).save_pretrained(tmp_path)
        monkeypatch.setitem(sys.modules, "vllm", SimpleNamespace(LLM=llm))
        monkeypatch.setattr("os.environ", {})
        monkeypatch.setattr(vllm_startup, "weight_bytes", lambda _, itemsize: PARAMETERS * itemsize)
        monkeypatch.setattr(torch.cuda, "is_available", lambda: bool(free))
        monkeypatch.setattr(torch.cuda, "device_count", lambda: len(free))
        monkeypatch.setattr(torch.cuda, "mem_get_info", lambda gpu: (free[gpu] * 1e9, (total or max(free)) * 1e9))
        settings = ModelChoice.checked({"model": str(tmp_path), "dtype": "bfloat16"} | options)
        return vllm_startup.start_vllm(settings, monitor or Monitor())

    return run


@pytest.mark.parametrize("free", range(13, 82, 2))
def test_the_share_holds_the_weights_a_whole_context_and_the_working_memory(start, free):
    started = start(free + 0.5, total=free + 1)
    assert 8.04 + 2.42 + 1.8 <= started.size / 1e9 <= free
    assert (started.context, started.llm.enforce_eager) == (16_384, False)


@pytest.mark.parametrize(("free", "has_room"), [(24, False), (32, True), (80, True)])
def test_room_is_left_for_a_transformers_copy_only_where_vllm_has_plenty(start, free, has_room):
    size = start(free).size / 1e9
    assert free - size >= 1.25 * 8.04 + 2 if has_room else size == pytest.approx(0.9 * free)


def test_short_of_memory_the_graphs_go_and_then_some_of_the_context(start):
    reports = []
    started = start(12, fitted=9_000, monitor=Monitor(reports.append))
    assert (started.llm.enforce_eager, started.llm.max_model_len, started.context) == (True, -1, 9_000)
    assert ["9,000 tokens" in report.message for report in reports if isinstance(report, Notice)] == [True]


def test_a_share_that_the_user_gives_is_kept_and_the_context_fitted_to_it(start):
    llm = start(40, gpu_memory=0.28).llm
    assert (llm.gpu_memory_utilization, llm.max_model_len) == (0.28, -1)


def test_the_fullest_gpu_decides_and_each_holds_its_part(start):
    llm = start(24, 11, tensor_parallel=2).llm
    assert (llm.gpu_memory_utilization, llm.max_model_len) == (0.416, 16_384)


@pytest.mark.parametrize(
    ("free", "options", "remedy"),
    [
        (
            16,
            {"dtype": "float32"},
            r"In float32 it needs about 17\.\d GB, and vLLM can have 14\.4 GB. Use --dtype float16",
        ),
        (8, {}, "Use a smaller model"),
        (40, {"gpu_memory": 0.1}, "Use a higher --gpu-memory"),
        (20, {"gpu_memory": 0.9, "total": 40}, "Give a lower --gpu-memory"),
        (40, {"tensor_parallel": 2}, "the visible GPUs are 1"),
    ],
)
def test_what_cannot_fit_is_refused_before_vllm_starts(start, free, options, remedy):
    with pytest.raises(DoxaError, match=remedy):
        start(free, during=lambda: pytest.fail("started"), **options)


def test_on_a_processor_the_cache_is_sized_by_the_model(start):
    assert start().llm.kv_cache_memory_bytes == pytest.approx(2 * 2.416e9, rel=0.001)


@pytest.mark.parametrize(("itemsize", "size"), [(2, 200 + 20 + 7 + 12), (4, 400 + 40 + 7 + 12)])
def test_weights_count_in_the_chosen_format_unless_they_are_quantised(tmp_path, itemsize, size):
    formats = {torch.bfloat16: 100, torch.float32: 10, torch.float8_e4m3fn: 7, torch.int32: 3}
    for file in ("model", "consolidated"):
        save_file({str(f): torch.zeros(n, dtype=f) for f, n in formats.items()}, tmp_path / f"{file}.safetensors")
    assert weight_bytes(tmp_path, itemsize) == size


@pytest.mark.parametrize("architecture", ["llama", "qwen3", "gpt2"])
def test_the_estimated_cache_and_weights_are_the_models_own(pooled, tiny, architecture):
    model = pooled(architecture).model
    layers = model(torch.arange(3, 13)[None]).past_key_values.layers
    assert Footprint.of(model.config, 0, 4, 10, 1, 0).cache == sum(x.keys.nbytes + x.values.nbytes for x in layers)
    assert weight_bytes(Path(tiny(architecture)), 4) == 4 * model.num_parameters()


@pytest.mark.parametrize(
    ("changes", "gpus", "numbers"),
    [
        ({}, 16, 36 * 2 * 128 * 16_384),
        ({"kv_lora_rank": 512, "qk_rope_head_dim": 64}, 2, 36 * 576 * 16_384),
        ({"layer_types": ["sliding_attention", "linear_attention"], "sliding_window": 128}, 1, 2048 * (128 + 8192)),
    ],
)
def test_the_cache_follows_the_kind_of_attention(changes, gpus, numbers):
    assert Footprint.of(SimpleNamespace(**QWEN3_4B | changes), 0, 2, 16_384, gpus, 0).cache == 2 * numbers


@pytest.mark.parametrize("loader", ["vllm", "transformers"])
def test_no_other_job_computes_while_a_loader_changes_the_default_dtype(start, pooled, monkeypatch, tiny, loader):
    lm, seen = pooled("llama"), []

    def job():
        with lm.lease(Monitor()):
            seen.append(torch.get_default_dtype())

    def load(*_, **__):
        torch.set_default_dtype(torch.bfloat16)
        other.start()
        other.join(0.3)
        torch.set_default_dtype(torch.float32)
        return lm.model, {"missing_keys": []}

    other = Thread(target=job)
    if loader == "vllm":
        start(during=load)
    else:
        monkeypatch.setattr("transformers.AutoModelForCausalLM.from_pretrained", load)
        load_model("tiny", Path(tiny("llama")), "generator", torch.bfloat16, Monitor())
    other.join()
    assert seen == [torch.float32]


def test_vllm_can_spawn_inside_the_app(tiny):
    script = """
import multiprocessing, sys
from types import SimpleNamespace
from textual.app import App
from doxa.agent.engines.vllm_startup import start_vllm
from doxa.agent.settings import ModelChoice
from doxa.simulator import Monitor

def llm(*_, **__):
    assert sys.stderr.fileno() == -1
    multiprocessing.get_context("spawn").Lock()
    return SimpleNamespace(model_config=SimpleNamespace(max_model_len=1024))

async def drive(pilot):
    pilot.app.exit(start_vllm(ModelChoice(model=sys.argv[1]), Monitor()).context)

sys.modules["vllm"] = SimpleNamespace(LLM=llm)
print(App().run(headless=True, auto_pilot=drive))
"""
    done = subprocess.run([sys.executable, "-c", script, tiny("llama")], capture_output=True, text=True)
    assert done.stdout.strip() == "1024", done.stderr
