"""The official Java programs of SPICE and METEOR 1.5, from the `coco` extra. Each is run once over all items."""

import json
import os
import shutil
import subprocess
import tempfile
from collections.abc import Sequence
from pathlib import Path

import numpy as np

from rgl.core.errors import InputError
from rgl.metrics.coco_extra import program_folder
from rgl.metrics.meteor.score import COLUMNS, without_whole_chunks
from rgl.metrics.scores import warn

# Under a locale with decimal commas, or an ASCII one, the programs misread and miswrite.
_LOCALE = ["-Duser.language=en", "-Duser.country=US", "-Dfile.encoding=UTF-8"]
_TIMEOUT_VARIABLE = "RGL_JAVA_TIMEOUT"


def java_missing() -> str | None:
    """None if Java is installed, or else the end of a sentence that says how to get it."""
    return None if _java() else "needs Java: install it (apt install default-jdk-headless), or set JAVA_HOME"


def _java() -> str | None:
    home = os.environ.get("JAVA_HOME")
    return (home and shutil.which("java", path=Path(home) / "bin")) or shutil.which("java")


def _run(name: str, arguments: Sequence[str | Path], text: str, seconds: float) -> str:
    """Java's output. All input is written and all output read together, so no pipe can fill and block."""
    try:
        seconds = float(os.environ.get(_TIMEOUT_VARIABLE, seconds))
    except ValueError:
        raise InputError(f"{_TIMEOUT_VARIABLE} is not a number; set it to seconds, or unset it") from None
    command = [str(_java()), *_LOCALE, *map(str, arguments)]
    try:
        done = subprocess.run(
            command, input=text, capture_output=True, encoding="utf-8", errors="replace", timeout=seconds, check=False
        )
    except subprocess.TimeoutExpired:
        raise TimeoutError(
            f"{name} was stopped after {seconds:.0f} s; set {_TIMEOUT_VARIABLE} to more seconds, or pass --no-coco"
        ) from None
    if done.returncode:
        lines = (done.stderr + done.stdout).strip().splitlines() or ["no message"]
        cause = next((line for line in lines if "Exception" in line or "Error" in line), lines[-1])
        raise ChildProcessError(f"{name} failed ({cause[:200]}); check Java and its memory, or pass --no-coco")
    return done.stdout


def _one_field(text: str) -> str:
    """METEOR reads an item a line, with `|||` between its sentences."""
    return " ".join(text.replace("|||", " ").split())


def meteor_statistics(items: Sequence[Sequence[str]]) -> np.ndarray:
    """METEOR's counts [items, 23] for each (candidate, references...). They add up over a corpus."""
    lines = [" ||| ".join(["SCORE", *map(_one_field, [*item[1:], item[0]])]) + "\n" for item in items]
    places = {line: place for place, line in enumerate(dict.fromkeys(lines))}
    text = "".join(places)
    arguments: list[str | Path] = ["-Xmx2G", "-jar", program_folder("meteor") / "meteor-1.5.jar"]
    output = _run("METEOR", [*arguments, "-", "-", "-stdio", "-l", "en", "-norm"], text, 300 + len(text) / 2000)
    # Java itself may write warnings among the answers.
    answers = [line.split() for line in output.splitlines() if line[:1].isdigit()]
    if len(answers) != len(places) or any(len(answer) != COLUMNS for answer in answers):
        raise ChildProcessError(f"METEOR answered {len(answers)} of {len(places)} items; reinstall the coco extra")
    return without_whole_chunks(np.array(answers, dtype=float))[[places[line] for line in lines]]


def spice(items: Sequence[Sequence[str]]) -> list[float] | None:
    """SPICE of each (candidate, references...); or None, with a warning that says why there is none."""
    folder = program_folder("spice")
    if problem := java_missing():
        warn(f"SPICE is left out, because it {problem}")
        return None
    if not all((folder / "lib" / f"stanford-corenlp-3.6.0{part}.jar").is_file() for part in ("", "-models")):
        warn("SPICE is left out; to download its parser, run: python -m pycocoevalcap.spice.get_stanford_models")
        return None
    places = {item: place for place, item in enumerate(dict.fromkeys(map(tuple, items)))}
    try:
        scores = _spice(folder / "spice-1.0.jar", list(places))
    except (ChildProcessError, TimeoutError) as error:
        warn(f"SPICE is left out: {error}")
        return None
    return [scores[places[tuple(item)]] for item in items]


def _spice(jar: Path, items: Sequence[Sequence[str]]) -> list[float]:
    with tempfile.TemporaryDirectory() as folder:
        given, answer = Path(folder, "in.json"), Path(folder, "out.json")
        records = [{"image_id": place, "test": item[0], "refs": item[1:]} for place, item in enumerate(items)]
        given.write_text(json.dumps(records), encoding="ascii")
        _run("SPICE", ["-Xmx8G", *_spice_arguments(jar, given, answer)], "", 600 + 2 * sum(map(len, items)))
        try:
            scores = {row["image_id"]: row["scores"]["All"]["f"] for row in json.loads(answer.read_bytes())}
            # The F-score of no tuples is null.
            return [float(scores[place] or 0) for place in range(len(items))]
        except (OSError, ValueError, LookupError, TypeError):
            raise ChildProcessError("SPICE gave no score for some items; check Java and its memory") from None


def _spice_arguments(jar: Path, given: Path, answer: Path) -> list[str | Path]:
    official: list[str | Path] = ["-jar", jar, given, "-out", answer, "-silent"]
    try:
        modules = _run("Java", ["--list-modules"], "", 60)
    except ChildProcessError:  # Java 8 has no modules
        return official
    # SPICE's libraries reflect on these packages, which Java 17 closes.
    packages = ("lang", "math", "net", "text", "util", "util.concurrent")
    opened = [f"--add-opens=java.base/java.{package}=ALL-UNNAMED" for package in packages]
    if "jdk.scripting.nashorn" in modules:
        return [*opened, *official]
    if "jdk.compiler" not in modules:
        raise ChildProcessError("from Java 15 on it needs a JDK; install one (apt install default-jdk-headless)")
    return [*opened, "-cp", jar, Path(__file__).with_name("RunSpice.java"), given, answer]
