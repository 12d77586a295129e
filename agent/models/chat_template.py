"""A conversation as a model or a server takes it."""

from collections.abc import Sequence
from typing import Any

from jinja2 import TemplateError

from doxa.simulator.support import limits


def messages(turns: Sequence[str], system: str = "") -> list[dict[str, str]]:
    said = [{"role": "assistant" if at % 2 else "user", "content": turn} for at, turn in enumerate(turns)]
    return [{"role": "system", "content": system}, *said] if system else said


def without_template(turns: Sequence[str], system: str = "") -> str:
    """For a base model."""
    return "\n\n".join([system, *turns] if system else turns) + "\n\n"


def encode_opening(tokenizer: Any, turns: Sequence[str], prefill: str = "", system: str = "") -> list[int]:
    """Up to where the model writes. A chat template brings its own special tokens."""
    if tokenizer.chat_template is None:
        return list(tokenizer.encode(without_template(turns, system) + prefill, verbose=False))
    try:
        text = tokenizer.apply_chat_template(
            messages(turns, system), tokenize=False, add_generation_prompt=True, enable_thinking=False
        )
    except TemplateError:
        if not system:
            raise
        # Some templates have no system role.
        return encode_opening(tokenizer, [f"{system}\n\n{turns[0]}", *turns[1:]], prefill)
    return list(tokenizer.encode(text + prefill, add_special_tokens=False, verbose=False))


def refuse_too_long(model: str, context: int, tokens: int) -> None:
    remedy = f"That is the context of {model}: shorten the story, choose another --model, or use `doxa solve`."
    limits.refuse_over(context, tokens, "The prompt and trace need {} tokens", remedy)
