"""The pipeline, with parts that need no network."""

import threading

import pytest
from PIL import Image

import rgl
from graph_builders import SceneGraph, SceneObject
from rgl.inference import GraphBuilder, Grounder, SegmentDescription, Writer, detect, drafting, register_graph_builder
from rgl.media import frames_at
from tests.numbered_videos import number_of, write_numbered


class Numbers(Writer):
    """Says which frame it sees, after it has taken `lag` more shots."""

    name, frames = "numbers", 1

    def __init__(self, lag=0, fails=()):
        self.lag, self.fails = lag, fails

    def write(self, shots):
        seen = []
        for shot in shots:
            number = number_of(shot.images[0])
            seen.append(rgl.InputError("no words for it") if number in self.fails else f"Frame {number}.")
            if len(seen) > self.lag:
                yield seen.pop(0)
        yield from seen


class Batching(Numbers):
    def write_many(self, videos):
        return self.write(shot for shots in videos for shot in shots)


class Echo(Grounder):
    def ground(self, shot, text):
        return SegmentDescription(shot.start, shot.end, text, words=(str(number_of(shot.images[0])),))


@pytest.fixture(scope="module")
def clip(tmp_path_factory):
    return write_numbered(tmp_path_factory.mktemp("clips") / "clip.mp4", 100)


def outcomes(writer, sources, segments=((0, 1), (2, 3))):
    results = rgl.load(writer=writer, grounder=Echo()).describe_files(sources, segments)
    return [str(result) if isinstance(result, rgl.InputError) else result.paragraph for result in results]


@pytest.mark.parametrize("writer", [Numbers(), Numbers(lag=5), Batching(), Batching(lag=3), Batching(lag=50)])
def test_a_file_that_cannot_be_read_costs_only_its_own_result(clip, tmp_path, writer):
    absent = tmp_path / "absent.mp4"
    results = outcomes(writer, [absent, clip, absent, absent, clip, absent])
    assert [result == "Frame 5. Frame 25." for result in results] == [False, True, False, False, True, False]
    assert all(results[place].startswith(f"{absent}:") for place in (0, 2, 3, 5))


@pytest.mark.parametrize("fails", [5, 25])
def test_a_writer_can_fail_one_file(clip, fails):
    frames = [next(frames_at(clip, [time])) for time in (9.0, 9.1, 9.2)]
    assert outcomes(Batching(lag=2, fails=[fails]), [clip, frames]) == [
        f"{clip}: no words for it",
        "Frame 90. Frame 92.",
    ]


def test_the_frames_of_a_writer_that_is_far_behind_are_let_go_and_decoded_again(clip, monkeypatch):
    monkeypatch.setattr(drafting, "_HELD", 2)
    described = rgl.load(writer=Numbers(lag=9), grounder=Echo()).describe(clip, [(n, n + 1) for n in range(6)])
    assert [segment.words[0] for segment in described.segments] == ["5", "15", "25", "35", "45", "55"]


def test_files_are_opened_in_another_thread_and_only_a_little_ahead(clip):
    threads = []

    def sources():
        while True:
            threads.append(threading.current_thread())
            yield clip

    next(rgl.load(writer=Numbers(), grounder=Echo()).describe_files(sources(), [(0, 1)]))
    assert 1 <= len(threads) <= 4 and threading.current_thread() not in threads


def test_a_miscount_does_not_give_one_file_the_sentence_of_another(clip):
    class Skipping(Numbers):
        def write(self, shots):
            return list(super().write(shots))[1:]

    results = rgl.load(writer=Skipping(), grounder=Echo()).describe_files([clip, clip], [(0, 1), (2, 3)])
    with pytest.raises(rgl.InputError, match="one text for each"):
        next(results)


def test_the_fingerprint_follows_the_parts_and_the_settings():
    options = [{}, {"detail": "long"}, {"refine": False}, {"overrides": ["search.beam=2"]}, {"writer": Numbers()}]
    options += [{"grounder": Echo()}, {"run": "bundled"}, {"run": "bundled-video"}]
    fingerprints = [rgl.load(precision="float32", **chosen).fingerprint for chosen in options]
    assert len({*fingerprints, rgl.load(precision="bfloat16").fingerprint}) == len(options) + 1
    assert rgl.load(precision="float32").fingerprint == fingerprints[0]


def test_a_graph_builder_is_given_or_named():
    class Sky(GraphBuilder):
        def build(self, images):
            return [SceneGraph([SceneObject("sky", box=(0, 0, 1, 0.5), score=1.0, region=0)]) for _ in images]

    register_graph_builder("sky", lambda name, **_: Sky())
    for model in (Sky(), "sky"):
        assert detect(Image.new("RGB", (64, 48)), model).objects[0].box == (0, 0, 64, 24)
        assert isinstance(rgl.load(graph_builder=model).graph_builder, Sky)
