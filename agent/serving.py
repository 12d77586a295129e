"""Where the language model runs, and what its tokens cost. Light enough to import without torch."""

from typing import Any, Literal, Self
from urllib.parse import urlsplit

from pydantic import Field, field_validator, model_validator

from doxa.simulator.result import Usage
from doxa.simulator.support.errors import InputError
from doxa.simulator.support.options import INCIDENTAL, Options

KEY_VARIABLES = ("DOXA_API_KEY", "OPENAI_API_KEY")
SERVER = "The URL of an OpenAI-compatible server to generate on"


def _price(of: str) -> Any:
    return Field(None, ge=0, description=f"Price of a million {of}")


class Placement(Options):
    dtype: Literal["auto", "float32", "bfloat16", "float16"] = Field("auto", description="The model's number format")
    device: str = Field("auto", description="auto, cpu, mps, cuda or cuda:N")


class Serving(Placement):
    server: str | None = Field(None, description=SERVER)
    backend: Literal["auto", "transformers", "vllm"] = Field(
        "auto", description="What runs the model here. auto is vLLM if it is installed and there is a GPU"
    )
    tensor_parallel: int = Field(1, ge=1, description="GPUs that vLLM splits the model over")
    gpu_memory: float | None = Field(
        None,
        gt=0,
        le=1,
        description="vLLM's share of a GPU. Default: what leaves room for a second copy",
        json_schema_extra=INCIDENTAL,
    )
    concurrency: int = Field(16, ge=1, le=1024, description="Requests open at once", json_schema_extra=INCIDENTAL)
    timeout: float = Field(300, gt=0, description="Seconds to wait for a reply", json_schema_extra=INCIDENTAL)
    send_seed: bool = Field(False, description="Send seeds to the server. Some refuse them, or crash")
    thinking_tokens: int = Field(0, ge=0, description="More tokens per reply, for a served model that must think")
    price_prompt: float | None = _price("prompt tokens")
    price_cached: float | None = _price("prompt tokens that the server had cached. Default: as the others")
    price_generated: float | None = _price("generated tokens")
    price_scored: float | None = _price("tokens that the verifier reads")

    @field_validator("server")
    @classmethod
    def _as_base_url(cls, url: str | None) -> str | None:
        return base_url(url) if url else None

    @model_validator(mode="after")
    def _one_place(self) -> Self:
        if self.server and self.backend == "vllm":
            raise InputError("--backend vllm runs the model in this process, and --server elsewhere. Give only one.")
        return self

    def cost(self, usage: Usage) -> float | None:
        """None unless a price was given."""
        cached = self.price_prompt if self.price_cached is None else self.price_cached
        prices = self.price_prompt, cached, self.price_generated, self.price_scored
        tokens = usage.prompt - usage.cached, usage.cached, usage.generated, usage.scored
        costs = [price * count / 1e6 for price, count in zip(prices, tokens, strict=True) if price is not None]
        return sum(costs) if costs else None


def base_url(url: str) -> str:
    """Takes a server's address however its docs give it: bare, with `/v1`, or with an endpoint."""
    url = url.strip()
    try:
        parts = urlsplit(url if "://" in url else f"http://{url}")
        valid = parts.scheme in ("http", "https") and parts.hostname and parts.port != 0 and len(url.split()) == 1
    except ValueError:
        valid = False
    if not valid:
        raise InputError("--server needs an http or https address, such as http://localhost:8000/v1.")
    if "@" in parts.netloc or parts.query:
        raise InputError(f"The server's address is stored with runs, so it can hold no key. Set {KEY_VARIABLES[0]}.")
    path = parts.path.rstrip("/").removesuffix("/chat/completions").removesuffix("/completions")
    return f"{parts.scheme}://{parts.netloc}{path or '/v1'}"
