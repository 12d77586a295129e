import re
import shutil
from pathlib import Path

import pytest

from doxa.analysis.catalogue import ANALYSES

LEFT = "Ida puts the key in the box. Ida leaves. Ulf moves the key to the jar."
QUESTIONS = f"""story,question,choices,answer,kind
{LEFT},Where is the key?,box|jar,jar,reality
{LEFT},Where will Ida look?,box|jar,box,belief
{LEFT},Where will Ulf look?,box|jar,jar,belief
"""
RAMBLE = "[bold]Hm\x1b[31m, who knows?"


def asked(user):
    return re.findall(r"^│\S+ +Where \w+ (\w+)", user.screen, re.MULTILINE)


@pytest.fixture
def bench(tmp_path):
    def run(questions=QUESTIONS, **values):
        (tmp_path / "mine.csv").write_text(questions)
        ANALYSES["bench"].run({"data": str(tmp_path / "mine.csv"), "parallel": 1, **values}, None, None)

    return run


@pytest.fixture
def server(mock_server):
    """A model that always looks where the key is, and has no answer on Ulf."""
    return mock_server(lambda body, *_: [RAMBLE if "Where will Ulf" in str(body) else "[jar]"]).url


@pytest.mark.parametrize("size", [(80, 24), (160, 50)])
def test_filter_find_and_read_what_the_model_alone_got_wrong(session, bench, server, size):
    bench(server=server, verifier="exact")

    async def script(user):
        await user.press("f4")
        await user.sees("1 of 3 replies of the model alone could not be read")
        assert user.screen.index("could not be read") < user.screen.index("Overall")
        assert "33.3% alone, " in user.screen
        await user.press("enter")
        await user.sees("all 3   wrong alone 2 ")
        await user.press("right")
        assert sorted(asked(user)) == ["Ida", "Ulf"]
        await user.press("left", "left", "p")
        await user.sees("Question: Where will Ulf look?")
        assert r"[bold]Hm\x1b[31m, who knows?" in user.screen and "No answer could be read" in user.screen
        await user.press("escape", "right", "k", "end", "enter")
        assert asked(user) == ["the"]
        await user.press("k", "home", "enter", "slash", *"LOOK?", "space", *"will", "space", *"xyz")
        await user.sees("No question matches.")
        await user.press("escape", "slash", *"look", "enter")
        assert sorted(asked(user)) == ["Ida", "Ulf"]
        await user.sees("Gold: box   Model alone: ✗ jar")
        await user.press("o")
        await user.sees("The model's own trace")
        await user.press("escape", "enter")
        await user.sees("Chosen trace")

    session(script, size)


def test_a_direct_run_has_no_search_and_a_long_prompt_scrolls(session, bench, server):
    bench(server=server, generator="direct", shots=4)

    async def script(user):
        await user.press("f4")
        await user.sees("mine.csv")
        await user.press("enter")
        await user.sees("wrong alone 2")
        assert "search" not in user.screen and "Trace" not in user.screen
        await user.press("enter")
        await user.sees("Raw reply")
        assert "Question: Where will Ida look?" not in user.screen
        await user.press("end")
        await user.sees("Question: Where will Ida look?")

    session(script)


def test_a_run_with_no_model_and_no_gold(session, bench):
    bench(f"story,question\n{LEFT},Where will Ida look?\n", generator="uniform", verifier="exact")

    async def script(user):
        await user.press("f4")
        await user.sees("mine.csv")
        await user.press("enter")
        await user.sees("Gold: none   With search: · box")
        assert "wrong" not in user.screen and "alone" not in user.screen and "Prompt" not in user.screen

    session(script)


def test_a_run_of_the_first_format(session, home):
    shutil.copytree(Path(__file__).parents[1] / "stored/format-1/runs/bench", home / "runs/old")

    async def script(user):
        await user.press("f4")
        await user.sees("q.csv")
        await user.press("enter")
        await user.sees("wrong with search 2")
        assert "✗ (failed)" in user.screen and "alone" not in user.screen
        await user.press("enter")
        await user.sees("Chosen trace")

    session(script)


def test_a_damaged_run_says_what_to_do(session, home):
    run = shutil.copytree(Path(__file__).parents[1] / "stored/format-1/runs/bench", home / "runs/old")
    (run / "items.jsonl").write_bytes(b"?" + (run / "items.jsonl").read_bytes())

    async def script(user):
        await user.press("f4")
        await user.sees("q.csv")
        await user.press("enter")
        await user.sees("damaged.")
        assert "Loading" not in user.screen

    session(script)
