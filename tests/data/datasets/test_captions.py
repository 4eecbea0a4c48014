import json

import pytest

from graph_builders.language import split_sentences
from rgl.core.errors import InputError
from rgl.data import Store
from rgl.data.datasets.captions import read_captions

PARAGRAPHS = {"a": ["A man opens a door.", "He waves!"], "b": ["A dog runs."], "c": ["Élise sings."]}
TEXTS = {name: "  ".join(sentences) for name, sentences in PARAGRAPHS.items()}


def activitynet(names):
    return json.dumps(
        {n: {"duration": 9, "timestamps": [[0, 9]] * len(PARAGRAPHS[n]), "sentences": PARAGRAPHS[n]} for n in names}
    )


def paragraphs(dataset):
    return sorted([x.text for segment in video.segments for x in segment.sentences] for video in dataset.videos)


@pytest.mark.parametrize(
    ("name", "data"),
    [
        ("a.txt", "\n".join(TEXTS.values()).encode()),
        ("a.txt", "\r\n\r\n".join(TEXTS.values()).encode("utf-16")),
        ("lines", "\n".join(TEXTS.values()).encode("utf-16")),
        ("a.json", json.dumps(TEXTS).encode()),
        ("a.json", json.dumps(list(TEXTS.values())).encode()),
        ("a.jsonl", "\n".join(json.dumps({name: text}) for name, text in TEXTS.items()).encode()),
        ("a.json", activitynet("abc").encode()),
        ("a.txt", "\n".join(f"{number},{text}" for number, text in enumerate(TEXTS.values())).encode()),
        ("a.csv", "\n".join(["caption", *TEXTS.values()]).encode()),
    ],
)
def test_every_layout_gives_the_same_paragraphs(tmp_path, name, data):
    (tmp_path / name).write_bytes(data)
    dataset = read_captions(tmp_path / name)
    assert paragraphs(dataset) == sorted(PARAGRAPHS.values())
    assert sorted(video.split for video in dataset.videos) == ["train", "train", "val"]


def test_titles_and_initials_end_no_sentence():
    text = 'Mrs. Li and J. Doe run 3.5 m. They say "go." Then it ends . a b'
    assert split_sentences(text) == ["Mrs. Li and J. Doe run 3.5 m.", 'They say "go."', "Then it ends .", "a b"]


def test_a_repeated_sentence_stays_on_one_side(tmp_path):
    (tmp_path / "a.txt").write_text("".join(f"A man lifts {number % 50} boxes.\n" for number in range(100)))
    videos = read_captions(tmp_path / "a.txt").videos
    train, val = ({v.segments[0].sentences[0].text for v in videos if v.split == split} for split in ("train", "val"))
    assert len(videos) == 100 and 0 < len(val) < 15 and not train & val


def test_a_folders_names_give_the_splits(tmp_path):
    for name, ids in (("train.json", "ab"), ("val_1.json", "c"), ("val_2.json", "c")):
        (tmp_path / name).write_text(activitynet(ids))
    (tmp_path / "object_vocab.txt").write_text("yolk\n")
    found = [(video.id, video.split) for video in read_captions(tmp_path).videos]
    assert found == [("a", "train"), ("b", "train"), ("c", "val"), ("c@val_2", "val")]

    (tmp_path / "test.json").write_text(activitynet("a"))
    with pytest.raises(InputError, match="a is in both test and train"):
        read_captions(tmp_path)
    (tmp_path / "split_ids.json").write_text(json.dumps({"training": ["c"], "validation": ["b"]}))
    assert [video.id for video in read_captions(tmp_path).videos] == ["c", "c@val_2", "b"]


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("\n \n", "holds no sentence"),
        ("Hi.\n\n" + "a " * 501, "line 3"),
        ('{"id": 1, "text": "A dog."}\n{"text": "A cat."}', "at 1: needs an id"),
    ],
)
def test_bad_text_is_refused(tmp_path, text, message):
    (tmp_path / "a.txt").write_text(text)
    with pytest.raises(InputError, match=message):
        read_captions(tmp_path / "a.txt")


def test_a_store_of_captions_has_language_graphs_alone(tmp_path, cli):
    (tmp_path / "train.txt").write_text(TEXTS["a"])
    (tmp_path / "val.txt").write_text(TEXTS["b"])
    assert cli("prepare", "captions", tmp_path, "--out", tmp_path / "store").status == 0
    store = Store(tmp_path / "store")
    [video] = store.videos("train")
    assert ("man", "open", "door") in store.language_graphs(video)[0][0].tuples()
    assert (store.recipe.region_dim, store.class_transfer(), store.frame_graphs(video)) == (0, {}, ((), ()))
    with pytest.raises(InputError, match="captions alone"):
        store.features(video)
