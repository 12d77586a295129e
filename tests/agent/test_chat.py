import json
import sqlite3
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing
from dataclasses import replace
from itertools import pairwise

import ormsgpack
import pytest

from doxa.agent import ask
from doxa.agent.chat import store
from doxa.agent.chat.calls import Ask, Tell, Undo
from doxa.agent.chat.exports import to_json, to_markdown
from doxa.agent.chat.library import EXAMPLES
from doxa.agent.chat.store import ChatStore
from doxa.agent.chat.turns import Turn
from doxa.agent.records import AnswerRecord, reading_from_json, reading_to_json
from doxa.agent.settings import Settings
from doxa.simulator import Cancelled, DoxaError, InputError, Monitor, solve
from doxa.simulator.logic.formula import Believes, CommonBelief
from doxa.simulator.query import WHO, After, Before, Holds, Is, KnowsValue, Mistaken, ValueOf, When, Who
from doxa.simulator.story import Fact, Span
from doxa.simulator.text.sentences import split_sentences

SETTINGS = Settings(generator="uniform")
STORY = "Sally puts her marble in the basket and leaves. Anne moves the marble to the box. Sally comes back."
QUESTION = "Where will Sally look for her marble?"


KEY = Fact("key", "place")


def talk(*messages, chat=None):
    for message in messages:
        chat, turns = ChatStore().say(chat, message, SETTINGS, Monitor())
    return chat, turns


@pytest.mark.parametrize("text", EXAMPLES.values(), ids=EXAMPLES)
def test_each_example_has_an_exact_false_belief(text):
    assert solve(text).answer in ("basket", "table", "drawer", "biscuits")


def test_a_conversation():
    _, turns = talk(STORY, QUESTION, "Why?", "What if Sally had stayed?", "back", "Sally looks in the box.", "again")
    told, asked, why, what_if, back, _, again = turns
    assert "3 steps" in told.reply
    assert "Sally missed step 2" in why.reply
    assert [turn.answer.answer for turn in (asked, what_if, back, again)] == ["basket", "box", "basket", "box"]
    assert what_if.changes[0].model_dump() == {"whose": "Sally thinks", "before": "basket", "after": "box"}
    assert back.context.story == told.context.story


def test_a_second_what_if_starts_from_the_original_and_an_edit_from_the_branch():
    *_, second, edited = talk(STORY, "What if Sally had stayed?", "What if Anne had moved it to the jar?", "delete 3")[
        1
    ]
    assert second.context.story == split_sentences(STORY.replace("the marble to the box", "it to the jar"))
    assert edited.context.story == second.context.story[:2]


def test_what_ifs_build_on_an_edit_and_back_leaves_both():
    told, edited, _, second, back = talk(
        STORY,
        "edit 2: Anne moves the marble to the jar.",
        "What if Sally had stayed?",
        "What if Sally had been watching?",
        "back",
    )[1]
    assert edited.context.story[1] in second.context.story
    assert back.context.story == told.context.story


def test_follow_ups_keep_the_moment_that_was_asked_about():
    _, before, why, sure, again = talk(
        f"{STORY} Where is the marble?", "what about before Anne moved it?", "why", "are you sure?", "again"
    )[1]
    assert (before.answer.answer, sure.finding.answer, again.answer.answer) == ("basket",) * 3
    assert "basket" in why.reply and before.answer.status == "unverified"


def test_an_answer_is_not_checked_if_its_question_was_a_guess():
    *_, guessed, _, clear = talk(
        STORY, "Where is the marble?", "Where will she look?", QUESTION, "Where does she think it is?"
    )[1]
    assert (guessed.answer.status, clear.answer.status) == ("unverified", "exact")
    assert "guess" in guessed.answer.reason


def test_a_follow_up_reaches_back_past_a_look_at_reality():
    *_, swapped, first = talk(STORY, QUESTION, "And really?", "And Anne?", "my first question again")[1]
    assert (swapped.answer.question, swapped.answer.answer) == ("Where will Anne look for the marble?", "box")
    assert (first.answer.question, first.answer.answer) == (QUESTION, "basket")


def test_a_role_stands_for_whom_the_reader_takes_it():
    story = "Winifred left her glasses on the piano and went out. Their granddaughter Tilly moved them to the bureau."
    *_, turn = talk(story, "Where will Winifred look for her glasses?", "What about the granddaughter?")[1]
    assert (turn.answer.question, turn.answer.answer) == ("Where will Tilly look for the glasses?", "bureau")


def test_a_liar_knows_better_and_whoever_repeats_the_lie_does_not():
    story = (
        "Piet put the key in the shed while he was alone. Piet told Rosa that the key was in the car. "
        "Later Rosa told Umar that the key was in the car."
    )
    _, anyone, rosa, source = talk(story, "did anyone lie?", "was Rosa lying?", "who told Umar?")[1]
    assert [turn.finding.answer for turn in (anyone, rosa, source)] == ["Piet", "no", "Rosa"]


def test_leaving_a_what_if_keeps_what_was_mended():
    *_, turn = talk(STORY, "take out the last sentence", "What if Sally had stayed?", "change box to jar", "back")[1]
    assert turn.context.story == split_sentences(STORY.replace("box", "jar"))[:2]


def test_cutting_a_scene_does_not_take_the_whole_story():
    *_, turn = talk(STORY, "delete the second scene")[1]
    assert (turn.context.story, turn.options[0].calls) == (split_sentences(STORY), [Undo()])


def test_a_next_scene_goes_on_with_the_story():
    *_, turn = talk(STORY, "Next scene: Anne goes to bed. Sally takes a walk.")[1]
    assert turn.context.story == [*split_sentences(STORY), "Anne goes to bed.", "Sally takes a walk."]


def test_it_asks_when_it_cannot_tell(chocolate):
    partly_new = f"Mary greets Sally. {STORY} Piet hums."
    *_, asking, picked, other, started = talk(chocolate, "And John?", "2", f"{partly_new} {QUESTION}", "1")[1]
    assert (len(asking.suggestions), asking.answer.question) == (3, asking.suggestions[0])
    assert (picked.answer.question, picked.answer.answer) == (asking.suggestions[1], "drawer")
    assert other.answer is None
    assert (started.context.story, started.answer.question) == (split_sentences(partly_new), QUESTION)


def test_a_story_about_other_people_is_a_new_one_and_undo_brings_back_the_old(chocolate):
    first, second, undone = talk(chocolate, f"{STORY} {QUESTION}", "undo")[1]
    assert (second.context.story, second.answer.answer) == (split_sentences(STORY), "basket")
    assert (undone.context.story, undone.answer.answer) == (first.context.story, "table")


def test_undo_takes_back_each_change_in_turn_and_passes_over_questions():
    changes = STORY, "Anne leaves.", "What if Sally had stayed?", "back", "it was the jar, not the box", "delete 1"
    turns = talk(*(each for change in changes for each in (change, "who are the characters?")), *["undo"] * 7)[1]
    stories = [turn.context.story for turn in turns]
    assert all(one != other for one, other in pairwise(stories[:12:2]))
    assert stories[12:] == [*stories[8::-2], [], []]
    assert turns[-1].reply == "There is no change to take back."


def test_a_key_s_calls_are_not_planned(monkeypatch):
    chat, (told,) = talk(STORY)
    monkeypatch.delattr("doxa.agent.chat.graph.plan_for")
    calls = Tell(text="Sally looks in the box."), Undo(), Ask(question=QUESTION)
    turn = ChatStore().say(chat, "three calls", SETTINGS, Monitor(), calls)[1][-1]
    assert (turn.calls, turn.context.story, turn.answer.answer) == (list(calls), told.context.story, "basket")


def test_why_is_an_estimate_where_the_simulator_declines():
    _, (_, why, what_if) = talk(f"{STORY} Sally dances. {QUESTION}", "why", "What if Sally had stayed?")
    assert "estimate" in why.reply
    assert (what_if.answer.answer, what_if.answer.status) == ("box", "unverified")


def test_a_failed_or_cancelled_turn_leaves_no_trace():
    with pytest.raises(InputError):
        talk("She waits. " * 2001)
    assert ChatStore().listings() == []
    chat, before = talk(STORY)
    stopping = Monitor(lambda report: stopping.stop.set())
    with pytest.raises(Cancelled):
        ChatStore().say(chat, QUESTION, SETTINGS, stopping)
    assert ChatStore().turns(chat) == before
    assert talk(QUESTION, chat=chat)[1][-1].answer.answer == "basket"


def test_a_story_is_kept_though_its_question_is_refused():
    (turn,) = talk(f"{STORY} Where will Zed look?")[1]
    assert "Zed is not in the story" in turn.reply and turn.context.story == split_sentences(STORY)


def test_list_rename_and_delete():
    chats = ChatStore()
    (first, turns), (second, _) = talk(STORY), talk("Al puts a pen in the cup.")
    assert [listing.id for listing in chats.listings()] == [second, first]
    chats.rename(first, "Marbles")
    assert chats.turns(first) == turns
    talk("Anne leaves.", chat=first)
    chats.delete(second)
    assert [(listing.id, listing.title) for listing in chats.listings()] == [(first, "Marbles")]


def test_each_turn_is_one_checkpoint_of_plain_versioned_data():
    talk(STORY, QUESTION)
    with closing(sqlite3.connect(ChatStore().path)) as database:
        blobs = [blob for (blob,) in database.execute("SELECT checkpoint FROM checkpoints")]
    # Without LangGraph's hooks, unpacking fails on anything that is stored by its class.
    assert [ormsgpack.unpackb(blob)["channel_values"]["format"] for blob in blobs] == [3, 3]


def test_a_damaged_file_is_explained():
    talk(STORY)
    ChatStore().path.write_bytes(b"not a database" * 99)
    with pytest.raises(DoxaError, match="Cannot use"):
        ChatStore().listings()


def test_a_kill_loses_no_finished_turn():
    script = f"""
import os
from doxa.agent.settings import Settings
from doxa.agent.chat.store import ChatStore
from doxa.simulator import Monitor
chat, _ = ChatStore().say(None, {STORY!r}, Settings(), Monitor())
ChatStore().say(chat, {QUESTION!r}, Settings(), Monitor(lambda report: os._exit(9)))
"""
    assert subprocess.run([sys.executable, "-c", script]).returncode == 9
    (listing,) = ChatStore().listings()
    assert [turn.said for turn in talk("Anne leaves.", chat=listing.id)[1]] == [STORY, "Anne leaves."]


def test_two_writers_lose_none_of_each_others_sentences():
    chat, _ = talk(STORY)
    messages = [[f"{name} waits for {n} minutes." for n in range(2, 12)] for name in ("Sally", "Anne")]
    with ThreadPoolExecutor(2) as writers:
        list(writers.map(lambda own: talk(*own, chat=chat), messages))
    turns = ChatStore().turns(chat)
    assert turns[-1].context.story[3:] == [turn.said for turn in turns[1:]]
    assert sorted(turn.said for turn in turns[1:]) == sorted(messages[0] + messages[1])


def test_a_turn_parses_no_earlier_turn_again_and_gives_what_a_fresh_process_would(monkeypatch):
    chat, _ = talk(STORY, QUESTION, "why")
    parsed = []
    monkeypatch.setattr("doxa.agent.chat.store.migrated", lambda turn, version: parsed.append(turn["said"]) or turn)
    _, turns = talk("Anne leaves.", chat=chat)
    assert parsed == ["Anne leaves."]
    store._transcript.cache_clear()
    assert ChatStore().turns(chat) == turns and len(parsed) == 5


def test_a_stored_answer_comes_back_whole(chocolate):
    result = ask(chocolate, generator="uniform", search="bon", n=50)
    record = AnswerRecord.model_validate_json(AnswerRecord.of("Where?", result).model_dump_json())
    assert record.result().to_json() == result.to_json()
    assert record.read() == result.reading
    assert tuple(map(record.candidate, range(len(record.candidates)))) == result.candidates


@pytest.mark.parametrize(
    "query",
    [
        ValueOf(("Ann",), KEY, Before((Span(1, 4, 9), Span(2))), "room"),
        Holds(CommonBelief(frozenset(["Ann", "Bob"]), Is(KEY, ("box",)) | ~Mistaken("Ann", KEY)), After((Span(0),))),
        Who(~KnowsValue(WHO, KEY), "start"),
        When(Believes("Bob", KnowsValue("Ann", KEY) & Is(KEY, ()))),
    ],
)
def test_any_query_can_be_stored(query):
    reading = replace(solve(STORY, QUESTION).reading, query=query)
    assert reading_from_json(json.loads(json.dumps(reading_to_json(reading)))) == reading


def test_a_damaged_reading_is_explained():
    stored = reading_to_json(solve(STORY, QUESTION).reading) | {"query": {"perhaps": []}}
    with pytest.raises(DoxaError, match="damaged"):
        reading_from_json(stored)


def test_a_question_that_the_grammar_declines_does_not_stop_a_what_if_from_retelling():
    *_, stayed, asked = talk(f"{STORY} Why is Anne mean?", "What if Sally had stayed?", QUESTION)[1]
    assert stayed.context.story[0] == "Sally puts her marble in the basket and stays."
    assert (asked.answer.answer, asked.answer.status) == ("box", "exact")


def test_exports():
    _, turns = talk(f"<b>Al</b> | *sings*. {STORY} {QUESTION}")
    assert [Turn.model_validate(turn) for turn in json.loads(to_json("T", turns))["turns"]] == turns
    markdown = to_markdown("T", turns)
    assert r"| 1 | \<b\>Al\</b\> \| \*sings\*. |" in markdown
    assert f"**basket** ({turns[-1].answer.status})" in markdown


@pytest.mark.parametrize(
    ("change", "question"),
    [
        ("Later Ingrid rings Paolo and tells him.", "Does Paolo know where the key is?"),
        ("What if Paolo had seen it?", "Does Paolo know where the key is?"),
    ],
)
def test_a_pronoun_follows_the_last_change(change, question):
    story = "Paolo, Ingrid and Anders are in the hall. Paolo leaves. Ingrid puts the key in the vase."
    *_, turn = talk(story, "Where does Anders think the key is?", change, "does he know where the key is?")[1]
    assert turn.answer.question == question
