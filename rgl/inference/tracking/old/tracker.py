"""The tracker: one pass over a video, which follows its sentences' phrases and its frame graphs' objects."""

import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass

import numpy as np
from scipy.optimize import linear_sum_assignment

from graph_builders.frames import Detector, Regions
from graph_builders.frames.boxes import box_iou
from graph_builders.scene_graph import SceneGraph
from rgl.core import progress
from rgl.inference.phrases import Phrase, PhraseScorer, score_phrases
from rgl.inference.tracking.old.fill import fill_path
from rgl.inference.tracking.old.graph import GraphBuilder, TrackedShot, is_object
from rgl.inference.tracking.old.search import SAME_OBJECT, PathSearch, regions_of
from rgl.inference.tracking.old.tracks import OpenTracks, PhraseId, Track
from rgl.inference.tracking.old.windows import Window, WindowReader
from rgl.inference.video_graph import TrackedObject, VideoGraph
from rgl.media import Media

_FAIR_SHARE = 0.2  # To keep to one shot, or to an object of its own, a phrase accepts this share of its best evidence.

FrameGraphs = Callable[[Sequence[Regions]], Sequence[SceneGraph]]


@dataclass(frozen=True)
class Mention:
    """The node that a phrase names, and the phrase's score for it on each key frame, by the frame's number."""

    node: TrackedObject
    scores: dict[int, float]


@dataclass(frozen=True)
class _Sentence:
    start: float
    end: float
    phrases: Sequence[Phrase]


class Tracker:
    """Tracks one video. Give it the segments in order with `add`, and then call `finish`.

    Args:
        media: The video. A photo is tracked as a video of one frame.
        detector: Finds the key frames' boxes.
        frame_graphs: Makes the key frames' scene graphs from their regions.
        interval: The seconds between key frames.
        named_only: Whether to follow only what the phrases name.
        scorer: Scores the boxes against the phrases. By default, the detector does.

    Attributes:
        reader: What reads the video, and takes the frames that the detector has already seen.
    """

    def __init__(
        self,
        media: Media,
        detector: Detector,
        frame_graphs: FrameGraphs,
        interval: float,
        *,
        named_only: bool = False,
        scorer: PhraseScorer | None = None,
    ) -> None:
        self._media, self._frame_graphs, self._named_only = media, frame_graphs, named_only
        self._scorer = scorer or (lambda proposals, phrases, _: score_phrases(detector, proposals, phrases))
        self.reader = WindowReader(media, detector, interval)
        self._sentences: list[_Sentence] = []
        self._active: list[int] = []  # The sentences whose segments are not tracked to their ends yet.
        self._done = 0.0
        self._tracks: list[Track] = []
        self._shots: dict[int, TrackedShot] = {}
        self._open = OpenTracks()

    def add(self, start: float, end: float, phrases: Sequence[Phrase] = ()) -> None:
        """Add a segment, with its sentence's phrases. The video is tracked up to its start."""
        for span in self._spans_until(start):
            self._track(*span)
        self._active = [own for own in self._active if self._sentences[own].end > start] + [len(self._sentences)]
        self._sentences.append(_Sentence(start, end, phrases))
        self._done = start

    def finish(self, keep_media: bool) -> tuple[VideoGraph, list[list[Mention | None]]]:
        """Track the rest. The result is the graph, and for each segment's phrases what they name, if they are found."""
        spans = self._spans_until(math.inf)
        for span in progress.track(spans, f"Tracking {self._media.name}", len(spans)):
            self._track(*span)
        named = self._assign()
        names = {}
        for (sentence, place), track in reversed(named.items()):
            scores = list(track.scores[sentence, place].values())
            names[track] = self._sentences[sentence].phrases[place].label, float(np.mean(scores))
        tracks = [
            own
            for own in self._tracks
            if own in names or (not self._named_only and is_object(own, self._shots[own.shot]))
        ]
        tracks.sort(key=lambda track: track.frames[0])
        info, reader = self._media.info, self.reader
        objects, relations = GraphBuilder(info, reader.size, reader.times, self._shots).build(tracks, names)
        nodes, media = dict(zip(tracks, objects, strict=True)), self._media if keep_media else None
        mentions = {phrase: Mention(nodes[track], track.scores[phrase]) for phrase, track in named.items()}
        firsts = (
            [place if phrase.repeats is None else phrase.repeats for place, phrase in enumerate(own.phrases)]
            for own in self._sentences
        )
        return (
            VideoGraph(
                self._media.name, info.width, info.height, objects, relations, tuple(reader.times), reader.cuts, media
            ),
            [[mentions.get((sentence, place)) for place in places] for sentence, places in enumerate(firsts)],
        )

    def _spans_until(self, limit: float) -> list[tuple[float, float, list[int]]]:
        """The windows that are still to be tracked before a time, each with the sentences that cover it."""
        spans, start = [], self._done
        ends = {sentence: self._sentences[sentence].end for sentence in self._active}
        for end in sorted({min(own, limit) for own in ends.values()}):
            if end > start or self._media.info.is_photo:
                covering = [sentence for sentence, own in ends.items() if own >= end]
                spans += [(*span, covering) for span in self.reader.divide(start, end)]
                start = end
        return spans

    def _track(self, start: float, end: float, sentences: Sequence[int]) -> None:
        if (window := self.reader.read(start, end)) is None:
            return
        if window.starts_shot:
            self._shots[window.first], self._open = TrackedShot(window.first), OpenTracks()
        shot = next(reversed(self._shots.values()))
        shot.steps.append(np.array(window.footage.steps))
        shot.keys += [window.first + key.frame for key in window.keys]
        if not window.keys:
            return
        graphs = self._frame_graphs([key.regions for key in window.keys])
        phrases: dict[PhraseId, Phrase] = {}
        scores: dict[PhraseId, list[np.ndarray]] = {}
        for sentence in sentences:
            if own := self._sentences[sentence].phrases:
                by_key = [self._scorer(key.proposals, own, key.picture) for key in window.keys]
                firsts = [place for place, phrase in enumerate(own) if phrase.repeats is None]
                phrases |= {(sentence, place): own[place] for place in firsts}
                scores |= {(sentence, place): [values[:, place] for values in by_key] for place in firsts}
        search = PathSearch(window, scores, () if self._named_only else graphs)
        paths = search.paths(phrases)
        tracks = self._extend(window, shot, search, paths, _best_words(search, paths, phrases))
        for track, path in zip(tracks, paths, strict=True):
            frames = (window.first + search.frames[path]).tolist()
            for phrase, weighted in search.weighted.items():
                # Squares, so that a few sure sightings outweigh a long run of doubtful ones.
                if evidence := float(np.square(search.on_path(path, weighted)).sum()):
                    track.evidence[phrase] += evidence
                    track.scores[phrase] |= zip(
                        frames, search.on_path(path, search.scores[phrase]).tolist(), strict=True
                    )
        # A box that is found once, within a longer track, is what shows of that object as it hides or leaves.
        lasting = [track for track, path in zip(tracks, paths, strict=True) if len(path) > 1]
        whole = [track for track in tracks if track in lasting or not any(map(track.lies_within, lasting))]
        for key, graph in zip(window.keys, graphs, strict=True):
            boxes = key.proposals.boxes[regions_of(graph)] * (self.reader.size * 2)
            _record(graph, boxes, window.first + key.frame, whole)

    def _extend(
        self, window: Window, shot: TrackedShot, search: PathSearch, paths: list[list[int]], words: list[set[str]]
    ) -> list[Track]:
        """Fill in each path's frames, and add them to the track that it continues, or to a new one."""
        footage, keys, tracks = window.footage, [key.frame for key in window.keys], []
        continued = self._open.match([search.end(path) for path in paths], words, footage.steps[0])
        for place, path in enumerate(paths):
            sightings = list(zip(search.frames[path].tolist(), search.boxes[path], strict=True))
            filled = fill_path(footage, search.cameras, keys, sightings)
            frames, boxes = window.first + np.array(list(filled)), np.array(list(filled.values()), np.float32)
            if track := continued.get(place):
                track.extend(frames, boxes)
            else:
                self._tracks.append(track := Track(shot.first, frames, boxes))
            track.words |= words[place]
            tracks.append(track)
        tails = {track: search.end(path[::-1]) for track, path in zip(tracks, paths, strict=True)}
        self._open.update(tails, search.cameras[-1], footage.times[-1])
        return tracks

    def _assign(self) -> dict[PhraseId, Track]:
        """Each phrase's track. A sentence's phrases keep to one shot, and take different tracks, where they can."""
        fitting: list[dict[Track, None]] = [{} for _ in self._sentences]
        for track in self._tracks:
            for sentence, _ in track.evidence:
                fitting[sentence][track] = None
        named = {}
        for sentence, tracks in enumerate(map(list, fitting)):
            if not tracks:
                continue
            phrases = [(sentence, place) for place in range(len(self._sentences[sentence].phrases))]
            evidence = np.array([[track.evidence.get(phrase, 0) for track in tracks] for phrase in phrases])
            shots = np.array([track.shot for track in tracks])
            shot = max(np.unique(shots), key=lambda own: np.sqrt(evidence[:, shots == own].max(axis=1)).sum())
            shares = evidence / evidence.max(axis=1, keepdims=True).clip(min=1e-30)
            fits = np.where(shares >= _FAIR_SHARE, shares + (shots == shot), 0)
            own_track = dict(zip(*linear_sum_assignment(fits, maximize=True), strict=True))
            for row, phrase in enumerate(phrases):
                column = own_track[row] if row in own_track and fits[row, own_track[row]] else fits[row].argmax()
                if fits[row, column]:
                    named[phrase] = tracks[column]
        return named


def _best_words(search: PathSearch, paths: Sequence[list[int]], phrases: dict[PhraseId, Phrase]) -> list[set[str]]:
    """For each path, the head words of the phrases that fit it better than any other path."""
    words: list[set[str]] = [set() for _ in paths]
    for phrase, weighted in search.weighted.items():
        evidence = [float(np.square(search.on_path(path, weighted)).sum()) for path in paths]
        if any(evidence):
            words[int(np.argmax(evidence))].add(phrases[phrase].head)
    return words


def _record(graph: SceneGraph, boxes: np.ndarray, frame: int, tracks: Sequence[Track]) -> None:
    """Note what a key frame's graph says of the tracks that its objects lie on."""
    places = {track: int(np.searchsorted(track.frames, frame)) for track in tracks}
    visible = [track for track, place in places.items() if frame in track.frames[place : place + 1]]
    overlaps = box_iou(boxes, np.array([track.boxes[places[track]] for track in visible]).reshape(-1, 4))
    pairs = zip(*linear_sum_assignment(overlaps, maximize=True), strict=True)
    found = {row: visible[column] for row, column in pairs if overlaps[row, column] > SAME_OBJECT}
    for row, track in found.items():
        track.sightings[frame] = graph.objects[row]
    for relation in graph.relations:
        if relation.subject in found and relation.object in found:
            found[relation.subject].relations[relation.predicate, found[relation.object]][frame] = relation.score or 0
