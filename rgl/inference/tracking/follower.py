"""Following one shot's objects with SAM 2, a window at a time."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, field
from itertools import chain

import numpy as np
from scipy.optimize import linear_sum_assignment

from graph_builders.frames.boxes import box_centre, box_iou
from rgl.inference.masks import fit_mask
from rgl.inference.tracking.sam2 import Encoding, Sam2, Segmentation
from rgl.inference.tracking.windows import Detection, Window, spread
from rgl.inference.video_graph import TrackPoint

_SAME_OBJECT = 0.5  # The IoU above which two boxes are of one object.
_STEPS, _HALVINGS = 2, 2  # SAM 2's steps between key frames, and how often a step may be halved.
_STEADY = 0.6  # A step is halved if the box after it has a lower IoU with the last box, and with the expected one.
_REACH = 0.3  # How far from its expected place an object is looked for, in frame sides a second.
_GROWTH = 1.5  # The factor by which an object's body may grow or shrink in a second.
_LONGEST_GAP = 5.0  # In seconds.
_MOST_STARTS, _MOST_TRACKS = 2, 12  # For a word in a window; and at once, beyond which only words start tracks.


@dataclass(frozen=True)
class Trail:
    """What following an object needs: SAM 2's memory of its prompt and of its latest frame, and its motion then.

    Its `body` is a box whose size changes only slowly, so that it coasts on while the mask takes in a look-alike.
    """

    past: tuple[Segmentation, ...]
    time: float
    body: np.ndarray
    velocities: np.ndarray = field(default_factory=lambda: np.zeros((2, 4)))

    def expected(self, time: float) -> np.ndarray:
        """[2, 4], its box and its body."""
        return [self.past[-1].box, self.body] + self.velocities * (time - self.time)

    def after(self, found: Segmentation, time: float) -> "Trail":
        seconds, size, seen = time - self.time or 1e-3, self.body[2:] - self.body[:2], found.box[2:] - found.box[:2]
        size = seen.clip(size / _GROWTH ** abs(seconds), size * _GROWTH ** abs(seconds))
        slack, middle = abs(seen - size) / 2, box_centre(found.box)
        centre = box_centre(self.expected(time)[1]).clip(middle - slack, middle + slack)
        shifts = [middle, centre] - box_centre(np.array([self.past[-1].box, self.body]))
        return Trail(
            (self.past[0], found), time, np.r_[centre - size / 2, centre + size / 2], np.tile(shifts, 2) / seconds
        )


@dataclass(eq=False)
class Track:
    """One object in one shot: the detections that started it, its point on each frame, and all that it explains."""

    prompts: list[Detection]
    points: dict[int, TrackPoint] = field(default_factory=dict)
    detections: list[Detection] = field(default_factory=list)

    def box(self, frame: int) -> np.ndarray:
        """Its box, which is empty where it is hidden."""
        return np.array(self.points[frame].box) if frame in self.points else np.zeros(4)

    def distance(self, frame: int) -> float:
        """How many frames it was followed for to reach this one."""
        return min(abs(start.frame - frame) for start in self.prompts) if frame in self.points else np.inf


class Follower:
    """Follows the objects of one shot, whose frames have `size` and whose key frames are `stride` frames apart."""

    def __init__(self, sam: Sam2, times: Sequence[float], stride: float, size: tuple[int, int], masks: bool) -> None:
        self._sam, self._times, self._stride, self._size, self._masks = sam, times, stride, size, masks
        self.tracks, self._trails, self._encodings = list[Track](), dict[Track, Trail](), dict[int, Encoding]()

    def add(self, window: Window) -> None:
        """Carry the open tracks through a window, and start one from each detection that none of them explains."""
        frames, self._images, tried = spread(window.keys, self._stride / _STEPS), window.images, list[Detection]()
        self._encodings = {frame: encoding for frame, encoding in self._encodings.items() if frame in window.images}
        self._trails = {track: self._follow(track, trail, frames) for track, trail in self._trails.items()}
        while start := self._next_start(window, matched := self._match(window), tried):
            tried.append(start)
            self._start(start, frames, matched)
        for found, track in matched.items():
            track.detections.append(found)
        oldest = self._times[frames[-1]] - _LONGEST_GAP
        self._trails = {track: trail for track, trail in self._trails.items() if trail.time >= oldest}

    def _match(self, window: Window) -> dict[Detection, Track]:
        """The open track that explains each detection. Two detections of one group never share a track."""
        tracks, matched = list(self._trails), dict[Detection, Track]()
        for group in window.groups if tracks else ():
            overlaps = box_iou(np.array([it.box for it in group]), np.array([it.box(group[0].frame) for it in tracks]))
            overlaps += [[found in track.prompts for track in tracks] for found in group]
            overlaps[overlaps <= _SAME_OBJECT] = 0
            pairs = zip(*linear_sum_assignment(overlaps, maximize=True), strict=True)
            matched |= {group[row]: tracks[column] for row, column in pairs if overlaps[row, column]}
        return matched

    def _next_start(self, window: Window, matched: dict[Detection, Track], tried: list[Detection]) -> Detection | None:
        """The surest detection that no track explains, words first. A one-off needs a frame that its word lacks."""
        left, starts = [it for it in chain(*window.groups) if it not in matched], Counter(it.name for it in tried)
        for found in sorted((it for it in left if it not in tried), key=lambda it: (it.item is not None, -it.score)):
            repeats = any(other.name == found.name and other.frame != found.frame for other in left)
            if found.item is None:
                is_lost = all(found.frame not in track.points for it, track in matched.items() if it.name == found.name)
                if starts[found.name] < _MOST_STARTS and (repeats or is_lost):
                    return found
            elif len(self._times) == 1 or (len(self._trails) < _MOST_TRACKS and (repeats or len(window.keys) <= 2)):
                return found
        return None

    def _start(self, prompt: Detection, frames: list[int], matched: dict[Detection, Track]) -> None:
        """Follow a detection both ways. If it proves to be the object of an open track, it starts that one again."""
        track, place, box = Track([prompt]), frames.index(prompt.frame), (prompt.box / (self._size * 2)).clip(0, 1)
        found = self._sam.segment(self._encoding(prompt.frame), box)
        self._record(track, prompt.frame, prompt.frame, found)
        self._follow(track, trail := Trail((found,), self._times[prompt.frame], found.box), frames[place::-1])
        trail = self._follow(track, trail, frames[place:])
        for old, old_trail in self._trails.items():
            if prompt.name not in {it.name for it in (*old.detections, *(it for it in matched if matched[it] is old))}:
                continue
            # The new track must lead back to where the old one began; or, if no frame shows both, look like it.
            if both := [frame for frame in frames if frame in old.points and frame in track.points]:
                overlap = _iou(old.box(frame := min(both, key=old.distance)), track.box(frame))
            else:
                gap = self._times[max(min(old.points), min(track.points))] - min(old_trail.time, trail.time)
                again = gap <= _LONGEST_GAP and self._sam.find(self._encoding(prompt.frame), old_trail.past, box, 0)
                overlap = _iou(again.box, box) if again else 0
            if overlap > _SAME_OBJECT:
                self._trails[old] = trail if track.distance(frames[-1]) < old.distance(frames[-1]) else old_trail
                old.points |= {n: point for n, point in track.points.items() if track.distance(n) < old.distance(n)}
                old.prompts.append(prompt)
                return
        self.tracks.append(track)
        self._trails[track] = trail

    def _follow(self, track: Track, trail: Trail, frames: list[int]) -> Trail:
        """Go from the first of `frames` to the last. A step is halved where the object moves fast, hides or returns."""
        last, pending = frames[0], [(frame, 0) for frame in frames[:0:-1]]
        while pending:
            (frame, halvings), was_seen = pending.pop(), last in track.points
            time, before = self._times[frame], trail.past[-1].box
            if not was_seen and abs(time - trail.time) > _LONGEST_GAP:
                break
            (expected, body), reach = trail.expected(time), _REACH * abs(time - self._times[last])
            found = self._sam.find(self._encoding(frame), trail.past, expected, reach)
            found = found and self._sam.alone(self._encoding(frame), found, body)
            steady = max(_iou(found.box, before), _iou(found.box, expected)) >= _STEADY if found else True
            if (not steady or was_seen != bool(found)) and halvings < _HALVINGS and abs(frame - last) > 1:
                pending += [(frame, halvings + 1), ((frame + last) // 2, halvings + 1)]
                continue
            if found:
                self._record(track, last, frame, found)
                trail = trail.after(found, time)
            last = frame
        return trail

    def _record(self, track: Track, last: int, frame: int, found: Segmentation) -> None:
        """Add a frame to a track, and interpolate the frames since the `last` one, if that showed the object."""
        box, part = tuple((found.box * (self._size * 2)).tolist()), tuple(found.box * (found.logits.shape[::-1] * 2))
        mask = fit_mask(found.logits, part, box, self._size) if self._masks else None
        track.points[frame] = point = TrackPoint(self._times[frame], box, frame, mask)
        for between in range(min(last, frame) + 1, max(last, frame)) if last in track.points else ():
            track.points[between] = point.toward(track.points[last], self._times[between], between)

    def _encoding(self, frame: int) -> Encoding:
        if frame not in self._encodings:
            self._encodings[frame] = self._sam.encode(self._images[frame])
        return self._encodings[frame]


def _iou(first: np.ndarray, second: np.ndarray) -> float:
    return float(box_iou(first[None], second[None]).item())
