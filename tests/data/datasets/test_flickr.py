import json
from contextlib import suppress

import pytest
from hypothesis import given
from hypothesis import strategies as st

from rgl.core.errors import InputError
from rgl.data.datasets.dataset import Selection
from rgl.data.datasets.flickr30k_entities import ChainSpan, read_flickr, read_markup
from tests.data.small_flickr import annotation, read, write_flickr

WORDS = st.lists(st.text(st.characters(categories=["L", "N", "Po"], exclude_characters="/"), min_size=1), max_size=4)
PIECES = st.sampled_from(["[", "]", "/EN#", "[/EN#", "7", "٣", "/people", "/", " ", "\t", "a dog", "é", "\0"])


@pytest.fixture
def source(tmp_path):
    return write_flickr(tmp_path / "my photos", {"train": 3, "val": 1})


def val(source):
    dataset = read(source, ("val",))
    return dataset.videos[0].segments[0].sentences, dataset


@given(st.lists(st.tuples(st.none() | st.integers(0, 10**6), WORDS), max_size=6))
def test_markup_gives_back_what_was_written(parts):
    line, tokens, phrases = [], [], []
    for chain, words in parts:
        line.append(" ".join(words) if chain is None else f"[/EN#{chain}/people/other {' '.join(words)}]")
        if chain is not None and words:
            phrases.append(ChainSpan(chain, len(tokens), len(tokens) + len(words)))
        tokens += words
    assert read_markup(" ".join(line)) == (tuple(tokens), tuple(phrases))


@given(st.text() | st.lists(PIECES, max_size=30).map("".join))
def test_any_text_is_read_or_refused(line):
    with suppress(InputError):
        tokens, phrases = read_markup(line)
        assert all(0 <= phrase.start < phrase.end <= len(tokens) for phrase in phrases)
        assert not any("/EN#" in token for token in tokens)


@pytest.mark.parametrize(
    "line", ["[/EN#1/people A man runs", "[/EN#x/people A man]", "/EN#1/a b]", "[/EN#1/a [/EN#2/b c] d]", "a " * 501]
)
def test_broken_markup_is_refused(line):
    with pytest.raises(InputError):
        read_markup(line)


def test_the_last_word_has_all_its_chains_boxes_from_zero(source):
    objects = [([4, 5], (1, 1, 101, 51)), ([4], (101, 51, 200, 100)), ([6], None), ([0], (1, 1, 9, 9))]
    (source / "Annotations/val0.xml").write_text(annotation(*objects, width=200, height=100))
    line = "[/EN#4/people/other Two Men] in [/EN#5/clothing hats] at [/EN#6/scene sea] like [/EN#0/notvisual it] ."
    (source / "Sentences/val0.txt").write_text(line)
    [sentence], dataset = val(source)
    assert sentence.text == "Two Men in hats at sea like it ."
    found = [(mention.index, mention.label, [box.box for box in mention.boxes]) for mention in sentence.mentions]
    assert found == [(1, "men", [(0, 0, 0.5, 0.5), (0.5, 0.5, 0.995, 0.99)]), (3, "hats", [(0, 0, 0.5, 0.5)])]
    assert (dataset.videos[0].width, dataset.videos[0].height) == (200, 100)


def test_odd_boxes_are_mended_and_counted(source):
    objects = [([1], (101, 51, 1, 1)), ([2], (101, 51, 900, 900)), ([2], (500, 500, 600, 600))]
    (source / "Annotations/val0.xml").write_text(annotation(*objects, width=200, height=100))
    sentences, dataset = val(source)
    assert [[box.box for box in m.boxes] for m in sentences[0].mentions] == [[(0, 0, 0.5, 0.5)], [(0.5, 0.5, 1, 1)]]
    assert len(dataset.summary) == 3


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16"])
def test_files_saved_on_windows_read_alike(source, encoding):
    (source / "Sentences/val0.txt").write_text("[/EN#1/other A café] .\n", encoding="utf-8")
    expected = val(source)[0]
    for path in [*source.glob("*.txt"), *source.glob("[SA]*/*")]:
        text = path.read_text(encoding="utf-8")
        path.write_bytes(("\n" + text + "\n").replace("\n", " \r\n").encode(encoding))
    assert val(source)[0] == expected


@pytest.mark.parametrize(
    ("name", "contents", "message"),
    [
        ("Annotations/train1.xml", "<annotation><size>", "train1.xml: no element found: line 1"),
        ("Annotations/train1.xml", annotation(([1], (1, "x", 3, 4))), "object 1, <ymin>: is 'x'"),
        ("Annotations/train1.xml", annotation(width=0), "is no photo's size"),
        ("Annotations/train1.xml", '<!DOCTYPE a [<!ENTITY b "c">]><a/>', "declares XML entities"),
        ("Sentences/train1.txt", "Fine .\n[/EN#1/other A circle", "train1.txt, line 2"),
        ("Sentences/train1.txt", "\n", "is empty"),
    ],
)
def test_a_broken_file_costs_only_its_photo(source, name, contents, message):
    (source / name).write_text(contents)
    dataset = read(source)
    assert [video.id for video in dataset.videos] == ["train0", "train2", "val0"]
    assert len(dataset.failures) == 1 and message in dataset.failures[0]


def test_classes_come_from_boxed_words_in_all_of_train(source):
    (source / "Sentences/train2.txt").write_text("[/EN#1/other A Disc]\n[/EN#1/other a disc]\n[/EN#1/other discs]")
    (source / "Sentences/val0.txt").write_text("[/EN#1/other A ring]\n" * 9)
    assert read(source, ("val",), 1).recipe.classes == ("circle", "disc", "square")
    assert read(source, min_count=3).recipe.classes == ("circle", "square")
    assert read(source, min_count=None).recipe.classes == ("circle", "disc", "discs", "square")
    with pytest.raises(InputError, match="lower --min-count"):
        read(source, min_count=5)


def test_split_files_can_be_replaced_but_not_overlap(source, tmp_path):
    (train := tmp_path / "a.txt").write_text("train0.jpg\nval0\nval0\n")
    (test := tmp_path / "b.txt").write_text("train1\n")
    with pytest.raises(InputError, match=r"val.txt, line 1: val0 is also in .*a.txt"):
        read(source, split_files={"train": train})
    dataset = read(source, split_files={"train": train, "val": test})
    assert [(v.id, v.split) for v in dataset.videos] == [("train0", "train"), ("val0", "train"), ("train1", "val")]


KARPATHY = {"train2": "test", "val0": "train", "train0": "restval", "train1": "val"}
SPLIT_FILES = {
    "dataset_flickr30k.json": {
        "dataset": "flickr30k",
        "images": [
            {"imgid": number, "filename": f"{name}.jpg", "split": split, "sentences": [{"raw": "A circle."}]}
            for number, (name, split) in enumerate(KARPATHY.items())
        ],
    },
    "split_ids_flickr30k_entities.json": {"test": ["train2"], "train": ["val0", "train0"], "val": ["train1"]},
}


@pytest.mark.parametrize("name", SPLIT_FILES)
def test_karpathys_split_is_read_as_it_is_distributed(source, tmp_path, name):
    (path := tmp_path / name).write_text(json.dumps(SPLIT_FILES[name]))
    expected = [("val0", "train"), ("train0", "train"), ("train1", "val"), ("train2", "test")]
    for options in ({"split_file": path}, {"split_files": dict.fromkeys(("train", "val", "test"), path)}):
        assert [(video.id, video.split) for video in read(source, **options).videos] == expected
    with pytest.raises(InputError, match=rf"val.txt, line 1: val0 is also in .*{name}, train; keep it in one"):
        read(source, split_files={"train": path})


@pytest.mark.parametrize(
    ("text", "message"),
    [
        (json.dumps(list(range(9999))), "is not a split file"),
        (json.dumps({"images": [{"id": 1}] * 999}), 'needs "filename" and "split"'),
        (json.dumps({"val": ["val0"]}), "has no train split"),
        (",".join(map(str, range(9999))), "line 1: '0,1,2.* is not a photo's id"),
    ],
    ids=["list", "coco", "no train", "one line"],
)
def test_a_wrong_list_of_ids_gets_a_short_error(source, tmp_path, text, message):
    (path := tmp_path / "ids").write_text(text)
    with pytest.raises(InputError, match=message) as caught:
        read(source, split_files={"train": path})
    assert len(str(caught.value)) < len(str(path)) + 160


def test_only_given_classes_make_train_needless(source):
    (source / "train.txt").unlink()
    with pytest.raises(InputError, match="--like"):
        read(source)
    assert len(read(source, classes=("circle",)).videos) == 1
    with pytest.raises(InputError, match="has no split 'test'"):
        read(source, ("test",), classes=("circle",))


def test_the_real_classes(shared):
    source = shared / "data/flickr7k"
    dataset = read_flickr(source, Selection(("val",), 1))
    assert list(dataset.recipe.classes) == (source / "classes.txt").read_text().split()
    assert not dataset.failures
