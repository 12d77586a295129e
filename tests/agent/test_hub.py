import hashlib
import json
import os
import subprocess
import sys
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from threading import Thread

import pytest

from doxa.agent.models.hub import model_folder
from doxa.simulator import InputError, Monitor

COMMIT = "1" * 40
FIRST, SECOND, INDEX = *(f"model-0000{n}-of-00002.safetensors" for n in (1, 2)), "model.safetensors.index.json"
DESCRIPTION = {
    "config.json": b"{}",
    "tokenizer.json": b"[]",
    "z.jinja": b"z",
    INDEX: json.dumps({"weight_map": {"a": FIRST, "b": SECOND}}).encode(),
}
FILES = DESCRIPTION | {FIRST: b"a", SECOND: b"b", "x.bin": b"x"}


@pytest.fixture
def hub(tmp_path):
    """It withholds the files in `missing`, and all with a `refusal`. A `mirror` knows the main branch alone."""

    class Handler(BaseHTTPRequestHandler):
        def do_GET(self):
            listing = [{"type": "file", "path": name, "size": len(body), "oid": name} for name, body in FILES.items()]
            card = json.dumps({"id": "some/model", "sha": COMMIT, "cardData": {"license": "llama3.2"}}).encode()
            replies = {"/api/models/some/model": card, "/api/models/some/model/revision/main": card}
            for revision in ["main"] if server.mirror else ["main", COMMIT]:
                replies[f"/api/models/some/model/tree/{revision}"] = json.dumps(listing).encode()
                replies |= {f"/some/model/resolve/{revision}/{n}": FILES[n] for n in FILES.keys() - server.missing}
            body, is_file = replies.get(self.path.split("?")[0], b""), "/resolve/" in self.path
            status, headers = server.refusal if is_file and server.refusal else (200 if body else 404, {})
            if is_file and self.command == "GET":
                server.sent.append(self.path.rpartition("/")[2])
            self.send_response(status)
            facts = {"Content-Length": len(body), "ETag": hashlib.sha256(body).hexdigest(), "X-Repo-Commit": COMMIT}
            for name, value in (headers | facts).items():
                self.send_header(name, value)
            self.end_headers()
            self.wfile.write(body if self.command == "GET" else b"")

        do_HEAD = do_GET

        def log_message(self, *args):
            pass

    def call(function="model_folder('some/model', Monitor())", offline="0"):
        """The result, or the error's message."""
        places = {"HF_ENDPOINT": f"http://127.0.0.1:{server.server_port}", "HF_HUB_CACHE": str(tmp_path)}
        environment = os.environ | places | {"HF_HUB_OFFLINE": offline, "HF_HUB_DISABLE_IMPLICIT_TOKEN": "1"}
        script = f"from doxa.agent.models.hub import *\ntry: print({function})\nexcept DoxaError as error: print(error)"
        done = subprocess.run([sys.executable, "-c", script], env=environment, capture_output=True, text=True)
        assert done.returncode == 0, done.stderr
        return done.stdout.strip()

    with ThreadingHTTPServer(("127.0.0.1", 0), Handler) as server:
        server.missing, server.sent, server.mirror, server.refusal, server.call = set(), [], False, None, call
        server.folder = tmp_path / "models--some--model/snapshots" / COMMIT
        Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
        yield server
        server.shutdown()


@pytest.mark.parametrize("missing", [SECOND, "z.jinja"])
def test_a_mirror_that_cannot_list_a_commit_gives_a_whole_model_or_none(hub, missing):
    hub.mirror, hub.missing = True, {missing}
    assert str(hub.folder) not in (hub.call(), hub.call(offline="1"))
    assert (hub.folder / FIRST).exists() == (missing == SECOND)
    hub.missing = set()
    assert hub.call() == hub.call(offline="1") == str(hub.folder)
    assert {path.name for path in hub.folder.iterdir()} == FILES.keys() - {"x.bin"}


@pytest.mark.parametrize("missing", [{SECOND}, {INDEX}, {SECOND, INDEX}])
def test_a_part_of_a_sharded_model_is_not_whole_and_only_the_rest_is_fetched(hub, missing):
    # File by file, as transformers fills the cache.
    hub.call(f"[hf_hub_download('some/model', file) for file in {FILES.keys() - missing}]")
    hub.sent.clear()
    assert hub.call("local_folder('some/model')") == "None"
    assert hub.call() == str(hub.folder)
    assert set(hub.sent) == missing


def test_a_folder_that_lacks_a_shard_is_told_which(tmp_path):
    for name in FILES.keys() - {SECOND}:
        (tmp_path / name).write_bytes(FILES[name])
    with pytest.raises(InputError, match=f"lacks {SECOND}"):
        model_folder(str(tmp_path), Monitor())
    (tmp_path / "model.safetensors").write_bytes(b"merged")
    assert model_folder(str(tmp_path), Monitor()) == tmp_path


@pytest.mark.parametrize("mirror", [False, True])
def test_a_models_description_comes_without_its_weights(hub, mirror):
    hub.mirror = mirror
    assert hub.call("description_folder('some/model', Monitor())") == str(hub.folder)
    assert sorted(hub.sent) == sorted(DESCRIPTION)


@pytest.mark.parametrize("function", ["model_folder('some/model', Monitor())", "check_hub('some/model')"])
@pytest.mark.parametrize(
    ("refusal", "remedy"),
    [
        ((401, {"X-Error-Code": "GatedRepo"}), "set HF_TOKEN"),
        ((403, {"X-Error-Code": "GatedRepo"}), "until access is granted"),
        ((403, {"X-Error-Message": "This token may not read gated repositories."}), "may read gated models"),
    ],
)
def test_a_gated_model_names_its_licence_and_the_remedy(hub, function, refusal, remedy):
    hub.refusal = refusal
    said = hub.call(function)
    assert said.startswith('some/model is gated by its licence "llama3.2". Accept it at huggingface.co/some/model')
    assert remedy in said
