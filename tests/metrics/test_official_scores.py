"""Real systems' output, against the scores that the official tools give it."""

import json

import pytest

from rgl.metrics import coco_missing, java, score_captions, score_dense, score_grounding, score_paragraphs

pytestmark = pytest.mark.filterwarnings("ignore::rgl.metrics.ScoreWarning")


@pytest.fixture
def folder(shared):
    return shared / "data/metrics"


@pytest.fixture
def expected(folder):
    return json.loads((folder / "expected.json").read_text())


@pytest.mark.parametrize(
    ("protocol", "score", "predictions", "references"),
    [
        ("captions", score_captions, "caption_predictions.json", "caption_references.json"),
        ("dense", score_dense, "dense_predictions.json", "dense_references_*.json"),
        ("paragraphs", score_paragraphs, "dense_predictions.json", "paragraph_references_*.json"),
    ],
)
def test_sentences(folder, expected, monkeypatch, protocol, score, predictions, references):
    """METEOR's tables take seconds to read, so `benchmarks/metrics.py meteor` checks it under the other protocols."""
    monkeypatch.setattr(java, "_java", lambda: None)
    coco = protocol == "captions" and not coco_missing()
    scores = score(folder / predictions, sorted(folder.glob(references)), coco=coco)
    wanted = {name: value for name, value in expected[protocol].items() if coco or name != "METEOR"}
    assert {name: scores[name] for name in wanted} == pytest.approx(wanted, abs=1e-5)


@pytest.mark.parametrize(
    ("mode", "lemmas", "tolerance"), [("gt", None, 1e-5), ("gen", "grounding_lemmas.json", 1e-5), ("gen", None, 0.1)]
)
def test_grounding(folder, expected, mode, lemmas, tolerance):
    predictions, references = folder / f"grounding_predictions_{mode}.json", folder / "grounding_references.json"
    scores = score_grounding(predictions, references, lemmas=lemmas and folder / lemmas)
    assert scores == pytest.approx(expected[f"grounding_{mode}"], abs=tolerance)
