import asyncio

import pytest
from textual.events import Paste

from doxa.tui.app import DoxaApp


class User:
    """Presses real keys, and reads the screen."""

    def __init__(self, pilot):
        self.pilot, self.app = pilot, pilot.app

    @property
    def screen(self):
        return "\n".join(strip.text for strip in self.app.screen._compositor.render_strips())

    async def press(self, *keys):
        await self.pilot.press(*keys)

    async def paste(self, text):
        self.app.post_message(Paste(text))
        await self.pilot.pause()

    async def sees(self, text):
        for _ in range(1200):
            if text in self.screen:
                return
            await self.pilot.pause(0.05)
        pytest.fail(f"{text!r} is not on the screen:\n{self.screen}")

    async def settles(self):
        await self.pilot.pause()
        await self.app.workers.wait_for_complete()
        await self.pilot.pause(0.1)

    async def says(self, text, typed=False):
        await (self.press(*text) if typed else self.paste(text))
        await self.press("enter")
        await self.settles()


@pytest.fixture
def no_model(home):
    """The real verifier over uniform proposals, which is quick."""
    home.mkdir()
    (home / "settings.toml").write_text('generator = "uniform"')


@pytest.fixture
def user_class():
    return User


@pytest.fixture
def session():
    """Opens the app, lets a coroutine use it, and closes it."""

    def run(script, size=(80, 24)):
        async def use():
            async with DoxaApp().run_test(size=size, notifications=True) as pilot:
                await script(User(pilot))

        asyncio.run(use())

    return run
