"""Install the library from its wheel and from its git URL, away from the checkout, and use it as a newcomer would.

The dependencies are this environment's, so nothing large is downloaded again. The git URL gives the last commit.
"""

import argparse
import json
import os
import re
import subprocess
import sys
import tempfile
from pathlib import Path

from PIL import Image

from rgl.media import write_frames

ROOT = Path(__file__).resolve().parents[1]
LARGEST_WHEEL = 90e6  # PyPI takes 100 MB.


def install(requirement: str | Path, site: Path) -> None:
    subprocess.run(
        [sys.executable, "-m", "pip", "install", "-q", "--no-deps", "--target", site, requirement], check=True
    )
    assert run(site, "-c", "import rgl; print(rgl.__file__)").startswith(str(site))


def run(site: Path, *arguments: str | Path) -> str:
    environment = os.environ | {"PYTHONPATH": str(site)}
    return subprocess.check_output([sys.executable, *arguments], cwd=site.parent, env=environment, text=True)


def check_contents(site: Path) -> None:
    """Every file of the two packages and every preset is installed, and nothing else."""
    listed = ["git", "ls-files", "--cached", "--others", "--exclude-standard", "rgl", "graph_builders", "configs"]
    names = subprocess.check_output(listed, cwd=ROOT, text=True).splitlines()
    wanted = {re.sub("^configs/", "rgl/configs/", name) for name in names if (ROOT / name).exists()}
    installed = {path.relative_to(site).as_posix() for path in site.rglob("*") if path.is_file()}
    installed = {name for name in installed if not re.search(r"__pycache__|\.dist-info/|^bin/", name)}
    assert installed == wanted, installed ^ wanted


def check_describing(site: Path, *options: str) -> None:
    clip, photo = site.parent / "clip.mp4", Image.open(ROOT / "docs/images/astronaut.jpg").convert("RGB")
    write_frames(clip, [(time, photo.resize((256, 256))) for time in (0, 0.5)], (256, 256), 2)
    described = json.loads(run(site, site / "bin/rgl", "describe", clip, "--json", *options))
    print(described["paragraph"])
    assert described["segments"][0]["groundings"]


def check_demo(site: Path) -> None:
    print(demo := run(site, site / "bin/rgl", "demo"))
    right = {name: float(share) for name, share in re.findall(r"^(.+): ([\d.]+)% of", demo, re.MULTILINE)}
    assert min(right["Direction"], right["Context"]) >= 90 and right["Direction, frames shuffled"] < 65
    assert (site.parent / "demo/report.html").is_file()


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--quick", action="store_true", help="leave out the demo and the default writer")
    quick = parser.parse_args().quick
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name).resolve()
        subprocess.run([sys.executable, "-m", "build", "--outdir", folder, ROOT], check=True)
        (wheel,) = folder.glob("*.whl")
        assert wheel.stat().st_size < LARGEST_WHEEL
        install(wheel, from_wheel := folder / "from-wheel")
        check_contents(from_wheel)
        check_describing(from_wheel, "--model", "bundled-video", "--report", "page.html")
        assert (folder / "page.html").is_file()
        install(f"git+{ROOT.as_uri()}", from_git := folder / "from-git")
        check_describing(from_git, "--model", "bundled-video")
        if not quick:
            check_describing(from_wheel, "--track")
            check_demo(from_wheel)


if __name__ == "__main__":
    main()
