import json

import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

from rgl.captions import MAX_SEGMENTS, MAX_TOKENS
from rgl.core.errors import InputError
from rgl.data.datasets.annotation import read_annotation
from rgl.data.datasets.repairs import Repairs
from rgl.data.datasets.splits import read_splits
from rgl.data.records import FrameBox, Mention

BOX = (0.1, 0.1, 0.5, 0.5)


def segment(**changes):
    return {
        "timestamps": [1, 4],
        "tokens": ["A", "", "Dog", "bites", "itself"],
        "process_clss": [["dog"]],
        "process_idx": [[2]],
        "frame_ind": [3],
        "process_bnd_box": [[72, 72, 360, 360]],
        "crowds": [0],
    } | changes


def entities(**segments):
    return {"vocab": [], "annotations": {"v_a": {"duration": 10, "segments": {k[1:]: v for k, v in segments.items()}}}}


@pytest.fixture
def read(tmp_path):
    def run(value):
        (tmp_path / "a.json").write_text(json.dumps(value))
        repairs = Repairs()
        return read_annotation(tmp_path / "a.json", repairs)[0], " ".join(repairs.lines())

    return run


def test_entities(read):
    many = segment(
        process_clss=[["dog", "it"], ["dog"]],
        process_idx=[[2, 4], [2]],
        frame_ind=[3, 9],
        process_bnd_box=[[72, 72, 360, 360], [0, 0, 720, 720]],
    )
    video, summary = read(entities(_10=segment(timestamps=[5, 6]), _2=many))
    assert [(s.key, s.start, s.end) for s in video.segments] == [("2", 1, 4), ("10", 5, 6)]
    [sentence] = video.segments[0].sentences
    assert (sentence.text, sentence.tokens) == ("A Dog bites itself", ("A", "", "Dog", "bites", "itself"))
    assert sentence.mentions == (
        Mention(2, "dog", (FrameBox(3, BOX), FrameBox(9, (0, 0, 1, 1)))),
        Mention(4, "it", (FrameBox(3, BOX),)),
    )
    assert (video.duration, video.width, video.height, summary) == (10, 720, 720, "")


def test_skeletons(read):
    bare = segment(frame_ind=[], process_bnd_box=[], crowds=[])
    video, summary = read(entities(_0=bare, _1=bare | {"tokens": [], "process_clss": [], "process_idx": []}))
    assert video.segments[0].sentences[0].mentions == (Mention(2, "dog"),)
    assert (video.segments[1].sentences, summary) == ((), "")


def test_without_a_frame_size_no_box_is_cut(tmp_path):
    (tmp_path / "a.json").write_text(json.dumps(entities(_0=segment(process_bnd_box=[[0, 640, 360, 1280]]))))
    [video] = read_annotation(tmp_path / "a.json", Repairs())
    assert (video.height, video.segments[0].sentences[0].mentions[0].boxes[0].box) == (1280, (0, 0.5, 0.5, 1))


@pytest.mark.parametrize(
    ("times", "span", "said"),
    [
        ([4, 1], (1, 4), "times swapped: 1"),
        ([8, 12], (8, 10), "pass the video's end, cut there: 1"),
        ([-1, 2], (0, 2), "before 0"),
        ([3, 3], (3, 3), "no length"),
    ],
)
def test_times_are_mended_and_counted(read, times, span, said):
    video, summary = read(entities(_0=segment(timestamps=times)))
    assert (video.segments[0].start, video.segments[0].end) == span
    assert said in summary
    assert "v_a/segments/0" in summary


@pytest.mark.parametrize(
    ("changes", "boxes", "said"),
    [
        ({"process_bnd_box": [[360, 360, 72, 72]]}, [[BOX]], "reversed corners"),
        ({"process_bnd_box": [[-9, 72, 900, 360]]}, [[(0, 0.1, 1, 0.5)]], "partly outside"),
        ({"process_bnd_box": [[800, 72, 900, 360]]}, [[]], "wholly outside"),
        ({"process_idx": [[9]]}, [[BOX]], "moved to the one word"),
        ({"process_idx": [[9]], "process_clss": [["cat"]]}, [], "outside the sentence, left out"),
    ],
)
def test_boxes_and_positions_are_mended_and_counted(read, changes, boxes, said):
    video, summary = read(entities(_0=segment(**changes)))
    assert [[box.box for box in mention.boxes] for mention in video.segments[0].sentences[0].mentions] == boxes
    assert said in summary


@pytest.mark.parametrize(
    ("changes", "said"),
    [
        ({"timestamps": [11, 12]}, "outside the video"),
        ({"timestamps": [1]}, "timestamps"),
        ({"timestamps": [1, float("nan")]}, "finite"),
        ({"timestamps": [1, "soon"]}, "not a time"),
        ({"frame_ind": [10]}, "frame_ind"),
        ({"frame_ind": []}, "give one for each"),
        ({"process_idx": [[2, 4]]}, "give one for each"),
        ({"tokens": "A dog"}, "tokens"),
        ({"tokens": ["a"] * (MAX_TOKENS + 1)}, "more than 500 tokens"),
    ],
)
def test_the_rest_is_refused_with_its_place(read, changes, said):
    with pytest.raises(InputError, match=rf"a\.json, at annotations/v_a/segments/0.*{said}"):
        read(entities(_0=segment(**changes)))


def test_captions_are_sorted_and_keep_their_keys(read):
    captions = {"duration": 90, "timestamps": [["1:02.5", 70], [0, 5]], "sentences": ["  He's  back.", " "]}
    video, summary = read({"v_a": captions})
    assert [(s.key, s.start, len(s.sentences)) for s in video.segments] == [("1", 0, 0), ("0", 62.5, 1)]
    assert video.segments[1].sentences[0].tokens == ("He", "'s", "back", ".")
    assert "out of order" in summary
    assert "blank sentences" in summary


def test_json_lines(tmp_path):
    entry = {"duration": 9, "timestamps": [[0, 5]], "sentences": ["Hi."]}
    (tmp_path / "a.jsonl").write_text(f"{json.dumps({'a': entry})}\n\n{json.dumps({'video_id': 'b'} | entry)}\n")
    first, second = read_annotation(tmp_path / "a.jsonl", Repairs())
    assert (first.id, second.id, first.segments) == ("a", "b", second.segments)


def test_too_many_segments(read):
    with pytest.raises(InputError, match="more than 5,000 segments"):
        read({"v_a": {"timestamps": [[0, 1]] * (MAX_SEGMENTS + 1)}})


KEYS = st.sampled_from([*segment(), "annotations", "segments", "duration", "sentences", "file", "sentence", "0"])
PLAIN = st.none() | st.integers() | st.floats() | st.text("a1:", max_size=3)
JSON = PLAIN | st.lists(PLAIN | st.lists(PLAIN, max_size=4), max_size=2) | st.dictionaries(KEYS, PLAIN, max_size=3)


@settings(suppress_health_check=[HealthCheck.function_scoped_fixture, HealthCheck.too_slow])
@given(KEYS, JSON)
def test_any_json_is_read_or_refused_in_one_line(read, key, value):
    for document in (value, {"v_a": value}, entities(_0=segment(**{key: value}))):
        try:
            assert read(document)[0].segments
        except InputError as error:
            assert "a.json" in str(error)


def test_the_real_files_are_read(shared):
    folder, repairs = shared / "data/activitynet", Repairs()
    splits = read_splits(folder / "split_ids_anet_entities.json")
    videos = read_annotation(folder / "anet_entities_cleaned_class_thresh50_test_skeleton.json", repairs)
    assert [splits[video.id] for video in videos] == ["test"] * 2457
    assert all(0 <= s.start <= s.end <= video.duration for video in videos for s in video.segments)
