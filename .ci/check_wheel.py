"""Build the wheel, install it away from the checkout, and use it there as a newcomer would.

The dependencies are this environment's, so nothing large is downloaded again.
"""

import json
import os
import re
import subprocess
import sys
import tempfile
import zipfile
from pathlib import Path

ROOT = Path(__file__).parents[1]


def main() -> None:
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        subprocess.run([sys.executable, "-m", "build", "--outdir", folder, ROOT], check=True)
        (wheel,) = folder.glob("*.whl")
        check_contents(wheel)
        site = folder / "site"
        subprocess.run([sys.executable, "-m", "pip", "install", "-q", "--no-deps", "--target", site, wheel], check=True)

        def run(*command: str | Path) -> str:
            environment = os.environ | {"PYTHONPATH": str(site)}
            return subprocess.check_output(command, cwd=folder, env=environment, text=True)

        assert run(sys.executable, "-c", "import rgl; print(rgl.__file__)").startswith(str(site))
        rgl = site / "bin" / "rgl"
        print(demo := run(rgl, "demo"))
        right = {name: float(share) for name, share in re.findall(r"^(.+): ([\d.]+)% of", demo, re.MULTILINE)}
        assert min(right["Direction"], right["Context"]) >= 90 and right["Direction, frames shuffled"] < 65
        assert (folder / "demo" / "report.html").is_file()
        for model in ([], ["--model", "bundled-video"]):
            described = json.loads(run(rgl, "describe", ROOT / "docs" / "images" / "astronaut.jpg", "--json", *model))
            print(described["paragraph"])
            assert described["segments"][0]["groundings"]


def check_contents(wheel: Path) -> None:
    with zipfile.ZipFile(wheel) as archive:
        sizes = {item.filename: item.file_size for item in archive.infolist()}
    assert {name.split("/")[0] for name in sizes if ".dist-info/" not in name} == {"rgl", "graph_builders"}
    assert {f"rgl/configs/{path.name}" for path in (ROOT / "configs").iterdir()} <= sizes.keys()
    assert {"rgl/metrics/coco_objects.txt", "graph_builders/language/noun_classes.json"} <= sizes.keys()
    assert wheel.stat().st_size < 90e6 and any(re.fullmatch(r"rgl/graphs/.*\.safetensors", name) for name in sizes)
    for run in ("bundled", "bundled-video"):
        assert 0 < sum(size for name, size in sizes.items() if name.startswith(f"rgl/{run}/")) <= 30e6


if __name__ == "__main__":
    main()
