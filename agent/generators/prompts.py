"""What the language model is told. A conversation is a list of turns, the user's first and last."""

from collections.abc import Callable, Sequence

from doxa.simulator.problem import Problem
from doxa.simulator.result import TraceStep
from doxa.simulator.text.answers import UNKNOWN

GUIDED = "Go through a story sentence by sentence, and keep the answer to a question up to date."
GUIDED_PREFILL = "Story:\n"
FREE = (
    "Go through a story sentence by sentence. After each sentence, write a short remark on what the people in the "
    "question see, then the answer so far in square brackets. The answer changes only with what all of those people "
    f"witness. Write [{UNKNOWN}] while there is none."
)
OPINION = "Read the story. Reason briefly about what its people know and mean, then answer the question."
OPINION_PREFILL = "Reasoning:"
OPINION_CUE = "\nAnswer:"

# A model copies their habits: a remark that keeps track of who is there, and the whole name of a place.
_EXAMPLES = {
    "Where does Ida think the lamp is?": (
        ("Ida and Ulf are in the tent.", "Ida is here.", None),
        ("A lamp lies under the net.", "Ida sees the lamp under the net.", "net"),
        ("Ulf leaves the tent.", "Ida is still here.", "net"),
        ("Ida moves the lamp to the green canoe.", "Ida is here, and sees it go in the green canoe.", "green canoe"),
        ("Ida leaves the tent.", "Ida is gone.", "green canoe"),
        ("Ulf comes back and moves the lamp to the hammock.", "Ida is gone, and misses it.", "green canoe"),
    ),
    "Where does Oke think Bo thinks the flute is?": (
        ("Bo, Oke and Una enter the barn.", "Oke and Bo are here.", None),
        ("The flute is in the sack.", "They see the flute in the sack.", "sack"),
        ("Una likes the churn.", "They are still here.", "sack"),
        ("Una moves the flute to the tin trough.", "They are here, and see it go in the tin trough.", "tin trough"),
        ("Una leaves the barn.", "They are still here.", "tin trough"),
        ("Bo leaves the barn.", "Bo is gone.", "tin trough"),
        ("Oke waits in the barn.", "Bo is still gone.", "tin trough"),
        ("Oke moves the flute to the churn.", "Bo is gone, and misses it.", "tin trough"),
        ("Una tells Oke that the flute is in the sack.", "Bo is gone, and misses it.", "tin trough"),
    ),
}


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


def free_turns(problem: Problem, instructions: str | None, is_brief: bool = False) -> list[str]:
    """The story comes with the steps. Shown it first, a model answers early steps from later ones."""
    return _with_examples(problem, instructions, _question, is_brief)


def free_chat(problem: Problem, instructions: str | None, trace: Sequence[TraceStep] | None = None) -> list[str]:
    """Asks for a whole trace or, given its beginning, for one more step. The steps are numbered, to be found again."""
    turns = _with_examples(problem, instructions, _numbered_story)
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


def _with_examples(
    problem: Problem, instructions: str | None, asked: Callable[[Problem], str], is_brief: bool = False
) -> list[str]:
    turns = []
    for question, steps in list(_EXAMPLES.items())[: 1 if is_brief else None]:
        trace = [TraceStep(text, belief, remark=remark) for text, remark, belief in steps]
        turns += [asked(Problem(tuple(step.text for step in trace), question)), free_trace(trace).rstrip()]
    first, *rest = *turns, asked(problem)
    return [f"{instructions or FREE} {problem.convention.summary}\n\n{first}", *rest]


def _reminder(before: str | None) -> str:
    # Told that the answer was unknown, a small model repeats that to the end of the story.
    return f"\nSo far the answer was the [{before}]." if before else ""


def _question(problem: Problem) -> str:
    return f"Question: {problem.question}" + (f"\nOptions: {'; '.join(problem.choices)}" if problem.choices else "")


def _story(problem: Problem, notes: str) -> str:
    return f"Story: {' '.join(problem.steps)}\n{notes}{_question(problem)}"


def _numbered_story(problem: Problem) -> str:
    lines = "".join(f"{number}. {text}\n" for number, text in enumerate(problem.steps, 1))
    return f"Story:\n{lines}{_question(problem)}"
