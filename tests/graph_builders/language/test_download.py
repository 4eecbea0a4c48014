"""The model's arrival, from a server of the test's own that stands in for spaCy's releases and for conda-forge."""

import asyncio
import hashlib
import io
import json
import socket
import tarfile
import threading
import zipfile
from functools import partial
from http.server import SimpleHTTPRequestHandler, ThreadingHTTPServer

import pytest
from spacy import about

from graph_builders import InputError
from graph_builders.language import download, words

CONFIG = f"{download.MODEL}/{download.FOLDER}/config.cfg"


class Quiet(SimpleHTTPRequestHandler):
    def log_message(self, *_):
        pass


@pytest.fixture
def cache(tmp_path, monkeypatch):
    monkeypatch.setattr(download, "installed_version", lambda: None)
    monkeypatch.setattr(download, "user_cache_path", lambda _: tmp_path / "cache")
    return tmp_path / "cache"


@pytest.fixture
def site(tmp_path, monkeypatch):
    folder = tmp_path / "site"
    folder.mkdir()
    with ThreadingHTTPServer(("127.0.0.1", 0), partial(Quiet, directory=folder)) as server:
        threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
        address = f"http://127.0.0.1:{server.server_port}"
        monkeypatch.setenv("no_proxy", "127.0.0.1")
        monkeypatch.setattr(about, "__download_url__", address)
        monkeypatch.setattr(download, "CHANNEL", f"{address}/channel")
        yield folder
        server.shutdown()


def publish_wheel(site):
    path = site / download.WHEEL
    path.parent.mkdir()
    with zipfile.ZipFile(path, "w") as wheel:
        wheel.writestr(CONFIG, "from spaCy")
    return hashlib.sha256(path.read_bytes()).hexdigest()


def publish_package(site, sha256=None):
    name = f"spacy-model-{download.MODEL}"
    path = site / "channel/noarch" / f"{name}-{download.VERSION}-0.tar.bz2"
    path.parent.mkdir(parents=True)
    with tarfile.open(path, "w:bz2") as package:
        member = tarfile.TarInfo(f"site-packages/{CONFIG}")
        member.size = len(b"from conda")
        package.addfile(member, io.BytesIO(b"from conda"))
    record = {"name": name, "version": download.VERSION, "build": "0", "build_number": 0, "subdir": "noarch"}
    record["sha256"] = sha256 or hashlib.sha256(path.read_bytes()).hexdigest()
    path.with_name("repodata.json").write_text(json.dumps({"packages": {path.name: record}}))


def fetched():
    return (download.find_model() / "config.cfg").read_text()


def test_an_installed_model_comes_first(cache, site, monkeypatch):
    monkeypatch.setattr(download, "installed_version", lambda: download.VERSION)
    assert download.find_model() == download.MODEL
    assert not cache.exists()


def test_spacys_release_is_fetched_once(cache, site, monkeypatch, capsys):
    monkeypatch.setattr(download, "WHEEL_SHA256", publish_wheel(site))
    assert fetched() == fetched() == "from spaCy"
    out, err = capsys.readouterr()
    assert (out, err.count("Fetching")) == ("", 1)
    assert [path.name for path in cache.iterdir()] == [download.FOLDER]


def test_a_wrong_wheel_gives_way_to_conda(cache, site):
    publish_wheel(site)
    publish_package(site)
    assert fetched() == "from conda"


def test_a_silent_server_gives_way_to_conda(cache, site, monkeypatch):
    publish_package(site)
    monkeypatch.setattr(download, "SILENCE_SECONDS", 0.05)
    with socket.create_server(("127.0.0.1", 0)) as silent:
        monkeypatch.setattr(about, "__download_url__", f"http://127.0.0.1:{silent.getsockname()[1]}")
        assert fetched() == "from conda"


def test_it_works_inside_an_event_loop(cache, site):
    async def notebook_cell():
        return fetched()

    publish_package(site)
    assert asyncio.run(notebook_cell()) == "from conda"


@pytest.mark.parametrize("damaged", [False, True])
def test_failure_says_what_to_do_and_leaves_nothing(cache, site, damaged):
    if damaged:
        publish_package(site, sha256="0" * 64)
    with pytest.raises(InputError, match="spacy download en_core_web_sm") as error:
        download.find_model()
    assert str(error.value).endswith(str(cache / download.FOLDER))
    assert "\n" not in str(error.value)
    assert not list(cache.iterdir())


def test_a_broken_copy_is_named(cache, site):
    (cache / download.FOLDER).mkdir(parents=True)
    with pytest.raises(InputError, match="remove it"):
        words.load_spacy.__wrapped__()
