import pytest

from doxa.agent import ask
from doxa.analysis.catalogue import ANALYSES
from doxa.simulator import Monitor


@pytest.mark.parametrize("only", ["tracker", "prose", "reader"])
def test_a_trained_folder_is_a_verifier_that_knows_it_is_uncalibrated(tmp_path, chocolate, only, request):
    for name in ("litbank", "fairytales") if only == "reader" else ():
        request.getfixturevalue("public_data")(name)
    outcome = ANALYSES["train"].run(
        {
            "only": only,
            "stories": 64,
            "tales": 16,
            "passages": 16,
            "tuned_layers": 1,
            "held_out": 8,
            "width": 8,
            "blocks": 1,
        },
        tmp_path / "pbm",
        Monitor(),
    )
    assert outcome[f"{only}_threshold"] is None
    prose = "Having tucked her toffees into the tin, Noemi hummed a tune. Where are the toffees?"
    chat = "Ida: the toffees are in the tin\nUlf: ok\nWhere are the toffees?"
    new, kept = {"tracker": (chocolate, prose), "prose": (prose, chocolate), "reader": (chat, chocolate)}[only]
    result = ask(
        new, verifier=outcome["run"], generator="uniform", convention="tomi" if only == "tracker" else "everyday"
    )
    # A prose network this weak gives way to the shipped reader, which has a confidence.
    assert result.status == "unverified" and (result.confidence is None or only == "prose")
    assert ask(kept, verifier=outcome["run"], generator="uniform").confidence > 0.9
