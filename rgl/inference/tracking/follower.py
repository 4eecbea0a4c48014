"""Following one shot's objects with SAM 2, a window at a time."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from itertools import chain, pairwise

import numpy as np

from graph_builders.frames.boxes import box_centre
from rgl.inference.masks import fit_mask
from rgl.inference.tracking.sam2 import Encoding, Sam2, Segmentation
from rgl.inference.tracking.tracks import SAME_OBJECT, Detection, Track, iou, match
from rgl.inference.tracking.windows import Window

_STEPS, _HALVINGS = 2, 2  # SAM 2's steps between key frames, and how often a step may be halved.
_STEADY = 0.6  # A step is halved if the object's box before it and after it have a lower IoU.
_REACH = 0.3  # How far from its expected place an object is looked for, in frames a second.
_MEMORIES = 1  # The latest frames that SAM 2 remembers, besides the prompted one.
_LONGEST_GAP = 5.0  # In seconds.
_MOST_STARTS, _MOST_TRACKS = 3, 12  # For a word in a window; and at once, beyond which only words start tracks.


@dataclass(frozen=True)
class Trail:
    """What following an object needs: SAM 2's memories of it, when it was last seen, and its velocity then."""

    past: tuple[Segmentation, ...]
    time: float
    velocity: tuple[float, float] = (0, 0)

    def expected(self, time: float) -> np.ndarray:
        return self.past[-1].box + np.tile(self.velocity, 2) * (time - self.time)

    def after(self, found: Segmentation, time: float) -> "Trail":
        velocity = (box_centre(found.box) - box_centre(self.past[-1].box)) / (time - self.time)
        return Trail((self.past[0], *(*self.past[1:], found)[-_MEMORIES:]), time, tuple(velocity))


class Follower:
    """Follows the objects of one shot. With the frames' `mask_size`, its `tracks` get masks."""

    def __init__(self, sam: Sam2, times: Sequence[float], interval: float, mask_size: tuple[int, int] | None) -> None:
        self._sam, self._times, self._step, self._mask_size = sam, times, interval / _STEPS, mask_size
        self.tracks: list[Track] = []
        self._trails: dict[Track, Trail] = {}

    def add(self, window: Window) -> None:
        """Carry the open tracks through a window, and start one from each detection that none of them explains."""
        self._images, self._encodings = window.images, dict[int, Encoding]()
        frames, tried = self._plan(window), list[Detection]()
        for track, trail in self._trails.items():
            self._trails[track] = self._follow(track, trail, frames)
        detections = sorted(chain(*window.detections), key=lambda found: (found.word is None, -found.score))
        while True:
            matched = match(window.detections, list(self._trails), self._times)
            if not (start := self._next_start(detections, matched, tried)):
                break
            tried.append(start)
            self._start(start, frames, matched)
        for found, track in matched.items():
            track.detections.append(found)
        now = self._times[frames[-1]]
        self._trails = {track: trail for track, trail in self._trails.items() if now - trail.time <= _LONGEST_GAP}

    def _plan(self, window: Window) -> list[int]:
        """The frames that SAM 2 always sees: the window's ends, those with detections, and enough between them."""
        fixed = sorted({min(window.images), max(window.images), *(it.frame for it in chain(*window.detections))})
        frames = set(fixed)
        for first, last in pairwise(fixed):
            steps = round((self._times[last] - self._times[first]) / self._step)
            frames.update(np.linspace(first, last, steps + 1).round().astype(int).tolist())
        return sorted(frames)

    def _next_start(
        self, detections: list[Detection], matched: dict[Detection, Track], tried: list[Detection]
    ) -> Detection | None:
        """The surest detection that no track explains, and that is no one-off beside a track or among many frames."""
        starts, keys = Counter(found.word for found in tried), len({found.frame for found in detections if found.item})
        for found in (found for found in detections if found not in matched and found not in tried):
            namesakes = [other for other in detections if other.name == found.name]
            repeats = any(other not in matched and other.frame != found.frame for other in namesakes)
            if found.word is None:
                if len(self._times) == 1 or (len(self._trails) < _MOST_TRACKS and (repeats or keys <= 2)):
                    return found
            elif starts[found.word] < _MOST_STARTS:
                tracks = {matched[other] for other in namesakes if other in matched}
                if repeats or all(track.boxes.get(found.frame) is None for track in tracks):
                    return found
        return None

    def _start(self, prompt: Detection, frames: list[int], matched: dict[Detection, Track]) -> None:
        """Follow a detection both ways. If it proves to be the object of an open track, the two are joined."""
        track, place = Track([prompt]), frames.index(prompt.frame)
        found = self._sam.segment(self._encoding(prompt.frame), prompt.box)
        self._record(track, prompt.frame, found)
        trail = Trail((found,), self._times[prompt.frame])
        self._follow(track, trail, frames[place::-1])
        trail = self._follow(track, trail, frames[place:])
        for other, other_trail in self._trails.items():
            named = [*other.detections, *(it for it in matched if matched[it] is other)]
            if prompt.name in {it.name for it in named} and self._is_same(other, other_trail, track, frames):
                other.absorb(track, self._times)
                ends = (trail, other_trail)
                self._trails[other] = max(ends, key=lambda end: (end.time, end.past[-1].box is other.boxes[frames[-1]]))
                return
        self.tracks.append(track)
        self._trails[track] = trail

    def _is_same(self, old: Track, trail: Trail, new: Track, frames: list[int]) -> bool:
        """Whether a new track leads back to where an old one began; or, if no frame shows both, looks like it."""
        both = [n for n in frames if old.boxes.get(n) is not None and new.boxes.get(n) is not None]
        if both:
            frame = min(both, key=lambda n: abs(n - old.prompts[0].frame))
            return iou(old.boxes[frame], new.boxes[frame]) > SAME_OBJECT  # type: ignore[arg-type]
        prompt = new.prompts[0]
        found = self._sam.find(self._encoding(prompt.frame), trail.past, prompt.box, 0)
        return found is not None and iou(found.box, prompt.box) > SAME_OBJECT

    def _follow(self, track: Track, trail: Trail, frames: list[int]) -> Trail:
        """Go from the first of `frames` to the last. A step is halved where the object moves fast, hides or returns."""
        last, pending = frames[0], [(frame, 0) for frame in frames[:0:-1]]
        while pending:
            frame, halvings = pending.pop()
            time, before = self._times[frame], track.boxes.get(last)
            expected, found = trail.expected(time), None
            if abs(time - trail.time) <= _LONGEST_GAP or before is not None:
                reach = _REACH * abs(time - self._times[last])
                found = self._sam.find(self._encoding(frame), trail.past, expected, reach)
            if found is None or before is None:
                steady = found is None and before is None
            else:
                steady = max(iou(found.box, before), iou(found.box, expected)) >= _STEADY
            if not steady and halvings < _HALVINGS and abs(frame - last) > 1:
                pending += [(frame, halvings + 1), ((frame + last) // 2, halvings + 1)]
                continue
            self._record(track, frame, found)
            last, trail = frame, trail.after(found, time) if found else trail
        return trail

    def _record(self, track: Track, frame: int, found: Segmentation | None) -> None:
        track.boxes[frame] = None if found is None else found.box
        if found and (size := self._mask_size):
            part = found.box * (found.logits.shape[::-1] * 2)
            track.masks[frame] = fit_mask(found.logits, tuple(part), tuple(found.box * (size * 2)), size)

    def _encoding(self, frame: int) -> Encoding:
        if frame not in self._encodings:
            self._encodings[frame] = self._sam.encode(self._images[frame])
        return self._encodings[frame]
