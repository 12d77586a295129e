"""Refuses a story that a model's context cannot hold, from its config and tokenizer. Neither needs torch.

What is counted is the least that any way of answering needs. The engine, which knows the prompt, has the last word.
"""

import json
import math
from collections.abc import Sequence
from contextlib import suppress
from functools import lru_cache
from importlib.util import find_spec
from pathlib import Path

from tokenizers import Tokenizer

from doxa.agent.generators import prompts
from doxa.agent.generators.protocol import STEP_TOKENS
from doxa.agent.models.hub import description_folder
from doxa.agent.parts import Parts
from doxa.agent.settings import NAMED_VERIFIERS, Settings
from doxa.simulator.convention import Convention
from doxa.simulator.grammar.reader import is_grammatical
from doxa.simulator.problem import Problem
from doxa.simulator.result import TraceStep
from doxa.simulator.support import limits
from doxa.simulator.support.files import read_text
from doxa.simulator.support.progress import Monitor
from doxa.verifier.lm.card import WEIGHTS, lm_card
from doxa.verifier.lm.prompt import prompt_text

LONGEST_ON_VLLM = 16_384
"""vLLM will not start without cache room for one whole context, which for some models is tens of GB."""
_SURELY = 0.98
"""transformers rebuilds some tokenizers, which then split a text a little otherwise than their files say."""


def refuse_long_story(problem: Problem, settings: Settings, monitor: Monitor, own: Parts | None = None) -> None:
    """Of the generator's model and of a language-model PBM. A server's context is not known here."""
    if settings.generator != "uniform" and not settings.server and not (own and own.generator):
        _check_generator(problem, settings, monitor)
    # Under `guided` the model's opinion may be the answer, which no verifier reads.
    if settings.verifier not in NAMED_VERIFIERS and settings.generator != "guided":
        _check_verifier(problem, Path(settings.verifier).expanduser(), monitor)


def _check_generator(problem: Problem, settings: Settings, monitor: Monitor) -> None:
    longest = LONGEST_ON_VLLM if settings.backend == "vllm" and not settings.mask else math.inf
    context = _Context(settings.model, description_folder(settings.model, monitor), longest)
    instructions = read_text(settings.prompt).strip() if settings.prompt else None
    if settings.generator == "free":
        context.refuse_over(*_free_trace(problem, settings, instructions))
    elif settings.generator == "direct":
        context.refuse_over([" ".join(problem.steps), problem.question])
    elif not context.holds(lined := [*prompts.guided_turns(problem, instructions), "\n".join(problem.steps)]):
        # The model's opinion takes fewer tokens, and so does an excerpt. Neither is used where the grammar reads.
        has_reader = settings.verifier not in ("none", "exact") and settings.reader != "model"
        may_fit = (has_reader and problem.convention is Convention.EVERYDAY) or context.holds(
            prompts.opinion_turns(problem)
        )
        if not may_fit or (settings.tries_grammar and is_grammatical(problem)):
            context.refuse_over(lined)


def _free_trace(problem: Problem, settings: Settings, instructions: str | None) -> tuple[list[str], int]:
    """Its texts, and the tokens that are kept free. transformers keeps room for every step, and vLLM for the next."""
    if settings.thinking_tokens:
        return prompts.free_chat(problem, instructions), STEP_TOKENS
    turns = prompts.free_turns(problem, instructions, is_brief=True)
    if settings.mask or settings.backend == "transformers" or not find_spec("vllm"):
        blank = prompts.free_trace([TraceStep(sentence, None) for sentence in problem.steps])
        return [*turns, blank], STEP_TOKENS * len(problem.steps)
    return [*turns, "".join(prompts.free_cue(*step) for step in enumerate(problem.steps, 1))], STEP_TOKENS


def _check_verifier(problem: Problem, folder: Path, monitor: Monitor) -> None:
    if card := lm_card(folder):
        base = card.settings.base if card.settings.lora_rank else None
        context = _Context(
            str(folder), description_folder(base, monitor) if base else folder / WEIGHTS, option="--verifier"
        )
        context.refuse_over([prompt_text(problem), "\n".join(problem.steps)])


class _Context:
    """Holds anything where the model's files do not tell. Loading the model reports those that are damaged."""

    def __init__(self, name: str, folder: Path, longest: float = math.inf, option: str = "--model") -> None:
        self.name, self.folder, self.option, self.size = name, folder, option, min(_stated_size(folder), longest)

    def holds(self, texts: Sequence[str]) -> bool:
        return self._least(texts, 0) <= self.size

    def refuse_over(self, texts: Sequence[str], reserved: int = 0) -> None:
        if (least := self._least(texts, reserved)) > self.size:
            remedy = (
                f"That is the context of {self.name}: shorten the story, choose another {self.option}, "
                "or use `doxa solve`."
            )
            limits.refuse_over(int(self.size), least, "The prompt and trace need at least {} tokens", remedy)

    def _least(self, texts: Sequence[str], reserved: int) -> int:
        encoded = [text.encode(errors="ignore") for text in texts]
        # No token is shorter than a byte, so most stories need no tokenizer.
        if sum(map(len, encoded)) + reserved <= self.size or not (tokenizer := _tokenizer(self.folder)):
            return 0
        counted = sum(len(tokenizer.encode(text.decode(), add_special_tokens=False)) for text in encoded)
        return int(_SURELY * counted) + reserved


def _stated_size(folder: Path) -> float:
    with suppress(OSError, ValueError, TypeError, AttributeError):
        config = json.loads((folder / "config.json").read_bytes())
        config = config.get("text_config") or config
        return int(config.get("max_position_embeddings") or config.get("n_positions")) or math.inf
    return math.inf


@lru_cache(maxsize=2)
def _tokenizer(folder: Path) -> Tokenizer | None:
    try:
        tokenizer = Tokenizer.from_file(str(folder / "tokenizer.json"))
    except Exception:
        # The library raises nothing more specific.
        return None
    tokenizer.no_truncation()
    tokenizer.no_padding()
    return tokenizer
