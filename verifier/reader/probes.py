"""What is asked of a text once it is read: questions with their options, and people by their names."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import TYPE_CHECKING, NamedTuple

import torch
from torch import Tensor

from doxa.simulator.support.progress import Monitor
from doxa.verifier.reader.backbone import Adapters, Backbone, Probed, Probes, Section, sections
from doxa.verifier.reader.document import Document
from doxa.verifier.reader.wording import shared_opening

if TYPE_CHECKING:
    from transformers import PreTrainedTokenizerBase

_GROUP_TOKENS = 100
_LONG = 3
"""Sections."""


@dataclass(frozen=True, slots=True)
class Text:
    """A text that the encoder has read."""

    document: Document
    sections: list[Section]


class Part(NamedTuple):
    """A question, an option or a person, as the encoder took it against each section of a text."""

    words: str
    hidden: Tensor  # [section, 1 + token, width]: the probe's opening mark, then the part's own tokens
    attention: Tensor  # [token of the text, layer * head]


def question_probe(question: str, options: Sequence[str], tokenizer: "PreTrainedTokenizerBase") -> Document:
    shared = len(shared_opening(options))
    return Document([question, *(" ".join(option.split()[shared:]) for option in options)], tokenizer)


def person_probe(names: Sequence[str], tokenizer: "PreTrainedTokenizerBase") -> Document:
    return Document([", ".join(names)], tokenizer)


def read(backbone: Backbone, adapters: Adapters, documents: Sequence[Document], monitor: Monitor) -> list[Text]:
    """Short texts go through the encoder together. A long one goes a section at a time, to save memory."""
    cuts = [sections(len(document.tokens)) for document in documents]
    rows = [document.tokens[cut.start : cut.stop] for document, own in zip(documents, cuts, strict=True) for cut in own]
    batches = [rows] if len(rows) == len(documents) else [[row] for row in rows]
    tracked = monitor.track("Reading", batches) if batches[1:] else batches
    is_long = len(rows) > _LONG * len(documents)
    found = iter([each.halved() if is_long else each for batch in tracked for each in backbone.read(adapters, batch)])
    return [
        Text(document, [replace(next(found), tokens=cut) for cut in own])
        for document, own in zip(documents, cuts, strict=True)
    ]


def probe(
    backbone: Backbone, adapters: Adapters, asked: Sequence[tuple[Text, Sequence[Document]]]
) -> list[list[list[Part]]]:
    """For each text and each of its probes, the parts."""
    groups = [(at, text, group) for at, (text, documents) in enumerate(asked) for group in _grouped(documents)]
    layouts = [_laid_out(documents, backbone.marks) for _, _, documents in groups]
    laid = list(zip(groups, layouts, strict=True))
    pairs = [(section, probes) for (_, text, _), (probes, _) in laid for section in text.sections]
    found, parts = iter(backbone.probe(adapters, pairs)), list[list[list[Part]]]([] for _ in asked)
    for (at, text, documents), layout in laid:
        parts[at] += _parts(documents, *layout, [next(found) for _ in text.sections])
    return parts


def _grouped(documents: Sequence[Document]) -> list[list[Document]]:
    """Probes in one group are scored against each other and then masked, so large groups waste time."""
    groups: list[list[Document]] = []
    for document in documents:
        if not groups or sum(len(each.tokens) for each in (*groups[-1], document)) > _GROUP_TOKENS:
            groups.append([])
        groups[-1].append(document)
    return groups


def _laid_out(documents: Sequence[Document], marks: tuple[int, int]) -> tuple[Probes, list[int]]:
    """Also where each part's probe opens."""
    rows, parts, openings, start = [], [], [], 0
    for document in documents:
        row = [marks[0]]
        for tokens in document.step_tokens:
            parts.append(range(start + len(row), start + len(row) + len(tokens)))
            openings.append(start)
            row += [*document.tokens[tokens.start : tokens.stop], marks[1]]
        rows.append(row)
        start += len(row)
    return Probes(rows, parts), openings


def _parts(documents: Sequence[Document], probes: Probes, openings: list[int], found: list[Probed]) -> list[list[Part]]:
    places = [[opening, *part] for opening, part in zip(openings, probes.parts, strict=True)]
    hidden = torch.stack([each.hidden for each in found])[:, [at for part in places for at in part]]
    # The root brings out faint attention, which is most of it.
    attention = torch.cat([each.attention for each in found], 1).float().sqrt()
    parts = zip(hidden.split(list(map(len, places)), 1), attention, strict=True)
    return [[Part(words, *next(parts)) for words in document.steps] for document in documents]
