"""What the language model is told."""

from collections.abc import Sequence

from doxa.agent.pool import PooledModel
from doxa.simulator import limits
from doxa.simulator.answers import UNKNOWN
from doxa.simulator.problem import Problem
from doxa.simulator.trace import TraceStep

GUIDED = "Go through a story sentence by sentence, and keep the answer to a question up to date."
FREE = (
    "Go through the story sentence by sentence. After each sentence, write a short remark on who saw what, "
    f"then the answer so far in square brackets. Write [{UNKNOWN}] while there is none."
)
OPINION = "Read the story. Reason briefly about what its people know and mean, then answer the question."
OPINION_CUE = "\nAnswer:"

_EXAMPLE_QUESTION = "Where does Ida think the lamp is?"
_EXAMPLE_TRACE = (
    TraceStep("Ida and Ulf are in the tent.", None, remark="Nobody has seen the lamp yet."),
    TraceStep("Ida puts the lamp in the net.", "net", remark="Ida sees the lamp go in the net."),
    TraceStep("Ulf moves the lamp to the hammock.", "hammock", remark="Ida is there and sees it move."),
    TraceStep("Ida leaves the tent.", "hammock", remark="The lamp does not move."),
    TraceStep("Ulf moves the lamp to the canoe.", "hammock", remark="Ida is away and does not see it."),
)


def guided_opening(lm: PooledModel, problem: Problem, instructions: str | None) -> str:
    task = f"{instructions or GUIDED} {problem.convention.summary}\n{_question(problem)}"
    return _chat(lm, [task]) + "Story:\n"


def guided_cue(before: str | None) -> str:
    # Told that the answer was unknown, a small model repeats that to the end of the story.
    return (f"\nSo far the answer was the [{before}]." if before else "") + "\nNow the answer is the ["


def free_opening(lm: PooledModel, problem: Problem, instructions: str | None) -> str:
    example = Problem(tuple(step.text for step in _EXAMPLE_TRACE), _EXAMPLE_QUESTION)
    task = f"{instructions or FREE} {problem.convention.summary}\n\n{_story(example)}"
    return _chat(lm, [task, free_trace(_EXAMPLE_TRACE).rstrip(), _story(problem)])


def opinion_opening(lm: PooledModel, problem: Problem) -> str:
    example = (
        "Story: Ulf drops the tray. Ida rolls her eyes and says that he is as graceful as ever.\n"
        "Question: What does Ida mean?"
    )
    reply = f"Reasoning: Ulf was just clumsy, and Ida saw it. So her praise is ironic.{OPINION_CUE} That Ulf is clumsy."
    return _chat(lm, [f"{OPINION}\n\n{example}", reply, _story(problem)]) + "Reasoning:"


def free_cue(number: int, sentence: str) -> str:
    return f"Step {number}: {sentence}\nRemark:"


def free_trace(steps: Sequence[TraceStep]) -> str:
    return "".join(
        f"{free_cue(number, step.text)} {step.remark} [{step.belief or UNKNOWN}]\n"
        for number, step in enumerate(steps, 1)
    )


def encode(lm: PooledModel, text: str, opening: bool = False) -> list[int]:
    """A chat template brings its own special tokens."""
    special = opening and lm.tokenizer.chat_template is None
    return list(lm.tokenizer.encode(text, add_special_tokens=special, verbose=False))


def refuse_too_long(lm: PooledModel, tokens: int) -> None:
    context = getattr(lm.model.config.get_text_config(), "max_position_embeddings", None) or tokens
    remedy = f"That is the context of {lm.name}: shorten the story, choose another --model, or use `doxa solve`."
    limits.refuse_over(context, tokens, "The prompt and trace need {} tokens", remedy)


def _question(problem: Problem) -> str:
    return f"Question: {problem.question}" + (f"\nOptions: {'; '.join(problem.choices)}" if problem.choices else "")


def _story(problem: Problem) -> str:
    return f"Story: {' '.join(problem.steps)}\n{_question(problem)}"


def _chat(lm: PooledModel, turns: list[str]) -> str:
    if lm.tokenizer.chat_template is None:
        return "\n\n".join(turns) + "\n\n"
    messages = [{"role": "assistant" if at % 2 else "user", "content": turn} for at, turn in enumerate(turns)]
    return str(
        lm.tokenizer.apply_chat_template(messages, tokenize=False, add_generation_prompt=True, enable_thinking=False)
    )
