"""What programs may rely on, as docs/python.md lists it. Lines may be added to public.txt, and never changed."""

import importlib
import inspect
import json
from dataclasses import is_dataclass
from enum import Enum
from importlib.resources import files
from pathlib import Path

import pytest
import typer

from doxa.simulator import kripke_graphs, solve
from doxa.tui.cli import app

LAYERS = ["simulator", "verifier", "agent", "analysis"]
STORY = "Ida puts the key in the box and leaves. Ulf moves it to the jar."


def parameters(function):
    for parameter in inspect.signature(function).parameters.values():
        yield f"{parameter.name} {parameter.kind.name.lower()}" + " required" * (parameter.default is parameter.empty)


def exported():
    for layer in LAYERS:
        package = importlib.import_module(f"doxa.{layer}")
        for name in package.__all__:
            value, path = getattr(package, name), f"doxa.{layer}.{name}"
            yield path
            if inspect.isfunction(value) or is_dataclass(value):
                yield from (f"{path}({at}: {each})" for at, each in enumerate(parameters(value)))
            if inspect.isclass(value):
                members = [f"{each.name} = {each.value}" for each in value] if issubclass(value, Enum) else vars(value)
                yield from (f"{path}.{member}" for member in members if not member.startswith("_"))


def commands(command, path):
    yield path
    for parameter in command.params:
        yield from (f"{path} {spelling}" for spelling in parameter.opts + parameter.secondary_opts)
    for name, each in getattr(command, "commands", {}).items():
        yield from commands(each, f"{path} {name}")


def printed_keys(doxa):
    run = json.loads(doxa("bench", "synthetic", "--limit", 2, "--generator", "uniform", "--json")[1])["run"]
    for name, arguments in {
        "solve": [f"{STORY} Where is the key?"],
        "audit": ["synthetic", "--limit", 2],
        "runs show": [run],
        "runs compare": [run, run],
        "runs list": [],
        "data list": [],
        "doctor": ["--offline"],
    }.items():
        yield from (f"doxa {name} --json: {key}" for key in json.loads(doxa(*name.split(), *arguments, "--json")[1]))


def test_the_public_surface_is_the_one_that_was_promised(doxa):
    found = {*exported(), *commands(typer.main.get_command(app), "doxa"), *printed_keys(doxa)}
    promised = set(Path(__file__).with_name("public.txt").read_text(encoding="utf-8").splitlines())
    assert sorted(promised - found) == [], "released programs may use these"
    assert sorted(found - promised) == [], "add these to public.txt, or keep them private"


@pytest.mark.parametrize("layer", [*LAYERS, "tui"])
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
