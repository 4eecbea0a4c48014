import io
import json
import shutil

import numpy as np
import pytest
from PIL import ExifTags, Image, ImageDraw

import rgl
from graph_builders.frames import load_detector
from graph_builders.frames.boxes import box_iou
from graph_builders.frames.detectors.shapes import BACKGROUND, COLOURS
from rgl.data import Store
from rgl.inference import SceneGraphDetector, Writer, detect, register_writer
from rgl.inference.examples import by_frame, with_sentences
from rgl.media import all_frames, probe
from rgl.models.captioner.config import SearchConfig
from rgl.report import write_page, write_video
from tests import synthetic

CIRCLE, SQUARE = (40, 20, 100, 80), (150, 150, 210, 210)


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


def test_a_video_of_one_still_gives_that_photos_sentence_once(photo_run, photo, still):
    model = rgl.load(photo_run[1])
    (expected,), described = model.describe(photo).segments, model.describe(still, [(2, 9), (0, 2)])
    assert [(segment.start, segment.end) for segment in described.segments] == [(0, 2), (2, 4)]
    first, second = described.segments
    assert (first.sentence, second.sentence) == (expected.sentence, "") and len(first.graphs) == 10
    assert [found.box for found in first.groundings] == [found.box for found in expected.groundings]
    assert all(first.start <= found.time <= first.end for found in first.groundings)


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
    photos = by_frame(example)
    said = [caption.words for (caption,) in captioner.write(photos, search)]

    def mean(words):
        sentence = synthetic.Sentence("", tuple(words))
        return np.mean(
            [captioner.read([with_sentences(photo, [sentence])])[0, 0, 0].log_probability for photo in photos]
        )

    ((chosen,),) = captioner.write([example], search)
    assert len(set(map(tuple, said))) > 1 and chosen.words == max(said, key=mean)
    assert chosen.visual.proposals.frames.tolist() == example.features.regions[0].mask.nonzero()[0].tolist()


def test_an_untrained_context_lstm_is_skipped():
    captioner, example = synthetic.captioner(), synthetic.example(0, segments=3)
    captioner.learnt_context = False
    before = captioner.write([example], SearchConfig())[0][2]
    captioner.model.context.from_context.weight.data.normal_()
    np.testing.assert_array_equal(captioner.write([example], SearchConfig())[0][2].attention, before.attention)


def test_a_run_places_the_words_of_its_classes(photo_run, photo, cli):
    sentence = "Look, the circle's above a triangle and the square."
    (segment,) = json.loads(cli("ground", photo, sentence, "--model", photo_run[1], "--json").out)["segments"]
    found = {entry["word"]: entry for entry in segment["groundings"]}
    assert segment["sentence"] == sentence
    assert set(found) == {"circle", "square"}
    for word, index, box in (("circle", 2, CIRCLE), ("square", 8, SQUARE)):
        assert found[word]["index"] == index and overlap(found[word]["box"], box) > 0.8


def test_among_many_files_a_bad_one_is_reported_and_the_rest_are_done(photo_run, photo, still, cli, tmp_path):
    folder = shutil.copytree(photo.parent, tmp_path / "my files")
    (folder / "broken.jpg").write_bytes(b"not a photo")
    outputs = ("--report", tmp_path / "page.html", "--subtitles", tmp_path, "--annotate", tmp_path)
    done = cli("describe", folder, "--model", photo_run[1], "--json", *outputs)
    assert done.status == 2 and "broken.jpg" in done.err
    lines = [json.loads(line) for line in done.out.splitlines()]
    assert [line["file"] for line in lines] == [str(folder / "photo.png"), str(folder / "still.mkv")]
    assert set(lines[0]["segments"][0]["groundings"][0]) == {"word", "index", "time", "box", "score", "phrase"}
    assert lines[1]["paragraph"] in (tmp_path / "still.vtt").read_text()
    assert all((tmp_path / name).stat().st_size for name in ("page.html", "photo.boxes.png", "still.boxes.mp4"))


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["describe", "STILL", "--segments", "50-60"], "give times from 0 to 4"),
        (["describe", "STILL", "--report", "STILL"], "ends in .html"),
        (["describe", "EMPTY"], "holds no photo or video"),
        (["describe", "STILL", "--set", "search.beams=2"], "did you mean search.beam?"),
        (["describe", "STILL", "--device", "tpu"], "no device is called 'tpu'"),
        (["ground", "STILL", " ... "], "has 0 words"),
    ],
)
def test_a_mistake_exits_2_with_one_line(photo_run, still, cli, tmp_path, arguments, message):
    refused = cli(*({"STILL": still, "EMPTY": tmp_path}.get(word, word) for word in arguments), "--model", photo_run[1])
    assert refused.status == 2 and message in refused.err and refused.err.count("\n") == 1


def evidence(description):
    return [(segment.sentence, segment.groundings) for segment in description.segments]


def forms(photo):
    image = Image.open(photo)
    sideways, tag = io.BytesIO(), Image.Exif()
    tag[ExifTags.Base.Orientation] = 6
    image.rotate(90).save(sideways, "PNG", exif=tag)
    array, file = np.asarray(image), io.BytesIO(photo.read_bytes())
    return [image, image.convert("RGBA"), Image.open(sideways), array, array / 255, array.astype(int), file, file]


def test_a_photo_gives_one_result_in_every_form(photo_run, photo):
    model, detector = rgl.load(photo_run[1]), SceneGraphDetector(photo_run[1])
    expected = evidence(model.describe(photo)), evidence(model.ground(photo, "A square.")), detector(photo)
    assert expected[1][0][1] and expected[2].objects
    for form in forms(photo):
        assert (evidence(model.describe(form)), evidence(model.ground(form, "A square.")), detector(form)) == expected


def test_a_video_gives_one_result_in_every_form_and_can_be_drawn(toy_store, toy_runs, tmp_path):
    model, path = rgl.load(toy_runs[1]), Store(toy_store).videos("val")[0].path
    frames, spans = [image for _, image in all_frames(path)], [(0, 2), (2, 4)]
    expected = evidence(model.describe(path, spans))
    with path.open("rb") as file:
        described = [model.describe(form, spans, fps=probe(path).rate) for form in (frames, np.stack(frames), file)]
    assert [evidence(each) for each in described] == [expected] * 3
    assert [each.file for each in described] == ["<frames>", "<frames>", str(path)]
    write_video(described[0], tmp_path / "drawn.mp4")
    assert probe(tmp_path / "drawn.mp4").duration == pytest.approx(probe(path).duration)
    write_page(described[:1], tmp_path / "page.html")
    assert (tmp_path / "page.html").read_text().count("data:image/jpeg") >= 20


@pytest.mark.parametrize(
    ("source", "message"),
    [
        (np.zeros((3, 20, 20)), "channels last"),
        (np.full((20, 20, 3), 200.0), "floats in 0-1"),
        (np.full((20, 20, 3), np.nan), "floats in 0-1"),
        ([], "at least one frame"),
        ([Image.new("RGB", (8, 8)), Image.new("RGB", (9, 8))], "one at a time"),
        (["a.jpg", "b.jpg"], "frame 0 is a str"),
        (io.StringIO("text"), "mode 'rb'"),
        (io.BytesIO(b"no photo"), "^<file>: "),
        (None, "is a NoneType"),
    ],
)
def test_a_source_that_is_no_photo_or_video_is_refused(photo_run, source, message):
    with pytest.raises(rgl.InputError, match=message):
        rgl.load(photo_run[1]).describe(source)


def test_a_model_of_photos_encodes_a_segments_frames_once(photo_run, still):
    model, calls = rgl.load(photo_run[1]), []
    model.writer.captioner.model.region_encoder.register_forward_hook(lambda *_: calls.append(1))
    model.describe(still, [(0, 4)])
    assert len(calls) == 1


class Scripted(Writer):
    name, frames = "scripted", 3

    def __init__(self, *texts):
        self.texts, self.shots = texts, []

    def write(self, shots):
        self.shots = list(shots)
        return self.texts


def test_another_writers_sentences_are_grounded(photo_run, still):
    writer = Scripted("Above a square!", "")
    described = rgl.load(photo_run[1], writer=writer).describe(still, [(0, 3), (3, 4)])
    assert writer.shots[0].times == (0.5, 1.5, 2.5) and described.writer == "scripted"
    assert [segment.sentence for segment in described.segments] == ["Above a square!", ""]
    (found,) = described.segments[0].groundings
    assert found.index == 2 and overlap(found.box, SQUARE) > 0.8 and described.segments[0].selection is None


def test_a_writer_is_chosen_by_name(photo_run, photo):
    register_writer("scripted", lambda name, overrides, **_: Scripted(f"A square of {overrides[0]}."))
    model = rgl.load(photo_run[1], writer="scripted", overrides=["ink"])
    assert model.describe(photo).paragraph == "A square of ink."
    with pytest.raises(rgl.InputError, match="no writer is called 'script'"):
        rgl.load(photo_run[1], writer="script")


@pytest.mark.parametrize("texts", [(), ("A circle.", "A square.")])
def test_a_writer_that_miscounts_is_refused(photo_run, photo, texts):
    with pytest.raises(rgl.InputError, match="one text for each"):
        rgl.load(photo_run[1], writer=Scripted(*texts)).describe(photo)


def test_a_detector_that_is_passed_must_be_the_runs_own(photo_run, photo):
    recipe = Store(photo_run[0]).recipe
    same, other = (load_detector(recipe.detector, classes) for classes in (recipe.classes, ["diamond"]))
    assert rgl.load(photo_run[1], detector=same).describe(photo) == rgl.load(photo_run[1]).describe(photo)
    with pytest.raises(rgl.InputError, match="differ in classes"):
        rgl.load(photo_run[1], detector=other)


def test_detect_takes_a_folder(photo_run, photo, still, cli):
    assert list(detect(photo.parent, photo_run[1])) == [str(photo), str(still)]
    done = cli("detect", photo.parent, "--model", photo_run[1], "--json", "--device", "cpu")
    assert [json.loads(line)["file"] for line in done.out.splitlines()] == [str(photo), str(still)]
