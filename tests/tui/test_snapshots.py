"""After a deliberate change of looks, run pytest with --snapshot-update and look at the pictures."""

import pytest

from doxa.tui.app import DoxaApp


@pytest.fixture
def exact_verifier(home):
    """Its scores are 0 and 1 on every machine."""
    home.mkdir()
    (home / "settings.toml").write_text('generator = "uniform"\nverifier = "exact"')


@pytest.mark.parametrize(
    ("size", "messages", "keys"),
    [
        ((80, 24), [], []),
        ((120, 32), ["1", "Why?", "What if Sally had stayed?"], []),
        ((80, 24), ["2"], ["ctrl+t", "end"]),
        ((120, 32), [], ["f3"]),
    ],
    ids=["welcome", "chat", "trace", "form"],
)
def test_screen(snap_compare, exact_verifier, user_class, size, messages, keys):
    async def prepare(pilot):
        user = user_class(pilot)
        user.app.chat.composer.cursor_blink = False
        for message in messages:
            await (user.press(message) if message.isdigit() else user.says(message))
            await user.settles()
        await user.press(*keys)
        await user.settles()
        await pilot.wait_for_scheduled_animations()

    assert snap_compare(DoxaApp(), terminal_size=size, run_before=prepare)
