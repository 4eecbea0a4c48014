import base64
import io
import re
from dataclasses import replace

import av
import numpy as np
import pytest
from PIL import Image

from graph_builders.scene_graph import Relation, SceneGraph, SceneObject
from rgl.core.errors import InputError
from rgl.inference.description import Description, SegmentDescription, WeightedGraph
from rgl.media import all_frames, probe
from rgl.report import write_page, write_picture, write_subtitles, write_video
from rgl.report.concepts import concepts, weigh
from rgl.report.diagram import lay_out
from rgl.report.words import pieces
from tests.numbered_videos import number_of, numbered, write_numbered

AMBER = (255, 197, 61)


def is_amber(image, x, y):
    return np.abs(np.subtract(image.getpixel((x, y)), AMBER)).max() < 60


def test_json(clip):
    value = clip.to_dict()
    assert value["paragraph"] == "Nothing happens. A dog chases a ball."
    assert list(value["segments"][1]) == ["start", "end", "sentence", "groundings", "absent"]
    dog = {"word": "dog", "index": 1, "time": 2.5, "box": [8, 12, 40, 36], "score": 0.9}
    assert value["segments"][1]["groundings"][0] == dog


def test_subtitles(clip, tmp_path):
    late = SegmentDescription(3599.9996, 3725.5, "<b>Tom</b> & Jo\n\n00:01.000 --> 00:02.000")
    write_subtitles(replace(clip, segments=(clip.segments[1], SegmentDescription(5, 6, ""), late)), tmp_path / "a.vtt")
    assert (tmp_path / "a.vtt").read_text().split("\n\n") == [
        "WEBVTT",
        "00:00:02.000 --> 00:00:04.000\nA dog chases a ball.",
        "01:00:00.000 --> 01:02:05.500\n&lt;b&gt;Tom&lt;/b&gt; &amp; Jo 00:01.000 --&gt; 00:02.000\n",
    ]
    with av.open(tmp_path / "a.vtt") as container:
        assert [packet.pts for packet in container.demux() if packet.size] == [2000, 3_600_000]


def test_the_annotated_video_has_every_frame_and_each_box_at_its_time(clip, tmp_path):
    write_video(clip, tmp_path / "out.mp4")
    times, images = zip(*all_frames(tmp_path / "out.mp4"), strict=True)
    assert times == pytest.approx([number / 10 for number in range(40)])
    assert probe(tmp_path / "out.mp4").duration == pytest.approx(4)
    assert [number_of(image.crop((0, 380, 720, 432))) for image in images] == list(range(40))
    assert [n for n, image in enumerate(images) if is_amber(image, 200, 36 * 9 - 1)] == [24, 25]
    captioned = [np.asarray(image)[440:].max() > 200 for image in images]
    assert captioned == [True] * 15 + [False] * 5 + [True] * 20


def test_a_picture_has_a_box_for_each_member_and_lists_what_is_not_found(doubted, tmp_path):
    write_picture(doubted, tmp_path / "a.png")
    image = Image.open(tmp_path / "a.png")
    assert [is_amber(image, x * 9, y * 9 - 1) for x, y in ((16, 36), (60, 40), (36, 40))] == [True, True, False]
    is_red = (np.abs(np.asarray(image).astype(int) - (255, 123, 114)).max(axis=2) < 20).any(axis=1)
    assert not is_red[:432].any() and is_red[432:476].any() and is_red[484:].any()


def test_the_annotated_video_keeps_a_variable_frame_rate(tmp_path):
    source = write_numbered(tmp_path / "a.mkv", times=[0, 0.02, 0.5, 2], size=(81, 47), codec="ffv1")
    write_video(Description(str(source), 81, 47, (SegmentDescription(0, 2, "Word " * 400),)), tmp_path / "out.mp4")
    assert [time for time, _ in all_frames(tmp_path / "out.mp4")] == pytest.approx([0, 0.02, 0.5, 2])


def test_an_animation_gets_an_annotated_video_and_plays_in_the_page(tmp_path):
    first, *rest = (Image.fromarray(numbered(number)) for number in range(4))
    first.save(source := tmp_path / "a.webp", save_all=True, append_images=rest, duration=250)
    description = Description(str(source), 80, 48, (SegmentDescription(0, 1, "Bars."),))
    write_video(description, tmp_path / "a.mp4")
    assert [number_of(image.crop((0, 380, 720, 432))) for _, image in all_frames(tmp_path / "a.mp4")] == [0, 1, 2, 3]
    write_page([description], tmp_path / "a.html")
    assert all(embedded_videos(tmp_path / "a.html"))


def test_the_picture_shows_the_boxes_own_frame(clip, tmp_path):
    write_picture(clip, tmp_path / "a.png", segment=1)
    with Image.open(tmp_path / "a.png") as image:
        assert number_of(image.crop((0, 380, 720, 432))) == 25
        assert is_amber(image, 8 * 9 + 1, 200)
        assert is_amber(image, 200, 36 * 9 - 1)


def test_no_output_replaces_the_described_file(clip, tmp_path):
    with pytest.raises(InputError, match="is the input"):
        write_video(clip, clip.file)
    with pytest.raises(InputError, match=r"end its name in \.mp4"):
        write_video(clip, tmp_path / "out.gif")


def test_the_page_escapes_markup_and_holds_each_frame_once(clip, tmp_path):
    write_page([replace(clip, segments=(SegmentDescription(0, 1, "<em>"), clip.segments[1]))], tmp_path / "a.html")
    page = (tmp_path / "a.html").read_text(encoding="utf-8")
    assert ("<em>" in page, "&lt;em&gt;" in page, page.count("data:image/jpeg")) == (False, True, 11)


@pytest.mark.parametrize(
    ("sentence", "words", "text"),
    [("The man's dog, the dog.", "the man 's dog the dog", None), ("2 dogs.", "two dogs", "two dogs")],
)
def test_words_are_found_in_the_sentence_or_stand_in_for_it(sentence, words, text):
    found = pieces(SegmentDescription(0, 0, sentence, tuple(words.split())))
    assert "".join(piece.text for piece in found) == (text or sentence)
    assert [(p.word, p.text.lower()) for p in found if p.word is not None] == list(enumerate(words.split()))


def test_a_words_punctuation_is_not_coloured_with_it():
    found = pieces(SegmentDescription(0, 0, 'A "dog".', ("A", '"dog".')))
    assert found == [("A", 0), (' "', None), ("dog", 1), ('".', None)]


def test_a_large_graph_shows_its_heaviest_and_lightest_nodes():
    graph = SceneGraph(
        tuple(SceneObject(f"o{n}") for n in range(20)), tuple(Relation(n, f"r{n}", n + 1) for n in range(19))
    )
    weighted = WeightedGraph(graph, tuple(n / 190 for n in range(20)), None, tuple(n / 171 for n in range(19)))
    diagram = lay_out(graph, weigh([weighted])[0])
    kept = {node.text: node.concept.kept for node in diagram.nodes}
    assert [kept[text] for text in ("o19", "r18", "o0", "r0")] == [True, True, False, False]
    assert len({(node.x, node.rows) for node in diagram.nodes}) == 39 - diagram.hidden <= 15


def test_without_pooling_nothing_is_dropped():
    unweighted = [WeightedGraph(SceneGraph((SceneObject("dog"),))), WeightedGraph(SceneGraph())]
    assert concepts(unweighted) == []
    assert [
        [n.concept.kept for n in lay_out(g.graph, w).nodes] for g, w in zip(unweighted, weigh(unweighted), strict=True)
    ] == [[True], []]


def embedded_videos(path):
    articles = path.read_text(encoding="utf-8").split("<article")[1:]
    return [b"".join(map(base64.b64decode, re.findall(r'class="part">([^<]*)<', article))) for article in articles]


def test_the_page_holds_only_the_described_part_of_a_video_and_only_what_fits(clip, tmp_path, monkeypatch, capsys):
    monkeypatch.setattr("rgl.report.embedded._PART_BYTES", 300)
    late = replace(clip, segments=clip.segments[1:])
    write_page([late, clip, late], tmp_path / "a.html", video_seconds=5)
    videos = embedded_videos(tmp_path / "a.html")
    assert [bool(video) for video in videos] == [True, False, True]
    assert "shows 1 of its videos as stills" in capsys.readouterr().err
    with av.open(io.BytesIO(videos[0])) as container:
        assert (container.streams.video[0].codec_context.name, container.streams.video[0].profile) == ("h264", "Main")
        frames = [(frame.time, number_of(frame.to_image())) for frame in container.decode(video=0)]
    assert frames == [(pytest.approx(number / 10), 20 + number) for number in range(20)]
