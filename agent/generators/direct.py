"""The plain evaluation: the model is asked the question, and nothing reads the story for it."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

from doxa.agent.engines.protocol import Completion, Engine, Request, Session
from doxa.agent.generators.extractor import Extract, Fault, extract
from doxa.agent.settings import Settings
from doxa.simulator.convention import Convention
from doxa.simulator.problem import Problem
from doxa.simulator.result import Exchange, Result, untraced_answer
from doxa.simulator.support.errors import InputError
from doxa.simulator.support.progress import Monitor, Progress
from doxa.simulator.text.answers import UNKNOWN
from doxa.simulator.text.choices import letters

TASK = "Read the story, and answer the question."
CUE = "Answer:"
_NEXT_EXAMPLE = ("\nStory:",)
"""A base model goes on to make up another."""
_BLANK_LINES = 2


@dataclass(frozen=True, slots=True)
class Example:
    problem: Problem
    answer: str


@dataclass(frozen=True, slots=True)
class Direct:
    engine: Engine
    settings: Settings
    monitor: Monitor
    instructions: str | None = None
    examples: Sequence[Example] = ()

    def check(self) -> None:
        """For before any question."""
        if self.settings.scoring == "likelihood" and not self.engine.shows_likelihoods:
            raise InputError("This server does not give the likelihood of a text. Use --scoring reply, or vLLM.")

    def answer(self, problem: Problem) -> Result:
        self.monitor.emit(Progress("Asking the model"))
        session = self.engine.session(self.monitor, self.settings.seed)
        options = problem.possible_answers
        if options and self.settings.scoring == "likelihood":
            found, exchange = self._weighed(session, problem, options)
        else:
            found, exchange = self._replied(session, problem, options)
        reason = f"No answer could be read: {found.fault}." if found.fault else "This is the model's own answer."
        result = untraced_answer(problem, found.answer, " ".join(found.reasoning.split()) or None, reason)
        return replace(result, exchange=exchange, tokens=session.usage, cost=self.settings.cost(session.usage))

    def _weighed(self, session: Session, problem: Problem, options: Sequence[str]) -> tuple[Extract, Exchange]:
        request = Request(self._turns(problem, False), 0, prefill=CUE, choices=[f" {each}" for each in options])
        likelihoods = dict(zip(options, session.likelihoods(request), strict=True))
        best = max(likelihoods, key=likelihoods.__getitem__)
        return Extract(best), Exchange(self.engine.rendered(request), likelihoods=likelihoods)

    def _replied(self, session: Session, problem: Problem, options: Sequence[str]) -> tuple[Extract, Exchange]:
        request = Request(self._turns(problem, True), self.settings.reply_room)
        if self.engine.continues and self.settings.reasoning:
            request = replace(request, stop=_NEXT_EXAMPLE)
        elif self.engine.continues:
            request = replace(request, prefill=CUE, stop=("\n",))
        reply = _first_words(session, request)
        whole = replace(reply, text=request.prefill + reply.text) if reply.text.strip() else reply
        found = extract(whole, options, letters(problem.choices), problem.question, problem.steps)
        if found.fault is Fault.NO_OPTION and not problem.choices:
            # "Unknown" and "maybe" answer a yes-or-no question too.
            found = extract(whole, (UNKNOWN, "maybe"))
        fault = found.fault and found.fault.value
        return found, Exchange(self.engine.rendered(request), reply.raw or reply.text, fault, stated=found.stated)

    def _turns(self, problem: Problem, lettered: bool) -> list[str]:
        """Letters would draw the likelihood away from the options' own words, so only a reply gets them."""
        turns = []
        for example in self.examples:
            labels = {text: f"{letter}. " for letter, text in letters(example.problem.choices).items() if lettered}
            turns += [self._asked(example.problem, lettered), f"{CUE} {labels.get(example.answer, '')}{example.answer}"]
        first, *rest = *turns, self._asked(problem, lettered)
        # A benchmark's labels rest on its own rules. Those of everyday life are what the model is tested on.
        rules = "" if problem.convention is Convention.EVERYDAY else f" {problem.convention.summary}"
        return [f"{self.instructions or TASK}{rules}\n\n{first}", *rest]

    def _asked(self, problem: Problem, lettered: bool) -> str:
        labels = letters(problem.choices) if lettered else {}
        listed = [f"{letter}. {text}" for letter, text in labels.items()] or [f"- {text}" for text in problem.choices]
        wanted = "one of the options" if listed else "yes or no" if problem.possible_answers else "a few words"
        how = "Think it through, and end with a line that has" if self.settings.reasoning else "Reply with only"
        story = problem.text or "\n".join(problem.steps)
        lines = [
            f"Story:\n{story}" if "\n" in story else f"Story: {story}",
            f"Question: {problem.question}",
            *["Options:"] * bool(listed),
        ]
        return "\n".join([*lines, *listed, f'{how} "{CUE}" and then {wanted}.'])


def _first_words(session: Session, request: Request) -> Completion:
    """Some models put the answer on a line below the cue."""
    for blank in range(_BLANK_LINES + 1):
        ((reply,),) = session.write([replace(request, prefill=request.prefill + "\n" * blank)])
        if reply.text.strip() or reply.cut or not reply.ending or not request.prefill:
            break
    return reply
