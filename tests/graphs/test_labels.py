import numpy as np
import pytest
import torch
from torch.testing import assert_close

from graph_builders import InputError
from rgl.graphs import LabelEmbedder


def test_the_default_model_gives_the_published_similarities():
    """The sentences and their cosines are those of the quickstart of sentence-transformers."""
    vectors = LabelEmbedder()(["The weather is lovely today.", "It's so sunny outside!", "He drove to the stadium."])
    assert (vectors.shape, vectors.dtype) == ((3, 384), torch.float32)
    assert (vectors @ vectors[0]).tolist() == pytest.approx([1, 0.6660, 0.1046], abs=1e-3)


def test_a_label_has_one_vector_whatever_its_company_and_the_callers_modes():
    alone = LabelEmbedder()(["tennis racket"])
    with torch.autocast("cpu", torch.bfloat16), torch.inference_mode():
        together = LabelEmbedder()(["", "犬\ud800", "tennis racket", "very " * 600])
    assert_close(together[2:3], alone)
    assert_close(together.norm(dim=1), torch.ones(4))


def test_a_function_is_asked_once_for_each_label():
    asked = []

    def function(labels):
        asked.append(labels)
        return [[3, len(label)] for label in labels]

    embedder = LabelEmbedder(function)
    embedder(["wall", "", "wall"]).zero_()
    assert_close(embedder(iter(["sky", "wall", ""]))[1:], torch.tensor([[0.6, 0.8], [1, 0]]))
    assert asked == [["wall", ""], ["sky"]]
    assert embedder([]).shape == (0, 2)


@pytest.mark.parametrize(
    ("function", "labels", "message"),
    [
        (np.ones, "dog", "one string"),
        (np.ones, ["dog", None], "NoneType"),
        (lambda labels: np.ones((1, 3)), ["dog", "cat"], r"\[1, 3\] for 2 labels"),
        (lambda labels: np.ones(2), ["dog", "cat"], r"\[2\] for 2 labels"),
        (lambda labels: [[1, 0], [0, 0]], ["dog", "cat"], "'cat' is zero"),
        (lambda labels: [[np.nan, 0]], ["dog"], "'dog' is zero or not finite"),
    ],
)
def test_mistakes_are_named(function, labels, message):
    with pytest.raises(InputError, match=message):
        LabelEmbedder(function)(labels)


def test_a_folder_with_no_model_is_refused_in_one_line(tmp_path):
    with pytest.raises(InputError, match=r"\A.*cannot be loaded as a text model.*\Z"):
        LabelEmbedder(tmp_path)(["dog"])


def test_the_cache_serves_later_embedders(tmp_path, embedder):
    asked = []

    def function(labels):
        asked.extend(label for label in labels if label != "object")
        return embedder(labels)

    first = LabelEmbedder(function, cache=tmp_path / "new")(["dog", "cat"])
    assert_close(LabelEmbedder(function, cache=tmp_path / "new")(["dog", "cat", "sky"])[:2], first, atol=0, rtol=0)
    assert asked == ["dog", "cat", "sky"]
    assert_close(LabelEmbedder(lambda labels: -embedder(labels), cache=tmp_path / "new")(["dog", "cat"]), -first)
