"""How each kind of OpenAI-compatible server is to be asked, and what a refusal teaches about it."""

import json
import re
from dataclasses import dataclass, field
from typing import Any, Literal

from doxa.agent.engines.protocol import Request
from doxa.agent.models.chat_template import messages, without_template

Kind = Literal["vLLM", "llama.cpp", "transformers", "chat"]

_MOST_CHOICES = 128
_NO_THINKING = {"chat_template_kwargs": {"enable_thinking": False}}
_OPTIONAL = (
    *("generation_config", "chat_template_kwargs", "structured_outputs", "grammar", "repetition_penalty"),
    *("repeat_penalty", "top_k", "min_p", "top_p", "seed", "stop", "temperature"),
)


def kind_of(model: dict[str, Any]) -> Kind:
    """From a model's entry in the server's list."""
    owner = model.get("owned_by")
    if owner in ("vllm", "llamacpp"):
        return "vLLM" if owner == "vllm" else "llama.cpp"
    # The releases of transformers that vLLM allows give no status. They date a model by its files, to a fraction.
    serves_files = isinstance(model.get("status"), dict) or isinstance(model.get("created"), float)
    return "transformers" if serves_files else "chat"


@dataclass(slots=True)
class Dialect:
    kind: Kind
    model: str
    sends_seed: bool
    most_choices: int = _MOST_CHOICES
    templated: bool = True
    """False for a base model, which is given raw text."""
    length_field: str = "max_tokens"
    refused: set[str] = field(default_factory=set)

    def __post_init__(self) -> None:
        if self.kind in ("llama.cpp", "transformers"):
            self.most_choices = 1

    @property
    def continues(self) -> bool:
        return self.kind in ("vLLM", "llama.cpp")

    def body(self, request: Request) -> dict[str, Any]:
        """Sampling values that are left unset take the server's own defaults, so all are sent."""
        body: dict[str, Any] = {"model": self.model, self.length_field: request.max_tokens}
        body |= {"temperature": request.temperature, "top_p": 1.0}
        body |= {"n": request.n} if request.n > 1 else {}
        body |= {"seed": request.seed} if self.sends_seed else {}
        body |= {"stop": list(request.stop)} if request.stop else {}
        if self.templated:
            body["messages"] = messages([*request.turns, *filter(None, [request.beginning])], request.system)
        else:
            body["prompt"] = without_template(request.turns, request.system) + request.beginning
        return {name: value for name, value in (body | self._extras(request)).items() if name not in self.refused}

    def learn(self, body: dict[str, Any], refusal: str) -> list[str] | None:
        """The fields that are left out from now on. None if asking in another way would not help."""

        def names(name: str) -> bool:
            return name in body and bool(re.search(rf"(?<![\w\\]){name}\b", refusal))

        if self.kind == "vLLM" and "messages" in body and "chat template" in refusal:
            self.templated = False
        elif "max_tokens" in body and "max_completion_tokens" in refusal:
            self.length_field = "max_completion_tokens"
        elif dropped := list(filter(names, _OPTIONAL)):
            self.refused.update(dropped)
            return dropped
        elif "n" in body and (names("n") or re.search(r"(?i)choices?|candidate", refusal)):
            self.most_choices = min(self.most_choices, body["n"] // 2)
        else:
            return None
        return []

    def _extras(self, request: Request) -> dict[str, Any]:
        extras: dict[str, Any] = {}
        if self.kind == "vLLM":
            extras = {"top_k": 0, "min_p": 0.0, "repetition_penalty": 1.0}
            extras |= {"structured_outputs": {"choice": list(request.choices)}} if request.choices else {}
            if self.templated and request.beginning:
                extras |= {"continue_final_message": True, "add_generation_prompt": False}
        elif self.kind == "llama.cpp":
            extras = {"top_k": 0, "min_p": 0.0, "repeat_penalty": 1.0}
            if request.choices:
                spelt = (json.dumps(choice, ensure_ascii=False) for choice in request.choices)
                extras["grammar"] = f"root ::= {' | '.join(spelt)}"
        elif self.kind == "transformers":
            # It stays greedy at any temperature otherwise.
            extras = {"generation_config": json.dumps({"do_sample": request.temperature > 0, "top_k": 0})}
        return extras | (_NO_THINKING if self.kind != "chat" and self.templated else {})
