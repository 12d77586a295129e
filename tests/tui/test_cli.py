import json
import os
import re
import subprocess
import sys
from importlib.metadata import version

import pytest

STORY = "Ida puts the key in the box. Ida leaves. Ulf moves the key to the jar."
QUESTION = "Where does Ida think the key is?"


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
    _, out, _ = doxa("ask", "[bold]Ida \x1b]0; sings. Why?", "--generator", "uniform")
    assert r"[bold]Ida \x1b]0; sings." in out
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


def test_the_version(doxa):
    assert doxa("--version")[:2] == (0, f"doxa {version('doxa')}\n")


def test_the_shell_completes_commands():
    script = "import sys; sys.argv = ['doxa']; from doxa.tui.cli import main; main()"
    asked = {"_DOXA_COMPLETE": "complete_bash", "COMP_WORDS": "doxa runs res", "COMP_CWORD": "2"}
    done = subprocess.run([sys.executable, "-c", script], capture_output=True, text=True, env=os.environ | asked)
    assert set(done.stdout.split()) == {"resume", "rescore"}


@pytest.mark.parametrize(("no_color", "coloured"), [("", True), ("1", False)])
def test_no_color(no_color, coloured):
    _, out, _ = in_a_process("solve", f"{STORY} {QUESTION}", FORCE_COLOR="1", NO_COLOR=no_color, TERM="xterm")
    assert bool(re.search(r"\x1b\[(?:\d+;)*3\d", out)) == coloured


@pytest.mark.parametrize(("ending", "start"), [("png", b"\x89PNG"), ("SVG", b"<?xml"), ("md", b"Where does Ida")])
def test_a_trace_is_exported_and_never_over_a_file(doxa, tmp_path, ending, start):
    arguments = "solve", f"{STORY} {QUESTION} Where is the key?", "--export", tmp_path / f"slide.{ending}"
    assert doxa(*arguments)[0] == 0
    written = arguments[-1].read_bytes()
    assert written.startswith(start)
    assert ending == "png" or all(text in written.decode() for text in ("Ida leaves.", "Where is the key?"))
    assert doxa(*arguments)[:2] == (2, "")
    assert arguments[-1].read_bytes() == written


def test_a_slide_shows_users_text_as_text(doxa, tmp_path):
    story = r"Ida pays $\frac 5 for <b>tea</b> & $2 for a bun. Why?"
    assert doxa("ask", story, "--generator", "uniform", "--export", tmp_path / "slide.svg")[0] == 0
    assert "<b>" not in (tmp_path / "slide.svg").read_text(encoding="utf-8")


def test_a_home_that_cannot_be_made(doxa, home):
    home.write_text("a file")
    status, _, err = doxa("synth", "-n", 1)
    assert status == 1
    assert "Set DOXA_HOME to a folder that can be written to" in err


def test_a_finished_run_that_lost_rows_says_so_and_makes_them_again(doxa, tmp_path):
    doxa("synth", "-n", 5, "--out", tmp_path / "run")
    whole = (tmp_path / "run/items.jsonl").read_bytes()
    (tmp_path / "run/items.jsonl").write_bytes(whole[: len(whole) // 2])
    assert "cut short" in doxa("runs", "show", tmp_path / "run")[2]
    assert doxa("runs", "resume", tmp_path / "run")[0] == 0
    assert (tmp_path / "run/items.jsonl").read_bytes() == whole


def test_a_lack_of_memory_gets_one_line(doxa, monkeypatch):
    import torch

    monkeypatch.setattr("doxa.tui.commands.ask.solve_problem", lambda problem: torch.empty(1 << 60, dtype=torch.uint8))
    status, _, err = doxa("solve", f"{STORY} {QUESTION}")
    assert (status, err.partition(".")[0]) == (1, "There is not enough memory")


def test_a_model_that_is_set_and_not_asked_is_pointed_out(doxa):
    _, _, err = doxa("bench", "synthetic", "--limit", 1, "--generator", "uniform", "--model", "some/model")
    assert "ask no model" in err


def test_the_app_is_not_drawn_into_a_file(doxa, monkeypatch):
    monkeypatch.setattr("sys.stdin.isatty", lambda: True)
    monkeypatch.setattr("sys.stdout.isatty", lambda: True)
    status, _, err = doxa()
    assert (status, err.partition(",")[0]) == (2, "The app draws on standard error")
