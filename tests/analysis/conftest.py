import json
from functools import partial
from itertools import count, islice

import pytest

from doxa.analysis.catalogue import ANALYSES
from doxa.simulator import Monitor
from doxa.simulator.synthetic.writer import write_story


@pytest.fixture(autouse=True)
def blank_plots(request, monkeypatch):
    """Rendering is most of a small run's time, so plots are built but left blank, unless a test uses `real_plots`."""
    if "real_plots" not in request.fixturenames:
        monkeypatch.setattr("matplotlib.figure.Figure.savefig", lambda *_, **__: None)


@pytest.fixture
def real_plots():
    pass


@pytest.fixture(scope="session")
def short_writer():
    """Stands in for `write_story`, and gives only those of its stories that have at most `steps` steps."""

    def write(steps, seed, number, *rest):
        stories = (write_story(seed, each, *rest) for each in count())
        return next(islice((story for story in stories if len(story.sentences) <= steps), number, None))

    return lambda steps: partial(write, steps)


@pytest.fixture(scope="session")
def short_synth(short_writer):
    def run(out, steps, **values):
        with pytest.MonkeyPatch.context() as patch:
            patch.setattr("doxa.analysis.train.synth.write_story", short_writer(steps))
            return ANALYSES["synth"].run(values, out, Monitor())

    return run


@pytest.fixture
def one_question(tmp_path):
    row = {"story": "Ida puts the key in the box.", "question": "Where is the key?", "answer": "box"}
    (tmp_path / "one.jsonl").write_text(json.dumps(row))
    return tmp_path / "one.jsonl"
