"""The answer to a question after each step, in the form that the question wants."""

from collections.abc import Callable, Sequence
from dataclasses import replace

from doxa.simulator.belief.timeline import Timeline
from doxa.simulator.convention import Convention
from doxa.simulator.knowledge import Knowledge
from doxa.simulator.support.errors import Unclear
from doxa.simulator.text.answers import listed
from doxa.simulator.updates import Fact
from doxa.simulator.whereabouts import Whereabouts
from doxa.simulator.world.actions import Question
from doxa.simulator.world.scene import UNNAMED_ROOM

AnswerAt = Callable[[int], str | None]


def answers(timeline: Timeline, question: Question, convention: Convention, cast: Sequence[str]) -> list[str | None]:
    """Raises `Unclear` if the last is in doubt. An earlier one in doubt is None. `cast` is in story order."""
    answer_at = _answerer(timeline, question, convention, cast)
    count = len(timeline.updates)
    asked = _moment(timeline, question, answer_at)
    final = answer_at(asked)

    def tentative(step: int) -> str | None:
        try:
            return answer_at(step)
        except Unclear:
            return None

    return [tentative(step) for step in range(asked)] + [final] * (count - asked)


def final_answer(timeline: Timeline, question: Question, convention: Convention, cast: Sequence[str]) -> str | None:
    """The last of `answers`, without the cost of the others."""
    answer_at = _answerer(timeline, question, convention, cast)
    return answer_at(_moment(timeline, question, answer_at))


def _moment(timeline: Timeline, question: Question, answer_at: AnswerAt) -> int:
    """The step that the question is about."""
    last = len(timeline.updates) - 1
    if question.before:
        # A first placing has no "before", so the question cannot be about it.
        earlier = {answer: step - 1 for step in question.before if step and (answer := answer_at(step - 1))}
        if not earlier:
            raise Unclear(f"the story does not say where the {question.subject} was before that")
        if len(earlier) > 1:
            raise Unclear("that move is made more than once")
        return min(earlier.values())
    if question.at_start:
        return next((step for step, belief in enumerate(timeline.beliefs(question)) if belief), last)
    return last


def _answerer(timeline: Timeline, question: Question, convention: Convention, cast: Sequence[str]) -> AnswerAt:
    if question.form == "whether":
        knowledge = Knowledge(timeline, question, convention)
        return lambda step: question.replies[not knowledge.holds(step)]
    if question.form == "who":
        each = {person: Knowledge(timeline, replace(question, chain=(person,)), convention) for person in cast}
        return lambda step: listed([person for person in cast if each[person].holds(step)])
    believed = Whereabouts(timeline, question.chain, convention)
    beliefs = timeline.beliefs(question)

    def place(step: int) -> str | None:
        if question.matter == "person" and beliefs[step] == UNNAMED_ROOM and question.form == "room":
            raise Unclear("the story does not say which room that is")
        if question.matter == "place" and question.form != "plain":
            found = (believed.room if question.form == "room" else believed.container)(question.subject, step)
            if beliefs[step] and not found:
                raise Unclear(f"the story does not say which {question.form} that is")
            return found
        if convention is not Convention.EXPLORETOM or question.matter != "place":
            return beliefs[step]
        return _most_specific(believed, question.subject, step)

    return place


def _most_specific(believed: Whereabouts, thing: str, step: int) -> str | None:
    """Under ExploreToM a chain may know the room alone, or hold a room and a container that do not fit."""
    spot, room = believed.spot(Fact("place", thing), step), believed.spot(Fact("room", thing), step)
    if spot is None or believed.is_room(spot.holder):
        return room.holder if room else spot and spot.holder
    around = believed.spot(Fact("room", spot.holder), step)
    if room and around and room.holder != around.holder:
        raise Unclear('the room and the container that are believed in disagree; ask "in which room" or "container"')
    return spot.answer
