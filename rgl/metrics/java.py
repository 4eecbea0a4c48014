"""The official METEOR 1.5 and SPICE: the programs that the `coco` extra brings, each run once over all items."""

import json
import os
import shutil
import subprocess
import tempfile
from collections.abc import Sequence
from importlib.util import find_spec
from pathlib import Path

import numpy as np

from rgl.core.errors import InputError
from rgl.metrics.scores import ratio, warn

# Under a locale with decimal commas, or an ASCII one, the programs misread and miswrite.
_LOCALE = ["-Duser.language=en", "-Duser.country=US", "-Dfile.encoding=UTF-8"]
_TIMEOUT_VARIABLE = "RGL_JAVA_TIMEOUT"

# METEOR 1.5's English parameters, and its weights of exact, stem, synonym and paraphrase matches.
_ALPHA, _BETA, _GAMMA, _DELTA = 0.85, 0.2, 0.6, 0.75
_MATCH_WEIGHTS = np.array([1.0, 0.6, 0.8, 0.6])
_METEOR_COLUMNS = 23


def coco_missing() -> str | None:
    """One line on how to get METEOR and SPICE, or None if `coco=True` will work."""
    if _programs() is None:
        return "METEOR and SPICE need Java and the coco extra: pip install 'rgl-scenegraph[coco]'"
    if _java() is None:
        return "METEOR and SPICE need Java: install it (apt install default-jre-headless), or set JAVA_HOME"
    return None


def _programs() -> Path | None:
    spec = find_spec("pycocoevalcap")
    return Path(next(iter(spec.submodule_search_locations))) if spec and spec.submodule_search_locations else None


def _java() -> str | None:
    home = os.environ.get("JAVA_HOME")
    return (home and shutil.which("java", path=Path(home) / "bin")) or shutil.which("java")


def _folder(name: str) -> Path:
    if problem := coco_missing():
        raise InputError(problem)
    return Path(str(_programs())) / name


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
    arguments: list[str | Path] = ["-Xmx2G", "-jar", _folder("meteor") / "meteor-1.5.jar"]
    output = _run("METEOR", [*arguments, "-", "-", "-stdio", "-l", "en", "-norm"], text, 300 + len(text) / 2000)
    # Java itself may write warnings among the answers.
    answers = [line.split() for line in output.splitlines() if line[:1].isdigit()]
    if len(answers) != len(places) or any(len(answer) != _METEOR_COLUMNS for answer in answers):
        raise ChildProcessError(f"METEOR answered {len(answers)} of {len(places)} items; reinstall the coco extra")
    counts = np.array(answers, dtype=float)
    # A sentence that matches whole, in one chunk, has no fragmentation.
    whole = (counts[:, 21:23] == counts[:, 0:2]).all(axis=1) & (counts[:, 20] == 1)
    counts[whole, 20] = 0
    return counts[[places[line] for line in lines]]


def meteor(counts: np.ndarray) -> dict[str, np.ndarray]:
    """METEOR (Denkowski and Lavie 2014) from a corpus's summed counts [..., 23].

    Columns come in (candidate, reference) pairs: words; function words; for each kind of match, content words and
    function words matched. Then come the chunks, and the pair of all words matched.
    """
    words, function_words = counts[..., 0:2], counts[..., 2:4]
    matches = counts[..., 4:20].reshape(*counts.shape[:-1], 4, 2, 2)
    matched = np.einsum("...kws,k,w->...s", matches, _MATCH_WEIGHTS, [_DELTA, 1 - _DELTA])
    shares = ratio(matched, _DELTA * (words - function_words) + (1 - _DELTA) * function_words)
    precision, recall = shares[..., 0], shares[..., 1]
    mean = ratio(precision * recall, _ALPHA * precision + (1 - _ALPHA) * recall)
    fragmentation = ratio(counts[..., 20], counts[..., 21:23].mean(axis=-1))
    return {"METEOR": mean * (1 - _GAMMA * fragmentation**_BETA)}


def spice(items: Sequence[Sequence[str]]) -> list[float] | None:
    """SPICE of each (candidate, references...); or None, with a warning that says why there is none."""
    folder = _folder("spice")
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
