"""Whether a story is of a kind that the PBM was trained on. This does not use the simulator's reader.

A sentence is familiar if, with its names taken out, every run of three words occurred in training
under the same convention. The thing asked about counts as a word of its own: seeing a dog is
harmless, seeing the marble is not.
"""

from collections.abc import Iterable, Iterator, Sequence

from pydantic import BaseModel

from doxa.simulator.support.errors import quoted
from doxa.verifier.tracker.entities import Line, LinkedStory

_SURE_OF_TAGS = 0.8
_LONGEST_NAME = 3


class Scope(BaseModel):
    trigrams: list[str]
    most_steps: int
    most_entities: int
    longest_chain: int

    @classmethod
    def of(cls, stories: Iterable[LinkedStory]) -> "Scope":
        trigrams: set[str] = set()
        sizes = []
        for story in stories:
            sizes.append((len(story.lines), len(story.entities), len(story.chain)))
            for line in (*story.lines, story.question):
                trigrams.update(_trigrams(line, story))
        # The very largest stories are too rare to have been learnt from.
        steps, entities, chain = (sorted(column)[int(0.998 * len(column))] for column in zip(*sizes, strict=True))
        return cls(trigrams=sorted(trigrams), most_steps=steps, most_entities=entities, longest_chain=chain)

    def objection(self, story: LinkedStory, texts: Sequence[str], certainties: Sequence[float]) -> str | None:
        """`texts` and `certainties` have one entry per step, then one for the question."""
        for size, most, what in (
            (len(story.lines), self.most_steps, "steps"),
            (len(story.entities), self.most_entities, "people, things and places"),
            (len(story.chain), self.longest_chain, "people in the question"),
        ):
            if size > most:
                return f"The PBM is calibrated for up to {most} {what}, and this has {size}."
        familiar = set(self.trigrams)
        for step, line in enumerate((*story.lines, story.question)):
            which = (
                f"{'sentence ' + str(step + 1) if step < len(story.lines) else 'the question'}, {quoted(texts[step])}"
            )
            names = (story.entities[entity].name for _, entity in line.links)
            if not familiar.issuperset(_trigrams(line, story)):
                return f"The PBM was not trained on wording like that of {which}."
            if step in story.doubtful or certainties[step] < _SURE_OF_TAGS or any(map(_is_too_long, names)):
                return f"The PBM is not sure who or what is meant in {which}."
        if any(story.entities[entity].first_step == len(story.lines) for _, entity in story.question.links):
            return "The question names someone or something that the PBM did not find in the story."
        return None


def _is_too_long(name: str) -> bool:
    return len(name.split()) > _LONGEST_NAME


def _trigrams(line: Line, story: LinkedStory) -> Iterator[str]:
    words = ["<start>", *line.words, "<end>"]
    for position, entity in line.links:
        if entity == story.subject and not story.entities[entity].is_person:
            words[position + 1] += "?"
    if line is story.question:
        words[0] = "<question>"
    # Any clause may follow any other, so it is enough that each side of a joint is familiar.
    starts = (at for at in range(len(words) - 2) if words[at + 1] not in ("and", ",", "then"))
    return (f"{story.convention} {' '.join(words[at : at + 3])}" for at in starts)
