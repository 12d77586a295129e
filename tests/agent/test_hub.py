import hashlib
import json
import os
import subprocess
import sys
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from threading import Thread

import pytest

COMMIT = "1" * 40
FILES = {"config.json": b"{}", "tokenizer.json": b"[]", "a.safetensors": b"a", "b.safetensors": b"b", "x.bin": b"x"}
FIND = "from doxa.agent.models.hub import *; print(model_folder('some/model', Monitor()))"


@pytest.fixture
def mirror():
    """It knows its model's main branch alone, and withholds the files in `missing`."""

    class Handler(BaseHTTPRequestHandler):
        def do_GET(self):
            listing = [{"type": "file", "path": name, "size": len(body), "oid": name} for name, body in FILES.items()]
            replies = {f"/some/model/resolve/main/{name}": FILES[name] for name in FILES.keys() - server.missing} | {
                "/api/models/some/model/revision/main": json.dumps({"id": "some/model", "sha": "2" * 40}).encode(),
                "/api/models/some/model/tree/main": json.dumps(listing).encode(),
            }
            body = replies.get(self.path.split("?")[0], b"")
            self.send_response(200 if body else 404)
            self.send_header("Content-Length", len(body))
            self.send_header("ETag", hashlib.sha256(body).hexdigest())
            self.send_header("X-Repo-Commit", COMMIT)
            self.end_headers()
            self.wfile.write(body if self.command == "GET" else b"")

        do_HEAD = do_GET

        def log_message(self, *args):
            pass

    with ThreadingHTTPServer(("127.0.0.1", 0), Handler) as server:
        server.missing = set()
        Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
        yield server
        server.shutdown()


def test_a_mirror_that_cannot_list_a_commit_gives_a_whole_model_or_none(mirror, tmp_path):
    def find(offline="0"):
        hub = {"HF_ENDPOINT": f"http://127.0.0.1:{mirror.server_port}", "HF_HUB_CACHE": str(tmp_path)}
        environment = os.environ | hub | {"HF_HUB_OFFLINE": offline}
        return subprocess.run([sys.executable, "-c", FIND], env=environment, capture_output=True, text=True)

    folder = tmp_path / "models--some--model/snapshots" / COMMIT
    mirror.missing = {"b.safetensors"}
    assert find().returncode == find(offline="1").returncode == 1
    assert (folder / "a.safetensors").exists()
    mirror.missing = set()
    assert find().stdout.strip() == find(offline="1").stdout.strip() == str(folder)
    assert {path.name for path in folder.iterdir()} == FILES.keys() - {"x.bin"}
