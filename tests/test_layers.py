import ast
import subprocess
import sys
from pathlib import Path

import pytest

ROOT = Path(__file__).parent.parent
LAYERS = ["simulator", "verifier", "agent", "analysis", "tui"]
HEAVY = {"torch", "transformers", "langgraph", "statsmodels"}


def imports(layer):
    for path in (ROOT / layer).rglob("*.py"):
        for node in ast.walk(ast.parse(path.read_text(encoding="utf-8"))):
            if isinstance(node, ast.ImportFrom):
                yield from (f"{node.module}.{alias.name}" for alias in node.names)
            elif isinstance(node, ast.Import):
                yield from (alias.name for alias in node.names)


@pytest.mark.parametrize("layer", LAYERS)
def test_imports_run_downwards(layer):
    used = {name.split(".")[1] for name in imports(layer) if name.startswith("doxa.")}
    assert layer in used
    assert used <= set(LAYERS[: LAYERS.index(layer) + 1])


def test_the_simulator_needs_nothing_heavy():
    assert not HEAVY & {name.split(".")[0] for name in imports("simulator")}


@pytest.mark.parametrize(
    "arguments", [["--help"], ["bench", "--help"], ["solve", "A pen is in a box. Where is the pen?"]]
)
def test_light_commands_import_nothing_heavy(arguments):
    command = [sys.executable, "-X", "importtime", "-c", "from doxa.tui.cli import main; main()", *arguments]
    done = subprocess.run(command, capture_output=True, text=True, check=True)
    loaded = {line.rsplit("|", 1)[-1].strip() for line in done.stderr.splitlines()}
    assert "typer" in loaded
    assert not HEAVY & loaded


def test_the_first_screen_imports_nothing_heavy():
    script = """
import sys
from doxa.tui.app import DoxaApp

async def leave(pilot):
    await pilot.pause()
    pilot.app.exit()

DoxaApp().run(headless=True, auto_pilot=leave)
print(*sys.modules)
"""
    loaded = set(
        subprocess.run([sys.executable, "-c", script], capture_output=True, text=True, check=True).stdout.split()
    )
    assert "textual" in loaded
    assert not HEAVY & loaded
