"""Which key a server is sent. Whatever the environment holds for OpenAI goes to OpenAI alone."""

import os
import re
from dataclasses import dataclass, field
from functools import lru_cache
from typing import Any

import openai

from doxa.simulator.support.errors import InputError

_OWN, _OPENAIS = "DOXA_API_KEY", "OPENAI_API_KEY"
# Matched whole, so that no parser of addresses can find another host in it. The optional label is a region.
_OPENAI = re.compile(r"(?ai)https://([a-z0-9-]+\.)?api\.openai\.com(:443)?(/.*)?")


@dataclass(frozen=True, slots=True)
class Key:
    secret: str = field(repr=False)
    """Empty if there is none."""
    remedy: str
    """For when the server will not take it."""


def key_for(url: str) -> Key:
    variables = (_OWN, _OPENAIS) if _OPENAI.fullmatch(url) else (_OWN,)
    for name in variables:
        if secret := os.environ.get(name, "").strip():
            if not (secret.isascii() and secret.isprintable()):
                raise InputError(f"The key in {name} has characters that no key has. Set it again.")
            return Key(secret, f"Check that the key in {name} is for this server and model")
    withheld = f". {_OPENAIS} is sent only to https://api.openai.com" if os.environ.get(_OPENAIS) else ""
    return Key("", f"Set {' or '.join(variables)} to this server's key{withheld}")


class _Elsewhere(openai.AsyncOpenAI):
    @property
    def default_headers(self) -> dict[str, Any]:
        """Listed in full, since the client's own take in more of the environment with each release."""
        formats = {"Accept": "application/json", "Content-Type": "application/json"}
        return formats | {"User-Agent": self.user_agent, "Authorization": f"Bearer {self.api_key}"}


@lru_cache(maxsize=8)
def client_for(url: str, key: Key) -> openai.AsyncOpenAI:
    # A redirect would send the story to an address that the user did not name.
    http = openai.DefaultAsyncHttpxClient(follow_redirects=False)
    client = openai.AsyncOpenAI if _OPENAI.fullmatch(url) else _Elsewhere
    return client(base_url=url, api_key=key.secret or "none", max_retries=0, http_client=http)
