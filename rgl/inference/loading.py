"""Choosing the parts of the pipeline. Nothing after this asks which kind of part it was given."""

import re
from collections.abc import Sequence
from functools import partial
from pathlib import Path

from graph_builders.checksums import checksum, fingerprint
from rgl.core.errors import InputError
from rgl.core.runs import BUNDLED_RUNS, CONFIG, open_run
from rgl.data.extractor import Networks
from rgl.inference.checked_run import CheckedRun
from rgl.inference.checker import Checker
from rgl.inference.describer import Describer
from rgl.inference.editor import checking_editor, first_draft
from rgl.inference.frame_graphs import choose_graph_builder
from rgl.inference.graph_builder import GraphBuilder
from rgl.inference.grounding.grounder import Grounder
from rgl.inference.loaded_run import LoadedRun
from rgl.inference.paragraph.appearance import by_colour, by_detector
from rgl.inference.tracking.sam2_tracker import Sam2Tracker
from rgl.inference.tracking.tracker import Tracker
from rgl.inference.writers.server import ServerWriter, without_credentials
from rgl.inference.writers.writer import DEFAULT_WRITER, Writer, find_writer


def load_describer(
    model: str | Path | None,
    networks: Networks,
    *,
    overrides: Sequence[str],
    detail: str,
    refine: bool,
    server: str | None,
    writer: str | Writer | None,
    grounder: str | Path | Grounder | None,
    graph_builder: str | Path | GraphBuilder | None,
    tracker: Tracker | None,
) -> Describer:
    """The pipeline for the arguments of `rgl.load`. A run fills each place that is not given a part of its own."""
    if detail not in ("short", "long"):
        raise InputError(f"no level of detail is called {detail!r}; choose short or long")
    if writer is None and model is not None and (server is not None or names_writer(model)):
        model, writer = None, str(model)
    if server is not None and not isinstance(writer, str):
        raise InputError("a server needs the name of one of its models; give it with --model")
    if detail == "long" and model is not None and writer is None:
        raise InputError(f"a run writes one sentence a segment; for more, name a model such as {DEFAULT_WRITER}")

    run = None if model is None else LoadedRun(model, networks, overrides if writer is None else ())
    folder, given = (grounder, None) if isinstance(grounder, str | Path) else (None, grounder)
    checker = Checker(networks, folder)
    of_run: Grounder | None = run
    if run is not None and run.checked:
        of_run = CheckedRun(run, checker.grounder) if writer is None else None
    chosen_grounder = given or (None if folder else of_run) or checker.grounder
    edits = refine and chosen_grounder is checker.grounder  # Only this grounder can say that a claim is false.
    detects = chosen_grounder is checker.grounder or isinstance(chosen_grounder, CheckedRun)
    chosen_writer = writer or run or DEFAULT_WRITER
    if isinstance(chosen_writer, str):
        chosen_writer = load_writer(chosen_writer, networks, overrides, detail, edits, server)
    settings = [list(overrides), detail, edits, server and without_credentials(server), chosen_writer.name]
    parts = [model, writer, grounder, graph_builder, tracker, networks.detector, networks.frame_encoder]
    return Describer(
        writer=chosen_writer,
        editor=checking_editor(checker.check_shot) if edits else first_draft,
        grounder=chosen_grounder,
        look=partial(by_detector, checker.grounder) if detects else by_colour,
        graph_builder=choose_graph_builder(graph_builder or model, networks),
        tracker=tracker or Sam2Tracker(networks),
        checker=checker,
        identify=lambda: fingerprint(checker.fingerprint, settings, list(map(identity, parts))),
    )


def names_writer(model: str | Path) -> bool:
    """Whether a name is a writer's and not a run's: a registered one, a transformers folder, or a name on the Hub.

    `runs/absent` is taken for a run where `runs` is a folder, so that a mistyped run is refused as one.
    """
    if (path := Path(model)).exists():
        return (path / "config.json").is_file()
    on_hub = isinstance(model, str) and re.fullmatch(r"\w[\w.-]*/[\w.-]+", model) and not path.parent.exists()
    return bool(on_hub or find_writer(str(model)))


def load_writer(
    name: str,
    networks: Networks,
    overrides: Sequence[str] = (),
    detail: str = "short",
    edited: bool = True,
    server: str | None = None,
) -> Writer:
    """A server's model, a registered writer, or a video-language model. Drafts are of use only to an editor."""
    drafts = [] if edited else ["search.drafts=1"]
    if server is not None:
        return ServerWriter(name, server, overrides=[*overrides, *drafts], detail=detail)
    device, precision = networks.device, networks.precision
    if (maker := find_writer(name)) is not None:
        return maker(name, device=device, precision=precision, overrides=overrides, detail=detail)
    if "/" not in name and not Path(name).is_dir():
        raise InputError(f"no writer is called {name!r}; give a model's full name or folder, or register yours")
    from rgl.inference.writers.video_language import VideoLanguageWriter

    return VideoLanguageWriter(name, device=device, precision=precision, overrides=[*overrides, *drafts], detail=detail)


def identity(part: object) -> str | None:
    """What tells a part from others: a model's files, a name, or an object's class and its `fingerprint`."""
    if isinstance(part, str | Path):
        folder = open_run(part) if str(part) in BUNDLED_RUNS else Path(part)
        return fingerprint(*map(checksum, _model_files(folder))) if folder.is_dir() else str(part)
    return None if part is None else f"{type(part).__qualname__} {getattr(part, 'fingerprint', '')}"


def _model_files(folder: Path) -> list[Path]:
    """The weights and a run's settings. A job's outputs may lie in the same folder."""
    return sorted([*folder.rglob("*.safetensors"), *folder.glob(CONFIG)])
