import re

import pytest

from doxa.agent.settings import saved_defaults
from doxa.analysis.catalogue import ANALYSES
from doxa.tui.widgets.browser import bare_path

ROW = "Ida puts the key in the box.,Where is the key?,box\n"


@pytest.fixture
def folder(tmp_path, monkeypatch):
    (work := tmp_path / "work" / "my data").mkdir(parents=True)
    (work / "[b]mine.csv").write_text(f"context,question,answer\n{ROW}{ROW}")
    (work / "odd.csv").write_text(f"blurb,question,answer\n{ROW}")
    monkeypatch.chdir(work.parent)
    return work


def saves(home, text):
    home.mkdir()
    (home / "settings.toml").write_text(text)


def test_every_form_fits_a_small_screen_while_folded(session):
    async def script(user):
        await user.press("f3")
        for name in ANALYSES:
            await user.sees(f"doxa {name}")
            assert user.app.launcher.form.query_one("VerticalScroll").max_scroll_y == 0
            assert "default" not in user.screen
            await user.press("right")

    session(script)


def test_a_set_is_picked_from_a_list_with_its_description(session):
    async def script(user):
        await user.press("f3", "down", "enter")
        await user.sees("967 questions on faux pas, lies, jokes and irony")
        await user.press("t", "enter")
        await user.sees("doxa bench tomi ")
        await user.sees("corrected labels. ToMi")

    session(script)


def test_a_file_is_browsed_for_and_its_columns_are_named(session, folder):
    async def script(user):
        await user.press("f3", "down", "enter", "home", "enter")
        await user.sees("my data/")
        await user.press("enter")
        await user.sees("odd.csv")
        await user.press("backspace")
        await user.sees("my data/")
        await user.press("enter", *"MINE")
        assert "odd.csv" not in user.screen
        await user.press("enter")
        await user.sees("doxa bench 'my data/[b]mine.csv'")
        await user.sees("2 questions. Columns: story=context")

    session(script)


def test_a_dropped_file_that_cannot_be_read_says_why_until_its_column_is_named(session, folder):
    async def script(user):
        await user.press("f3", "down")
        await user.paste("'my data/odd.csv' ")
        await user.sees("blurb")
        assert "1 question" not in user.screen
        await user.press("enter")
        await user.types("story=blurb")
        await user.sees("1 question. Columns: story=blurb")

    session(script)


def test_a_folder_is_browsed_for(session, folder):
    async def script(user):
        await user.press("f3")
        await user.goes_to("model")
        await user.press("ctrl+o", "end", *"my", "enter")
        await user.sees("Use this folder")
        assert "odd.csv" not in user.screen
        await user.press("enter")
        await user.sees("--model './my data'")

    session(script)


@pytest.mark.parametrize("dropped", ["'/a b/c.csv' ", '"/a b/c.csv"', r"/a\ b/c.csv", "file:///a%20b/c.csv"])
def test_each_terminals_way_of_dropping_a_file(dropped):
    assert bare_path(dropped) == "/a b/c.csv"


def test_a_folded_group_shows_its_changes_and_a_hidden_value_is_not_sent(session):
    async def script(user):
        await user.press("f3")
        await user.fills(n="64")
        assert re.search(r"search +beam .*beams +4 ", user.screen, re.DOTALL)
        await user.press("up", "up", "up", "up", "left")
        await user.sees("▸ Search           n = 64")
        await user.sees("doxa bench hitom -n 64")
        await user.goes_to("generator")
        await user.press("left")
        await user.sees("--generator direct")
        assert "64" not in user.screen and "Search" not in user.screen
        await user.press("right")
        await user.sees("doxa bench hitom -n 64")

    session(script, (80, 40))


def test_a_preset_outranks_a_saved_default_and_one_set_back_is_in_the_command(session, home):
    saves(home, 'generator = "uniform"\nn = 8')

    async def script(user):
        await user.press("f3")
        await user.goes_to("preset")
        await user.press("right")
        assert re.search(r"generator +free .* n +1024 ", user.screen, re.DOTALL)
        await user.press("left")
        await user.sees("-n 8 --generator uniform")
        await user.goes_to("generator")
        await user.press("enter", "home", "enter")
        await user.sees("-n 8 --generator guided")

    session(script, (100, 50))


def test_a_saved_server_that_is_cleared_is_cleared_in_the_command(session, home):
    saves(home, 'server = "http://127.0.0.1:1/v1"')

    async def script(user):
        await user.press("f3")
        await user.goes_to("server")
        await user.press("end", "ctrl+u")
        await user.sees("doxa bench hitom --server ''")

    session(script, (100, 50))


def test_settings_that_direct_hides_are_there_when_it_is_left(session, home):
    saves(home, 'reader = "grammar"\nverifier = "exact"\nn = 8')

    async def script(user):
        await user.press("ctrl+s")
        await user.goes_to("generator")
        await user.press("left", "ctrl+s")
        await user.sees("· direct ·")
        assert saved_defaults() == {"generator": "direct", "reader": "grammar", "verifier": "exact", "n": 8}
        await user.press("ctrl+s")
        await user.goes_to("generator")
        await user.press("right", "ctrl+s")
        await user.sees("beam 8 · exact")

    session(script)
