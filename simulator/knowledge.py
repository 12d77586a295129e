"""Whether a belief is knowledge. A belief that is right by luck, or only in part, is too close to call."""

from functools import cached_property

from doxa.simulator.belief.timeline import Timeline
from doxa.simulator.convention import Convention
from doxa.simulator.support.errors import Unclear
from doxa.simulator.updates import Fact, Value, revised
from doxa.simulator.whereabouts import Whereabouts
from doxa.simulator.world.actions import Question


class Knowledge:
    """Whether the last of a chain knows, as judged by those before them or, with none, by the facts."""

    def __init__(self, timeline: Timeline, question: Question, convention: Convention) -> None:
        self.timeline = timeline
        self.question = question
        self.knower = Whereabouts(timeline, question.chain, convention)
        self.judge = Whereabouts(timeline, question.chain[:-1], convention)
        self.beliefs = timeline.beliefs(question)

    def holds(self, step: int) -> bool:
        if self.question.matter == "topic":
            return self.beliefs[step] is not None
        thing, who = self.question.subject, self.question.chain[-1]
        believed, real = self.knower.path(thing, step), self.judge.path(thing, step)
        if not real:
            whose = f"{self.judge.chain[-1]} has no belief about" if self.judge.chain else "the story does not say"
            raise Unclear(f"{whose} where the {thing} is")
        bearer = Fact("person", real[-1].holder) if real[-1].relation == "with" and real[-1].holder != who else None
        last_seen = self.knower.spot(bearer, step) if bearer else None
        lost_track = bearer is not None and (last_seen is None or last_seen != self.judge.spot(bearer, step))
        if believed == real and not self._lucky[step] and not lost_track:
            return True
        seen = self.knower.spot(Fact("room", thing), step)
        guess = believed[0].holder if believed else self.beliefs[step] or (seen and seen.holder)
        around = self.judge.spot(Fact("room", real[-1].holder), step)
        # ExploreToM can leave someone with the right room and an outdated container.
        partly = seen is not None and seen.holder == real[0].holder
        if partly or (guess and guess in [spot.holder for spot in (*real, around) if spot]):
            raise Unclear(f"{who} is right only in part, or by luck")
        return False

    @cached_property
    def _lucky(self) -> list[bool]:
        """For each step, whether the thing has moved since the knower last had news of it."""
        fact = Fact("place", self.question.subject)
        value: Value | None = None
        stale, steps = False, []
        for updates in self.timeline.bearing_on(fact):
            for update in updates:
                before, value = value, revised(value, fact, self.judge.chain, [update])
                informed = fact in update.shown and update.view.reaches(self.knower.chain)
                stale = not informed and (stale or value != before)
            steps.append(stale)
        return steps
