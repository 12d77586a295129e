"""A model's reading: what is asked of it, what is kept of it, and what the belief engine then answers."""

import json
from itertools import count

import pages_table
import pytest

from doxa.agent import ask
from doxa.agent.chat.store import ChatStore
from doxa.agent.readers import model
from doxa.agent.readers.prompts import QUESTION, SCENE
from doxa.agent.readers.questions import reading_of
from doxa.agent.readers.scenes import scenes, with_scene
from doxa.agent.readers.schema import QuestionForm, SceneForm
from doxa.agent.records import AnswerRecord
from doxa.agent.settings import Settings
from doxa.analysis.api import bench
from doxa.analysis.report.export import export, trace_formats
from doxa.simulator import InputError, Monitor
from doxa.simulator.belief.diagram import diagrams
from doxa.simulator.belief.explanation import paraphrases, why
from doxa.simulator.story import Story

STEPS = (
    "Ida put her ring in the teapot while Ulf read the paper beside her, and went out.",
    "Ulf pawned it, never noticing Eva on the stairs.",
    '"The cat knocked it down the drain," he told Ida that night.',
)
STORY = " ".join(STEPS)
EXAMPLE = json.loads(SCENE.partition("\nwrite\n")[2])
IDA = {"type": "value", "fact": 1, "believers": ["Ida"]}


@pytest.fixture(autouse=True)
def unread():
    model._shelf.cache_clear()


@pytest.fixture
def reading_server(mock_server):
    def start(scene=EXAMPLE, question=IDA):
        def reply(body, _):
            form = {SCENE: scene, QUESTION: question}.get(body["messages"][0]["content"], "Answer: sad")
            form = form(body["messages"][1]["content"]) if callable(form) else form
            return [form if isinstance(form, str) else f"Here it is:\n```json\n{json.dumps(form)}\n```"]

        server = mock_server(reply)
        server.options = {"reader": "model", "generator": "uniform", "server": server.url}
        return server

    return start


def story_of(*events, steps=STEPS):
    return with_scene(Story(steps, (), (), reader="model"), range(len(steps)), SceneForm(events=list(events)))


def event(step, quote, value, witnesses, **more):
    return {
        "step": step,
        "quote": quote,
        "fact": "where it is",
        "value": value,
        "kind": "true",
        "witnesses": witnesses,
    } | more


@pytest.mark.parametrize(
    ("form", "answer"),
    [
        (IDA, "down the drain"),
        (IDA | {"believers": []}, "pawned"),
        (IDA | {"believers": ["Ida", "Ulf"]}, "down the drain"),
        (IDA | {"believers": ["Ulf", "Eva"]}, None),
        (IDA | {"believers": ["eva", "Ulf"]}, "pawned"),
        (IDA | {"time": "before", "step": 3}, "teapot"),
        (IDA | {"believers": [], "time": "start"}, "teapot"),
        (IDA | {"type": "whether", "attitude": "knows"}, "no"),
        (IDA | {"type": "whether", "attitude": "knows", "negated": True}, "yes"),
        (IDA | {"type": "whether", "values": ["Down the drain."]}, "yes"),
        (IDA | {"type": "whether", "values": ["down the drain"], "attitude": "knows"}, "no"),
        ({"type": "whether", "fact": 3, "believers": ["Ulf"], "attitude": "knows"}, "no"),
        ({"type": "who", "fact": 2, "believers": ["?"], "attitude": "knows"}, "Ulf and Eva"),
        ({"type": "who", "fact": 2, "attitude": "knows", "among": ["Ida", "Eva"]}, "Eva"),
        ({"type": "who", "fact": 2, "attitude": "mistaken"}, "Ida"),
        ({"type": "who", "fact": 3, "attitude": "knows", "negated": True}, "Ida and Ulf"),
        ({"type": "who", "fact": 2, "believers": ["?", "Eva"], "attitude": "knows", "negated": True}, "Ida and Ulf"),
        ({"type": "when", "fact": 2, "believers": ["Eva"], "attitude": "knows"}, "step 2"),
    ],
)
def test_the_engine_answers_from_the_prompts_own_example(reading_server, form, answer):
    result = ask(STORY, "What then?", **reading_server(question=form).options)
    assert (result.answer, result.status, result.confidence) == (answer or "unknown", "unverified", None)
    assert AnswerRecord.model_validate_json(AnswerRecord.of("", result).model_dump_json()).read() == result.reading


def test_an_answer_points_to_its_sentences(reading_server):
    result = ask(STORY, "Where does Eva think it is?", **reading_server(question=IDA | {"believers": ["Eva"]}).options)
    assert result.evidence == (1,) and "Eva missed step 3" in why(result.reading)
    assert paraphrases(result.reading.story)[0] == "where Ida's ring is: really teapot, known to Ida and Ulf"


def test_it_is_never_exact_even_where_the_grammar_could_read_the_story(reading_server):
    server = reading_server({"events": [event(1, "in the box", "jar", ["Ida"])]})
    result = ask("Ida puts the key in the box.", "Where will Ida look for the key?", **server.options)
    assert (result.answer, result.status, result.simulated) == ("jar", "unverified", None)


def test_a_story_is_read_once_and_without_its_questions(reading_server):
    server = reading_server()
    first, second = (ask(STORY, question, **server.options) for question in ("Where will Ida look?", "And so?"))
    scene, *questions = server.bodies
    assert (len(questions), first.tokens.prompt, second.tokens.prompt) == (2, 200, 100)
    assert "Ida look" not in scene["messages"][1]["content"] and "witnesses" not in json.dumps(questions)
    schema = scene["response_format"]["json_schema"]["schema"]
    for part in (schema, *schema["$defs"].values()):
        assert (part["required"], part["additionalProperties"]) == (list(part["properties"]), False)


def test_an_event_whose_words_are_not_in_the_text_is_left_out(reading_server):
    events = [event(1, "PUT her ring, in the teapot", "teapot", ["Ida"]), event(2, "Ulf sold it", "shop", ["Ida"])]
    result = ask(STORY, "Where will Ida look?", **reading_server({"events": events}).options)
    assert (
        result.answer == "teapot"
        and 'At step 2, an event was left out, since the text has no "Ulf sold it"' in result.reason
    )


def test_a_quote_is_found_nearest_to_the_step_that_was_named():
    steps = ("Ida: ok then", "Ulf: fine", "Eva: ok then", "Ida: 👍")
    events = [
        event(9, "ok then", "a", []),
        event(1, "fine Eva", "b", []),
        event(4, "👍", "c", []),
        event(1, "ok the", "d", []),
    ]
    story = story_of(*events, steps=steps)
    assert [tuple(each.span) for each in story.events] == [(1, 5, None), (2, 5, 12), (3, 0, None)]
    assert len(story.gaps) == 1


@pytest.mark.parametrize("form", [{"fact": 2}, {"fact": 0}, {"believers": ["Zed"]}, {"time": "after", "step": 9}])
def test_a_query_about_what_the_story_lacks_is_none(form):
    story = story_of(event(1, "teapot", "teapot", ["Ida"]))
    assert reading_of(story, QuestionForm(**IDA)).query and not reading_of(story, QuestionForm(**IDA | form)).query


def test_a_question_that_no_fact_decides_gets_the_models_own_view(reading_server):
    result = ask(STORY, "How does Ida feel?", **reading_server(question={"type": "other"}).options)
    assert (result.answer, result.tokens.prompt) == ("sad", 300) and "own view" in result.reason


def test_an_option_is_chosen_by_what_it_means(reading_server):
    form = IDA | {"options": [{"option": 1, "means": ["pawned"]}, {"option": 2, "means": ["down the drain"]}]}
    options = ["A. Go to the pawnshop", "B. Call a plumber"]
    assert (
        ask(STORY, "What will Ida do?", choices=options, **reading_server(question=form).options).answer == options[1]
    )


def test_a_fact_from_the_first_scene_is_tracked_in_the_last(reading_server):
    filler = [f"The rain went on through hour {number} of that long grey day." for number in range(200)]
    steps = [STEPS[0], *filler, "Ulf had bought the ring at a fair.", STEPS[1]]
    turns, numbers = [], count()

    def scene(turn):
        turns.append(turn)
        if (number := next(numbers)) == 0:
            people = [{"name": "Ulf", "aliases": ["her husband"]}]
            return {"people": people, "events": [event(1, "teapot", "teapot", ["Ida", "Ulf"])], "present": ["Ulf"]}
        if "pawned" not in turn:
            return "I cannot." if number == 2 else {"events": []}
        pawned = event(203, "pawned it", "pawned", ["Her husband"], fact="Where it is.")
        return {"events": [pawned, event(202, "at a fair", "fair", ["Ulf"], flashback=True)]}

    answers = []
    server = reading_server(scene, lambda turn: IDA | {"believers": turn.rpartition("Question: ")[2].split()[:-1]})
    for chain in ("Ida", "Ulf", "Ida Ulf"):
        answers.append(result := ask(" ".join(steps), f"{chain} ?", **server.options))
    assert [each.answer for each in answers] == ["teapot", "pawned", "teapot"]
    assert len(turns) == len(list(scenes(steps))) == 6 and "nothing readable" in result.reason
    assert all('where it is: ["teapot"]' in turn for turn in turns[1:]) and "Present: Ulf" in turns[1]


@pytest.mark.parametrize("lengths", [[5], [900], [1] * 1000, [449, 2], [300, 1, 600, 1]])
def test_scenes_cover_each_step_once(lengths):
    assert [step for scene in scenes(["a " * n for n in lengths]) for step in scene] == list(range(len(lengths)))


@pytest.mark.parametrize("reply", ["No.", '{"events": [{"step": "one"}]}', '{"events": 3}', "{" * 5000 + "}"])
def test_a_model_that_writes_no_reading_is_reported(reading_server, reply):
    with pytest.raises(InputError, match="stronger --model"):
        ask(STORY, "Where will Ida look?", **reading_server(reply).options)


def test_a_server_that_refuses_the_schema_is_asked_without(mock_server):
    def reply(body, _):
        if "response_format" in body:
            return 400, {}, {"error": {"message": "'json_schema' is not supported with this model."}}
        return [json.dumps(EXAMPLE if body["messages"][0]["content"] == SCENE else IDA)]

    assert (
        ask(STORY, "Where?", reader="model", generator="uniform", server=mock_server(reply).url).answer
        == "down the drain"
    )


def test_a_run_has_the_model_alone_beside_its_reading(reading_server, tmp_path):
    (tmp_path / "q.json").write_text(json.dumps({"story": STORY, "question": "Where?", "answer": "down the drain"}))
    outcome = bench(tmp_path / "q.json", **reading_server().options)
    assert (outcome["alone"]["accuracy"], outcome["accuracy"]) == (0, 1)


@pytest.mark.parametrize(
    ("reader", "verifier", "status"),
    [
        ("auto", "auto", "exact"),
        ("grammar", "pbm", "exact"),
        ("learned", "auto", "verified"),
        ("auto", "pbm", "verified"),
    ],
)
def test_the_reader_that_is_named_reads(reader, verifier, status):
    options = {"reader": reader, "verifier": verifier, "generator": "uniform"}
    assert ask("Ida puts the key in the box. Where is the key?", **options).status == status


def test_the_grammar_alone_declines_prose():
    with pytest.raises(InputError, match="does not understand sentence 1"):
        ask(STORY, "Where will Ida look?", reader="grammar")


def test_stored_readings_of_whole_pages_give_the_answers():
    items = pages_table.questions("study")[::4]
    assert pages_table.stored_answers(items) == [item.gold for item in items]


def test_a_chat_explains_and_supposes_from_one_reading(reading_server, tmp_path):
    server, chat = reading_server(question=IDA | {"believers": ["Eva"]}), None
    for message in (f"{STORY} Where does Eva think the ring is?", "Why?", "What if Eva hadn't seen it?"):
        chat, turns = ChatStore().say(chat, message, Settings(**server.options), Monitor())
    asked, explained, supposed = turns
    readings = [body for body in server.bodies if "tools" not in body]
    assert (asked.answer.answer, supposed.answer.answer, len(readings)) == ("pawned", "unknown", 2)
    assert "formed at step 2" in explained.reply and diagrams(asked.answer.read())
    assert export(tmp_path / "trace.svg", trace_formats([asked.answer])).stat().st_size


def test_a_server_with_little_room_is_asked_for_a_shorter_reading(mock_server, monkeypatch):
    def reply(body, _):
        if body["max_tokens"] > 4096:
            return 400, {}, {"error": {"message": "max_tokens is too large. This model supports at most 4096."}}
        return [json.dumps(EXAMPLE if body["messages"][0]["content"] == SCENE else IDA)]

    monkeypatch.setenv("DOXA_API_KEY", "x")
    server, story = mock_server(reply), STORY + " The rain went on and on." * 60
    result = ask(story, "Where?", reader="model", generator="uniform", server=server.url)
    assert (result.answer, server.bodies[0]["max_tokens"]) == ("down the drain", 5600)


def test_the_reading_is_counted_without_a_verifier(reading_server):
    result = ask(STORY, "Where?", verifier="none", price_prompt=1e6, **reading_server().options)
    assert (result.tokens.prompt, result.cost) == (200, 200)
