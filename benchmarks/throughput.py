"""The throughput of `rgl describe` over a folder of clips, beside another checkout's and beside plain `generate`.

    python benchmarks/throughput.py FOLDER [--against CHECKOUT] [--keep DIR] [-- OPTIONS OF DESCRIBE]
    python benchmarks/throughput.py FOLDER --share bundled-video

Each clip's first ten seconds are one segment. Each way runs in a fresh process, and its time includes loading. Plain
`generate` writes one sentence from the same three frames, and finds no boxes. `--keep` saves
each way's lines.

`--share` gives the share of a loaded run's time that goes on its pretrained networks.
"""

import argparse
import cProfile
import json
import os
import pstats
import subprocess
import sys
import time
from pathlib import Path

SECONDS = 10
QUESTION = "Describe this video in one short sentence."


def generate(folder: Path) -> None:
    from rgl.inference.shots import read_shots
    from rgl.inference.writers.video_language import VideoLanguageWriter
    from rgl.inference.writers.writer import DEFAULT_WRITER
    from rgl.media import files_in, open_media

    network, processor = VideoLanguageWriter(DEFAULT_WRITER)._model
    ends = [processor.tokenizer.convert_tokens_to_ids("."), network.generation_config.eos_token_id]
    for path in files_in(folder):
        (shot,) = read_shots(open_media(path), [(0, SECONDS)], VideoLanguageWriter.frames)
        content = [*({"type": "image"} for _ in shot.images), {"type": "text", "text": QUESTION}]
        prompt = processor.apply_chat_template([{"role": "user", "content": content}], add_generation_prompt=True)
        inputs = processor(text=prompt, images=[list(shot.images)], return_tensors="pt")
        inputs = inputs.to(network.device, network.dtype)
        written = network.generate(**inputs, do_sample=False, max_new_tokens=60, eos_token_id=ends)
        text = processor.decode(written[0, inputs["input_ids"].shape[1] :], skip_special_tokens=True)
        print(json.dumps({"file": str(path), "paragraph": text.strip()}))


def measure(name: str, arguments: list[str], checkout: Path, keep: Path | None) -> None:
    began, paths = time.perf_counter(), {"PYTHONPATH": str(checkout)}
    process = subprocess.Popen(
        [sys.executable, *arguments], cwd=checkout, env=os.environ | paths, stdout=subprocess.PIPE
    )
    lines = process.stdout.read().splitlines(keepends=True)
    _, status, used = os.wait4(process.pid, 0)
    if status:
        raise SystemExit(f"{name} failed")
    seconds = (time.perf_counter() - began) / len(lines)
    print(f"{name}: {seconds:.2f} s a clip, of {len(lines)}; peak memory {used.ru_maxrss * 1024 / 1e9:.2f} GB")
    if keep:
        (keep / f"{name}.jsonl").write_bytes(b"".join(lines))


def share(folder: Path, run: str) -> None:
    import rgl
    from rgl.media import files_in

    model, (first, *others) = rgl.load(run), files_in(folder)
    model.describe_file(first, [(0, SECONDS)])
    with cProfile.Profile() as profile:
        began = time.perf_counter()
        list(model.describe_files(others, [(0, SECONDS)]))
        whole = time.perf_counter() - began
    times = pstats.Stats(profile).stats.items()
    encoding = sum(row[3] for (file, _, name), row in times if name == "_encode" and "graph_builders" in file)
    print(f"{run}: {whole / len(others):.2f} s a clip, of which {encoding / whole:.0%} in its pretrained networks")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("folder", type=lambda name: Path(name).resolve())
    parser.add_argument("options", nargs="*")
    parser.add_argument("--against", type=lambda name: Path(name).resolve())
    parser.add_argument("--keep", type=Path)
    parser.add_argument("--share", metavar="RUN")
    parser.add_argument("--generate", action="store_true", help=argparse.SUPPRESS)
    options, here = parser.parse_intermixed_args(), Path(__file__).resolve()
    if options.generate:
        return generate(options.folder)
    if options.share:
        return share(options.folder, options.share)
    describe = ["-m", "rgl", "describe", str(options.folder), "--segments", f"0-{SECONDS}", "--json"]
    measure("describe", [*describe, *options.options], here.parents[1], options.keep)
    measure("generate", [str(here), str(options.folder), "--generate"], here.parents[1], options.keep)
    if options.against:
        measure("against", describe, options.against, options.keep)
    return None


if __name__ == "__main__":
    main()
