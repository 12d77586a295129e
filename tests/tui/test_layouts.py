import pytest

from doxa.agent.settings import Settings
from doxa.analysis.bench.settings import BenchSettings
from doxa.analysis.catalogue import ANALYSES
from doxa.analysis.gelp.settings import GelpSettings
from doxa.analysis.rsa.settings import RsaSettings
from doxa.analysis.sparsity.settings import SparsitySettings
from doxa.analysis.train.settings import SynthSettings
from doxa.tui.forms.draft import Draft
from doxa.tui.forms.layouts import LAYOUTS
from doxa.verifier.settings import TrainSettings

FORMS = [Settings, *(analysis.settings for analysis in ANALYSES.values())]
SERVER = {"server": "http://127.0.0.1:1"}


@pytest.mark.parametrize("settings", FORMS)
def test_every_field_has_one_place_or_is_hidden_on_purpose(settings):
    layout = LAYOUTS[settings]
    assert sorted(" ".join([layout.first, *layout.groups.values(), layout.unused]).split()) == sorted(
        settings.model_fields
    )


def test_every_rule_names_a_real_field():
    named = {name for layout in LAYOUTS.values() for name in " ".join([*layout.needs, *layout.defaults]).split()}
    assert named <= {name for settings in FORMS for name in settings.model_fields}


@pytest.mark.parametrize("settings", FORMS)
def test_every_field_has_a_default_to_show(settings):
    draft, fields = Draft(settings, {}), settings.model_fields
    optional = {name for name in fields if not fields[name].is_required()} - set(draft.layout.unused.split())
    assert [name for name in optional if draft.default(name) in (None, "", "default")] == []


@pytest.mark.parametrize(
    ("settings", "entered", "defaults"),
    [
        (Settings, {}, {"search": "beam", "beams": 2, "branch": 16, "aggregate": "prod", "adaptive": True}),
        (Settings, {"verifier": "none"}, {"search": "greedy"}),
        (Settings, {"n": "64", "beams": "8"}, {"beams": 4, "branch": 8}),
        (Settings, {"n": "0", "beams": "many"}, {"beams": 2, "branch": 16}),
        (Settings, {"generator": "direct", "reasoning": True}, {"reply_tokens": 1024}),
        (BenchSettings, {"preset": "paper"}, {"generator": "free", "search": "bon", "n": 1024, "aggregate": "last"}),
        (BenchSettings, SERVER, {"parallel": 16, "adaptive": False}),
        (SparsitySettings, {"preset": "paper"}, {"samples": 100, "blocks": 0}),
        (TrainSettings, {"base": "m", "lora_rank": "0"}, {"learning_rate": 1e-5}),
    ],
)
def test_defaults_follow_the_other_values(settings, entered, defaults):
    draft = Draft(settings, entered)
    assert {name: draft.default(name) for name in defaults} == defaults


@pytest.mark.parametrize(
    ("settings", "entered", "shown", "hidden"),
    [
        (Settings, {}, "device beams", "timeout scoring mask"),
        (Settings, SERVER, "timeout", "device backend"),
        (Settings, {"generator": "direct"}, "scoring reasoning", "search n verifier beams temperature"),
        (Settings, {"generator": "direct", "scoring": "likelihood"}, "scoring", "reasoning reply_tokens"),
        (Settings, {"generator": "uniform"} | SERVER, "n", "model server timeout"),
        (BenchSettings, {"data": "tomi"}, "scoring shots", "column answer_as examples pool"),
        (BenchSettings, {"data": "mine.csv", "shots": "2"}, "column answer_as examples", ""),
        (BenchSettings, {"baselines": False}, "baselines", "scoring reasoning shots"),
        (BenchSettings, {"baselines": False, "generator": "direct"}, "scoring shots", "baselines"),
        (BenchSettings, {"generator": "uniform"}, "verifier", "baselines scoring shots"),
        (BenchSettings, {"search": "bon", "pool": "run"}, "pool verifier", "model scoring"),
        (BenchSettings, {"pool": "run", "model": "m"}, "model", "pool"),
        (BenchSettings, {"mask": "m"} | SERVER, "mask", ""),
        (SynthSettings, {}, "traces", "model generator"),
        (SynthSettings, {"traces": "4"}, "model generator", "price_scored"),
        (TrainSettings, {"base": "m"}, "data epochs", "only tales width"),
        (RsaSettings, {"recorded": True}, "ratings", "model limit scale"),
        (GelpSettings, {"baselines": True}, "items", "model server device"),
        (SparsitySettings, {"skip": "mmlu"}, "n", "server mmlu_data"),
    ],
)
def test_only_fields_of_use_are_shown_and_sent(settings, entered, shown, hidden):
    draft = Draft(settings, entered)
    assert draft.hidden & set(f"{shown} {hidden}".split()) == set(hidden.split())
    assert draft.values == {name: value for name, value in entered.items() if name not in hidden.split()}
