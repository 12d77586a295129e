import json
from xml.etree import ElementTree

import pytest
from pydantic import Field
from textual.events import Key, Paste

from doxa.agent.models.pool import shared_pool
from doxa.agent.settings import Settings, saved_defaults, saved_theme
from doxa.analysis import catalogue
from doxa.analysis.runs import stored_runs
from doxa.simulator.support.options import Options
from doxa.tui.jobs import Job

STORY = "Sally puts her marble in the basket.\nSally leaves.\nAnne moves the marble to the box.\nSally comes back."
QUESTION = "Where will Sally look for her marble?"


def answers(user):
    return [turn.answer.answer for turn in user.app.chat.turns if turn.answer]


def test_an_example_runs_with_one_key_on_the_real_model(session):
    async def script(user):
        await user.press("2")
        await user.sees("table  [exact]")
        await user.press("ctrl+t", "end")
        await user.sees("Claimed: table   Score: 1.00   Simulator: table (agrees)")

    session(script)


@pytest.mark.parametrize("size", [(80, 24), (160, 50)])
def test_paste_follow_up_why_what_if_quit_and_reopen(session, no_model, size):
    async def first(user):
        await user.says(STORY.replace("\n", "\r"))
        await user.sees("4 steps")
        await user.says(QUESTION)
        for follow_up in ("And Anne?", "And really?", "And Sally?"):
            await user.says(follow_up, typed=True)
        assert answers(user) == ["basket", "box", "box", "basket"]
        await user.says("Why?", typed=True)
        await user.sees("Sally missed step 3")
        await user.says("What if Sally had stayed?")
        await user.sees("+ Sally stays.")
        await user.sees("Changed beliefs")
        await user.press("ctrl+q")

    async def second(user):
        await user.press("ctrl+l")
        await user.sees("Sally puts her marble")
        await user.press("enter")
        await user.sees("+ Sally stays.")
        await user.says("back")
        assert answers(user)[-2:] == ["box", "basket"]

    session(first, size)
    session(second, size)


def test_step_browse_export_and_edit_a_trace(session, no_model, tmp_path):
    async def script(user):
        await user.says(f"{STORY} {QUESTION}")
        await user.press("ctrl+t", "right", "right")
        await user.sees("Really: box")
        assert "✗basket" in user.screen
        assert "Sally ─▶ (w1 basket)" in user.screen
        await user.press("left")
        await user.sees("Really: basket")
        await user.press("c", "down", "w")
        await user.sees("(differs)")
        assert "Rejected trace" in user.screen
        await user.press("c", "end", "x")
        await user.says(str(tmp_path / "trace.md"))
        await user.press("k")
        await user.says(str(tmp_path / "model.svg"))
        await user.press("k")
        await user.says(str(tmp_path / "model.svg"))
        await user.sees("exists")
        await user.press("escape", "up", "up", "e")
        await user.says("Sally waits.")
        await user.sees("+ Sally waits.")

    session(script)
    assert "**basket** (exact)" in (tmp_path / "trace.md").read_text(encoding="utf-8")
    assert "box (actual)" in "".join(ElementTree.parse(tmp_path / "model.svg").getroot().itertext())


def test_escape_cancels_a_wait_for_the_model_and_chat_goes_on(session, no_model, pbm):
    async def script(user):
        with pbm.tracker[1].lease():
            await user.paste(f"{STORY} {QUESTION}")
            await user.press("enter")
            await user.sees("Waiting for the model")
            await user.press("escape")
            await user.sees("Cancelled.")
            await user.settles()
        assert user.app.chat.turns == []
        await user.press("enter")
        await user.sees("basket  [exact]")

    session(script)


def test_bench_from_its_form_then_a_wrong_items_trace(session, no_model, public_data):
    public_data("hitom/Hi-ToM_data.json")

    async def script(user):
        await user.press("f3")
        await user.sees("doxa bench hitom")
        await user.fills(limit="8", verifier="none")
        await user.sees("doxa bench hitom --verifier none --limit 8 --generator uniform")
        await user.press("ctrl+r", "f2")
        await user.says(f"{STORY} {QUESTION}")
        await user.press("f4")
        await user.sees("% of 8")
        await user.sees("By order, % right")
        await user.press("enter")
        await user.sees("wrong with search")
        await user.press("enter")
        await user.sees("Simulator:")
        await user.press("w")
        await user.sees("(differs)")
        assert answers(user) == ["basket"]

    session(script)


def test_a_run_shows_its_progress_and_can_be_stopped_and_resumed(session, monkeypatch):
    note = Job._note

    def stall_once_begun(job, report):
        note(job, report)
        if getattr(report, "done", 0):
            job.monitor.stop.wait(60)

    async def script(user):
        await user.press("f3")
        await user.sees("doxa bench")
        await user.press("enter", "down", "enter")
        await user.sees("doxa synth")
        with monkeypatch.context() as patch:
            patch.setattr(Job, "_note", stall_once_begun)
            await user.press("tab", *"210", "ctrl+r")
            await user.sees(" left")
            await user.press("f8")
            await user.settles()
        user.app.clear_notifications()
        await user.press("f4")
        await user.sees("unfinished")
        await user.press("r")
        await user.sees("n: 210")

    session(script)
    (run,) = stored_runs()
    assert sum(1 for _ in run.rows()) == 210


def test_one_key_offers_a_larger_model_with_its_size_and_speed_and_takes_it_back(session, monkeypatch, tiny):
    monkeypatch.setattr("doxa.tui.chat.larger_model.LARGER_MODEL", tiny("llama"))

    async def script(user):
        await user.sees("F7 offers a larger model")
        await user.press("f7", "escape")
        assert user.app.chat.settings.dtype == "auto"
        await user.press("f7")
        await user.sees("a download of 6.2 GB")
        await user.sees("tokens a second")
        await user.press("enter")
        await user.says(f"{STORY} {QUESTION}")
        assert answers(user) == ["basket"]
        assert (tiny("llama"), "generator", "int8") in shared_pool()._held and not saved_defaults()
        await user.press("f7")
        assert user.app.chat.settings == Settings()

    session(script)


def test_a_mask_is_switched_on_and_offered_to_analyses_and_its_answers_are_marked(session, home, tiny, tiny_mask):
    home.mkdir()
    (home / "settings.toml").write_text(f"model = {tiny('llama')!r}")

    async def script(user):
        await user.says(f"{STORY} {QUESTION}")
        await user.press("f6")
        await user.says(str(tiny_mask.with_name("absent")))
        await user.sees("There is no file or folder")
        await user.press("ctrl+u")
        await user.says(str(tiny_mask))
        await user.says("again")
        await user.sees("[LESIONED MODEL]")
        await user.press("f3")
        await user.sees("--mask")
        await user.press("f6")
        await user.settles()
        assert "doxa bench" in user.screen and "--mask" not in user.screen
        await user.press("f2")
        await user.says("again")
        marks = [(turn.answer.status == "exact", turn.answer.lesion) for turn in user.app.chat.turns]
        assert marks == [(True, None), (False, "600 weights, κ = 0.05"), (True, None)]

    session(script, (100, 40))


def test_gelp_from_its_form(session, public_data):
    public_data("gelp")

    async def script(user):
        await user.press("f3")
        await user.sees("doxa bench")
        await user.press("enter", *["down"] * list(catalogue.ANALYSES).index("gelp"), "enter")
        await user.sees("doxa gelp")
        await user.press("tab", "enter", "down", "enter")
        await user.sees("doxa gelp --baselines")
        await user.press("ctrl+r", "f4")
        await user.sees("77.9")

    session(script, (160, 50))


def test_a_new_analysis_gets_a_form_with_no_screen_code(session, monkeypatch):
    class Probe(Options):
        depth: int = Field(3, description="How deep")
        loud: bool = False

    monkeypatch.setitem(catalogue.ANALYSES, "probe", catalogue.Analysis("probe", "Probes.", Probe, "absent:run"))

    async def script(user):
        await user.press("f3")
        await user.sees("doxa bench")
        await user.press("enter", "end", "enter")
        await user.sees("doxa probe")
        await user.press("tab", "x")
        await user.sees("--depth cannot be 'x'")
        await user.press("backspace", "5", "tab", "enter", "down", "enter")
        await user.sees("doxa probe --depth 5 --loud")
        await user.press("ctrl+r")
        await user.sees("Something unexpected")

    session(script)


def test_open_rename_export_and_delete(session, tmp_path):
    (tmp_path / "story.txt").write_text(STORY, "utf-16")

    async def script(user):
        await user.press("ctrl+o")
        await user.says(str(tmp_path / "absent.txt"))
        await user.sees("There is no file")
        await user.press("ctrl+u")
        await user.says(str(tmp_path / "story.txt"))
        await user.sees("4 steps")
        await user.press("ctrl+l")
        await user.settles()
        await user.press("r")
        await user.says("[bold]Marbles")
        await user.sees("[bold]Marbles")
        await user.press("x")
        await user.sees("Export the conversation")
        await user.says(str(tmp_path / "chat.json"))
        await user.press("d", "y")
        await user.sees("no conversations")
        await user.press("escape")
        await user.sees("Who believes what?")

    session(script)
    assert json.loads((tmp_path / "chat.json").read_text("utf-8"))["title"] == "[bold]Marbles"


def test_users_text_stays_text_and_an_error_is_a_message(session, no_model):
    async def script(user):
        await user.says("[bold]Al[/] \x1b[31m sings [@click=app.quit]. Why?")
        await user.sees(r"[bold]Al[/] \x1b[31m sings [@click=app.quit].")
        await user.press("ctrl+t")
        await user.sees("There is no grid")
        assert "[bold]Al[/]" in user.screen
        await user.press("escape")
        await user.says("Where does Zed think it is?")
        await user.sees("Zed is not in the story")
        assert user.app.chat.composer.text == "Where does Zed think it is?"

    session(script)


def test_the_mouse_and_a_change_of_tab_from_a_trace(session, no_model):
    async def script(user):
        await user.pilot.click(user.app.query("Choice").first())
        await user.sees("basket  [exact]")
        await user.settles()
        await user.pilot.click("AnswerView")
        await user.sees("Simulator:")
        await user.pilot.click("#steps", offset=(5, 2))
        await user.sees("2. Anne moves")
        await user.press("f3")
        await user.sees("doxa bench")

    session(script)


def test_enter_does_not_overtake_a_paste(session):
    async def script(user):
        user.app.post_message(Paste(STORY))
        user.app.post_message(Key("enter", "\r"))
        await user.sees("4 steps")

    session(script)


def test_messages_sent_while_busy_are_answered_in_order(session, no_model):
    async def script(user):
        for message in (STORY, QUESTION, "And Anne?"):
            user.app.chat.say(message)
        await user.sees("box  [exact]")
        assert answers(user) == ["basket", "box"]

    session(script)


def test_help_palette_theme_and_settings(session):
    async def script(user):
        await user.press("question_mark")
        await user.sees("Statuses")
        await user.press("escape", "ctrl+p")
        await user.types("light or")
        await user.sees("Switch the theme")
        await user.settles()
        await user.press("enter")
        await user.settles()
        await user.press("ctrl+s")
        await user.fills(n="9999")
        await user.press("enter")
        await user.sees("limit of 4,096")
        await user.press("backspace", "enter")
        await user.sees("beam 999")

    session(script)
    assert (saved_defaults(), saved_theme()) == ({"n": 999}, "textual-light")


def test_a_broken_settings_file_or_home_does_not_stop_the_app(session, home):
    home.mkdir()
    (home / "settings.toml").write_text("n = ")
    (home / "chats.sqlite").mkdir()

    async def script(user):
        await user.sees("TOML")
        user.app.clear_notifications()
        await user.says(STORY)
        await user.sees("Cannot use")
        assert user.app.chat.composer.text == STORY

    session(script)


@pytest.mark.parametrize("size", [(80, 24), (160, 50)])
def test_see_and_correct_how_prose_was_read(session, no_model, size):
    async def script(user):
        await user.says(
            "Noemi tucked her toffees into the sewing tin and cycled off. While she was out, Piet ate two and hid "
            "the rest in the coal scuttle. Where will Noemi look?"
        )
        await user.press("ctrl+t", "end")
        await user.sees("Beliefs (an estimate)")
        await user.sees("Read as (an estimate): really coal scuttle, known to Piet")
        assert "✗sewing tin" in user.screen
        assert "Kripke model (an estimate)" in user.screen and "Noemi ─▶ (w1 sewing tin)" in user.screen
        assert "◆ evidence" not in user.screen
        await user.press("home")
        await user.sees("◆ evidence")
        await user.press("end")
        await user.press("f")
        await user.says("Noemi saw it")
        await user.sees("coal scuttle  [unverified]")

    session(script, size)


def test_a_server_is_set_in_the_settings_and_answers_the_chat(session, mock_server):
    server = mock_server(lambda *_: ["[box]"])

    async def script(user):
        await user.press("ctrl+s", "tab")
        await user.paste(server.url)
        await user.press("enter")
        await user.sees(server.url.removeprefix("http://"))
        await user.says("Ida puts the key in the box. Where is the key?")
        await user.sees("box  [exact]")
        await user.press("ctrl+p")
        await user.types("Loaded")
        await user.settles()
        await user.press("enter")
        await user.sees("GB)")

    session(script)
    assert "Ida puts the key" in server.bodies[0]["messages"][0]["content"]
