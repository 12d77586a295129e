import pytest

from doxa.agent import ask
from doxa.analysis.catalogue import ANALYSES
from doxa.simulator import Monitor

SMALL = {"stories": 64, "tales": 16, "passages": 16, "quizzes": 16, "tuned_layers": 1, "held_out": 8, "width": 8}
PROSE = "Having tucked her toffees into the tin, Noemi hummed a tune. Where are the toffees?"


@pytest.mark.parametrize("only", ["tracker", "prose", "reader", "entailment"])
def test_a_trained_folder_is_a_verifier_that_knows_it_is_uncalibrated(tmp_path, chocolate, only, request):
    for name in ("litbank", "fairytales") if only in ("reader", "entailment") else ():
        request.getfixturevalue("public_data")(name)
    folder = ANALYSES["train"].run(SMALL | {"only": only, "blocks": 1}, tmp_path / "pbm", Monitor())["run"]
    tracked = ask(chocolate, verifier=folder, generator="uniform", convention="tomi")
    read = ask(PROSE, verifier=folder, generator="uniform")
    new, kept = (tracked, read) if only == "tracker" else (read, tracked)
    assert (new.status, new.confidence) == ("unverified", None)
    assert kept.confidence > 0.9
