import os
import sys
from contextlib import suppress
from functools import cache
from pathlib import Path

import pytest
from hypothesis import settings

settings.register_profile("seeded", derandomize=True, deadline=None, database=None, max_examples=100)
settings.load_profile("seeded")
# On a GPU the default model is a download of 6 GB, and runs in 16 bits, which no tolerance here allows for.
os.environ["CUDA_VISIBLE_DEVICES"] = ""


def pytest_xdist_setupnodes():
    """Before the workers start, so that none finds a model that another has only half downloaded."""
    from doxa.agent.models.hub import model_folder
    from doxa.agent.settings import DEFAULT_MODEL
    from doxa.simulator import DoxaError, Monitor
    from doxa.verifier.settings import TrainSettings

    with suppress(DoxaError):
        for name in (
            DEFAULT_MODEL,
            TrainSettings().encoder,
            TrainSettings().prose_encoder,
            TrainSettings().reader_encoder,
        ):
            model_folder(name, Monitor())


@pytest.fixture(autouse=True)
def home(tmp_path, monkeypatch):
    monkeypatch.setenv("DOXA_HOME", str(tmp_path / "home"))
    return tmp_path / "home"


@pytest.fixture
def doxa(monkeypatch, capsys):
    """Runs a command line, and gives its exit status, output and errors."""
    from doxa.tui.cli import main

    def run(*arguments):
        monkeypatch.setattr(sys, "argv", ["doxa", *map(str, arguments)])
        with pytest.raises(SystemExit) as stopped:
            main()
        return stopped.value.code, *capsys.readouterr()

    return run


@pytest.fixture(scope="session")
def public_data():
    folder = os.environ.get("DOXA_DATA")
    if not folder or not Path(folder).is_dir():
        pytest.skip("needs the public data sets: point DOXA_DATA at them")

    def find(name):
        if not (Path(folder) / name).exists():
            pytest.skip(f"needs {name} under DOXA_DATA")
        return Path(folder) / name

    return find


@pytest.fixture(scope="session")
def chocolate():
    """The story of the DEL-ToM talk, with its question."""
    return (
        "John, Mary and Alice entered the kitchen. John put the chocolate in the drawer. John exited the kitchen. "
        "Mary moved the chocolate to the table. Mary exited the kitchen. Alice moved the chocolate to the cupboard. "
        "Where does Mary think Alice thinks the chocolate is?"
    )


@pytest.fixture(scope="session")
def chocolate_beliefs():
    return [None, "drawer", "drawer", "table", "table", "table"]


@pytest.fixture(scope="session")
def lm():
    """The real default model."""
    from doxa.agent.models.pool import shared_pool
    from doxa.agent.settings import DEFAULT_MODEL
    from doxa.simulator import Monitor

    return shared_pool().get(DEFAULT_MODEL, "generator", Monitor())


@pytest.fixture(scope="session")
def pbm():
    """The shipped PBM, on its real encoders."""
    from doxa.agent.models.pbm import PooledPBM
    from doxa.simulator import Monitor
    from doxa.verifier.checkpoint import SHIPPED

    return PooledPBM(SHIPPED, "cpu", Monitor())


@pytest.fixture
def loopback():
    """Starts a local HTTP server whose every reply is `(status, headers, body)`, and returns its address."""
    from http.server import BaseHTTPRequestHandler, HTTPServer
    from threading import Thread

    servers = []

    def start(status, headers, body):
        class Handler(BaseHTTPRequestHandler):
            def do_GET(self):
                self.send_response(status)
                for name, value in (headers | {"Content-Length": len(body)}).items():
                    self.send_header(name, value)
                self.end_headers()
                self.wfile.write(body)

            do_HEAD = do_GET

            def log_message(self, *args):
                pass

        servers.append(HTTPServer(("127.0.0.1", 0), Handler))
        Thread(target=servers[-1].serve_forever, args=(0.01,), daemon=True).start()
        return f"http://127.0.0.1:{servers[-1].server_port}"

    yield start
    for server in servers:
        server.shutdown()
        server.server_close()


@pytest.fixture
def dead_address():
    """A local port that this test holds, and on which nothing listens."""
    import socket

    with socket.socket() as held:
        held.bind(("127.0.0.1", 0))
        yield f"http://127.0.0.1:{held.getsockname()[1]}"


@pytest.fixture
def mock_server(monkeypatch):
    """Starts an OpenAI-compatible mock. `reply(body, number)` gives texts, `(status, headers, body)` or nothing.

    A body that is an iterator is sent piece by piece. Given a `template(messages, enable_thinking)`, it also has
    the routes by which vLLM and llama.cpp apply theirs. A token is then one character, and 0 has no text.
    """
    import json
    from collections.abc import Iterator
    from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
    from threading import Lock, Thread

    monkeypatch.setattr("doxa.agent.engines.connection.FIRST_PAUSE", 0.01)
    servers = []

    def start(reply, models=("mock",), owner="nobody", template=None, listing=200):
        class Handler(BaseHTTPRequestHandler):
            def do_GET(self):
                server.headers.append(self.headers)
                self.send(listing, {}, {"data": [{"id": name, "owned_by": owner} for name in models]})

            def do_POST(self):
                body = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
                server.headers.append(self.headers)
                if self.path in ("/tokenize", "/detokenize", "/apply-template"):
                    return self.send(*(self.rendered(body) if template else (404, {}, b"")))
                with lock:
                    server.bodies.append(body)
                    server.keys.add(self.headers["Authorization"])
                    number = len(server.bodies)
                if isinstance(given := reply(body, number), list):
                    said = [{"message": {"content": text}} if "messages" in body else {"text": text} for text in given]
                    choices = [each | {"finish_reason": "stop"} for each in said]
                    usage = {"prompt_tokens": 100, "completion_tokens": 10 * len(given)}
                    given = 200, {}, {"choices": choices, "usage": usage}
                if given:
                    self.send(*given)

            def rendered(self, body):
                text = body.get("prompt") or "".join(map(chr, filter(None, body.get("tokens", ()))))
                if "messages" in body:
                    text = template(body["messages"], body["chat_template_kwargs"]["enable_thinking"])
                return (200, {}, {"prompt": text, "tokens": [*map(ord, text)]}) if isinstance(text, str) else text

            def send(self, status, headers, body):
                if not isinstance(body, Iterator):
                    content = body if isinstance(body, bytes) else json.dumps(body).encode()
                    headers, body = headers | {"Content-Length": len(content)}, [content]
                self.send_response(status)
                for name, value in headers.items():
                    self.send_header(name, value)
                self.end_headers()
                self.wfile.writelines(body)

            def log_message(self, *args):
                pass

        class Server(ThreadingHTTPServer):
            request_queue_size = 128

            def handle_error(self, *args):
                """A client that has given up is expected."""

        server, lock = Server(("127.0.0.1", 0), Handler), Lock()
        server.bodies, server.keys, server.url = [], set(), f"http://127.0.0.1:{server.server_port}"
        server.headers = []
        Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
        servers.append(server)
        return server

    yield start
    for server in servers:
        server.shutdown()
        server.server_close()


@pytest.fixture(scope="session")
def tiny(tmp_path_factory, lm):
    """Saves a tiny random model of an architecture, with a small tokenizer, and gives its folder."""
    import torch
    import transformers

    from doxa.analysis.sparsity.stories import written_items

    tokenizer = lm.tokenizer.train_new_from_iterator(
        [f"{i.story} {i.question}" for i in written_items("train", 9, 0)], 700
    )
    shared = {"vocab_size": len(tokenizer), "num_hidden_layers": 2, "hidden_size": 32, "num_attention_heads": 4}
    shared |= {"max_position_embeddings": 1024, "bos_token_id": 1, "eos_token_id": 2, "initializer_range": 0.2}
    grouped = {"intermediate_size": 48, "num_key_value_heads": 2, "pad_token_id": 0}
    periods = {"attn_layer_period": 2, "attn_layer_offset": 1, "expert_layer_period": 2, "expert_layer_offset": 1}
    own = {
        "qwen3": grouped | {"head_dim": 16},
        "stablelm": grouped | {"partial_rotary_factor": 0.5},
        "smollm3": grouped | {"no_rope_layer_interval": 2},
        "gpt2": {},
        "gpt_neox": {"intermediate_size": 48},
        "jamba": grouped | periods | {"num_experts": 2, "mamba_d_state": 2},
    }

    @cache
    def make(architecture, seed=0):
        folder = tmp_path_factory.mktemp(architecture)
        config = transformers.AutoConfig.for_model(architecture, **shared, **own.get(architecture, grouped))
        with torch.random.fork_rng():
            torch.manual_seed(seed)
            model = transformers.AutoModelForCausalLM.from_config(config)
            for name, weights in model.named_parameters():
                if "norm" in name:
                    weights.data.uniform_(0.5, 1.5)
                elif architecture == "qwen2" and name.endswith("bias"):
                    weights.data.normal_()
        model.save_pretrained(folder)
        tokenizer.save_pretrained(folder)
        return str(folder)

    return make


@pytest.fixture(scope="session")
def pooled(tiny):
    from doxa.agent.models.pool import shared_pool
    from doxa.simulator import Monitor

    return lambda *which: shared_pool().get(tiny(*which), "generator", Monitor())


@pytest.fixture
def tiny_mask(pooled, tmp_path):
    """A mask file for the tiny Llama."""
    import torch

    from doxa.agent.models.mask_card import MaskCard
    from doxa.agent.models.masks import SparsePatch, save_mask
    from doxa.simulator import Monitor

    patch = SparsePatch({"model.layers.0.mlp.down_proj.weight": (torch.arange(600), torch.zeros(600))})
    card = MaskCard(model="tiny", revision=None, kappa=0.05, strength=0, masked=len(patch))
    save_mask(tmp_path / "mask.safetensors", patch, pooled("llama"), card, Monitor())
    return tmp_path / "mask.safetensors"
