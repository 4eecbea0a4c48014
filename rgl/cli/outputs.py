"""The files that a command's options ask for: refusing them before the work, and writing them after it."""

import os
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import typer

from rgl.core.errors import InputError
from rgl.core.files import distinct_stems
from rgl.core.outputs import (
    check_apart,
    check_outputs,
    is_written_by_rgl,
    was_output,
    write_output_json,
    writing_output,
)
from rgl.core.processes import is_first
from rgl.core.progress import note


def check_page_name(report: Path | None) -> None:
    """Refuse a page that a browser would not open. Such a name is usually an input that the option took."""
    if report is not None and report.suffix.lower() not in (".html", ".htm"):
        raise InputError(f"{report}: is no name for a page; give --report a file that ends in .html")


@dataclass(frozen=True, kw_only=True)
class Outputs:
    """Each field is the option of its name. The first four are files, and the next four get a file for each input."""

    out: Path | None = None
    report: Path | None = None
    coco: Path | None = None
    summary: Path | None = None
    subtitles: Path | None = None
    annotate: Path | None = None
    picture: Path | None = None
    mot: Path | None = None
    overwrite: bool = False

    def inputs(self, paths: Sequence[Path]) -> list[Path]:
        """The files that paths stand for, less the command's own drawings, which a pattern such as *.png matches."""
        from rgl.media import files_in

        files = [file for path in paths for file in files_in(path) or [path]] if is_first() else []
        kinds = (self._paths(file.stem, is_video) for file in files for is_video in (False, True))
        outputs = {os.path.realpath(path) for kind in kinds for path in kind.values()}
        return [file for file in files if not (os.path.realpath(file) in outputs and is_written_by_rgl(file))]

    def check(self, files: Sequence[Path], *others: str | Path | None) -> list[str]:
        """Refuse what cannot or must not be written, and give the name of each file's outputs.

        `others` are the other files that the command reads, and folders of them, such as a run.
        """
        check_page_name(self.report)
        if self.coco is not None and self.coco.suffix.lower() != ".json":
            raise InputError(f"{self.coco}: is no name for a COCO file; give --coco a file that ends in .json")
        stems = distinct_stems(file.stem for file in files)
        if is_first():
            paths = [path for path in (self.report, self.coco, self.summary) if path is not None]
            paths += [path for file, stem in zip(files, stems, strict=True) for path in self._planned(file, stem)]
            inside = [path for other in others if other and os.path.isdir(other) for path in Path(other).iterdir()]  # noqa: PTH112
            read = [*files, *others, *(path for path in inside if not was_output(path))]
            check_apart([*paths, *filter(None, [self.out])], read)
            check_outputs(paths, overwrite=self.overwrite)
        return stems

    def finish(self, job: Any, stems: Sequence[str], take: Callable[[Any, str], None]) -> None:
        """Do a job, and `take` each result with its name. A file that fails is reported, and the rest are done."""
        from rgl.inference import FailedFile

        errors = []
        for result, stem in zip(job, stems, strict=True):
            try:
                if isinstance(result, FailedFile):
                    raise InputError(result.error)
                take(result, stem)
            except InputError as error:
                note(f"rgl: {error}")
                errors.append(str(error))
        self.write_all(job.results())
        if errors and self.out is not None:  # The notes that named them may have scrolled away long ago.
            raise InputError(f"{len(errors):,} of {len(stems):,} files failed, starting with {errors[0]}")
        if errors:
            raise typer.Exit(2)

    def write_description(self, description: Any, stem: str) -> None:
        """Write the outputs of one described file."""
        for writer, path in self._paths(stem, is_video=description.segments[-1].end > 0).items():
            self._write(writer, description, path)

    def write_graph(self, result: Any, stem: str, time: float | None) -> None:
        """Write the outputs of one file's scene graph. The picture of a video's graph shows the frame at `time`."""
        from rgl.inference import VideoGraph

        paths, is_tracked = self._paths(stem, is_video=False), isinstance(result, VideoGraph)
        self._write("write_mot", result if is_tracked else result.graph, paths.get("write_mot"))
        if (path := paths.get("picture")) is not None:
            from graph_builders.frames import draw_frame_graph
            from graph_builders.frames.picture import graph_colour
            from rgl.inference.detection import read_frame
            from rgl.report.canvas import tint_masks

            image, time = read_frame(result.file, time)
            graph = result.to_scene_graph(time or 0.0) if is_tracked else result.graph
            shown = [point for item in result.objects if (point := item.point_at(time or 0.0))] if is_tracked else []
            image = tint_masks(image, [(point.mask, graph_colour(n)) for n, point in enumerate(shown) if point.mask])
            with writing_output(path, overwrite=self.overwrite) as temporary:
                draw_frame_graph(image, graph).save(temporary)
            note(f"Drew {path}")

    def write_all(self, results: Sequence[Any]) -> None:
        """Write the outputs that cover all the files, if any file was read."""
        if results:
            self._write("write_coco", results, self.coco)
            self._write("write_page", results, self.report)

    def write_checks(self, results: Iterable[Any], summary: Any) -> None:
        """Write the outputs of checked captions."""
        if self.summary is not None:
            write_output_json(self.summary, summary.to_dict(), self.overwrite)
            note(f"Wrote {self.summary}")
        self._write("write_check_page", results, self.report)

    def _write(self, writer: str, result: Any, path: Path | None) -> None:
        if path is not None:
            from rgl import report

            getattr(report, writer)(result, path, overwrite=self.overwrite)
            note(f"Wrote {path}")

    def _paths(self, stem: str, is_video: bool) -> dict[str, Path]:
        """One file's outputs, by the name of their writer."""
        if is_video:
            names = {"write_subtitles": (self.subtitles, "vtt"), "write_video": (self.annotate, "boxes.mp4")}
        else:
            names = {"write_picture": (self.annotate, "boxes.png")}
        names |= {"picture": (self.picture, "graph.png"), "write_mot": (self.mot, "txt")}
        return {writer: folder / f"{stem}.{end}" for writer, (folder, end) in names.items() if folder is not None}

    def _planned(self, file: Path, stem: str) -> Iterator[Path]:
        """The outputs that a file will get. It is opened only if one that depends on its kind is already there."""
        from rgl.media import probe

        of_photo, of_video = ({*self._paths(stem, is_video).values()} for is_video in (False, True))
        if not any(map(os.path.lexists, of_photo ^ of_video)):
            yield from sorted(of_photo | of_video)
            return
        with suppress(InputError):  # A file that cannot be read gets no outputs.
            yield from sorted(of_photo if probe(file).is_photo else of_video)
