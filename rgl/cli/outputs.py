"""The files that the options of `describe`, `ground` and `detect` ask for."""

from __future__ import annotations

import os
from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from rgl.core.errors import InputError
from rgl.core.files import distinct_stems
from rgl.core.outputs import check_outputs, is_written_by_rgl, writing_output
from rgl.core.progress import note


def check_suffix(path: Path | None, option: str, *suffixes: str) -> None:
    """Refuse a name that does not fit its format. It is usually an input whose option lost its own value."""
    if path is not None and path.suffix.lower() not in suffixes:
        raise InputError(f"{path}: is no name for {option}; give a file that ends in {suffixes[0]}")


def check_page_name(report: Path | None) -> None:
    """The same for `--report`."""
    check_suffix(report, "--report", ".html", ".htm")


@dataclass(frozen=True, kw_only=True)
class Outputs:
    """Each field is the option of its name. `report` and `coco` cover all inputs, and the folders get a file each."""

    report: Path | None = None
    coco: Path | None = None
    subtitles: Path | None = None
    annotate: Path | None = None
    picture: Path | None = None
    mot: Path | None = None
    overwrite: bool = False

    def inputs(self, paths: Sequence[Path]) -> list[Path]:
        """The files that paths stand for, less the command's own drawings, which a pattern such as *.png matches."""
        from rgl.media import files_in

        files = [file for path in paths for file in files_in(path) or [path]]
        kinds = [self._paths(file.stem, is_video).values() for file in files for is_video in (False, True)]
        outputs = {os.path.realpath(path) for kind in kinds for path in kind}
        return [file for file in files if not (os.path.realpath(file) in outputs and is_written_by_rgl(file))]

    def check(self, files: Sequence[Path], *other_inputs: Path | None) -> list[str]:
        """Refuse, before any work, what cannot or must not be written. Gives the name of each file's outputs."""
        check_page_name(self.report)
        check_suffix(self.coco, "--coco", ".json")
        stems = distinct_stems(file.stem for file in files)
        planned = (path for file, stem in zip(files, stems, strict=True) for path in self._planned(file, stem))
        check_outputs([self.report, self.coco, *planned], [*files, *other_inputs], self.overwrite)
        return stems

    def write_description(self, description: Any, stem: str) -> None:
        """Write the outputs of one described file."""
        paths = self._paths(stem, is_video=description.segments[-1].end > 0)
        for writer, path in paths.items():
            self._write(writer, description, path)

    def write_graph(self, graph: Any, stem: str) -> None:
        """Write the boxes of one file's scene graph."""
        self._write("write_mot", graph, self._paths(stem, is_video=False).get("write_mot"))

    def draw_graph(self, image: Any, graph: Any, stem: str) -> None:
        """Draw a scene graph over its frame."""
        from graph_builders.frames import draw_frame_graph

        with writing_output(path := self._paths(stem, False)["picture"], overwrite=self.overwrite) as temporary:
            draw_frame_graph(image, graph).save(temporary)
        note(f"Drew {path}")

    def write_all(self, results: Any, **coco_options: Any) -> None:
        """Write the outputs that cover all the files, if any file was read."""
        if results:
            self._write("write_coco", results, self.coco, **coco_options)
            self._write("write_page", results, self.report)

    def _write(self, writer: str, result: Any, path: Path | None, **options: Any) -> None:
        if path is not None:
            from rgl import report

            getattr(report, writer)(result, path, overwrite=self.overwrite, **options)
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
