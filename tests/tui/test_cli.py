import json
import os
import subprocess
import sys

import pytest

from doxa.tui.cli import main

STORY = "Ida puts the key in the box. Ida leaves. Ulf moves the key to the jar."
QUESTION = "Where does Ida think the key is?"


@pytest.fixture
def doxa(monkeypatch, capsys):
    def run(*arguments):
        monkeypatch.setattr(sys, "argv", ["doxa", *map(str, arguments)])
        with pytest.raises(SystemExit) as stopped:
            main()
        return stopped.value.code, *capsys.readouterr()

    return run


def in_a_process(*arguments, stdin=b"", **environment):
    command = [sys.executable, "-c", "from doxa.tui.cli import main; main()", *arguments]
    done = subprocess.run(command, input=stdin, capture_output=True, env=os.environ | environment)
    return done.returncode, done.stdout.decode(), done.stderr.decode()


@pytest.mark.parametrize("command", [["solve"], ["ask", "--verifier", "pbm"]])
def test_json_is_one_object_with_the_agreed_keys(doxa, command, chocolate, chocolate_beliefs):
    status, out, _ = doxa(*command, chocolate, "--json")
    printed = json.loads(out)
    assert status == 0
    assert printed.keys() >= {"answer", "status", "confidence", "reason", "search_answer", "convention", "steps"}
    assert printed["steps"][0].keys() >= {"text", "belief", "score"}
    assert [step["belief"] for step in printed["steps"]] == chocolate_beliefs


def test_ask_prints_each_step_then_the_answer(doxa):
    _, out, _ = doxa("ask", f"{STORY} {QUESTION}", "--generator", "uniform")
    assert any(line.split()[:5] == ["2", "Ida", "leaves.", "box", "1.00"] for line in out.splitlines())
    assert out.splitlines()[-3:] == ["Answer: box", "Status: exact", "Tokens: 0 prompt, 0 generated, 30 scored"]


def test_a_story_from_a_file_or_standard_input(doxa, tmp_path):
    (tmp_path / "story.txt").write_text(STORY.replace(". ", ".\r\n"), "utf-16")
    assert "Answer: box" in doxa("solve", "--story", tmp_path / "story.txt", QUESTION)[1]
    assert "Answer: box" in in_a_process("solve", "--story", "-", QUESTION, stdin=STORY.encode())[1]


def test_users_text_stays_text(doxa):
    _, out, _ = doxa("ask", "[bold]Ida \x1b[31m sings. Why?", "--generator", "uniform")
    assert r"[bold]Ida \x1b[31m sings." in out
    assert "\x1b" not in out


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["ask", QUESTION], "story is empty"),
        (["ask", STORY], "no question"),
        (["ask", f"{STORY} Where does Zed think the key is?", "--verifier", "pbm"], "Zed is not in the story"),
        (["ask", f"{STORY} {QUESTION}", "-n", "5000"], "limit of 4,096"),
        (["ask", f"{STORY} {QUESTION}", "--verifier", "pmb"], "no PBM checkpoint"),
        (["ask", f"{STORY} {QUESTION}", "--model", "not a/model/id"], "no model"),
        (["solve", f"{STORY} Ida dances. {QUESTION}"], 'sentence 4, "Ida dances."'),
        (["solve", "--story", "absent.txt", QUESTION], "Cannot read absent.txt"),
        (["bench", "hitim"], "no named set"),
        (["runs", "show", "absent"], "no run folder"),
    ],
)
def test_bad_input_gets_one_line_and_status_2(doxa, arguments, message):
    status, out, err = doxa(*arguments)
    assert (status, out) == (2, "")
    assert message in err.splitlines()[-1]


def test_an_unknown_model(loopback, tmp_path):
    hub = loopback(404, {"X-Error-Code": "RepoNotFound"}, b"")
    arguments = "ask", f"{STORY} {QUESTION}", "--model", "no/such", "--generator", "free", "--verifier", "none"
    status, _, err = in_a_process(*arguments, HF_ENDPOINT=hub, HF_HOME=str(tmp_path), HF_HUB_OFFLINE="0")
    assert status == 2
    assert err.splitlines()[1:] == [err.splitlines()[-1]]
    assert 'no model "no/such"' in err


def test_no_network_on_first_use(dead_address, tmp_path):
    status, _, err = in_a_process("ask", f"{STORY} {QUESTION}", HF_ENDPOINT=dead_address, HF_HUB_CACHE=str(tmp_path))
    assert status == 1
    assert err.splitlines()[-1].startswith("Cannot reach the model hub")
    assert "Traceback" not in err


def test_the_settings_file_holds_defaults_and_flags_win(doxa, home):
    home.mkdir()
    (home / "settings.toml").write_text('convention = "tomi"')
    assert json.loads(doxa("solve", f"{STORY} {QUESTION}", "--json")[1])["convention"] == "tomi"
    assert (
        json.loads(doxa("solve", f"{STORY} {QUESTION}", "--json", "--convention", "hitom")[1])["convention"] == "hitom"
    )
    (home / "settings.toml").write_text("modle = 1")
    status, _, err = doxa("solve", f"{STORY} {QUESTION}")
    assert status == 2
    assert "`modle` in" in err


def test_synth_then_bench_then_runs(doxa):
    made = json.loads(doxa("synth", "-n", 3, "--json")[1])
    outcome = json.loads(doxa("bench", f"{made['run']}/items.jsonl", "--generator", "uniform", "--json")[1])
    assert (outcome["n"], outcome["accuracy"]) == (3, 1.0)
    name = doxa("runs", "list")[1].splitlines()[1].split()[0]
    assert "100.0%" in doxa("runs", "show", name)[1]
    assert json.loads(doxa("runs", "resume", name, "--json")[1]) == outcome


def test_without_a_terminal_it_prints_its_help(doxa):
    status, out, _ = doxa()
    assert status == 0
    assert "Usage:" in out and "solve" in out
