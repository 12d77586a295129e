import pytest
import torch

from doxa.simulator import Cancelled, Monitor
from doxa.simulator.writing.writer import write_story
from doxa.verifier import training
from doxa.verifier.batch import collate
from doxa.verifier.labels import example, loss
from doxa.verifier.muon import Muon
from doxa.verifier.settings import TrainSettings
from doxa.verifier.tracker import Tracker

TINY = TrainSettings(stories=192, width=16, blocks=1, learning_rate=0.02)


def test_training_learns_and_resumes_to_the_same_weights(pbm, tmp_path, monkeypatch):
    monkeypatch.setattr(training, "_ROUND", 64)
    unbroken = training.train_tracker(pbm.tracker[1], TINY, tmp_path / "a", Monitor())
    stopping = Monitor(lambda progress: progress.done >= 96 and stopping.stop.set())
    with pytest.raises(Cancelled):
        training.train_tracker(pbm.tracker[1], TINY, tmp_path / "b", stopping)
    reports = []
    resumed = training.train_tracker(pbm.tracker[1], TINY, tmp_path / "b", Monitor(reports.append))
    assert reports[0].done == 128
    torch.testing.assert_close(resumed.state_dict(), unbroken.state_dict(), atol=1e-3, rtol=0)

    examples = [example(write_story(5, number)) for number in range(32)]
    batch = collate([e.story for e in examples], pbm.tracker[1])
    torch.manual_seed(TINY.seed)
    assert loss(unbroken(batch), examples) < 0.8 * loss(Tracker(384, 16, 1)(batch), examples)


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
