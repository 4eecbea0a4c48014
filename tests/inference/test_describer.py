import json
import shutil

import numpy as np
import pytest
from PIL import Image, ImageDraw

import rgl
from graph_builders.frames.boxes import box_iou
from graph_builders.frames.detectors.shapes import BACKGROUND, COLOURS
from rgl.data import Store
from rgl.inference import adapting
from rgl.models.config import SearchConfig
from tests import synthetic

CIRCLE, SQUARE, TRIANGLE = (40, 20, 100, 80), (150, 150, 210, 210), (20, 160, 80, 220)


@pytest.fixture(scope="module")
def photo(tmp_path_factory):
    image = Image.new("RGB", (256, 256), BACKGROUND)
    draw = ImageDraw.Draw(image)
    draw.ellipse(CIRCLE, fill=COLOURS["red"])
    draw.rectangle(SQUARE, fill=COLOURS["white"])
    draw.polygon([(50, 160), (20, 220), (80, 220)], fill=COLOURS["blue"])
    image.save(path := tmp_path_factory.mktemp("files") / "photo.png")
    return path


@pytest.fixture(scope="module")
def still(photo):
    """A lossless video of the photo."""
    import av

    with av.open(path := photo.with_name("still.mkv"), "w") as container:
        stream = container.add_stream("ffv1", rate=5, width=256, height=256, pix_fmt="bgr0")
        for _ in range(20):
            container.mux(stream.encode(av.VideoFrame.from_image(Image.open(photo))))
        container.mux(stream.encode())
    return path


def overlap(box, other):
    return box_iou(np.array([box]), np.array([other])).item()


def test_a_photos_object_words_are_boxed_in_its_own_pixels(photo_run, photo):
    (segment,) = rgl.load(photo_run[1]).describe(photo).segments
    assert {found.word for found in segment.groundings} == {"circle", "square"}
    for found in segment.groundings:
        assert segment.sentence.split()[found.index].strip(".") == found.word
        assert overlap(found.box, CIRCLE if found.word == "circle" else SQUARE) > 0.8 and 0 < found.score <= 1
    assert np.allclose(np.sum(segment.selection, axis=1), [1] * len(segment.words))
    assert sum(segment.graphs[0].objects) == pytest.approx(1)


def test_a_video_of_one_still_gives_that_photos_sentence_in_every_segment(photo_run, photo, still):
    model = rgl.load(photo_run[1])
    (expected,), described = model.describe(photo).segments, model.describe(still, [(2, 9), (0, 2)])
    assert [(segment.start, segment.end) for segment in described.segments] == [(0, 2), (2, 4)]
    for segment in described.segments:
        assert segment.sentence == expected.sentence and len(segment.graphs) == 10
        assert [found.box for found in segment.groundings] == [found.box for found in expected.groundings]
        assert all(segment.start <= found.time <= segment.end for found in segment.groundings)


def test_from_pixels_a_video_gets_the_sentences_that_it_gets_from_its_store(toy_store, toy_runs, tmp_path):
    from rgl.evaluation import evaluate

    evaluate(toy_runs[1], toy_store, "val", out=tmp_path)
    expected, model = json.loads((tmp_path / "dense.json").read_text())["results"], rgl.load(toy_runs[1])
    for video in Store(toy_store).videos("val"):
        described = model.describe(video.path, [(segment.start, segment.end) for segment in video.segments])
        assert described.paragraph == " ".join(entry["sentence"] for entry in expected[video.id])


def test_a_model_of_videos_describes_a_photo(toy_runs, photo):
    (segment,) = rgl.load(toy_runs[1]).describe(photo).segments
    assert segment.sentence.endswith(".") and all(found.time == 0 for found in segment.groundings)


def test_frames_agree_on_the_sentence_that_is_likeliest_over_all_of_them():
    captioner, search = synthetic.captioner(kind="photos"), SearchConfig(max_words=5)
    example = synthetic.example(1, segments=1)
    photos = adapting.as_photos(example)
    own = [told.words for (told,) in captioner.write(photos, search)]

    def mean(words):
        sentence = synthetic.Sentence("", tuple(words))
        return np.mean([adapting.read_frames(captioner, [photo], [sentence])[0].log_probability for photo in photos])

    ((chosen,),) = adapting.write(captioner, [example], search)
    assert len(set(map(tuple, own))) > 1 and chosen.words == max(own, key=mean)
    assert chosen.seen.proposals.frames.tolist() == example.features.regions[0].mask.nonzero()[0].tolist()


def test_an_untrained_context_lstm_is_gone_round():
    captioner, example = synthetic.captioner(), synthetic.example(0, segments=3)
    captioner.learnt_context = False
    before = adapting.write(captioner, [example], SearchConfig())[0][2]
    captioner.model.context.from_context.weight.data.normal_()
    np.testing.assert_array_equal(
        adapting.write(captioner, [example], SearchConfig())[0][2].attention, before.attention
    )


def test_ground_places_known_words_and_nouns_outside_the_classes(photo_run, photo, cli):
    sentence = "Look, the circle's above a triangle and the square."
    (segment,) = json.loads(cli("ground", photo, sentence, "--model", photo_run[1], "--json").out)["segments"]
    found = {own["word"]: own for own in segment["groundings"]}
    assert segment["sentence"] == sentence
    for word, index, box in (("circle", 2, CIRCLE), ("triangle", 5, TRIANGLE), ("square", 8, SQUARE)):
        assert found[word]["index"] == index and overlap(found[word]["box"], box) > 0.8


def test_among_many_files_a_bad_one_is_reported_and_the_rest_are_done(photo_run, photo, still, cli, tmp_path):
    folder = shutil.copytree(photo.parent, tmp_path / "my files")
    (folder / "broken.jpg").write_bytes(b"not a photo")
    outputs = ("--report", tmp_path / "page.html", "--subtitles", tmp_path, "--annotate", tmp_path)
    done = cli("describe", folder, "--model", photo_run[1], "--json", *outputs)
    assert done.status == 2 and "broken.jpg" in done.err
    lines = [json.loads(line) for line in done.out.splitlines()]
    assert [line["file"] for line in lines] == [str(folder / "photo.png"), str(folder / "still.mkv")]
    assert set(lines[0]["segments"][0]["groundings"][0]) == {"word", "index", "time", "box", "score"}
    assert lines[1]["paragraph"] in (tmp_path / "still.vtt").read_text()
    assert all((tmp_path / name).stat().st_size for name in ("page.html", "photo.boxes.png", "still.boxes.mp4"))


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["describe", "STILL", "--segments", "50-60"], "give times from 0 to 4"),
        (["describe", "STILL", "--report", "STILL"], "ends in .html"),
        (["describe", "EMPTY"], "holds no photo or video"),
        (["describe", "STILL", "--set", "search.beams=2"], "did you mean search.beam?"),
        (["ground", "STILL", " ... "], "has 0 words"),
    ],
)
def test_a_mistake_exits_2_with_one_line(photo_run, still, cli, tmp_path, arguments, message):
    refused = cli(*({"STILL": still, "EMPTY": tmp_path}.get(word, word) for word in arguments), "--model", photo_run[1])
    assert refused.status == 2 and message in refused.err and refused.err.count("\n") == 1
