"""A run's sentences with the graph grounder's boxes, so that a thing that is not there gets none."""

from dataclasses import replace

from rgl.inference.description import SegmentDescription
from rgl.inference.grounding.grounder import Grounder
from rgl.inference.loaded_run import LoadedRun
from rgl.inference.shots import Shot


class CheckedRun(Grounder):
    """Takes the place of a run's own grounding. A sentence of the run's keeps its frame graphs and its selection."""

    def __init__(self, run: LoadedRun, judge: Grounder) -> None:
        self._run, self._judge, self.window = run, judge, judge.window

    def ground(self, shot: Shot, text: str) -> SegmentDescription:
        """The judge looks for the run's own sentence on the frames that the detector has already seen."""
        if (written := self._run.written(shot, text)) is None:
            return (self._judge if text else self._run).ground(shot, text)
        segment, detected = written
        images = dict(zip(shot.times, shot.images, strict=True))
        judged = self._judge.ground(
            replace(shot, times=detected, images=tuple(map(images.__getitem__, detected))), text
        )
        groundings = (replace(found, frame=segment.times.index(found.time)) for found in judged.groundings)
        return replace(segment, groundings=tuple(groundings), absent=judged.absent)

    def frame_count(self, seconds: float) -> int:
        """As many as the judge wants."""
        return self._judge.frame_count(seconds)
