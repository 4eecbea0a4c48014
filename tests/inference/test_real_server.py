"""The server writer against `transformers serve`, with SmolVLM2."""

import json
import socket
import subprocess
import sys
import time
from pathlib import Path

import pytest
from transformers import Idefics3Processor

from graph_builders import hub
from rgl.inference.writers.writer import DEFAULT_WRITER

ASTRONAUT = Path(__file__).parents[2] / "docs/images/astronaut.jpg"


@pytest.fixture
def served(tmp_path, monkeypatch):
    """The model's folder and the server's URL. The folder has a processor that needs no torchvision."""
    original = hub.fetch(DEFAULT_WRITER, (hub.CONFIG, hub.WEIGHTS), "writer", ("*.json", "*.jinja", "merges.txt"))
    (folder := tmp_path / "model").mkdir()
    for name in (hub.CONFIG, hub.WEIGHTS, "generation_config.json"):
        (folder / name).symlink_to(original / name)
    processor = Idefics3Processor.from_pretrained(original)
    processor.image_processor.do_image_splitting = False
    processor.save_pretrained(folder)
    with socket.create_server(("127.0.0.1", 0)) as free:
        port = free.getsockname()[1]
    monkeypatch.setenv("NO_PROXY", "127.0.0.1")
    options = ["--host", "127.0.0.1", "--port", str(port), "--device", "cpu", "--dtype", "float32"]
    with subprocess.Popen([Path(sys.executable).with_name("transformers"), "serve", folder, *options]) as server:
        while server.poll() is None:
            with socket.socket() as probe:
                if probe.connect_ex(("127.0.0.1", port)) == 0:
                    break
            time.sleep(0.5)
        yield folder, f"http://127.0.0.1:{port}/v1"
        server.kill()


@pytest.mark.large
def test_a_served_models_sentence_gets_boxes(served, cli):
    folder, url = served
    done = cli("describe", ASTRONAUT, "--model", folder, "--server", url, "--json")
    assert done.status == 0, done.err
    (segment,) = json.loads(done.out)["segments"]
    assert segment["groundings"][0]["word"] in ("woman", "astronaut", "person")
