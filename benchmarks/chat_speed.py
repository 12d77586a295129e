"""Times the turns of one long conversation. Run it when idle."""

import os
from itertools import cycle, islice
from statistics import median
from tempfile import TemporaryDirectory
from time import perf_counter

from doxa.agent.chat.store import ChatStore
from doxa.agent.settings import Settings
from doxa.simulator import Monitor

STORY = "Sally puts her marble in the basket and leaves. Anne moves the marble to the box. Sally comes back."
MESSAGES = "Where will Sally look for her marble?", "why?", "and Anne?", "what if Sally had stayed?", "undo"


def main() -> None:
    store, settings, seconds = ChatStore(), Settings(generator="uniform"), []
    chat, _ = store.say(None, STORY, settings, Monitor())
    for message in islice(cycle(MESSAGES), 210):
        start = perf_counter()
        store.say(chat, message, settings, Monitor())
        seconds.append(perf_counter() - start)
    early, late = (median(seconds[turn - 10 : turn + 10]) for turn in (20, 200))
    print(f"Turn 20 takes {1000 * early:.0f} ms, and turn 200 takes {late / early:.1f} times as long.")


if __name__ == "__main__":
    with TemporaryDirectory() as os.environ["DOXA_HOME"]:
        main()
