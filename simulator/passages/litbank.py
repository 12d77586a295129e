"""LitBank's novels as passages. People labelled their coreference and their speakers, but they have no facts."""

import re
from collections import Counter, defaultdict
from collections.abc import Iterator
from functools import lru_cache
from itertools import accumulate
from pathlib import Path
from string import ascii_uppercase

from doxa.simulator.passages.passage import Passage
from doxa.simulator.passages.published import published_files
from doxa.simulator.story import Span
from doxa.simulator.support.files import data_home, read_text

_WORDS, _MOST_PEOPLE = 200, 6
_CLINGS_LEFT = re.compile(r"[.,;:!?)”’]+|n[’']t|[’'](?:s|d|ll|m|re|ve)")
_TYPOGRAPHY = str.maketrans("‘’“”", "''\"\"")


def novels() -> list[str]:
    files = (file for file in published_files() if file.startswith("litbank/quotations/"))
    return [Path(file).stem for file in files]


def litbank_files(novel: str) -> tuple[str, str, str]:
    """Their places under `DOXA_DATA`."""
    return f"litbank/coref/{novel}.txt", f"litbank/coref/{novel}.ann", f"litbank/quotations/{novel}.ann"


@lru_cache(maxsize=128)
def litbank_passages(novel: str) -> list[Passage]:
    """Those with two people or more."""
    text, coreference, quotations = (read_text(data_home() / file) for file in litbank_files(novel))
    sentences = [_sentence(line.split(" ")) for line in text.splitlines()]
    rows = defaultdict(list)
    for kind, *cells in (line.split("\t") for line in [*coreference.splitlines(), *quotations.splitlines()]):
        rows[kind].append(cells)
    entities = {mention: entity for mention, entity, *_ in rows["COREF"] + rows["ATTRIB"]}

    def spans(cells: list[str]) -> Iterator[Span]:
        first, start, last, end = map(int, cells[1:5])
        for step in range(first, min(last + 1, len(sentences))):
            offsets = sentences[step][1]
            own = offsets[start if step == first else 0 : end + 1 if step == last else None]
            yield from (Span(step, own[0][0], own[-1][1]) for _ in own[:1])

    people = (row for row in rows["MENTION"] if row[6] == "PER" and row[0] in entities)
    mentions = [(span, entities[row[0]], row[7]) for row in people for span in spans(row)]
    speakers = [(span, entities[row[0]]) for row in rows["QUOTE"] if row[0] in entities for span in spans(row)]
    cuts = defaultdict(list)
    for step, words in enumerate(accumulate(len(offsets) for _, offsets in sentences)):
        cuts[words // _WORDS].append(step)
    steps = [words for words, _ in sentences]
    passages = (_passage(novel, steps, range(own[0], own[-1] + 1), mentions, speakers) for own in cuts.values())
    return [passage for passage in passages if len(passage.cast) > 1]


def _sentence(tokens: list[str]) -> tuple[str, list[tuple[int, int]]]:
    """As it was printed, with each token's offsets."""
    text, offsets = "", []
    for token in tokens:
        text += "" if not text or text[-1] in "(“‘" or _CLINGS_LEFT.fullmatch(token) else " "
        offsets.append((len(text), len(text + token)))
        text += token
    return text.translate(_TYPOGRAPHY), offsets


def _passage(
    novel: str, steps: list[str], cut: range, mentions: list[tuple[Span, str, str]], speakers: list[tuple[Span, str]]
) -> Passage:
    mentions = [each for each in mentions if each[0].step in cut]
    names: defaultdict[str, dict[str, None]] = defaultdict(dict)
    for (step, start, end), entity, form in sorted(mentions, key=lambda each: each[2] != "PROP"):
        if form != "PRON" and len((name := steps[step][start:end]).split()) <= 4:
            names[entity][name] = None
    counts = Counter(entity for _, entity, _ in mentions if entity in names)
    letters = dict(zip((entity for entity, _ in counts.most_common(_MOST_PEOPLE)), ascii_uppercase, strict=False))

    def moved(span: Span, entity: str) -> tuple[Span, str]:
        return span._replace(step=span.step - cut.start), letters.get(entity, "?")

    short = [
        (span, entity) for span, entity, _ in mentions if len(steps[span.step][span.start : span.end].split()) <= 4
    ]
    return Passage(
        novel,
        tuple(steps[cut.start : cut.stop]),
        {letter: tuple(names[entity]) for entity, letter in letters.items()},
        mentions=tuple(moved(*each) for each in sorted(short, key=lambda each: (each[0].end or 0) - each[0].start)),
        speakers=tuple(moved(span, entity) for span, entity in speakers if span.step in cut),
    )
