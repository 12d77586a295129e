"""Hi-ToM. Its questions are asked openly, without the fifteen options that the file offers."""

import json
from dataclasses import replace

from doxa.analysis.data.items import Item
from doxa.simulator.convention import Convention
from doxa.simulator.grammar.reader import parse
from doxa.simulator.problem import Problem
from doxa.simulator.world.actions import Leave, Place


def hitom_items(data: bytes, most_chapters: int) -> list[Item]:
    # Each question is stored twice, and the copies' labels differ. Published figures use CoTP.
    items = [
        Item(str(r["sample_id"]), r["story"], r["question"], r["answer"], Convention.HITOM, order=r["question_order"])
        for r in json.loads(data)["data"]
        if r["prompting_type"] == "CoTP" and r["story_length"] <= most_chapters
    ]
    return [replace(item, shortcut=_first_to_leave(item.problem())) for item in items]


def _first_to_leave(problem: Problem) -> str | None:
    """The shortcut: where the thing was when the first of the chain left. Returns and claims are ignored."""
    parsed, query = parse(problem)
    chain, thing = set(query.chain), query.fact.subject
    place = None
    for action in (action for step in parsed.steps for action in step.actions):
        if isinstance(action, Place) and action.thing == thing:
            place = action.spot.holder
        elif isinstance(action, Leave) and place and chain.intersection(action.people):
            break
    return place
