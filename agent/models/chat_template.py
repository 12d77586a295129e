"""A conversation as a model or a server takes it."""

import re
from collections.abc import Sequence
from datetime import datetime
from typing import Any

from jinja2 import TemplateError

from doxa.agent.engines.thinking import closing
from doxa.simulator.support import limits

_ASKING_THE_DATE = re.compile(r"""strftime_now\((['"])(.*?)\1\)""")
_TODAY = datetime(2025, 7, 1)
"""Some templates tell the model the date. With the true one, the same run would give other answers on another day."""


def messages(turns: Sequence[str], system: str = "") -> list[dict[str, str]]:
    said = [{"role": "assistant" if at % 2 else "user", "content": turn} for at, turn in enumerate(turns)]
    return [{"role": "system", "content": system}, *said] if system else said


def without_template(turns: Sequence[str], system: str = "") -> str:
    """For a base model."""
    return "\n\n".join([system, *turns] if system else turns) + "\n\n"


def opening(tokenizer: Any, turns: Sequence[str], system: str = "", thinks: bool = False) -> str:
    """Up to where the model writes. Unless it `thinks`, that is never inside a thought."""
    if tokenizer.chat_template is None:
        return without_template(turns, system)
    template = _ASKING_THE_DATE.sub(lambda call: repr(_TODAY.strftime(call[2])), tokenizer.get_chat_template())
    try:
        text: str = tokenizer.apply_chat_template(
            messages(turns, system),
            chat_template=template,
            tokenize=False,
            add_generation_prompt=True,
            enable_thinking=thinks,
        )
    except TemplateError:
        if not system:
            raise
        # Some templates have no system role.
        return opening(tokenizer, [f"{system}\n\n{turns[0]}", *turns[1:]], thinks=thinks)
    return text if thinks else text + closing(text)


def encode_prompt(tokenizer: Any, text: str) -> list[int]:
    """A chat template brings its own special tokens."""
    return list(tokenizer.encode(text, add_special_tokens=tokenizer.chat_template is None, verbose=False))


def encode_opening(tokenizer: Any, turns: Sequence[str], prefill: str = "", system: str = "") -> list[int]:
    return encode_prompt(tokenizer, opening(tokenizer, turns, system) + prefill)


def refuse_too_long(model: str, context: int, tokens: int) -> None:
    remedy = f"That is the context of {model}: shorten the story, choose another --model, or use `doxa solve`."
    limits.refuse_over(context, tokens, "The prompt and trace need {} tokens", remedy)
