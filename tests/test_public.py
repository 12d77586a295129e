"""Everything that public.txt lists must exist. Something new fails nothing, and is listed once the docs show it."""

import inspect
import json
import re
from importlib.resources import files
from pathlib import Path
from pkgutil import resolve_name

import pytest
import typer

from doxa.simulator import kripke_graphs, solve
from doxa.tui.cli import app

EXAMPLES = Path(__file__).parents[1] / "docs" / "examples"
STORY = "Ida puts the key in the box and leaves. Ulf moves it to the jar."
MMLU = "subject,question,choices,answer\nsums,1 + 1?,1 | 2 | 3,B"


def promised(pattern):
    """The entries whose subject matches, each with the names after its colon."""
    text = re.sub(r"\n +", " ", Path(__file__).with_name("public.txt").read_text("utf-8"))
    entries = [line.partition(":") for line in text.splitlines() if line and not line.startswith("#")]
    assert all(re.match(r"doxa\b", subject) for subject, _, _ in entries)
    return [(subject, names.split()) for subject, _, names in entries if re.fullmatch(pattern, subject)]


def test_the_python_names_arguments_and_attributes():
    for subject, attributes in promised(r"doxa\..*"):
        path, called, listed = subject.removesuffix(")").partition("(")
        # As `from package import name` finds it: `bench` is a function, and a folder too.
        package, _, name = path.rpartition(".")
        value = getattr(resolve_name(package), name, None) or resolve_name(path)
        assert set(attributes) <= {*dir(value), *getattr(value, "__dataclass_fields__", ())}, subject
        if called:
            arguments, signature = listed.split(", "), inspect.signature(value)
            placed = [name for name in arguments if not name.endswith("=")]
            assert list(signature.parameters)[: len(placed)] == placed, subject
            # This also fails on a new argument that is required.
            signature.bind(*placed, **{name[:-1]: None for name in arguments if name not in placed})


def test_the_commands_and_flags():
    root = typer.main.get_command(app)
    for subject, flags in promised(r"doxa(?!\.)(?!.* --json).*"):
        for name in subject.removeprefix("doxa").split(","):
            command = root
            for word in name.split():
                command = command.commands[word]
            parameters = command.get_params(typer.Context(command))
            assert set(flags) <= {flag for each in parameters for flag in each.opts + each.secondary_opts}, name


@pytest.fixture
def arguments(request, tmp_path):
    """Turns a word of a call in public.txt into the arguments that it stands for."""
    fixture = request.getfixturevalue

    def written(name, text):
        (tmp_path / name).write_text(text, "utf-8")
        return tmp_path / name

    def expand(word):
        match word:
            case "TEMPLATE":
                return [f"{STORY} Where will Ida look? And Ulf?"]
            case "PROSE":
                return ["Having emptied the violin case, Noemi filled it with toffees. Where are the toffees?"]
            case "QUESTIONS":
                table = f"story,question,answer,order,kind,human,age\n{STORY},Where will Ida look?,box,1,move,55%,4"
                return [written("questions.csv", table)]
            case "SERVER":
                return [fixture("mock_server")(lambda body, n: ["yes" if "gelp" in request.node.name else "0.5"]).url]
            case "STUDY":
                tables = (f"--{name}={EXAMPLES / name}.csv" for name in ("stimuli", "ratings", "verbs"))
                return [*tables, "--scale=1-7"]
            case "SMALL":
                text = fixture("public_data")("wikitext2/valid.txt").read_text("utf-8")
                fixture("public_data")("kosinski")
                sizes = "--kappa=0.02 --samples=2 --scenarios=1 --blocks=2 --block-length=32 --rescue-questions=1 -n2"
                return [
                    *sizes.split(),
                    f"--model={fixture('tiny')('llama')}",
                    f"--general-data={written('general.txt', text[:9000])}",
                    f"--perplexity-data={written('perplexity.txt', text[-9000:])}",
                    f"--mmlu-data={written('mmlu.csv', MMLU)}",
                ]
            case "gelp" | "kosinski":
                fixture("public_data")(word)
        return [word]

    return expand


def has(value, path):
    if not path:
        return True
    if isinstance(value, list):
        return any(has(entry, path) for entry in value)
    return isinstance(value, dict) and path[0] in value and has(value[path[0]], path[1:])


CALLS = promised(r"doxa .* --json")


@pytest.mark.parametrize(("call", "keys"), CALLS, ids=[" ".join(call.split()[1:3]) for call, _ in CALLS])
def test_the_json_keys(doxa, arguments, call, keys):
    _, out, errors = doxa(*(each for word in call.split()[1:] for each in arguments(word)))
    assert out, errors
    printed = json.loads(out)
    if "run" in printed:
        printed["rows"] = list(map(json.loads, Path(printed["run"], "items.jsonl").read_bytes().splitlines()))
    assert [key for key in keys if not has(printed, key.split("."))] == []


@pytest.mark.parametrize("layer", ["simulator", "verifier", "agent", "analysis", "tui"])
def test_each_package_is_marked_as_typed(layer):
    assert files(f"doxa.{layer}").joinpath("py.typed").is_file()


def test_solve_answers_several_questions():
    result = solve(f"{STORY} Where will Ida look? And Ulf?")
    assert [result.answer, *(other.answer for _, other in result.further)] == ["box", "jar"]


def test_kripke_graphs():
    _, graph = kripke_graphs(STORY, "Where is the key?")
    (actual,) = (world for world, is_actual in graph.nodes(data="actual") if is_actual)
    thinks = {agent: graph.nodes[target]["label"] for _, target, agent in graph.out_edges(actual, data="agent")}
    assert (graph.nodes[actual]["label"], thinks) == ("jar", {"Ida": "box", "Ulf": "jar"})
