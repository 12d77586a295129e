"""A conversation as a model or a server takes it."""

from collections.abc import Sequence
from typing import Any

from doxa.simulator import limits


def messages(turns: Sequence[str]) -> list[dict[str, str]]:
    return [{"role": "assistant" if at % 2 else "user", "content": turn} for at, turn in enumerate(turns)]


def without_template(turns: Sequence[str]) -> str:
    """For a base model."""
    return "\n\n".join(turns) + "\n\n"


def encode_opening(tokenizer: Any, turns: Sequence[str], prefill: str = "") -> list[int]:
    """Up to where the model writes. A chat template brings its own special tokens."""
    if tokenizer.chat_template is None:
        return list(tokenizer.encode(without_template(turns) + prefill, verbose=False))
    text = tokenizer.apply_chat_template(
        messages(turns), tokenize=False, add_generation_prompt=True, enable_thinking=False
    )
    return list(tokenizer.encode(text + prefill, add_special_tokens=False, verbose=False))


def refuse_too_long(model: str, context: int, tokens: int) -> None:
    remedy = f"That is the context of {model}: shorten the story, choose another --model, or use `doxa solve`."
    limits.refuse_over(context, tokens, "The prompt and trace need {} tokens", remedy)
