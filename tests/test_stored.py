"""What a released Doxa stored must open whole. The files in stored/ are never changed: a new format adds a folder."""

import hashlib
import json
import shutil
import sqlite3
from contextlib import closing
from pathlib import Path

import ormsgpack
import pytest
from safetensors import safe_open
from safetensors.numpy import load_file, save_file

from doxa.agent import ask
from doxa.agent.chat.store import ChatStore
from doxa.agent.chat.turns import Turn, migrated
from doxa.agent.models.mask_card import CARD_KEY, MASK, mask_card
from doxa.agent.settings import Settings, saved_defaults, saved_theme
from doxa.analysis.bench.rows import graded_items, stored_answer
from doxa.analysis.catalogue import command_of, resume
from doxa.analysis.report.comparison import compare
from doxa.analysis.runs import find_run, stored_runs
from doxa.simulator import DoxaError, Monitor
from doxa.simulator.what_if.supposition import Supposition
from doxa.verifier.checkpoint import FILES, PANEL_FILES, SHIPPED

QUESTION = "Ida puts the key in the box and leaves. Ulf moves it to the jar. Where will Ida look?"
NEWER = "format 9, from a newer Doxa. Upgrade Doxa"


@pytest.fixture(autouse=True)
def stored(home):
    shutil.copytree(Path(__file__).parent / "stored" / "format-1", home)


def renumber(path):
    path.write_text(json.dumps(json.loads(path.read_bytes()) | {"format": 9}), encoding="utf-8")


def test_chats():
    store = ChatStore()
    prose, plain = store.listings()
    asked, supposed = store.turns(plain.id)
    assert (plain.title, supposed.said) == ("The key", "What if Ida had stayed?")
    assert (asked.answer.answer, asked.answer.status, supposed.answer.answer) == ("box", "exact", "jar")
    assert [step.belief for step in asked.answer.candidate(0).steps] == ["box", "box"]
    assert ("Ida thinks", "box", "jar") in [(c.whose, c.before, c.after) for c in supposed.changes]
    read, corrected = store.turns(prose.id)
    assert (read.answer.read().answer.text, corrected.answer.answer) == ("teapot", "sugar bowl")
    assert corrected.context.suppositions == [Supposition("watch", "Noor", step=1)]
    assert corrected.answer.reference().beliefs == tuple(step.belief for step in corrected.answer.steps)
    for message in ("why", "again"):
        *_, why, again = store.say(prose.id, message, Settings(generator="uniform"), Monitor())[1]
    assert "sugar bowl" in why.reply and again.answer.answer == "sugar bowl"

    _, turns = store.say(plain.id, "back", Settings(generator="uniform"), Monitor())
    assert [turn.answer.answer for turn in turns] == ["box", "jar", "box"]


def test_a_newer_chat():
    with closing(sqlite3.connect(ChatStore().path)) as database, database:
        for row, blob in database.execute("SELECT rowid, checkpoint FROM checkpoints").fetchall():
            (checkpoint := ormsgpack.unpackb(blob))["channel_values"]["format"] = 9
            database.execute(
                "UPDATE checkpoints SET checkpoint = ? WHERE rowid = ?", (ormsgpack.packb(checkpoint), row)
            )
    with pytest.raises(DoxaError, match=NEWER):
        ChatStore().turns(ChatStore().listings()[0].id)


@pytest.mark.parametrize(
    ("name", "shown"),
    [("bench", "33.3%"), ("rsa", "Likelihood-ratio"), ("gelp", "substring"), ("sparsity", "the mask has 67 of")],
)
def test_runs_are_shown_and_compared(doxa, name, shown):
    status, out, _ = doxa("runs", "show", name)
    assert status == 0
    assert shown in out
    assert command_of(find_run(name)).startswith(f"doxa {name} ")
    assert len(compare([find_run(name)] * 2).found["runs"]) == 2


def test_a_bench_runs_traces():
    run = find_run("bench")
    wrong, failed, right = graded_items(run)
    assert (wrong.gold, wrong.search.answer, failed.status, right.search.correct) == ("box", "jar", "failed", True)
    record = stored_answer(run, wrong)
    assert sum(record.candidate(at).count for at in range(len(record.candidates))) == 4


def test_an_unfinished_run_goes_on():
    before = list(find_run("synth").rows())
    resume(find_run("synth"), Monitor())
    after = list(find_run("synth").rows())
    assert (len(before), len(after), after[:2]) == (2, 4, before)


def test_a_newer_run(home):
    renumber(home / "runs/bench/run.json")
    with pytest.raises(DoxaError, match=NEWER):
        find_run("bench")
    assert [isinstance(run, DoxaError) for run in stored_runs()] == [False] * 4 + [True]


def test_a_mask_by_its_runs_name(home):
    options = {"model": str(home / "lm-pbm/model"), "verifier": "none", "generator": "free"}
    intact, lesioned = ask(QUESTION, **options), ask(QUESTION, mask="sparsity", **options)
    assert lesioned.lesion == "67 weights, κ = 0.05"
    assert lesioned.steps != intact.steps


def test_a_newer_mask(home):
    path = home / "runs/sparsity" / MASK
    with safe_open(path, "numpy") as file:
        card = json.loads(file.metadata()[CARD_KEY]) | {"format": 9}
    save_file(load_file(path), home / MASK, {CARD_KEY: json.dumps(card)})
    with pytest.raises(DoxaError, match=NEWER):
        mask_card(home / MASK)


def test_a_language_model_checkpoint(home):
    result = ask(QUESTION, generator="uniform", verifier=home / "lm-pbm")
    assert [step.score for step in result.steps] == pytest.approx([0.26682, 0.31555], abs=1e-4)
    renumber(home / "lm-pbm/lm-pbm.json")
    with pytest.raises(DoxaError, match=NEWER):
        ask(QUESTION, generator="uniform", verifier=home / "lm-pbm")


def test_a_compact_checkpoint(tmp_path):
    """The shipped one still has the released weights, so with the released card it is the checkpoint of format 1."""
    folder = Path(shutil.copytree(SHIPPED, tmp_path / "pbm", ignore=shutil.ignore_patterns(*PANEL_FILES)))
    shutil.copy(Path(__file__).parent / "stored/format-1/pbm.json", folder)
    digests = [hashlib.sha256((folder / name).read_bytes()).hexdigest()[:8] for name in FILES]
    assert digests == ["1b68aba4", "85fe0283", "f419e708"]
    prose = "Noemi tucked her toffees into the tin and cycled off. Where will Noemi look for her toffees?"
    assert ask(prose, generator="uniform", verifier=folder).answer == "tin"
    result = ask(QUESTION, generator="uniform", verifier=folder)
    assert (result.answer, result.status) == ("box", "verified")
    renumber(folder / "pbm.json")
    with pytest.raises(DoxaError, match=NEWER):
        ask(QUESTION, generator="uniform", verifier=folder)


def test_settings(home):
    settings = Settings.checked(saved_defaults())
    assert (settings.search, settings.n, settings.convention, settings.price_prompt) == ("bon", 64, "tomi", 0.15)
    assert (settings.server, saved_theme()) == ("http://localhost:8000/v1", "textual-light")
    (home / "settings.toml").write_text("format = 9", encoding="utf-8")
    with pytest.raises(DoxaError, match=NEWER):
        saved_defaults()


def test_chats_of_format_2(home):
    shutil.copy(Path(__file__).parent / "stored/format-2/chats.sqlite", home)
    store = ChatStore()
    prose, plain = (store.turns(listing.id) for listing in store.listings())
    assert [[turn.answer.read().answer.text for turn in turns] for turns in (plain, prose)] == [
        ["Ulf", "Ida and Ulf"],
        ["teapot", "sugar bowl"],
    ]
    assert [turns[0].answer.read().story.reader for turns in (plain, prose)] == ["grammar", "prose"]
    assert [(each.verb, each.secretly) for each in prose[-1].context.suppositions] == [("watch", True)]


def test_an_option_of_format_2_can_still_be_picked():
    story = ["Ida puts the key in the box and leaves.", "Ulf moves it to the jar."]
    plan = {"action": "ask", "context": {"story": story, "question": "Where will Ida look?"}, "label": "Ida"}
    stored = {"said": "", "context": {}, "options": [plan | {"earlier_questions": ["Where is the key?"]}]}
    (option,) = Turn.model_validate(migrated(stored, 2)).options
    (turn,) = ChatStore().say(None, "1", Settings(generator="uniform"), Monitor(), option.calls)[1]
    assert [record.answer for record in turn.answers] == ["jar", "box"]


def test_chats_of_format_3(home):
    shutil.copy(Path(__file__).parent / "stored/format-3/chats.sqlite", home)
    told, asked, mistaken, listed = ChatStore().turns(ChatStore().listings()[0].id)
    assert told.table.grid(1) == [["fact", "Ida", "Ulf"], ["where the key is: jar", "mistaken: box", "knows"]]
    assert [call.tool for turn in (told, asked, mistaken) for call in turn.calls] == ["tell", "ask", "beliefs"]
    assert (asked.answer.answer, mistaken.finding.answer, len(listed.options)) == ("box", "Ida", 9)


@pytest.mark.parametrize(
    ("kind", "supposition"),
    [("spies", ("spy", False)), ("is told", ("learn", False)), ("misses", ("miss", False)), ("unsaid", ("tell", True))],
)
def test_each_kind_of_amendment_becomes_a_supposition(kind, supposition):
    context = {"story": ["One."], "amendments": [{"kind": kind, "person": "Ida", "step": None, "value": None}]}
    stored = {"said": "", "context": context, "options": [{"action": "amend", "context": context}]}
    turn = Turn.model_validate(migrated(stored, 1))
    verb, denied = supposition
    assert (
        turn.context.suppositions == turn.options[0].calls[0].context.suppositions == [Supposition(verb, "Ida", denied)]
    )
