"""Make a run a bundled model: its weights in half precision, without its checkpoint and its logs.

    python tools/bundle.py RUN [--out rgl/bundled-video]

Afterwards, measure the figures of that folder's README.md and of its page of results in docs/ again.
"""

import argparse
import shutil
from pathlib import Path

import torch

import rgl
from rgl.core.recipe import copy_recipe
from rgl.core.runs import BUNDLED, CONFIG, MANIFEST, VOCABULARY
from rgl.inference.captioner import Captioner


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("run", type=Path)
    parser.add_argument("--out", type=Path, default=Path(rgl.__file__).parent / BUNDLED)
    options = parser.parse_args()
    options.out.mkdir(parents=True, exist_ok=True)
    Captioner.load(options.run).save_weights(options.out, torch.float16)
    copy_recipe(options.run, options.out)
    for name in (CONFIG, VOCABULARY, MANIFEST):
        shutil.copyfile(options.run / name, options.out / name)
    print(f"{sum(path.stat().st_size for path in options.out.rglob('*')) / 1e6:.1f} MB")


if __name__ == "__main__":
    main()
