import asyncio
import gc
import time

import pytest
from textual.events import Key, Paste
from textual.keys import _character_to_key

from doxa.tui.app import DoxaApp
from doxa.tui.forms.form import Fold


class User:
    """Presses real keys, and reads the screen."""

    def __init__(self, pilot):
        self.pilot, self.app = pilot, pilot.app

    @property
    def screen(self):
        return "\n".join(strip.text for strip in self.app.screen._compositor.render_strips())

    async def press(self, *keys):
        await self.pilot.press(*keys)

    async def types(self, text):
        """Key by key, as fast as the app takes them. `press` waits for it to go idle after each."""
        for character in text:
            self.app.post_message(Key(_character_to_key(character), character))
        await self.pilot.pause()

    async def paste(self, text):
        self.app.post_message(Paste(text))
        await self.pilot.pause()

    async def sees(self, text):
        # Each look takes time from the job that is awaited, so they grow rarer.
        for looks in range(1, 130):
            if text in self.screen:
                return
            await self.pilot.pause(min(0.03 * looks, 0.5))
        pytest.fail(f"{text!r} is not on the screen:\n{self.screen}")

    async def settles(self):
        await self.pilot.pause()
        await self.app.workers.wait_for_complete()
        await self.pilot.pause(0.1)

    async def goes_to(self, name):
        """Down through a form to a field, opening the groups on the way."""
        for _ in range(70):
            if self.app.focused.id == f"field-{name}":
                return
            await self.press(*["right"] * isinstance(self.app.focused, Fold), "down")
        pytest.fail(f"The form has no field {name}:\n{self.screen}")

    async def fills(self, **texts):
        for name, text in texts.items():
            await self.goes_to(name)
            await self.types(text)

    async def says(self, text, typed=False):
        await (self.types(text) if typed else self.paste(text))
        await self.press("enter")
        await self.settles()


@pytest.fixture(autouse=True)
def idle_means_the_apps_own_thread(monkeypatch):
    """Textual's pilot waits for the whole process to go idle, which is two seconds a key while a job runs."""
    monkeypatch.setattr("textual._wait.process_time", time.thread_time)


@pytest.fixture(autouse=True)
def rare_collections():
    """As `run_app` has them, or the collector keeps walking all that torch and transformers import."""
    before = gc.get_threshold()
    gc.set_threshold(5_000, 20, 1_000)
    yield
    gc.set_threshold(*before)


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
