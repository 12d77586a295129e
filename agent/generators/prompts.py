"""What the language model is told. A conversation is a list of turns, the user's first and last."""

from collections.abc import Sequence

from doxa.simulator.problem import Problem
from doxa.simulator.result import TraceStep
from doxa.simulator.text.answers import UNKNOWN

GUIDED = "Go through a story sentence by sentence, and keep the answer to a question up to date."
GUIDED_PREFILL = "Story:\n"
FREE = (
    "Go through the story sentence by sentence. After each sentence, write a short remark on who saw what, "
    f"then the answer so far in square brackets. Write [{UNKNOWN}] while there is none."
)
OPINION = "Read the story. Reason briefly about what its people know and mean, then answer the question."
OPINION_PREFILL = "Reasoning:"
OPINION_CUE = "\nAnswer:"

_EXAMPLE_QUESTION = "Where does Ida think the lamp is?"
_EXAMPLE_TRACE = (
    TraceStep("Ida and Ulf are in the tent.", None, remark="Nobody has seen the lamp yet."),
    TraceStep("Ida puts the lamp in the net.", "net", remark="Ida sees the lamp go in the net."),
    TraceStep("Ulf moves the lamp to the hammock.", "hammock", remark="Ida is there and sees it move."),
    TraceStep("Ida leaves the tent.", "hammock", remark="The lamp does not move."),
    TraceStep("Ulf moves the lamp to the canoe.", "hammock", remark="Ida is away and does not see it."),
)
_EXAMPLE = Problem(tuple(step.text for step in _EXAMPLE_TRACE), _EXAMPLE_QUESTION)


def guided_turns(problem: Problem, instructions: str | None) -> list[str]:
    return [f"{instructions or GUIDED} {problem.convention.summary}\n{_question(problem)}"]


def guided_parts(problem: Problem, step: int, before: str | None) -> tuple[str, ...]:
    """What follows the prefill: the story up to this step, and the cue."""
    first, *rest = problem.steps[: step + 1]
    return first, *(f"\n{sentence}" for sentence in rest), guided_cue(before)


def guided_choice(belief: str | None) -> str:
    return f"{belief or UNKNOWN}]"


def guided_cue(before: str | None) -> str:
    return f"{_reminder(before)}\nNow the answer is the ["


def guided_chat(
    problem: Problem, instructions: str | None, step: int, before: str | None, options: Sequence[str | None]
) -> list[str]:
    """For a model whose reply cannot be begun for it."""
    (task,), story = guided_turns(problem, instructions), "\n".join(problem.steps[: step + 1])
    offered = ", ".join(f"[{option or UNKNOWN}]" for option in options)
    return [f"{task}\n{GUIDED_PREFILL}{story}{_reminder(before)}\nWhat is it now? Reply with just one of: {offered}"]


def free_turns(problem: Problem, instructions: str | None) -> list[str]:
    task = f"{instructions or FREE} {problem.convention.summary}\n\n{_story(_EXAMPLE)}"
    return [task, free_trace(_EXAMPLE_TRACE).rstrip(), _story(problem)]


def free_chat(problem: Problem, instructions: str | None, trace: Sequence[TraceStep] | None = None) -> list[str]:
    """Asks for a whole trace or, given its beginning, for one more step. The steps are numbered, to be found again."""
    task = f"{instructions or FREE} {problem.convention.summary}\n\n{_numbered_story(_EXAMPLE)}"
    turns = [task, free_trace(_EXAMPLE_TRACE).rstrip(), _numbered_story(problem)]
    if trace is None:
        return turns
    asking = f"Write step {len(trace) + 1} only."
    return [*turns, free_trace(trace).rstrip(), asking] if trace else [*turns[:-1], f"{turns[-1]}\n{asking}"]


def free_cue(number: int, sentence: str) -> str:
    return f"Step {number}: {sentence}\nRemark:"


def free_reply(step: TraceStep) -> str:
    return f" {step.remark} [{step.belief or UNKNOWN}]\n" if step.remark else f" [{step.belief or UNKNOWN}]\n"


def free_parts(steps: Sequence[TraceStep]) -> tuple[str, ...]:
    pairs = ((free_cue(number, step.text), free_reply(step)) for number, step in enumerate(steps, 1))
    return tuple(part for pair in pairs for part in pair)


def free_trace(steps: Sequence[TraceStep]) -> str:
    return "".join(free_parts(steps))


def opinion_turns(problem: Problem, beliefs: Sequence[str] = ()) -> list[str]:
    known = "".join(f"- {sentence}\n" for sentence in beliefs)
    example = (
        "Story: Ulf drops the tray. Ida rolls her eyes and says that he is as graceful as ever.\n"
        "Question: What does Ida mean?"
    )
    reasoning = "Ulf was just clumsy, and Ida saw it. So her praise is ironic."
    return [
        f"{OPINION}\n\n{example}",
        f"{OPINION_PREFILL} {reasoning}{OPINION_CUE} That Ulf is clumsy.",
        _story(problem, known and f"Who knows what, as far as a belief tracker can tell:\n{known}"),
    ]


def _reminder(before: str | None) -> str:
    # Told that the answer was unknown, a small model repeats that to the end of the story.
    return f"\nSo far the answer was the [{before}]." if before else ""


def _question(problem: Problem) -> str:
    return f"Question: {problem.question}" + (f"\nOptions: {'; '.join(problem.choices)}" if problem.choices else "")


def _story(problem: Problem, notes: str = "") -> str:
    return f"Story: {' '.join(problem.steps)}\n{notes}{_question(problem)}"


def _numbered_story(problem: Problem) -> str:
    lines = "".join(f"{number}. {text}\n" for number, text in enumerate(problem.steps, 1))
    return f"Story:\n{lines}{_question(problem)}"
