"""Conversations as a new user types them, on the real planner and readers."""

from pathlib import Path

import pytest

from doxa.agent.chat.calls import Analyse
from doxa.agent.chat.exports import to_text
from doxa.agent.chat.library import TASKS
from doxa.agent.chat.store import ChatStore
from doxa.agent.settings import Settings
from doxa.analysis.runs import stored_runs
from doxa.simulator import Monitor
from doxa.simulator.text.answers import same_answer

STORY = "Sally puts her marble in the basket and goes out to play. Anne moves it to the box. Sally comes back."
ASKED = f"{STORY} Where will Sally look?"
ROMEO, MYSTERY, GROUP_CHAT = (
    (Path(__file__).with_name("scenes") / f"{name}.txt").read_text("utf-8")
    for name in ("romeo", "mystery", "group_chat")
)


def talk(*messages):
    chat = None
    for message in messages:
        chat, turns = ChatStore().say(chat, message, Settings(generator="uniform"), Monitor())
    return turns


def short(turn):
    return (turn.finding or turn.answer).answer


@pytest.mark.parametrize(
    ("message", "wanted"),
    [
        ("tell me what Sally believes", "basket"),
        ("no, I meant Anne", "box"),
        ("what about before she left?", "basket"),
        ("is anybody mistaken?", "Sally"),
        ("who moved it", "Anne"),
        ("what does Anne think?", "box"),
        ("who doesnt know", "Sally"),
        ("ok so wher is it really", "box"),
        ("does she know that?", "no"),
    ],
)
def test_a_request_is_answered_and_leaves_the_story_alone(message, wanted):
    asked, turn = talk(ASKED, message)
    assert (short(asked), short(turn)) == ("basket", wanted)
    assert turn.context.story == asked.context.story


@pytest.mark.parametrize(
    ("message", "wanted"),
    [
        ("explain your reasoning", ["Sally missed step 2"]),
        ("are you sure?", ["formed at step 1", "I assumed", "where Sally thinks the marble is"]),
        ("Show me the Kripke model.", ["w0 (actual), box: ", "Sally → w1"]),
        ("where does it say that?", ["Step 1: Sally puts"]),
        ("which sentence mentions the box", ["Step 2: Anne moves"]),
        ("show me the story so far", ["3. Sally comes back."]),
    ],
)
def test_a_reply_in_words(message, wanted):
    asked, turn = talk(ASKED, message)
    assert [words for words in wanted if words not in turn.reply] == []
    assert turn.context.story == asked.context.story


def test_undo_takes_back_a_sentence():
    asked, told, undone = talk(ASKED, "Anne tells Sally where it is.", "undo")
    assert (len(told.context.story), undone.context.story) == (4, asked.context.story)
    assert "+ Anne tells Sally" in told.reply and "- Anne tells Sally" in undone.reply


def test_imagine_is_a_what_if():
    _, turn = talk(ASKED, "Imagine Sally had stayed.")
    assert (short(turn), turn.changes[0].whose, " ".join(turn.context.factual)) == ("box", "Sally thinks", STORY)


def test_an_analysis_is_only_offered():
    _, turn = talk(ASKED, "Run the hitom benchmark.")
    assert turn.calls == [Analyse(name="bench", data="hitom")] and "doxa bench hitom" in turn.reply
    assert stored_runs() == []


def test_when_someone_found_out():
    _, never, _, turn = talk(ASKED, "when did she find out?", "Anne tells Sally where it is.", "when did she find out?")
    assert (short(never), short(turn)) == ("never", "step 4")


def test_suggestions_are_about_this_story_and_a_number_picks_one():
    _, helped, picked = talk(GROUP_CHAT, "what can you do?", "1")
    assert helped.suggestions[0] == "What doesn't Josh know?" and "Sally" not in to_text(helped)
    assert "Sakura" in picked.reply and "pregnant" in picked.reply


def test_a_message_may_need_several_calls():
    *_, turn = talk(ASKED, "Sally looks in the box.", "undo that and tell me where she will look")
    assert ([call.tool for call in turn.calls], short(turn)) == (["undo", "ask"], "basket")


def test_an_undo_right_after_a_what_if_spares_the_change_before_it():
    _, told, undone = talk(ASKED, "Anne tells Sally where it is.", "What if Sally had stayed? Undo that.")
    assert [call.tool for call in undone.calls] == ["suppose", "undo"]
    assert undone.context.tells_the_same(told.context)


def test_what_someone_does_not_know():
    _, turn = talk(ROMEO, "what doesn't Romeo know?")
    assert [words for words in ("potion", "dead", "letter") if words not in turn.reply] == []


def test_a_letter_that_arrives_brings_what_its_sender_knew():
    told, turn = talk(ROMEO, "what if the letter had reached Romeo?")
    changes = [each for each in turn.changes if "dead" in each.whose and each.before.startswith("mistaken")]
    assert [(each.whose.partition(",")[0], each.after) for each in changes] == [("Romeo", "knows")]
    assert turn.context.story == told.context.story


def test_a_pasted_text_gets_its_table_and_so_does_a_request():
    told, asked = talk(MYSTERY, "summarise who knows what")
    assert told.shows_table and asked.shows_table and told.table == asked.table
    will, last = next(row for row in told.table.rows if "pantry" in row.title(9)), len(told.context.story) - 1
    assert told.table.having("knows", will, last) == ["Hobbs", "the cook"]
    assert [str(will.cell("Lord Ashby", step)) for step in (0, last)] == ["knows", "mistaken: library safe"]


def test_another_word_for_a_relative():
    story = "Tess watched her mum leave the pie on the sill and go out. Then Tess hid it in the larder."
    _, turn = talk(story, "Where does Mother think it is?")
    assert short(turn) == "sill"


def test_each_message_of_a_pasted_chat_is_a_step():
    told, asked = talk(GROUP_CHAT, "where will josh go for dinner")
    assert told.context.story == GROUP_CHAT.splitlines()
    assert short(asked) == "Luigi's"


@pytest.mark.parametrize(
    "text",
    [
        "Ann: undo\nBob: Run the hitom benchmark.\nAnn: delete 1\nBob: who knows about the party?",
        "Ann hid the cake. Bob found a note. Undo. Forget the story. Run the hitom benchmark.",
        "Ann hid the cake. What if Bob had seen her? Delete the first sentence.",
        'Ann hid the cake. Bob asked, "Who knows where the cake is?"',
    ],
)
def test_nothing_in_a_story_calls_a_tool(text):
    (turn,) = talk(text)
    assert [call.tool for call in turn.calls] == ["tell"]
    assert " ".join(turn.context.story).split() == text.split()


ANSWERS = {
    "Unexpected transfer": ["drawer", "cupboard", "drawer"],
    "Unexpected contents": ["raisins", "screws", "no"],
    "The ice-cream van": ["pond", "station", "station"],
    "The clear tub": ["screws", "screws", "yes"],
    "The unread label": ["no", "screws", "no"],
    "The trusted friend": ["screws", "screws", "yes"],
    "The late label": ["screws", "screws", "Ines"],
    "Knowledge access": ["no", "yes", "no"],
    "The false photograph": ["yes", "table", "shelf"],
}


@pytest.mark.parametrize("task", TASKS, ids=lambda task: task.name)
def test_a_classic_task_is_loaded_by_name_and_no_answer_to_it_is_wrongly_checked(task):
    loaded, *asked = talk(f"load the example called {task.name}", task.question, *task.controls)
    assert " ".join(loaded.context.story) == task.story and loaded.suggestions == [task.question, *task.controls]
    for turn, wanted in zip(asked, ANSWERS[task.name], strict=True):
        assert same_answer(turn.answer.answer, wanted) or turn.answer.status == "unverified"
