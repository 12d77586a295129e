"""Asks a model for its reading, and scores traces against that."""

import json
import re
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field
from functools import lru_cache
from threading import Lock
from typing import TypeVar

from pydantic import ValidationError

from doxa.agent.engines.protocol import Engine, Request, Session
from doxa.agent.readers import prompts
from doxa.agent.readers.questions import chosen_option, reading_of
from doxa.agent.readers.scenes import scenes, with_gap, with_scene
from doxa.agent.readers.schema import Form, QuestionForm, SceneForm
from doxa.simulator.convention import Convention
from doxa.simulator.problem import Problem
from doxa.simulator.reader import MODEL, Reading
from doxa.simulator.result import TraceStep, Usage
from doxa.simulator.story import Story
from doxa.simulator.support.errors import InputError
from doxa.simulator.support.progress import Monitor, Progress
from doxa.verifier.exact import ReadingScorer
from doxa.verifier.protocol import Verdict

Written = TypeVar("Written", bound=Form)

_SCENE_TOKENS, _TOKENS_PER_WORD, _QUESTION_TOKENS = 400, 16, 400
_MOST_TOKENS = 5_600
"""With the prompt, a scene then fits a context of 8,192."""
_KEPT = 64


class _UncheckedScorer(ReadingScorer):
    def verdict(self, trace: Sequence[TraceStep]) -> Verdict:
        if not self.reading.query:
            return Verdict(None, "The model's reading has no fact that answers this question.")
        if self.choices and not self.option:
            return Verdict(None, "The answer on the model's reading is none of the choices.")
        if not trace[-1].score:
            return Verdict(None, "No trace ended on the answer that the model's reading gives.", improvable=True)
        gaps = [f"At step {gap.span.step + 1}, {gap.why}." for gap in self.reading.story.gaps]
        more = [f"It has {len(gaps)} such gaps."] * (len(gaps) > 1)
        return Verdict(
            None, " ".join(["This rests on the model's reading, which nothing has checked.", *gaps[:1], *more])
        )


@dataclass(slots=True)
class _Shelf:
    """What one model has written of one text. A scene that is read stays read, whatever happens to the next."""

    story: Story
    steps_read: int = 0
    present: Sequence[str] = ()
    questions: dict[tuple[str, tuple[str, ...]], _UncheckedScorer] = field(default_factory=dict)
    unbilled: Usage = field(default_factory=Usage)
    lock: Lock = field(default_factory=Lock)


@lru_cache(maxsize=_KEPT)
def _shelf(model: str, steps: tuple[str, ...], convention: Convention) -> _Shelf:
    return _Shelf(Story(steps, (), (), (), convention, MODEL))


class ModelReader:
    """A `Reader` and a `Verifier`. The story is read once, without sight of any question."""

    def __init__(self, engine: Engine, monitor: Monitor) -> None:
        self.engine, self.monitor = engine, monitor
        self._model = json.dumps([engine.records(), engine.thinking_tokens], sort_keys=True)

    def read(self, problem: Problem) -> Reading:
        return self.scorer(problem).reading

    def story(self, steps: tuple[str, ...], convention: Convention) -> Story:
        with self._opened(steps, convention) as (shelf, _):
            return shelf.story

    def scorer(self, problem: Problem) -> _UncheckedScorer:
        with self._opened(problem.steps, problem.convention) as (shelf, session):
            if (asked := (problem.question, problem.choices)) not in shelf.questions:
                shelf.questions[asked] = self._read_question(shelf.story, problem, session)
            return shelf.questions[asked]

    def bill(self, problem: Problem) -> Usage:
        """The tokens that were spent on this text, and that no answer has counted yet."""
        with (shelf := _shelf(self._model, problem.steps, problem.convention)).lock:
            spent, shelf.unbilled = shelf.unbilled, Usage()
        return spent

    @contextmanager
    def _opened(self, steps: tuple[str, ...], convention: Convention) -> Iterator[tuple[_Shelf, Session]]:
        """With every scene read."""
        shelf, session = _shelf(self._model, steps, convention), self.engine.session(self.monitor)
        with shelf.lock:
            try:
                self._read_scenes(shelf, session)
                yield shelf, session
            finally:
                shelf.unbilled += session.usage

    def _read_question(self, story: Story, problem: Problem, session: Session) -> _UncheckedScorer:
        self.monitor.emit(Progress("Reading the question"))
        turn = prompts.question_turn(story, problem)
        form = _ask(session, QuestionForm, prompts.QUESTION, turn, _QUESTION_TOKENS) if story.events else None
        reading = reading_of(story, form) if form else Reading(story, None)
        option = chosen_option(reading, form, problem.choices) if form and reading.query else None
        return _UncheckedScorer(reading, problem.choices, option)

    def _read_scenes(self, shelf: _Shelf, session: Session) -> None:
        steps = shelf.story.steps
        for scene in (scene for scene in scenes(steps) if scene.start >= shelf.steps_read):
            self.monitor.emit(Progress("Reading", scene.start, len(steps)))
            words = sum(len(steps[step].split()) for step in scene)
            room = min(_SCENE_TOKENS + _TOKENS_PER_WORD * words, _MOST_TOKENS)
            turn = prompts.scene_turn(shelf.story, scene, shelf.present)
            if form := _ask(session, SceneForm, prompts.SCENE, turn, room):
                shelf.story, shelf.present = with_scene(shelf.story, scene, form), form.present
            elif scene.start:
                why = f"the model wrote nothing readable for the steps up to {scene.stop}"
                shelf.story = with_gap(shelf.story, scene.start, why)
            else:
                raise InputError(
                    "The model's reading of the story was cut off, or was not the JSON that Doxa asked for. "
                    "Choose a stronger --model, or --reader auto."
                )
            shelf.steps_read = scene.stop


def _ask(session: Session, form: type[Written], task: str, turn: str, room: int) -> Written | None:
    ((reply,),) = session.write([Request([turn], room, system=task, schema=form.model_json_schema())])
    # Where nothing holds it to the schema, a model puts words or a code fence around its JSON.
    found = re.search(r"(?s)\{.*\}", reply.text)
    try:
        return form.model_validate_json(found[0]) if found and not reply.cut else None
    except ValidationError:
        return None
