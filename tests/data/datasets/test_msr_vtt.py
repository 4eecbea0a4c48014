import json
import shutil

import pytest

from rgl.core.errors import InputError
from rgl.data import Store, prepare, relocate
from rgl.data.datasets.dataset import Selection
from rgl.data.datasets.msr_vtt import read_msr_vtt
from rgl.data.extractor import RegionExtractor
from rgl.data.preparation import defaults, shards
from tests.data import small_msr_vtt as small


@pytest.fixture(scope="module")
def release(tmp_path_factory):
    return small.write_release(tmp_path_factory.mktemp("msr-vtt"))


def contents(dataset):
    return [(v.id, v.split, v.duration, v.segments, v.path and v.path.name) for v in dataset.videos]


def test_a_clip_is_one_segment_of_its_whole_file_and_one_with_no_file_keeps_only_training_captions(release):
    dataset = read_msr_vtt(release)
    splits = {video.id: video.split for video in dataset.videos}
    assert [splits.get(f"video{n}") for n in (0, 6, 6513, 6515, 7010)] == ["train", "train_text", "val", None, "test"]
    (segment,) = dataset.videos[1].segments
    assert (segment.start, segment.end, len(segment.sentences)) == (0, small.pictures_in(1), 3)
    assert dataset.recipe.classes == ("circle", "dog", "square")
    assert "val clips with no file, left out: 1 (first: video6515)" in dataset.summary
    first = read_msr_vtt(release, Selection(("train",), 1))
    assert [video.id for video in first.videos] == ["video0", "video6"] and first.recipe == dataset.recipe


@pytest.mark.parametrize("name", ["videodatainfo.json", "annotation/MSR_VTT.json"])
def test_the_other_layouts_give_the_same_clips(release, tmp_path, name):
    values, root = small.annotation(small.SPLITS), tmp_path / "MSRVTT"
    for folder in release.glob("*Video"):
        shutil.copytree(folder, root / "videos/all", dirs_exist_ok=True)
    if "MSR_VTT" in name:  # It is in COCO's layout, and names no split.
        captions = [{"image_id": entry["video_id"], "caption": entry["caption"]} for entry in values["sentences"]]
        values = {"images": [{"id": entry["video_id"]} for entry in values["videos"]], "annotations": captions}
    (root / name).parent.mkdir(exist_ok=True)
    (root / name).write_text(json.dumps(values))
    assert contents(read_msr_vtt(tmp_path)) == contents(read_msr_vtt(release))


def test_what_is_lacking_is_named(release, tmp_path):
    with pytest.raises(InputError, match=r"holds no train_val_videodatainfo\.json"):
        read_msr_vtt(tmp_path)
    with pytest.raises(InputError, match=r"holds none of the 13 videos .* --videos"):
        read_msr_vtt(release, folder=tmp_path)


def test_the_command_stores_each_distinct_frame_once_and_takes_files_that_arrive_later(release, cli, tmp_path):
    source, out = shutil.copytree(release, tmp_path / "source"), tmp_path / "store"
    small.Thumbnail.seen = 0
    done = cli("prepare", "msr-vtt", source, "--out", out, *small.FLAGS)
    assert done.status == 0 and "6 train, 2 val, 2 test, 2 train_text" in done.out
    store = Store(out)
    clips = [video for split in ("train", "val", "test") for video in store.videos(split)]
    assert small.Thumbnail.seen == sum(small.pictures_in(int(video.id[5:])) for video in clips)
    for video in clips:
        features, count = store.features(video), small.pictures_in(int(video.id[5:]))
        assert len(features.temporal) == len(features.frame_graphs[0]) == count
        assert features.regions[0].mask.any(1).nonzero()[0].tolist() == [count // 2]
    text = store.videos("train_text")[0]
    assert ("zebra",) in store.language_graphs(text)[0][3].tuples()
    with pytest.raises(InputError, match="only the captions of train_text"):
        store.features(text)

    relocate(out, source := source.rename(tmp_path / "moved"))
    for number in (6, 7):
        shutil.copy(source / "TrainValVideo/video0.mp4", source / f"TrainValVideo/video{number}.mp4")
    store = prepare("msr-vtt", source, out, **small.OPTIONS)
    assert store.splits == ("train", "val", "test") and len(store.videos("train")) == 8


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"key_frames": 2, "detector_frames": 3}, "is to see 3 of 2"),
        ({"frame_encoder": "detector", "detector_frames": 1}, "must see every key frame"),
        ({"key_frames": 0, "detector_frames": 1}, "drop them"),
    ],
)
def test_key_frames_that_cannot_be_had_are_refused(release, tmp_path, options, message):
    with pytest.raises(InputError, match=message):
        prepare("msr-vtt", release, tmp_path, **small.OPTIONS | options)


class TestTheDefaultFrameEncoder:
    @pytest.fixture(autouse=True)
    def tiny_defaults(self, release, tmp_path, monkeypatch):
        """The detector of shapes and the thumbnails stand in for OWL-ViT and SigLIP."""
        monkeypatch.setattr(defaults, "DetectorSettings", lambda: small.SETTINGS)
        monkeypatch.setattr(defaults, "DEFAULT_FRAME_ENCODER", "thumbnail")
        (table := tmp_path / "clips.csv").write_text("file,caption\nvideo0.mp4,A circle.\nvideo1.mp4,A square.\n")
        options = {"detector": small.SETTINGS, "videos": release}
        self.prepare = lambda name="store", **more: prepare("videos", table, tmp_path / name, **options | more)

    def test_a_new_store_of_videos_gets_it_and_keeps_it(self):
        assert self.prepare().recipe.frame_encoder == self.prepare().recipe.frame_encoder == "thumbnail"

    def test_an_older_store_does_not(self):
        old = self.prepare(frame_encoder="detector")
        assert old.recipe.frame_encoder is None and self.prepare().fingerprint == old.fingerprint

    def test_a_machine_without_it_stops_and_says_what_to_choose(self, tmp_path, monkeypatch):
        monkeypatch.setattr(defaults, "DEFAULT_FRAME_ENCODER", "absent")
        with pytest.raises(InputError, match=r"no frame encoder is called 'absent'.*with --frame-encoder"):
            self.prepare()
        assert not list(tmp_path.glob("store/shards/*"))

    @pytest.mark.parametrize("begun_with", [None, "detector"])
    def test_a_stopped_store_resumes_as_it_was_begun(self, begun_with, monkeypatch):
        with monkeypatch.context() as patch, pytest.raises(ZeroDivisionError):
            patch.setattr(shards, "_write_records", lambda *_: 1 / 0)
            self.prepare(frame_encoder=begun_with)
        monkeypatch.setattr(RegionExtractor, "segment", lambda *_: pytest.fail("the pass was repeated"))
        assert self.prepare().recipe.frame_encoder == (None if begun_with else "thumbnail")
