import re
import subprocess
import sys
from pathlib import Path

import pytest

from rgl.core.config import flatten, presets
from rgl.training.captioner.config import Config
from rgl.training.grounder.task import GrounderSettings

ROOT = Path(__file__).parents[1]
PAGES = [ROOT / "README.md", *sorted((ROOT / "rgl").rglob("README.md")), *sorted((ROOT / "docs").glob("*.md"))]


def examples(page):
    return re.findall(r"^```python\n(.*?)^```", page.read_text(encoding="utf-8"), re.DOTALL | re.MULTILINE)


@pytest.mark.parametrize("page", [page for page in PAGES if examples(page)], ids=lambda page: page.name)
def test_the_examples_run(page, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    names = {}
    for example in examples(page):
        exec(compile(example, str(page), "exec"), names)


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links_lead_to_files(page):
    targets = re.findall(r"\]\((?!https?:|#)([^)#]+)", page.read_text(encoding="utf-8"))
    assert [target for target in targets if not (page.parent / target).exists()] == []


def test_every_preset_is_documented_and_every_documented_setting_exists():
    text = "".join((ROOT / "docs" / name).read_text(encoding="utf-8") for name in ("training.md", "reproducing.md"))
    assert [name for name in presets() if f"`{name}`" not in text] == []
    named = set(re.findall(rf"[` \"]((?:{'|'.join(Config.model_fields)})\.[a-z_.]+)[`=]", text))
    assert named and named - {"model.safetensors"} <= flatten(Config().model_dump()).keys()


def test_help_imports_nothing_heavy():
    trace = subprocess.run([sys.executable, "-X", "importtime", "-m", "rgl", "--help"], capture_output=True, text=True)
    imported = {line.rpartition("|")[2].strip() for line in trace.stderr.splitlines()}
    assert "describe" in trace.stdout and "typer" in imported
    assert not imported & {"torch", "numpy", "spacy", "transformers", "av", "h5py", "pydantic"}


def test_every_setting_of_the_grounder_is_documented():
    page = (ROOT / "docs/grounding.md").read_text(encoding="utf-8")
    assert [name for name in flatten(GrounderSettings().model_dump()) if f"`{name}`" not in page] == []
