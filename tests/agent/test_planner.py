"""From a message to calls, with nothing carried out."""

import json
from collections import Counter
from itertools import count

import pytest

from doxa.agent.chat.calls import Ask, Beliefs, Correct, Discovery, Edit, Explain, Lies, Replace, Suppose, Tell, Undo
from doxa.agent.chat.context import Context
from doxa.agent.chat.exchange import Exchange
from doxa.agent.chat.planner.classifier import IntentNetwork, classify, encoder
from doxa.agent.chat.planner.edits import deletions_in, edit_in
from doxa.agent.chat.planner.intents import HELD_OUT, INTENTS, MESSAGES, labelled_messages
from doxa.agent.chat.planner.learned import learned_plan
from doxa.agent.chat.planner.parts import Part
from doxa.agent.chat.planner.plan import plan_for
from doxa.agent.chat.planner.wording import as_question
from doxa.agent.chat.store import ChatStore
from doxa.agent.chat.turns import Turn
from doxa.agent.settings import Settings
from doxa.simulator import Monitor
from doxa.simulator.belief.wording import matter_of
from doxa.simulator.text.sentences import split_sentences

STORY = "Sally puts her marble in the basket and leaves. Anne moves the marble to the box. Sally comes back."
QUESTION = "Where will Sally look for her marble?"


def context(question=QUESTION):
    return Context(story=split_sentences(STORY), question=question, matter=question and matter_of(question))


def plan(message, question=QUESTION):
    earlier = [Turn(said="", context=context(question))]
    return plan_for(message, Exchange.after(earlier, message, Settings(generator="uniform"), Monitor()))


def test_the_classifier_knows_a_writer_whom_it_has_not_met():
    messages, wanted = zip(*list(labelled_messages(HELD_OUT))[::5], strict=True)
    given = [max(chances, key=chances.get) for chances in classify(messages, Monitor())]
    assert sum(map(str.__eq__, given, wanted)) > 0.85 * len(wanted)


def test_several_writers_show_every_intent():
    shown = Counter(each for path in MESSAGES.glob("*.txt") for each in {kind for _, kind in labelled_messages(path)})
    assert shown.keys() == set(INTENTS)
    assert min(shown.values()) >= 4


def test_classifying_leaves_the_shared_encoder_as_it_was():
    model = encoder(Monitor()).model
    name = IntentNetwork(model).tuned[0]
    before = model.get_parameter(name).clone()
    classify(["undo"], Monitor())
    assert model.get_parameter(name).equal(before)


@pytest.mark.parametrize(
    ("last", "message", "questions"),
    [
        (QUESTION, "And Anne?", ["Where will Anne look for the marble?"]),
        (QUESTION, "what about anne", ["Where will Anne look for the marble?"]),
        (QUESTION, "And really?", ["Where is her marble really?"]),
        (QUESTION, "And the box?", ["Where will Sally look for the box?"]),
        ("Where will Sally look?", "And really?", ["Where is it really?"]),
        (QUESTION, "again", [QUESTION]),
        ("Where is the marble?", "Anne?", ["Where does Anne think the marble is?"]),
        ("What does Anne think is in the box?", "And Sally?", ["What does Sally think is in the box?"]),
        ("Where were the marbles in the beginning?", "And Anne?", ["Where does Anne think the marbles are?"]),
        ("Where was the marble at the start?", "And really?", ["Where is the marble really?"]),
        ("Where does Anne really think it is?", "And Sally?", ["Where does Sally really think it is?"]),
        ("Has Anne heard about the marble?", "same for sally", ["Has Sally heard about the marble?"]),
        ("Who knows about the marble?", "does Anne?", ["Does Anne know about the marble?"]),
        (QUESTION, "Where is it? Who knows?", ["Where is it?", "Who knows where her marble is?"]),
        (QUESTION, "is it tho", ["Where is her marble really?", "Does Sally know where her marble is?"]),
        (QUESTION, "will she find it there?", ["Does Sally know where her marble is?"]),
        (QUESTION, "Where will she look? Anne, I mean.", ["Where will Anne look for her marble?"]),
        (QUESTION, "Didn't Anne see it?", ["Did Anne see it?"]),
        ("Does Sally know that the marble is in the box?", "so where is it really", ["Where is the marble really?"]),
        ("Will Sally look in the basket for the marble?", "who knows?", ["Who knows where the marble is?"]),
        ("Does Sally think that the marble is red?", "who knows?", ["Who knows whether the marble is red?"]),
        ("What time does Sally think the bus leaves?", "And really?", ["What time does the bus really leave?"]),
        ("Is it true that Sally left?", "And Zed?", []),
        (QUESTION, "And Zed?", []),
        (QUESTION, "hello", []),
    ],
)
def test_follow_ups(last, message, questions):
    assert [call.question for call in plan(message, last).calls] == questions


@pytest.mark.parametrize("message", ["And Anne leaves.", "Anne leaves", "Will leaves.", "later anne tells her"])
def test_a_short_sentence_continues_the_story(message):
    (call,) = plan(message).calls
    assert isinstance(call, Tell) and message.casefold().endswith(call.text.casefold())


@pytest.mark.parametrize(
    ("message", "call"),
    [
        ("Why?", Explain()),
        ("What if Sally had stayed?", Suppose(what="Sally had stayed")),
        ("And what if she had been watching?", Suppose(what="Sally had been watching", also=True)),
        (
            "if sally had stayed, where would she look?",
            Suppose(what="Sally had stayed", question="Where would Sally look for her marble?"),
        ),
        ("edit 2: Sally waits.", Edit(step=2, text="Sally waits.")),
        ("delete 2", Edit(step=2)),
        ("take out the last sentence", Edit(step=3, mends=True)),
        ("Had Anne left, what time would it be?", Suppose(what="Anne had left", question="What time would it be?")),
        ("did anyone lie?", Lies()),
        ("is anne lying", Lies(person="Anne")),
        ("who'd Sally hear it from", Discovery(person="Sally", teller=True)),
        ("fix 2: Sally saw it", Correct(what="Sally saw it", step=2)),
        ("sorry it was the tin, not the box", Replace(old="box", new="tin")),
        ("change basket to wicker hamper", Replace(old="basket", new="wicker hamper")),
        ("what is anne missing", Beliefs(person="Anne", state="unaware")),
        ("oops, scratch that", Undo()),
    ],
)
def test_arguments(message, call):
    assert plan(message).calls == [call]


@pytest.mark.parametrize(
    ("words", "call"),
    [
        ("no, Sally did not see the marble", None),
        ("no, Sally didn't leave the basket, she stayed", None),
        ("it wasn't the box, it was the jar", Replace(old="box", new="jar")),
        ("change the box to the tin on the shelf", Replace(old="box", new="tin on the shelf")),
        ("it was under the bed, not in the box", Replace(old="to the box", new="under the bed")),
        ("replace step 2 with Anne does not move it", Edit(step=2, text="Anne does not move it.")),
        ("I meant Sally moves it, not Anne", Edit(step=2, text="Sally moves the marble to the box.", mends=True)),
        ("she moves it to the jar, not the box", Replace(old="box", new="jar")),
        ("it was a pebble I meant, not a marble", Replace(old="marble", new="pebble")),
        ("in step 9 change marble to ball", Edit(step=9, mends=True)),
    ],
)
def test_what_an_edit_names(words, call):
    assert edit_in(words, context()) == call


@pytest.mark.parametrize(
    ("words", "steps"),
    [
        ("delete step 2 and 3", [3, 2]),
        ("get rid of the first line", [1]),
        ("delete the last part of step 2", []),
        ('remove the word "back" from step 3', []),
    ],
)
def test_what_a_deletion_names(words, steps):
    assert [call.step for call in deletions_in(words, context())] == steps


@pytest.mark.parametrize(
    ("message", "told"),
    [
        (
            "Tom is in the hall. 2 boys come in. 3 girls leave. Who is there?",
            "Tom is in the hall. 2 boys come in. 3 girls leave.",
        ),
        ("So-yeon puts the key in the drawer.", "So-yeon puts the key in the drawer."),
    ],
)
def test_a_story_keeps_all_its_words(message, told):
    assert " ".join(split_sentences(plan(message).calls[0].text)) == told


@pytest.mark.parametrize(
    ("message", "tools"),
    [
        ("Undo that. Show the story. Open the trace. Who is mistaken?", ["undo", "show", "show", "beliefs"]),
        ("What if Sally had stayed? Where will Sally look? Where will Anne look?", ["suppose", "ask", "ask"]),
        ("that's wrong", ["justify"]),
        ("Would Anne know?", ["ask"]),
    ],
)
def test_requests_are_never_story(message, tools):
    assert [call.tool for call in plan(message).calls] == tools


@pytest.mark.parametrize(
    ("typed", "question"),
    [
        ("ok so can you tell me where sally thinks the marbel is pls", "Where does Sally think the marble is?"),
        ("WHERES THE MARBLE", "Where is the marble?"),
        ("anne thinks it is where?", "Where does Anne think it is?"),
        ("i want to know if anne knows about the box", "Does Anne know about the box?"),
        ("does she know now", "Does Sally know where her marble is?"),
        ("Does Anne know she left?", "Does Anne know she left?"),
        ("When Sally is back, where will she look?", "When Sally is back, where will she look?"),
    ],
)
def test_a_question_is_put_plainly(typed, question):
    assert as_question(typed, context()) == question


def test_words_that_may_be_story_or_a_request_are_asked_about():
    unsure = learned_plan([Part("Sally knows", "belief", "story")], context(), [])
    assert not unsure.calls and [option.calls[0].tool for option in unsure.options] == ["tell", "beliefs"]
    assert learned_plan([Part("yep", "yes")], context(), unsure.options).calls == [Tell(text="Sally knows")]
    assert learned_plan([Part("nah", "no")], context(), unsure.options).calls == []


def calling(*calls):
    made = [{"id": f"c{at}", "function": {"name": name, "arguments": given}} for at, (name, given) in enumerate(calls)]
    return 200, {}, {"choices": [{"message": {"content": "It is exact!", "tool_calls": made}}]}


def served_turn(server, message):
    """The server plans, and the grammar answers."""
    chat, (told,) = ChatStore().say(None, STORY, Settings(generator="uniform"), Monitor())
    settings = Settings(server=server.url, verifier="exact", n=1)
    return told, ChatStore().say(chat, message, settings, Monitor())[1][-1]


def test_a_served_model_plans_and_sees_neither_the_story_nor_a_result(mock_server):
    rounds = [
        calling(("beliefs", '{"state": "mistaken", "person": null}')),
        calling(("show", {"what": "story"})),
        ["done"],
    ]
    server = mock_server(lambda body, number: rounds[number - 1])
    _, turn = served_turn(server, "who has it wrong? and print the text")
    assert ([call.tool for call in turn.calls], turn.finding.answer) == (["beliefs", "show"], "Sally")
    assert "exact" not in turn.reply and "basket" not in json.dumps(server.bodies)
    assert [message["role"] for message in server.bodies[-1]["messages"]][-4:] == ["assistant", "tool"] * 2
    assert "branch" not in [tool["function"]["name"] for tool in server.bodies[0]["tools"]]


@pytest.mark.parametrize(
    ("reply", "cause"),
    [
        (calling(("undo", "{}")), "more than 6 calls"),
        (calling(("undo", "{}"), ("ask", '{"question": ')), "fits no tool"),
        (calling(("format_disk", "{}")), "fits no tool"),
        (calling(("edit", '{"step": "two"}')), "fits no tool"),
        (calling(("ask", "[1]")), "fits no tool"),
        (calling(("branch", '{"context": {}}')), "fits no tool"),
        (calling(("tell", '{"text": "Sally flies."}')), "words of its own"),
        (calling(("edit", '{"step": 2, "text": "Anne juggles."}')), "words of its own"),
        (calling(("edit", '{"step": 2, "text": null}')), "delete a part"),
    ],
)
def test_a_bad_or_endless_series_changes_nothing(mock_server, reply, cause):
    told, turn = served_turn(mock_server(lambda body, number: reply), "is anybody mistaken?")
    assert cause in turn.reply and "nothing was done" in turn.reply
    assert (turn.calls, turn.context, turn.options[0].calls) == ([], told.context, [Beliefs(state="mistaken")])


@pytest.mark.parametrize("reply", [["Sally, I think."], (400, {}, {"error": {"message": "does not support tools"}})])
def test_without_tool_calls_the_learned_planner_plans(mock_server, reply):
    _, turn = served_turn(mock_server(lambda body, number: reply), "is anybody mistaken?")
    assert turn.finding.answer == "Sally" and "I think" not in turn.reply


def test_a_server_that_failed_once_plans_the_next_message(mock_server):
    replies = [(500, {}, {"error": {"message": "out of memory"}})]
    server = mock_server(lambda body, number: replies[0] if body["tool_choice"] == "required" else ["done"])
    assert served_turn(server, "is anybody mistaken?")[1].calls == [Beliefs(state="mistaken")]
    replies[0] = calling(("explain", "{}"))
    assert served_turn(server, "is anybody mistaken?")[1].calls == [Explain()]


def test_a_what_if_is_not_also_its_own_question(mock_server):
    said = "What if Sally had stayed?"
    rounds = [calling(("suppose", json.dumps({"what": "Sally had stayed", "question": said}))), ["done"]]
    server = mock_server(lambda body, number: rounds[number - 1] if "tools" in body else ["box]"])
    assert served_turn(server, said)[1].calls == [Suppose(what="Sally had stayed")]


def test_a_story_is_never_sent_to_be_planned(mock_server):
    asked = count()
    _, turn = served_turn(mock_server(lambda body, number: next(asked) and None), "Anne leaves. Sally waits.")
    assert ([call.tool for call in turn.calls], next(asked)) == (["tell"], 0)


def test_ask_is_the_same_call_from_both(mock_server):
    rounds = [calling(("ask", json.dumps({"question": QUESTION, "before": ""}))), ["done"]]
    server = mock_server(lambda body, number: rounds[number - 1] if "tools" in body else ["basket]"])
    assert served_turn(server, QUESTION)[1].calls == plan(QUESTION).calls == [Ask(question=QUESTION)]
