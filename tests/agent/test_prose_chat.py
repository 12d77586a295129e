"""Conversations about a story that the simulator declines, and messages that are no single question."""

import pytest

from doxa.agent import ask
from doxa.agent.chat.exchange import Exchange
from doxa.agent.chat.store import ChatStore
from doxa.agent.chat.turns import Change
from doxa.agent.reasoner import Reasoner
from doxa.agent.settings import Settings
from doxa.simulator import InputError, Monitor, Problem
from doxa.simulator.belief.diagram import diagrams
from doxa.simulator.text.questions import story_and_questions
from doxa.simulator.what_if.supposition import Supposition

STORY = (
    "Noemi tucked her toffees into the sewing tin and cycled to the pool. "
    "While she was out, Piet ate two and hid the rest in the coal bucket."
)
TEMPLATE = "Noemi puts her toffees in the sewing tin and leaves. Piet puts them in the coal bucket."
QUESTION = "Where will Noemi look for her toffees?"
FRENCH = "Sally met sa bille dans le panier et sort. Où Sally cherchera-t-elle sa bille?"


def talk(*messages, **options):
    chat = None
    for message in messages:
        chat, turns = ChatStore().say(chat, message, Settings(generator="uniform", **options), Monitor())
    return turns


def test_why_and_what_if_are_estimates():
    asked, why, stayed, piet, unmoved, back = talk(
        f"{STORY} {QUESTION}", "Why?", "What if she had stayed?", "And Piet?", "What if Piet hadn't moved them?", "back"
    )
    assert asked.answer.answer == unmoved.answer.answer == "sewing tin"
    assert "estimate" in why.reply and "Noemi missed step 2" in why.reply
    assert (stayed.answer.answer, stayed.answer.status) == ("coal bucket", "unverified")
    assert "estimate" in stayed.reply and "estimate" in stayed.answer.reason
    assert ("Noemi thinks", "coal bucket") in [(change.whose, change.after) for change in stayed.changes]
    assert piet.answer.answer == back.answer.answer == "coal bucket"


@pytest.mark.parametrize("name", ["Mrs Okafor", "her mother"])
def test_a_what_if_takes_any_of_the_story_s_names_for_someone(name):
    story = "Her mother, Mrs Okafor, left the pie on the sill and went out. Tess hid it in the larder."
    asked, seen = talk(f"{story} Where will Mrs Okafor look for the pie?", f"What if {name} had seen it?")
    assert (asked.answer.answer, seen.answer.answer) == ("sill", "larder")


def test_back_undoes_an_edit_and_a_what_if_together():
    first, *_, back = talk(
        f"{STORY} {QUESTION}", "edit 2: Piet shoved them in the coal bucket.", "What if she had stayed?", "back"
    )
    assert back.context.tells_the_same(first.context) and back.context.original is None


def test_a_correction_holds_for_later_questions():
    _, fixed, really, useless = talk(
        f"{STORY} {QUESTION}", "fix 2: the log basket", "And really?", "fix 1: Noemi saw it"
    )
    assert "+ 2. really log basket" in fixed.reply
    assert (really.answer.answer, really.answer.status) == ("log basket", "unverified")
    assert "changes nothing" in useless.reply and useless.context == really.context


def test_a_change_about_someone_whom_a_later_reading_lacks_is_passed_over():
    (asked,) = talk(f"{STORY} {QUESTION}")
    context = asked.context.model_copy(update={"suppositions": [Supposition("watch", "Zed")]})
    assert (
        Exchange.after([], "", Settings(generator="uniform"), Monitor()).answer(context).answer == asked.answer.answer
    )


@pytest.mark.parametrize("story", [STORY, TEMPLATE])
def test_why_and_the_trace_do_not_read_the_story_again(story, monkeypatch):
    settings = Settings(generator="uniform")
    chat, _ = ChatStore().say(None, f"{story} {QUESTION}", settings, Monitor())
    monkeypatch.delattr("doxa.simulator.grammar.reader.GrammarReader.read")
    monkeypatch.delattr("doxa.verifier.reader.reader.LearnedReader.predict")
    monkeypatch.delattr("doxa.verifier.prose.reader.ProseReader.predict")
    asked, why = ChatStore().say(chat, "Why?", settings, Monitor())[1]
    assert "Noemi missed step 2" in why.reply
    assert diagrams(asked.answer.reference())[-1].labels[:2] == ["coal bucket", "sewing tin"]
    if story == STORY:
        *_, stayed = ChatStore().say(chat, "What if Noemi had stayed?", settings, Monitor())[1]
        assert stayed.answer.answer == "coal bucket"


def test_a_what_if_changes_the_same_beliefs_in_prose_as_in_a_template():
    prose, template = (talk(f"{story} {QUESTION}", "What if she had stayed?")[1] for story in (STORY, TEMPLATE))
    assert (prose.answer.status, template.answer.status) == ("unverified", "exact")
    assert (
        prose.changes[0]
        == template.changes[0]
        == Change(whose="Noemi thinks", before="sewing tin", after="coal bucket")
    )


def test_under_the_pbm_nothing_comes_from_the_grammar(monkeypatch):
    monkeypatch.delattr("doxa.simulator.grammar.sentences.parse")
    story = "Ida puts the key in the box and leaves. Ulf moves it to the bucket. Where will Ida look?"
    asked, why, stayed = talk(story, "Why?", "What if Ida had stayed?", verifier="pbm")
    assert (asked.answer.answer, stayed.answer.answer, stayed.answer.status) == ("box", "bucket", "unverified")
    assert "estimate" in why.reply and "Ida missed step 2" in why.reply


def test_an_exact_reading_is_corrected_by_editing():
    *_, turn = talk("Ida puts the key in the box. Where is the key?", "fix 1: jar")
    assert "edit 2:" in turn.reply and not turn.answers


@pytest.mark.parametrize(
    ("asked", "questions"),
    [
        ("Where is it? Who knows?", ["Where is it?", "Who knows?"]),
        ("Where will Ida look, and where is it really?", ["Where will Ida look?", "Where is it really?"]),
        ("Where does Ida think it is? And Ulf?", ["Where does Ida think it is?", "Where does Ulf think it is?"]),
        ("Where will Ida look? And where is it?", ["Where will Ida look?", "Where is it?"]),
        ("Where do Ida and Ulf look?", ["Where do Ida and Ulf look?"]),
        ("Ida knows. True or false?", ["Is it true that Ida knows?"]),
        ("Q1: Where is it? Q2: Who knows?", ["Where is it?", "Who knows?"]),
        ("\nQuestions:\nQ1. Where is it?\n(b) Who knows?", ["Where is it?", "Who knows?"]),
        (
            "\nBelief question: where will Ida look\nMemory question: where was it?",
            ["where will Ida look", "where was it?"],
        ),
        ("Ida will look in the", ["Ida will look in the"]),
    ],
)
def test_several_questions(asked, questions):
    assert story_and_questions(f"Ida and Ulf hide it. {asked}") == (["Ida and Ulf hide it."], questions)


def test_two_questions_get_two_answers():
    text = f"{STORY} Where will Noemi look, and where are the toffees really?"
    (turn,) = talk(text)
    assert [record.answer for record in turn.answers] == ["sewing tin", "coal bucket"]
    output = ask(text, generator="uniform").to_json()
    assert output["answer"] == "sewing tin"
    assert [(each["question"], each["answer"]) for each in output["further"]] == [
        ("Where are the toffees really?", "coal bucket")
    ]


@pytest.mark.parametrize(
    ("message", "guidance"),
    [("Hello there! How are you?", "Start with a story"), (STORY, "2 steps"), (FRENCH, "English")],
)
def test_guidance(message, guidance):
    (turn,) = talk(message)
    assert guidance in turn.reply and not turn.answers


def test_another_language_is_refused_with_the_way_round():
    with pytest.raises(InputError, match="--generator free"):
        ask(FRENCH)


@pytest.mark.parametrize("choices", [(), ("He meant it.", "He was being sarcastic.")])
def test_a_benchmark_gets_the_real_models_reasoned_answer_on_irony(choices):
    story = 'It poured all through the picnic. "Lovely weather," said Piet, wringing out his hat.'
    problem = Problem.from_text(story, "Was Piet being ironic?", choices=choices)
    result = Reasoner(Settings(), Monitor()).answer(problem)
    assert (result.status, result.confidence) == ("unverified", None)
    assert result.answer in (choices or ("yes", "no"))
    assert len(result.steps[-1].remark.split()) > 3 and result.steps[-1].remark in result.reason


@pytest.mark.parametrize("question", ["Why did Piet hide the toffees?", "How will Noemi feel?"])
def test_a_user_is_spared_the_default_model_s_opinion(question):
    result = ask(STORY, question)
    assert (result.answer, result.status, result.tokens.generated) == ("unknown", "unverified", 0)
    assert 'Noemi wrongly believes "sewing tin"' in result.reason and "--server" in result.reason


def test_a_served_model_gives_its_opinion_with_the_beliefs_in_its_prompt(mock_server):
    server = mock_server(lambda body, number: ["He wanted them for himself. Answer: greed"])
    result = ask(STORY, "Why did Piet hide the toffees?", server=server.url)
    assert (result.answer, result.status) == ("greed", "unverified")
    assert 'Noemi wrongly believes "sewing tin"' in server.bodies[-1]["messages"][-1]["content"]


def test_a_what_if_replaces_both_those_that_changed_the_text_and_those_that_changed_the_reading():
    store, chat = ChatStore(), None

    def say(message, verifier):
        nonlocal chat
        chat, turns = store.say(chat, message, Settings(generator="uniform", verifier=verifier), Monitor())
        return turns[-1].context

    told = say("Ida puts the key in the box and leaves. Ulf moves it to the jar. Where will Ida look?", "auto")
    retold = say("What if Ulf had moved it to the drawer?", "auto")
    both = say("And what if Ida had been watching?", "pbm")
    assert told.story != retold.story == both.story and len(both.suppositions) == 1
    afresh = say("What if Ida had been watching?", "pbm")
    assert afresh.story == told.story and len(afresh.suppositions) == 1
