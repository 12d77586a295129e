import os
from pathlib import Path

import pytest
from hypothesis import settings

settings.register_profile("seeded", derandomize=True, deadline=None, database=None, max_examples=100)
settings.load_profile("seeded")


@pytest.fixture(autouse=True)
def home(tmp_path, monkeypatch):
    monkeypatch.setenv("DOXA_HOME", str(tmp_path / "home"))
    return tmp_path / "home"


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
    from doxa.agent.pool import shared_pool
    from doxa.agent.settings import DEFAULT_MODEL
    from doxa.simulator import Monitor

    return shared_pool().get(DEFAULT_MODEL, "generator", Monitor())


@pytest.fixture(scope="session")
def pbm():
    """The shipped PBM, on its real encoders."""
    from doxa.agent.verifiers import PooledPBM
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
