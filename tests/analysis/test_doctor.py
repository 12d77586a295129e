import json
from dataclasses import replace

import pytest

from doxa.analysis.data.named import NAMED_SETS


@pytest.fixture
def examine(doxa, monkeypatch, tmp_path, lm, pbm):
    """With every address on loopback, and no data fetched."""
    monkeypatch.setenv("DOXA_DATA", str(tmp_path / "data"))

    def run(address, *arguments):
        hitom = NAMED_SETS["hitom"]
        monkeypatch.setitem(NAMED_SETS, "hitom", replace(hitom, sources=(replace(hitom.sources[0], url=address),)))
        monkeypatch.setattr("doxa.agent.models.hub.hf_hub_url", lambda *_: address)
        status, out, _ = doxa("doctor", "--json", *arguments)
        printed = json.loads(out)
        assert printed["healthy"] == (status == 0)
        return status, {check["name"]: (check["state"], check["detail"]) for check in reversed(printed["checks"])}

    return run


def test_all_is_well(examine, loopback, mock_server):
    status, checks = examine(loopback(200, {}, b""), "--server", mock_server(lambda *_: ["hello"]).url)
    assert status == 0
    assert checks["model hub"] == checks["data address"] == ("ok", "reachable")
    assert checks["server"][1].endswith("serves mock")
    assert "hitom, hitom-all" in checks["data"][1]


def test_no_network_is_a_fault_only_for_a_model_that_is_not_cached(examine, dead_address, home):
    home.mkdir()
    (home / "settings.toml").write_text('model = "not/cached"')
    status, checks = examine(dead_address)
    assert (status, checks["model"][0], checks["model hub"][0], checks["data address"][0]) == (
        1,
        "note",
        "fault",
        "note",
    )
    status, checks = examine(dead_address, "--offline")
    assert (status, "model hub" in checks) == (0, False)


def test_each_fault_is_named(examine, dead_address, home):
    home.mkdir()
    (home / "settings.toml").write_text("n = [")
    status, checks = examine(dead_address, "--server", dead_address)
    assert (status, checks["settings"][0], checks["server"][0]) == (1, "fault", "fault")
    assert "not valid TOML" in checks["settings"][1]
