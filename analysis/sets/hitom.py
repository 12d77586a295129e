"""Hi-ToM. Its questions are asked openly, without the fifteen options that the file offers."""

import json
from dataclasses import replace

from doxa.analysis.items import Item
from doxa.analysis.sets.shortcuts import first_to_leave
from doxa.simulator.convention import Convention


def hitom_items(data: bytes, most_chapters: int) -> list[Item]:
    # Each question is stored twice, and the copies' labels differ. Published figures use CoTP.
    items = [
        Item(str(r["sample_id"]), r["story"], r["question"], r["answer"], Convention.HITOM, order=r["question_order"])
        for r in json.loads(data)["data"]
        if r["prompting_type"] == "CoTP" and r["story_length"] <= most_chapters
    ]
    return [replace(item, shortcut=first_to_leave(item.problem())) for item in items]
