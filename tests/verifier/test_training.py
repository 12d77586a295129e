import json
import sys

import pytest
import torch
from safetensors.torch import save_file

from doxa.simulator import Cancelled, DoxaError, Monitor
from doxa.simulator.synthetic.writer import write_story
from doxa.verifier import state
from doxa.verifier.lm.trainer import _newest_whole
from doxa.verifier.optimiser import Muon
from doxa.verifier.settings import TrainSettings
from doxa.verifier.tracker import trainer
from doxa.verifier.tracker.network import Tracker, collate
from doxa.verifier.tracker.trainer import example, loss

TINY = TrainSettings(stories=192, width=16, blocks=1, learning_rate=0.02)


def test_training_learns_and_resumes_to_the_same_weights(pbm, tmp_path, monkeypatch):
    monkeypatch.setattr(trainer, "_ROUND", 64)
    unbroken = trainer.train_tracker(pbm.tracker[1], TINY, tmp_path / "a", Monitor())
    stopping = Monitor(lambda progress: progress.done >= 96 and stopping.stop.set())
    with pytest.raises(Cancelled):
        trainer.train_tracker(pbm.tracker[1], TINY, tmp_path / "b", stopping)
    reports = []
    resumed = trainer.train_tracker(pbm.tracker[1], TINY, tmp_path / "b", Monitor(reports.append))
    assert reports[0].done == 128
    assert sys.float_info.min / 2 > 0, "denormal numbers are still flushed"
    torch.testing.assert_close(resumed.state_dict(), unbroken.state_dict(), atol=1e-3, rtol=0)

    examples = [example(write_story(5, number)) for number in range(32)]
    batch = collate([e.story for e in examples], pbm.tracker[1])
    torch.manual_seed(TINY.seed)
    assert loss(unbroken(batch), examples) < 0.8 * loss(Tracker(384, 16, 1)(batch), examples)


def test_a_damaged_foreign_or_newer_state_is_refused(tmp_path, monkeypatch):
    path, network = tmp_path / "state", torch.nn.Linear(2, 2)
    state.store(path, 7, network, [])
    assert state.restore(path, network, []) == 7
    with pytest.raises(DoxaError, match="damaged"):
        state.restore(path, torch.nn.Linear(2, 3), [])
    with monkeypatch.context() as older, pytest.raises(DoxaError, match="newer Doxa"):
        older.setattr(state, "FORMAT", 0)
        state.restore(path, network, [])
    (tmp_path / "cut").write_bytes(path.read_bytes()[:-1])
    with pytest.raises(DoxaError, match=r"cut is damaged.*delete it"):
        state.restore(tmp_path / "cut", network, [])


@pytest.mark.parametrize("name", ["trainer_state.json", "adapter_model.safetensors", "optimizer.pt", "rng_state.pth"])
def test_tuning_passes_over_a_checkpoint_with_a_file_cut_short(tmp_path, name):
    for step in (9, 10):
        (folder := tmp_path / f"checkpoint-{step}").mkdir()
        (folder / "trainer_state.json").write_text(json.dumps({"global_step": step}), "utf-8")
        save_file({"weights": torch.ones(9)}, folder / "adapter_model.safetensors")
        torch.save({}, folder / "optimizer.pt")
        torch.save({}, folder / "rng_state.pth")
    assert _newest_whole(tmp_path) == str(folder)
    (folder / name).write_bytes((folder / name).read_bytes()[:-9])
    assert _newest_whole(tmp_path) == str(tmp_path / "checkpoint-9")


@pytest.mark.skipif(not hasattr(torch.optim, "Muon"), reason="this torch has no Muon to compare with")
def test_muon_matches_torchs_own():
    torch.manual_seed(0)
    ours, theirs = (torch.nn.Parameter(torch.ones(12, 8)) for _ in range(2))
    optimisers = Muon([ours], 0.1, 0.1), torch.optim.Muon([theirs], 0.1, 0.1, adjust_lr_fn="match_rms_adamw")
    for _ in range(3):
        ours.grad = torch.randn(12, 8)
        theirs.grad = ours.grad.clone()
        for optimiser in optimisers:
            optimiser.step()
    torch.testing.assert_close(ours, theirs, atol=5e-3, rtol=0)
