"""The server writer, against a mock of the chat completions protocol on this machine."""

import base64
import io
import json
import threading
import traceback
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import pytest
from PIL import Image

import rgl
from rgl.inference import Grounder, SegmentDescription

pytest.importorskip("openai")
KEY = "sk-secret-4711"
RED, GREEN, BLUE = (Image.new("RGB", (40, 30), colour) for colour in ("red", "lime", "blue"))


def answer(content, finish_reason="stop", refusal=None):
    message = {"role": "assistant", "content": content, "refusal": refusal}
    return 200, {"choices": [{"index": 0, "message": message, "finish_reason": finish_reason}]}


def failure(status, message="No.", **fields):
    return status, {"error": {"message": message, **fields}}


def jpegs(request):
    parts = request["messages"][0]["content"]
    return [base64.b64decode(part["image_url"]["url"].split(",")[1]) for part in parts if part["type"] == "image_url"]


def colours(request):
    pixels = (Image.open(io.BytesIO(jpeg)).getpixel((5, 5)) for jpeg in jpegs(request))
    return [("red", "green", "blue")[pixel.index(max(pixel))] for pixel in pixels]


class Handler(BaseHTTPRequestHandler):
    def do_POST(self):
        request = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
        self.server.requests.append(request | {"path": self.path, "key": self.headers["Authorization"]})
        status, body = self.server.respond(request)
        data = body.encode() if isinstance(body, str) else json.dumps(body).encode()
        self.send_response(status)
        self.send_header("Content-Type", "text/html" if isinstance(body, str) else "application/json")
        self.send_header("Content-Length", str(len(data)))
        self.send_header("Retry-After-Ms", "1")
        self.end_headers()
        self.wfile.write(data)

    def log_message(self, *_):
        pass


@pytest.fixture
def server(monkeypatch):
    monkeypatch.setenv("OPENAI_API_KEY", KEY)
    monkeypatch.setenv("NO_PROXY", "127.0.0.1")
    with ThreadingHTTPServer(("127.0.0.1", 0), Handler) as mock:
        mock.requests, mock.url = [], f"http://127.0.0.1:{mock.server_port}/v1"
        mock.respond = lambda request: answer(f"It is {' then '.join(colours(request))}.")
        threading.Thread(target=mock.serve_forever, args=[0.01], daemon=True).start()
        yield mock
        mock.shutdown()


class NoBoxes(Grounder):
    def ground(self, shot, text):
        return SegmentDescription(shot.start, shot.end, text)


def describe(server, sources, *overrides, detail="short"):
    model = rgl.load("big:7b", server=server.url, grounder=NoBoxes(), overrides=overrides, detail=detail)
    return [str(done) if isinstance(done, Exception) else done.paragraph for done in model.describe_files(sources)]


def test_frames_go_in_order_with_the_model_and_the_key(server):
    assert describe(server, [[BLUE, RED, GREEN]]) == ["It is blue then red then green."]
    (request,) = server.requests
    assert (request["model"], request["path"], request["key"]) == ("big:7b", "/v1/chat/completions", f"Bearer {KEY}")


def test_only_pixels_are_sent_and_no_more_than_the_size(server, tmp_path):
    RED.resize((1600, 400)).save(tmp_path / "large.jpg", comment="private note")
    RED.save(tmp_path / "small.jpg", comment="private note")
    describe(server, [tmp_path / "large.jpg", tmp_path / "small.jpg"])
    sent = [jpeg for request in server.requests for jpeg in jpegs(request)]
    assert {Image.open(io.BytesIO(jpeg)).size for jpeg in sent} == {(768, 192), (40, 30)}
    assert not any(b"private" in jpeg for jpeg in sent)


def test_the_requests_of_several_files_are_in_flight_and_come_back_in_order(server):
    together, respond = threading.Barrier(3, timeout=20), server.respond
    server.respond = lambda request: (together.wait(), respond(request))[1]
    assert describe(server, [RED, GREEN, BLUE], "server.requests=3") == ["It is red.", "It is green.", "It is blue."]


@pytest.mark.parametrize("status", [408, 429, 503])
def test_a_passing_failure_is_tried_again(server, status):
    responses = [failure(status), failure(status), answer("A dog runs.")]
    server.respond = lambda _: responses.pop(0)
    assert describe(server, [RED]) == ["A dog runs."]


def test_a_model_that_takes_no_temperature_is_asked_without_one(server):
    server.respond = lambda request: failure(400, param="temperature") if "temperature" in request else answer("A dog.")
    assert describe(server, [RED, RED]) == ["A dog."] * 2


@pytest.mark.parametrize(
    ("response", "text"),
    [
        (answer("A dog runs. It jumps over a", "length"), "A dog runs."),
        (answer("<think>Is it a cat? No.</think>\n\nThe image shows a **dog** on grass."), "A dog on grass."),
    ],
)
def test_an_answer_becomes_whole_sentences(server, response, text):
    server.respond = lambda _: response
    assert describe(server, [RED], detail="long") == [text]


@pytest.mark.parametrize(
    ("response", "cause"),
    [
        (answer(None, refusal="I cannot help."), "refused it (I cannot help.)"),
        (answer("A", "content_filter"), "refused it (content filter)"),
        (answer(" "), "answer is empty"),
        (answer("A dog runs over the", "length"), "cut its answer off"),
        (answer("<think>It might be a dog. Or", "length"), "cut its answer off"),
        (failure(400, "The image is too large."), "The image is too large."),
        (failure(429), "answered 429"),
        (failure(500), "answered 500"),
    ],
)
def test_a_failure_on_one_file_costs_only_that_file(server, response, cause):
    respond = server.respond
    server.respond = lambda request: response if colours(request) == ["green"] else respond(request)
    first, failed, last = describe(server, [RED, GREEN, BLUE], "server.retries=1")
    assert (first, last) == ("It is red.", "It is blue.") and cause in failed


def test_a_server_that_does_not_answer_times_out(server):
    over = threading.Event()
    server.respond = lambda _: (over.wait(20), answer("Too late."))[1]
    (failed,) = describe(server, [RED], "server.timeout=0.1", "server.retries=0")
    over.set()
    assert "no answer in 0.1 s" in failed


@pytest.mark.parametrize(
    ("response", "cause"),
    [
        (failure(401, f"Incorrect key: {KEY}"), "set OPENAI_API_KEY"),
        (failure(404), "has the model big:7b"),
        (failure(429, code="insufficient_quota"), "quota is used up"),
        ((200, "<html>Welcome</html>"), "OpenAI-compatible"),
        ((200, {"choices": []}), "OpenAI-compatible"),
    ],
)
def test_a_failure_that_every_file_would_meet_stops_the_work_and_shows_no_secret(server, response, cause):
    server.respond, server.url = lambda _: response, server.url.replace("//", "//me:" + "hunter" + "2@")
    with pytest.raises(rgl.InputError, match=cause) as raised:
        describe(server, [RED], "server.retries=0")
    shown = "".join(traceback.format_exception(raised.value))
    assert KEY not in shown and "hunter2" not in shown


def test_a_server_that_has_gone_is_named(server):
    server.shutdown()
    server.server_close()
    with pytest.raises(rgl.InputError, match=f"{server.url}: cannot be reached"):
        describe(server, [RED], "server.retries=0")


def test_a_server_needs_a_url_and_a_model(server):
    with pytest.raises(rgl.InputError, match="no URL"):
        rgl.load("big:7b", server=server.url.removeprefix("http://"))
    with pytest.raises(rgl.InputError, match="--model"):
        rgl.load(server=server.url)


def test_a_job_resumes_after_a_refusal_and_keeps_no_credential(server, cli, tmp_path, monkeypatch):
    load = rgl.load
    monkeypatch.setattr(rgl, "load", lambda name, **options: load(name, **options | {"grounder": NoBoxes()}))
    RED.save(tmp_path / "a.png")
    BLUE.save(tmp_path / "b.png")
    url, respond = server.url.replace("//", "//me:password-4712@"), server.respond
    command = ("describe", tmp_path, "--server", url, "--model", "seer", "--out", tmp_path / "job.jsonl")
    server.respond = lambda request: answer(None, refusal=KEY) if "blue" in colours(request) else respond(request)
    first = cli(*command)
    server.respond, server.requests = respond, []
    assert (first.status, cli(*command).status) == (2, 0)
    assert {colour for request in server.requests for colour in colours(request)} == {"blue"}
    written = b"".join(path.read_bytes() for path in tmp_path.rglob("*") if path.is_file()) + first.err.encode()
    assert b"It is blue." in written and KEY.encode() not in written and b"password-4712" not in written
