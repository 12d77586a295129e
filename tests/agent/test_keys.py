"""Addresses that are not this machine's are never connected to: their requests end in memory."""

import openai
import pytest

from doxa.agent.engines.keys import client_for
from doxa.agent.engines.protocol import Request
from doxa.agent.engines.server import Server
from doxa.agent.settings import Settings
from doxa.simulator import DoxaError, Monitor

OPENAIS = {
    "OPENAI_API_KEY": "private-key",
    "OPENAI_ORG_ID": "private-organisation",
    "OPENAI_PROJECT_ID": "private-project",
    "OPENAI_ADMIN_KEY": "private-admin",
    "OPENAI_CUSTOM_HEADERS": "X-Team: private-team",
}


@pytest.fixture(autouse=True)
def environment(monkeypatch):
    monkeypatch.delenv("DOXA_API_KEY", raising=False)
    for name, value in OPENAIS.items():
        monkeypatch.setenv(name, value)
    client_for.cache_clear()
    yield
    client_for.cache_clear()


@pytest.fixture
def headers_for(monkeypatch):
    built = []

    class Unconnected(openai.DefaultAsyncHttpxClient):
        async def send(self, request, **_):
            built.append(request)
            raise OSError("not sent")

    def headers(url):
        with pytest.raises((DoxaError, OSError)):
            Server(Settings(server=url), Monitor())
        return dict(built.pop().headers)

    monkeypatch.setattr(openai, "DefaultAsyncHttpxClient", Unconnected)
    return headers


@pytest.mark.parametrize(
    "url", ["https://api.openai.com", "https://API.OpenAI.com:443/v1", "https://eu.api.openai.com/v1"]
)
def test_openai_gets_its_own_variables(headers_for, url):
    assert {"Bearer private-key", "private-organisation", "private-project"} <= set(headers_for(url).values())


def test_doxas_own_key_comes_first(headers_for, monkeypatch):
    monkeypatch.setenv("DOXA_API_KEY", "own")
    assert headers_for("https://api.openai.com/v1")["authorization"] == "Bearer own"


@pytest.mark.parametrize(
    "url",
    [
        "http://api.openai.com/v1",
        "api.openai.com",
        "https://api.openai.com:8443/v1",
        "https://api.openai.com.example/v1",
        "https://api-openai.com/v1",
        "https://myapi.openai.com/v1",
        "https://gateway.example/api.openai.com/v1",
        "https://gateway.example/https://api.openai.com/v1",
        "https://gateway.example#.api.openai.com/v1",
    ],
)
def test_a_look_alike_gets_nothing_of_openais(headers_for, url):
    assert "private" not in str(headers_for(url))


@pytest.mark.parametrize("own", ["", "own"])
@pytest.mark.parametrize("custom", ["X-Team: private", "authorization: Bearer private\nUser-Agent: private"])
def test_another_server_gets_doxas_key_alone(mock_server, monkeypatch, own, custom):
    server = mock_server(lambda *_: ["Hi"], owner="vllm", template=lambda *_: "Reply:")
    for name, value in {"DOXA_API_KEY": own, "OPENAI_CUSTOM_HEADERS": custom, "OPENAI_BASE_URL": server.url}.items():
        monkeypatch.setenv(name, value)
    Server(Settings(server=server.url), Monitor()).write([Request(["Hello"], 8)], Monitor())
    assert server.keys == {f"Bearer {own or 'none'}"}
    assert not [headers for headers in server.headers if "private" in str(headers)]


def test_a_401_says_which_variable_to_set_and_why(mock_server):
    server = mock_server(lambda *_: (401, {}, {"error": {"message": "No key"}}), listing=401)
    with pytest.raises(DoxaError, match=r"Set DOXA_API_KEY to .* OPENAI_API_KEY is sent only to"):
        Server(Settings(server=server.url), Monitor())
