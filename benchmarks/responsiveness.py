"""Measures the app in a real pseudo-terminal: its start, and the time from a key to its effect on the screen.

Run it on an idle Linux or macOS machine, with the default model downloaded.
"""

import fcntl
import json
import os
import pty
import select
import struct
import subprocess
import sys
import tempfile
import termios
import time
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from statistics import median, quantiles

DOXA = str(Path(sys.executable).with_name("doxa"))
STORY = "Ida and Ulf enter the hall. Ida puts the key in the box. " + "".join(
    f"Ulf moves the key to the {n}. " for n in ["jar", "tin", "cup", "pot"] * 4
)
QUESTION = "Where does Ida think the key is?"
F2, F4, DOWN, ESCAPE, CTRL_T = "\x1bOQ", "\x1bOS", "\x1b[B", "\x1b", "\x14"
CURSOR_ROW = b"48;2;1;120;212"
"""The background colour of a list's cursor in the default theme."""


class Terminal:
    def __init__(self, descriptor: int) -> None:
        self.descriptor = descriptor

    def send(self, keys: str) -> None:
        os.write(self.descriptor, keys.encode())

    def drain(self, seconds: float) -> None:
        end = time.perf_counter() + seconds
        while (left := end - time.perf_counter()) > 0:
            if select.select([self.descriptor], [], [], left)[0]:
                os.read(self.descriptor, 1 << 16)

    def wait(self, keys: str, sign: str | bytes) -> float:
        """Seconds from sending the keys until the sign is drawn."""
        started, seen = time.perf_counter(), b""
        self.send(keys)
        while (sign.encode() if isinstance(sign, str) else sign) not in seen:
            if not select.select([self.descriptor], [], [], 40)[0] or time.perf_counter() - started > 40:
                raise TimeoutError(f"The app did not show {sign!r}.")
            seen = seen[-200:] + os.read(self.descriptor, 1 << 16)
        return time.perf_counter() - started

    def ask(self, sign: str) -> float:
        return self.wait(f"\x1b[200~{STORY}{QUESTION}\x1b[201~\r", sign)

    def typing(self, keys: int) -> list[float]:
        """Each key is a letter that is nowhere else on the screen."""
        waits = []
        for letter in "абвгдежзиклмнопрстуфхцчшщыэюя"[:keys]:
            waits.append(self.wait(letter, letter))
            self.drain(0.08)
        self.send("\x15")
        return waits

    def moving(self) -> list[float]:
        waits = []
        for _ in range(25):
            self.drain(0.15)
            waits.append(self.wait(DOWN, CURSOR_ROW))
        return waits


@contextmanager
def app(home: Path, settings: str) -> Iterator[Terminal]:
    (home / "settings.toml").write_text(settings)
    ours, theirs = pty.openpty()
    fcntl.ioctl(theirs, termios.TIOCSWINSZ, struct.pack("4H", 50, 160, 0, 0))
    environment = os.environ | {"DOXA_HOME": str(home), "TERM": "xterm-256color", "COLORTERM": "truecolor"}
    process = subprocess.Popen([DOXA], stdin=theirs, stdout=theirs, stderr=theirs, env=environment)
    try:
        yield Terminal(ours)
    finally:
        process.kill()
        process.wait()
        os.close(ours)
        os.close(theirs)


def report(name: str, waits: list[float]) -> None:
    figures = median(waits), quantiles(waits, n=20, method="inclusive")[-1], max(waits)
    print("{}: median {:.0f} ms, 95% {:.0f} ms, most {:.0f} ms".format(name, *(1000 * f for f in figures)), flush=True)


def make_large_run(home: Path) -> None:
    """One real row, copied 10,000 times."""
    (home / "one.jsonl").write_text(json.dumps({"story": STORY, "question": QUESTION, "answer": "pot"}))
    folder = home / "runs" / "large"
    command = [DOXA, "bench", home / "one.jsonl", "--generator", "uniform", "--out", folder]
    subprocess.run(command, check=True, capture_output=True)
    row = json.loads((folder / "items.jsonl").read_text())
    (folder / "items.jsonl").write_text("".join(json.dumps(row | {"id": str(n)}) + "\n" for n in range(10_000)))


def main() -> None:
    with tempfile.TemporaryDirectory() as folder:
        home = Path(folder)
        make_large_run(home)
        starts = []
        for _ in range(3):
            with app(home, "") as terminal:
                starts.append(terminal.wait("", "Who believes what?"))
        print(f"first screen: {median(starts):.2f} s")
        with app(home, 'search = "bon"\nn = 1024') as terminal:
            terminal.wait("", "Who believes what?")
            terminal.drain(0.5)
            terminal.ask("Esc cancels")
            report("typing while the libraries and model load", terminal.typing(29))
            terminal.wait("", "Searching")
            report("typing during Best-of-1024", terminal.typing(15))
            terminal.wait("", "[exact]")
            terminal.wait("again\r", "Searching")
            print(f"Esc to cancelled: {terminal.wait(ESCAPE, 'Cancelled'):.2f} s")
            terminal.wait("\r", "Searching")
            terminal.wait(CTRL_T, "Simulator:")
            terminal.send("c")
            report("browsing 1,024 candidates during a search", terminal.moving())
            terminal.wait(F2, "Chat")
            terminal.wait(F4, "large")
            print(f"opening 10,000 items: {terminal.wait(chr(13), ' of 10,000'):.2f} s")
            report("browsing 10,000 items", terminal.moving())


if __name__ == "__main__":
    main()
