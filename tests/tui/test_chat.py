"""The chat's tools, from the app and from the command line."""

import io
import json

import pytest

from doxa.analysis.runs import stored_runs
from doxa.tui.chat.transcript import TurnView

STORY = (
    "Ida and Ulf are in the den. Ida puts the key in the box. Ida leaves. Ulf moves the key to the jar. Ida comes back."
)


@pytest.mark.parametrize("size", [(80, 24), (160, 50)])
def test_the_table_is_shown_stepped_through_and_exported(session, no_model, size, tmp_path):
    async def script(user):
        await user.says(STORY)
        await user.sees("✗ box")
        await user.press("ctrl+g")
        await user.sees("Ida missed step 4")
        await user.press("tab")
        await user.sees("Ulf knows this from step 4")
        await user.press("left", "left")
        await user.sees("Ulf knows this from step 2")
        assert "✗ box" not in user.screen
        await user.press("x")
        await user.says(str(tmp_path / "table.csv"))

    session(script, size)
    assert "where the key is: box,knows,knows" in (tmp_path / "table.csv").read_text("utf-8")


def test_keys_call_the_tools_and_the_calls_unfold(session, no_model):
    async def script(user):
        await user.says(f"{STORY} Where will Ida look?")
        await user.says("Ida looks in the jar.")
        await user.press("ctrl+b")
        await user.sees("- Ida looks in the jar.")
        await user.says("who is mistaken")
        await user.sees("▸ beliefs")
        await user.pilot.click(user.app.chat.query("Calls").last())
        await user.sees('▾ beliefs(state="mistaken")')
        await user.press("ctrl+g")
        await user.sees("after step 5")

    session(script)


def test_a_request_opens_the_kripke_model_or_a_form_and_starts_nothing(session, no_model):
    async def script(user):
        await user.says(STORY)
        await user.says("Show me the Kripke model.")
        await user.sees("Kripke model: key")
        await user.press("s")
        await user.sees("Taken as: where the key is")
        await user.press("escape")
        await user.says("Run the tomi benchmark.")
        await user.sees("doxa bench tomi --generator uniform")
        await user.settles()

    session(script)
    assert stored_runs() == []


def test_the_classic_tasks_are_one_key_away(session, no_model):
    async def script(user):
        await user.press("5")
        await user.sees("The false photograph")
        await user.says("1")
        await user.says("1")
        await user.sees("drawer  [exact]")

    session(script)


def test_a_long_conversation_shows_its_last_turns_and_the_rest_on_request(session, no_model, monkeypatch):
    monkeypatch.setattr("doxa.tui.chat.pane._TURNS_SHOWN", 2)

    async def script(user):
        def shown():
            return [view.turn.said for view in user.app.chat.query(TurnView)]

        for number in "12345":
            await user.says(number * 3)
        assert shown() == ["444", "555"]
        for wanted in (["222", "333", "444", "555"], ["111", "222", "333", "444", "555"]):
            user.app.chat.query_one(".earlier").press()
            await user.settles()
            assert shown() == wanted
        assert not user.app.chat.query(".earlier")

    session(script)


def typing(monkeypatch, text):
    monkeypatch.setattr("sys.stdin", io.TextIOWrapper(io.BytesIO(text.encode())))


def test_json_lines(doxa, monkeypatch):
    lines = [*map(json.dumps, [STORY, "where will ida look"]), "no quotes", "", json.dumps("Where will Zed look?")]
    typing(monkeypatch, "\r\n".join([*lines, json.dumps("who is wrong?")]))
    status, out, _ = doxa("chat", "--json", "--generator", "uniform")
    told, asked, bad, stranger, mistaken = replies = list(map(json.loads, out.splitlines()))
    assert status == 0 and all(list(each) == ["text", "answer", "status", "story", "calls"] for each in replies)
    assert (told["answer"], told["status"], told["calls"][0]["tool"]) == (None, None, "tell")
    assert (asked["answer"], asked["status"], mistaken["answer"]) == ("box", "exact", "Ida")
    assert "one JSON string" in bad["text"] and "Zed is not in the story" in stranger["text"]
    assert all(each["story"] == told["story"] and len(each["story"]) == 5 for each in replies)


def test_plain_lines_and_a_fenced_text(doxa, monkeypatch):
    typing(monkeypatch, '"""\nAnn: we meet at six \x1b[2J\nBob: ok\n"""\nshow me the story so far\n')
    status, out, _ = doxa("chat", "--generator", "uniform")
    assert status == 0 and "1. Ann: we meet at six \\x1b[2J\n2. Bob: ok" in out
