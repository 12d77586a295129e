"""The plain evaluation, and the report about the model."""

import csv
import json
import re
from pathlib import Path

import pytest
import torch

from doxa.agent import ask
from doxa.analysis.api import bench
from doxa.analysis.bench.rows import FILTERS, Graded, graded_items, stored_exchange, stored_own_trace
from doxa.analysis.bench.summary import summarise
from doxa.analysis.catalogue import rescore
from doxa.analysis.report.comparison import compare
from doxa.analysis.report.sections import score_tables
from doxa.analysis.runs import Run
from doxa.simulator import InputError, Monitor

STORY = "{} puts the key in the box and leaves. Ulf moves the key to the jar."
NAMES = ["Ida", "Ann", "Eve"]


def write(path, names=NAMES, **more):
    rows = [
        {"story": STORY.format(name), "question": question, "answer": answer, "kind": kind} | more
        for name in names
        for question, answer, kind in [
            (f"Where will {name} look for the key?", "box", "belief"),
            ("Where is the key really?", "jar", "reality"),
        ]
    ]
    path.write_text("\n".join(map(json.dumps, rows)))
    return path


@pytest.fixture
def questions(tmp_path):
    return write(tmp_path / "questions.jsonl")


@pytest.fixture
def offered(tmp_path):
    return write(tmp_path / "offered.jsonl", choices=["box", "jar"])


def asked(body):
    return body["messages"][-1]["content"]


def realist(body, _):
    """Always says where the key is."""
    return ["It went there.\nAnswer: [jar]"] * body.get("n", 1)


def rows_of(outcome):
    return list(Run(Path(outcome["run"])).rows())


@pytest.mark.parametrize("form", ["Answer: {letter}", "**{letter}. {place}**", "They will look in the {place}."])
@pytest.mark.parametrize("right", [True, False])
def test_a_model_that_is_always_right_or_always_wrong_scores_so(offered, mock_server, form, right):
    def reply(body, _):
        place = "box" if ("look for" in asked(body)) == right else "jar"
        return [form.format(place=place, letter=re.search(rf"(\w)\. {place}", asked(body))[1])]

    outcome = bench(offered, generator="direct", server=mock_server(reply).url)
    assert (outcome["accuracy"], outcome["unparsed_answers"], outcome["warnings"]) == (right, 0, [])


def test_an_open_answer_may_be_a_sentence(questions, mock_server):
    def reply(body, _):
        name = re.search(r"will (\w+) look", asked(body))
        return [f"{name[1]} will look for the key in the box." if name else "The key is really in the jar."]

    assert bench(questions, generator="direct", server=mock_server(reply).url)["accuracy"] == 1


@pytest.mark.parametrize(
    ("question", "gold", "right", "wrong"),
    [
        ("Where will Ida look?", "Ida will look in the box.", "She'll first look in the box, where she left it", "jar"),
        ("Where is it?", "box (the old one)", "box (the old one)", "box (the new one)"),
        ("Who is it?", "Prof. Lee", "Prof. Lee", "Prof. Kim"),
        ("When is it?", "4 p.m. on Monday", "4 PM on Monday", "4 p.m. on Friday"),
        ("When she returns, will Liz know?", "No, she will not.", "No, since she was away.", "Yes"),
        ("How many keys are there?", "4", r"$12 - 8 = 4$ keys", "4 dozen"),
        ("Who moved the key, Ida or Ulf?", "Ulf", "Ulf moved the key.", "Ida moved the key."),
        ("Where has it been, in order?", "box, jar", "The box and the jar", "jar, box"),
        ("Does Ida know?", "maybe", "Maybe.", "No"),
        ("Which platform is it?", "platform 3", "3", "platform 13"),
        ("How much is it?", "$40", "40 dollars", "40 cents"),
        ("How many times?", "once", "One time", "twice"),
        ("Who knows?", "Ida and Ulf", "\n- Ulf\n- Ida", "Ida (she put it there)"),
    ],
)
def test_an_open_answer_is_right_in_the_golds_words_or_others(tmp_path, mock_server, question, gold, right, wrong):
    file = tmp_path / "q.json"
    file.write_text(json.dumps({"story": STORY.format("Ida"), "question": question, "answer": gold}))
    servers = [mock_server(lambda *_, said=said: [f"Answer: {said}"]) for said in (gold, right, wrong)]
    assert [bench(file, generator="direct", server=server.url)["accuracy"] for server in servers] == [1, 1, 0]


def test_rescoring_keeps_the_model_alone_and_comparing_minds_the_gold(questions, mock_server, tmp_path):
    options = {"server": mock_server(realist).url, "search": "bon", "n": 2}
    first = Run(Path(bench(questions, **options)["run"]))
    assert rescore(first, {}, None, Monitor())["alone"] == first.outcome()["alone"]
    (tmp_path / "other.jsonl").write_text(questions.read_text().replace('"answer": "box"', '"answer": null'))
    second = Run(Path(bench(tmp_path / "other.jsonl", **options)["run"]))
    assert compare([first, second]).found["changed"] == []
    assert score_tables(second.outcome())[0].cells[0][:3] == ("model alone", "3", "100.0%")


def test_direct_takes_nothing_from_the_verifier(questions, mock_server, monkeypatch):
    monkeypatch.delattr("doxa.agent.reasoner.PooledPBM.__init__")
    server = mock_server(realist)
    outcome = bench(questions, generator="direct", verifier="auto", server=server.url)
    assert (outcome["accuracy"], len(server.bodies), outcome["tokens"]["scored"]) == (0.5, 6, 0)
    assert set(Run(Path(outcome["run"])).manifest.sources) == {"generator", "data"}
    assert all(body["temperature"] == 0 and "Options" not in asked(body) for body in server.bodies)


def test_the_model_gets_the_story_as_it_was_written(mock_server):
    story, server = "# Keys\n\n1. Ida: the key is in the box\n2. Ulf: thanks", mock_server(realist)
    ask(story, "Where is the key?", generator="direct", server=server.url)
    ask("Ida: it is in the box\nUlf: ok\nWhere is it?", generator="direct", server=server.url)
    assert story in asked(server.bodies[0]) and "Ida: it is in the box\nUlf: ok\n" in asked(server.bodies[1])


def test_the_report_leads_with_the_model_alone(questions, mock_server):
    outcome = bench(questions, server=mock_server(realist).url)
    assert (outcome["alone"]["accuracy"], outcome["accuracy"]) == (0.5, 1)
    tables = {table.key: table for table in score_tables(outcome)}
    assert [cells[:3] for cells in tables[""].cells] == [("model alone", "6", "50.0%"), ("with search", "6", "100.0%")]
    assert [cells[::2] for cells in tables["by_kind"].cells] == [
        ("belief", "0.0%", "100.0%"),
        ("reality", "100.0%", "100.0%"),
    ]
    run = Run(Path(outcome["run"]))
    items = graded_items(run)
    assert [sum(map(passes, items)) for passes in FILTERS.values()] == [6, 3, 0, 0]
    exchange, own = stored_exchange(run, items[0]), stored_own_trace(run, items[0])
    assert items[0].question in exchange.prompt and exchange.reply == "It went there.\nAnswer: [jar]"
    assert (own.answer, [step.belief for step in own.steps][-1], own.steps[0].score) == ("jar", "jar", None)
    page = (run.folder / "report.html").read_text(encoding="utf-8")
    assert (page.count('data-filters="all,wrong alone"'), page.count("<pre>It went there.")) == (3, 6)
    with (run.folder / "items.csv").open(encoding="utf-8-sig", newline="") as file:
        assert {(row["alone_answer"], row["reply"]) for row in csv.DictReader(file)} == {("jar", exchange.reply)}


def test_two_models_are_compared_alone_too(questions, mock_server):
    servers = mock_server(realist), mock_server(lambda body, _: ["Answer: [tin]"] * body.get("n", 1))
    first, second = (Run(Path(bench(questions, server=server.url)["run"])) for server in servers)
    assert compare([first, second]).found["paired"]["alone"]["difference"] == -0.5


@pytest.mark.parametrize(
    ("content", "finish", "cause"),
    [
        ("Answer: box. Or rather", "length", "6 were cut off, by a limit or a filter. Raise --reply-tokens"),
        ("Answer: tin", "stop", "6 named no one option"),
    ],
)
def test_a_run_with_many_unread_replies_says_so_first(offered, mock_server, doxa, tmp_path, content, finish, cause):
    body = {"choices": [{"message": {"content": content}, "finish_reason": finish}]}
    url = mock_server(lambda *_: (200, {}, body)).url
    _, printed, _ = doxa("bench", offered, "--generator", "direct", "--server", url, "--out", tmp_path / "run")
    outcome, page = Run(tmp_path / "run").outcome(), (tmp_path / "run/report.html").read_text(encoding="utf-8")
    assert (outcome["accuracy"], outcome["unparsed_answers"]) == (0, 6)
    assert printed.startswith("6 of 6 replies") and cause in " ".join(printed.split())
    assert page.index(cause) < page.index("<h2>")


def test_answers_that_hold_the_gold_among_other_words_are_pointed_out(questions, mock_server):
    server = mock_server(lambda *_: ["Answer: that old box of hers"])
    (warning,) = bench(questions, generator="direct", server=server.url)["warnings"]
    assert warning.startswith("3 of 6") and "aliases" in warning


def test_shots_are_never_from_the_stories_that_are_tested(offered, tmp_path, mock_server):
    examples = write(tmp_path / "examples.jsonl", ["Ida", "Zoe"], choices=["box", "jar"])
    server = mock_server(realist)
    bench(offered, generator="direct", server=server.url, shots=2, examples=examples, reasoning=True)
    *shown, last = (message["content"] for message in server.bodies[0]["messages"])
    assert ["Zoe" in turn for turn in shown[::2]] == [True, True] and "Think it through" in last
    assert [
        f"\n{answer.removeprefix('Answer: ')}\n" in turn for turn, answer in zip(shown[::2], shown[1::2], strict=True)
    ] == [True] * 2
    with pytest.raises(InputError, match="has 2"):
        bench(offered, generator="direct", server=server.url, shots=3, examples=examples)


@pytest.mark.parametrize("convention", ["everyday", "tomi", "hitom", "exploretom"])
def test_simulated_shots_have_options_where_the_set_has(offered, mock_server, convention):
    server = mock_server(realist)
    bench(offered, limit=1, generator="direct", server=server.url, shots=3, convention=convention)
    turns = [message["content"] for message in server.bodies[0]["messages"]]
    assert len(turns) == 7 and all("Options:\nA. " in turn for turn in turns[::2])


def test_a_server_without_likelihoods_is_refused_before_any_run(offered, mock_server, home):
    with pytest.raises(InputError, match="--scoring reply"):
        bench(offered, generator="direct", scoring="likelihood", server=mock_server(realist).url)
    assert not (home / "runs").exists()
    assert bench(offered, limit=1, scoring="likelihood", baselines=False, server=mock_server(realist).url)["n"] == 1


def test_likelihoods_are_those_of_plain_passes_over_the_stored_prompt(lm):
    options = ["in the old box", "in the jar", "nowhere"]
    result = ask(STORY.format("Ida"), "Where is the key?", choices=options, generator="direct", scoring="likelihood")

    def plain(option):
        prompt, whole = (lm.encode(result.exchange.prompt + more) for more in ("", f" {option}"))
        with torch.no_grad():
            chances = lm.model(torch.tensor([whole], device=lm.model.device)).logits[0].log_softmax(-1)
        return sum(float(chances[at - 1, whole[at]]) for at in range(len(prompt), len(whole)))

    expected = {option: plain(option) for option in options}
    assert result.exchange.likelihoods == pytest.approx(expected, abs=1e-3)
    assert (result.answer, result.status) == (max(expected, key=expected.get), "unverified")


def test_a_real_reply_is_what_transformers_writes_after_the_stored_prompt(lm):
    result = ask(STORY.format("Ida"), "Where is the key?", choices=["A. box", "B. jar"], generator="direct")
    tokens = torch.tensor([lm.encode(result.exchange.prompt)], device=lm.model.device)
    written = lm.model.generate(tokens, max_new_tokens=24, do_sample=False)[0, tokens.shape[1] :]
    assert (
        result.exchange.reply.strip() == lm.tokenizer.decode(written, skip_special_tokens=True).strip().split("\n")[0]
    )
    assert result.answer in ("A. box", "B. jar")


def test_control_characters_reach_neither_the_page_nor_the_sheet(tmp_path, mock_server):
    file = write(tmp_path / "q.jsonl", ["Ida"], kind="a\x1b[31m\x00", note="b\u202e\x9b\r\nc")
    server = mock_server(lambda *_: ["\x07Answer: jar\x1b]0;x"])
    folder = Path(bench(file, generator="direct", server=server.url, by=["note"])["run"])
    for name in ("report.html", "items.csv"):
        text = (folder / name).read_text(encoding="utf-8-sig")
        assert r"a\x1b[31m\x00" in text and text.replace("\n", "").isprintable()


def test_a_resumed_old_run_does_not_count_its_traces_as_direct_answers(questions, mock_server):
    new, old = rows_of(bench(questions, limit=2, server=mock_server(realist).url))
    del old["exchange"]
    old["baselines"] = {"generator alone": {"answer": "box", "correct": True}}
    baselines = summarise([new, old])["baselines"]
    assert (baselines["generator alone"]["n"], baselines["generator's own trace"]["n"]) == (1, 2)
    assert Graded.of(0, old, direct=False).alone is None
