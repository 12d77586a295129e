"""How each kind of OpenAI-compatible server is to be asked, and what a refusal teaches about it."""

import json
import re
from dataclasses import dataclass, field
from typing import Any, Literal

from doxa.agent.engines.protocol import Request
from doxa.agent.engines.thinking import MARK_TOKENS
from doxa.agent.models.chat_template import messages

Kind = Literal["vLLM", "llama.cpp", "transformers", "Ollama", "chat"]

_MOST_CHOICES = 128
_OPTIONAL = (
    *("reasoning_effort", "generation_config", "chat_template_kwargs", "structured_outputs", "grammar"),
    *("response_format", "json_schema"),
    *("repetition_penalty", "repeat_penalty", "top_k", "min_p", "top_p", "seed", "stop", "temperature"),
)
"""In the order in which they are given up."""
_CALLED = {
    "reasoning_effort": "reasoning_effort|reasoning|think|thinking",
    "response_format": "response_format|json_schema",
}
"""What servers' refusals call them."""


def kind_of(model: dict[str, Any]) -> Kind:
    """From a model's entry in the server's list."""
    owner = model.get("owned_by")
    if owner in ("vllm", "llamacpp"):
        return "vLLM" if owner == "vllm" else "llama.cpp"
    # Ollama names a model `namespace/model:tag`, and leaves out its own namespace.
    if owner == "library" or re.search(rf"(?:^|/){re.escape(str(owner))}/[^/]+:[^/]+$", model.get("id", "")):
        return "Ollama"
    # The releases of transformers that vLLM allows give no status. They date a model by its files, to a fraction.
    serves_files = isinstance(model.get("status"), dict) or isinstance(model.get("created"), float)
    return "transformers" if serves_files else "chat"


@dataclass(slots=True)
class Dialect:
    kind: Kind
    model: str
    sends_seed: bool
    thinks: bool
    """Whether the user wants the model to think."""
    most_choices: int = _MOST_CHOICES
    length_field: str = "max_tokens"
    refused: set[str] = field(default_factory=set)

    def __post_init__(self) -> None:
        if self.kind in ("llama.cpp", "transformers"):
            self.most_choices = 1

    def chat(self, request: Request, room: int) -> dict[str, Any]:
        """For the server to put in its template. It gets no stop strings, as they could end a thought."""
        body = self._sampling(request, room)
        body["messages"] = messages([*request.turns, *filter(None, [request.beginning])], request.system)
        if request.schema:
            named = {"name": "reply", "strict": True, "schema": request.schema}
            body["response_format"] = {"type": "json_schema", "json_schema": named}
        if self.kind == "Ollama":
            body |= {} if self.thinks else {"reasoning_effort": "none"}
        elif self.kind != "chat":
            body["chat_template_kwargs"] = {"enable_thinking": self.thinks}
        return self._allowed(body)

    def continuation(self, request: Request, room: int, prompt: str | list[int], thinks: bool) -> dict[str, Any]:
        """For vLLM or llama.cpp to go on from a whole prompt. The marks of a thought may be special tokens."""
        body = self._sampling(request, room) | {"prompt": prompt}
        body |= {"stop": list(request.stop)} if request.stop and not thinks else {}
        if request.schema and not thinks:
            vllm = self.kind == "vLLM"
            body |= {"structured_outputs": {"json": request.schema}} if vllm else {"json_schema": request.schema}
        if self.kind == "vLLM":
            body |= dict.fromkeys(("add_special_tokens", "skip_special_tokens", "spaces_between_special_tokens"), False)
            body |= {"structured_outputs": {"choice": list(request.choices)}} if request.choices else {}
        else:
            body |= {"n_predict": body.pop(self.length_field), "preserved_tokens": list(MARK_TOKENS)}
            spelt = (json.dumps(choice, ensure_ascii=False) for choice in request.choices)
            body |= {"grammar": f"root ::= {' | '.join(spelt)}"} if request.choices else {}
        return self._allowed(body)

    def learn(self, body: dict[str, Any], refusal: str) -> list[str] | None:
        """The fields that are left out from now on. None if asking in another way would not help."""

        def names(name: str) -> bool:
            return name in body and bool(re.search(rf"(?<![\w\\])(?:{_CALLED.get(name, name)})\b", refusal))

        if "max_tokens" in body and "max_completion_tokens" in refusal:
            self.length_field = "max_completion_tokens"
        elif dropped := next(filter(names, _OPTIONAL), None):
            # One at a time, since a server that names two may only refuse them together.
            self.refused.add(dropped)
            return [dropped]
        elif "n" in body and (names("n") or re.search(r"(?i)choices?|candidate", refusal)):
            self.most_choices = min(self.most_choices, body["n"] // 2)
        else:
            return None
        return []

    def _sampling(self, request: Request, room: int) -> dict[str, Any]:
        """Values that are left unset take the server's own defaults, so all are sent."""
        body: dict[str, Any] = {"model": self.model, self.length_field: request.max_tokens + room}
        body |= {"temperature": request.temperature, "top_p": 1.0}
        body |= {"n": request.n} if request.n > 1 else {}
        body |= {"seed": request.seed} if self.sends_seed else {}
        if self.kind in ("vLLM", "llama.cpp"):
            body |= {"top_k": 0, "min_p": 0.0, "repetition_penalty" if self.kind == "vLLM" else "repeat_penalty": 1.0}
        elif self.kind == "transformers":
            # It stays greedy at any temperature otherwise.
            body["generation_config"] = json.dumps({"do_sample": request.temperature > 0, "top_k": 0})
        return body

    def _allowed(self, body: dict[str, Any]) -> dict[str, Any]:
        return {name: value for name, value in body.items() if name not in self.refused}
