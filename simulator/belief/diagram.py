"""The Kripke model of a story as a picture: worlds, and arrows to what each person thinks possible."""

from dataclasses import dataclass
from itertools import groupby
from xml.etree.ElementTree import Element, SubElement, tostring

from doxa.simulator.belief.translation import kripke_models
from doxa.simulator.logic.bisimulation import contract
from doxa.simulator.logic.kripke import KripkeModel, Valuation
from doxa.simulator.reader import Reading
from doxa.simulator.story import Fact, Spot
from doxa.simulator.text.answers import UNKNOWN

_SPACING, _MARGIN, _RISE = 190, 110, 64


@dataclass(frozen=True, slots=True)
class Diagram:
    labels: list[str]
    """World 0 is the actual one."""
    arrows: dict[tuple[int, int], list[str]]

    def to_dot(self) -> str:
        def text(words: str) -> str:
            return '"' + words.replace("\\", "\\\\").replace('"', '\\"') + '"'

        nodes = [f"  w{w} [label={text(label)}{', peripheries=2' * (w == 0)}];" for w, label in enumerate(self.labels)]
        edges = [f"  w{a} -> w{b} [label={text(', '.join(people))}];" for (a, b), people in self.arrows.items()]
        return "\n".join(["digraph beliefs {", "  rankdir=LR;", *nodes, *edges, "}", ""])

    def to_svg(self) -> str:
        """Worlds in a row. Loops go above, and other arrows below, the longer the deeper."""
        level = 110
        depth = max((_sag(a, b) for a, b in self.arrows if a != b), default=0)
        width, height = 2 * _MARGIN + _SPACING * (len(self.labels) - 1), level + 60 + depth
        svg = Element("svg", xmlns="http://www.w3.org/2000/svg", viewBox=f"0 0 {width} {height}", width=str(width))
        svg.attrib |= {"font-family": "sans-serif", "font-size": "14", "text-anchor": "middle"}

        def add(tag: str, parent: Element = svg, **attributes: object) -> Element:
            return SubElement(parent, tag, {name.replace("_", "-"): str(value) for name, value in attributes.items()})

        add("rect", width=width, height=height, fill="white")
        head = add("marker", add("defs"), id="head", markerWidth=9, markerHeight=8, refX=9, refY=4, orient="auto")
        add("path", head, d="M0,0 L9,4 L0,8 z")
        captions = []
        for (source, target), people in self.arrows.items():
            start, end = _MARGIN + _SPACING * source, _MARGIN + _SPACING * target
            if source == target:
                top = level - 23
                path = f"M{start - 20},{top} C{start - 40},{top - 56} {start + 40},{top - 56} {start + 20},{top}"
                caption = top - 50
            else:
                inset, bottom, sag = 14 if end > start else -14, level + 24, _sag(source, target)
                path = f"M{start + inset},{bottom} Q{(start + end) // 2},{bottom + 2 * sag} {end - inset},{bottom}"
                caption = bottom + sag + 16
            add("path", d=path, fill="none", stroke="#444", marker_end="url(#head)")
            captions.append(((start + end) // 2, caption, ", ".join(people)))
        for world, label in enumerate(self.labels):
            centre, actual = _MARGIN + _SPACING * world, world == 0
            fill, line = ("#ffe9a8", 3) if actual else ("#e8eef7", 1)
            add("ellipse", cx=centre, cy=level, rx=72, ry=24, fill=fill, stroke="#444", stroke_width=line)
            captions.append((centre, level + 5, f"{label} (actual)" if actual else label))
        for x, y, words in captions:
            add("text", x=x, y=y, stroke="white", stroke_width=2, paint_order="stroke").text = words
        return tostring(svg, encoding="unicode") + "\n"


def _sag(source: int, target: int) -> int:
    return _RISE * abs(source - target) - (22 if source > target else 44)


def pictured_fact(reading: Reading) -> Fact:
    """For a question about contents, the place of the first thing that was really inside."""
    assert reading.query
    asked = reading.query.fact
    real = (event for event in reading.story.events if event.is_real and asked.attribute == "contents")
    return next((fact for event in real for fact, at in event.facts.items() if at == Spot("in", asked.subject)), asked)


def diagrams(reading: Reading) -> list[Diagram]:
    """One for each step."""
    found: list[Diagram] = []
    # Most steps leave the model as it is.
    for _, same in groupby(kripke_models(reading.timeline, pictured_fact(reading)), key=id):
        models = list(same)
        found += [_diagram(models[0])] * len(models)
    return found


def world_label(atoms: Valuation) -> str:
    (value,) = atoms
    return value.answer if isinstance(value, Spot) else value if isinstance(value, str) else UNKNOWN


def _diagram(model: KripkeModel) -> Diagram:
    """The worlds that only stand for ignorance are drawn as one."""
    valuation = {world: frozenset([world_label(atoms)]) for world, atoms in model.valuation.items()}
    merged = contract(KripkeModel(valuation, model.access, model.actual))
    numbers = {world: number for number, world in enumerate(merged.valuation)}
    arrows: dict[tuple[int, int], list[str]] = {}
    for person, relation in merged.access.items():
        for source, targets in relation.items():
            for target in targets:
                arrows.setdefault((numbers[source], numbers[target]), []).append(person)
    return Diagram([str(*atoms) for atoms in merged.valuation.values()], dict(sorted(arrows.items())))
