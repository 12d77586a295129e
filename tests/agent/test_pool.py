import threading
from pathlib import Path

import pytest
import torch

from doxa.agent.models import devices, gpus
from doxa.agent.models.pool import ModelPool, PriorityLock, shared_pool
from doxa.agent.settings import DEFAULT_MODEL, LARGER_MODEL, Settings, save_defaults, saved_defaults
from doxa.analysis.catalogue import ANALYSES
from doxa.analysis.rsa.settings import RsaSettings
from doxa.analysis.sparsity.settings import SparsitySettings
from doxa.simulator import Cancelled, InputError, Monitor
from doxa.simulator.support.options import command_line


def test_a_model_is_loaded_once(lm):
    assert shared_pool().get(lm.name, "generator", Monitor()) is lm
    assert len(lm.record()["revision"]) == 40


def test_a_cancel_stops_a_pass_between_layers_and_the_hooks_end_with_the_lease(lm):
    monitor, layers = Monitor(), lm.model.model.layers
    with (
        layers[3].register_forward_hook(lambda *_: monitor.stop.set()),
        layers[4].register_forward_hook(lambda *_: pytest.fail("the pass went on")),
        pytest.raises(Cancelled),
        lm.lease(monitor) as model,
    ):
        model(torch.tensor([[1, 2]], device=model.device))
    assert not any(layer._forward_pre_hooks for layer in layers)


def test_urgent_work_goes_first_and_a_waiter_can_be_cancelled():
    lock, order, threads, monitors = PriorityLock(), [], [], {}

    def work(name):
        try:
            with lock.held(monitors[name]):
                order.append(name)
        except Cancelled:
            order.append(f"{name} cancelled")

    with lock.held(Monitor()):
        for name in ("run", "chat", "other"):
            waiting = threading.Event()
            monitors[name] = Monitor(lambda _, waiting=waiting: waiting.set(), urgent=name == "chat")
            threads.append(threading.Thread(target=work, args=(name,)))
            threads[-1].start()
            assert waiting.wait(10)
        monitors["other"].stop.set()
        threads[-1].join(10)
    for thread in threads:
        thread.join(10)
    assert order == ["other cancelled", "chat", "run"]


@pytest.mark.parametrize("name", ["cuda:99", "toaster"])
def test_an_absent_device_is_refused(name):
    with pytest.raises(InputError, match="no device"):
        devices.choose_device(name)


@pytest.fixture
def with_gpus(monkeypatch, tmp_path):
    def listed(*lines):
        (tool := tmp_path / "nvidia-smi").write_text("\n".join(["#!/bin/sh", *(f"echo {line}" for line in lines)]))
        tool.chmod(0o755)
        gpus.nvidia_gpus.cache_clear()

    monkeypatch.setenv("PATH", str(tmp_path))
    monkeypatch.delenv("CUDA_VISIBLE_DEVICES")
    monkeypatch.setattr(gpus, "_torch_has_cuda", lambda: True)
    yield listed
    gpus.nvidia_gpus.cache_clear()


@pytest.mark.parametrize(
    ("listed", "options", "wanted"),
    [
        (["24564, 8.9"], {}, LARGER_MODEL),
        (["12288, 8.6"], {"device": "cuda:0"}, LARGER_MODEL),
        (["32768, 7.0"], {}, LARGER_MODEL),
        (["15360, 7.5"], {}, DEFAULT_MODEL),
        (["24564, 8.9", "4096, 8.6"], {}, DEFAULT_MODEL),
        (["12288, 8.6"], {"dtype": "float32"}, DEFAULT_MODEL),
        (["24564, 8.9"], {"device": "cpu"}, DEFAULT_MODEL),
        (["24564, 8.9"], {"dtype": "int8"}, DEFAULT_MODEL),
        (["24564, 8.9"], {"server": "localhost:8000"}, DEFAULT_MODEL),
        (["N/A, N/A"], {}, DEFAULT_MODEL),
    ],
)
def test_the_default_model_is_the_larger_where_a_gpu_has_room_for_it(with_gpus, listed, options, wanted):
    with_gpus(*listed)
    assert {each.checked(options).model for each in (Settings, RsaSettings)} == {wanted}


def test_on_a_gpu_a_chosen_model_is_kept_and_the_default_is_not_saved(with_gpus):
    with_gpus("24564, 8.9")
    save_defaults(Settings(n=4))
    assert saved_defaults() == {"n": 4}
    assert SparsitySettings().model == LARGER_MODEL and not Settings(generator="uniform").has_unused_model
    save_defaults(small := Settings(model=DEFAULT_MODEL))
    assert ANALYSES["sparsity"].defaults() == {"model": DEFAULT_MODEL}
    assert small.with_mask(Path("mask")).model == DEFAULT_MODEL
    assert command_line("ask", small) == f"doxa ask --model {DEFAULT_MODEL}"


@pytest.mark.parametrize("listed", ["24564, 8.9", "N/A, N/A"])
def test_a_gpu_is_used_where_torch_has_one_and_warned_of_where_not(monkeypatch, with_gpus, listed):
    with_gpus(listed)
    monkeypatch.setattr(torch.cuda, "is_available", lambda: False)
    assert "GPU is present" in devices.idle_gpu_warning()
    monkeypatch.setattr(torch.cuda, "is_available", lambda: True)
    assert devices.idle_gpu_warning() is None
    assert devices.choose_device("auto").type == "cuda"


def test_a_folder_without_a_language_model_is_refused(tmp_path, pbm):
    with pytest.raises(InputError, match="Cannot load"):
        shared_pool().get(str(tmp_path), "generator", Monitor())
    with pytest.raises(InputError, match="no causal language model"):
        shared_pool().get(pbm.checkpoint.card.tracker.settings.encoder, "generator", Monitor())


def test_a_run_does_not_slip_in_between_chats_turns(monkeypatch):
    def give_up(report):
        raise Cancelled

    monkeypatch.setattr("doxa.agent.models.pool._RESERVED", 1e6)
    lock = PriorityLock()
    for monitor in (Monitor(give_up), Monitor(give_up, urgent=True), Monitor(give_up, urgent=True)):
        with lock.held(monitor):
            pass
    with pytest.raises(Cancelled), lock.held(Monitor(give_up)):
        pass


def test_a_model_that_fails_on_mps_runs_on_the_processor(monkeypatch, tiny):
    """Stands in for a Mac: `auto` chooses MPS, and nothing can be moved there."""
    if torch.mps.is_available():
        pytest.skip("MPS works here")
    monkeypatch.setattr(torch.cuda, "is_available", lambda: False)
    monkeypatch.setattr(torch.mps, "is_available", lambda: True)
    assert devices.choose_device("auto").type == "cpu"
    monkeypatch.setattr(devices, "_mps_works", lambda: True)
    reports = []
    lm = ModelPool().get(tiny("llama"), "generator", Monitor(reports.append))
    assert lm.model.device.type == "cpu"
    assert "runs on the processor" in reports[-1].message
    assert devices.runs_on(lm.model, lm.model.device)
