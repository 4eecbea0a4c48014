"""Downloads, from a hub of our own on this machine."""

import hashlib
import json
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import pytest
from huggingface_hub import constants

from graph_builders import InputError, hub

COMMIT = "c0ffee" + "0" * 34
FILES = {hub.CONFIG: b"{}", hub.WEIGHTS: b"weights", "processor_config.json": b"[]", "modeling.py": b"1 / 0"}


class Hub(BaseHTTPRequestHandler):
    def do_GET(self):
        self.server.asked.append(self.path)
        path = self.path.partition("?")[0]
        name, status, headers = path.rpartition("/")[2], 200, {"X-Repo-Commit": COMMIT}
        if "/absent" in path:
            status, headers, body = 404, {"X-Error-Code": "RepoNotFound"}, b""
        elif "/tree/" in path:
            listed = [{"type": "file", "path": file, "size": len(data), "oid": "0"} for file, data in FILES.items()]
            body = json.dumps(listed).encode()
        elif path.startswith("/api/"):
            body = json.dumps(
                {"id": "lab/model", "sha": COMMIT, "siblings": [{"rfilename": f} for f in FILES]}
            ).encode()
        elif "/gated/" in path:
            status, headers, body = 401, {"X-Error-Code": "GatedRepo"}, b""
        elif self.command == "GET" and name == self.server.failing:
            status, body = 400, b""
        else:
            body = FILES[name]
            headers["ETag"] = hashlib.sha1(body).hexdigest()
        self.send_response(status)
        for header in (headers | {"Content-Length": len(body)}).items():
            self.send_header(*header)
        self.end_headers()
        self.wfile.write(body if self.command == "GET" else b"")

    do_HEAD = do_GET

    def log_message(self, *_):
        pass


@pytest.fixture
def server(tmp_path, monkeypatch):
    with ThreadingHTTPServer(("127.0.0.1", 0), Hub) as running:
        running.asked, running.failing = [], None
        threading.Thread(target=running.serve_forever, args=[0.01], daemon=True).start()
        address = f"http://127.0.0.1:{running.server_port}"
        monkeypatch.setattr(constants, "ENDPOINT", address)
        monkeypatch.setattr(
            constants, "HUGGINGFACE_CO_URL_TEMPLATE", address + "/{repo_id}/resolve/{revision}/{filename}"
        )
        monkeypatch.setattr(constants, "HF_HUB_CACHE", str(tmp_path))
        monkeypatch.setattr(constants, "HF_HUB_OFFLINE", False)
        monkeypatch.setattr(constants, "HF_HUB_DISABLE_IMPLICIT_TOKEN", True)
        yield running
        running.shutdown()


def fetch(model="lab/model"):
    return hub.fetch(model, [hub.CONFIG, hub.WEIGHTS], "writer", ["*.json"])


def test_a_pinned_model_is_fetched_at_its_commit_without_its_code_and_then_opens_offline(server, monkeypatch):
    monkeypatch.setitem(hub.REVISIONS, "lab/model", COMMIT)
    folder = fetch()
    assert {path.name for path in folder.iterdir()} == set(FILES) - {"modeling.py"}
    assert all(COMMIT in path for path in server.asked if "lab/model" in path)
    server.asked.clear()
    assert fetch() == folder and not server.asked


def test_a_download_that_stopped_after_the_weights_is_finished(server, tmp_path):
    server.failing = "processor_config.json"
    with pytest.raises(InputError, match=r"hf download lab/model` .*models--lab--model folder to"):
        fetch()
    hub.fetch("lab/model", [hub.CONFIG, hub.WEIGHTS], "writer")
    assert not list(tmp_path.rglob("processor_config.json"))
    server.failing = None
    assert (fetch() / "processor_config.json").read_bytes() == b"[]"


@pytest.mark.parametrize(
    ("model", "message"),
    [("lab/gated", "it is gated; accept its terms at .*/lab/gated"), ("lab/absent", "no such model or it is private")],
)
def test_a_refusal_names_its_cause(server, model, message):
    with pytest.raises(InputError, match=message):
        fetch(model)


def test_offline_mode_is_named_as_the_cause(server, monkeypatch):
    monkeypatch.setattr(constants, "HF_HUB_OFFLINE", True)
    with pytest.raises(InputError, match=r"as HF_HUB_OFFLINE .* is set; unset it, or run `hf download lab/model`"):
        fetch()
    assert not server.asked


def test_a_model_that_lacks_a_file_is_not_blamed_on_the_connection(server):
    with pytest.raises(InputError, match=r"lab/model: has no vocab\.json, which a detector needs"):
        hub.fetch("lab/model", [hub.CONFIG, "vocab.json"], "detector")
